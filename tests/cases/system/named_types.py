import time
import collections
import dataclasses
import functools
import inspect
import io
import types
import typing

print({name: value.__name__ for name, value in sorted(vars(types).items()) if name.endswith("Type") and name != "CapsuleType"})


@dataclasses.dataclass
class Slotted:
    __slots__ = ("x",)
    x: int


@dataclasses.dataclass(slots=True)
class Derived(Slotted):
    x: int
    y: int


print(inspect.signature(Slotted), Derived(1, 2), inspect.ismemberdescriptor(Slotted.x), inspect.isgetsetdescriptor(Slotted.x))

ordered = collections.OrderedDict.fromkeys(iterable="ab", value=1)
ordered["view"] = ordered.values()
print(ordered.pop(key="a"), ordered.pop("z", default=2), ordered)


class Plain:
    name = "of the class"


@typing.runtime_checkable
class Sized(typing.Protocol):
    size: int


plain = Plain()
plain.name, plain.size = "its own", 1
print(inspect.getattr_static(plain, "name"), isinstance(plain, Sized), isinstance(Plain(), Sized), inspect.signature(Plain))
print(vars(Plain)["__dict__"].__objclass__, vars(Plain)["__weakref__"].__objclass__, dict.get.__objclass__)


def function():
    pass


for holder in function, types.SimpleNamespace(), types.ModuleType("module"), Exception(), functools.partial(len), io.StringIO():
    holder.size = 2
    print(inspect.getattr_static(holder, "size"), end=" ")
print()
print(hasattr(time.gmtime(0), "__slots__"))
