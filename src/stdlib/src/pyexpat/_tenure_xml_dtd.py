"""The declarations of a DTD, and the values of attributes that depend on them."""

import re

from _tenure_xml_errors import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    # The type, the quantifier, the name and the children of a part of a content model.
    type Model = tuple[int, int, str | None, tuple[Model, ...]]

_EMPTY, _ANY, _MIXED, _NAME, _CHOICE, _SEQUENCE = range(1, 7)
_QUANTIFIERS = {"?": 1, "*": 2, "+": 3}
_PREDEFINED = {"lt": "<", "gt": ">", "amp": "&", "apos": "'", "quot": '"'}
_TYPES = {"CDATA", "ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES", "NMTOKEN", "NMTOKENS"}
_MAX_ENTITY_DEPTH = 100

WORD = re.compile(r"""\s+|"[^"]*"|'[^']*'|<!\[?\w*|%[^\s;]+;|#?[^\s"'<>()|,?*+\[\]%]+|.""", re.DOTALL)
_IS_NAME = re.compile(r"(?![\d.-])[\w.:\xb7\u0300-\U000effff-]+").fullmatch
_REFERENCE = re.compile(r"&#x([0-9a-fA-F]+);|&#([0-9]+);|([&%])([^\s#&%;<]+);|[&<\t\n\r]")
_IS_ALLOWED = re.compile("[\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]").match


class Entity:
    """Either its text, or where it is."""

    def __init__(
        self, text: str | None, base: Any, system: str | None, public: str | None, notation: str | None
    ) -> None:
        self.text, self.base, self.system, self.public, self.notation = text, base, system, public, notation


class Words:
    """The words of a declaration."""

    def __init__(self, words: list[str]) -> None:
        self._rest = words[::-1]

    def peek(self) -> str:
        return self._rest[-1] if self._rest else ""

    def take(self, *choices: str) -> str:
        """The next word, if it is one of `choices`."""
        return self._rest.pop() if self.peek() in choices else ""

    def expect(self, is_wanted: Callable[[str], Any]) -> str:
        if not self._rest or not is_wanted(self._rest[-1]):
            raise Malformed("SYNTAX", 0)
        return self._rest.pop()

    def name(self) -> str:
        return self.expect(_IS_NAME)

    def has_literal(self) -> bool:
        return len(self.peek()) > 1 and self.peek()[0] in "\"'"

    def literal(self) -> str:
        return self.expect(lambda _: self.has_literal())[1:-1]

    def identifiers(self, needs_system: bool = True) -> tuple[str | None, str | None]:
        """The system and the public identifier."""
        if not self.take("PUBLIC"):
            return self.literal() if self.take("SYSTEM") else None, None
        public = " ".join(self.literal().split())
        return self.literal() if needs_system or self.has_literal() else None, public

    def content_model(self) -> Model:
        if keyword := self.take("EMPTY", "ANY"):
            return _EMPTY if keyword == "EMPTY" else _ANY, 0, None, ()
        if not self.take("("):
            return _NAME, 0, self.name(), ()
        is_mixed = self.take("#PCDATA")
        children, separator = [] if is_mixed else [self._particle()], self.peek()
        while separator in ("|", ",") and self.take(separator):
            children.append(self._particle())
        self.expect(")".__eq__)
        kind = _MIXED if is_mixed else _CHOICE if separator == "|" else _SEQUENCE
        return kind, _QUANTIFIERS.get(self.take(*_QUANTIFIERS), 0), None, tuple(children)

    def _particle(self) -> Model:
        if self.peek() == "(":
            return self.content_model()
        name = self.name()
        return _NAME, _QUANTIFIERS.get(self.take(*_QUANTIFIERS), 0), name, ()

    def attribute_type(self) -> str:
        if kind := self.take(*_TYPES):
            return kind
        parts = [self.take("NOTATION"), self.expect("(".__eq__)]
        while parts[-1] != ")":
            parts += self.expect(lambda word: _IS_NAME("_" + word)), self.expect(("|", ")").__contains__)
        return "".join(parts)


