"""Iterators of the library give the same items, at the same moments, whoever asks for them."""

import functools
import itertools as it
import operator
from collections import OrderedDict, deque
from xml.etree import ElementTree


def attempt(action):
    try:
        return action()
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def looped(iterable):
    items = []
    for item in iterable:
        items.append(item)
    return items


def stepped(iterable):
    iterator, items = iter(iterable), []
    while (item := next(iterator, stepped)) is not stepped:
        items.append(item)
    return items


def turned(count):
    ring = deque(range(count))
    ring.rotate(count // 3)
    return ring


class Loud(it.count):
    def __next__(self):
        return -super().__next__()


MAKERS = [
    lambda: it.islice(it.count(2**62 - 3), 7),
    lambda: it.islice(it.count(0.5, 2), 4),
    lambda: it.islice(Loud(1), 4),
    lambda: it.islice(it.cycle("abc"), 2, 40, 3),
    lambda: it.islice(it.cycle([]), 3),
    lambda: it.islice(it.islice(range(300), 5, None), 1, 280),
    lambda: it.islice([1, 2, 3], 5, 2),
    lambda: it.islice(dict(a=1, b=2).items(), 5),
    lambda: it.repeat("x", 300),
    lambda: it.repeat("x", -1),
    lambda: it.chain([1, 2], (), "ab", (3,), iter([4])),
    lambda: turned(70),
    lambda: reversed(turned(70)),
    lambda: enumerate(turned(9)),
    lambda: zip(*it.tee(range(90), 3)),
    lambda: zip(*it.tee(str(n) for n in range(60))),
    lambda: it.chain(*it.tee(turned(60))),
    lambda: zip([1, 2, 3], it.count(), it.repeat(0, 2)),
    lambda: (lambda source: zip(source, it.islice(source, 9)))(iter([1, 2, 3, 4, 5])),
    lambda: (lambda source: zip(it.tee(source)[0], source))(iter([1, 2, 3, 4, 5])),
    lambda: it.pairwise([1, 2, 3, 4]),
    lambda: (key for key, _ in it.groupby([0, 0, 1, 2, 0.0, "", "a"], bool)),
    lambda: ((key, next(group)) for key, group in it.groupby([1, 1.0, True, 2, 2, (1,), (1,)])),
    lambda: it.product("ab", range(2), repeat=2),
    lambda: it.product("ab", [], repeat=0),
    lambda: it.product("ab", []),
    lambda: it.permutations("abcd", 2),
    lambda: it.permutations("ab", 3),
    lambda: it.permutations(""),
    lambda: it.combinations("abcde", 3),
    lambda: it.combinations("", 0),
    lambda: it.combinations_with_replacement("abc", 3),
    lambda: it.combinations_with_replacement("", 1),
]
for make in MAKERS:
    items = list(make())
    assert items == looped(make()) == stepped(make()) == list(deque(make())) == list(map(lambda item: item, make()))
    print(len(items), items[:7], items[-2:])
print(
    sum(turned(700)),
    max(it.islice(it.count(), 700)),
    dict(it.repeat((1, 2), 700)),
    len(dict(zip(it.count(), "x" * 700))),
)

source = iter(range(10))
print(list(it.islice(source, 1, 6, 2)), next(source), list(it.islice(source, 2, 0)), next(source))

ring = turned(5)
print(attempt(lambda: [ring.append(item) for item in ring]), ring.copy(), ring.index(4, 1), 2.0 in ring, -1 in ring)
limited = deque("abc", 3).copy()
limited.append("d")
print(limited, deque().copy())

# A function is called in the same way whatever sort it is.
for function, items in [
    (str.upper, ["a", type("Text", (str,), {})("b")]),
    (str.upper, ["a", 1]),
    ({1: 2}.get, [1, 3]),
    ([].append, [1]),
    (dict.fromkeys, ["a"]),
    (operator.itemgetter(-1), ["ab", (1, 2), {-1: 0}]),
    (operator.itemgetter(1, 0), [[1, 2], [1]]),
    (operator.attrgetter("real", "imag.real"), [1j]),
    (operator.methodcaller("split"), ["a b", b"c d"]),
    (operator.methodcaller("split"), [None]),
]:
    print(attempt(lambda: list(map(function, items))))
print(list(map({1: 2}.pop, [1, 1], "ab")), list(it.starmap(divmod, zip([7], [2]))), list(it.accumulate([1, 5, 2], max)))
print(sorted([3, 1, 2], key=functools.cmp_to_key(operator.sub), reverse=True))


class Shy:
    def __init__(self, rank):
        self.rank = rank

    def __lt__(self, other):
        return NotImplemented

    def __gt__(self, other):
        return self.rank > other.rank


class Fickle(Shy):
    def __lt__(self, other):
        self.__class__ = Shy
        return self.rank < other.rank


print([[each.rank for each in sorted(map(kind, [2, 3, 1, 0]))] for kind in (Shy, Fickle)])
print(attempt(lambda: sorted([Loud(), Loud()])))

# A leaf that gets children when it is visited is entered.
tree, seen = ElementTree.fromstring("<r><a/><b><a/></b><c/></r>"), []
for element in tree.iter():
    seen.append(element.tag)
    if element.tag == "a":
        ElementTree.SubElement(element, "new")
    elif element.tag == "c":
        ElementTree.SubElement(tree[0], "late")
print(seen, [len(element) for element in tree.iter("a")])

# A full ring has no gap for an item to cross, and an ordered dict is compacted as its keys move.
for size in (7, 8):
    ring = deque(map(str, range(size)))
    print([(ring.rotate(steps), "".join(ring))[1] for steps in (3, -2, 7)], (ring + ring).count("1"))
for size in (3, 20):
    recent = OrderedDict.fromkeys(range(size + 1))
    del recent[1]
    for turn in range(200):
        recent.move_to_end(list(recent)[turn * turn % size], last=turn % 17 > 0)
    print(list(recent), all(key in recent for key in list(recent)))


class Clears:
    def __eq__(self, other):
        ring.clear()
        return False


for search in deque.remove, deque.index, deque.count, deque.__contains__:
    ring = deque([Clears(), 1])
    try:
        search(ring, 1)
    except (IndexError, RuntimeError) as error:
        print(search.__name__, repr(error))
