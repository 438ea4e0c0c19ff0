"""`lzma`."""

import io
import lzma
import zipfile


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


text = b"".join(b"line %d\n" % number for number in range(30_000))
chain = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 0}]
print(lzma.decompress(lzma.compress(text, lzma.FORMAT_ALONE, preset=0)) == text)
print(lzma.decompress(lzma.compress(text, lzma.FORMAT_RAW, filters=chain), lzma.FORMAT_RAW, filters=chain) == text)

compressor = lzma.LZMACompressor(check=lzma.CHECK_SHA256, preset=0)
packed = compressor.compress(text[:1000]) + compressor.compress(text[1000:]) + compressor.flush()
attempt(compressor.flush)
stream = lzma.LZMADecompressor()
print(stream.check, stream.decompress(packed + b"after", 7), stream.check, stream.needs_input, stream.eof)
print(stream.decompress(b"") == text[7:], stream.eof, stream.unused_data)
attempt(lambda: stream.decompress(b""))
attempt(lambda: lzma.decompress(packed[:-9]))
attempt(lambda: lzma.decompress(packed[:50] + bytes(50) + packed[100:]))
attempt(lambda: lzma.decompress(packed, memlimit=1))
attempt(lambda: lzma.compress(text, filters=[{"id": lzma.FILTER_LZMA2, "size": 1}]))

with zipfile.ZipFile(io.BytesIO(), "w", zipfile.ZIP_LZMA) as archive:
    archive.writestr("name", text[:100])
    print(archive.read("name") == text[:100])
