"""What a t-string evaluates to: the classes of `string.templatelib`."""

from _types import GenericAlias  # type: ignore[attr-defined]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn


class _Frozen:
    __slots__: tuple[str, ...] = ()
    __class_getitem__: Any = classmethod(GenericAlias)

    @classmethod
    def _of(cls, *values: object) -> Any:
        self = object.__new__(cls)
        for name, value in zip(cls.__slots__, values):
            object.__setattr__(self, name, value)
        return self

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("readonly attribute")


class Interpolation(_Frozen):
    """One replacement field of a template."""

    __module__ = "string.templatelib"
    __slots__ = __match_args__ = ("value", "expression", "conversion", "format_spec")
    value: Any

    def __new__(cls, value: Any, expression: str = "", conversion: str | None = None, format_spec: str = "") -> Any:
        if conversion not in (None, "a", "r", "s"):
            raise ValueError("Interpolation() argument 'conversion' must be one of 's', 'a' or 'r'")
        return cls._of(value, expression, conversion, format_spec)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Interpolation, tuple(getattr(self, name) for name in self.__slots__)

    def __repr__(self) -> str:
        return f"Interpolation{self.__reduce__()[1]!r}"


class Template(_Frozen):
    """Strings, with an interpolation between each two."""

    __module__ = "string.templatelib"
    __slots__ = ("interpolations", "strings")
    strings: tuple[str, ...]
    interpolations: tuple[Interpolation, ...]

    def __new__(cls, *args: str | Interpolation) -> Any:
        strings, interpolations = [""], []
        for arg in args:
            if isinstance(arg, str):
                strings[-1] += arg
            elif isinstance(arg, Interpolation):
                strings.append("")
                interpolations.append(arg)
            else:
                wanted = "need to be of type 'str' or 'Interpolation'"
                raise TypeError(f"Template.__new__ *args {wanted}, got {type(arg).__name__}")
        return cls._of(tuple(interpolations), tuple(strings))

    @property
    def values(self) -> tuple[Any, ...]:
        return tuple(interpolation.value for interpolation in self.interpolations)

    def __iter__(self) -> Iterator[str | Interpolation]:
        for string, interpolation in zip(self.strings, (*self.interpolations, "")):
            yield from filter(None, (string, interpolation))

    def __add__(self, other: object) -> Template:
        if not isinstance(other, Template):
            name = "string.templatelib.Template"
            raise TypeError(f'can only concatenate {name} (not "{type(other).__name__}") to {name}')
        return Template(*self, *other)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Template, tuple(self)

    def __repr__(self) -> str:
        return f"Template(strings={self.strings!r}, interpolations={self.interpolations!r})"


def make_interpolation(parts: tuple[Any, ...]) -> Any:
    return Interpolation._of(*parts)


def make_template(strings: tuple[str, ...], interpolations: tuple[Interpolation, ...]) -> Any:
    return Template._of(interpolations, strings)
