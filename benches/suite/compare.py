"""Runs the pyperformance benchmarks of benchmarks.txt in several interpreters, and compares each with the first.

    python3.14 benches/suite/compare.py python3.14 'tenure --gc rc' 'tenure --gc gen' pypy3

Each run is a fresh process, and the interpreters take turns, so that they meet the same noise. A script that has several
benchmarks counts once, by their geometric mean. The packages are installed on first use.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SLOW = 0.9
COLUMN = 24


class Figures(NamedTuple):
    seconds: float
    peak_kib: float


class Ratios(NamedTuple):
    speed: float
    memory: float

    def __str__(self) -> str:
        return f"{self.speed:.2f}x in {self.memory:.2f}x"


def install(packages: Path) -> None:
    wanted, installed = HERE / "requirements.txt", packages / "requirements.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
        subprocess.run([*pip, "--target", packages, "--requirement", wanted], check=True)
        installed.write_text(wanted.read_text())


def run(command: str, benchmark: str, packages: Path, seconds: float) -> Figures | None:
    """`None` if the interpreter cannot run it, with the reason on standard error."""
    name, *arguments = benchmark.split()
    script = packages / "pyperformance/data-files/benchmarks" / f"bm_{name}" / "run_benchmark.py"
    environment = os.environ | {"PYTHONPATH": f"{HERE}{os.pathsep}{packages}", "SUITE_SECONDS": str(seconds)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    process = subprocess.run(
        [*shlex.split(command), script, *arguments], env=environment, capture_output=True, text=True, check=False
    )
    results = re.findall(r"^RESULT (\S+) (\d+)$", process.stdout, re.MULTILINE)
    if process.returncode or not results:
        reason = process.stderr.strip().rpartition("\n")[2] or f"status {process.returncode}"
        print(f"{command} fails on {benchmark}: {reason}", file=sys.stderr)
        return None
    return Figures(geometric_mean(float(time) for time, _ in results), float(results[-1][1]))


def compare(yardsticks: list[Figures | None], others: list[Figures | None]) -> Ratios | None:
    pairs = [(yardstick, other) for yardstick, other in zip(yardsticks, others, strict=True) if yardstick and other]
    if len(pairs) < len(others):
        return None
    return Ratios(median(a.seconds / b.seconds for a, b in pairs), median(b.peak_kib / a.peak_kib for a, b in pairs))


def mean(column: list[Ratios]) -> Ratios:
    return Ratios(geometric_mean(each.speed for each in column), geometric_mean(each.memory for each in column))


def print_row(title: str, cells: list[str]) -> None:
    print(f"{title:32}" + "".join(f"{cell:>{COLUMN}}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("yardstick", help="the interpreter to compare with")
    parser.add_argument("commands", nargs="+", help="the other interpreters")
    parser.add_argument("--only", metavar="PATTERN", default="", help="run the benchmarks that match")
    parser.add_argument("--runs", type=int, default=1, help="take the median of so many (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=0.5, help="time for each benchmark (default: %(default)s)")
    parser.add_argument("--packages", type=Path, default=HERE.parents[1] / "target/suite", help="where to install them")
    options = parser.parse_args()
    benchmarks = [line for line in (HERE / "benchmarks.txt").read_text().splitlines() if re.search(options.only, line)]
    if not benchmarks or options.runs < 1:
        parser.error("nothing to run")
    packages, commands = options.packages.resolve(), [options.yardstick, *options.commands]
    if missing := [command for command in commands if not shutil.which(next(iter(shlex.split(command)), ""))]:
        parser.error(f"no such interpreter: {', '.join(missing)}")
    install(packages)

    columns: list[list[Ratios]] = [[] for _ in options.commands]
    print_row("speed, in memory", [command[-COLUMN + 2 :] for command in commands])
    for benchmark in benchmarks:
        # This fills each interpreter's cache of compiled imports.
        usable = [command for command in commands if run(command, benchmark, packages, 0)]
        rounds = [
            [run(command, benchmark, packages, options.seconds) if command in usable else None for command in commands]
            for _ in range(options.runs)
        ]
        yardsticks, *others = (list(figures) for figures in zip(*rounds, strict=True))
        row = [compare(yardsticks, figures) for figures in others]
        for column, ratios in zip(columns, row, strict=True):
            column.extend([ratios] if ratios else [])
        first = yardsticks[0] and f"{yardsticks[0].seconds:.3g} s in {yardsticks[0].peak_kib / 1024:.0f} MiB"
        print_row(benchmark, [str(cell or "fails") for cell in (first, *row)])
    print_row("geometric mean", ["", *(str(mean(column)) if column else "" for column in columns)])
    print_row("benchmarks in the mean", ["", *(f"{len(column)} of {len(benchmarks)}" for column in columns)])
    print_row(f"below {SLOW}x", ["", *(str(sum(each.speed < SLOW for each in column)) for column in columns)])


if __name__ == "__main__":
    main()
