"""Numbers and texts on both sides of the limits within which they are converted in words, or byte by byte."""

import sys
import zlib


def attempt(function, *args, **keywords):
    try:
        return function(*args, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def digest(name, results):
    print(name, zlib.crc32(ascii(list(results)).encode()))


edges = [0, 1, 3, 10, 25, 1000, 2**53 + 1, 2**62, 2**63, 2**64 - 1, 2**64, 2**100 + 2**47, 2**128 - 1, 2**128, 7**100]
edges += [-n for n in edges]
digest("divmod", (attempt(divmod, a, b) for a in edges for b in edges))
digest("quotients", ((a / b, a // b, a % b) for a in edges for b in edges if b))
digest("ties", ((2**100 + k * 2**47 + j) / d for k in range(4) for j in (-1, 0, 1) for d in (1, 2, 3, 2**63)))
digest("powers", (hex(a**b) for a in edges for b in (0, 1, 2, 5, 64, 127, 128)))
digest("round", (round(n, -k) for n in [*edges, 15, 250, -35, 2**62 - 1, -(2**62)] for k in (1, 2, 17, 18, 19, 30)))
for signed in False, True:
    sizes = [(size, order) for size in (0, 8, 9, 16, 17, 36, 50) for order in ("big", "little")]
    digest("bytes", (attempt(n.to_bytes, *size, signed=signed) for n in edges if n for size in sizes))
digest("parse", (int(digit * n, base) for digit, base in [("1", 2), ("9", 10), ("F", 16), ("z", 36)] for n in range(1, 500, 3)))
print([attempt(int, text) for text in ["+5", "-0", "007", "-", "", " 1", "1_0", "1.0", "٣", "9" * 18, "9" * 19]])
sys.set_int_max_str_digits(640)
print(attempt(int, "1" * 700, 3)[:40])

floats = [0.0, 0.5, 2.5, 0.125, 9.9999995, 999999.5, 999.9999999999999, 1e3, 1e-5, 0.00099999999, 1e15, 1e22, 5e-324, 1 / 3]
digest("floats", (format(x, f".{n}{kind}") for x in floats for n in range(22) for kind in ["e", "g", "f", ""]))
digest("ints", (format(n, spec) for n in edges for spec in [",", "_x", "+#_b", " 012,", "*^40,", ">50", "<33", "#X", "_d"]))
print("%5d|%-5d|%05d|%5s|%05s|%+d|%#d" % (1, -2, -3, 4, 5, 6, 7), "%(a)s %(b)d %(a)4s %(b)r" % {"a": "é", "b": 1})
print(attempt(lambda: "%(a)s %s" % {"a": 1}), b"%(a)d" % {b"a": 1}, f"{True:>5} {1.5:9,.2f} {'é':^4}")

letters = [chr(code) for code in [*range(0x180), *range(0x2000, 0x2042), 0x3000, 0x4E2D, 0x9FFF, 0xD800, 0x1F600]]
for method in str.lower, str.upper, str.title, str.swapcase, str.capitalize, str.casefold, repr, str.split:
    digest(method.__name__, (method(text) for c in letters for text in [c, f"{c}aÉ", f"é{c}B {c}{c}"]))
print(["it's", "é", "a\n", "\xad", "", type("Text", (str,), {"__repr__": lambda self: "text"})("a")])
for table in {97: 98}, {97: None, 98: "c"}, {97: "é"}, {97: 233}, {97: "xy"}, {97: ""}, {97.0: 99}, {97: -1}, {97: 1.0}:
    print([attempt(text.translate, table) for text in ["", "a", "abca", "aé"]])
for encoding in "utf-16", "UTF-16", "utf-16-be", "latin-1", "ascii":
    print([attempt(text.encode, encoding) for text in ["", "aé", "😀"]], "\ud800".encode(encoding, "replace"))
print("aaaaa".rsplit("aa"), "a b c".rsplit(" ", 1), "abab".rfind("ab"), "a".rfind("ab"), "éaé".rsplit("é", 0))
print("ab".startswith(("x", "")), "ab".endswith(("abc", "b"), 0, 1), attempt("ab".startswith, ("x", 1)))

text = "aé€ " * 300
for piece in text.strip("a "), text.partition("€")[2], text + "z", text + "z" + text + "é" + "y" * 70:
    print(len(piece), all(piece[k] == c for k, c in enumerate(piece)))
start = "x" * 600 + "é" + "a"
first, second = start + "b", start + "c"
print(first[-3:], second[-3:], (start + start)[600:604], start + "" == start)

array = bytearray(3)
for piece in b"a", b"b" * 200, bytearray(b"c"), memoryview(b"defg")[2:]:
    array.extend(piece)
    del array[:1]
array.extend(array)
array += b"h" * 999
print(len(array), array[200:206], attempt(bytearray, -1))
with memoryview(array):
    print(attempt(array.extend, b"i" * 5000))
array.__init__(2)
print(array)

for gap in " ", "\x1f", "\x85", "\u2028", "\r\n", "\x7f", "é", "\0":
    texts = [gap.join(["a" * n, "bé" * (n % 3), "c" * (17 - n)]) for n in range(18)]
    digest("cuts", ((t.split(), t.splitlines(), t.encode().split(), t.encode().splitlines(), t[::-1]) for t in texts))
digest("wide", ((t[::-1], t.encode("utf-16"), t.encode("utf-16-be")) for t in ["a" * n + "😀é€z" * n for n in range(12)]))
digest("replace", (("abé" * n).replace("bé", "x", limit) for n in (1, 1024, 1025, 3000) for limit in (-1, 0, 1024, 1025)))
for data in b"", b"a\0", b"a\0b\0", b"\0a\0b", b"\xe9\0=\xd8\0\xde", b"a\0=\xd8", b"a\0b", b"\xff\xfe":
    for mark, encoding in (b"\xff\xfe", "utf-16"), (b"\xfe\xff", "UTF-16"), (b"", "utf-16"), (b"", "utf-16-be"):
        print(ascii(attempt((mark + data).decode, encoding)[:20]), ascii((mark + data).decode(encoding, "replace")))
