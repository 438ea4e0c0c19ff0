"""A parser with Expat's interface, over the native reader. It reports each event as soon as it has arrived."""

import operator

from _tenure_xml import CONTENT, EPILOG, SUBSET
from _tenure_xml_dtd import as_tokens
from _tenure_xml_errors import NAMES, Malformed
from _tenure_xml_handlers import INHERITED
from _tenure_xml_prolog import Prolog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_XML, _XMLNS = "http://www.w3.org/XML/1998/namespace", "http://www.w3.org/2000/xmlns/"
_READ_BYTES = 1 << 16


class xmlparser(Prolog):
    """An XML parser, which calls the handlers that are set as its attributes."""

    __module__ = "pyexpat"
    __slots__ = ("_is_finished", "_is_running")

    def __init__(self, encoding: str | None, separator: str | None, intern: dict[str, str] | None) -> None:
        super().__init__(encoding, intern)
        self._separator, self._is_running, self._is_finished = separator, False, False
        self._namespaces: dict[str | None, str | None] = {"xml": _XML}

    def ExternalEntityParserCreate(self, context: str | None, encoding: str | None = None, /) -> xmlparser:
        """A parser for the entity that `ExternalEntityRefHandler` has been asked for."""
        parser = xmlparser(encoding, self._separator, self.intern)
        for name in INHERITED:
            setattr(parser, name, getattr(self, name))
        parser._namespaces = self._namespaces.copy()
        parser._is_entity, parser._stage = True, SUBSET if context is None else CONTENT
        return parser

    def _check_root(self) -> None:
        if self._is_entity:
            self._fail("INVALID_ARGUMENT", "parser must be a root parser")

    def SetBillionLaughsAttackProtectionActivationThreshold(self, threshold: int, /) -> None:
        """Entities may make a document any number of times longer, as long as it has fewer bytes than this."""
        if operator.index(threshold) < 0:
            raise ValueError("value must be positive")
        self._check_root()
        self._dtd.threshold = threshold

    def SetBillionLaughsAttackProtectionMaximumAmplification(self, max_factor: float, /) -> None:
        """How many times longer entities may make a document."""
        if not max_factor >= 1.0:
            self._fail("INVALID_ARGUMENT", "'max_factor' must be at least 1.0")
        self._check_root()
        self._dtd.max_amplification = max_factor

    def ParseFile(self, file: Any, /) -> int:
        """Parses all that a binary file has."""
        if not hasattr(file, "read"):
            raise TypeError("argument must have 'read' attribute")
        while True:
            if not isinstance(piece := file.read(_READ_BYTES), bytes | bytearray):
                raise TypeError(f"read() did not return a bytes object (type={type(piece).__name__})")
            self.Parse(piece, not piece)
            if not piece:
                return 1

    def Parse(self, data: Any, isfinal: bool = False, /) -> int:
        """Parses the next piece of the document."""
        if self._is_running:
            raise RuntimeError("cannot call Parse() from within a handler")
        if self._is_finished:
            self._fail(NAMES.get(self.ErrorCode, "FINISHED"))
        if isinstance(data, str):
            data, self._input.encoding = data.encode(), "utf-8"
        piece = data if type(data) is bytes else bytes(memoryview(data))
        # Unless all goes well, this was the last piece.
        self._is_running = self._is_finished = True
        try:
            self._feed(piece, bool(isfinal))
            self._flush()
        except Malformed as fault:
            name, offset = fault.args
            self._at += offset
            self._fail(name)
        finally:
            self._is_running = False
        self._is_finished = bool(isfinal)
        return 1

    def _feed(self, piece: bytes, is_final: bool) -> None:
        source = self._input
        if self._is_entity:
            self._dtd.charge(len(piece))
        else:
            self._dtd.direct_bytes += len(piece)
        if not source.add(piece, is_final, self._defers):
            return
        self._at = 0
        if not source.is_opened and (found := source.open(is_final, self._is_entity)):
            self._xml_declaration(found)
        if source.is_opened:
            self._at = source.next = self._run(source.data, source.next, is_final, True)
        if is_final:
            self._check_end(source.data, source.next)
            if self._depth if self._is_entity else self._stage != EPILOG:
                raise Malformed("ASYNC_ENTITY" if self._is_entity else "NO_ELEMENTS", 0)

    def _xml_declaration(self, found: Any) -> None:
        version, encoding, standalone = found.group("version", "encoding", "standalone")
        self._dtd.is_standalone |= standalone == b"yes"
        if self.XmlDeclHandler is None:
            self._emit(self._on_default, found[0].decode())
        else:
            answer = -1 if standalone is None else int(standalone == b"yes")
            self._emit(self.XmlDeclHandler, version and version.decode(), encoding and encoding.decode(), answer)

    def _check_end(self, data: bytes, end: int) -> None:
        if data.startswith(b"<![CDATA[", end):
            raise Malformed("UNCLOSED_CDATA_SECTION", len(data) - end)
        if end < len(data):
            raise Malformed("UNCLOSED_TOKEN" if data[end] < 0x80 else "PARTIAL_CHAR", 0)

    def _run_entity(self, text: str) -> None:
        """Reads the text of an entity, in which every element that starts must end."""
        data, outer, self._floor = text.encode(), self._floor, self._depth
        self._check_end(data, self._run(data, 0, True, False))
        if self._depth != self._floor:
            raise Malformed("ASYNC_ENTITY", 0)
        self._floor = outer

    def _general_entity(self, name: str) -> bool:
        """Returns whether the reference has been handled."""
        entity = self._dtd.entities.get(name)
        if entity is None and self._dtd.must_be_complete():
            raise Malformed("UNDEFINED_ENTITY", 0)
        if entity is None or entity.text is not None and not self._expands_entities:
            return self._emit(self.SkippedEntityHandler, name, 0)
        if entity.notation:
            raise Malformed("BINARY_ENTITY_REF", 0)
        if entity.text is None:
            return self._dtd.expand(name, lambda _: self._read_outside(name, entity.base, entity.system, entity.public))
        self._dtd.expand(name, self._run_entity)
        return True

    def _declare(self, prefix: str | None, uri: str) -> tuple[str | None, str | None]:
        """Binds `prefix`, and returns it with what it was bound to."""
        if prefix is not None and not uri:
            raise Malformed("UNDECLARING_PREFIX", 0)
        if prefix == "xmlns":
            raise Malformed("RESERVED_PREFIX_XMLNS", 0)
        if prefix == "xml" and uri != _XML:
            raise Malformed("RESERVED_PREFIX_XML", 0)
        if prefix != "xml" and uri in (_XML, _XMLNS):
            raise Malformed("RESERVED_NAMESPACE_URI", 0)
        # It would make a reported name ambiguous, unless it is one of the characters that URIs have.
        if self._separator in (" ", "}", "\n", "\t", "|", "^") and str(self._separator) in uri:
            raise Malformed("SYNTAX", 0)
        before, self._namespaces[prefix] = self._namespaces.get(prefix), uri or None
        self._forget_names()
        self._emit(self.StartNamespaceDeclHandler, prefix, uri or None)
        return prefix, before

    def _complete(self, tag: str, values: dict[str, Any]) -> list[tuple[str | None, str | None]] | None:
        """Applies the DTD to the attributes of a tag, among which a value that refers to an entity is a tuple of its
        text. Takes out those that declare namespaces, and returns what their prefixes were bound to."""
        for name, value in values.items():
            if type(value) is tuple:
                values[name] = self._dtd.attribute_value(*value)
        for name, (is_text, default) in self._declared.get(tag, {}).items():
            if name in values:
                values[name] = values[name] if is_text else as_tokens(values[name])
            elif default is not None and (not self._omits_defaults or name.partition(":")[0] == "xmlns"):
                self._dtd.charge(len(default))
                values[name] = default
        if self._separator is None:
            return None
        bindings = [name for name in values if name == "xmlns" or name.startswith("xmlns:")]
        return [self._declare(name[6:] or None, values.pop(name)) for name in bindings] or None

    def _end_namespaces(self, outer: list[tuple[str | None, str | None]]) -> None:
        self._forget_names()
        for prefix, uri in reversed(outer):
            self._namespaces[prefix] = uri
            self._emit(self.EndNamespaceDeclHandler, prefix)
