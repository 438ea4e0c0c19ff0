"""A search service with a thread for each connection indexes its clients' messages and answers their queries.

Every new message stores young objects into dozens of old posting lists, and evicts an old message.
None of the garbage is cyclic. A collection has several stacks to scan, and stops all their requests.
"""

import heapq
import itertools
import json
import random
import socket
import threading
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from support import Checksum, by_size, check, request, vocabulary

CLIENTS = 8
REQUESTS_PER_CLIENT, CAPACITY = by_size(quick=(800, 200), full=(3_000, 800))
WORDS = vocabulary(3_000)
# Zipf's law, without the few commonest words.
CUMULATIVE_WEIGHTS = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(WORDS))))


@dataclass
class Posting:
    message: int
    positions: list[int]


class Index:
    """An inverted index of one client's latest messages."""

    def __init__(self) -> None:
        self.postings: dict[str, list[Posting]] = {}
        self.messages: deque[list[str]] = deque()
        self.added = 0

    def add(self, text: str) -> int:
        self.added += 1
        positions: dict[str, list[int]] = {}
        for position, word in enumerate(text.split()):
            positions.setdefault(word, []).append(position)
        for word, found in positions.items():
            self.postings.setdefault(word, []).append(Posting(self.added, found))
        self.messages.append(list(positions))
        if len(self.messages) > CAPACITY:
            for word in self.messages.popleft():
                del self.postings[word][0]
        return self.added

    def search(self, text: str) -> list[tuple[int, int]]:
        scores: Counter[int] = Counter()
        for word in text.split():
            postings = self.postings.get(word, [])
            for posting in postings:
                scores[posting.message] += 1000 * len(posting.positions) // len(postings)
        return heapq.nlargest(5, ((score, message) for message, score in scores.items()))


class Service:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.counts: Counter[str] = Counter()

    def serve(self, connection: socket.socket) -> None:
        index = Index()
        with connection, connection.makefile("rb") as lines:
            for line in lines:
                with request():
                    call = json.loads(line)
                    result = index.add(call["text"]) if call["method"] == "add" else index.search(call["text"])
                    with self.lock:
                        self.counts[call["method"]] += 1
                    connection.sendall(json.dumps({"result": result}).encode() + b"\n")


def use_service(number: int, connection: socket.socket) -> Checksum:
    rng = random.Random(number)
    checksum = Checksum()
    with connection, connection.makefile("rb") as answers:
        for _ in range(REQUESTS_PER_CLIENT):
            method, length = ("add", 60) if rng.random() < 0.6 else ("search", 4)
            text = " ".join(rng.choices(WORDS, cum_weights=CUMULATIVE_WEIGHTS, k=length))
            connection.sendall(json.dumps({"method": method, "text": text}).encode() + b"\n")
            checksum.add(answers.readline())
    return checksum


def main() -> None:
    service = Service()
    servers, clients = [], []
    with ThreadPoolExecutor(2 * CLIENTS) as pool:
        for number in range(CLIENTS):
            server_end, client_end = socket.socketpair()
            servers.append(pool.submit(service.serve, server_end))
            clients.append(pool.submit(use_service, number, client_end))

    checksum = Checksum()
    for server, client in zip(servers, clients):
        server.result()
        checksum.add(str(client.result()))
    check(service.counts.total() == CLIENTS * REQUESTS_PER_CLIENT, "a request went unanswered")
    print(f"{service.counts['add']} messages, {service.counts['search']} searches, checksum {checksum}")


if __name__ == "__main__":
    main()
