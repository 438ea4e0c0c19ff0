"""Type parameters and aliases, and what the `type` statement and generic definitions call."""

import sys

from _types import GenericAlias, _parameters_of, _union_of  # type: ignore[attr-defined]
from _types import UnionType as Union  # type: ignore[attr-defined]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, NoReturn

__all__ = ["Generic", "NoDefault", "ParamSpec", "TypeAliasType", "TypeVar", "TypeVarTuple", "Union"]


def _library() -> Any:
    import typing

    return typing


def _idfunc(*args: Any) -> Any:
    """The last argument, whether or not this has been bound as a method."""
    return args[-1]


class NoDefaultType:
    """The type of the default of a type parameter that has none."""

    __module__ = "builtins"
    __slots__ = ()

    def __new__(cls) -> Any:
        return NoDefault

    def __repr__(self) -> str:
        return "typing.NoDefault"

    def __reduce__(self) -> str:
        return "NoDefault"


NoDefault = object.__new__(NoDefaultType)


class _Lazy:
    """An attribute that a function computes on first use, unless the instance has been given it."""

    def __init__(self, evaluator: str) -> None:
        self._evaluator = evaluator

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        value = vars(instance)[self._name] = getattr(instance, self._evaluator)()
        return value


def _define(instance: Any, attribute: str, value: Any, is_absent: bool = False) -> None:
    """Sets `__attribute__`, and the `evaluate_attribute` that goes with it."""

    def evaluate(format: int, /) -> Any:
        import annotationlib

        if format != annotationlib.Format.STRING:
            return value
        if isinstance(value, tuple):
            return f"({', '.join(map(annotationlib.type_repr, value))})"
        return annotationlib.type_repr(value)

    vars(instance).update({f"__{attribute}__": value, f"evaluate_{attribute}": None if is_absent else evaluate})


def _defer(instance: Any, attribute: str, evaluate: Callable[..., Any]) -> None:
    del vars(instance)[f"__{attribute}__"]
    vars(instance)[f"evaluate_{attribute}"] = evaluate


class _Named:
    """What is known by its name in the module that made it."""

    __name__: str

    def _name(self, name: str, depth: int) -> None:
        if not isinstance(name, str):
            raise TypeError(f"{type(self).__name__.lower()}() argument 'name' must be str, not {type(name).__name__}")
        module = sys._getframemodulename(depth)
        vars(self).update(__name__=name, __module__="typing" if module == __name__ else module)

    def __init_subclass__(cls) -> None:
        if cls.__bases__[0].__module__ != __name__:
            raise TypeError(f"type 'typing.{cls.__bases__[0].__name__}' is not an acceptable base type")

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return self.__name__


class _Parameter(_Named):
    __default__ = _Lazy("evaluate_default")
    evaluate_default: Any

    def _start(self, name: str, default: Any) -> None:
        self._name(name, 3)
        _define(self, "default", default, default is NoDefault)

    def has_default(self) -> bool:
        return self.evaluate_default is not None

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise TypeError(f"Cannot subclass an instance of {type(self).__name__}")


class _Variant(_Parameter):
    __bound__ = _Lazy("evaluate_bound")

    def _constrain(self, bound: Any, covariant: bool, contravariant: bool, infer_variance: bool) -> None:
        if covariant and contravariant:
            raise ValueError("Bivariant types are not supported.")
        if infer_variance and (covariant or contravariant):
            raise ValueError("Variance cannot be specified with infer_variance.")
        checked = None if bound is None else _library()._type_check(bound, "Bound must be a type.")
        _define(self, "bound", checked, bound is None)
        self.__covariant__ = bool(covariant)
        self.__contravariant__ = bool(contravariant)
        self.__infer_variance__ = bool(infer_variance)

    def __repr__(self) -> str:
        sign = "+" if self.__covariant__ else "-" if self.__contravariant__ else "~"
        return self.__name__ if self.__infer_variance__ else sign + self.__name__

    def __or__(self, other: Any) -> Any:
        return Union.__class_getitem__((self, other))

    def __ror__(self, other: Any) -> Any:
        return Union.__class_getitem__((other, self))


