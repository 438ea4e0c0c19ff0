"""Variables whose values belong to a context."""

from _tenure_types import GenericAlias

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, Self


class _Missing:
    def __repr__(self) -> str:
        return "<Token.MISSING>"


_MISSING = _Missing()


class Context:
    """A mapping of context variables to their values."""

    def __init__(self) -> None:
        self._values: dict[ContextVar, Any] = {}
        self._is_entered = False

    def run(self, callable: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Calls a function with this as the current context."""
        global _current
        if self._is_entered:
            raise RuntimeError(f"cannot enter context: {self!r} is already entered")
        outer, _current, self._is_entered = _current, self, True
        try:
            return callable(*args, **kwargs)
        finally:
            _current, self._is_entered = outer, False

    def copy(self) -> Context:
        context = Context()
        context._values = self._values.copy()
        return context

    def __getitem__(self, variable: ContextVar) -> Any:
        return self._values[_checked(variable)]

    def __contains__(self, variable: ContextVar) -> bool:
        return _checked(variable) in self._values

    def __iter__(self) -> Iterator[ContextVar]:
        return iter(list(self._values))

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return self._values == other._values if isinstance(other, Context) else NotImplemented

    def get(self, variable: ContextVar, default: Any = None, /) -> Any:
        return self._values.get(_checked(variable), default)

    def keys(self) -> Iterable[ContextVar]:
        return self._values.copy().keys()

    def values(self) -> Iterable[Any]:
        return self._values.copy().values()

    def items(self) -> Iterable[tuple[ContextVar, Any]]:
        return self._values.copy().items()


class ContextVar:
    """A variable that each context has its own value for."""

    __slots__ = ("_default", "name")
    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, name: str, /, *, default: Any = _MISSING) -> None:
        if not isinstance(name, str):
            raise TypeError("context variable name must be a str")
        self.name = name
        self._default = default

    def get(self, default: Any = _MISSING, /) -> Any:
        value = _current._values.get(self, self._default if default is _MISSING else default)
        if value is _MISSING:
            raise LookupError(self)
        return value

    def set(self, value: Any, /) -> Token:
        """Sets the value, and returns a token for going back to the old one."""
        token = Token(self)
        _current._values[self] = value
        return token

    def reset(self, token: Token, /) -> None:
        if not isinstance(token, Token):
            raise TypeError(f"expected an instance of Token, got {token!r}")
        if token._is_used:
            raise RuntimeError(f"{token!r} has already been used once")
        if token.var is not self or token._context is not _current:
            raise ValueError(
                f"{token!r} was created {'in a different Context' if token.var is self else 'by a different ContextVar'}"
            )
        token._is_used = True
        if token.old_value is _MISSING:
            del _current._values[self]
        else:
            _current._values[self] = token.old_value

    def __repr__(self) -> str:
        default = "" if self._default is _MISSING else f" default={self._default!r}"
        return f"<ContextVar name={self.name!r}{default} at {id(self):#x}>"


class Token:
    """The value that a variable had before it was set."""

    MISSING = _MISSING
    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, variable: ContextVar) -> None:
        self.var = variable
        self.old_value = _current._values.get(variable, _MISSING)
        self._context = _current
        self._is_used = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.var.reset(self)

    def __repr__(self) -> str:
        return f"<Token{' used' * self._is_used} var={self.var!r} at {id(self):#x}>"


def _checked(key: ContextVar) -> ContextVar:
    if not isinstance(key, ContextVar):
        raise TypeError(f"a ContextVar key was expected, got {key!r}")
    return key


def copy_context() -> Context:
    return _current.copy()


_current = Context()
