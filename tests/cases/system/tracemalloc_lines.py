"""`tracemalloc` blames the line that allocated, and forgets what has died, under every collector."""

import tracemalloc


def make(size):
    return bytes(size)


tracemalloc.start(2)
kept = [make(100_000) for _ in range(20)]
before = tracemalloc.take_snapshot()
dropped = make(9_000_000)
del dropped
current, peak = tracemalloc.get_traced_memory()
print(current // 10**6, peak // 10**6)
print([frame.lineno for frame in tracemalloc.get_object_traceback(kept[0])])
more = bytearray(3_000_000)
del kept[10:]
for change in tracemalloc.take_snapshot().compare_to(before, "lineno")[:2]:
    print(change.traceback[0].lineno, round(change.size_diff, -5))
tracemalloc.reset_peak()
print(tracemalloc.get_traced_memory()[1] // 10**6)
tracemalloc.stop()
print(tracemalloc.is_tracing(), tracemalloc.get_traced_memory(), tracemalloc.get_object_traceback(more))
