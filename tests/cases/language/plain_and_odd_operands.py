# The interpreter does the plain cases of these itself. Each is beside one that it must not take for plain.
import collections
import copy
import itertools
import zlib


def digest(label, results):
    print(label, zlib.crc32(repr(list(results)).encode()))


class Text(str):
    pass


class Row(list):
    pass


sequences = ["", "a", "abcd", "abçd", "x" * 600, Text("ab"), (), (1,), (1, [2], 3), [], [1, [2], 3], Row([1]), [0] * 200]
bounds = [None, 0, 1, 3, 9, -1, -9, True, 10**30]
digest("slices", ((type(s[a:b]), s[a:b]) for s, a, b in itertools.product(sequences, bounds, bounds)))
print([s[:] is s for s in sequences])


def attempt(work, *args):
    try:
        return work(*args)
    except (TypeError, RuntimeError, AttributeError, ValueError) as error:
        return type(error).__name__


def extended(a, b):
    a = alias = copy.copy(a)
    a += b
    return a, alias


pairs = list(itertools.product(sequences, repeat=2))
digest("sums", (attempt(lambda a, b: a + b, a, b) for a, b in pairs))
digest("in place", (attempt(extended, a, b) for a, b in pairs))
fields = [0, 9, 10, -1, True, 2**70, "", "a", "é", "x" * 600, Text("t"), None]
digest("fields", ((f"{a}{b!s}", str(a)) for a, b in itertools.product(fields, repeat=2)))
flags = list(itertools.product([True, False, 2, 0.5], repeat=2))
digest("flags", (attempt(lambda a, b: (a & b, a | b, a ^ b), a, b) for a, b in flags))
digest("counts", ((a + b, a - b, a * b) for a, b in flags))


def walk(iterable, change=lambda: None):
    seen = []
    for a, b in iterable:
        seen.append((a, b))
        change()
    return seen


table, items = dict.fromkeys(["ab", "cd", "ef", "gh"], "xy"), [1, 2, 3]
del table["cd"]
shared = iter([1, 2, 3, 4])
for iterable in table, table.items(), table.values(), reversed(table.items()), zip(shared, shared), enumerate("ab", 2**31 - 2):
    print(walk(iterable))
print(walk(zip(items, (4, 5, 6)), items.pop), attempt(walk, table.items(), table.popitem), attempt(walk, zip([1], [2], [3])))
print([pair for pair in enumerate([5, 6], -1)], [c for text in ("abc", "aéc", Text("d")) for c in text])


class Meta(type):
    def __instancecheck__(cls, value):
        return value == 1

    def either(cls):
        return "meta"


class Base:
    def name(self):
        return "base"

    @classmethod
    def kind(cls):
        return cls.__name__

    @staticmethod
    def fixed():
        return "fixed"


class Middle(Base, metaclass=type("Plain", (type,), {})):
    def name(self):
        return "middle"


class Leaf(Middle):
    def name(self):
        return [super(start, self).name() for start in (Leaf, Middle, Leaf)], attempt(lambda: super(int, self).name())


class Judged(metaclass=Meta):
    pass


leaf, point = Leaf(), collections.namedtuple("Point", "x y")(1, 2)
for _ in range(2):
    print(leaf.name(), leaf.kind(), leaf.fixed(), Leaf.fixed(), Judged.either(), point.y)
    print([isinstance(value, kind) for value in (1, leaf) for kind in (Middle, Judged)])
    print(hasattr(leaf.name, "mark"), getattr(Judged, "either")(), getattr(Leaf, "absent", None))
    leaf.kind, Leaf.name.mark, Judged.either, Base.fixed = lambda: "own", 1, lambda: "class", staticmethod(list)
