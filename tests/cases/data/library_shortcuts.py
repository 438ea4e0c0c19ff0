"""The edges of what the library does without roots, copies or slots, each against the long way round."""

import array
import bisect
import collections
import functools
import heapq
import io
import itertools
import math
import operator
import random
import struct
import unicodedata
import zlib

dice = random.Random(15)


def outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def kind(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__


def digest(label, results):
    print(label, zlib.crc32(ascii(list(results)).encode()))


# Text is written in place, with its index, and searched a word at a time.
texts = ["".join(dice.choices(letters, k=size)) for letters in ("ab ", "aé€😀\ud800\udc00 \n\x1c\x85'") for size in (*range(20), 31, 32, 33, 64, 130, 300)]
parts = ["", "a", "é", "ab", "b a", "€😀", "aaaa"]
digest("replace", (text.replace(old, new, limit) for text in texts for old in parts for new in parts for limit in (-1, 0, 2)))
digest("find", ((text.find(part), part in text, text.count(part), text.startswith(part), text.endswith(part)) for text in texts for part in parts))
digest("split", ((text.split(), text.split("a"), text.split("ab"), text.splitlines(), text.strip()) for text in texts))
digest("index", ([joined[at] for at in range(len(joined))] for gap in parts for joined in [gap.join(texts)]))
digest("pad", ((text.center(40, "é")[-8:], text.zfill(9), text.ljust(3), text[::-1], text[5:1:-2], (text * 3)[::7]) for text in texts))
digest("walk", ((list(text), [c for c in text], repr(text)) for text in texts))
codecs = ("latin-1", "utf-16-le", "UTF-16BE")
digest("encode", (outcome(text.encode, codec) for text in (*texts, "aéÿ", "é€😀", "Ā") for codec in codecs))
digest("decode", (outcome(blob.decode, codec) for blob in (b"", b"a\xe9", b"\0\xd8a", b"\xd8\0\0a") for codec in codecs))
digest("reverse", ((text[-2:2:-1], text[3:40], list(reversed(text))) for text in texts))
blobs = [kind(text.encode(errors="ignore")) for kind in (bytes, bytearray) for text in texts]
digest("bytes", ((b + b"x", b.replace(b"a", b"b"), b[::-1], b.join([b, memoryview(b"abcd")[::1]]), b.upper(), list(b)) for b in blobs))
print(outcome("".join, ["a", 1]), outcome(b"".join, [b"a", "b"]), outcome("a".center, 5, "ab"), outcome("a".replace, "b", 1))
print(kind("\ud800".encode), "é".encode("L1"), str(b"\xc3\xa9", "UTF8"), kind(str, b"\xc3\xa9", "ascii"), bytes("é", "utf-16-le"))
print("%s|%d|%s" % (1, -2, "é"), b"%d" % 3, "%s" % True, outcome(operator.mod, "%s %s", 1), outcome(operator.mod, "%(a)s %s", {"a": 1}))
marks = "e\u0301a\u0323\u0307 abc<\u0338é\u1100\u1161ﬁ"
digest("forms", (unicodedata.normalize(form, "".join(dice.choices(marks, k=12))) for form in ("NFC", "NFD", "NFKC") for _ in range(300)))

# Long division has rare corrections, which digits at the extremes bring about.
extremes = [0, 1, 2, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1]
longs = [sum(dice.choice(extremes) << 64 * place for place in range(size)) for size in (1, 2, 3, 4, 5, 17, 25) for _ in range(16)]
longs += [-n for n in longs[::3]] + [2**62, -(2**62), 10**19, 10**38, 10**57 + 1]
digest("long", ((a * b, a - b, b and (a // b, a % b)) for a in longs for b in longs))
digest("bits", ((a & b, a | b, a ^ b) for a in longs for b in (*longs[::5], True)))
digest("shifts", ((n << count, n >> count) for n in longs for count in (0, 1, 63, 64, 65, 128, 1535, 1536, 5000)))
digest("digits", ((str(n), -n, ~n, kind(float, n), hex(n), oct(n), bin(n), f"{n:x}") for n in longs))
edges = [0, 1, -1, 127, 128, -128, -129, 255, 256, 2**31, 2**62 - 1, -(2**62), 2**63 - 1, -(2**63), 2**64 - 1]
orders = [(order, signed) for order in ("big", "little") for signed in (False, True)]
digest("to_bytes", (kind(n.to_bytes, size, order, signed=signed) for n in edges for size in (1, 2, 8, 16, 17) for order, signed in orders))
digest("from_bytes", (int.from_bytes(b"\xfe\x01\x80\0\0\0\0\xff\x90"[:size], order, signed=signed) for size in range(10) for order, signed in orders))
operators = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.xor]
digest("operators", (kind(operate, a, b) for operate in operators for a in (*edges, 1.5, True) for b in (*edges, 1e300)))
digest("struct", (kind(lambda: struct.unpack(order + code, struct.pack(order + code, n))) for order in "<>" for code in "bBhHiIqQdf?" for n in edges))
print(len({struct.calcsize(f"{count}x") for count in range(200)}), struct.pack(b"2s3p", b"abc", b"abc"), kind(struct.pack, "s", 1))
digest("array", (kind(lambda: list(array.array(code, [1, n]))) for code in "bBhHiIqQdf" for n in (*edges, 0.5, 1e300)))

# Sorting.
for items in (
    [0.0, -0.0, 1e300, -1.5, -math.inf, 0.0, -2.5],
    ["abcdefgh", "abcdefgh\0", "abcdefg", "a\0", "a", "é", "", "abcdefghb"],
    [(True, 1.5, "b"), (False, 2.5, "a"), (True, 1.5, "a"), (True, -0.0, "z"), (True, 0.0, "z")],
    [(1, (2, (3,))), (1.0, (2, (2,))), (True, (2,)), (1,)],
    [(1, None), (1, None), (0, None)],
    [(1, None), (1, 2)],
    [2**53 + 1, 2.0**53, 2**53, True],
):
    print(outcome(sorted, items), outcome(sorted, items, reverse=True), kind(min, items), kind(heapq.nsmallest, 2, items))
print(sorted("bAaB", key=str.lower, reverse=True), (math.nan,) <= (math.nan,), (float("nan"),) <= (float("nan"),))
print([search([1, 2, 2, 2**70, 2**71], x) for search in (bisect.bisect_left, bisect.bisect) for x in (2, 2.5, 2**70)], kind(bisect.bisect, [1], 2, 0, 5))

# Iterators that are drained in place.
table = dict.fromkeys(range(600))
del table[0], table[300], table[301]
for source in (table, table.items(), table.values(), set(table), reversed(list(table)), zip(list(table), "ab"), enumerate(list(table))):
    digest("list", source)
sources = (range(3), "ab€", [1, 2, 3, 4], {1: 2, 3: 4}, {1: 2}.items(), b"abcde", ())
for a, b in itertools.product(sources, repeat=2):
    a, b = iter(a), iter(b)
    print(zlib.crc32(ascii([list(zip(a, b)), list(enumerate(a)), [pair for pair in enumerate(b)]]).encode()) % 1000, end=" ")
print(list(zip(*[iter([1, 2, 3, 4, 5, 6, 7])] * 3)), list(reversed((1, 2))), kind(list, zip([1], [2], [], strict=True)))
print({1: []}.items() == {1: []}.items(), {1: 2}.items() != {1: 3}.items(), {1: 0, 2: 0}.keys() & {2.0}, {1: 0}.keys() <= {1: 0}.items())
numbers = iter([1, 2, 3, 4, 5])
print(dict(zip(numbers, numbers)), dict(enumerate("ab")), dict.fromkeys([1, 1.0, True, (1,)], 2), [None] * 0, (1,) * 3, [1] * -1)
print(outcome(dict, [(1, 2), "ab", (1, 2, 3)]), outcome(dict, zip([1, []], [1, 2])), len(dict(zip(list(range(999)), list(range(999))))))
growing = {(1, 2): 0, (3, 4): 0}
print(outcome(growing.update, iter(growing)))
values = array.array("q", [1, 2**62, 3])
print(sum(values), [n for n in values if values.pop() or True], math.fsum([1e100, 1.0, -1e100]), outcome(math.fsum, [1e308] * 2 + [1.0]))
print(list(itertools.starmap(pow, zip([2, 3], [62, 2]))), list(itertools.zip_longest([1, 2], "a")), [key for key, _ in itertools.groupby([1, 1.0, 2])])


class Like:
    def __init__(self, number):
        self.number = number

    def __hash__(self):
        return self.number

    def __eq__(self, other):
        return self.number == other


base = set(range(0, 9000, 3))
for other in (set(range(50)) | {Like(300)}, [*range(20), Like(30), 33], dict.fromkeys(range(7000))):
    changes = (set.union, set.intersection, set.difference, set.symmetric_difference)
    digest("sets", [[hash(key) for key in change(base, other)] for change in changes] + [base.isdisjoint(other), base.issuperset(other)])
same = {1, 2}
same ^= same
counts = collections.Counter({"a": 2**62 - 1, "b": 0.5})
counts.update(["a", "b", "c", Like(1), 1])
print(same, list(counts.values()), [collections.defaultdict(factory)[0] for factory in (int, list, dict, set, bool, frozenset)])
ring = collections.deque([1, 2], 4)
ring.extendleft(range(9))
print(ring, list(reversed(ring)), collections.deque([1, 2], 0), functools.partial(lambda a, b=0: a - b, 5)(b=1))
stream = io.BytesIO()
print([stream.write(b"x" * size) for size in (0, 1, 3, 7, 16, 128, 129)], len(stream.getvalue()))
stream = io.StringIO()
print([stream.write(text) for text in ("a", "é", "€\n", "", "b" * 129)], stream.tell(), stream.seek(2), stream.write("c"), stream.getvalue()[:5])
print(math.factorial(0), math.factorial(35), math.perm(2**64 - 1, 2), math.comb(40, 20), list(zip([1, 2], (3, 4), [5])), list(zip()))
counter = itertools.count(2**62 - 2)
print([next(counter) for _ in range(3)], operator.attrgetter("real", "imag.real")(1), kind(operator.itemgetter(2), [1]), operator.itemgetter(-1)((1, 2)))
digest("ways", (kind(math.comb, n, k) for n in (-1, True, *range(70), 2**61, 2**70) for k in (-1, 0, 1, 2, 31, 69)))
print([math.factorial(n) for n in (True, 20, 21)], [kind(math.isqrt, n) for n in (-1, 0, True, 2**62 - 1, 2**63)])
print(list(itertools.batched([1, 2, 3, 4, 5], 2)), kind(list, itertools.batched((1, 2, 3), 2, strict=True)))
