"""Takes the place of `pyperf`, whose runner starts subprocesses and imports more than many a benchmark does.

For each benchmark of a script it prints `RESULT`, the seconds of one loop, and the peak resident KiB so far.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Coroutine
from time import perf_counter

SAMPLE_SECONDS = 0.04


def python_implementation() -> str:
    return sys.implementation.name


def peak_kib() -> int:
    """Unlike `getrusage`, this leaves out what the parent had when it started the process."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM:"))


class Runner:
    def __init__(self, **options: object) -> None:
        self.metadata: dict[str, object] = {}
        self.argparser = argparse.ArgumentParser()

    def parse_args(self) -> argparse.Namespace:
        self.args = self.argparser.parse_args()
        return self.args

    def measure(self, timed: Callable[[int], float]) -> None:
        """Takes samples that are long enough to time until the budget is spent, and reports the quickest."""
        loops, deadline = 1, perf_counter() + float(os.environ["SUITE_SECONDS"])
        samples = [timed(loops)]
        while perf_counter() < deadline:
            if samples[-1] < SAMPLE_SECONDS:
                loops, samples = loops * 3, []
            samples.append(timed(loops))
        print("RESULT", min(samples) / loops, peak_kib())

    def bench_time_func(self, name: str, body: Callable[..., float], *args: object, **options: object) -> None:
        self.measure(lambda loops: body(loops, *args))

    def bench_func(self, name: str, body: Callable[..., object], *args: object, **options: object) -> None:
        def timed(loops: int) -> float:
            start = perf_counter()
            for _ in range(loops):
                body(*args)
            return perf_counter() - start

        self.measure(timed)

    def bench_async_func(
        self, name: str, body: Callable[..., Coroutine[object, object, object]], *args: object, **options: object
    ) -> None:
        import asyncio

        self.bench_func(name, lambda: asyncio.run(body(*args)))
