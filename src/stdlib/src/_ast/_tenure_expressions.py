"""Builds the syntax trees of expressions, from source that is known to be valid."""

import _ast
import io
import keyword
import token
import tokenize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

nodes: Any = _ast

# From the loosest to the tightest.
_LEVELS = (
    {"|": "BitOr"}, {"^": "BitXor"}, {"&": "BitAnd"}, {"<<": "LShift", ">>": "RShift"}, {"+": "Add", "-": "Sub"},
    {"*": "Mult", "/": "Div", "//": "FloorDiv", "%": "Mod", "@": "MatMult"},
)  # fmt: skip
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
OPERATORS = {symbol: name for symbols in _LEVELS for symbol, name in symbols.items()} | {"**": "Pow"}
_COMPARISONS = {"==": "Eq", "!=": "NotEq", "<": "Lt", "<=": "LtE", ">": "Gt", ">=": "GtE", "in": "In", "is": "Is"}
_SIGNS = {"+": "UAdd", "-": "USub", "~": "Invert"}
CONSTANTS = {"None": None, "True": True, "False": False, "...": ...}
_STRINGS = (token.STRING, token.FSTRING_START, token.TSTRING_START)
_OPENERS = {"(", "[", "{", "*", "**", "not", "lambda", "await", *_SIGNS, *CONSTANTS}


def with_context(target: Any, context: Any) -> Any:
    """`target`, as something to store in or to delete."""
    target.ctx = context
    for part in [target.value] if isinstance(target, nodes.Starred) else getattr(target, "elts", ()):
        with_context(part, context)
    return target


def _unescaped(text: str) -> str:
    return text.encode("latin-1", "backslashreplace").decode("unicode_escape") if "\\" in text else text


