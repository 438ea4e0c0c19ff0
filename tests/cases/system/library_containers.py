# itertools, collections, heapq, bisect, operator and functools.
import bisect
import copy
import functools
import heapq
import operator
import pickle
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from itertools import *


def show(source):
    """Prints what each line evaluates to, or raises."""
    for line in filter(None, source.splitlines()):
        try:
            outcome = repr(eval(line))
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        print(line, "->", outcome)


def after(container, statement):
    exec(statement, globals(), {"x": container})
    return container


@functools.lru_cache(maxsize=2)
def cached(n, scale=1):
    return n * scale


class Holder:
    add = operator.add

    @functools.cache
    def twice(self, n):
        return n * 2


Pair = namedtuple("Pair", "left right")
show("""
(list(islice(count(1, 0.5), 3)), count(2), count(1, 2), list(islice(cycle("ab"), 5)), list(cycle("")), repeat(1, 2))
(list(chain("a", [], "bc")), list(chain.from_iterable(["ab", "c"])), list(compress("abc", [1, 0, 1])))
(list(accumulate([1, 2, 3])), list(accumulate([2, 3], operator.mul, initial=10)), list(starmap(pow, [(2, 3)])))
[list(tool(bool, [1, 0, 2])) for tool in (takewhile, dropwhile, filterfalse)]
[list(islice(range(9), *bounds)) for bounds in [(3,), (None,), (2, None), (1, 8, 3), (5, 2), (0,)]]
[list(after(iter(range(9)), f"list(islice(x, {bounds}))")) for bounds in ["3", "5, 2", "1, 5, 3"]]
islice("", -1)
(list(batched("abc", 2)), list(pairwise("abc")), list(zip_longest("ab", "c", fillvalue=0)), list(zip_longest()))
list(batched("abc", 2, strict=True))
([(k, list(g)) for k, g in groupby("aAbba", str.lower)], [list(g) for _, g in list(groupby("aab"))])
[list(reader) for reader in tee(iter("abc"), 3)]
(list(product("ab", range(2))), list(product("a", repeat=0)), list(product("a", "")), len(list(product("ab", repeat=3))))
(list(permutations(range(4), 2)), list(permutations("abc"))[3], list(permutations("a", 2)), list(permutations("ab", 0)))
(list(combinations(range(4), 3)), list(combinations("a", 2)), list(combinations_with_replacement("ab", 3)))
after(deque("abc"), "x.appendleft(1); x.rotate(2); x.extendleft('xy'); x.insert(2, 0); del x[1]; x.remove('a'); x.reverse()")
after(deque(range(99), 3), "x.append(x.popleft()); x.appendleft(0); x[-1] = 7; x *= 2")
after(deque(range(999)), "while len(x) > 3: x.popleft()")
after(deque("ab"), "[x.pop() for _ in x]")
(deque("ab") + deque("c"), deque("ab") < deque("b"), list(reversed(deque("ab"))), deque("aba").index("a", 1))
(pickle.loads(pickle.dumps(deque("ab", 5))), copy.copy(deque([1])), after(deque(), "x.append(x)"), deque("aa").count("a"))
deque().pop()
deque("a")[1]
deque("a").remove(1)
deque("a").index(1)
(after(defaultdict(list, a=[]), "x[1].append(2)"), copy.deepcopy(defaultdict(int, {1: 2})), {0: 0} | defaultdict(int))
defaultdict()[1]
(Counter("abracadabra").most_common(2), after(OrderedDict(a=1, b=2), "x.move_to_end('a')"), Pair(1, 2)._replace(left=0))
after(Pair(1, 2), "x.left = 0")
after([5, 3, 8, 1, 9, 2], "heapq.heapify(x); heapq.heappush(x, 4); heapq.heappop(x); heapq.heappushpop(x, 7)")
(heapq.nsmallest(2, [5, 3, 8]), heapq.nlargest(2, [5, 3, 8]), list(heapq.merge([1, 3], [2])))
heapq.heappop([])
(bisect.bisect([1, 2, 2, 3], 2), bisect.bisect_left(range(9), 8, key=lambda n: 2 * n), after([1, 3], "bisect.insort(x, 2)"))
(operator.itemgetter(1, -1)("abc"), operator.attrgetter("real.imag")(3), operator.itemgetter("a"), Holder().add(1, 2))
(operator.mod(7, 4), operator.index(True), operator.iadd([1], "a"), operator.length_hint(iter([1])), operator.neg(1))
([cached(n) for n in (1, 2, 1, 3, 1, 2)], cached(2, scale=3), cached.cache_info(), cached.__name__, Holder().twice(2))
(functools.reduce(operator.sub, [1, 2, 3]), functools.reduce(max, [], 0), functools.partial(pow, 2)(3))
functools.reduce(max, [])
(nested := functools.partial(functools.partial(pow, functools.Placeholder, 2), mod=5), nested(3), copy.copy(nested)(4, mod=7))
functools.partial(pow, functools.Placeholder, 2)()
""")
