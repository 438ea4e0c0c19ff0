"""Integers on both sides of each change of representation."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001

EDGES = [0, 1, -1, 7, -7, 2**62 - 1, 2**62, -(2**62) - 1, 2**63, -(2**63), 2**64 + 3, -(10**30)]


class Count(int):
    pass


class Index:
    def __index__(self):
        return 3


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
[(a + b, a - b, a * b, a & b, a | b, a ^ b) for a in EDGES[5::2] for b in EDGES[2::3]]
[(divmod(a, b), a // b, a % b, a / b) for a in EDGES[4::2] for b in EDGES[2::2]]
[(a << 65, a >> 1, a >> 200, -a, ~a, abs(a), hash(a), a.bit_length(), a.bit_count()) for a in EDGES]
[(a + b, a - b, a * b, a ^ b, a // b, a % b, a << 63, a >> 64) for a in (2**62, 2**64 - 1, 2**127 + 1) for b in (1, 2**64 - 1)]
sorted(EDGES + [2.0**63, -1e30, 0.5])
2**63 + 1 > 2.0**63
10**400 < float("inf")
10**400 / 10**399
1 / 10**323
3 / 10**324
10**400 / 1
0 / -(10**30)
1 // 0
1 % 0
1 / 0
divmod(1, 0)
0**-1
1 << -1
1 << 10**30
0 << 10**30
-1 >> 10**30
2**-2
(-1) ** (10**30 + 1)
0**0
pow(3, 200, 1000)
pow(3, -1, 7)
pow(2, -1, 4)
pow(-3, 5, -7)
pow(5, 0, 1)
pow(2, 3, 0)
pow(7, 2**70, 2**80 + 1)
round(25, -1), round(35, -1), round(-25, -1), round(5, -30), round(True), round(7, 2)
int(" -1_000 "), int("0x_ff", 0), int("0b11", 16), int("z", 36), int("00", 0), int("\u0663\u0664"), int(b"12"), int(3.9), int(Index())
int("1__0")
int("010", 0)
int("")
int("1.5")
int(b"x")
int(None)
int(1, 10)
int("1", 1)
int(base=2)
int("- 1")
int("0x", 16)
int("9" * 4301)
str(10**4300)
len(str(10**4299))
len(hex(10**5000))
int(float("nan"))
int(float("inf"))
int(1e22)
float(10**400)
(258).to_bytes(3), (-2).to_bytes(2, "little", signed=True), (0).to_bytes(0), (-128).to_bytes(1, signed=True)
(256).to_bytes()
(-1).to_bytes(1)
(128).to_bytes(1, signed=True)
(1).to_bytes(1, "middle")
(1).to_bytes(-1)
int.from_bytes(b"\xff\x00", signed=True), int.from_bytes([1, 2], "little"), int.from_bytes(b""), bool.from_bytes(b"\2")
int.from_bytes(3)
True & True, True | 2, True ^ True, True + True, -True, True.real, bool([]), bool("a"), repr(False)
int.__new__(bool)
type(Count(5) + 1), type(+Count(5)), Count("7"), Count(2**70).__getnewargs__(), hash(Count(9)), Count(3) == 3, {3: 1}[Count(3)]
(6).as_integer_ratio(), (6).numerator, (6).denominator, (6).imag, (6).is_integer(), (1).__add__(1.0), (2).__rpow__(3)
""")
