"""Decimal arithmetic, its flags and its traps, on both sides of the limits of the native paths.

With the arguments SEED and COUNT it prints every random trial, for comparing with CPython line by line.
"""

import copy
import decimal
import operator
import pickle
import random
import sys
import zlib
from decimal import Context, Decimal, localcontext
from fractions import Fraction

ROUNDINGS = sorted(name for name in dir(decimal) if name.startswith("ROUND_"))
SIGNALS = [
    getattr(decimal, name)
    for name in "Clamped DivisionByZero Inexact InvalidOperation Overflow Rounded Subnormal Underflow".split()
]
OPERATIONS = {
    **{name: getattr(operator, name) for name in "add sub mul truediv eq ne lt le gt ge".split()},
    "reflected": lambda a, b: (b + a, b - a, b * a, b / a),
    "exact quotient": lambda a, b: a * b / b,
    "cancel": lambda a, b: (a - a, a + -a, a == a * Decimal("1.00")),
    "unary": lambda a, b: (-a, +a, abs(a), bool(a)),
    "quantize": lambda a, b: a.quantize(b),
    "quantize up": lambda a, b: a.quantize(b, rounding=decimal.ROUND_HALF_UP),
    "round": lambda a, b: (round(a), int(a)),
    "places": lambda a, b: (round(a, 2), round(a, -1)),
    "hash": lambda a, b: a.is_nan() or hash(a),
    "text": lambda a, b: (str(a), a.to_eng_string(), tuple(a.as_tuple()), Decimal(str(a))),
    "sum": lambda a, b: sum([a, b, a]),
    "context": lambda a, b: decimal.getcontext().divide(a, b),
    "general": lambda a, b: (a.fma(b, a), a.normalize(), a % b),
}


def number(rng):
    if rng.random() < 0.03:
        return Decimal(rng.choice(["NaN", "-NaN12", "sNaN", "Inf", "-Inf"]))
    alphabet = rng.choice(["0123456789", "0123456789", "9", "0", "05", "0001", "49"])
    digits = "".join(rng.choices(alphabet, k=rng.choice([1, 1, 2, 3, 5, 9, 19, 20, 28, 37, 38, 39, 45])))
    point, reach = rng.randint(0, len(digits)), rng.choice([0, 0, 3, 12, 60])
    return Decimal(f"{rng.choice(['', '-', '+'])}{digits[:point]}.{digits[point:]}e{rng.randint(-reach, reach)}")


def trial(rng):
    context = Context(
        prec=rng.choice([1, 2, 3, 9, 16, 28, 28, 36, 37, 38, 39, 60]),
        rounding=rng.choice(ROUNDINGS),
        Emin=-rng.choice([0, 9, 40, 999999, 999999]),
        Emax=rng.choice([60, 70, 999999]),
        capitals=rng.randrange(2),
        clamp=rng.randrange(2),
        traps=[rng.choice(SIGNALS)] if rng.random() < 0.3 else [],
    )
    name, a = rng.choice(list(OPERATIONS)), number(rng)
    b = number(rng) if rng.random() < 0.8 else rng.choice([0, 1, -7, True, 1000, -(2**63), 2**63, 10**40])
    with localcontext(context) as context:
        try:
            result = OPERATIONS[name](a, b)
            # The C module sets every flag before it raises, and the Python one stops at the first trap.
            result = repr(result), [signal.__name__ for signal in SIGNALS if context.flags[signal]]
        except (ArithmeticError, ValueError, TypeError) as error:
            result = "raises", [signal.__name__ for signal in SIGNALS if context.traps[signal] and isinstance(error, signal)]
    return f"{name} {a} {b} {context.prec} {context.rounding} {context.Emin} {context.Emax} {context.clamp}: {result}"


if len(sys.argv) == 3:
    rng = random.Random(int(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        print(trial(rng))
    sys.exit()

for seed in range(5):
    rng = random.Random(seed)
    print(zlib.crc32("\n".join(trial(rng) for _ in range(200)).encode()))

for text in ["", ".", "-", "1e", "e1", "1e+-1", "1.2.3", "+-1", "1.", ".5", "-0", " 1_0 ", "١٢", "1E+3", "1e-7", "1e99999999999"]:
    try:
        print(repr(text), repr(Decimal(text)))
    except decimal.InvalidOperation:
        print(repr(text), "is invalid")
print(Decimal(), Decimal(value=3), Decimal(0.5), Decimal((1, (1, 2), -1)), Decimal(2**128), Decimal(str(2**128 - 1)) + 1)
for rounding in ROUNDINGS:
    print(rounding, *(Decimal(text).quantize(1, rounding) for text in "0.5 1.5 2.5 -2.5 5.1 -0.1 9.99".split()))
print(Decimal("1e999999") > Decimal("1e-999999"), Decimal("1e50000") + 1)
print(Decimal("0.5") == Fraction(1, 2), Decimal("0.5") == 0.5, Decimal(1) == "1", {Decimal("-1.0"): "found"}[-1])


class Money(Decimal):
    def __radd__(self, other):
        return "reflected"


price = Money("1.50")
price.currency = "EUR"
print(type(price * 2).__name__, Decimal(1) + price, price.currency, type(copy.copy(price)).__name__, f"{price:>8.1f}")
print(repr(pickle.loads(pickle.dumps(Decimal("-1.50")))), Decimal.__module__, Decimal.__name__)

with localcontext() as context:
    context.clear_flags()
    context.prec = 3
    print(Decimal(2) / 3, bool(context.flags[decimal.Inexact]))
    context.traps[decimal.Inexact] = True
    try:
        Decimal(2) / 3
    except decimal.Inexact:
        print("trapped")

# A context's attributes, copies and operations.
import decimal as _d

mine = _d.Context(prec=4, rounding=_d.ROUND_UP, traps=[_d.Overflow])
other = mine.copy()
print(mine.divide(1, 3), mine.add(_d.Decimal("1.23456"), 1), mine.minus(_d.Decimal("1.23456")), mine.plus(7))
print(mine.multiply(_d.Decimal("Infinity"), 2), mine.quantize(_d.Decimal("2.11"), _d.Decimal("0.1")), mine.subtract(1, 1))
print(bool(mine.flags[_d.Inexact]), bool(other.flags[_d.Inexact]), other.prec, other.rounding, other.Emax)
for name, value in ("prec", 0), ("prec", "1"), ("Emin", 1), ("clamp", 2), ("rounding", "x"), ("flags", []), ("nothing", 1):
    try:
        setattr(other, name, value)
    except (TypeError, ValueError, AttributeError) as error:
        print(name, type(error).__name__, error if isinstance(error, ValueError) else "")
