# Files, streams in memory, and the file system.
import gc
import gzip
import io
import os
import pathlib
import pickle
import shutil
import sys
import tempfile
import time


def show(source):
    """Prints what each line evaluates to, or raises."""
    for line in filter(None, source.splitlines()):
        try:
            outcome = repr(eval(line))
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        print(line, "->", outcome)


def session(stream, steps):
    with stream:
        return [eval(f"f.{step}", {"f": stream}) for step in steps.split("; ")]


def holding(data, *args, **options):
    pathlib.Path("file").write_bytes(data)
    return open("file", *args, **options)


def contents():
    return pathlib.Path("file").read_bytes()


def abandoned_in_cycle():
    class Log:
        def __del__(self):
            self.file.write("last")

    log = Log()
    log.cycle, log.file = log, open("file", "w")
    log.file.write("first ")
    del log
    gc.collect()
    gc.collect()
    # CPython may close the raw file first, and then loses it all.
    return contents() == b"first last" or sys.implementation.name == "cpython"


def abandoned_compressor():
    gzip.open("file", "wt").write("kept")
    gc.collect()
    return gzip.decompress(contents())


def resumed(encoding):
    with holding("é1\né2\né3\n".encode(encoding), encoding=encoding) as file:
        file.readline()
        position = file.tell()
        rest = file.read()
        file.seek(position)
        return rest, file.read()


def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as file:
        file.write("lost")


class Chunks(io.RawIOBase):
    def __init__(self, *chunks):
        self.chunks = list(chunks)

    def readable(self):
        return True

    def readinto(self, buffer):
        chunk = self.chunks.pop(0) if self.chunks else b""
        buffer[: len(chunk)] = chunk
        return len(chunk)


folder = tempfile.mkdtemp()
os.chdir(folder)
show(r"""
session(holding(b"a\r\nb\rc\n\xc3\xa9d"), "readline(); tell(); read(3); readlines(); seek(0); read(); newlines")
[list(holding(b"a\r\nb\rc\n", newline=newline)) for newline in ("", "\n", "\r", "\r\n")]
(session(holding(b"", "w", newline="\r\n"), r"write('é\n'); writelines('ab'); tell(); name; mode"), contents())
(session(holding(b"old", "a+"), "write('new'); seek(0); read(4); truncate(2)"), contents())
(session(holding(b"0123456", "r+b"), "read(2); write(b'x'); tell(); read(1); seek(-1, 2); peek(); readline()"), contents())
session(holding(b"abc", "rb", 0), "read(2); readall(); seek(1); readinto(bytearray(9)); mode; seekable()")
(session(holding(b"", "w", encoding="utf-16"), "write('a'); write('b')"), contents())
[resumed(encoding) for encoding in ("utf-8", "latin-1", "utf-16", "utf-8-sig", "cp1252")]
holding(b"a\xffb", errors="replace").read(2)
holding(b"a\xffb").read()
(holding(b"", encoding="utf-8"), holding(b"", "wb"), holding(b"", "rb", 0), isinstance(holding(b""), io.TextIOBase))
holding(b"").write("a")
holding(b"", "w").read()
holding(b"", "w").write(b"a")
holding(b"", "rb").write(b"a")
holding(b"", "rw")
holding(b"", "rb", encoding="ascii")
holding(b"", encoding="unknown")
holding(b"", "x")
session(holding(b""), "close(); read()")
open("missing")
open(".")
abandoned_in_cycle()
abandoned_compressor()
broken_pipe()
list(io.TextIOWrapper(io.BufferedReader(Chunks(b"a\r", b"\n\xc3", b"\xa9\r", b"b")), "utf-8"))
(Chunks(b"a", b"b").read(), Chunks().seekable(), io.TextIOWrapper(io.BytesIO(b"a")).detach().read())
Chunks().fileno()
session(io.BytesIO(b"ab\ncd"), "readline(); write(b'X'); seek(7); write(b'!'); getvalue(); truncate(1); seek(0); read()")
session(io.StringIO("é\r\nb\rc"), "readline(); tell(); write('😀'); getvalue(); seek(0, 2); truncate(1); getvalue()")
[list(io.StringIO("a\r\nb\rc\n", newline)) for newline in (None, "", "\r", "\r\n")]
(bytes(io.BytesIO(b"ab").getbuffer()), pickle.loads(pickle.dumps(io.StringIO("ab"))).read())
io.StringIO().write(1)
session(io.StringIO(), "close(); getvalue()")
(os.makedirs("a/b"), shutil.copy2("file", "a/b/c"), os.symlink("b", "a/link"), os.readlink("a/link"))
(sorted((top, sorted(folders), files) for top, folders, files in os.walk("a")), list(pathlib.Path().glob("a/b/*")))
(os.utime("file", (1, 2.5)), os.stat("file").st_mtime, os.stat("file")[8], os.path.islink("a/link"), os.listdir(b"a/b"))
os.rmdir("a")
os.rename("missing", "other")
os.stat("a\0")
(time.gmtime(10**9), time.strftime("%Y-%m-%d é %A %j", time.gmtime(0)), time.asctime(time.gmtime(0)))
(time.mktime(time.localtime(10**9)), time.strptime("2020-02-29", "%Y-%m-%d").tm_yday)
""")
os.chdir("/")
shutil.rmtree(folder)
