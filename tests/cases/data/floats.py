"""Floats, complex numbers, math and cmath."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001, F401

import cmath
import math
from math import inf, nan


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
0.1, 0.0, 663608548264428.25, 100.0, 1.5e-5, 1e16, 1e15, 1e-4, 1e-5, -0.0, 5e-324, 1.7976931348623157e308, 123456789.123, inf, nan, 1 / 3
float(" 1_0.5e1 "), float("-Infinity"), float("nAn"), float(".5"), float("5."), float(b"2"), float(True)
float("1_")
float("")
float("0x1")
float([])
float(1, 2)
divmod(-7.5, 2), 7.5 % -2, -0.0 % 1, 1 // inf, -1 // inf, -1 % inf, 6.0 // 0.1
1.0 / 0
1.0 % 0
0.0**-1
10.0**400
(-8) ** (1 / 3)
(-inf) ** 0.5
round(2.5), round(2.675, 2), round(0.5, 0), round(-0.4, 0), round(1234.5, -2), round(1e300, -299), round(0.125, 2), round(1.1, 400), round(-5.0, -400)
round(inf)
round(1.7e308, -308)
(0.1).hex(), (5e-324).hex(), (-0.0).hex(), float.fromhex("0x1.8p1"), float.fromhex("-.8"), float.fromhex("1p-1075"), float.fromhex("0xa")
float.fromhex("1p1024")
float.fromhex("0x")
float.fromhex("1p")
(0.75).as_integer_ratio(), (-1e20).as_integer_ratio(), (2.0).is_integer(), inf.is_integer(), hash(1.5), hash(-inf), float.from_number(3)
nan.as_integer_ratio()
inf.as_integer_ratio()
1j, -1j, 1 + 0j, complex(0, -0.0), complex(1e16, nan), complex("(1-2e-3j)"), complex("j"), complex(" -inf "), complex(imag=2), complex(1.5)
complex("1+")
complex("1 + 2j")
complex([])
complex("1", 2)
complex(1, "2")
(1 + 2j) * (3 - 1j), (1 + 2j) / (3 - 4j), 2 / 1j, 1j**2, (1 + 1j) ** -2, 2**1j, (1 + 1j) ** 0.5, abs(3 + 4j), 1 - 0j, complex(inf, nan) * 1j, 1 / complex(inf, inf)
1j / 0
0j**-1
1j < 2j
1j // 1
(1e200 + 0j) ** 2
pow(1j, 2, 3)
2 + 0j == 2, 2**70 + 0j == 2**70 + 1, hash(2 + 0j), hash(1 + 2j), bool(0j)
math.sqrt(-1)
math.log(0)
math.log(-1.5)
math.log(2, 1)
math.log1p(-1)
math.acos(2)
math.acosh(0)
math.atanh(1)
math.sin(inf)
math.exp(1000)
math.gamma(0)
math.lgamma(-1)
math.pow(0, -1)
math.pow(-1, 0.5)
math.fmod(1, 0)
math.sqrt("1")
math.trunc("1")
math.log(10**400), math.log2(2**2000), math.log10(1000), math.log(8, 2), math.gamma(6), math.erf(0.5), math.cbrt(8), math.asinh(0.3), math.degrees(1), math.radians(33)
math.floor(-0.5), math.ceil(1e20), math.floor(True), math.frexp(8), math.ldexp(1, -1074), math.modf(-2.5), math.modf(inf), math.remainder(7, 2), math.fma(2, 3, 4)
math.ldexp(1, 10**30)
math.fma(inf, 0, 1)
math.nextafter(0, -1), math.nextafter(-5e-324, 1), math.nextafter(1, 2, steps=3), math.nextafter(0.0, -0.0), math.ulp(1), math.ulp(0), math.isclose(1, 1 + 1e-10), math.isclose(inf, inf)
math.gcd(), math.gcd(3**200 * 7**90, -(5**150) * 7**80), math.gcd(-12, 18), math.gcd(2**80, 6**40, 48), math.lcm(4, 6, -10), math.lcm(0, 0), math.isqrt(10**40 - 1), math.factorial(25), math.comb(50, 25), math.perm(9, 3), math.comb(2, 5), math.factorial(0)
math.factorial(-1)
math.factorial(1.0)
math.comb(1, -1)
math.isqrt(-1)
math.factorial(10**30)
math.fsum([0.1] * 10), math.fsum([1e100, 1, -1e100]), math.fsum([1e16, 1, 1e-16]), math.fsum([]), math.fsum([inf, 1])
math.fsum([inf, -inf])
math.fsum([1e308, 1e308])
math.hypot(3, 4), math.hypot(1e300, 1e300), math.hypot(nan, inf), math.hypot(), math.dist((1, 2, 3), (0.1, 5, 7)), math.prod([2, 2.5], start=2), math.sumprod([0.1] * 10, [1] * 10), math.sumprod([2], [3])
math.sumprod([1], [])
cmath.sqrt(-4), cmath.sqrt(3 + 4j), cmath.exp(1j), cmath.log(-1), cmath.log(8, 2), cmath.polar(1j), cmath.rect(2, 0.5), cmath.isclose(1j, 1j + 1e-12)
cmath.log(0)
cmath.exp(1000)
cmath.atanh(1)
[f"{getattr(cmath, name)(z):.12g}" for z in (0.3 - 2j, -2) for name in "sin cos tan asin acos atan".split()]
[f"{getattr(cmath, name)(z):.12g}" for z in (0.3 - 2j, -2) for name in "sinh cosh tanh asinh acosh atanh".split()]
""")
