"""A pre-fork server loads a road map, and forks workers that find routes on it and are replaced as they age.

The workers share the parent's heap, a large cyclic graph, and only read it. Each count or mark that
they write there copies a page, and the parent's request waits for that and for their collections.
"""

import heapq
import json
import os
import random
import socket
import traceback
from dataclasses import dataclass

from support import Checksum, by_size, check, request

SIDE, REQUESTS = by_size(quick=(200, 3_000), full=(450, 12_000))
WORKERS = 4
REQUESTS_PER_WORKER = REQUESTS // WORKERS // 3
LONGEST_TRIP = 4


class Junction:
    def __init__(self, number: int) -> None:
        self.number = number
        self.name = f"{number // SIDE} Street and {number % SIDE} Avenue"
        self.roads: list[Road] = []


@dataclass
class Road:
    end: Junction
    seconds: int


@dataclass
class Step:
    junction: Junction
    previous: Step | None


def load_map(rng: random.Random) -> list[Junction]:
    junctions = [Junction(number) for number in range(SIDE * SIDE)]
    for junction in junctions:
        row, column = divmod(junction.number, SIDE)
        for neighbour in junctions[row * SIDE + (column + 1) % SIDE], junctions[(row + 1) % SIDE * SIDE + column]:
            seconds = rng.randrange(20, 120)
            junction.roads.append(Road(neighbour, seconds))
            neighbour.roads.append(Road(junction, seconds))
    return junctions


def find_route(start: Junction, goal: Junction) -> dict[str, object]:
    """Dijkstra's algorithm."""
    best = {start: 0}
    frontier = [(0, start.number, Step(start, None))]
    while True:
        seconds, _, step = heapq.heappop(frontier)
        if step.junction is goal:
            break
        for road in step.junction.roads:
            arrival = seconds + road.seconds
            if road.end not in best or arrival < best[road.end]:
                best[road.end] = arrival
                heapq.heappush(frontier, (arrival, road.end.number, Step(road.end, step)))
    names = [goal.name]
    while step.previous:
        step = step.previous
        names.append(step.junction.name)
    return {"seconds": seconds, "route": names[::-1]}


def serve(connection: socket.socket, junctions: list[Junction]) -> None:
    with connection.makefile("rb") as lines:
        for line in lines:
            start, goal = json.loads(line)
            connection.sendall(json.dumps(find_route(junctions[start], junctions[goal])).encode() + b"\n")


class Worker:
    """The parent's handle on a child process."""

    def __init__(self, junctions: list[Junction]) -> None:
        self.connection, child_end = socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self.connection.close()
                serve(child_end, junctions)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        child_end.close()
        self.answers = self.connection.makefile("rb")
        self.served = 0

    def ask(self, start: int, goal: int) -> bytes:
        self.served += 1
        self.connection.sendall(json.dumps([start, goal]).encode() + b"\n")
        return self.answers.readline()

    def stop(self) -> None:
        # Closing would not end the stream, since younger workers have inherited this socket.
        self.connection.shutdown(socket.SHUT_WR)
        _, status = os.waitpid(self.pid, 0)
        self.answers.close()
        self.connection.close()
        check(status == 0, f"a worker ended with status {status}")


def main() -> None:
    rng = random.Random(1)
    junctions = load_map(rng)
    workers = [Worker(junctions) for _ in range(WORKERS)]
    forks = WORKERS
    checksum = Checksum()
    seconds = 0
    for number in range(REQUESTS):
        slot = number % WORKERS
        if workers[slot].served == REQUESTS_PER_WORKER:
            workers[slot].stop()
            workers[slot] = Worker(junctions)
            forks += 1
        start = rng.randrange(len(junctions))
        goal = (start + rng.randint(0, LONGEST_TRIP) * SIDE + rng.randint(1, LONGEST_TRIP)) % len(junctions)
        with request():
            answer = workers[slot].ask(start, goal)
            seconds += json.loads(answer)["seconds"]
        checksum.add(answer)
    for worker in workers:
        worker.stop()
    print(f"{len(junctions)} junctions, {forks} workers, {REQUESTS} routes of {seconds} seconds, checksum {checksum}")


if __name__ == "__main__":
    main()
