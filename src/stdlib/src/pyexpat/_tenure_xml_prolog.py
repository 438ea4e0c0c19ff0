"""The part of a parser that reads a document's type and its declarations."""

import operator

from _tenure_xml import AFTER_DOCTYPE, CONTENT, EPILOG, PROLOG, SUBSET
from _tenure_xml_dtd import WORD, Entity, Words, as_tokens
from _tenure_xml_errors import Malformed
from _tenure_xml_handlers import Handlers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNLESS_STANDALONE, _ALWAYS = 1, 2


class Prolog(Handlers):
    __slots__ = ("_external_subset", "_sections", "_uses_foreign_dtd")

    def __init__(self, encoding: str | None, intern: dict[str, str] | None) -> None:
        super().__init__(encoding, intern)
        self._stage = PROLOG
        self._uses_foreign_dtd = False
        self._external_subset: tuple[str | None, str | None] | None = None
        # How many conditional sections are open.
        self._sections = 0

    def SetParamEntityParsing(self, flag: int, /) -> int:
        """Whether `ExternalEntityRefHandler` is asked for the parts of a DTD that are outside the document."""
        if self._input.is_opened:
            return 0
        self._parameter_policy = flag
        return 1

    def UseForeignDTD(self, flag: bool = True, /) -> None:
        """Has `ExternalEntityRefHandler` asked for a DTD even if the document names none."""
        if self._input.is_opened:
            self._fail("CANT_CHANGE_FEATURE_ONCE_PARSING")
        self._uses_foreign_dtd = bool(flag)

    def _reads_parameters(self) -> bool:
        policy = self._parameter_policy
        return policy == _ALWAYS or policy == _UNLESS_STANDALONE and not self._dtd.is_standalone

    def _require(self, handler: Any, error: str, *arguments: object) -> bool:
        """As `_emit`, for a handler that returns zero to have the document refused."""
        if handler is not None:
            self._flush()
            if not operator.index(handler(*arguments)):
                raise Malformed(error, 0)
        return handler is not None

    def _note_outside_part(self) -> None:
        if not self._dtd.is_standalone:
            self._require(self.NotStandaloneHandler, "NOT_STANDALONE")

    def _read_outside(self, context: str | None, base: str | None, system: str | None, public: str | None) -> bool:
        return self._require(self.ExternalEntityRefHandler, "EXTERNAL_ENTITY_HANDLING", context, base, system, public)

    def _read_external_subset(self) -> None:
        if self._external_subset or self._uses_foreign_dtd:
            identifiers, self._uses_foreign_dtd = self._external_subset or (None, None), False
            self._external_subset, self._dtd.has_outside_parts = None, True
            if self._reads_parameters() and self._read_outside(None, self._base, *identifiers):
                self._note_outside_part()

    def _pass_words(self, text: str) -> None:
        for word in WORD.findall(text) if self._on_default else ():
            self._emit(self._on_default, word)

    def _declaration(self, text: str) -> None:
        words = Words(list(self._dtd.words(text)))
        match words.expect(bool), self._stage:
            case "<!DOCTYPE", stage if stage == PROLOG:
                return self._doctype(words, text)
            case _, stage if stage != SUBSET:
                raise Malformed(
                    *{CONTENT: ("INVALID_TOKEN", 2), EPILOG: ("JUNK_AFTER_DOC_ELEMENT", 0)}.get(stage, ("SYNTAX", 0))
                )
            case "<!ENTITY", _:
                is_handled = self._entity(words)
            case "<!ATTLIST", _:
                is_handled = self._attribute_list(words)
            case "<!ELEMENT", _:
                is_handled = self._emit(self.ElementDeclHandler, words.name(), words.content_model())
            case "<!NOTATION", _:
                is_handled = self._emit(self.NotationDeclHandler, words.name(), self._base, *words.identifiers(False))
            case _:
                raise Malformed("SYNTAX", 0)
        words.expect(">".__eq__)
        if not is_handled:
            self._pass_words(text)

    def _doctype(self, words: Words, text: str) -> None:
        name, (system, public), has_subset = words.name(), words.identifiers(), words.expect("[>".__contains__) == "["
        if system is not None:
            self._external_subset, self._dtd.has_outside_parts = (system, public), True
            if not self._reads_parameters():
                self._note_outside_part()
        self._stage = SUBSET
        if not self._emit(self.StartDoctypeDeclHandler, name, system, public, int(has_subset)):
            self._pass_words(text)
        if not has_subset:
            self._close("")

    def _close(self, text: str) -> None:
        """Ends a conditional section, or the document's type."""
        if text == "]]>" and self._sections:
            self._sections -= 1
            return self._pass_words(text)
        if self._is_entity or self._dtd.expanding or text[1:-1].strip():
            raise Malformed("SYNTAX", 0)
        self._read_external_subset()
        self._stage = AFTER_DOCTYPE
        if not self._emit(self.EndDoctypeDeclHandler):
            self._pass_words(text)

    def _section(self, text: str, data: bytes, start: int) -> int | None:
        """Opens a conditional section. Returns where parsing goes on, unless that has yet to arrive."""
        keyword = list(self._dtd.words(text[3:-1]))
        if not self._is_entity or keyword not in (["INCLUDE"], ["IGNORE"]):
            raise Malformed("SYNTAX", 0)
        if keyword == ["INCLUDE"]:
            self._sections += 1
            return start
        depth = 1
        while depth and (end := data.find(b"]]>", start)) >= 0:
            depth, start = depth + data.count(b"<![", start, end) - 1, end + 3
        return None if depth else start

    def _entity(self, words: Words) -> bool:
        is_parameter, name, dtd = bool(words.take("%")), words.name(), self._dtd
        text = dtd.entity_text(words.literal(), self._is_entity) if words.has_literal() else None
        system, public = words.identifiers() if text is None else (None, None)
        if text is None and system is None:
            raise Malformed("SYNTAX", 0)
        notation = words.name() if system is not None and not is_parameter and words.take("NDATA") else None
        key = "%" * is_parameter + name
        if key in dtd.entities or not dtd.is_trusted:
            return False
        dtd.entities[key] = Entity(text, self._base, system, public, notation)
        if notation and self._emit(self.UnparsedEntityDeclHandler, name, self._base, system, public, notation):
            return True
        return self._emit(self.EntityDeclHandler, name, int(is_parameter), text, self._base, system, public, notation)

    def _attribute_list(self, words: Words) -> bool:
        element = words.name()
        while words.peek() != ">":
            name, kind, rule = words.name(), words.attribute_type(), words.take("#REQUIRED", "#IMPLIED", "#FIXED")
            default = self._dtd.attribute_value(words.literal()) if rule in ("", "#FIXED") else None
            if default and kind != "CDATA":
                default = as_tokens(default)
            if self._dtd.is_trusted:
                self._dtd.attributes.setdefault(element, {}).setdefault(name, (kind == "CDATA", default))
                self._emit(self.AttlistDeclHandler, element, name, kind, default, int(rule in ("#REQUIRED", "#FIXED")))
        return self._dtd.is_trusted and self.AttlistDeclHandler is not None

    def _parameter(self, name: str) -> None:
        """Reads a parameter entity that stands between declarations."""
        dtd, key = self._dtd, "%" + name
        entity, dtd.has_outside_parts = dtd.entities.get(key), True
        if entity is not None and self._reads_parameters():
            if entity.text is not None:
                return dtd.expand(key, self._run_entity)
            if dtd.expand(key, lambda _: self._read_outside(None, entity.base, entity.system, entity.public)):
                return self._note_outside_part()
        dtd.is_trusted &= dtd.is_standalone
        if not (entity is None and self._reads_parameters() and self._emit(self.SkippedEntityHandler, name, 1)):
            self._note_outside_part()
            self._emit(self._on_default, key + ";")