class ExpressionParser:
    def __init__(self, source: str) -> None:
        self._lines = io.StringIO(source, None).readlines()
        tokens = tokenize.generate_tokens(iter(self._lines).__next__)
        self._tokens = [each for each in tokens if each.type not in (token.COMMENT, token.NL)]
        # The text of each name and operator, which no string can be mistaken for.
        self.words = [each.string if each.type in (token.NAME, token.OP) else "" for each in self._tokens] + [""]
        self.at = 0

    @property
    def word(self) -> str:
        return self.words[self.at]

    def kind(self, offset: int = 0) -> int:
        return self._tokens[self.at + offset].type

    def take(self) -> str:
        self.at += 1
        return self._tokens[self.at - 1].string

    def accept(self, word: str) -> bool:
        found = self.words[self.at] == word
        self.at += found
        return found

    def after(self, word: str, parse: Callable[[], Any]) -> Any:
        """What `parse` gives after `word`, if that comes next."""
        return parse() if self.accept(word) else None

    def then(self, result: Any, word: str) -> Any:
        if not self.accept(word):
            raise SyntaxError("invalid syntax")
        return result

    def _byte_position(self, row: int, column: int) -> tuple[int, int]:
        return row, len(self._lines[row - 1][:column].encode("utf-8", "surrogatepass"))

    def node(self, start: int, name: str, *fields: Any) -> Any:
        """A node that reaches from token `start` to the last one taken that has any text."""
        node, end = getattr(nodes, name)(*fields), self.at - 1
        while self._tokens[end].type in (token.NEWLINE, token.DEDENT):
            end -= 1
        node.lineno, node.col_offset = self._byte_position(*self._tokens[start].start)
        node.end_lineno, node.end_col_offset = self._byte_position(*self._tokens[end].end)
        return node

    def starts_expression(self) -> bool:
        is_name = self.kind() == token.NAME and not keyword.iskeyword(self.word)
        return is_name or self.word in _OPENERS or self.kind() == token.NUMBER or self.kind() in _STRINGS

    def series(self, parse: Callable[[], Any]) -> list[Any]:
        """Items with commas between them, and perhaps one after."""
        items = []
        while self.starts_expression() or self.word == ":" and parse == self._slice:
            items.append(parse())
            if not self.accept(","):
                break
        return items

    def _one_or_tuple(self, parse: Callable[[], Any]) -> Any:
        start, items = self.at, self.series(parse)
        is_one = len(items) == 1 and self.words[self.at - 1] != ","
        if is_one and not (parse == self._slice and isinstance(items[0], nodes.Starred)):
            return items[0]
        return self.node(start, "Tuple", items)

    def expressions(self) -> Any:
        start = self.at
        if not self.accept("yield"):
            return self._one_or_tuple(self.named)
        if self.accept("from"):
            return self.node(start, "YieldFrom", self.expression())
        return self.node(start, "Yield", self.expressions() if self.starts_expression() else None)

    def targets(self) -> Any:
        return with_context(self._one_or_tuple(self.target), nodes.Store())

    def target(self) -> Any:
        start = self.at
        return self.node(start, "Starred", self._binary()) if self.accept("*") else self._binary()

    def named(self) -> Any:
        start = self.at
        if self.accept("*"):
            return self.node(start, "Starred", self.expression())
        value = self.expression()
        if self.accept(":="):
            return self.node(start, "NamedExpr", with_context(value, nodes.Store()), self.expression())
        return value

    def expression(self) -> Any:
        start = self.at
        if self.accept("lambda"):
            return self.node(start, "Lambda", self.parameters(":"), self.expression())
        value = self._logical("or")
        if self.accept("if"):
            return self.node(start, "IfExp", self.then(self._logical("or"), "else"), value, self.expression())
        return value

    def parameters(self, closer: str) -> Any:
        found, is_starred = nodes.arguments(), False

        def parameter() -> Any:
            return self.node(self.at, "arg", self.take(), self.after(":", self.named) if closer == ")" else None)

        while not self.accept(closer):
            if self.accept("/"):
                found.posonlyargs, found.args = found.args, []
            elif self.accept("**"):
                found.kwarg = parameter()
            elif self.accept("*"):
                found.vararg, is_starred = None if self.word == "," else parameter(), True
            else:
                (found.kwonlyargs if is_starred else found.args).append(parameter())
                if (default := self.after("=", self.expression)) or is_starred:
                    (found.kw_defaults if is_starred else found.defaults).append(default)
            self.accept(",")
        return found

    def _logical(self, word: str) -> Any:
        start = self.at
        values: list[Any] = []
        while not values or self.accept(word):
            values.append(self._logical("and") if word == "or" else self._comparison())
        return self.node(start, "BoolOp", getattr(nodes, word.title())(), values) if values[1:] else values[0]

    def _comparison(self) -> Any:
        start = self.at
        if self.accept("not"):
            return self.node(start, "UnaryOp", nodes.Not(), self._comparison())
        left, relations, operands = self._binary(), [], []
        while self.word in _COMPARISONS or self.word == "not":
            name = "Not" * self.accept("not") + _COMPARISONS[self.take()]
            relations.append(getattr(nodes, "IsNot" if name == "Is" and self.accept("not") else name)())
            operands.append(self._binary())
        return self.node(start, "Compare", left, relations, operands) if relations else left

    def _binary(self, least: int = 0) -> Any:
        start, left = self.at, self._unary()
        while (level := _PRECEDENCE.get(self.word, -1)) >= least:
            left = self.node(start, "BinOp", left, getattr(nodes, OPERATORS[self.take()])(), self._binary(level + 1))
        return left

    def arithmetic(self) -> Any:
        """An expression with no operator looser than a sum's."""
        return self._binary(_PRECEDENCE["+"])

    def _unary(self) -> Any:
        start = self.at
        if self.word in _SIGNS:
            return self.node(start, "UnaryOp", getattr(nodes, _SIGNS[self.take()])(), self._unary())
        base = self.node(start, "Await", self._primary()) if self.accept("await") else self._primary()
        return self.node(start, "BinOp", base, nodes.Pow(), self._unary()) if self.accept("**") else base

    def _primary(self) -> Any:
        start, value = self.at, self._atom()
        while True:
            if self.accept("."):
                value = self.node(start, "Attribute", value, self.take())
            elif self.accept("("):
                value = self.node(start, "Call", value, *self.arguments())
            elif self.accept("["):
                value = self.node(start, "Subscript", value, self.then(self._one_or_tuple(self._slice), "]"))
            else:
                return value

    def arguments(self) -> tuple[list[Any], list[Any]]:
        """The positional and the keyword arguments, from after a parenthesis to the one that closes it."""
        opener, items = self.at - 1, self.series(self._argument)
        if generators := self._generators():
            return [self.node(opener, "GeneratorExp", items[0], self.then(generators, ")"))], []
        keywords = self.then([item for item in items if isinstance(item, nodes.keyword)], ")")
        return [item for item in items if not isinstance(item, nodes.keyword)], keywords

    def _argument(self) -> Any:
        start = self.at
        if self.accept("**"):
            return self.node(start, "keyword", None, self.expression())
        if self.words[start + 1] == "=":
            return self.node(start, "keyword", self.then(self.take(), "="), self.expression())
        return self.named()

    def _slice(self) -> Any:
        start, parts = self.at, [None if self.word == ":" else self.named()]
        while self.accept(":"):
            parts.append(self.expression() if self.starts_expression() else None)
        return self.node(start, "Slice", *parts) if parts[1:] else parts[0]

    def _generators(self) -> list[Any]:
        generators = []
        while (is_async := self.accept("async")) | self.accept("for"):
            target, iterable, conditions = self.then(self.targets(), "in"), self._logical("or"), []
            while self.accept("if"):
                conditions.append(self._logical("or"))
            generators.append(nodes.comprehension(target, iterable, conditions, int(is_async)))
        return generators

    def _entry(self) -> tuple[Any, Any]:
        """A key and its value; `None` and a mapping to unpack; or an item of a set and `None`."""
        return (None, self._binary()) if self.accept("**") else (self.named(), self.after(":", self.expression))

    def _braces(self, start: int) -> Any:
        entries = self.series(self._entry)
        keys, values = [key for key, _ in entries], [value for _, value in entries if value]
        if generators := self.then(self._generators(), "}"):
            return self.node(start, "DictComp" if values else "SetComp", *keys, *values, generators)
        return self.node(start, "Set", keys) if keys and not values else self.node(start, "Dict", keys, values)

    def _atom(self) -> Any:
        start, kind = self.at, self.kind()
        if kind in _STRINGS:
            return self._strings()
        word = self.take()
        if word == "{":
            return self._braces(start)
        if word == "(" and self.word == "yield":
            return self.then(self.expressions(), ")")
        if word in ("(", "["):
            items = self.series(self.named)
            is_grouping = word == "(" and len(items) == 1 and self.words[self.at - 1] != ","
            if generators := self.then(self._generators(), ")" if word == "(" else "]"):
                return self.node(start, "GeneratorExp" if word == "(" else "ListComp", items[0], generators)
            return items[0] if is_grouping else self.node(start, "Tuple" if word == "(" else "List", items)
        if kind == token.NUMBER or word in CONSTANTS:
            return self.node(start, "Constant", eval(word, {}))
        return self.node(start, "Name", word)

    def _strings(self) -> Any:
        """Adjacent string literals of any kind."""
        start, kinds = self.at, set()
        parts: list[Any] = []
        while (kind := self.kind()) in _STRINGS:
            kinds.add(kind)
            first, text = self.at, self.take()
            if kind == token.STRING:
                self._add_text(parts, self.node(first, "Constant", eval(text, {}), "u" if text[0] == "u" else None))
            else:
                self._template(parts, "r" in text.lower(), kind == token.TSTRING_START)
                self.take()
        if kinds == {token.STRING}:
            return parts[0]
        parts = [part for part in parts if not isinstance(part, nodes.Constant) or part.value]
        return self.node(start, "TemplateStr" if token.TSTRING_START in kinds else "JoinedStr", parts)

    def _add_text(self, parts: list[Any], text: Any) -> None:
        if parts and isinstance(last := parts[-1], nodes.Constant):
            last.value += text.value
            last.end_lineno, last.end_col_offset = text.end_lineno, text.end_col_offset
        else:
            parts.append(text)

    def _template(self, parts: list[Any], is_raw: bool, is_template: bool) -> list[Any]:
        """Adds to `parts` the text and the fields up to the end of a string or a format specification."""
        while True:
            start = self.at
            if self.accept("{"):
                self._field(parts, is_raw, is_template)
            elif self.kind() in (token.FSTRING_MIDDLE, token.TSTRING_MIDDLE):
                self._add_text(parts, self.node(start, "Constant", (str if is_raw else _unescaped)(self.take())))
            else:
                return parts

    def _source_after(self, opener: int) -> str:
        """The text between token `opener` and the next one to be taken."""
        (first, start), (last, end) = self._tokens[opener].end, self._tokens[self.at].start
        return ("".join(self._lines[first - 1 : last - 1]) + self._lines[last - 1][:end])[start:]

    def _field(self, parts: list[Any], is_raw: bool, is_template: bool) -> None:
        start, value = self.at - 1, self.expressions()
        source = self._source_after(start).rstrip()
        if shows_source := self.accept("="):
            self._add_text(parts, self.node(start + 1, "Constant", self._source_after(start)))
        letter, colon = self.after("!", self.take), self.at
        spec = self.after(":", lambda: self.node(colon, "JoinedStr", self._template([], is_raw, False)))
        conversion = self.then(ord(letter) if letter else ord("r") if shows_source and not spec else -1, "}")
        head = ("Interpolation", value, source) if is_template else ("FormattedValue", value)
        parts.append(self.node(start, *head, conversion, spec))
