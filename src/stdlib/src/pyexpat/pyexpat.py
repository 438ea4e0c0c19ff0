"""Expat's interface, over a native tokenizer. Events come once the last piece of a document has been fed."""

import re
import sys

from _tenure_xml import tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

EXPAT_VERSION, version_info, native_encoding = "expat_2.6.0", (2, 6, 0), "UTF-8"
XML_PARAM_ENTITY_PARSING_NEVER, XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE, XML_PARAM_ENTITY_PARSING_ALWAYS = range(3)

errors: Any = type(sys)("pyexpat.errors")
model: Any = type(sys)("pyexpat.model")
errors.messages, errors.codes = {}, {}
for _code, _name, _message in [
    (2, "SYNTAX", "syntax error"),
    (3, "NO_ELEMENTS", "no element found"),
    (4, "INVALID_TOKEN", "not well-formed (invalid token)"),
    (7, "TAG_MISMATCH", "mismatched tag"),
    (8, "DUPLICATE_ATTRIBUTE", "duplicate attribute"),
    (9, "JUNK_AFTER_DOC_ELEMENT", "junk after document element"),
    (11, "UNDEFINED_ENTITY", "undefined entity"),
    (12, "RECURSIVE_ENTITY_REF", "recursive entity reference"),
    (14, "BAD_CHAR_REF", "reference to invalid character number"),
    (27, "UNBOUND_PREFIX", "unbound prefix"),
    (36, "FINISHED", "parsing finished"),
    (43, "AMPLIFICATION_LIMIT_BREACH", "limit on input amplification factor (from DTD and entities) breached"),
]:
    setattr(errors, "XML_ERROR_" + _name, _message)
    errors.messages[_code], errors.codes[_message] = _message, _code
vars(model).update(zip(("XML_CTYPE_" + kind for kind in "EMPTY ANY MIXED NAME CHOICE SEQ".split()), range(1, 7)))
vars(model).update(zip(("XML_CQUANT_" + kind for kind in "NONE OPT REP PLUS".split()), range(4)))

