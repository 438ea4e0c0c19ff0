"""The tokenizer behind `tokenize`. An f-string or a t-string is one STRING token."""

import re
import token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    type Token = tuple[int, str, tuple[int, int], tuple[int, int], str]

_DIGITS = r"\d(?:_?\d)*"
_OPERATORS = "|".join(map(re.escape, sorted(token.EXACT_TOKEN_TYPES, key=len, reverse=True)))
_START = rf"""[ \t\f]*(?:
    (?P<COMMENT>\#[^\r\n]*) | (?P<NEWLINE>\r?\n|\Z) | (?P<JOIN>\\\r?\n)
    | (?P<STRING>(?i:[rbuft]{{0,2}})(?P<quote>"{{3}}|'{{3}}|["']))
    | (?P<NUMBER>(?i:0[xob][\da-f_]+|(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[-+]?{_DIGITS})?j?))
    | (?P<NAME>[\w\x80-\U0010ffff]+) | (?P<OP>{_OPERATORS}|.))"""


def _error(message: str, row: int, column: int, line: str, kind: type[SyntaxError] = SyntaxError) -> SyntaxError:
    return kind(message, ("<string>", row, column, line))


class _Tokenizer:
    def __init__(self, lines: Iterator[str], extra_tokens: bool) -> None:
        self._lines = enumerate(lines, 1)
        self._has_extras = extra_tokens
        self._row, self._line, self._column = 0, "", 0
        self._indents = [0]
        self._depth = 0

    def _advance(self) -> bool:
        self._row, self._line = next(self._lines, (self._row + 1, ""))
        self._column = 0
        return bool(self._line)

    def _token(self, kind: int, start: int, end: int) -> Token:
        return kind, self._line[start:end], (self._row, start), (self._row, end), self._line

    def _indentation(self) -> Iterator[Token]:
        end = len(self._line) - len(self._line.lstrip(" \t\f"))
        width = len(self._line[:end].rpartition("\f")[2].expandtabs())
        if width > self._indents[-1]:
            self._indents.append(width)
            yield self._token(token.INDENT, 0, end)
        if width not in self._indents:
            message = "unindent does not match any outer indentation level"
            raise _error(message, self._row, len(self._line), self._line, IndentationError)
        while width < self._indents[-1]:
            self._indents.pop()
            yield self._token(token.DEDENT, end, end)

    def _string(self, start: int, quote: str) -> Token:
        first_row, lines = self._row, [self._line]
        rest = re.compile(rf"(?:\\.|(?!{quote})[^\\])*+({quote})?", re.DOTALL)
        while not ((found := rest.match(self._line, self._column)) and found[1]):
            if len(quote) == 1 and not self._line.rstrip("\r\n").endswith("\\"):
                message = f"unterminated string literal (detected at line {self._row})"
                raise _error(message, first_row, start + 1, lines[0])
            if not self._advance():
                raise _error("unterminated triple-quoted string literal", first_row, start + 1, lines[0])
            lines.append(self._line)
        self._column, text = found.end(), "".join(lines)
        end = len(text) - len(self._line) + self._column
        return token.STRING, text[start:end], (first_row, start), (self._row, self._column), text

    def _statement(self, is_blank: bool) -> Iterator[Token]:
        """The tokens up to the end of a logical line."""
        scan = re.compile(_START, re.VERBOSE).match
        while (found := scan(self._line, self._column)) and (kind := found.lastgroup):
            start, self._column = found.span(kind)
            if kind == "STRING":
                yield self._string(start, found["quote"])
            elif kind in ("NEWLINE", "JOIN"):
                ends = kind == "NEWLINE" and not self._depth
                if ends and not is_blank:
                    yield self._token(token.NEWLINE, start, max(self._column, start + 1))
                elif kind == "NEWLINE" and self._has_extras:
                    yield self._token(token.NL, start, self._column)
                if ends:
                    return
                if not self._advance():
                    raise _error("unexpected EOF in multi-line statement", self._row - 1, 0, "")
            elif kind != "COMMENT" or self._has_extras:
                text = found[kind]
                self._depth = max(0, self._depth + (text in "([{") - (text in ")]}"))
                exact = None if self._has_extras else token.EXACT_TOKEN_TYPES.get(text)
                yield self._token(exact or getattr(token, kind), start, self._column)

    def __iter__(self) -> Iterator[Token]:
        while self._advance():
            is_blank = self._line.lstrip(" \t\f")[:1] in "#\r\n"
            if not is_blank:
                yield from self._indentation()
            yield from self._statement(is_blank)
        for _ in self._indents[1:]:
            yield self._token(token.DEDENT, 0, 0)
        yield self._token(token.ENDMARKER, 0, 0)


def TokenizerIter(readline: Callable[[], Any], /, *, extra_tokens: bool, encoding: str | None = None) -> Iterator[Token]:
    lines = (line.decode(encoding) if encoding else line for line in iter(readline, b"" if encoding else ""))
    return iter(_Tokenizer(lines, extra_tokens))
