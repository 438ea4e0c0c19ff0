"""Runs one benchmark of the installed `pyperformance` package in this process: `run_pyperformance.py NAME LOOPS`.

The count of loops is fixed, so that every interpreter and collector does the same work.
"""

import importlib.util
import os
import runpy
import sys
from collections.abc import Callable

from suite import pyperf


def main(name: str, loops: str) -> None:
    def repeat(self: pyperf.Runner, timed: Callable[[int], float]) -> None:
        timed(int(loops))
        print(f"ran {loops} loops")

    package = importlib.util.find_spec("pyperformance")
    if package is None or package.origin is None:
        sys.exit("pyperformance is not on PYTHONPATH: install tests/programs/requirements.txt")
    pyperf.Runner.measure = repeat  # type: ignore[method-assign]
    sys.modules["pyperf"] = pyperf
    del sys.argv[1:]
    benchmarks = os.path.join(os.path.dirname(package.origin), "data-files", "benchmarks")
    runpy.run_path(os.path.join(benchmarks, f"bm_{name}", "run_benchmark.py"), run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