_PREDEFINED = {"lt": "<", "gt": ">", "amp": "&", "apos": "'", "quot": '"'}
_REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]{1,64});|#([0-9]{1,64});|([^\s#&;<]+);)?")
_ALLOWED = re.compile("[\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_DECLARED = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_SPACES = str.maketrans("\t\n", "  ")


class ExpatError(Exception):
    __module__ = "xml.parsers.expat"


error = ExpatError


def ErrorString(code: int, /) -> Any:
    return errors.messages.get(code)


class XMLParserType:
    buffer_text = ordered_attributes = specified_attributes = namespace_prefixes = False
    ErrorCode = CurrentLineNumber = CurrentColumnNumber = 0
    buffer_size = 8192

    def __init__(self, encoding: str | None = None, namespace_separator: str | None = None, intern: Any = None) -> None:
        self.intern = {} if intern is None else intern
        self._encoding, self._separator, self._base = encoding, namespace_separator, None
        self._input: Any = []
        self._text: list[str] = []
        self._entities: dict[str, str | None] = {}
        self._expanding: list[str] = []
        self._has_external_subset = self._has_root = False
        # For each open element: its name as written and as reported, and the namespaces that it declares.
        self._open: list[tuple[tuple[str, str], str, dict[str | None, str | None]]] = []
        self._namespaces: dict[str | None, list[str | None]] = {"xml": ["http://www.w3.org/XML/1998/namespace"]}

    def __getattr__(self, name: str) -> Any:
        if name in ("ErrorLineNumber", "ErrorColumnNumber"):
            return getattr(self, name.replace("Error", "Current"))
        if name.endswith(("Handler", "HandlerExpand")):
            return None
        raise AttributeError(f"'pyexpat.xmlparser' object has no attribute {name!r}")

    def SetBase(self, base: Any, /) -> None:
        self._base = base

    def GetBase(self) -> Any:
        return self._base

    def SetParamEntityParsing(self, flag: int, /) -> int:
        """Nothing outside the document is ever read."""
        return int(flag == XML_PARAM_ENTITY_PARSING_NEVER)

    def GetReparseDeferralEnabled(self) -> bool:
        return True

    def SetReparseDeferralEnabled(self, enabled: bool, /) -> None:
        """Parsing always waits for the end."""

    def ParseFile(self, file: Any, /) -> int:
        return self.Parse(file.read(), True)

    def Parse(self, data: Any, isfinal: bool = False, /) -> int:
        if self._input is None:
            self._fail(36)
        if data:
            self._input.append(data if isinstance(data, str) else bytes(data))
        if isfinal:
            pieces, self._input = self._input, None
            text = "".join(pieces) if pieces and isinstance(pieces[0], str) else self._decode(b"".join(pieces))
            self._allowance = max(8 << 20, 100 * len(text))
            self._run(text.replace("\r\n", "\n").replace("\r", "\n"), False)
            if self._open or not self._has_root:
                self.CurrentLineNumber, self.CurrentColumnNumber = text.count("\n") + 1, len(text.rpartition("\n")[2])
                self._fail(3)
        return 1

    def _decode(self, data: bytes) -> str:
        """XML itself says how its encoding is named."""
        declared = _DECLARED.match(data)
        named = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else declared[1].decode() if declared else "utf-8"
        try:
            return data.decode(self._encoding or named)
        except UnicodeDecodeError as fault:
            self.CurrentLineNumber = data.count(b"\n", 0, fault.start) + 1
            self._fail(4)

    def _fail(self, code: int) -> NoReturn:
        line, column, self.ErrorCode = self.CurrentLineNumber, self.CurrentColumnNumber, code
        failure = ExpatError(f"{errors.messages[code]}: line {line}, column {column}")
        vars(failure).update(code=code, lineno=line, offset=column)
        raise failure from None

    def _emit(self, event: str, *arguments: Any) -> None:
        if handler := getattr(self, event + "Handler"):
            self._flush()
            handler(*arguments)

    def _flush(self) -> None:
        text, self._text = "".join(self._text), []
        if text and self.CharacterDataHandler:
            self.CharacterDataHandler(text)

    def _run(self, text: str, is_fragment: bool) -> None:
        for kind, line, column, parts in tokens(text, is_fragment):
            if not is_fragment:
                self.CurrentLineNumber, self.CurrentColumnNumber = line, column
            getattr(self, "_on_" + kind)(*parts)

    def _on_fault(self) -> None:
        self._fail(4 if self._open else 9 if self._has_root else 2)

    def _on_declaration(self, version: str, encoding: str | None, standalone: str | None) -> None:
        self._emit("XmlDecl", version, encoding, int(standalone or -1))

    def _on_instruction(self, target: str, content: str | None) -> None:
        self._emit("ProcessingInstruction", target, content or "")

    def _on_comment(self, text: str) -> None:
        self._emit("Comment", text)

    def _on_doctype(self, name: str, system: str | None, public: str | None, has_subset: int = 1) -> None:
        self._has_external_subset = system is not None
        self._emit("StartDoctypeDecl", name, system, public, has_subset)

    def _on_empty_doctype(self, name: str, system: str | None, public: str | None) -> None:
        self._on_doctype(name, system, public, 0)
        self._on_end_doctype()

    def _on_end_doctype(self) -> None:
        self._emit("EndDoctypeDecl")

    def _on_entity(self, name: str, value: str | None, system: str | None, public: str | None) -> None:
        if value is not None:
            value = _REFERENCE.sub(lambda match: match[0] if match[3] else self._character(match), value)
        self._entities.setdefault(name, value)
        self._emit("EntityDecl", name, 0, value, self._base, system, public, None)

    def _character(self, reference: re.Match[str]) -> str:
        if not reference.lastindex:
            self._fail(4)
        code = int(reference[1], 16) if reference[1] else int(reference[2])
        return chr(code) if code <= sys.maxunicode and _ALLOWED.match(chr(code)) else self._fail(14)

    def _pieces(self, text: str) -> Iterator[tuple[str, bool]]:
        """The parts of `text`, and whether each is the value of an entity, which is expanded meanwhile."""
        end = 0
        for match in _REFERENCE.finditer(text):
            yield text[end : match.start()], False
            end, name = match.end(), match[3]
            if not name or name in _PREDEFINED:
                yield _PREDEFINED[name] if name else self._character(match), False
            elif name in self._expanding:
                self._fail(12)
            elif (value := self._entities.get(name)) is not None:
                self._allowance -= len(value) + 64
                if self._allowance < 0 or len(self._expanding) > 64:
                    self._fail(43)
                self._expanding.append(name)
                yield value, True
                self._expanding.pop()
            elif name not in self._entities and not self._has_external_subset:
                self._fail(11)
            elif self.DefaultHandlerExpand:
                self._flush()
                self.DefaultHandlerExpand(match[0])
        yield text[end:], False

    def _value(self, text: str) -> str:
        return "".join(self._value(part) if is_entity else part for part, is_entity in self._pieces(text.translate(_SPACES)))

    def _on_text(self, text: str) -> None:
        for part, is_entity in self._pieces(text) if "&" in text else [(text, False)]:
            if is_entity:
                self._run(part, True)
            else:
                self._text.append(part)
        if not self.buffer_text:
            self._flush()

    def _on_cdata(self, text: str) -> None:
        self._emit("StartCdataSection")
        self._text.append(text)
        self._emit("EndCdataSection")

    def _on_tag(self, prefix: str, local: str) -> None:
        self._tag, self._has_root = (prefix, local), True
        self._attributes: dict[tuple[str, str], str] = {}

    def _on_attribute(self, prefix: str, local: str, value: str) -> None:
        if (prefix, local) in self._attributes:
            self._fail(8)
        self._attributes[prefix, local] = self._value(value)

    def _name(self, prefix: str, local: str, is_element: bool) -> str:
        if self._separator is None:
            return f"{prefix}:{local}" if prefix else local
        uri = (self._namespaces.get(prefix or None) or [None])[-1] if prefix or is_element else None
        if uri is None:
            return self._fail(27) if prefix else local
        return self._separator.join([uri, local, prefix] if prefix and self.namespace_prefixes else [uri, local])

    def _on_open(self) -> None:
        declared: dict[str | None, str | None] = {}
        for prefix, local in list(self._attributes) if self._separator is not None else []:
            if (prefix or local) == "xmlns":
                declared[local if prefix else None] = self._attributes.pop((prefix, local)) or None
        for short, uri in declared.items():
            self._namespaces.setdefault(short, []).append(uri)
            self._emit("StartNamespaceDecl", short, uri)
        attributes = {self._name(*name, False): value for name, value in self._attributes.items()}
        self._open.append((self._tag, name := self._name(*self._tag, True), declared))
        ordered = [part for pair in attributes.items() for part in pair]
        self._emit("StartElement", name, ordered if self.ordered_attributes else attributes)

    def _on_empty(self) -> None:
        self._on_open()
        self._on_close(*self._tag)

    def _on_close(self, prefix: str, local: str) -> None:
        if not self._open or self._open[-1][0] != (prefix, local):
            self.CurrentColumnNumber += len("</")
            self._fail(7)
        _, name, declared = self._open.pop()
        self._emit("EndElement", name)
        for short in reversed(declared):
            self._namespaces[short].pop()
            self._emit("EndNamespaceDecl", short)
        if not self._open:
            self._flush()


ParserCreate = XMLParserType
