"""Prints the most dead cycles that waited at once, and the collections: cycle_queue.py LIVE ITERATIONS."""

import gc
import sys
from collections import deque

WINDOW = 1000
dead = rounds = 0


class Node:
    def __init__(self) -> None:
        self.me = self

    def __del__(self) -> None:
        global dead
        dead += 1


def count(phase: str, info: dict[str, int]) -> None:
    global rounds
    rounds += phase == "stop"


live_count, iterations = map(int, sys.argv[1:])
live: list[list[object]] = [[] for _ in range(live_count)]
queue: deque[Node] = deque(maxlen=WINDOW)
most = 0
gc.collect()
gc.callbacks.append(count)
for i in range(iterations):
    queue.append(Node())
    most = max(most, i - WINDOW - dead)
gc.callbacks.clear()
print(most, rounds)
