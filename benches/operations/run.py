"""Times each line of operations.txt in several interpreters, and lists them from the worst against the first.

    python3.14 benches/operations/run.py python3.14 'tenure --gc rc' 'tenure --gc gen'

An operation that uses data of a size is timed on a small and on a large input. Each time is the least of several
batches of processor time, and the interpreters take turns for each group, so that they meet the same noise.
"""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SIZES = [10, 1000]
BATCH_SECONDS = 0.004
BATCHES = 4
SLOW = 0.7


def groups() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in (HERE / "operations.txt").read_text().splitlines():
        if re.fullmatch(r"\[\w+\]", line):
            lines = found[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            lines.append(line)
    return found


def seconds(statement: str, names: dict[str, Any]) -> float:
    """The time of one execution, in a function whose local variables are the `names` that it uses."""
    used = ", ".join(sorted(set(re.findall(r"\w+", statement)) & set(names)))
    body = statement.replace("\\\\", "\n        ")
    scope: dict[str, Any] = {}
    exec(f"def batch(_count, {used}):\n    for _turn in _range(_count):\n        {body}", {"_range": range}, scope)
    arguments = [names[name] for name in used.split(", ") if name]

    def timed(count: int) -> float:
        start = time.process_time()
        scope["batch"](count, *arguments)
        return time.process_time() - start

    count = 1
    while (elapsed := timed(count)) < BATCH_SECONDS / 4:
        count *= 4
    count = max(1, round(count * BATCH_SECONDS / elapsed))
    return min(timed(count) for _ in range(BATCHES)) / count


def measure(statements: list[str]) -> dict[str, float]:
    import data

    times = {}
    for size in SIZES:
        names = vars(data) | (sized := data.of_size(size))
        for statement in statements:
            is_sized = not set(re.findall(r"\w+", statement)).isdisjoint(sized)
            if is_sized or size == SIZES[0]:
                times[f"{statement}  [{size}]" if is_sized else statement] = seconds(statement, names)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", help="the interpreters; the first is the yardstick")
    parser.add_argument("--only", default="", metavar="PATTERN", help="time the groups and operations that match")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(json.loads(options.measure))))
        return
    if len(options.commands) < 2:
        parser.error("name a yardstick and at least one other interpreter")

    rows = []
    for group, statements in groups().items():
        if chosen := [statement for statement in statements if re.search(options.only, f"{group}: {statement}")]:
            arguments = [__file__, "--measure", json.dumps(chosen)]
            base, *others = (json.loads(subprocess.check_output(shlex.split(each) + arguments)) for each in options.commands)
            rows += [([base[name] / times[name] for times in others], base[name], f"{group}: {name}") for name in base]
    if not rows:
        sys.exit(f"no operation matches {options.only!r}")
    for ratios, base_time, name in sorted(rows, key=lambda row: min(row[0])):
        print(*(f"{ratio:5.2f}" for ratio in ratios), f"{base_time * 1e9:9.0f} ns", name)
    for command, column in zip(options.commands[1:], zip(*(row[0] for row in rows))):
        mean, slow = statistics.geometric_mean(column), sum(ratio < SLOW for ratio in column)
        print(f"{command}: {mean:.2f} times the speed, and under {SLOW} on {slow} of {len(rows)} ({slow / len(rows):.1%})")


if __name__ == "__main__":
    main()
