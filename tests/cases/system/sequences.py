# Lists, tuples, ranges, slices and their iterators.
import copy
import pickle


def show(source):
    """Prints what each line evaluates to, or raises."""
    for line in filter(None, source.splitlines()):
        try:
            outcome = repr(eval(line))
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        print(line, "->", outcome)


def after(items, statement):
    exec(statement, {"x": items})
    return items


def rest(iterator):
    next(iterator)
    return iterator.__length_hint__(), list(pickle.loads(pickle.dumps(iterator))), list(iterator)


class Squares:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return range(3)[index] ** 2


class Watched(list):
    def __iter__(self):
        self.append("iter")
        return iter(())

    def __len__(self):
        self.append("len")
        return 0


class Point(tuple):
    def __init__(self, items, label=None):
        self.label = label


show("""
[1, 2, 3][5]
list("abc")["a"]
(1, 2, 3)[10**30]
[0] * 10**12
[0] * 10**30
([1, 2] * 3, 2 * (1,), [1] * -1, (1, 2) + (3,))
[1] + (2,)
(list(range(9))[7:1:-2], (1, 2, 3)[::-1], [1, 2][5:], (1, 2, 3)[-10**30:10**30])
list(1, 2)
list(x=1)
tuple(1)
after(Watched(), "list(x); tuple(x); sorted(x)")
Point([1, 2], label="p").label
after([0, 1, 2, 3, 4], "x[1:3] = 'abc'")
after([0, 1, 2, 3, 4], "x[3:1] = x")
after([0, 1, 2, 3, 4], "x[::-2] = 'abc'")
after([0, 1, 2, 3, 4], "x[::2] = 'a'")
after([0, 1, 2, 3, 4], "x[1:2] = 3")
after([0, 1, 2, 3, 4], "del x[::-2]")
after([0, 1, 2, 3, 4], "del x[7]")
after([0, 1], "x *= 3; x += 'a'; x.extend(x); x.insert(-99, 7); x.insert(99, 8); x.remove(1); x.reverse()")
after([0], "x.append(x); x.append((x,))")
[].pop()
[1].pop(3)
[1].remove(2)
[1].index(2)
(1,).index(2)
([1, 2, 1].index(1, 1), (1, 2, 1).index(1, -1, 10**30), [1, 1.0, True].count(1))
([1, 2] < [1, 3], (1,) < (1, 0), [1] == (1,), [[1]] >= [[1]], (float("nan"),) == (float("nan"),))
[1] < ["a"]
(hash((1, 2.5, None, (3,))), hash(()))
hash((1, []))
sorted([3, 1.5, True, -0.0, 0, 2**70])
sorted(["b", "A", "a", "B"], key=str.lower, reverse=True)
sorted([(n * 37 % 11, -n) for n in range(200)]) == [(k, -n) for k in range(11) for n in range(199, -1, -1) if n * 37 % 11 == k]
sorted([{1}, {2}, {1, 2}, set()])
sorted([2.0, float("nan"), 1.0, 0.5])
sorted([1, "a"])
after([2, 1], "x.sort(key=lambda n: x.append(n) or n)")
(range(5), range(1, 9, 3), len(range(9, 0, -2)), range(10)[2:8:3], range(10)[::-1], range(5)[-1])
(range(0) == range(4, 2), range(1, 2, 5) == range(1, 3, 7), hash(range(3)) == hash(range(0, 3)))
(4 in range(0, 9, 2), 5 in range(0, 9, 2), 4.0 in range(9), range(9, 0, -3).index(3), range(3).count(True))
(range(2**70, 2**71, 2**69)[1], list(reversed(range(2**64, 2**64 + 3))), 2**80 in range(2**81), bool(range(2**99)))
len(range(2**70))
range(1, 2, 0)
range(1.0)
range()
range(3)[3]
range(3).index(7)
(slice(1, 2), slice(None, None, -1).indices(5), slice(-9, 2**70).indices(2**65), slice(1) < slice(2))
(copy.deepcopy(slice([1], 2)), pickle.loads(pickle.dumps(range(1, 9, 2))), {slice(1): 2}[slice(1)])
[rest(i) for i in (iter([1, 2, 3]), iter((1, 2)), reversed([1, 2, 3]), reversed((1, 2)), iter(range(4)), iter(Squares()))]
[type(i).__name__ for i in (iter([]), iter(()), reversed([]), reversed(()), iter(range(1)), iter(range(2**70)))]
(list(reversed(Squares())), list(enumerate("ab", 2**63 - 1)), list(zip("ab", range(5))), list(zip()))
reversed({1})
(list(zip(*[iter([1, 2, 3, 4, 5])] * 2)), list(zip([1, 2], (3,))), list(enumerate([7, 8], 2**31 - 2)))
list(zip("a", "b", "cd", strict=True))
list(map(pow, [2, 3], [4], strict=True))
(list(filter(None, [0, 1, "", "a"])), list(iter([3, 2, 1].pop, 3)), list(copy.copy(map(abs, [-1]))))
(list[int], tuple[int, ...], dict[str, list[int]], enumerate[int])
""")
