"""Streams, paths and normal forms, on either side of the limits of their quick paths."""

import io
import itertools
import os
import pathlib
import tempfile
import time
import unicodedata
import zlib


def attempt(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error).__name__


def summary(values):
    return zlib.crc32(ascii(list(values)).encode())


def spellings(parts, most):
    return ("".join(chosen) for count in range(most + 1) for chosen in itertools.product(parts, repeat=count))


paths = list(spellings(["/", ".", "..", "é"], 6))
print(summary(map(os.path.normpath, paths)), summary(map(os.path.splitroot, paths)))
print(os.path.normpath(b"//a/../../\xff/"), os.path.normpath(pathlib.Path("a/../..")), ascii(os.path.normpath("\udc80//\0")))
print(attempt(os.path.normpath, 1), os.path.splitroot(b"///a"), len(os.path.normpath("name/" * 200)))

for form in "NFC", "NFD", "NFKC", "NFKD":
    texts = spellings(["e", "plain", "\u0301", "\u0323", "é", "ﬁ", "\u1100\u1161", "\ud800"], 4)
    print(summary(unicodedata.normalize(form, text) for text in texts), unicodedata.is_normalized(form, "plain"))

for encoding in "utf-16", "utf-16-be", "utf-32", "utf-32-be", "cp1252", "cp037", "unicode_escape", "raw_unicode_escape":
    texts = list(spellings(["a", "é", "€", "😀", "\ud800", "\ufeff", "\\n"], 3))
    print(summary(attempt(text.encode, encoding, errors) for text in texts for errors in ("strict", "replace")), end=" ")
    data = [text.encode("latin-1") for text in spellings(["a", "\0", "\x81", "\xd8", "\xdc", "\xff\xfe"], 4)]
    print(summary(attempt(each.decode, encoding, errors) for each in data for errors in ("strict", "replace")))

stream = io.StringIO()
print([stream.write(piece) for piece in ("a", "é", "\ud800", "x" * 128, "y" * 129, "\n", "")], stream.tell())
stream.seek(1)
print(stream.write("€"), stream.seek(0, 2), stream.write("é"), stream.seek(270), stream.write("z"), summary(stream.getvalue()))
print(stream.close(), attempt(stream.write, "a"))
stream = io.BytesIO()
print(stream.write(b"a"), stream.write(b"b"), attempt(stream.write, "c"))
with stream.getbuffer():
    print(attempt(stream.write, b"c"))
print(stream.write(bytearray(b"d")), stream.truncate(1), stream.write(b"e"), stream.getvalue())

with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "lines")
    path.write_bytes("one\ntwo\né\nthree\r\nfour\rfive\nsix".encode())
    for encoding, newline in itertools.product(["utf-8", "latin-1"], [None, "", "\n", "\r", "\r\n"]):
        with open(path, encoding=encoding, newline=newline) as file:
            print(ascii(list(file)), repr(file.newlines))
    with open(path) as file:
        print(file.readline(), file.readline(), file.tell(), file.buffer.close(), attempt(file.readline))
    os.utime(path, ns=(1, 2_000_000_003))
    status = path.stat()
    print(status.st_size, status[8], status.st_mtime, status.st_mtime_ns, status.st_atime_ns, len(status))

print(len(time.strftime("%Y" * 100, time.gmtime(0))), repr(time.strftime("", time.gmtime(0))), attempt(time.strftime, "", (1,)))
