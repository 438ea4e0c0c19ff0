"""What a dropped wrapper writes as it is finalized comes before each later use of its file, in any loop."""
import bz2
import gc
import gzip
import os
import tempfile
import zipfile

def read(path):
    with open(path) as file: return file.read()
def write(path, text):
    with open(path, "w") as file: file.write(text)
def unpack(module, path):
    with module.open(path) as file: return file.read()
class Log:
    def __init__(self, file, text): self.file, self.text = file, text
    def __del__(self): self.file.write(self.text); self.file.close()
class Numbered:
    def __init__(self, path, data): self.fd, self.data = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), data
    def __del__(self): os.write(self.fd, self.data); os.close(self.fd)
class Mortal:
    def __del__(self): print("a frozen cycle dies only once it is thawed")
def steps(file):
    try: yield
    finally: file.write("finally"); file.close()

# With so large a heap, a line's allowance of collections is spent in a few turns.
ballast = bytes(24 << 20)
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    with gzip.open("live", "wb") as live:
        for _ in range(10): live.write(b"x"); os.stat("live")
    gzip.open("after", "wb").write(b"after a live one"); print(unpack(gzip, "after"))
    for module in gzip, bz2:
        for n in range(10):
            file = module.open(module.__name__, "ab"); file.write(b"%d" % n); os.stat(module.__name__); del file
        print(unpack(module, module.__name__))
    for n in range(12):
        file = open("mixed", "a"); file.write(str(n)); os.stat("mixed")
        if n > 8: Log(file, "!")
        del file
    print(read("mixed"))

    gzip.GzipFile(fileobj=open("raw", "wb", 0), mode="w").write(b"unbuffered"); print(unpack(gzip, "raw"))
    zipfile.ZipFile("empty", "w"); print(zipfile.is_zipfile("empty"))
    for n in range(10):
        log = Numbered("numbered", b"%d" % n); os.stat("numbered"); del log
    print(read("numbered"))
    Log(open("own", "w"), "old old"); write("own", "new"); gc.collect(); print(read("own"))
    next(steps(open("generator", "w"))); print(read("generator"))

    class Busy:
        def __del__(self):
            for n in range(3): gzip.open("nested", "ab").write(b"%d" % n)
    Busy(); gc.collect(); print(unpack(gzip, "nested"))

    file = open("frozen", "w"); file.write("old old")
    log, ring = Log(open("frozen log", "w"), "logged"), [Mortal()]
    ring.append(ring)
    gc.freeze(); del file, log, ring
    write("frozen", "new"); print(read("frozen log"))
    gc.unfreeze(); gc.collect(); print(read("frozen"))
    os.chdir("/")
