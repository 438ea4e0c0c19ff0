"""The tokenizer behind `tokenize`."""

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
    | (?P<STRING>(?i:[bft]r|r[bft]|[rbuft])?(?P<quote>"{{3}}|'{{3}}|["']))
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

    def _span(self, kind: int, start: tuple[int, int], lines: list[str]) -> Token:
        """The token from `start` to here, which runs over `lines`."""
        text = "".join(lines)
        end = len(text) - len(self._line) + self._column
        return kind, text[start[1] : end], start, (self._row, self._column), text

    def _pass(self, piece: str, quote: str, start: tuple[int, int]) -> list[str]:
        """Goes past any number of `piece` inside a string, and returns the lines that they are on."""
        lines, scan = [self._line], re.compile(rf"(?:(?!{quote})(?:{piece}))*+", re.DOTALL).match
        while (found := scan(self._line, self._column)) and found.end() == len(self._line):
            if len(quote) == 1 and not self._line.rstrip("\r\n").endswith("\\") or not self._advance():
                kind = "string literal" if len(quote) == 1 else "triple-quoted string literal"
                raise _error(f"unterminated {kind} (detected at line {self._row})", start[0], start[1] + 1, lines[0])
            lines.append(self._line)
        self._column = found.end() if found else self._column
        return lines

    def _take(self, kind: int, length: int) -> Token:
        self._column += length
        found = self._token(kind, self._column - length, self._column)
        return (
            found if self._has_extras or kind != token.OP else (token.EXACT_TOKEN_TYPES.get(found[1], kind), *found[1:])
        )

    def _string(self, opening: str, quote: str) -> Iterator[Token]:
        start, prefix = (self._row, self._column), opening.lower()
        if "f" in prefix or "t" in prefix:
            family = "FSTRING" if "f" in prefix else "TSTRING"
            yield self._take(getattr(token, f"{family}_START"), len(opening))
            yield from self._template(getattr(token, f"{family}_MIDDLE"), quote, "r" in prefix, False)
            yield self._take(getattr(token, f"{family}_END"), len(quote))
        else:
            self._column += len(opening)
            lines = self._pass(r"\\.|.", quote, start)
            self._column += len(quote)
            yield self._span(token.STRING, start, lines)

    def _template(self, kind: int, quote: str, is_raw: bool, is_spec: bool) -> Iterator[Token]:
        """The text and the fields of an f-string or a t-string, or of a format specification in one."""
        piece = r"\\[^{}]|[^{}]" if is_raw else r"\\N\{[^}]*\}|\\[^{}]|[^{}]"
        while True:
            start = self._row, self._column
            lines = self._pass(piece, quote, start)
            ahead = self._line[self._column : self._column + 2]
            is_doubled = ahead in ("{{", "}}") and not is_spec
            self._column += is_doubled
            if start != (self._row, self._column):
                yield self._span(kind, start, lines)
            if is_doubled:
                self._column += 1
            elif ahead[0] == "{":
                yield from self._field(kind, quote, is_raw)
            else:
                return

    def _field(self, kind: int, quote: str, is_raw: bool) -> Iterator[Token]:
        yield self._take(token.OP, 1)
        self._depth += 1
        yield from self._statement(False, self._depth)
        if self._line[self._column] == ":":
            yield self._take(token.OP, 1)
            yield from self._template(kind, quote, is_raw, True)
        self._depth -= 1
        yield self._take(token.OP, 1)

    def _statement(self, is_blank: bool, field_depth: int | None = None) -> Iterator[Token]:
        """The tokens up to the end of a logical line, or of the expression in a replacement field."""
        scan = re.compile(_START, re.VERBOSE).match
        while (found := scan(self._line, self._column)) and (kind := found.lastgroup):
            self._column, text = found.start(kind), found[kind]
            if kind == "STRING":
                yield from self._string(text, found["quote"])
            elif kind in ("NEWLINE", "JOIN"):
                ends = kind == "NEWLINE" and not self._depth
                if ends and not is_blank:
                    yield self._take(token.NEWLINE, len(text) or 1)
                elif kind == "NEWLINE" and self._has_extras:
                    yield self._take(token.NL, len(text))
                if ends:
                    return
                if not self._advance():
                    raise _error("unexpected EOF in multi-line statement", self._row - 1, 0, "")
            elif self._depth == field_depth and text in (":", ":=", "}"):
                return
            else:
                self._depth = max(0, self._depth + (text in "([{") - (text in ")]}"))
                taken = self._take(getattr(token, kind), len(text))
                if kind != "COMMENT" or self._has_extras:
                    yield taken

    def __iter__(self) -> Iterator[Token]:
        while self._advance():
            is_blank = self._line.lstrip(" \t\f")[:1] in "#\r\n"
            if not is_blank:
                yield from self._indentation()
            yield from self._statement(is_blank)
        for _ in self._indents[1:]:
            yield self._token(token.DEDENT, 0, 0)
        yield self._token(token.ENDMARKER, 0, 0)


def TokenizerIter(
    readline: Callable[[], Any], /, *, extra_tokens: bool, encoding: str | None = None
) -> Iterator[Token]:
    lines = (line.decode(encoding) if encoding else line for line in iter(readline, b"" if encoding else ""))
    return iter(_Tokenizer(lines, extra_tokens))
