"""What is written straight into a new object, at the sizes where the way of doing so changes."""

import itertools
import random
import types
import zlib

dice = random.Random(5)


def digest(*values):
    return zlib.crc32(ascii(values).encode())


for size in [0, 7, 505, 511, 512, 513, 519, 520, 4099, 70001]:
    raw = dice.randbytes(size)
    array = bytearray(raw)
    array += raw[:9]
    array.resize(len(array) + 11)
    print(
        size,
        digest(raw + b"xyz", b"x" + raw, array, array + raw, raw.hex()[1:], raw.hex().partition("0")),
        raw == bytes(array[:size]),
    )

for size in [0, 8, 9, 21, 22, 31, 32, 64, 65, 5000]:
    items = [str(n) for n in range(size)]
    table, members = dict.fromkeys(items, items[:1]), set(range(size))
    copies = [
        items.copy(),
        items[1:],
        tuple(items)[:-1],
        table.copy(),
        {**table, "z": 1},
        members.copy(),
        members ^ {1, -1},
    ]
    del items, table, members
    copies[3]["new"] = copies[5].add(-5)
    print(size, digest(copies))

# The order of a small set depends on every table that it has had.
orders = []
for size in list(range(12)) * 40:
    keys = [
        dice.choice([dice.randrange(-9, 70), dice.randrange(9) * 1.0, 2**61 + dice.randrange(9)]) for _ in range(size)
    ]
    orders += [set(keys), set(keys) - {1, 2}, set(range(40)) & set(keys), frozenset(set(keys)), set(keys) ^ {3, 64}]
print(digest(orders))

# Text that is not ASCII has an index, and is reversed and encoded a block at a time.
for alphabet in ["abcdefghijklmnoé", "é", "a€", "😀", "abcé€😀\ud800", "\ud7ff\U0010ffff\x80a"]:
    for size in [*range(70), 95, 96, 97, 128, 1100]:
        letters = dice.choices(alphabet, k=size)
        text = "".join(letters)
        assert [text[at] for at in range(size)] == letters and text[::-1] == "".join(reversed(letters))
        assert text[size // 3 :][-1:] == text[-1:] and text[size:] == ""
        for encoding in ["utf-16", "utf-16-be"]:
            assert text.encode(encoding, "surrogatepass").decode(encoding, "surrogatepass") == text
    print(digest(text.encode("utf-16-le", "replace"), text.encode("cp1252", "replace"), text.encode("cp037", "ignore")))
for encoding in ["cp1252", "cp037", "koi8-r"]:
    text = bytes(range(256)).decode(encoding, "ignore")
    print(digest(text, text.encode(encoding), (text * 5).encode(encoding), text.encode(encoding).decode(encoding)))

edges = [0, 1, 2**62, 2**63, 2**64 - 1, 2**64, 2**127, 2**128 - 1, 2**128, 2**192 - 1, 2**192 + 5, 2**2000 - 1]
edges += [-n for n in edges]
print(digest([(a + b, a - b, a * b, a + b - b == a, hash(a - b), (a - b).bit_length()) for a in edges for b in edges]))
print(sum([2**53 + 1, 0.5]), sum([0.5, 2**62 - 1]))

for seed in [0, 1, -7, 2**32, "text", 3**20000]:
    generator = random.Random(seed)
    state = generator.getstate()
    numbers = [generator.getrandbits(32) for _ in range(1300)]
    print(digest(state), digest(numbers), digest(generator.getstate()))
    generator.setstate(state)
    assert generator.getrandbits(32) == numbers[0]

# One short input leaves nothing behind for the next.
for level, bits in [(-1, 15), (-1, 15), (0, 15), (9, -9), (9, -9), (1, 31), (1, 31)]:
    raw = dice.randbytes(20) * dice.randrange(50)
    packed = zlib.compress(raw, level, bits)
    assert packed == zlib.compress(raw, level, bits) and zlib.decompress(packed, bits) == raw

space = types.SimpleNamespace(a=1)
attributes = vars(space)
space.__init__({"b": 2}, c=3)
print(space, attributes is vars(space))


def cut(string, start, stop, step):
    return string[start:stop:step]


def assign(items, start, stop, step, new):
    items[start:stop:step] = new
    return items


ends, outcomes = [None, -99, -2, 0, 1, 35, 2**62 - 1], []
for start, stop, step in itertools.product(ends, ends, [None, 1, -1, 3, 0, -(2**62)]):
    for action, *operands in [(cut, "aé€" * 14), (cut, b"abc"), (cut, bytearray(40)), (assign, [1, 2, 3], "x")]:
        try:
            outcomes.append(action(operands[0], start, stop, step, *operands[1:]))
        except ValueError as error:
            outcomes.append(str(error))
print(digest(outcomes))

# These letters share their last bytes.
for text in ["é©ĩ\u2029éé" * count + "\U0001f629\x85\xa0\u1680x\xa1" for count in (0, 1, 40)]:
    letters = "é©ĩ\u2029\U0001f629ѩ"
    print(digest([(text.find(c), text.count(c), text.split(c), text.replace(c, "e")) for c in letters], text.split()))
print(b"\xa9\xc3\xa9\xa9".split("é".encode()), bytearray(b"ab").translate(bytes(range(256))[::-1]), int("19" * 12, 11))
