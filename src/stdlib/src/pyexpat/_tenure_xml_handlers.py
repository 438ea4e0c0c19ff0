"""What a program sees of a parser, apart from parsing: its handlers, settings and position."""

import operator

from _tenure_xml import Reader
from _tenure_xml_dtd import Dtd
from _tenure_xml_errors import CODES, MESSAGES, ExpatError
from _tenure_xml_input import Input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_HANDLERS = tuple(
    name + "Handler"
    for name in """AttlistDecl Comment ElementDecl EndCdataSection EndDoctypeDecl EndElement EndNamespaceDecl
    EntityDecl ExternalEntityRef NotStandalone NotationDecl ProcessingInstruction SkippedEntity StartCdataSection
    StartDoctypeDecl StartElement StartNamespaceDecl UnparsedEntityDecl XmlDecl""".split()
)
# What the parser of an external entity starts with the same values of.
INHERITED = (
    *_HANDLERS,
    *"""_on_text _on_default _expands_entities _buffers _buffer_size _is_ordered _omits_defaults _keeps_prefixes
    _defers _parameter_policy _base _dtd _declared""".split(),
)


def _switch(slot: str) -> property:
    return property(operator.attrgetter(slot), lambda self, value: self._set(slot, bool(value)))


class Handlers(Reader):
    __slots__ = "ErrorCode _base _defers _dtd _expands_entities _input _omits_defaults _parameter_policy".split()

    # Some of what `Reader` holds.
    _at: int
    _buffer_size: int
    _floor: int

    def __init__(self, encoding: str | None, intern: dict[str, str] | None) -> None:
        self._omits_defaults = False
        self._expands_entities = self._defers = True
        self._parameter_policy = self.ErrorCode = 0
        self._base: str | None = None
        self._dtd, self._input, self.intern = Dtd(), Input(encoding), intern
        self._declared = self._dtd.attributes

    def _set(self, slot: str, value: object) -> None:
        self._flush()
        self._forget_names()
        setattr(self, slot, value)

    def _set_default(self, handler: Any, expands_entities: bool) -> None:
        self._on_default, self._expands_entities = handler, expands_entities or handler is None

    def _set_buffer_size(self, size: int) -> None:
        if not isinstance(size, int):
            raise TypeError("buffer_size must be an integer")
        if not 0 < size < 1 << 31:
            raise ValueError(f"buffer_size must be greater than zero, and not greater than {(1 << 31) - 1}")
        if size != self._buffer_size:
            self._set("_buffer_size", int(size))

    def _set_buffering(self, is_on: object) -> None:
        if bool(is_on) != self._buffers:
            self._set("_buffers", bool(is_on))

    ordered_attributes = _switch("_is_ordered")
    specified_attributes = _switch("_omits_defaults")
    namespace_prefixes = _switch("_keeps_prefixes")
    buffer_text = property(lambda self: self._buffers, _set_buffering)
    buffer_size = property(lambda self: self._buffer_size, _set_buffer_size)
    CharacterDataHandler = property(lambda self: self._on_text, lambda self, handler: self._set("_on_text", handler))
    DefaultHandler = property(
        lambda self: None if self._expands_entities else self._on_default,
        lambda self, handler: self._set_default(handler, False),
    )
    DefaultHandlerExpand = property(
        lambda self: self._on_default if self._expands_entities else None,
        lambda self, handler: self._set_default(handler, True),
    )
    CurrentLineNumber = ErrorLineNumber = property(lambda self: self._input.line_and_column(self._at)[0])
    CurrentColumnNumber = ErrorColumnNumber = property(lambda self: self._input.line_and_column(self._at)[1])
    CurrentByteIndex = ErrorByteIndex = property(lambda self: self._input.dropped + self._at)

    def SetBase(self, base: str, /) -> None:
        if not isinstance(base, str):
            raise TypeError(f"SetBase() argument must be str, not {type(base).__name__}")
        self._base = base

    def GetBase(self) -> str | None:
        return self._base

    def GetInputContext(self) -> bytes:
        """The input from the current event on."""
        return self._input.data[self._at :]

    def GetReparseDeferralEnabled(self) -> bool:
        return self._defers

    def SetReparseDeferralEnabled(self, enabled: bool, /) -> None:
        self._defers = bool(enabled)

    def _fail(self, name: str, message: str = "") -> NoReturn:
        (line, column), self.ErrorCode = self._input.line_and_column(self._at), CODES[name]
        failure = ExpatError(message or f"{MESSAGES[name]}: line {line}, column {column}")
        vars(failure).update(code=self.ErrorCode, lineno=line, offset=column)
        raise failure from None

    def _emit(self, handler: Any, *arguments: object) -> bool:
        """Returns whether there is a handler."""
        if handler is not None:
            self._flush()
            handler(*arguments)
        return handler is not None
