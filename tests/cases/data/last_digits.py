"""The gamma functions to the last digit, and complex functions at the edges of the plane."""
import cmath
import itertools
import math
import zlib


def outcome(function, *args):
    try: return repr(function(*args))
    except (ValueError, OverflowError) as error: return type(error).__name__
for name in "gamma", "lgamma":
    print(name, *(outcome(getattr(math, name), x) for x in (0.1, 0.7, 1.3, 2.5, 3, 27, -3.7, 171.5, 200, -1, math.inf)))
edges = [-math.inf, -2.0, -0.0, 0.0, 2.0, math.inf, math.nan]
for name in "sqrt exp log log10 sinh cosh tanh sin cos tan asinh acosh atanh asin acos atan polar".split():
    points = [complex(x, y) for x, y in itertools.product(edges, edges) if not math.isfinite(x + y)]
    print(name, zlib.crc32(" ".join(outcome(getattr(cmath, name), z) for z in points).encode()))
print(*(outcome(cmath.rect, r, phi) for r in (0.0, math.inf, -math.inf) for phi in edges))
