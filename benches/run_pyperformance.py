"""Runs one benchmark of the installed `pyperformance` package in this process: `run_pyperformance.py NAME LOOPS`.

The benchmarks import `pyperf`, whose runner starts subprocesses and picks its own count of loops. This
module takes its place, so that every interpreter does the same work.
"""

import argparse
import importlib.util
import os
import runpy
import sys
import time
from collections.abc import Callable

perf_counter = time.perf_counter


class Runner:
    loops = 1

    def __init__(self, **options: object) -> None:
        self.metadata: dict[str, object] = {}
        self.argparser = argparse.ArgumentParser()

    def parse_args(self) -> argparse.Namespace:
        return self.argparser.parse_args([])

    def bench_func(self, name: str, body: Callable[..., object], *args: object) -> None:
        def repeat(loops: int) -> None:
            for _ in range(loops):
                body(*args)

        self.bench_time_func(name, repeat)

    def bench_time_func(self, name: str, body: Callable[..., object], *args: object) -> None:
        body(self.loops, *args)
        print(f"ran {self.loops} loops")


def main(name: str, loops: str) -> None:
    package = importlib.util.find_spec("pyperformance")
    if package is None or package.origin is None:
        sys.exit("pyperformance is not on PYTHONPATH: install tests/programs/requirements.txt")
    Runner.loops = int(loops)
    sys.modules["pyperf"] = sys.modules[__name__]
    benchmarks = os.path.join(os.path.dirname(package.origin), "data-files", "benchmarks")
    runpy.run_path(os.path.join(benchmarks, f"bm_{name}", "run_benchmark.py"), run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
