"""Regular expressions over text, wide text and bytes."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001, F401

import copy
import re

PAIR = re.compile(r"(?P<key>\w+)=(?P<value>\d+)?(;)?")
WIDE = "\u20ac" * 40 + " caf\xe9=12; \U0001f600 x="


def outcomes(source):
    pattern = re.compile(source)
    return pattern.findall("ab \xe9K1\nb-c"), pattern.match("b1"), pattern.search("a b", 1)


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
PAIR, re.compile(b"a", re.I | re.M), PAIR.groups, dict(PAIR.groupindex), PAIR.flags, copy.deepcopy(PAIR) is PAIR
[(m, m.groups(), m.groupdict("-"), m.span("value"), m.lastgroup, m.lastindex, m.regs, m.pos, m.endpos) for m in PAIR.finditer(WIDE, 3)]
PAIR.match(WIDE), PAIR.match(WIDE, 41)[0], PAIR.fullmatch("a=1x", 0, 3).group(1, "value"), PAIR.search(WIDE).expand(r"\2\g<key>\n"), PAIR.findall(WIDE), PAIR.match("a=", 2, 1)
re.findall(r"\b|\w+", "a bc"), re.split(r"(,)|;", "a,b;c"), re.split("", "ab"), re.split(",", "a,b,c", maxsplit=1), re.sub("x*", "-", "axb"), re.subn("a", lambda m: None, "banana", count=2)
re.sub(r"(?<=\xe9)(.)(z)?", r"[\1\2]", WIDE[38:]), re.sub(b"(a)", rb"\1\1", bytearray(b"ba")), re.findall(b"[^a]", memoryview(b"ab\xff")), re.findall("(?i)\xc9|k", "\xe9\u212a"), re.match(r"(?>a+)b|(a)++", "aa")
PAIR.match(b"a")
re.match(b"a", "a")
PAIR.match(1)
PAIR.match("a=").group(4)
PAIR.match("a=")["x"]
re.sub("a", r"\3", "a")
re.sub("a", lambda m: 1, "a")
re.compile("(")
[outcomes(source) for source in (r"(?i)k|\d", r"a?(?:b|c)", r"(?:a|x)*?b", r"^b", r"(?m)^b", r"(?<!a)b", r"(?:ab)*+[^a-z]", r"\b\w", r"b*", r"(a)x|(\d)|(?:(a)|b)(.)|[b-c]", r"\b((?:b|\w\w)1|-|ab)")]
[re.fullmatch(r"(<)?(?(1)(?(1)a|c)|b)(?(1)>)", text) for text in ("<a>", "b", "<b>")]
re.search(r"(a?)+?b", "acax"), re.search(r"(a*)*?x", "acax"), re.findall(r"(?:(?:ab)+c){2,}?", "abcababcabc"), re.match(r"(?i)(.)\1(?<!b)", "\xe9\xc9")
re.Scanner([(r"\d+", lambda _, text: int(text)), (" ", None)]).scan("1 22 x"), len(re.match("(a|b)*", "ab" * 5000)[0])
""")
