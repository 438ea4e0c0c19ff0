"""ElementTree's parser. It only connects `pyexpat` to a target, so none of it runs for each element."""

from _elementtree import TreeBuilder  # type: ignore[attr-defined]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

__all__ = ["ParseError", "XMLParser"]

_EVENTS = ("start", "end", "comment", "pi", "start-ns", "end-ns")
_READ_BYTES = 1 << 16
_UNDEFINED_ENTITY = 11

# `pyexpat`, once a parser has been made. A program that only writes XML has no use for it.
_expat: Any = None


class ParseError(SyntaxError):
    __module__ = "xml.etree.ElementTree"

    code: int
    position: tuple[int, int]


class _UnknownEntity(Exception):
    """Has the reference as it was written."""


def _ignore(text: str) -> None:
    pass


# No handler refers to the `XMLParser`, so that no cycle keeps a tree alive.


def _entity_handler(entities: dict[str, str], data: Callable[[str], object]) -> Callable[[str], None]:
    def handle(text: str) -> None:
        if text.startswith("&"):
            if text[1:-1] not in entities:
                raise _UnknownEntity(text)
            data(entities[text[1:-1]])

    return handle


def _warn_of_doctype(*_: object) -> None:
    import warnings

    warnings.warn(
        "The doctype() method of XMLParser is ignored.  Define doctype() method on the TreeBuilder target.",
        RuntimeWarning,
    )


def _connect(reader: Any, target: Any) -> None:
    """Has `reader` call those methods that `target` has."""
    reader.StartElementHandler = getattr(target, "start", None)
    reader.EndElementHandler = getattr(target, "end", None)
    reader._on_text = getattr(target, "data", _ignore)
    reader.CommentHandler = getattr(target, "comment", None)
    reader.ProcessingInstructionHandler = getattr(target, "pi", None)
    if type(target) is TreeBuilder:
        reader.StartElementHandler, reader._omits_empty, reader._buffers = target._start, True, True
        # It joins pieces of text itself, so none need wait.
        reader._buffer_size = 0
        return
    if (start := getattr(target, "start_ns", None)) is not None:
        reader.StartNamespaceDeclHandler = lambda prefix, uri: start(prefix or "", uri or "")
    if (end := getattr(target, "end_ns", None)) is not None:
        reader.EndNamespaceDeclHandler = lambda prefix: end(prefix or "")
    if (doctype := getattr(target, "doctype", None)) is not None:
        reader.StartDoctypeDeclHandler = lambda name, system, public, _: doctype(name, public, system)


class XMLParser:
    """Parses an XML document, piece by piece, into calls of a target's methods."""

    __module__ = "xml.etree.ElementTree"
    __slots__ = ("__close", "__entity", "__reader", "__target")

    def __init__(self, *, target: Any = None, encoding: str | None = None) -> None:
        global _expat
        if _expat is None:
            _expat = __import__("pyexpat")
        if encoding is not None and not isinstance(encoding, str):
            raise TypeError(f"XMLParser() argument 'encoding' must be str or None, not {type(encoding).__name__}")
        if target is None:
            target = TreeBuilder()
        reader = _expat.XMLParserType(encoding, "}", {})
        reader._opens_brace = True
        if hasattr(self, "doctype"):
            reader.StartDoctypeDeclHandler = _warn_of_doctype
        _connect(reader, target)
        self.__entity: dict[str, str] = {}
        reader._on_default = _entity_handler(self.__entity, reader._on_text)
        self.__close, self.__reader, self.__target = getattr(target, "close", None), reader, target

    @property
    def entity(self) -> dict[str, str] | None:
        """The text of entities that the document does not declare."""
        return getattr(self, "_XMLParser__entity", None)

    @property
    def target(self) -> Any:
        return getattr(self, "_XMLParser__target", None)

    @property
    def version(self) -> str:
        return "Expat " + ".".join(map(str, __import__("pyexpat").version_info))

    def __started(self) -> Any:
        try:
            return self.__reader
        except AttributeError:
            raise ValueError("XMLParser.__init__() wasn't called") from None

    def __parse(self, data: Any, is_final: bool) -> None:
        reader = self.__started()
        try:
            reader.Parse(data, is_final)
            return
        except _UnknownEntity as unknown:
            problem, code = f"undefined entity {unknown}", _UNDEFINED_ENTITY
        except _expat.ExpatError:
            if not reader.ErrorCode:
                raise
            problem, code = _expat.ErrorString(reader.ErrorCode), reader.ErrorCode
        line, column = reader.ErrorLineNumber, reader.ErrorColumnNumber
        error = ParseError(f"{problem}: line {line}, column {column}")
        error.code, error.position = code, (line, column)
        try:
            raise error
        finally:
            del error

    def feed(self, data: Any, /) -> None:
        """Parses the next piece of the document."""
        self.__parse(data, False)

    def flush(self) -> None:
        """Parses all that has been fed, even what would be put off until there is more."""
        reader = self.__started()
        reader._defers = False
        try:
            self.__parse(b"", False)
        finally:
            reader._defers = True

    def close(self) -> Any:
        """Ends the document, and returns what the target's `close` does."""
        self.__parse(b"", True)
        return None if self.__close is None else self.__close()

    def _parse_whole(self, file: Any, /) -> Any:
        self.__started()
        while isinstance(piece := file.read(_READ_BYTES), bytes | str) and piece:
            self.__parse(piece, False)
        self.__parse(b"", True)
        return self.__target.close() if type(self.__target) is TreeBuilder else None

    def _setevents(self, events_queue: Any, events_to_report: Iterable[Any] | None = None, /) -> None:
        reader, builder, report = self.__started(), self.__target, events_queue.append
        if type(builder) is not TreeBuilder:
            raise TypeError("event handling is only supported for ElementTree.TreeBuilder targets")
        names = {}
        for name in ("end",) if events_to_report is None else events_to_report:
            if not isinstance(name, str | bytes):
                raise ValueError("invalid events sequence")
            if (event := name if isinstance(name, str) else name.decode("utf-8", "replace")) not in _EVENTS:
                raise ValueError(f"unknown event '{event}'")
            names[event] = name
        *of_nodes, start, end = map(names.get, _EVENTS)
        builder._listen(report, *of_nodes)
        reader.StartNamespaceDeclHandler = start and (lambda prefix, uri: report((start, (prefix or "", uri or ""))))
        reader.EndNamespaceDeclHandler = end and (lambda prefix: report((end, None)))
