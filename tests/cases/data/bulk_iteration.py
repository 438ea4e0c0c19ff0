"""Consumers that take the items of a map, a zip or a container many at a time."""

import collections


def attempt(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


class Loud(int):
    def __int__(self):
        return 7

    def __str__(self):
        return "loud"


for function in int, float, str, bool, abs, len, type, repr:
    for items in [1, True, -2.5, "12", Loud(3)], ["ab", "é"], [2**70, None]:
        print(function.__name__, attempt(list, map(function, items)), attempt(next, map(function, items)))
nan = float("nan")
print(next(map(float, [nan])) is nan, sum(map(len, ["a"] * 1000)), max(map(int, "3141")), sorted("b10 a9".split(), key=len))

# A function that raises StopIteration ends the consumer, and the map can go on.
ends = map(next, [iter([1]), iter([]), iter([2])])
print(list(ends), list(ends), sum(map(next, [iter([5]), iter([])])))
items = [1, 2, 3]
print(list(map(lambda k: items.append(k) or k if k < 2 and len(items) < 6 else k, items)))
items.extend(map(lambda k: items.clear() or k, [8, 9]))
table = dict.fromkeys(range(5))
print(items, attempt(list, map(table.pop, table)))
nested = range(3)
for _ in range(50):
    nested = map(abs, nested)
print(list(nested), list(map(pow, [2, 3], [3, 2, 1])), list(map(pow, [2], [5], [7])))
print(attempt(list, map(pow, [2, 3], [1], strict=True)), list(map(abs, [-1], strict=True)), list(zip()))

shared = iter(range(10))
print(list(zip(shared, shared, shared)), list(shared))
shared = iter([1, 2, 3, 4, 5])
print(list(zip(shared, "ab€d", shared, (k for k in range(9)))), list(zip(*[[k, -k] for k in range(15)])))
print(attempt(list, zip([1], "a", [1, 2], strict=True)), attempt(list, zip([1, 2], "ab", {1: 2}, strict=True)))


class Backward(dict):
    def __iter__(self):
        return reversed(list(super().keys()))


class Nothing(set):
    def __iter__(self):
        return iter(())


table = dict(zip("abcdefghijkl", range(12)))
del table["a"], table["e"]
ordered = collections.OrderedDict(table)
ordered.move_to_end("b")
sources = [table, table.keys(), table.values(), Backward(table), ordered, ordered.values(), {3, 1, 2}, Nothing({1})]
for source in *sources, frozenset([4]), "abc", "aé€", b"\0\xff", {}, "", memoryview(b"\1\x80").tolist():
    print(list(source), [0, *source], tuple(source) == tuple(iter(source)))
print(list(reversed([1, 2])), list(reversed((1, 2))), list(reversed("aé")))
for times in -1, 0, 2, 10, 11:
    print([1, "a", None] * times == [k for _ in range(times) for k in (1, "a", None)], () * times, len((1, 2) * times))
print([*range(9)][::-2], (*range(9),)[1::3], [1][5:], len([*range(99)][::2]))


class Key:
    def __init__(self, key):
        self.key = key

    def __hash__(self):
        return self.key

    def __eq__(self, other):
        print("compared", self.key)
        return self.key == other


# Sets of numbers keep CPython's order, however they are filled.
numbers = [k * k * 37 % 1001 - 300 for k in range(60)]
print(set(numbers), set(dict.fromkeys(numbers)), set(range(90, -90, -8)), set(numbers[:9]) | set(numbers[20:30]))
print(set(numbers).intersection(numbers[::-3]), set(numbers) - set(numbers[5:]), sorted(set("mississippi")))
print(len(set([1, 2, Key(2), 3, 1.0, True])), attempt(set, [1, []]), {1, 2}.intersection([1, Key(3), 2]))
holed = set(range(20))
holed -= {3, 4, 5}
holed.update([35, 4, 36, 19])
print(sorted(holed), len(set(range(5000)) | set(range(4000, 9000))))

values = [[], [1], [1, 2], [1.0, 2], [nan], [1, "a"], [(1, 2)], [2**70], set(), {1}, {1, 2}, frozenset({2}), 2**70, -(2**70), 3]
for a in values:
    for compare in (lambda a, b: a == b), (lambda a, b: a != b), (lambda a, b: a < b), (lambda a, b: a >= b):
        print("".join(str(attempt(compare, a, b))[::3][:2] for b in values), end=" ")
    print()
print(0.0 in [1.5, -0.0], 2.0 in [1, 2], 2**70 + 0 in [1, 2**70], [2**70].count(float(2**70)))

for firsts in [3, -1, 2**61, -1], [0.0, -0.0, -1.5, 2.0], ["é", "abcdefghi", "abcdefgh", "", "a\0", "a"], [True, False]:
    records = [(first, k) for k in (2, 1) for first in firsts]
    print(sorted(records), sorted(records, key=lambda record: record[:1], reverse=True), sorted([(), ()]))
left, right = dict.fromkeys(numbers[:20]), dict.fromkeys(numbers[10:])
print(left.keys() & right.keys(), left.keys() <= right.keys(), left.keys().isdisjoint(right.keys()), left.keys() == left.keys())
print({1: 0, 2: 0}.keys() == {1: 0, Key(2): 0}.keys(), list(reversed(table)), sum(reversed(left)))
backward = reversed(table)
next(backward), table.pop("b")
print(attempt(list, backward))
