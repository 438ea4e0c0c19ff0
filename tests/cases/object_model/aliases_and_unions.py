"""`types.GenericAlias` and `typing.Union`."""

import copy
import pickle
import typing
from collections.abc import Callable

T, Ts = typing.TypeVar("T"), typing.TypeVarTuple("Ts")
type Pair[U] = tuple[U, U]


class Box(list):
    pass


class Unhashable(type):
    __hash__ = None


class Odd(metaclass=Unhashable):
    pass


aliases = [dict[str, list[T]], tuple[()], tuple[int, ...], *tuple[int, *Ts], Callable[[T], None], list[[int, T]]]
for alias in [*aliases, int | None, list[T] | str, Box | Box[int]]:
    print(alias, alias.__origin__, alias.__parameters__, pickle.loads(pickle.dumps(alias)) == alias == copy.copy(alias))
print(aliases[0][int], (list[T] | str)[bytes], Pair | None, Pair[int] | Pair, int | int, typing.Optional[int | str])
print(typing.Union[int, "str"], Box[int]([1]).__orig_class__, list[int]("a"), list[int].__name__, (int | str).__module__)
print(len({int | str, str | int, list[int], list[int], *list[int]}), int | Odd == Odd | int, int | str != int | bytes)
print(isinstance(None, int | None), isinstance("", (bytes, int | float)), issubclass(bool, str | int))
print("__origin__" in dir(list[int]), "append" in dir(list[int]), hasattr(list[int], "__bases__"))
for source in [
    "hash(int | Odd)", "int | 1", "list[int][str]", "aliases[0][int, int]", "typing.Union[()]", "typing.Union()",
    "isinstance([], list[int])", "isinstance([], int | list[int])", "(int | str).__mro_entries__(())",
]:  # fmt: skip
    try:
        eval(source)
    except TypeError as error:
        print(error)
