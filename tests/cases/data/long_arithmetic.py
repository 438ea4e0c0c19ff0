"""Integers so long that they are worked on in pieces, and results that need only a part of an operand."""
import math
import random
import sys

sys.set_int_max_str_digits(0)
bits = random.Random(1).getrandbits
a, b, c = bits(2_300_000), bits(2_200_000), bits(5000)
P = 2**61 - 1
print(a * b % P, a * -c % P)
for x, y in (a, b), (-a, b), (a, -c), (a, b >> 1_100_000), (b * c, b), (b * c - 1, b), (c, a), (-c, a):
    print([part % P for part in divmod(x, y)], x // y % P, x % y % P)
print(3**1_400_001 % P, (-12) ** 100_001 % P, round(c, -700) % P)
print(pow(c, c, bits(9000) | 1) % P, pow(-c, 65537, -bits(70_000)) % P, pow(c, -1, 2**4423 - 1) % P)
print(all(math.isqrt(n * n - 1) == n - 1 == math.isqrt(n * n) - 1 for n in [bits(size) | 1 for size in range(500, 4000, 37)]))
print(math.comb(30_000, 11_000) % P, math.perm(c, 20) % P, math.lcm(c, c + 6, 10) % P)
for n in 10**4096 - 1, 10**4096, 10**8192 + 7, -(10**20_000), bits(100_000):
    text = str(n)
    print(len(text), text[:9], text[-9:], text.count("0"), int(text) == n == int("0" * 9000 + text.lstrip("-")) * (1 if n > 0 else -1))
print(int("z" * 9000, 36) % P)
print(a > 1e308, -a < -1e308, a < math.inf, a == math.nan, 2**1023 == 2.0**1023, 2**1024 - 1 > sys.float_info.max)
values = [0, 1, 255, -1, -256, 2**64, 2**64 - 1, -(2**64), 2**200 + 12345, -(2**200) - 5, 2**640 - 1]
print(hash(tuple(x & y for x in values for y in values)), hash(tuple(divmod(x, y) + (x // y, x % y) for x in values for y in values if y)))
print(hash(tuple(x >> n for x in values for n in (0, 1, 63, 64, 65, 199, 640, 10**6, 10**30))), hash(tuple(map(abs, values))))
