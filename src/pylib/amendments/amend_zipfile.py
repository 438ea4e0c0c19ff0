"""The packed `zipfile` expands only deflated members a little at a time, so that one `read(1)` of a small archive
in another format could take gigabytes."""

from typing import Any

ZIP_DEFLATED = 8
LZMADecompressor: Any = None
ZipExtFile: Any = None

# Inserted at the end.


class _AsZlib:
    """A decompressor of bzip2, LZMA or Zstandard, with the interface of zlib's."""

    # These keep the input that they have not used. So while there is some, a byte stands in for it.
    _PLACEHOLDER = b"\0"

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self.unconsumed_tail = b""

    @property
    def eof(self) -> Any:
        return self._inner.eof

    def decompress(self, data: bytes, max_length: int) -> Any:
        start, early = len(self.unconsumed_tail), b""
        # The wrapper for LZMA takes no limit. It gets single bytes until it has read its header, and is then bypassed.
        while type(self._inner) is LZMADecompressor:
            if start == len(data):
                return early
            early += self._inner.decompress(data[start : start + 1])
            self._inner, start = self._inner._decomp or self._inner, start + 1
        expanded = early + self._inner.decompress(data[start:], max_length)
        self.unconsumed_tail = b"" if self._inner.needs_input or self.eof else self._PLACEHOLDER
        return expanded

    def flush(self) -> bytes:
        return b""


def _bound_expansion(read: Any) -> Any:
    def _read1(self: Any, n: int) -> Any:
        if type(self._decompressor) is LZMADecompressor or hasattr(self._decompressor, "needs_input"):
            self._decompressor = _AsZlib(self._decompressor)
        if not isinstance(self._decompressor, _AsZlib):
            return read(self, n)
        compress_type, self._compress_type = self._compress_type, ZIP_DEFLATED
        try:
            return read(self, n)
        finally:
            self._compress_type = compress_type

    return _read1


ZipExtFile._read1 = _bound_expansion(ZipExtFile._read1)
