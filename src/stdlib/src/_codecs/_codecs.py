"""The registries of codecs and of error handlers, and the standard handlers."""

from _tenure_codecs import *  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    type Handler = Callable[[Any], tuple[str | bytes, int]]

_search_path: list[Callable[[str], Any]] = []
_found: dict[str, Any] = {}


def register(search_function: Callable[[str], Any], /) -> None:
    """Add a function that gives the codec for a name, or None."""
    if not callable(search_function):
        raise TypeError("argument must be callable")
    # The standard encodings come first. Importing them registers them.
    __import__("encodings")
    _search_path.append(search_function)


def unregister(search_function: Callable[[str], Any], /) -> None:
    """Remove a search function, and forget every codec found so far."""
    if search_function in _search_path:
        _search_path.remove(search_function)
        _found.clear()


def lookup(encoding: str, /) -> Any:
    """Return the CodecInfo of an encoding."""
    if not isinstance(encoding, str):
        raise TypeError(f"lookup() argument must be str, not {type(encoding).__name__}")
    if (codec := _found.get(encoding)) is not None:
        return codec
    if "\0" in encoding:
        raise ValueError("embedded null character")
    __import__("encodings")
    name = "_".join("".join(c if c == "." or c.isascii() and c.isalnum() else " " for c in encoding).lower().split())
    for search in _search_path:
        if (codec := search(name)) is not None:
            if not isinstance(codec, tuple) or len(codec) != 4:
                raise TypeError("codec search functions must return 4-tuples")
            _found[encoding] = codec
            return codec
    raise LookupError(f"unknown encoding: {encoding}")


def _convert(value: Any, encoding: str, errors: str, verb: str, is_for_text: bool = False) -> Any:
    """Encode or decode. str.encode and bytes.decode come here for an encoding that is not built in."""
    codec = lookup(encoding)
    if is_for_text and not getattr(codec, "_is_text_encoding", True):
        raise LookupError(f"'{encoding}' is not a text encoding; use codecs.{verb}() to handle arbitrary codecs")
    function = codec[1 if verb == "decode" else 0]
    try:
        result = function(value, errors)
    except BaseException as error:
        error.add_note(f"{verb[:-1]}ing with {encoding!r} codec failed")
        raise
    if not isinstance(result, tuple) or len(result) != 2:
        pair = "(object, integer)" if verb == "encode" else "(object,integer)"
        raise TypeError(f"{verb}r must return a tuple {pair}")
    return result[0]


def encode(obj: Any, encoding: str = "utf-8", errors: str = "strict") -> Any:
    """Encode an object with any codec."""
    return _convert(obj, encoding, errors, "encode")


def decode(obj: Any, encoding: str = "utf-8", errors: str = "strict") -> Any:
    """Decode an object with any codec."""
    return _convert(obj, encoding, errors, "decode")


def _culprit(error: Any, *kinds: type[UnicodeError]) -> Any:
    """Return the text or bytes that an error is about, if it is of a kind that the handler knows."""
    if not isinstance(error, kinds or (UnicodeEncodeError, UnicodeDecodeError, UnicodeTranslateError)):
        raise TypeError(f"don't know how to handle {type(error).__name__} in error callback")
    known: Any = error
    return known.object[known.start : known.end]


def _escape(code: int) -> str:
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _strict(error: Any) -> NoReturn:
    raise error if isinstance(error, BaseException) else TypeError("codec must pass exception instance")


def _ignore(error: Any) -> tuple[str, int]:
    _culprit(error)
    return "", error.end


def _replace(error: Any) -> tuple[str, int]:
    culprit = _culprit(error)
    mark = "?" if isinstance(error, UnicodeEncodeError) else "\ufffd"
    return mark * (len(culprit) if isinstance(culprit, str) else 1), error.end


def _xmlcharrefreplace(error: Any) -> tuple[str, int]:
    return "".join(f"&#{ord(c)};" for c in _culprit(error, UnicodeEncodeError)), error.end


def _backslashreplace(error: Any) -> tuple[str, int]:
    culprit = _culprit(error)
    return "".join(map(_escape, map(ord, culprit) if isinstance(culprit, str) else culprit)), error.end


def _namereplace(error: Any) -> tuple[str, int]:
    from unicodedata import name

    culprit = _culprit(error, UnicodeEncodeError)
    return "".join(f"\\N{{{name(c)}}}" if name(c, "") else _escape(ord(c)) for c in culprit), error.end


def _surrogateescape(error: Any) -> tuple[str | bytes, int]:
    culprit = _culprit(error, UnicodeEncodeError, UnicodeDecodeError)
    if isinstance(culprit, str):
        if all("\udc80" <= c <= "\udcff" for c in culprit):
            return bytes(ord(c) - 0xDC00 for c in culprit), error.end
    elif culprit and culprit[0] >= 0x80:
        return chr(0xDC00 + culprit[0]), error.start + 1
    raise error


def _surrogatepass(error: Any) -> tuple[str | bytes, int]:
    culprit = _culprit(error, UnicodeEncodeError, UnicodeDecodeError)
    size = {"utf-8": 3, "utf-1": 2, "utf-3": 4}.get(error.encoding[:5])
    if size and isinstance(culprit, str):
        return culprit.encode(error.encoding, "surrogatepass"), error.end
    if size:
        unit = error.object[error.start : error.start + size]
        return unit.decode(error.encoding, "surrogatepass"), error.start + size
    raise error


_STANDARD_HANDLERS: dict[str, Handler] = {
    "strict": _strict,
    "ignore": _ignore,
    "replace": _replace,
    "xmlcharrefreplace": _xmlcharrefreplace,
    "backslashreplace": _backslashreplace,
    "namereplace": _namereplace,
    "surrogateescape": _surrogateescape,
    "surrogatepass": _surrogatepass,
}
_handlers = _STANDARD_HANDLERS.copy()


def register_error(errors: str, handler: Handler, /) -> None:
    """Name a function that gives, for a Unicode error, a replacement and where to go on."""
    if not callable(handler):
        raise TypeError("handler must be callable")
    _handlers[errors] = handler


def _unregister_error(errors: str, /) -> bool:
    if errors in _STANDARD_HANDLERS:
        raise ValueError(f"cannot un-register built-in error handler '{errors}'")
    return _handlers.pop(errors, None) is not None


def lookup_error(name: str, /) -> Handler:
    """Return the error handler of this name."""
    if name not in _handlers:
        raise LookupError(f"unknown error handler name '{name}'")
    return _handlers[name]


def _from_library(name: str) -> Any:
    """Return a codec function that the library has in Python. Like a native one, it binds to no instance."""
    return staticmethod(lambda *args: getattr(__import__("_pycodecs"), name)(*args))


utf_7_encode = _from_library("utf_7_encode")
utf_7_decode = _from_library("utf_7_decode")
del TYPE_CHECKING
