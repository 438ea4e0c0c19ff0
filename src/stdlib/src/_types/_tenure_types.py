"""`types.GenericAlias` and `typing.Union`."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, NoReturn

_NoneType = type(None)
_own = object.__getattribute__
_store = object.__setattr__

# What an alias answers itself. It passes any other attribute on to its origin.
_ALIAS_ATTRIBUTES = frozenset({
    "__args__", "__bases__", "__class__", "__copy__", "__deepcopy__", "__mro_entries__", "__origin__",
    "__parameters__", "__reduce__", "__reduce_ex__", "__typing_unpacked_tuple_args__", "__unpacked__",
})  # fmt: skip


def _type_repr(value: Any) -> str:
    if value is ...:
        return "..."
    if value is _NoneType:
        return "None"
    if type(value) is list:
        return f"[{', '.join(map(_type_repr, value))}]"
    is_alias = hasattr(value, "__origin__") and hasattr(value, "__args__")
    name, module = getattr(value, "__qualname__", None), getattr(value, "__module__", None)
    if is_alias or name is None or module is None:
        return repr(value)
    return str(name) if module == "builtins" else f"{module}.{name}"


def _parameters_of(args: Iterable[Any]) -> tuple[Any, ...]:
    """The type variables in `args`, each once, in order."""
    found: dict[int, Any] = {}
    for arg in args:
        if isinstance(arg, type):
            continue
        if hasattr(arg, "__typing_subst__"):
            inner: Any = (arg,)
        else:
            inner = _parameters_of(arg) if isinstance(arg, (list, tuple)) else getattr(arg, "__parameters__", ())
        if isinstance(inner, tuple):
            found.update((id(parameter), parameter) for parameter in inner)
    return tuple(found.values())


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


def _substitute(generic: Any, item: Any) -> tuple[Any, ...]:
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


def union_of(a: Any, b: Any) -> Any:
    """`a | b`, for types."""
    if type(a) is type and type(b) is type and a is not b:
        return _union((a, b))
    for operand in a, b:
        is_type = operand is None or isinstance(operand, (type, GenericAlias, Union))
        if not is_type and not isinstance(a, Union) and not isinstance(b, Union):
            kind = type(operand)
            if (kind.__module__, kind.__name__) != ("typing", "TypeAliasType"):
                return NotImplemented
    return _join((a, b))


def _checked(arg: Any) -> Any:
    if arg is None:
        return _NoneType
    if isinstance(arg, (type, GenericAlias, Union)):
        return arg
    import typing

    return vars(typing)["_type_check"](arg, "Union[arg, ...]: each arg must be a type.")


def _join(args: Iterable[Any]) -> Any:
    members: list[Any] = []
    for arg in map(_checked, args):
        members += [new for new in (arg.__args__ if isinstance(arg, Union) else (arg,)) if new not in members]
    if not members:
        raise TypeError("Cannot take a Union of no types.")
    return members[0] if len(members) == 1 else _union(tuple(members))


def _union(members: tuple[Any, ...]) -> Union:
    union = object.__new__(Union)
    union.__args__ = members
    return union


class GenericAlias:
    """A class with type arguments, such as `list[int]`."""

    __module__ = "types"
    __slots__ = ("__args__", "__origin__", "__unpacked__", "__weakref__")
    __args__: tuple[Any, ...]
    __origin__: Any
    __unpacked__: bool

    def __new__(cls, origin: Any, args: Any, /) -> Any:
        self = object.__new__(cls)
        _store(self, "__origin__", origin)
        _store(self, "__args__", args if isinstance(args, tuple) else (args,))
        _store(self, "__unpacked__", False)
        return self

    def __getattribute__(self, name: str) -> Any:
        return _own(self, name) if name in _ALIAS_ATTRIBUTES else getattr(_own(self, "__origin__"), name)

    def __repr__(self) -> str:
        args = ", ".join(map(_type_repr, self.__args__)) or "()"
        return f"{'*' * self.__unpacked__}{_type_repr(self.__origin__)}[{args}]"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GenericAlias):
            return NotImplemented
        mine, theirs = ((alias.__unpacked__, alias.__origin__, alias.__args__) for alias in (self, other))
        return mine == theirs

    def __hash__(self) -> int:
        return hash(self.__origin__) ^ hash(self.__args__)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        instance = self.__origin__(*args, **keywords)
        try:
            instance.__orig_class__ = self
        except AttributeError, TypeError:
            pass
        return instance

    def __getitem__(self, item: Any) -> Any:
        alias = GenericAlias(self.__origin__, _substitute(self, item))
        _store(alias, "__unpacked__", self.__unpacked__)
        return alias

    def __iter__(self) -> Iterator[Any]:
        starred = GenericAlias(self.__origin__, self.__args__)
        _store(starred, "__unpacked__", True)
        return iter((starred,))

    def __reduce__(self) -> Any:
        if self.__unpacked__:
            return next, (iter(GenericAlias(self.__origin__, self.__args__)),)
        return type(self), (self.__origin__, self.__args__)

    def __reduce_ex__(self, protocol: object) -> Any:
        return self.__reduce__()

    def __dir__(self) -> list[str]:
        return sorted({*dir(self.__origin__), *_ALIAS_ATTRIBUTES} - {"__bases__", "__copy__", "__deepcopy__"})

    def __mro_entries__(self, bases: object) -> tuple[Any]:
        return (self.__origin__,)

    def __instancecheck__(self, instance: object) -> NoReturn:
        raise TypeError("isinstance() argument 2 cannot be a parameterized generic")

    def __subclasscheck__(self, subclass: object) -> NoReturn:
        raise TypeError("issubclass() argument 2 cannot be a parameterized generic")

    __or__ = union_of

    def __ror__(self, other: Any) -> Any:
        return union_of(other, self)

    @property
    def __parameters__(self) -> tuple[Any, ...]:
        return _parameters_of(self.__args__)

    @property
    def __typing_unpacked_tuple_args__(self) -> tuple[Any, ...] | None:
        return self.__args__ if self.__unpacked__ and self.__origin__ is tuple else None


class Union:
    """A choice of types, such as `int | str`."""

    __module__ = "typing"
    __slots__ = ("__args__", "__weakref__")
    __args__: tuple[Any, ...]

    def __new__(cls, *args: object) -> Any:
        raise TypeError("cannot create 'typing.Union' instances")

    def __init_subclass__(cls) -> None:
        raise TypeError("type 'typing.Union' is not an acceptable base type")

    def __class_getitem__(cls, args: Any) -> Any:
        return _join(args if type(args) is tuple else (args,))

    def __getattr__(self, name: str) -> Any:
        if name in ("__name__", "__qualname__"):
            return "Union"
        raise AttributeError(f"'typing.Union' object has no attribute '{name}'", name=name, obj=self)

    def __repr__(self) -> str:
        return " | ".join(map(_type_repr, self.__args__))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Union):
            return NotImplemented
        return len(self.__args__) == len(other.__args__) and all(arg in other.__args__ for arg in self.__args__)

    def __hash__(self) -> int:
        return hash(frozenset(self.__args__))

    def __getitem__(self, item: Any) -> Any:
        return _join(_substitute(self, item))

    def __reduce__(self) -> Any:
        import operator

        return operator.getitem, (Union, self.__args__)

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise TypeError(f"Cannot subclass {self!r}")

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.__args__)

    def __subclasscheck__(self, subclass: type) -> bool:
        return issubclass(subclass, self.__args__)

    __or__ = union_of

    def __ror__(self, other: Any) -> Any:
        return union_of(other, self)

    @property
    def __origin__(self) -> type:
        return Union

    @property
    def __parameters__(self) -> tuple[Any, ...]:
        return _parameters_of(self.__args__)