def _character(reference: re.Match[str]) -> str:
    digits = (reference[1] or reference[2]).lstrip("0") or "0"
    code = int(digits, 16 if reference[1] else 10) if len(digits) < 8 else 0
    if code > 0x10FFFF or not _IS_ALLOWED(chr(code)):
        raise Malformed("BAD_CHAR_REF", 0)
    return chr(code)


class Dtd:
    """What the parser of a document shares with those of its external entities."""

    def __init__(self) -> None:
        # By their names, of which those of parameter entities start with `%`.
        self.entities: dict[str, Entity] = {}
        # For each element: whether each attribute holds any text, rather than tokens, and its default.
        self.attributes: dict[str, dict[str, tuple[bool, str | None]]] = {}
        self.is_standalone = False
        # Whether there may be declarations that have not been read.
        self.has_outside_parts = False
        # Declarations after a parameter entity that was not read do not count, since it might have overridden them.
        self.is_trusted = True
        self.expanding: list[str] = []
        self.direct_bytes = self.expanded_bytes = 0
        self.threshold, self.max_amplification = 8 << 20, 100.0

    def must_be_complete(self) -> bool:
        return self.is_standalone or not self.has_outside_parts

    def charge(self, count: int) -> None:
        """Counts bytes that are parsed but are not the document's own."""
        self.expanded_bytes += count
        total = self.direct_bytes + self.expanded_bytes
        if total >= self.threshold and total > self.max_amplification * max(self.direct_bytes, 1):
            raise Malformed("AMPLIFICATION_LIMIT_BREACH", 0)

    def expand[T](self, name: str, read: Callable[[Any], T]) -> T:
        """Has `read` take in the text of an entity, unless that would go on without end or for too long."""
        if name in self.expanding:
            raise Malformed("RECURSIVE_ENTITY_REF", 0)
        if len(self.expanding) == _MAX_ENTITY_DEPTH:
            raise Malformed("AMPLIFICATION_LIMIT_BREACH", 0)
        text = self.entities[name].text
        self.charge(len(text or ""))
        self.expanding.append(name)
        try:
            return read(text)
        finally:
            self.expanding.pop()

    def _is_internal(self, name: str) -> bool:
        return name in self.entities and self.entities[name].text is not None

    def words(self, declaration: str) -> Iterator[str]:
        """Its words, and those of the parameter entities in it."""
        for word in WORD.findall(declaration):
            if word[0] == "%" and self._is_internal(word[:-1]):
                yield from self.expand(word[:-1], lambda text: list(self.words(text)))
            elif not word.isspace():
                yield word

    def entity_text(self, literal: str, is_external: bool) -> str:
        """References to general entities stay, until the entity is used."""

        def replace(found: re.Match[str]) -> str:
            if found[1] or found[2]:
                return _character(found)
            if found[0] == "&":
                raise Malformed("INVALID_TOKEN", 0)
            if found[3] != "%":
                return found[0]
            if not is_external:
                raise Malformed("PARAM_ENTITY_REF", 0)
            name = found[0][:-1]
            return self.expand(name, lambda text: self.entity_text(text, True)) if self._is_internal(name) else ""

        return _REFERENCE.sub(replace, literal)

    def attribute_value(self, literal: str) -> str:
        def replace(found: re.Match[str]) -> str:
            name = found[4]
            if found[1] or found[2]:
                return _character(found)
            if found[0] in ("&", "<"):
                raise Malformed("INVALID_TOKEN", 0)
            if found[3] != "&":
                return found[0] if name else " "
            if name in _PREDEFINED:
                return _PREDEFINED[name]
            if self._is_internal(name):
                return self.expand(name, self.attribute_value)
            if entity := self.entities.get(name):
                raise Malformed("BINARY_ENTITY_REF" if entity.notation else "ATTRIBUTE_EXTERNAL_ENTITY_REF", 0)
            if self.must_be_complete():
                raise Malformed("UNDEFINED_ENTITY", 0)
            return ""

        return _REFERENCE.sub(replace, literal)


def as_tokens(value: str) -> str:
    """The value of an attribute whose type is not `CDATA`."""
    return " ".join(filter(None, value.split(" ")))
