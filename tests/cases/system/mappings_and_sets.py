# Dicts, their views, sets and namespaces. Sets of numbers have CPython's order.
import pickle
from types import MappingProxyType, SimpleNamespace


def show(source):
    """Prints what each line evaluates to, or raises."""
    for line in filter(None, source.splitlines()):
        try:
            outcome = repr(eval(line))
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        print(line, "->", outcome)


def after(container, statement):
    exec(statement, {"x": container})
    return container


class Defaulting(dict):
    def __missing__(self, key):
        return key * 2


class Named(set):
    pass


class Clearing:
    def __init__(self, victim):
        self.victim = victim

    def __hash__(self):
        return 1

    def __eq__(self, other):
        self.victim.clear()
        return False


def survives_clearing(victim, add):
    for _ in range(4):
        add(victim, Clearing(victim))
    return len(victim)


def scattered(count, seed):
    return [(n * seed) ** 3 % 1009 - 300 for n in range(count)]


a, b, table = set(scattered(30, 7)), set(scattered(22, 14)), {1: "a", 2: "b", 3: "c"}
show("""
(dict([(1, 2)], a=3), dict(["ab"]), dict.fromkeys("ab", 0), {1: 2} | {1: 3, 4: 5}, Defaulting()["a"])
dict([1])
dict([(1,)])
dict({}, {})
{}[1, 2]
{}.get([])
{}.popitem()
{}.pop(1)
after({1: 2}, "x[0] = x; x.setdefault(5); x.pop(1); x |= [(7, 8)]; x[9] = x.popitem()")
after({1: 2}, "[x.pop(k) for k in x]")
after(dict.fromkeys(range(99)), "while len(x) > 2: del x[next(iter(x))]")
(table.keys(), table.values(), table.items(), list(reversed(table.items())), table.keys().mapping)
(table.keys() & {1, 9}, [7] | table.keys(), table.keys() - [1], table.keys() ^ {1, 4}, (1, "a") in table.items())
(table.keys() == {1, 2, 3}, table.keys() < {1, 2, 3}, {1} <= table.keys(), table.items().isdisjoint([1]))
({1: []}.items() == {1: []}.items(), table.values() == table.values(), {1: 2} == {1.0: 2}, {1: 2} != {1: 3})
{} < {}
list(pickle.loads(pickle.dumps(iter(table.items()))))
(MappingProxyType(table), MappingProxyType(table) | {0: 0}, MappingProxyType(table).get(9, 0), str(MappingProxyType({})))
after(MappingProxyType(table), "x[1] = 2")
MappingProxyType([])
a
(a | b, a & b)
(a - b, a ^ b)
(b.union(scattered(9, 3), range(4)), a.intersection(scattered(9, 7)), b.symmetric_difference(scattered(9, 7)))
(set(dict.fromkeys(scattered(12, 5))), frozenset(b), b.copy(), {2.5, -1, 2**70, (1, 2), None})
({100, 8, 16, 0, 24, 1000}, [n for n in {64, 0, 32, 8}], {n * 8 for n in range(9)})
after(set(a), "x -= set(range(500)); x.add(8); x.discard(3); x ^= {1, 2}; x &= set(range(-200, 900)); x.pop()")
after({1}, "[x.add(n + 1) for n in x]")
(set(), frozenset(), Named(), Named([1]), type(Named() | Named()), type(frozenset() | set()))
({1} < {1, 2}, {1} >= {1}, {1} == frozenset({1}), {1}.issubset(range(3)), {1}.issuperset([1, 1]), {1}.isdisjoint([2]))
({1} in {frozenset({1})}, hash(frozenset({1, 2, 3})), hash(frozenset()), b"a" in {b"a", 1j, 1e300, 2**70}, 1j in {1j, 2})
set().pop()
{1}.remove(2)
{[]}
{1} | [2]
pickle.loads(pickle.dumps(Named([1, 2])))
(survives_clearing(set(), set.add), survives_clearing({}, dict.setdefault))
(SimpleNamespace({"a": 1}, b=2), SimpleNamespace(a=1) == SimpleNamespace(a=1), after(SimpleNamespace(), "x.me = x"))
""")
