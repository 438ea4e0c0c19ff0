"""Substitution for the type variables of a `types.GenericAlias` or a `typing.Union`."""

from _types import _parameters_of  # type: ignore[attr-defined]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any


def _spread(items: Iterable[Any]) -> Iterator[Any]:
    """The items, with the arguments of each `*tuple[...]` of fixed length in its place."""
    for item in items:
        inner = None if isinstance(item, type) else getattr(item, "__typing_unpacked_tuple_args__", None)
        yield from inner if isinstance(inner, tuple) and inner[-1:] != (...,) else (item,)


def _replace(args: Iterable[Any], values: dict[int, Any]) -> Iterator[Any]:
    """The `args`, with the value that `values` has for the identity of each type variable."""
    for arg in args:
        if isinstance(arg, type):
            yield arg
        elif isinstance(arg, (list, tuple)):
            yield type(arg)(_replace(arg, values))
        elif hasattr(arg, "__typing_subst__"):
            if id(arg) not in values:
                raise TypeError(f"{arg!r} not found in __parameters__")
            yield arg.__typing_subst__(values[id(arg)])
        elif parameters := _parameters_of((arg,)):
            inner: list[Any] = []
            for parameter in parameters:
                value = values[id(parameter)]
                inner += value if hasattr(type(parameter), "__iter__") and isinstance(value, tuple) else (value,)
            is_variadic = getattr(arg, "__typing_is_unpacked_typevartuple__", False)
            yield from inner if is_variadic else (arg[tuple(inner)],)
        else:
            yield arg


def substitute(generic: Any, item: Any) -> tuple[Any, ...]:
    """The arguments of `generic[item]`."""
    parameters = generic.__parameters__
    if not parameters:
        raise TypeError(f"{generic!r} is not a generic class")
    values = tuple(_spread(item if isinstance(item, tuple) else (item,)))
    for parameter in parameters:
        if prepare := getattr(parameter, "__typing_prepare_subst__", None):
            values = prepare(generic, values)
    if len(values) != len(parameters):
        fault = "many" if len(values) > len(parameters) else "few"
        raise TypeError(f"Too {fault} arguments for {generic!r}; actual {len(values)}, expected {len(parameters)}")
    return tuple(_replace(generic.__args__, dict(zip(map(id, parameters), values))))
