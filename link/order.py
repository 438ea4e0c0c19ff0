"""Prints link/order.txt for a release build: the functions that programs run, the busiest and commonest first.

    PYTHONPATH=target/packages python3 link/order.py target/release/tenure > link/order.txt

It runs the programs of tests/ under callgrind. A line is a pattern for mangled names, with a wildcard for each hash,
so that it outlasts edits and new compilers. A line that no longer matches does no harm.
"""

import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
# By name, with what the names of their generic functions contain. Each gets a stretch of its own, and no finer order.
COLLECTORS = {
    "rc": "8RefCount",
    "drc": "8Deferred",
    "gen": "12Generational",
    "incgen": "11Incremental",
    "marksweep": "9MarkSweep",
    "mmtk": "4mmtk",
    "nogc": "4NoGc",
}
PROFILED = ["rc", "drc", "gen", "incgen", "marksweep"]
SECONDS = 20
# A program that uses a package counts as so many cases.
PACKAGE_WEIGHT = 10
# The rest are large and seldom run, and stay with their modules.
LISTED = 7000
# A function comes first if it takes this share of the mean program's instructions, and so many cases run it.
BUSY, COMMON = 2e-5, 40
# A run of fewer instructions is mostly start-up, and counts for less.
SHORT_RUN = 500_000_000

# The parts of a name in the v0 scheme: a crate's hash, an impl's number or a back reference; a constant or lifetime;
# the length of an identifier; anything else.
TOKEN = re.compile(r"(?P<unstable>[sB][0-9a-zA-Z]{0,11}_)|K[a-z][0-9a-f]*_|L\w?_|(?P<length>[1-9]\d*)_?|.")


def tokens(symbol: str) -> tuple[str, ...]:
    """Those of `symbol`, with a wildcard for what would change if its function did not."""
    name, found = symbol.partition(".llvm.")[0], []
    if not name.startswith("_R"):
        return (name,)
    while match := TOKEN.match(name):
        end = match.end() + int(match["length"] or 0)
        found.append(f"{name[0]}*_" if match["unstable"] else name[:end])
        name = name[end:]
    return tuple(found)


def instructions(binary: str, program: Path, collector: str) -> Counter[str]:
    """How many each function runs."""
    with tempfile.NamedTemporaryFile("r") as profile:
        callgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no", "--compress-pos=no"]
        command = ["timeout", "--kill-after=5", str(SECONDS), *callgrind, f"--callgrind-out-file={profile.name}"]
        command += [binary, "--gc", collector, program.name]
        subprocess.run(command, cwd=program.parent, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        counts, function, previous = Counter[str](), "", ""
        for line in profile:
            if line.startswith("fn="):
                function = line[3:].strip().partition("'")[0]
            elif line[0].isdigit() and not previous.startswith("calls="):
                counts[function] += sum(map(int, line.split()[1:2]))
            previous = line
        return counts


def main(binary: str) -> None:
    listing = subprocess.run(["nm", "--print-size", binary], capture_output=True, text=True, check=True).stdout
    entries = re.findall(r"^(\w+) (\w+) [tT] (\S+)$", listing, re.MULTILINE)
    symbols = [(address, symbol) for address, _, symbol in entries]
    lengths = {symbol: int(length, 16) for _, length, symbol in entries}
    # The compiler merges identical functions into the one whose name sorts first.
    survivors = dict(sorted(symbols, reverse=True))
    functions = {symbol: tokens(survivors[address]) for address, symbol in symbols}
    sharing = Counter(name[:end] for name in set(functions.values()) for end in range(1, len(name) + 1))

    def pattern(name: tuple[str, ...]) -> str:
        """The shortest start of `name` that no other has."""
        end = next((end for end in range(1, len(name)) if sharing[name[:end]] == 1), len(name))
        return "".join(name[:end]) + ("*" if len(name) > 1 else "")

    programs = [output.with_suffix(".py") for output in sorted(TESTS.rglob("*.out"))]
    users, shares, sizes = Counter[str](), dict[str, float](), dict[str, int]()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        profiles = pool.map(instructions, itertools.repeat(binary), programs, itertools.cycle(PROFILED))
        for program, counts in zip(programs, profiles, strict=True):
            total = max(counts.total(), SHORT_RUN)
            for symbol in counts.keys() & functions.keys():
                if not any(mark in symbol for mark in COLLECTORS.values()):
                    line = pattern(functions[symbol])
                    sizes[line] = lengths[symbol]
                    users[line] += PACKAGE_WEIGHT if program.parent.name == "programs" else 1
                    shares[line] = shares.get(line, 0) + counts[symbol] / total / len(programs)

    by_share = sorted(users, key=lambda line: (-shares[line], line))
    busy = [line for line in by_share if shares[line] >= BUSY and users[line] >= COMMON]
    # A small function costs the others little room, and on its own would bring in as many pages as a large one.
    common = sorted(users.keys() - busy, key=lambda line: (-users[line] / sizes[line], line))
    modules = sorted(set(re.findall(r"13tenure_stdlib\d+_?[a-z_]{3}", listing)))
    groups = [f"_R*{mark}*" for mark in [*COLLECTORS.values(), *modules]]
    print(*(busy + common)[:LISTED], *groups, sep="\n")


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
