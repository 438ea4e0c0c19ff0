"""Operations that have a quick way for plain operands agree with CPython on both sides of its conditions."""

import binascii
import hashlib
import random
from collections import defaultdict, namedtuple

chance = random.Random(15)


def show(name, values):
    print(name, hashlib.sha256(ascii(list(values)).encode()).hexdigest()[:24])


def attempt(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__


edges = [0, 1, 2**62, 2**63, 2**64 - 1, 2**64, 2**128 - 1, 2**128, 2**192 - 1, 2**192, 3 * 2**192, 2**2500 - 1]
numbers = edges + [chance.getrandbits(bits) for bits in (60, 64, 100, 128, 129, 190, 192, 193, 200, 260, 2500, 2510)]
numbers += [-number for number in numbers]
show("integers", ((a + b, a - b, a * b, b and a // b) for a in numbers for b in numbers))
show("near quotients", ((b * q + d) // b for b in numbers if b for q in (1, 9, 2**40) for d in (-1, 0, 1)))

for alphabet in "ab", "a" * 40 + "é", "aé€😀\ud800":
    texts = ["".join(chance.choices(alphabet, k=length)) for length in (0, 1, 31, 32, 33, 64, 200)]
    grown = texts[-1] * 30
    for piece in texts:
        grown += piece
    texts.append(grown)
    show("characters", ([text[at] for at in range(-len(text), len(text), 1 + len(text) // 300)] for text in texts))
    show("slices", (text[at : at + 37] + str(text.find("b", at)) for text in texts for at in range(0, 210, 7)))
    show("lists of text", (list(text) + text.split("a") for text in texts))

table = {number: str(number) for number in range(40)}
for number in range(0, 40, 3):
    del table[number]
sources = [table, table.values(), table.items(), set(table), range(9, -9, -4), range(0), b"abc", reversed([1, 2, 3])]
show("lists", ([0, *source] for source in sources))
show("reversals", (items[a:b:-1] for items in ([], [1], [1, 2, 3, 4], (1, 2, 3, 4)) for a in (None, -9, -1, 0, 2, 9) for b in (None, -9, -4, -1, 0, 2, 9)))
show("merges", ({**a, **b} for a in ({}, table, {1.0: 1, True: 2}) for b in ({}, table, {1: 3, 2.0: 4})))
small = [set(chance.sample(range(50), count)) for count in (0, 1, 5, 20, 45)] + [{1.0, 2.5, (1, 2), frozenset({3})}]
show("sets", ((list(a & b), list(a - b), a <= b, a == b) for a in small for b in small))
rows = [(chance.randrange(3), chance.choice(["a", "é", "z"]), chance.randrange(-2, 2)) for _ in range(60)]
show("sorts", (attempt(sorted, items, reverse=True) for items in (rows, rows + [(1,)], rows + [(1, 2, 3)], [(), ()])))

Point = namedtuple("Point", "x y")


class Loose(Point):
    def __eq__(self, other):
        return True

    def __hash__(self):
        return 1


nested = Point(1, 2)
for _ in range(70):
    nested = Point(nested, 0.5)
nan = float("nan")
keys = [Point(1, 2), (1, 2), (1.0, 2), (True, 2), Loose(3, 4), (Loose(1, 1), b"a"), (0.0,), (-0.0,), nested, tuple(nested)]
show("keys", [hash(key) for key in keys[:5] + keys[6:]] + [(a == b, a != b, a in {b: 0}) for a in keys for b in keys])
print([nan] == [nan], [nan] == [float("nan")], [1, 2.0] == [True, 2], [1, 2] < [1, 2, 0], [b"a"] == [b"a"])
counts = defaultdict(int)
for key in keys:
    counts[key] += 1
print(list(counts.values()), "a,b,c".split(",", maxsplit=1), max([1, -2], key=abs), f"{1.5:>6.2f}|{'a':^3}")

codes = [b"", b"YQ==", b"YR==", b"YQ", b"YQ==YQ==", b"Y Q==\n", b"=YQ==", b"YWJj"]
print([attempt(binascii.a2b_base64, code, strict_mode=strict) for code in codes for strict in (False, True)])
print([attempt(binascii.a2b_hex, code) for code in ("", "0aFf", "0x0a", "0X0a", "0", "0g")], b"\0\xff".hex())
