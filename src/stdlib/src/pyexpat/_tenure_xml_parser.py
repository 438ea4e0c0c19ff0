"""A parser with Expat's interface, over the native tokenizer. It reports each event as soon as it has arrived."""

import operator

from _tenure_xml import (
    CDATA,
    CHARACTER,
    CLOSE,
    COMMENT,
    DECLARATION,
    END,
    ENTITY,
    FAULT,
    INSTRUCTION,
    PARAMETER,
    SPECIAL_START,
    START,
    TEXT,
    scan,
)
from _tenure_xml_dtd import as_tokens
from _tenure_xml_errors import NAMES, Malformed
from _tenure_xml_handlers import INHERITED
from _tenure_xml_prolog import CONTENT, EPILOG, SUBSET, Prolog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_XML, _XMLNS = "http://www.w3.org/XML/1998/namespace", "http://www.w3.org/2000/xmlns/"
_READ_BYTES = 1 << 16


class xmlparser(Prolog):
    """An XML parser, which calls the handlers that are set as its attributes."""

    __module__ = "pyexpat"
    __slots__ = ("_floor", "_is_finished", "_is_running", "_names", "_namespaces", "_open", "_separator")

    def __init__(self, encoding: str | None, separator: str | None, intern: dict[str, str] | None) -> None:
        super().__init__(encoding, intern)
        self._separator, self._is_running, self._is_finished = separator, False, False
        # For each open element: its name as written and as reported, and what the prefixes that it declares were.
        self._open: list[tuple[str, str, Any]] = []
        # So many of those were opened outside the entity being read.
        self._floor = 0
        self._namespaces: dict[str | None, str | None] = {"xml": _XML}
        # What each name of an element is reported as, until the namespaces change.
        self._names: dict[str, str] = {}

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
            version, encoding, standalone = (
                found[part] and found[part].decode() for part in found.re.groupindex if part != "end"
            )
            self._dtd.is_standalone |= standalone == "yes"
            if not self._emit(self.XmlDeclHandler, version, encoding, {"yes": 1, "no": 0, None: -1}[standalone]):
                self._emit(self._on_default, found[0].decode())
        if source.is_opened:
            self._at = source.next = self._run(source.data, source.next, is_final, True)
        if is_final:
            self._check_end(source.data, source.next)
            if self._open if self._is_entity else self._stage != EPILOG:
                raise Malformed("ASYNC_ENTITY" if self._is_entity else "NO_ELEMENTS", 0)

    def _check_end(self, data: bytes, end: int) -> None:
        if data.startswith(b"<![CDATA[", end):
            raise Malformed("UNCLOSED_CDATA_SECTION", len(data) - end)
        if end < len(data):
            raise Malformed("UNCLOSED_TOKEN" if data[end] < 0x80 else "PARTIAL_CHAR", 0)

    def _run(self, data: bytes, at: int, is_final: bool, is_input: bool) -> int:
        """Reports the tokens from `at` on, and returns where the first that is not whole starts."""
        opened, names, declared, text = self._open, self._names, self._dtd.attributes, self._text
        while tokens := scan(data, at, self._stage == SUBSET, is_final):
            for kind, start, at, first, second in tokens:
                if is_input:
                    self._at = start
                if kind == TEXT and opened and self._on_text:
                    self._characters(first)
                elif kind == START and opened and first in names and first not in declared and self.StartElementHandler:
                    if text:
                        self._flush()
                    opened.append((first, name := names[first], None))
                    self.StartElementHandler(
                        name, second if self._is_ordered else dict(zip(second[::2], second[1::2])) if second else {}
                    )
                elif kind == END:
                    self._end_element(first, data, start, at)
                elif kind == DECLARATION and first.startswith("<!["):
                    if (after := self._section(first, data, at)) is None:
                        return int(start)
                    at = after
                elif not self._token(kind, first, second) and self._on_default:
                    self._emit(self._on_default, data[start:at].decode())
        return at

    def _run_entity(self, text: str) -> None:
        """Reads the text of an entity, in which every element that starts must end."""
        data, outer, self._floor = text.encode(), self._floor, len(self._open)
        self._check_end(data, self._run(data, 0, True, False))
        if len(self._open) != self._floor:
            raise Malformed("ASYNC_ENTITY", 0)
        self._floor = outer

    def _token(self, kind: int, first: Any, second: Any) -> bool:
        """Returns whether it has been handled."""
        stage = self._stage
        if kind == FAULT:
            raise Malformed(NAMES[first], 0)
        if kind == COMMENT:
            return self._emit(self.CommentHandler, first)
        if kind == INSTRUCTION:
            return self._emit(self.ProcessingInstructionHandler, first, second)
        if kind in (DECLARATION, PARAMETER, CLOSE):
            {DECLARATION: self._declaration, PARAMETER: self._parameter, CLOSE: self._close}[kind](first)
            return True
        if kind in (START, SPECIAL_START) and stage not in (SUBSET, EPILOG):
            return self._start_element(first, second)
        if stage != CONTENT:
            blanks = len(first) - len(first.lstrip(" \t\n")) if kind == TEXT else 0
            if kind == TEXT and blanks == len(first):
                return False
            is_reference = kind in (CHARACTER, ENTITY)
            raise Malformed(
                "INVALID_TOKEN" if is_reference else "JUNK_AFTER_DOC_ELEMENT" if stage == EPILOG else "SYNTAX", blanks
            )
        if kind == ENTITY:
            return self._general_entity(first)
        if kind == CDATA and not self._emit(self.StartCdataSectionHandler):
            self._emit(self._on_default, "<![CDATA[")
        is_handled = self._on_text is not None
        if is_handled and first:
            self._characters(first)
        if kind != CDATA:
            return is_handled
        if not is_handled and first:
            self._emit(self._on_default, first)
        return self._emit(self.EndCdataSectionHandler) or self._emit(self._on_default, "]]>")

    def _general_entity(self, name: str) -> bool:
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

    def _resolve(self, name: str, is_element: bool) -> str:
        """What `name` is reported as."""
        if self._separator is not None:
            prefix, _, local = name.rpartition(":")
            if uri := self._namespaces.get(prefix or None) if prefix or is_element else None:
                name = self._separator.join([uri, local, prefix] if prefix and self._keeps_prefixes else [uri, local])
            elif prefix:
                raise Malformed("UNBOUND_PREFIX", 0)
        return name if self.intern is None else self.intern.setdefault(name, name)

    def _declare(self, prefix: str | None, uri: str) -> tuple[str | None, str | None]:
        """Binds `prefix`, and returns it with what it was bound to."""
        for name, is_broken in (
            ("UNDECLARING_PREFIX", prefix and not uri),
            ("RESERVED_PREFIX_XMLNS", prefix == "xmlns"),
            ("RESERVED_PREFIX_XML", prefix == "xml" and uri != _XML),
            ("RESERVED_NAMESPACE_URI", prefix != "xml" and uri in (_XML, _XMLNS)),
            # It would make a reported name ambiguous, unless it is one of the characters that URIs have.
            ("SYNTAX", self._separator in (" ", "}", "\n", "\t", "|", "^") and str(self._separator) in uri),
        ):
            if is_broken:
                raise Malformed(name, 0)
        before, self._namespaces[prefix] = self._namespaces.get(prefix), uri or None
        self._names.clear()
        self._emit(self.StartNamespaceDeclHandler, prefix, uri or None)
        return prefix, before

    def _start_element(self, tag: str, written: list[Any]) -> bool:
        if self._stage != CONTENT:
            self._read_external_subset()
            self._stage = CONTENT
        values = {
            name: value if type(value) is str else self._dtd.attribute_value(*value)
            for name, value in zip(written[::2], written[1::2])
        }
        for name, (is_text, default) in self._dtd.attributes.get(tag, {}).items():
            if name in values:
                values[name] = values[name] if is_text else as_tokens(values[name])
            elif default is not None and (not self._omits_defaults or name.partition(":")[0] == "xmlns"):
                self._dtd.charge(len(default))
                values[name] = default
        bindings = [name for name in values if name.partition(":")[0] == "xmlns" and self._separator is not None]
        outer = [self._declare(name[6:] or None, values.pop(name)) for name in bindings]
        attributes = {self._resolve(name, False): value for name, value in values.items()}
        if len(attributes) != len(values):
            raise Malformed("DUPLICATE_ATTRIBUTE", 0)
        name = self._names[tag] = self._resolve(tag, True)
        self._open.append((tag, name, outer))
        ordered = self._is_ordered and [part for pair in attributes.items() for part in pair]
        return self._emit(self.StartElementHandler, name, ordered if self._is_ordered else attributes)

    def _end_element(self, tag: str, data: bytes, start: int, end: int) -> None:
        opened = self._open
        if len(opened) == self._floor:
            raise Malformed(*(("ASYNC_ENTITY", 0) if self._stage == CONTENT else ("INVALID_TOKEN", 1)))
        written, name, outer = opened.pop()
        if written != tag:
            raise Malformed("TAG_MISMATCH", 2)
        if handler := self.EndElementHandler:
            if self._text:
                self._flush()
            handler(name)
        elif self._on_default and start < end:
            self._emit(self._on_default, data[start:end].decode())
        if outer:
            self._names.clear()
            for prefix, uri in reversed(outer):
                self._namespaces[prefix] = uri
                self._emit(self.EndNamespaceDeclHandler, prefix)
        if not opened and not self._is_entity:
            self._stage = EPILOG
