"""The East Asian codecs, and Zstandard."""

import codecs
import io
from compression import zstd

for name, text in ("shift_jis", "日本語〜ｱ"), ("cp932", "①髙"), ("euc_jp", "日本丂"), ("gb2312", "中文"), ("gbk", "中國"), ("gb18030", "€😀"), ("euc_kr", "한글"), ("cp949", "똠"):  # fmt: skip
    data = text.encode(name)
    decoder = codecs.getincrementaldecoder(name)()
    pieces = "".join(decoder.decode(bytes([byte])) for byte in data)
    print(name, data.hex(), pieces == text == codecs.getreader(name)(io.BytesIO(data)).read(), ascii((data + b"\xe0").decode(name, "replace")[-1]))
for attempt in lambda: "a한".encode("shift_jis"), lambda: b"a\x82".decode("shift_jis"), lambda: b"\xa1 ".decode("gb2312"):
    try:
        attempt()
    except UnicodeError as error:
        print(ascii(str(error)))

data = b"".join(b"line %d\n" % n for n in range(30000))
packed = zstd.compress(data, level=1)
print(zstd.decompress(packed * 2) == data * 2, zstd.get_frame_size(packed + b"x") == len(packed), zstd.get_frame_info(packed).decompressed_size)
stream = zstd.ZstdDecompressor()
print(stream.decompress(packed + b"rest", 7), stream.needs_input, len(stream.decompress(b"")), stream.eof, stream.unused_data)
with zstd.open(file := io.BytesIO(), "wt", options={zstd.CompressionParameter.checksum_flag: 1}) as writer:
    writer.write("text\n" * 3)
print(zstd.open(io.BytesIO(file.getvalue()), "rt").readlines())
shared = zstd.ZstdDict(data[:2000], is_raw=True)
print(zstd.decompress(small := zstd.compress(data[:2000], zstd_dict=shared), zstd_dict=shared) == data[:2000], len(small) < 40)
for attempt in lambda: zstd.decompress(b"not a frame"), lambda: zstd.decompress(packed[:-1]), lambda: zstd.compress(b"", level=99):
    try:
        attempt()
    except (zstd.ZstdError, ValueError) as error:
        print(type(error).__name__)
