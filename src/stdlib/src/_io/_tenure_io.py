"""The parts of `_io` that are not worth writing in Rust."""

import _io
from _io import _BufferedIOBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = [
    "BufferedRWPair",
    "IncrementalNewlineDecoder",
    "UnsupportedOperation",
    "_new_decoder",
    "_new_encoder",
    "_require_text_codec",
    "open_code",
    "text_encoding",
]


class UnsupportedOperation(OSError, ValueError):
    __module__ = "io"


def open_code(path: str) -> Any:
    """Opens a file of source code, in binary mode."""
    return open(path, "rb")


def text_encoding(encoding: str | None, stacklevel: int = 2, /) -> str:
    """The encoding if one is given, and otherwise the default."""
    return "utf-8" if encoding is None else encoding


def _require_text_codec(encoding: str) -> None:
    import codecs

    if not codecs.lookup(encoding)._is_text_encoding:
        raise LookupError(f"'{encoding}' is not a text encoding")


def _is_past_start(buffer: Any) -> bool:
    return bool(buffer.seekable() and buffer.tell() != 0)


def _new_encoder(encoding: str, errors: str, buffer: Any) -> Any:
    import codecs

    encoder = codecs.getincrementalencoder(encoding)(errors)
    if _is_past_start(buffer):
        # A byte-order mark belongs only at the start.
        encoder.setstate(0)
    return encoder


def _new_decoder(encoding: str, errors: str, buffer: Any) -> Any:
    import codecs

    decoder = codecs.getincrementaldecoder(encoding)(errors)
    if _is_past_start(buffer):
        decoder.setstate((b"", 0))
    return decoder


class IncrementalNewlineDecoder:
    """Wraps a decoder so that no line ending is split, and optionally turns each into a line feed."""

    __module__ = "_io"

    def __init__(self, decoder: Any, translate: bool, errors: str = "strict") -> None:
        self._decoder = decoder
        self._translate = translate
        self._held = ""
        self._seen: set[str] = set()

    def decode(self, input: Any, final: bool = False) -> str:
        text: str = self._held + (self._decoder.decode(input, final) if self._decoder else input)
        self._held = "\r" if text.endswith("\r") and not final else ""
        text = text.removesuffix(self._held)
        pieces = text.split("\r\n")
        self._seen.update(ending for ending in "\r\n" if any(ending in piece for piece in pieces))
        if len(pieces) > 1:
            self._seen.add("\r\n")
        return "\n".join(pieces).replace("\r", "\n") if self._translate else text

    def getstate(self) -> tuple[bytes, int]:
        pending, flags = self._decoder.getstate() if self._decoder else (b"", 0)
        return pending, flags * 2 + len(self._held)

    def setstate(self, state: tuple[bytes, int], /) -> None:
        flags, held = divmod(state[1], 2)
        self._held = "\r" * held
        if self._decoder:
            self._decoder.setstate((state[0], flags))

    def reset(self) -> None:
        self._held = ""
        self._seen.clear()
        if self._decoder:
            self._decoder.reset()

    @property
    def newlines(self) -> str | tuple[str, ...] | None:
        seen = tuple(ending for ending in ("\r", "\n", "\r\n") if ending in self._seen)
        return seen[0] if len(seen) == 1 else seen or None


def _forwarded(side: str, method: str) -> Any:
    return lambda self, *args: getattr(getattr(self, side), method)(*args)


class BufferedRWPair(_BufferedIOBase):
    """A buffered stream that reads one raw stream and writes another."""

    __module__ = "_io"

    def __init__(self, reader: Any, writer: Any, buffer_size: int = _io.DEFAULT_BUFFER_SIZE, /) -> None:
        self._reader = _io.BufferedReader(reader, buffer_size)
        self._writer = _io.BufferedWriter(writer, buffer_size)

    read = _forwarded("_reader", "read")
    read1 = _forwarded("_reader", "read1")
    peek = _forwarded("_reader", "peek")
    readable = _forwarded("_reader", "readable")
    write = _forwarded("_writer", "write")
    flush = _forwarded("_writer", "flush")
    writable = _forwarded("_writer", "writable")

    def close(self) -> None:
        with self._reader:
            self._writer.close()

    def isatty(self) -> bool:
        return self._reader.isatty() or self._writer.isatty()

    @property
    def closed(self) -> bool:
        return self._writer.closed
