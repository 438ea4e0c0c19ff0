"""Reading and writing rows of delimited text, for the csv module."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, NoReturn, Self

QUOTE_MINIMAL, QUOTE_ALL, QUOTE_NONNUMERIC, QUOTE_NONE, QUOTE_STRINGS, QUOTE_NOTNULL = range(6)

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

    def __init__(self, dialect: object = None, **overrides: Any) -> None:
        base = get_dialect(dialect) if isinstance(dialect, str) else dialect
        for name in overrides.keys() - _DEFAULTS.keys():
            raise TypeError(f"this function got an unexpected keyword argument '{name}'")
        options = {name: getattr(base, name, default) for name, default in _DEFAULTS.items()} | overrides
        if options["quoting"] is None:
            options["quoting"] = QUOTE_NONE if options["quotechar"] is None else QUOTE_MINIMAL
        flags = {name: bool(options[name]) for name in ("doublequote", "skipinitialspace", "strict")}
        vars(self).update(options | flags)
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
        self._quote = None if dialect.quoting == QUOTE_NONE else dialect.quotechar
        self.dialect = dialect
        self.line_num = 0

    def __iter__(self) -> Self:
        return self

    def _next_line(self) -> str:
        line = next(self._lines)
        if not isinstance(line, str):
            kind = type(line).__name__
            raise Error(f"iterator should return strings, not {kind} (the file should be opened in text mode)")
        self.line_num += 1
        return line

    def __next__(self) -> list[Any]:
        line = self._next_line()
        body, dialect = line.rstrip("\r\n"), self.dialect
        if not body:
            return []
        is_plain = dialect.quoting <= QUOTE_ALL and not dialect.skipinitialspace and not dialect.escapechar
        if is_plain and len(body) <= _field_limit and not (str(self._quote) in body or "\n" in body or "\r" in body):
            return body.split(dialect.delimiter)
        return self._parse(line)

    def _convert(self, characters: list[str], was_quoted: bool) -> str | float | None:
        if len(characters) > _field_limit:
            raise Error(f"field larger than field limit ({_field_limit})")
        text, quoting = "".join(characters), self.dialect.quoting
        if not was_quoted and not text and quoting in (QUOTE_STRINGS, QUOTE_NOTNULL):
            return None
        return float(text) if not was_quoted and text and quoting in (QUOTE_STRINGS, QUOTE_NONNUMERIC) else text

    def _parse(self, line: str) -> list[Any]:
        """Read a row that starts on this line. Quotes and escapes can carry it on to the next."""
        dialect, quote = self.dialect, self._quote
        delimiter, escape = dialect.delimiter, dialect.escapechar
        row: list[Any] = []
        field: list[str] = []
        was_quoted = in_quotes = just_closed = is_escaped = False
        while True:
            is_continued = False
            for index, c in enumerate(line):
                is_continued = is_escaped and c in "\r\n"
                if is_escaped:
                    field.append(c)
                    is_escaped = False
                elif c == escape and not just_closed:
                    is_escaped = True
                elif in_quotes:
                    if c == quote:
                        in_quotes, just_closed = False, dialect.doublequote
                    else:
                        field.append(c)
                elif c == quote and (just_closed or not field and not was_quoted):
                    field += c * just_closed
                    was_quoted, in_quotes, just_closed = True, True, False
                elif c == " " and dialect.skipinitialspace and not field and not was_quoted:
                    pass
                elif c == delimiter:
                    row.append(self._convert(field, was_quoted))
                    field, was_quoted, just_closed = [], False, False
                elif c in "\r\n":
                    if line[index:].strip("\r\n"):
                        raise Error(
                            "new-line character seen in unquoted field - do you need to open the file with newline=''?"
                        )
                    break
                elif just_closed and dialect.strict:
                    raise Error(f"'{delimiter}' expected after '{quote}'")
                else:
                    field.append(c)
                    just_closed = False
            if not (in_quotes or is_escaped or is_continued):
                break
            field += "\n" * is_escaped
            is_escaped = False
            try:
                line = self._next_line()
            except StopIteration:
                if dialect.strict:
                    raise Error("unexpected end of data") from None
                break
        row.append(self._convert(field, was_quoted))
        return row


class Writer:
    """Writes rows to a file."""

    def __init__(self, file: Any, dialect: Dialect) -> None:
        if not callable(getattr(file, "write", None)):
            raise TypeError('argument 1 must have a "write" method')
        self._write = file.write
        marks = dialect.delimiter, dialect.escapechar or "", dialect.quotechar or "", dialect.lineterminator, "\r\n"
        self._special = set("".join(marks))
        self.dialect = dialect

    def _wants_quotes(self, value: Any) -> bool:
        quoting = self.dialect.quoting
        if quoting == QUOTE_NONNUMERIC:
            return not any(hasattr(type(value), name) for name in ("__index__", "__int__", "__float__", "__complex__"))
        if quoting == QUOTE_STRINGS:
            return isinstance(value, str)
        return quoting == QUOTE_ALL or quoting == QUOTE_NOTNULL and value is not None

    def _quote_empty(self, value: object, complaint: str) -> str:
        quoting = self.dialect.quoting
        if quoting == QUOTE_NONE or value is None and quoting in (QUOTE_STRINGS, QUOTE_NOTNULL):
            raise Error(complaint)
        return f"{self.dialect.quotechar}" * 2

    def _field(self, value: object) -> str:
        dialect = self.dialect
        text = "" if value is None else value if isinstance(value, str) else str(value)
        is_quoted = dialect.quoting != QUOTE_MINIMAL and self._wants_quotes(value)
        if not text and not is_quoted and dialect.delimiter == " " and dialect.skipinitialspace:
            return self._quote_empty(
                value, "empty field must be quoted if delimiter is a space and skipinitialspace is true"
            )
        if not self._special.isdisjoint(text):
            replacements = {}
            for c in self._special.intersection(text):
                if (
                    dialect.quoting != QUOTE_NONE
                    and c != dialect.escapechar
                    and (c != dialect.quotechar or dialect.doublequote)
                ):
                    is_quoted = True
                    replacements[ord(c)] = c * 2 if c == dialect.quotechar else c
                elif dialect.escapechar is None:
                    raise Error("need to escape, but no escapechar set")
                else:
                    replacements[ord(c)] = dialect.escapechar + c
            text = text.translate(replacements)
        return f"{dialect.quotechar}{text}{dialect.quotechar}" if is_quoted else text

    def writerow(self, row: Iterable[object], /) -> Any:
        """Write one row, and return what the file's write does."""
        try:
            items = iter(row)
        except TypeError:
            raise Error(f"iterable expected, not {type(row).__name__}") from None
        values = list(items)
        line = self.dialect.delimiter.join([self._field(value) for value in values])
        if values and not line:
            line = self._quote_empty(values[0], "single empty field record must be quoted")
        return self._write(line + self.dialect.lineterminator)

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
