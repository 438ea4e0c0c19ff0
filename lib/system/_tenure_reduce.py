"""How `object` takes itself apart for `pickle` and `copy`."""

import copyreg

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_copyreg: Any = copyreg


def default_state(obj: object) -> Any:
    """`object.__getstate__`: the instance's dict, with its slots if any are set."""
    state = getattr(obj, "__dict__", None) or None
    names = _copyreg._slotnames(type(obj))
    slots = {name: value for name in names if (value := getattr(obj, name, names)) is not names}
    return (state, slots) if slots else state


def _new_arguments(obj: Any) -> tuple[tuple[Any, ...], dict[str, Any]] | None:
    if hasattr(type(obj), "__getnewargs_ex__"):
        pair = obj.__getnewargs_ex__()
        if not isinstance(pair, tuple):
            raise TypeError(f"__getnewargs_ex__ should return a tuple, not '{type(pair).__name__}'")
        if len(pair) != 2:
            raise ValueError(f"__getnewargs_ex__ should return a tuple of len 2, not {len(pair)}")
        for ordinal, part, kind in zip(("first", "second"), pair, (tuple, dict)):
            if not isinstance(part, kind):
                wanted = f"must be a {kind.__name__}, not '{type(part).__name__}'"
                raise TypeError(f"{ordinal} item of the tuple returned by __getnewargs_ex__ {wanted}")
        return pair[0], pair[1]
    if hasattr(type(obj), "__getnewargs__"):
        args = obj.__getnewargs__()
        if not isinstance(args, tuple):
            raise TypeError(f"__getnewargs__ should return a tuple, not '{type(args).__name__}'")
        return args, {}
    return None


def reduce_object(obj: Any, is_opaque: bool) -> tuple[Any, ...]:
    """`object.__reduce_ex__` from protocol 2 on. An opaque object has state that no attribute shows."""
    cls, arguments = type(obj), _new_arguments(obj)
    if is_opaque and arguments is None and cls.__getstate__ is object.__getstate__:
        is_named_bare = cls.__module__ == "builtins" or cls.__flags__ & _copyreg._HEAPTYPE
        name = cls.__name__ if is_named_bare else f"{cls.__module__}.{cls.__name__}"
        raise TypeError(f"cannot pickle '{name}' object")
    args, keywords = arguments or ((), {})
    make = (_copyreg.__newobj_ex__, (cls, args, keywords)) if keywords else (_copyreg.__newobj__, (cls, *args))
    items = iter(obj) if isinstance(obj, list) else None
    pairs = iter(obj.items()) if isinstance(obj, dict) else None
    return *make, obj.__getstate__(), items, pairs
