# Generic aliases, unions, type parameters, templates, context variables and locks.
import atexit
import contextvars
import copy
import dataclasses
import io
import pickle
import signal
import threading
import tokenize
import typing
from collections.abc import Callable
from typing import Generic, Optional, ParamSpec, TypeVar, TypeVarTuple, Union


def show(source):
    """Prints what each line evaluates to, or raises."""
    for line in filter(None, source.splitlines()):
        try:
            outcome = repr(eval(line))
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        print(line, "->", outcome)


T, P, Ts = TypeVar("T", bound=int), ParamSpec("P"), TypeVarTuple("Ts")
type Pair[K: str, V = int] = tuple[K, V]


class Box[U: (int, str), *Rest, **Q]:
    pass


class Old(Generic[T]):
    pass


@dataclasses.dataclass(slots=True)
class Slotted:
    size: int | None = 1


def in_context():
    variable = contextvars.ContextVar("variable", default=0)
    with variable.set(1):
        context = contextvars.copy_context()
        context.run(variable.set, 2)
        inner = variable.get()
    return inner, context[variable], variable.get()


def with_locks():
    lock, reentrant = threading.Lock(), threading.RLock()
    with lock, reentrant, reentrant:
        return lock.locked(), lock.acquire(False), threading.current_thread().name


def signalled():
    caught = []
    signal.signal(signal.SIGUSR1, lambda number, frame: caught.append(signal.Signals(number).name))
    signal.raise_signal(signal.SIGUSR1)
    return caught


def tokens(text):
    return [(tokenize.tok_name[t.type], t.string, *t.start, t.end[1]) for t in tokenize.generate_tokens(io.StringIO(text).readline)]


show("""
(int | None, Optional[str], Union[int, Union[str, int]], Union[int], (int | str) == (str | int), type(int | str) is Union)
(list[T][bool], dict[T, list[T]][int], (T | None)[str], tuple[*Ts][int, str], Callable[P, T][[int], str], tuple[()])
(list[int]((1,)), list[int].__origin__, typing.get_args(int | str), typing.get_origin(int | str), [*tuple[int]])
(pickle.loads(pickle.dumps(dict[str, int | None])), copy.deepcopy(list[T]), typing.get_type_hints(Slotted))
list[int][str]
dict[T, Pair][int, str]
int | 1
(T, T.__bound__, T.__module__, T.has_default(), P.args, Old[int], Old.__parameters__, Old[int]().__orig_class__)
(Pair, Pair.__value__, Pair[str], [(p, p.__bound__, p.__default__) for p in Pair.__type_params__], Pair | None)
(Box.__type_params__, Box.__type_params__[0].__constraints__, Box.__orig_bases__, Box[int, str, [int]])
TypeVar("X", int)
(t"a{1 + 1!r:>{2}}b", list(t"{1}x" + t"y"), t"{1}{2}".values)
(copy.copy(Slotted(2)), pickle.loads(pickle.dumps(Slotted())), Slotted.__slots__)
pickle.dumps(n for n in ())
(in_context(), with_locks(), signalled())
tokens("if a:  # c\\n  b = (1.5e3,\\n '''x\\ny''')\\n\\nc **= r'\\\\''")
""")
atexit.register(print, "registered first")
atexit.register(print, "registered last")
