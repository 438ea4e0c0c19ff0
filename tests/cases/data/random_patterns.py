"""Generated patterns, over subjects whose units take one byte or several. Give a count to see each result."""

import random
import re
import sys
import zlib

random = random.Random(15)
ATOMS = [*"aaabbbc,,é€ .", "ab", "abc", "abcabcabca", "\\n", "[ab]", "[^a]", "[^ab]", "[a-cé]", "[^é]", "\\w", "\\W", "\\s"]
PLACES = ["^", "$", "\\b", "\\B", "\\A", "\\Z", "(?<=a)", "(?<!b.)"]
REPEATS = ["*", "+", "?", "{2}", "{1,3}", "{0,2}", "{2,}", "{9,}"]


def pattern(depth, groups):
    parts = []
    for _ in range(random.randint(1, 3)):
        choice = random.random()
        if choice < 0.1:
            parts.append(random.choice(PLACES))
            continue
        if choice < 0.15 and groups:
            part = random.choice([f"(?P={random.choice(groups)})", f"(?({random.choice(groups)})a|b)"])
        elif choice < 0.65 or not depth:
            part = random.choice(ATOMS)
        else:
            name = f"g{random.getrandbits(32)}"
            opening = random.choice([f"(?P<{name}>", f"(?P<{name}>", "(?:", "(?:", "(?>", "(?="])
            part = opening + "|".join(pattern(depth - 1, groups) for _ in range(random.randint(1, 3))) + ")"
            groups += [name] * (name in opening)
            if random.random() < 0.3:
                part += random.choice(REPEATS[2:6] + REPEATS[:2] * (depth == 1)) + random.choice(["", "?"])
            parts.append(part)
            continue
        if random.random() < 0.4:
            part += random.choice(REPEATS) + random.choice(["", "", "?", "+"])
        parts.append(part)
    return "".join(parts)


def subject():
    pieces = random.choice([["a", "b", "c", "abc", ",", " ", "\n", "A"], ["a", "b", "ab", "é", "€", "É", ","]])
    return "".join(random.choices(pieces, k=random.randint(0, 8)))


def results(compiled, text):
    found = [compiled.match(text), compiled.fullmatch(text), compiled.search(text, 1, 7), *compiled.finditer(text)]
    return [match and match.regs for match in found]


digest = 0
for number in range(1, int(sys.argv[1]) if sys.argv[1:] else 301):
    depth, flags = random.randint(0, 2), random.choice([0, 0, re.I, re.M, re.S])
    source = pattern(depth, [])
    for _ in range(4):
        text = "".join(subject() for _ in range(1 if depth else 6))
        outcome = results(re.compile(source, flags), text), results(re.compile(source.encode(), flags), text.encode())
        digest = zlib.crc32(repr(outcome).encode(), digest)
        if sys.argv[1:]:
            print(ascii(source), flags, ascii(text), outcome)
    if number % 50 == 0 and not sys.argv[1:]:
        print(number, digest)

LONG = "-" * 3000
for source in "x[yz]w", "xyw", ".*xyw", "\\w*?w", "[x-z]+w$", "(?i)XY.", "-{5}x|é":
    for text in LONG + "xyw" + LONG, "x-" * 500 + "xyw", "é" + LONG + "xyw":
        print(source, [match.span() for match in re.finditer(source, text)])
