"""Builds the syntax trees of statements and patterns, from source that is known to be valid."""

import token

from _tenure_expressions import CONSTANTS, OPERATORS, ExpressionParser, nodes, with_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class StatementParser(ExpressionParser):
    def statements(self) -> list[Any]:
        """The statements up to the end of a block, or of the source."""
        body = []
        while self.kind() not in (token.DEDENT, token.ENDMARKER):
            compound = self._compound()
            body += [compound] if compound else self._line()
        self.take()
        return body

    def _line(self) -> list[Any]:
        body = [self._simple()]
        while self.accept(";") and self.kind() != token.NEWLINE:
            body.append(self._simple())
        self.take()
        return body

    def _block(self) -> list[Any]:
        if self.then(self.kind(1), ":") != token.NEWLINE:
            return self._line()
        self.at += 2
        return self.statements()

    def _clause(self, word: str) -> list[Any]:
        return self.after(word, self._block) or []

    def _enclosed(self, closer: str, parse: Callable[[], Any]) -> list[Any]:
        items = []
        while not self.accept(closer):
            items.append(parse())
            self.accept(",")
        return items

    def _dotted_name(self) -> str:
        return self.take() + (f".{self._dotted_name()}" if self.accept(".") else "")

    def _alias(self) -> Any:
        return self.node(self.at, "alias", self._dotted_name(), self.after("as", self.take))

    def _import_from(self, start: int) -> Any:
        level = 0
        while self.word in (".", "..."):
            level += len(self.take())
        module = self.then(None if self.word == "import" else self._dotted_name(), "import")
        names = self._enclosed(")", self._alias) if self.accept("(") else self.series(self._alias)
        return self.node(start, "ImportFrom", module, names, level)

    def _simple(self) -> Any:
        start, word = self.at, self.take()
        if word in ("pass", "break", "continue"):
            return self.node(start, word.title())
        if word in ("global", "nonlocal", "import"):
            return self.node(start, word.title(), self.series(self._alias if word == "import" else self.take))
        if word == "from":
            return self._import_from(start)
        if word == "return":
            return self.node(start, "Return", self.expressions() if self.starts_expression() else None)
        if word == "raise":
            exception = self.expression() if self.starts_expression() else None
            return self.node(start, "Raise", exception, self.after("from", self.expression))
        if word == "assert":
            return self.node(start, "Assert", self.expression(), self.after(",", self.expression))
        if word == "del":
            return self.node(start, "Delete", [with_context(each, nodes.Del()) for each in self.series(self.target)])
        if word == "type" and self.kind() == token.NAME and self.starts_expression() and self.word != "not":
            name = self.node(self.at, "Name", self.take(), nodes.Store())
            return self.node(start, "TypeAlias", name, self.then(self._type_parameters(), "="), self.expression())
        self.at = start
        return self._assignment()

    def _assignment(self) -> Any:
        start, values, store = self.at, [self.expressions()], nodes.Store()
        if self.accept(":"):
            is_simple = int(isinstance(values[0], nodes.Name) and self.words[start] != "(")
            target, annotation = with_context(values[0], store), self.expression()
            return self.node(start, "AnnAssign", target, annotation, self.after("=", self.expressions), is_simple)
        if self.word[:-1] in OPERATORS:
            operator = getattr(nodes, OPERATORS[self.take()[:-1]])()
            return self.node(start, "AugAssign", with_context(values[0], store), operator, self.expressions())
        while self.accept("="):
            with_context(values[-1], store)
            values.append(self.expressions())
        return self.node(start, "Assign", values[:-1], values[-1]) if values[1:] else self.node(start, "Expr", *values)

    def _type_parameters(self) -> list[Any]:
        def parameter() -> Any:
            start = self.at
            name = "TypeVarTuple" if self.accept("*") else "ParamSpec" if self.accept("**") else "TypeVar"
            fields = [self.take(), self.after(":", self.expression)] if name == "TypeVar" else [self.take()]
            return self.node(start, name, *fields, self.after("=", self.named))

        return self._enclosed("]", parameter) if self.accept("[") else []

    def _compound(self) -> Any:
        """The compound statement that comes next, if one does."""
        decorators = []
        while self.accept("@"):
            decorators.append(self.named())
            self.take()
        start, prefix, word = self.at, "Async" * self.accept("async"), self.word
        self.take()
        if word == "def":
            name, generics = self.take(), self.then(self._type_parameters(), "(")
            parameters, returns = self.parameters(")"), self.after("->", self.expression)
            fields = name, parameters, self._block(), decorators, returns, None, generics
            return self.node(start, f"{prefix}FunctionDef", *fields)
        if word == "class":
            name, generics = self.take(), self._type_parameters()
            bases, keywords = self.after("(", self.arguments) or ([], [])
            return self.node(start, "ClassDef", name, bases, keywords, self._block(), decorators, generics)
        if word == "if":
            return self._if(start)
        if word == "while":
            return self.node(start, "While", self.named(), self._block(), self._clause("else"))
        if word == "for":
            target, iterable = self.then(self.targets(), "in"), self.expressions()
            return self.node(start, f"{prefix}For", target, iterable, self._block(), self._clause("else"))
        if word == "with":
            return self.node(start, f"{prefix}With", self._with_items(), self._block())
        if word == "try":
            return self._try(start)
        if word == "match" and self._line_ends_with_colon():
            return self._match(start)
        self.at = start
        return None

    def _if(self, start: int) -> Any:
        test, body = self.named(), self._block()
        return self.node(
            start, "If", test, body, [self._if(self.at - 1)] if self.accept("elif") else self._clause("else")
        )

    def _with_items(self) -> list[Any]:
        def item() -> Any:
            return nodes.withitem(self.named(), self.after("as", lambda: with_context(self.target(), nodes.Store())))

        start = self.at
        if self.accept("(") and (items := self.series(item)) and self.accept(")") and self.word == ":":
            return items
        self.at = start
        return self.series(item)

    def _try(self, start: int) -> Any:
        body, handlers, name = self._block(), [], "Try"
        while self.accept("except"):
            clause, name = self.at - 1, "TryStar" if self.accept("*") else "Try"
            classes = None if self.word == ":" else self.expressions()
            handlers.append(self.node(clause, "ExceptHandler", classes, self.after("as", self.take), self._block()))
        return self.node(start, name, body, handlers, self._clause("else"), self._clause("finally"))

    def _line_ends_with_colon(self) -> bool:
        length = 0
        while self.kind(length) != token.NEWLINE:
            length += 1
        return self.words[self.at + length - 1] == ":"

    def _match(self, start: int) -> Any:
        subject, cases = self.expressions(), []
        self.at += 3
        while self.accept("case"):
            first, patterns = self.at, self.series(self._pattern)
            is_one = len(patterns) == 1 and self.words[self.at - 1] != ","
            pattern = patterns[0] if is_one else self.node(first, "MatchSequence", patterns)
            cases.append(nodes.match_case(pattern, self.after("if", self.named), self._block()))
        self.take()
        return self.node(start, "Match", subject, cases)

    def _capture(self) -> str | None:
        return None if self.accept("_") else self.take()

    def _pattern(self) -> Any:
        start, choices = self.at, [self._closed_pattern()]
        while self.accept("|"):
            choices.append(self._closed_pattern())
        pattern = self.node(start, "MatchOr", choices) if choices[1:] else choices[0]
        return self.node(start, "MatchAs", pattern, self.take()) if self.accept("as") else pattern

    def _closed_pattern(self) -> Any:
        start, word = self.at, self.word
        if self.accept("*"):
            return self.node(start, "MatchStar", self._capture())
        if self.accept("(") or self.accept("["):
            patterns = self._enclosed(")" if word == "(" else "]", self._pattern)
            is_grouping = word == "(" and len(patterns) == 1 and self.words[self.at - 2] != ","
            return patterns[0] if is_grouping else self.node(start, "MatchSequence", patterns)
        if self.accept("{"):
            entries = self._enclosed("}", self._mapping_entry)
            rest = entries.pop()[1] if entries and entries[-1][0] is None else None
            return self.node(start, "MatchMapping", [key for key, _ in entries], [value for _, value in entries], rest)
        if word in CONSTANTS:
            return self.node(start, "MatchSingleton", CONSTANTS[self.take()])
        if self.kind() != token.NAME:
            return self.node(start, "MatchValue", self.arithmetic())
        if self.words[start + 1] not in (".", "("):
            return self.node(start, "MatchAs", None, self._capture())
        value = self.node(start, "Name", self.take())
        while self.accept("."):
            value = self.node(start, "Attribute", value, self.take())
        return self._class_pattern(start, value) if self.accept("(") else self.node(start, "MatchValue", value)

    def _mapping_entry(self) -> tuple[Any, Any]:
        return (None, self.take()) if self.accept("**") else (self.then(self.arithmetic(), ":"), self._pattern())

    def _class_pattern(self, start: int, cls: Any) -> Any:
        names = []

        def argument() -> Any:
            if self.words[self.at + 1] == "=":
                names.append(self.then(self.take(), "="))
            return self._pattern()

        patterns = self._enclosed(")", argument)
        split = len(patterns) - len(names)
        return self.node(start, "MatchClass", cls, patterns[:split], names, patterns[split:])
