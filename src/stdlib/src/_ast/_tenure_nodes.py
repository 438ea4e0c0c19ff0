"""The classes of syntax tree nodes, made from the compiler's description of them."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, ClassVar

    # A field's name, its sort, and the mark for how many it holds.
    type Field = tuple[str, str, str]

_PLAIN = {"identifier": str, "string": str, "int": int, "constant": object}
_POSITION = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_LIST: Any = type(list[int])
_UNION = type(int | None)
_REPR_DEPTH = 3
_SOON_AN_ERROR = "This will become an error in Python 3.15."

# What a field of each of these types is when it is not given.
_defaults: dict[object, AST] = {}
# The identities of the nodes whose `repr` is in the making.
_being_shown: set[int] = set()


def _warn(message: str) -> None:
    import warnings

    warnings.warn(message, DeprecationWarning, 3)


class AST:
    __module__ = "ast"
    __slots__ = ("__dict__",)
    _fields: ClassVar[tuple[str, ...]] = ()
    _attributes: ClassVar[tuple[str, ...]] = ()
    __match_args__ = ()

    def __init__(self, /, *args: object, **keywords: object) -> None:
        cls = type(self)
        fields, name = cls._fields, cls.__name__
        if len(args) > len(fields):
            most = f"{'at most ' if fields else ''}{len(fields)} positional argument{'' if len(fields) == 1 else 's'}"
            raise TypeError(f"{name} constructor takes {most}")
        for field, value in zip(fields, args):
            if field in keywords:
                raise TypeError(f"{name} got multiple values for argument {field!r}")
            setattr(self, field, value)
        for field, value in keywords.items():
            if field not in fields and field not in cls._attributes:
                _warn(
                    f"{name}.__init__ got an unexpected keyword argument {field!r}. Support for arbitrary "
                    "keyword arguments is deprecated and will be removed in Python 3.15."
                )
            setattr(self, field, value)
        if len(args) == len(fields) or (types := getattr(cls, "_field_types", None)) is None:
            return
        for field in fields[len(args) :]:
            if field in keywords or type(kind := types.get(field)) is _UNION:
                continue
            if type(kind) is _LIST:
                setattr(self, field, [])
            elif kind in _defaults:
                setattr(self, field, _defaults[kind])
            elif kind is None:
                _warn(f"Field {field!r} is missing from {name}._field_types. {_SOON_AN_ERROR}")
            else:
                _warn(f"{name}.__init__ missing 1 required positional argument: {field!r}. {_SOON_AN_ERROR}")

    def __reduce__(self) -> tuple[type, tuple[None, ...], dict[str, object]]:
        # Placeholders for the fields spare the constructor from warning that they are missing.
        state, fields = vars(self), getattr(type(self), "_fields", ())
        count = next((index for index, field in enumerate(fields) if field not in state), len(fields))
        return type(self), (None,) * count, state

    def __replace__(self, /, **changes: object) -> AST:
        cls, state = type(self), vars(self)
        known, types = (*cls._fields, *cls._attributes), getattr(cls, "_field_types", {})
        for field in changes:
            if field not in known:
                raise TypeError(f"{cls.__name__}.__replace__ got an unexpected keyword argument {field!r}.")
        values = {field: state[field] for field in known if field in state} | changes
        required = (field for field in cls._fields if type(types.get(field)) is not _UNION)
        if missing := sorted(repr(field) for field in required if field not in values):
            count = f"{len(missing)} keyword argument{'' if len(missing) == 1 else 's'}"
            raise TypeError(f"{cls.__name__}.__replace__ missing {count}: {', '.join(missing)}.")
        return cls(**values)

    def __repr__(self) -> str:
        return _show(self, _REPR_DEPTH)


def _show(value: Any, depth: int) -> str:
    if not isinstance(value, AST):
        return repr(value)
    name = type(value).__name__
    if depth == 0 or id(value) in _being_shown:
        return f"{name}(...)"
    _being_shown.add(id(value))
    try:
        fields = (f"{field}={_show_field(getattr(value, field), depth - 1)}" for field in value._fields)
        return f"{name}({', '.join(fields)})"
    finally:
        _being_shown.discard(id(value))


def _show_field(value: object, depth: int) -> str:
    """A list shows only its first and last items."""
    if not isinstance(value, list | tuple) or not value:
        return _show(value, depth)
    ends = [_show(item, depth) for item in (*value[:1], *value[1:][-1:])]
    text = (", ..., " if len(value) > 2 else ", ").join(ends)
    return f"[{text}]" if isinstance(value, list) else f"({text})"


def _signature(name: str, fields: list[Field]) -> str:
    return f"{name}({', '.join(f'{sort}{mark} {field}' for field, sort, mark in fields)})" if fields else name


def _subclass(base: type, name: str, doc: str, fields: list[Field], **more: object) -> type:
    names = tuple(field for field, _, _ in fields)
    optional = {field: None for field, _, mark in fields if mark == "?"}
    namespace = {"_fields": names, "__match_args__": names, "__module__": "ast", "__doc__": doc}
    return type(name, (base,), namespace | optional | more)


def define(grammar: list[tuple[str, bool, list[tuple[str, list[Field]]]]]) -> Iterator[type]:
    """`AST`, and a class for each sort and kind of node. A sort says whether its nodes have positions."""
    yield AST
    sorts: dict[str, Any] = dict(_PLAIN)
    concrete: list[tuple[Any, list[Field]]] = []
    for sort, has_positions, kinds in grammar:
        shared: dict[str, object] = {"_attributes": _POSITION if has_positions else ()}
        if has_positions and sort not in ("pattern", "type_param"):
            shared.update(end_lineno=None, end_col_offset=None)
        signatures = [_signature(*kind) for kind in kinds]
        if kinds[0][0] == sort:
            sorts[sort] = _subclass(AST, sort, signatures[0], kinds[0][1], **shared)
            concrete.append((sorts[sort], kinds[0][1]))
            continue
        separator = f"\n{' ' * len(sort)} | " if any(fields for _, fields in kinds) else " | "
        base = sorts[sort] = _subclass(AST, sort, f"{sort} = {separator.join(signatures)}", [], **shared)
        yield base
        concrete += ((_subclass(base, name, doc, fields), fields) for (name, fields), doc in zip(kinds, signatures))

    types: dict[tuple[str, str], object] = {}
    for cls, fields in concrete:
        for _, sort, mark in fields:
            if (sort, mark) not in types:
                types[sort, mark] = (
                    _LIST(list, sorts[sort]) if "*" in mark else sorts[sort] | None if mark else sorts[sort]
                )
        cls._field_types = cls.__annotations__ = {field: types[sort, mark] for field, sort, mark in fields}
        if cls.__name__ == "Load":
            _defaults[cls.__base__] = cls()
        yield cls
