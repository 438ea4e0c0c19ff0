"""Runs a program, and prints the longest collection that `gc.callbacks` sees. It is for CPython."""

import gc
import runpy
import sys
import time

moments: list[float] = []
gc.callbacks.append(lambda phase, info: moments.append(time.perf_counter()))
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
pauses = [stop - start for start, stop in zip(moments[::2], moments[1::2], strict=True)]
print(f"longest pause: {max(pauses, default=0) * 1000:.1f} ms", file=sys.stderr)
