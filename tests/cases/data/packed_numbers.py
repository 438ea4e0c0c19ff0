"""`struct`, `array`, `math` and `decimal`, on either side of the limits of their quick paths."""

import array
import copy
import decimal
import itertools
import math
import pickle
import struct
import zlib


def attempt(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error).__name__


def summary(values):
    return zlib.crc32(repr(list(values)).encode())


class Flusher:
    def __index__(self):
        struct._clearcache()
        return 7


print(struct.pack("<hBq3s", Flusher(), 1, -2, b"abcd"), struct.unpack("2x", b"ab"), struct.pack(b"!H", 258))
print(summary(struct.unpack(f">{n}H", struct.pack(f">{n}H", *range(n))) for n in [*range(250), *range(250)]))
print(struct.calcsize("bi" * 200), attempt(struct.pack, "y", 1), attempt(struct.pack, "b", 128), attempt(struct.pack, "f", 1e300))
packer = struct.Struct("<i")
packer.__init__(">h")
print(packer.size, packer.pack(1))

numbers = array.array("h", [1, Flusher(), -3])
walker = iter(numbers)
print(next(walker), list(copy.copy(walker)), list(pickle.loads(pickle.dumps(walker))), numbers.append(4), list(walker))
print(numbers.append(5), list(walker), attempt(numbers.fromlist, [1, 2**20]), numbers.tolist())
walker = iter(numbers)
print(next(walker), numbers.clear(), list(walker), array.array("w", ["é", "a"]).tolist(), array.array("Q", (2**64 - 1,)).tolist())

print(summary((math.comb(n, k), math.perm(n, k)) for n in range(75) for k in range(77)), summary(map(math.factorial, range(600))))
print(math.comb(2**62 - 1, 1), math.comb(2**62 - 1, 2), math.perm(2**62 - 1, 0), math.comb(True, Flusher()), attempt(math.comb, 1, -1))
print(math.isqrt(2**62 - 1), math.isqrt(2**64), attempt(math.isqrt, 4.0), math.lcm(2**61 - 1, 2**61), math.lcm(0, 5), math.lcm(5, 0), math.lcm(-4, 6))
print(math.fsum([1e100, 1.0, -1e100, 1e-100] * 3), math.prod([2**40, 2**40, 0.5]), math.dist([0, 3], iter([4.0, 0])), attempt(math.dist, [1], []))

texts = "0 -0 0E+3 0E-9 1 -1.005 2.5 999.9995 1234567.891 -1E+5 1E-7 9007199254740993 123456789012345678901234567890.5 1E+60 1E-400 1.2300 -500 Inf NaN"
values = [decimal.Decimal(text) for text in texts.split()]
specs = "f F .0f .2f ,.2f +,f 12.3f <12.1f *^+15,.1f >>9f 012.2f z.1f #.0f =+9.1f é>9.1f .40f -.1f .f e .2%".split() + ["", " .1f"]
powers = []
for rounding in decimal.ROUND_HALF_EVEN, decimal.ROUND_FLOOR, decimal.ROUND_UP:
    with decimal.localcontext(rounding=rounding, prec=6) as context:
        print(summary(attempt(format, value, spec) for value in values for spec in specs))
        context.clear_traps()
        pairs = list(itertools.product(values, [*values, 7, -3]))
        print(summary((a // b, a % b, b // a, b % a) for a, b in pairs))
        print(summary((value.normalize(), value.to_integral_value(), value.to_integral_value("ROUND_DOWN")) for value in values))
        print(summary(divmod(a, b) for a, b in pairs))
        for value, count in itertools.product(values[:7] + values[8:], [0, 1, 2, 3, 7]):
            context.clear_flags()
            powers.append((value**count, [bool(context.flags[signal]) for signal in (decimal.Inexact, decimal.Rounded)]))
print(summary(powers), decimal.Decimal("1.05") ** 30, pow(values[4], 2, 5), 2 ** values[4], decimal.Decimal(-1) ** (2**70 + 1))
print([float(value) for value in values], attempt(lambda: values[4] % 0), f"{values[8]:,.2f}")
