"""The parts of `_typing` that seldom run, or that only lead to `typing`."""

from _typing import ParamSpec, _unpacked  # type: ignore[attr-defined]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

__all__ = ["Generic", "ParamSpecArgs", "ParamSpecKwargs", "_generic_base"]


def _library() -> Any:
    import typing

    return typing


def constant_evaluator(value: Any) -> Callable[[int], Any]:
    """The `evaluate_bound`, or the like, of what was given as a value."""

    def evaluate(format: int, /) -> Any:
        import annotationlib

        if format != annotationlib.Format.STRING:
            return value
        if isinstance(value, tuple):
            return f"({', '.join(map(annotationlib.type_repr, value))})"
        return annotationlib.type_repr(value)

    return evaluate


class _ParamSpecPart:
    _part: str

    def __init__(self, origin: Any) -> None:
        self.__origin__ = origin

    def __repr__(self) -> str:
        origin = self.__origin__
        return f"{origin.__name__ if isinstance(origin, ParamSpec) else repr(origin)}.{self._part}"

    def __eq__(self, other: object) -> bool:
        return bool(self.__origin__ == other.__origin__) if isinstance(other, type(self)) else NotImplemented

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise TypeError(f"Cannot subclass an instance of {type(self).__name__}")


class ParamSpecArgs(_ParamSpecPart):
    """The annotation of the `*args` that a `ParamSpec` stands for."""

    __module__ = "typing"
    _part = "args"


class ParamSpecKwargs(_ParamSpecPart):
    """The annotation of the `**kwargs` that a `ParamSpec` stands for."""

    __module__ = "typing"
    _part = "kwargs"


class Generic:
    """The base of classes that have type parameters."""

    __module__ = "typing"
    __slots__ = ()

    def __class_getitem__(cls, params: Any) -> Any:
        return _library()._generic_class_getitem(cls, params)

    def __init_subclass__(cls, *args: Any, **kwargs: Any) -> None:
        _library()._generic_init_subclass(cls, *args, **kwargs)


def _generic_base(parameters: tuple[Any, ...]) -> Any:
    return _library()._GenericAlias(Generic, _unpacked(parameters))
