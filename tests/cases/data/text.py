"""The methods of str, on ASCII and on wider text."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001, F401

import pickle
import unicodedata

WIDE = "\xe9a\u20ac \U0001f600b\ud800" * 9


class Name(str):
    pass


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
len(WIDE), WIDE[40], WIDE[-1], WIDE[33:38], WIDE[::-13], WIDE.find("b", 30), WIDE.rfind("\u20ac", 0, -9), WIDE.count("a", 2), WIDE.count(""), list(WIDE[:7])
"abc".find("", 3), "abc".find("", 4), "abc".count("", 5), "aaaa".count("aa"), "abc".startswith("", 4), "abc".endswith(("x", "b"), 0, -1), "abc".rindex("c", None, None)
"a"[1]
"a"[str(0)]
"a".index("b")
"a".find(1)
1 in "a"
"a".startswith(1)
"a".endswith((1,))
"a" + 1
"a" * 1.0
"a" < 1
"ab" * 2**62
" a  b\x1cc\u2003".split(), " a b c ".split(None, 1), " a b c ".rsplit(None, 1), "a,,b".split(","), "a--b--c".rsplit("--", 1), "".split(), "".split(","), "aaa".rsplit("aa")
"a".split("")
"a".split(1)
"a\r\nb\rc\n\nd\x0be\u2028f\x85".splitlines(), "a\r\nb".splitlines(keepends=True), "a=b=c".partition("="), "a=b=c".rpartition("="), "a".rpartition("=")
"a".partition(1)
"\u3000a \n".strip(), "xxayx".lstrip("xy"), "\xe9a\xe9".rstrip("\xe9"), "\xe9a".strip("a"), "ab".removeprefix("a"), "ab".removesuffix("")
"a".strip(1)
"a".removeprefix(1)
"aaa".replace("a", "bb", 2), "\xe9b".replace("", "-"), "ab".replace("", "-", count=2), "".replace("", "x"), "aaa".replace("aa", "")
"a".replace(1, "")
"-".join("abc"), "\xe9".join(["a", Name("b")]), "".join(()), ",".join(str(n) for n in range(3))
"".join([1])
"".join(1)
"a".center(4), "ab".center(5, "\xe9"), "a".ljust(3, "."), "a".rjust(-1), "-5".zfill(4), "".zfill(2), "\xe9\tb\n\tc".expandtabs(4), "a\t".expandtabs(0)
"a".center(3, "ab")
"a".ljust(3, 1)
"Stra\xdfe".upper(), "\u0391\u03a3 \u03a3".lower(), "\u01c6x it's".title(), "it's a1b".title(), "aB".swapcase(), "hELLO".capitalize(), "\xdf".casefold(), "\u0130".lower()
[[name for name in dir(str) if name.startswith("is") and getattr(text, name)()] for text in ("", "a1", "AB", "Ab Cd", "\xb2", "\xbd", "\u0663", "\x1f", "\u01c5", "_\xe9")]
repr("'"), repr("'\""), repr("\\\t\0\x7f\x80\xa0\xe9\u200b\ud800\U0001f600")
"abca\xe9".translate({97: "xy", 98: None, 99: 100}), "abc".translate(str.maketrans("ab", "AB", "c")), str.maketrans({"a": 1})
"a".translate({97: -1})
"a".translate({97: 1.0})
str.maketrans("a", "")
str.maketrans([])
type(Name("a")[:]), type(str(Name("a"))), type(Name("a").strip()), type(Name("a") * 1), Name(1), str(b"a"), str(b"a", "ascii"), str(errors="x")
str("a", "ascii")
str(1, "ascii")
type(iter("a")), type(iter("\xe9")), iter(WIDE).__length_hint__(), list(pickle.loads(pickle.dumps(iter("\xe9b")))), list(reversed("ab"))
unicodedata.name("\xe9"), unicodedata.lookup("EURO SIGN"), unicodedata.category("\ud800"), unicodedata.normalize("NFD", "\xe9"), unicodedata.numeric("\xbd"), unicodedata.digit("a", None), unicodedata.east_asian_width("\u4e00")
unicodedata.name("\0")
unicodedata.lookup("x")
unicodedata.normalize("N", "a")
""")
