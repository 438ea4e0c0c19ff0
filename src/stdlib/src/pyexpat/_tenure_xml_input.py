"""The bytes of an XML document as they arrive: their encoding, and the lines and columns in them."""

import codecs
import re

from _tenure_xml import advance
from _tenure_xml_errors import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STARTS = {
    b"\xff\xfe": "utf-16-le",
    b"\xfe\xff": "utf-16-be",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_DECLARATION = re.compile(
    rb"""<\?xml(?:\s+version\s*=\s*(["'])(?P<version>[\w.:-]*)\1)?
    (?:\s+encoding\s*=\s*(["'])(?P<encoding>[A-Za-z][\w.-]*)\3)?
    (?:\s+standalone\s*=\s*(["'])(?P<standalone>yes|no)\5)?\s*(?P<end>\?>)?""",
    re.VERBOSE,
)
_MARKUP = bytes(range(0x20, 0x7F)).translate(None, b"$@\\^`{}~") + b"\t\n\r"


def _single_byte_decoder(encoding: str) -> Any:
    """Besides UTF-8 and UTF-16, Expat takes the encodings that have one byte for a character and ASCII for markup."""
    table = bytes(range(256)).decode(encoding, "replace")
    if len(table) != 256:
        raise ValueError("multi-byte encodings are not supported")
    if any(table[byte] != chr(byte) for byte in _MARKUP) or set(table[0x80:]) & set(_MARKUP.decode()):
        raise Malformed("UNKNOWN_ENCODING", 0)
    # A byte that stands for nothing becomes a character that XML forbids.
    table = table.replace("\ufffd", "\uffff")
    return lambda data, is_final: data.decode("latin-1").translate(table)


class Input:
    """What has arrived and is not yet parsed, as UTF-8."""

    def __init__(self, encoding: str | None) -> None:
        self.data = b""
        # Where the next token starts in `data`, and how many bytes have been dropped before that.
        self.next = self.dropped = 0
        self.encoding = encoding
        self.is_opened = False
        self._waiting: Any = b""
        self._decode: Any = None
        # An offset in `data`, with its line and its column.
        self._known = (0, 1, 0)

    def add(self, piece: bytes, is_final: bool, defers: bool) -> bool:
        """Returns whether it is worth parsing. A long token is not tried again until there is twice as much of it."""
        waiting = self._waiting
        if defers and not is_final and self.next == 0 and len(waiting) + len(piece) < len(self.data):
            self._waiting = waiting or bytearray()
            self._waiting += piece
            return False
        if waiting:
            piece, self._waiting = bytes(waiting + piece), b""
        if self.next:
            line, column = self.line_and_column(self.next)
            self._known, self.data = (0, line, column), self.data[self.next :]
            self.dropped, self.next = self.dropped + self.next, 0
        self.data += self._as_utf8(piece, is_final)
        return True

    def _as_utf8(self, piece: bytes, is_final: bool) -> Any:
        return self._decode(piece, is_final).encode("utf-8", "surrogatepass") if self._decode else piece

    def _switch(self, encoding: str) -> None:
        """Has all from here on read in `encoding`."""
        if encoding in ("utf-8", "UTF-8"):
            return
        name = codecs.lookup(encoding).name
        if name in ("utf-16-le", "utf-16-be"):
            self._decode = codecs.getincrementaldecoder(name)("surrogatepass").decode
        elif name not in ("utf-8", "utf-8-sig"):
            self._decode = _single_byte_decoder(encoding)
        self.data = self.data[: self.next] + self._as_utf8(self.data[self.next :], False)

    def open(self, is_final: bool, is_text: bool) -> Any:
        """Settles the encoding, once enough has arrived. Returns the match of the XML declaration, if there is one."""
        if self._decode is None:
            if len(self.data) < 3 and not is_final:
                return None
            if evident := _STARTS.get(self.data[:2]):
                self._switch(evident)
        start = 3 if self.data.startswith(codecs.BOM_UTF8) else 0
        head, found = self.data[start : start + 6], None
        if not is_final and b"<?xml".startswith(head):
            return None
        if head[:5] == b"<?xml" and head[5:].isspace():
            if b"?>" not in self.data:
                if is_final:
                    raise Malformed("UNCLOSED_TOKEN", start)
                return None
            found = _DECLARATION.match(self.data, start)
            if (
                not found
                or not found["end"]
                or not found["encoding" if is_text and not found["version"] else "version"]
            ):
                raise Malformed("TEXT_DECL" if is_text else "XML_DECL", found.end() if found else start)
        self.is_opened, self.next = True, found.end() if found else start
        encoding = self.encoding or found and found["encoding"] and found["encoding"].decode()
        if found and encoding and not self.encoding and encoding.lower().startswith("utf-16") != bool(self._decode):
            raise Malformed("INCORRECT_ENCODING", found.start("encoding"))
        if encoding and not self._decode:
            self._switch("utf-16-be" if encoding.lower() == "utf-16" else encoding)
        return found

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """Offsets must be asked for in order."""
        known, line, column = self._known
        if offset > known:
            line, column = advance(self.data, known, offset, line, column)
            self._known = offset, line, column
        return line, column
