"""What a dropped file buffers comes before each later use of that file, and a live file's stays buffered."""
import bz2
import gc
import gzip
import importlib
import os
import pathlib
import sys
import tempfile
import warnings
import zipfile

sys.dont_write_bytecode = True
def read(path):
    with open(path) as file: return file.read()
def drop(path, text, mode="w"): open(path, mode).write(text)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    drop("stat", "12345"); print("stat", os.stat("stat").st_size)
    drop("lstat", "123"); print("lstat", os.lstat("lstat").st_size)
    drop("entry", "1234"); print("entry", [each.stat().st_size for each in os.scandir() if each.name == "entry"])
    os.symlink("target", "alias"); drop("target", "by link"); print(pathlib.Path("alias").read_text())
    drop("old", "moved"); os.rename("old", "new"); print(read("new"))
    drop("first", "linked"); os.link("first", "second"); print(read("second"))
    drop("cut", "123456"); os.truncate("cut", 2); gc.collect(); print("truncate", read("cut"))
    drop("dated", "x"); os.utime("dated", (5, 5)); gc.collect(); print("utime", os.stat("dated").st_mtime)
    drop("fresh.py", "answer = 42"); sys.path.insert(0, folder); print("import", importlib.import_module("fresh").answer)

    drop("shared", "")
    with open("shared") as reader, open("shared", "a") as writer, open("shared", "ab", 0) as raw:
        drop("shared", "a", "a"); print("open reader", reader.read())
        drop("shared", "b", "a"); writer.write("c"); writer.flush()
        drop("shared", "d", "a"); raw.write(b"e")
        writer.write("g"); drop("shared", "f", "a"); writer.flush()
        drop("shared", "h", "a"); print("end", reader.seek(0, 2))
    print(read("shared"))
    fd = os.open("numbered", os.O_RDWR | os.O_CREAT)
    drop("numbered", "abc", "a"); print("fstat", os.fstat(fd).st_size)
    drop("numbered", "d", "a"); print("os.read", os.read(fd, 9))
    drop("numbered", "e", "a"); os.ftruncate(fd, 4)
    open(fd, "w", closefd=False).write("f"); os.write(fd, b"g")
    open(fd, "w", closefd=False).write("h"); os.close(fd); print(read("numbered"))

    for _ in range(100):
        reading, writing = os.pipe()
        drop(writing, "piped"); text = read(reading)
    print(text)
    reading, writing = os.pipe()
    open(writing, "w"); print(os.read(reading, 1)); os.close(reading)
    for module in gzip, bz2:
        for n in range(100): module.open(module.__name__, "at").write(f"{n} ")
        print(module.__name__, module.open(module.__name__, "rt").read().split() == list(map(str, range(100))))
    zipfile.ZipFile("archive", "w").writestr("name", "zipped"); print(zipfile.ZipFile("archive").read("name"))

    for n in range(2000): drop("log", f"{n} ", "a")
    print("log", read("log").split() == list(map(str, range(2000))))
    with open("live", "w") as one, open("live", "a") as other:
        one.write("1")
        other.write("2")
        print("live", os.path.getsize("live"), repr(read("live")), os.fstat(one.fileno()).st_size)
    print(read("live"))

    gc.collect()
    for make in (lambda: open("live"), lambda: open("live", "ab"), lambda: open("live", "rb", 0), os.scandir,
                 lambda: open("live").detach(), lambda: open("live").close(), lambda: list(os.scandir()),
                 lambda: open(0, closefd=False)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            make()
            gc.collect()
        print([(each.category.__name__, str(each.message).split(" name")[0].split(" object")[0]) for each in caught])
    os.chdir("/")
