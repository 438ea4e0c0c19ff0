"""The iterators, callers and containers of the library, where they leave their quick paths."""

import bisect
import collections
import functools
import heapq
import itertools
import operator
import pickle
import random


def attempt(function, *args, **keywords):
    try:
        return function(*args, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


class Backward(list):
    def __iter__(self):
        return reversed(self)


growing = [1]
chained = itertools.chain(growing, (), Backward([2, 3]), "é", [[4]], 5, [6])
print(next(chained), growing.append(9), [attempt(next, chained) for _ in range(8)])
chained = itertools.chain(growing, [0])
print(next(chained), growing.clear(), next(chained), growing.extend("abc"), list(chained))

for count in 0, 11, 12, 13, 24, 25:
    first, second = itertools.tee(range(count))
    head = list(itertools.islice(first, 12))
    third = first.__copy__()
    print(head + list(first) == list(second) == list(range(count)), list(third) == list(range(12, count)))
first, second = itertools.tee(next(second) for _ in "x")
print(attempt(next, first))
print([len(batch) for batch in itertools.batched(range(2500), 1000)], attempt(list, itertools.batched("abc", 2, strict=True)))
print(list(itertools.zip_longest("ab", [1], (), range(3), {7}, fillvalue="-")), list(itertools.zip_longest()))
print(list(itertools.accumulate([2**62 - 1, 1, 2**62, 0.5, 1e308, 1e308])), list(itertools.accumulate("ab", initial="")))
print(list(itertools.starmap(lambda *args: args, ["", "a", [1, 2], (1, 2, 3), range(4)])))
print(operator.mul(2**61, -8), operator.sub(-(2**62), 1), operator.xor(True, True), operator.and_(-1, 5), operator.add(-0.0, -0.0))


class Box:
    inner = collections.namedtuple("Inner", "é")(5)

    def method(self, *args, **keywords):
        return args, keywords


box = Box()
for caller in (operator.methodcaller("method", *args, **keywords) for args in ((), (1,), (1, 2, 3)) for keywords in ({}, {"name": 2})):
    print(caller, caller(box), pickle.loads(pickle.dumps(caller))(box))
box.method = len
print(operator.methodcaller("method", "abc")(box), attempt(operator.methodcaller("no" + "such"), 1), attempt(operator.methodcaller, 1))
print(operator.attrgetter("inner.é", "inner")(box), attempt(operator.attrgetter("inner."), box), operator.itemgetter(-1, 0)("ab"))

for own in (), (1,), (1, 2), (1, 2, 3), (functools.Placeholder, 2):
    for keywords in {}, {"a": 1}:
        partial = functools.partial(Box.method, None, *own, **keywords)
        print(attempt(partial), partial(7), partial(7, 8, a=2), partial.keywords)
partial = functools.partial(lambda **keywords: keywords.clear(), a=1)
print(partial(), partial.keywords)

dice = random.Random(1)
for limit in None, 5, 8:
    ring, model = collections.deque(maxlen=limit), []
    for turn in range(300):
        more, steps = list(range(turn, turn + dice.randrange(7))), dice.randrange(-20, 20)
        ring.extend(more)
        model = (model + more)[-(limit or 9999) :]
        ring.rotate(steps)
        cut = -steps % (len(model) or 1)
        model = model[cut:] + model[:cut]
        assert list(ring) == model and list(reversed(ring)) == model[::-1]
        for _ in range(dice.randrange(min(len(model), 6) + 1)):
            assert ring.popleft() == model.pop(0)

ring = collections.deque([1, "é", float("nan")], 4)
ring.extendleft(ring)
ring.extend(item for item in (2, 3))
print(ring, ring == ring.copy(), ring != collections.deque([*ring][:3] + [3.0]), 2.0 in ring, collections.deque(iter("ab"), 0))

counts = collections.Counter({"a": 2**31 - 2, "b": 0.5, "c": 2**62 - 1})
counts.update(["a", "a", "a", "b", "c", 1, 1.0, True, (1, "é"), (1, "é"), *range(2, 9)])
print(counts, attempt(collections.Counter, [1, []]).split()[0])


class Loud(collections.defaultdict):
    def __setitem__(self, key, value):
        super().__setitem__(key, [value])


loud = Loud(int)
print(loud[1], dict(loud), collections.defaultdict(bool)[0], collections.defaultdict(Backward)[0].__class__)

heap = [3, 1.5, 2**70, True, -4]
heapq.heapify_max(heap)
heapq.heappush_max(heap, 7)
print(heapq.heappushpop_max(heap, 2**71), heapq.heapreplace_max(heap, 0), [heapq.heappop_max(heap) for _ in range(6)])


class Meddler:
    def __lt__(self, other):
        heap.clear()
        return False

    __gt__ = __lt__


heap = [1, 2, 3]
print(attempt(heapq.heappush, heap, Meddler()))
heap = [1, 2, 3]
print(attempt(bisect.bisect, heap, Meddler()), attempt(bisect.bisect, [1, 2], 5, 0, 9))
mixed = [1, 2.5, 2**70, 2**71]
bisect.insort(mixed, 2**70 + 1)
bisect.insort_left(mixed, True)
bisect.insort(mixed, 0, 50)
print(mixed)

ring = collections.deque([1, 2, 3, 4])
walk = iter(ring)
print(next(walk), ring.reverse(), list(walk))
rows = itertools.zip_longest(map(int, "1x3"), "abc")
print(next(rows), attempt(next, rows), list(rows))
print(next(itertools.count(True)), next(itertools.count(True, 2)), itertools.count(True, True))
