"""Prints how many MiB of its parent's heap a forked child copies by reading it, and by collecting.

Usage: forked_pages.py [freeze]
"""

import gc
import os
import sys
from collections.abc import Callable

RECORDS = 500_000


def copied_mib() -> float:
    with open("/proc/self/smaps_rollup") as summary:
        return next(int(line.split()[1]) for line in summary if line.startswith("Private_Dirty")) / 1024


def report(name: str, work: Callable[[], object]) -> None:
    if os.fork() == 0:
        start = copied_mib()
        work()
        print(f"{name}: {copied_mib() - start:.0f} MiB", flush=True)
        os._exit(0)
    os.wait()


records = [{"values": [number]} for number in range(RECORDS)]
gc.collect()
if sys.argv[1:] == ["freeze"]:
    gc.freeze()
report("reading", lambda: sum(len(record["values"]) for record in records))
report("collecting", gc.collect)
