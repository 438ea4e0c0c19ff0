"""Variables whose values belong to a context."""

from _tenure_types import GenericAlias

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, Self

    type Node = dict[ContextVar, Any] | list[Node]


class _Missing:
    def __repr__(self) -> str:
        return "<Token.MISSING>"


_MISSING = _Missing()

# A context's values are a trie that is never changed, so that copies share it. A leaf is a dict of at most
# `_WIDTH` variables. A branch is a list of `_WIDTH` nodes, chosen by the next digit of a variable's serial number.
_WIDTH = 32
_last_serial = 0


def _find(node: Node, variable: ContextVar, default: Any) -> Any:
    digits = variable._serial
    while isinstance(node, list):
        node = node[digits % _WIDTH]
        digits //= _WIDTH
    return node.get(variable, default)


def _with(node: Node, variable: ContextVar, value: Any, unit: int = 1) -> Node:
    """A trie like `node` in which `variable` has `value`, or none if that is `_MISSING`."""
    node = node.copy()
    if isinstance(node, list):
        index = variable._serial // unit % _WIDTH
        node[index] = _with(node[index], variable, value, unit * _WIDTH)
    elif value is _MISSING:
        node.pop(variable, None)
    else:
        node[variable] = value
        if len(node) > _WIDTH:
            leaves: list[Any] = [{} for _ in range(_WIDTH)]
            for each, its_value in node.items():
                leaves[each._serial // unit % _WIDTH][each] = its_value
            return leaves
    return node


def _flatten(node: Node) -> dict[ContextVar, Any]:
    if isinstance(node, list):
        return {variable: value for child in node for variable, value in _flatten(child).items()}
    return node.copy()


class Context:
    """A mapping of context variables to their values."""

    def __init__(self) -> None:
        self._values: Node = {}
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
        context._values = self._values
        return context

    def _assign(self, variable: ContextVar, value: Any) -> None:
        while True:
            old = self._values
            new = _with(old, variable, value)
            # A finalizer may have set a variable meanwhile.
            if self._values is old:
                self._values = new
                return

    def __getitem__(self, variable: ContextVar) -> Any:
        value = self.get(variable, _MISSING)
        if value is _MISSING:
            raise KeyError(variable)
        return value

    def __contains__(self, variable: ContextVar) -> bool:
        return self.get(variable, _MISSING) is not _MISSING

    def __iter__(self) -> Iterator[ContextVar]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(_flatten(self._values))

    def __eq__(self, other: object) -> bool:
        return _flatten(self._values) == _flatten(other._values) if isinstance(other, Context) else NotImplemented

    def get(self, variable: ContextVar, default: Any = None, /) -> Any:
        return _find(self._values, _checked(variable), default)

    def keys(self) -> Iterable[ContextVar]:
        return _flatten(self._values).keys()

    def values(self) -> Iterable[Any]:
        return _flatten(self._values).values()

    def items(self) -> Iterable[tuple[ContextVar, Any]]:
        return _flatten(self._values).items()


class ContextVar:
    """A variable that each context has its own value for."""

    __slots__ = ("_default", "_serial", "name")
    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, name: str, /, *, default: Any = _MISSING) -> None:
        global _last_serial
        if not isinstance(name, str):
            raise TypeError("context variable name must be a str")
        self.name = name
        self._default = default
        self._serial = _last_serial = _last_serial + 1

    def get(self, default: Any = _MISSING, /) -> Any:
        value = _find(_current._values, self, self._default if default is _MISSING else default)
        if value is _MISSING:
            raise LookupError(self)
        return value

    def set(self, value: Any, /) -> Token:
        """Sets the value, and returns a token for going back to the old one."""
        token = Token(self)
        _current._assign(self, value)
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
        _current._assign(self, token.old_value)

    def __repr__(self) -> str:
        default = "" if self._default is _MISSING else f" default={self._default!r}"
        return f"<ContextVar name={self.name!r}{default} at {id(self):#x}>"


class Token:
    """The value that a variable had before it was set."""

    MISSING = _MISSING
    __class_getitem__: Any = classmethod(GenericAlias)

    def __init__(self, variable: ContextVar) -> None:
        self.var = variable
        self.old_value = _find(_current._values, variable, _MISSING)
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
