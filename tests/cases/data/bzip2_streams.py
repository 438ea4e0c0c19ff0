import bz2
import io
import os
import pathlib
import random
import shutil
import tempfile
import zlib

data = random.Random(1).randbytes(40_000) + b"text " * 50_000
packed = bz2.compress(data, 1)
print(len(packed), zlib.crc32(packed), bz2.decompress(packed + packed) == data * 2)

stream, pieces = bz2.BZ2Decompressor(), []
pieces.append(stream.decompress(packed + b"rest", 0))
while not stream.eof:
    assert not stream.needs_input
    pieces.append(stream.decompress(b"", 70_000))
print([len(piece) for piece in pieces], b"".join(pieces) == data, stream.unused_data)

with bz2.open(file := io.BytesIO(), "wt") as text:
    text.write("one\ntwo\n")
print(bz2.open(io.BytesIO(file.getvalue()), "rt").readlines())

flushed = bz2.BZ2Compressor()
flushed.flush()
for misuse in [
    lambda: stream.decompress(b""),
    lambda: bz2.decompress(b"not bzip2"),
    lambda: bz2.decompress(packed[:-9]),
    lambda: bz2.BZ2Compressor(0),
    lambda: flushed.compress(b""),
]:
    try:
        misuse()
    except (EOFError, OSError, ValueError) as error:
        print(type(error).__name__, error)

spoilt = bz2.BZ2Decompressor()
for data in b"BZh9" + bytes(20), b"", bz2.compress(b""):
    try:
        spoilt.decompress(data)
    except (OSError, ValueError) as error:
        print(error, spoilt.needs_input, spoilt.eof)

with tempfile.TemporaryDirectory() as folder:
    pathlib.Path(folder, "source").mkdir()
    pathlib.Path(folder, "source", "file").write_text("kept")
    shutil.unpack_archive(shutil.make_archive(f"{folder}/archive", "bztar", f"{folder}/source"), f"{folder}/copy")
    os.chown(f"{folder}/copy/file", os.getuid(), -1)
    print(pathlib.Path(folder, "copy", "file").read_text())
