"""Python 2's class statement, rebuilt from `__build_class__` and `mro()`.

Python 2 chose a metaclass after running the class body: the body's `__metaclass__`, else the type
of the first base, else the module's `__metaclass__`, else the type of classic classes, which looked
attributes up depth first.
"""

import builtins
from collections.abc import Callable
from typing import Any

build_class = builtins.__build_class__


class Classic(type):
    """The type of a class that names no base."""

    def mro(cls) -> list[type]:
        inherited = [each for base in cls.__bases__ for each in base.__mro__ if each is not object]
        return [cls, *dict.fromkeys(inherited), object]


def build_as_python_2(body: Callable[[], None], name: str, *bases: type) -> Any:
    def choose(name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        inherited = type(bases[0]) if bases else body.__globals__.get("__metaclass__", Classic)
        return namespace.get("__metaclass__", inherited)(name, bases, namespace)

    # A metaclass that is a plain function is called as it is, once the body has run.
    return build_class(body, name, *bases, metaclass=choose)


def show_metaclass_lookup() -> None:
    names = []

    class Registered(type):
        def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
            names.append(name)

    class Plugin:
        __metaclass__ = Registered

    class Square(Plugin):
        pass

    for each in Plugin, Square:
        print(each.__name__, "is made by", type(each).__name__)
    print("registered:", names)


def show_diamond(style: str, *root: type) -> None:
    class Top(*root):  # type: ignore[misc]
        saver = "Top"

    class Left(Top):
        pass

    class Right(Top):
        saver = "Right"

    class Both(Left, Right):
        pass

    print(style, "order:", [each.__name__ for each in Both.__mro__], "saves with", Both().saver)


if __name__ == "__main__":
    builtins.__build_class__ = build_as_python_2  # type: ignore[assignment]
    show_metaclass_lookup()
    show_diamond("classic")
    show_diamond("new-style", object)
