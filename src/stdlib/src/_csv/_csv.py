"""Reading and writing rows of delimited text, for the csv module."""

from _tenure_csv import read_row, write_row  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, NoReturn, Self

QUOTE_MINIMAL, QUOTE_ALL, QUOTE_NONNUMERIC, QUOTE_NONE, QUOTE_STRINGS, QUOTE_NOTNULL = range(6)

# The native functions take the options in this order.
_DEFAULTS = {
    "delimiter": ",",
    "doublequote": True,
    "escapechar": None,
    "lineterminator": "\r\n",
    "quotechar": '"',
    "quoting": None,
    "skipinitialspace": False,
    "strict": False,
}
_dialects: dict[str, Dialect] = {}
_field_limit = 128 * 1024


class Error(Exception):
    """The text or the row does not fit the dialect."""


def _check_character(name: str, value: object, *, is_optional: bool) -> None:
    expected = f'"{name}" must be a unicode character{" or None" if is_optional else ""}'
    if not isinstance(value, str) and not (is_optional and value is None):
        raise TypeError(f"{expected}, not {type(value).__name__}")
    if isinstance(value, str) and len(value) != 1:
        raise TypeError(f"{expected}, not a string of length {len(value)}")


class Dialect:
    """The checked and unchangeable options of a reader or writer."""

    delimiter: str
    doublequote: bool
    escapechar: str | None
    lineterminator: str
    quotechar: str | None
    quoting: int
    skipinitialspace: bool
    strict: bool
    _options: tuple[object, ...]

    def __init__(self, dialect: object = None, **overrides: Any) -> None:
        base = get_dialect(dialect) if isinstance(dialect, str) else dialect
        for name in overrides.keys() - _DEFAULTS.keys():
            raise TypeError(f"this function got an unexpected keyword argument '{name}'")
        options = {name: getattr(base, name, default) for name, default in _DEFAULTS.items()} | overrides
        if options["quoting"] is None:
            options["quoting"] = QUOTE_NONE if options["quotechar"] is None else QUOTE_MINIMAL
        flags = {name: bool(options[name]) for name in ("doublequote", "skipinitialspace", "strict")}
        options |= flags
        vars(self).update(options, _options=tuple(options.values()))
        self._check()

    def _check(self) -> None:
        special = {"delimiter": self.delimiter, "escapechar": self.escapechar, "quotechar": self.quotechar}
        for name, value in special.items():
            _check_character(name, value, is_optional=name != "delimiter")
        if not isinstance(self.lineterminator, str):
            raise TypeError(f'"lineterminator" must be a string, not {type(self.lineterminator).__name__}')
        if type(self.quoting) is not int:
            raise TypeError('"quoting" must be an integer')
        if not QUOTE_MINIMAL <= self.quoting <= QUOTE_NOTNULL:
            raise TypeError('bad "quoting" value')
        if self.quotechar is None and self.quoting != QUOTE_NONE:
            raise TypeError("quotechar must be set if quoting enabled")
        seen: dict[str, str] = {}
        for name, value in special.items():
            if value is None:
                continue
            if value in "\r\n" or value == " " and self.skipinitialspace and name != "delimiter":
                raise ValueError(f"bad {name} value")
            if value in self.lineterminator:
                raise ValueError(f"bad {name} or lineterminator value")
            if seen.setdefault(value, name) != name:
                raise ValueError(f"bad {seen[value]} or {name} value")

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"attribute '{name}' of '_csv.Dialect' objects is not writable")

    __delattr__ = __setattr__

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle 'Dialect' instances")


class Reader:
    """An iterator over the rows in some lines."""

    def __init__(self, lines: Iterable[str], dialect: Dialect) -> None:
        self._lines = iter(lines)
        self.dialect = dialect
        self.line_num = 0

    def __iter__(self) -> Self:
        return self

    def _next_line(self) -> str:
        line = next(self._lines)
        self.line_num += 1
        return line

    def __next__(self) -> list[Any]:
        row: list[Any] = read_row(self.dialect._options, self._next_line, _field_limit)
        return row


class Writer:
    """Writes rows to a file."""

    def __init__(self, file: Any, dialect: Dialect) -> None:
        if not callable(getattr(file, "write", None)):
            raise TypeError('argument 1 must have a "write" method')
        self._write = file.write
        self.dialect = dialect

    def writerow(self, row: Iterable[object], /) -> Any:
        """Write one row, and return what the file's write does."""
        return self._write(write_row(self.dialect._options, row))

    def writerows(self, rows: Iterable[Iterable[object]], /) -> None:
        """Write each of the rows."""
        for row in rows:
            self.writerow(row)


def reader(iterable: Iterable[str], /, dialect: object = None, **options: Any) -> Reader:
    """Return an iterator over the rows in some lines."""
    return Reader(iterable, Dialect(dialect, **options))


def writer(fileobj: Any, /, dialect: object = None, **options: Any) -> Writer:
    """Return an object that writes rows to a file."""
    return Writer(fileobj, Dialect(dialect, **options))


def register_dialect(name: str, dialect: object = None, /, **options: Any) -> None:
    """Give a name to a dialect."""
    if not isinstance(name, str):
        raise TypeError("dialect name must be a string")
    _dialects[name] = Dialect(dialect, **options)


def get_dialect(name: str) -> Dialect:
    """Return the dialect of this name."""
    if name not in _dialects:
        raise Error("unknown dialect")
    return _dialects[name]


def unregister_dialect(name: str) -> None:
    """Forget the dialect of this name."""
    get_dialect(name)
    del _dialects[name]


def list_dialects() -> list[str]:
    """Return the names of the dialects."""
    return list(_dialects)


def field_size_limit(new_limit: int | None = None) -> int:
    """Return the length of the longest field that a reader accepts, and perhaps change it."""
    global _field_limit
    old_limit = _field_limit
    if new_limit is not None:
        if type(new_limit) is not int:
            raise TypeError("limit must be an integer")
        _field_limit = new_limit
    return old_limit
