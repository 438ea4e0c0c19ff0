"""The objects that stand for type parameters and aliases, and `atexit`."""

import atexit
import copy
import pickle
import weakref
from typing import Generic, NewType, NoDefault, ParamSpec, TypeAliasType, TypeVar, TypeVarTuple


def attempt(function, *args, **keywords):
    try:
        return function(*args, **keywords)
    except Exception as error:
        return type(error).__name__


T, P, Ts = TypeVar("T", bound="int", covariant=True), ParamSpec("P", default=...), TypeVarTuple("Ts")
print(T, P, Ts, *Ts, P.args, P.kwargs, T.__bound__, T.__constraints__, T.__default__, P.has_default(), T | None, int | T)
print(T.__module__, TypeVar.__module__, pickle.loads(pickle.dumps(T)) is T, copy.deepcopy(P) is P, weakref.ref(Ts)() is Ts)
print(attempt(TypeVar, 1), attempt(TypeVar, "A", int), attempt(TypeVar, "A", int, str, bound=int), TypeVar("é", int, str).__constraints__)
print(attempt(setattr, T, "__name__", "U"), attempt(type, "Sub", (TypeVar,), {}), type(NoDefault)() is NoDefault, NewType("N", int)(3))


def generic[A: Later, *C, **D](): ...


class Pair[K, V: (int, str) = int]: ...


A, C, D = generic.__type_params__
print(attempt(getattr, A, "__bound__"), A.__module__, A.__infer_variance__, A.evaluate_default, A.evaluate_constraints, D, C)
Later = int
print(A.__bound__, A.evaluate_bound(1), Pair[str], Pair.__type_params__[1].__constraints__, Generic in Pair.__mro__)

type Tree[X, *Rest] = list[Tree[X]] | X
Plain = TypeAliasType("Plain", int)
print(Tree, Tree[int], *Plain, Tree.__value__, Tree.__parameters__, Tree.__module__, TypeAliasType.__name__, Plain | None, int | Plain)
print(Plain.evaluate_value(4), attempt(lambda: Plain[int]), attempt(setattr, Plain, "x", 1), attempt(TypeAliasType, "A", int, type_params=(1,)))


class Fickle:
    def __call__(self):
        print("never")

    def __eq__(self, other):
        atexit._clear()
        return True


atexit.register(Fickle())
atexit.register(Fickle())
atexit.unregister(print)
atexit.register(print, "last", end="!\n")
atexit.register(lambda: atexit.register(print, "too late"))
atexit.register(print, "first")
