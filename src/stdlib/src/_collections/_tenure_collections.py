"""`OrderedDict`. A dict has an order already, so this only adds the ways to change and compare it."""

import sys
from _collections_abc import ItemsView, KeysView, MutableMapping, ValuesView

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, Self

__all__ = ["OrderedDict"]

_native: Any = sys.modules["_collections"]
_in_repr: set[int] = set()


def _repr(container: object, name: str, contents: Any) -> str:
    if id(container) in _in_repr:
        return "..."
    _in_repr.add(id(container))
    try:
        return f"{name}({contents()})"
    finally:
        _in_repr.remove(id(container))


def _view(name: str, base: type, plain_view: Any) -> type:
    methods = {
        "__iter__": lambda self: iter(plain_view(self._mapping)),
        "__reversed__": lambda self: reversed(plain_view(self._mapping)),
        "__repr__": lambda self: _repr(self, name, lambda: list(self)),
    }
    return type(name, (base,), {"__module__": "builtins", "__slots__": (), **methods})


_Keys = _view("odict_keys", KeysView, dict.keys)
_Values = _view("odict_values", ValuesView, dict.values)
_Items = _view("odict_items", ItemsView, dict.items)
_Base: Any = dict
_ABSENT: Any = object()


class OrderedDict(_Base):
    """A dict whose order matters, and can be changed."""

    __module__ = "collections"

    def update(self, other: Any = (), /, **keywords: Any) -> None:
        is_plain = type(self).__setitem__ is dict.__setitem__
        (dict if is_plain else MutableMapping).update(self, other, **keywords)

    __init__ = update

    def move_to_end(self, key: Any, last: bool = True) -> None:
        """Makes a key the last, or else the first."""
        _native._move_to_end(self, key, last)

    def popitem(self, last: bool = True) -> Any:
        """Takes out the last key, or else the first, and returns it with its value."""
        return _native._pop_end(self, last)

    @classmethod
    def fromkeys(cls, iterable: Any, value: Any = None) -> Any:
        return super().fromkeys(iterable, value)

    def pop(self, key: Any, default: Any = _ABSENT) -> Any:
        return dict.pop(self, key) if default is _ABSENT else dict.pop(self, key, default)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key in self:
            return self[key]
        self[key] = default
        return default

    def keys(self) -> Any:
        return _Keys(self)

    def values(self) -> Any:
        return _Values(self)

    def items(self) -> Any:
        return _Items(self)

    def copy(self) -> Self:
        return type(self)(self)

    def __eq__(self, other: object) -> Any:
        is_equal = dict.__eq__(self, other)
        return list(self) == list(other) if is_equal is True and isinstance(other, OrderedDict) else is_equal

    __ne__ = object.__ne__

    def __or__(self, other: Any) -> Any:
        return self._joined(self, other) if isinstance(other, dict) else NotImplemented

    def __ror__(self, other: Any) -> Any:
        return self._joined(other, self) if isinstance(other, dict) else NotImplemented

    def __ior__(self, other: Any) -> Self:
        OrderedDict.update(self, other)
        return self

    def _joined(self, first: Any, second: Any) -> Self:
        return type(self)(first).__ior__(second)

    def __reduce__(self) -> tuple[type, tuple[()], Any, None, Iterator[Any]]:
        return type(self), (), self.__getstate__(), None, iter(self.items())

    def __repr__(self) -> str:
        return _repr(self, type(self).__name__, lambda: dict(self.items()) if self else "")