class TypeVar(_Variant):
    """A parameter that stands for one type."""

    __module__ = "typing"
    __constraints__ = _Lazy("evaluate_constraints")

    def __init__(
        self,
        name: str,
        *constraints: Any,
        bound: Any = None,
        default: Any = NoDefault,
        covariant: bool = False,
        contravariant: bool = False,
        infer_variance: bool = False,
    ) -> None:
        self._start(name, default)
        self._constrain(bound, covariant, contravariant, infer_variance)
        if len(constraints) == 1:
            raise TypeError("A single constraint is not allowed")
        if constraints and bound is not None:
            raise TypeError("Constraints cannot be combined with bound=...")
        _define(self, "constraints", constraints, not constraints)

    def __typing_subst__(self, arg: Any) -> Any:
        return _library()._typevar_subst(self, arg)

    def __typing_prepare_subst__(self, alias: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
        index = alias.__parameters__.index(self)
        if index < len(args):
            return args
        if index == len(args) and self.has_default():
            return (*args, self.__default__)
        raise TypeError(f"Too few arguments for {alias!r}; actual {len(args)}, expected at least {index + 1}")


class _ParamSpecPart:
    _part: str

    def __init__(self, origin: Any) -> None:
        self.__origin__ = origin

    def __repr__(self) -> str:
        origin = self.__origin__
        return f"{origin.__name__ if isinstance(origin, ParamSpec) else repr(origin)}.{self._part}"

    def __eq__(self, other: object) -> bool:
        return bool(self.__origin__ == other.__origin__) if isinstance(other, type(self)) else NotImplemented

    __mro_entries__ = vars(_Parameter)["__mro_entries__"]


class ParamSpecArgs(_ParamSpecPart):
    """The annotation of the `*args` that a `ParamSpec` stands for."""

    __module__ = "typing"
    _part = "args"


class ParamSpecKwargs(_ParamSpecPart):
    """The annotation of the `**kwargs` that a `ParamSpec` stands for."""

    __module__ = "typing"
    _part = "kwargs"


class ParamSpec(_Variant):
    """A parameter that stands for the parameters of a callable."""

    __module__ = "typing"
    args = property(ParamSpecArgs)
    kwargs = property(ParamSpecKwargs)

    def __init__(
        self,
        name: str,
        *,
        bound: Any = None,
        default: Any = NoDefault,
        covariant: bool = False,
        contravariant: bool = False,
        infer_variance: bool = False,
    ) -> None:
        self._start(name, default)
        self._constrain(bound, covariant, contravariant, infer_variance)

    def __typing_subst__(self, arg: Any) -> Any:
        return _library()._paramspec_subst(self, arg)

    def __typing_prepare_subst__(self, alias: Any, args: Any) -> Any:
        return _library()._paramspec_prepare_subst(self, alias, args)


class TypeVarTuple(_Parameter):
    """A parameter that stands for any number of types."""

    __module__ = "typing"

    def __init__(self, name: str, *, default: Any = NoDefault) -> None:
        self._start(name, default)

    def __iter__(self) -> Iterator[Any]:
        yield _library().Unpack[self]

    def __typing_subst__(self, arg: Any) -> NoReturn:
        raise TypeError("Substitution of bare TypeVarTuple is not supported")

    def __typing_prepare_subst__(self, alias: Any, args: Any) -> Any:
        return _library()._typevartuple_prepare_subst(self, alias, args)


def _unpacked(parameters: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(next(iter(each)) if isinstance(each, TypeVarTuple) else each for each in parameters)


class TypeAliasType(_Named):
    """What a `type` statement makes."""

    __module__ = "typing"
    __value__ = _Lazy("evaluate_value")
    __type_params__: tuple[Any, ...]

    def __init__(self, name: str, value: Any, *, type_params: tuple[Any, ...] = ()) -> None:
        if not isinstance(type_params, tuple):
            raise TypeError("type_params must be a tuple")
        self._name(name, 2)
        vars(self)["__type_params__"] = type_params
        _define(self, "value", value)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"attribute '{name}' of 'typing.TypeAliasType' objects is not writable")

    @property
    def __parameters__(self) -> tuple[Any, ...]:
        return _unpacked(_parameters_of(self.__type_params__))

    def __getitem__(self, args: Any) -> Any:
        if not self.__type_params__:
            raise TypeError("Only generic type aliases are subscriptable")
        return GenericAlias(self, args)

    def __or__(self, other: Any) -> Any:
        return _union_of(self, other)

    def __ror__(self, other: Any) -> Any:
        return _union_of(other, self)


class Generic:
    """The base of classes that have type parameters."""

    __module__ = "typing"
    __slots__ = ()

    def __class_getitem__(cls, params: Any) -> Any:
        return _library()._generic_class_getitem(cls, params)

    def __init_subclass__(cls, *args: Any, **kwargs: Any) -> None:
        _library()._generic_init_subclass(cls, *args, **kwargs)


def _make_type_var(name: str, evaluate: Any, are_constraints: bool | None) -> TypeVar:
    variable = TypeVar(name, infer_variance=True)
    if evaluate is not None:
        _defer(variable, "constraints" if are_constraints else "bound", evaluate)
    return variable


def _make_param_spec(name: str) -> ParamSpec:
    return ParamSpec(name, infer_variance=True)


def _make_type_var_tuple(name: str) -> TypeVarTuple:
    return TypeVarTuple(name)


def _set_lazy_default(parameter: _Parameter, evaluate: Callable[..., Any]) -> _Parameter:
    _defer(parameter, "default", evaluate)
    return parameter


def _generic_base(parameters: tuple[Any, ...]) -> Any:
    return _library()._GenericAlias(Generic, _unpacked(parameters))


def _make_type_alias(name: str, parameters: tuple[Any, ...] | None, evaluate: Callable[..., Any]) -> TypeAliasType:
    alias = TypeAliasType(name, None, type_params=parameters or ())
    vars(alias)["__module__"] = evaluate.__module__
    _defer(alias, "value", evaluate)
    return alias
