"""Two gene sequences are aligned by dynamic programming, in a dict with a million tuple keys or more.

The dict is old and huge, and gains a young key at every step. No key can be part of a cycle, so all
tracing of them is wasted, and a collector that visits the whole dict often takes quadratic time.
CPython 3.14.0 took over twice as long as 3.13 to fill such a table.
"""

import random

from support import Checksum, by_size, check

LENGTH, PAIRS = by_size(quick=(1_000, 1), full=(1_400, 3))
GAP = 2
MISMATCH = 3

type Table = dict[tuple[int, int], int]


def mutate(sequence: str, rng: random.Random) -> str:
    """Return a sequence of the same length, with some bases removed and others put in."""
    bases = list(sequence)
    for _ in range(len(bases) // 10):
        del bases[rng.randrange(len(bases))]
        bases.insert(rng.randrange(len(bases)), rng.choice("ACGT"))
    return "".join(bases)


def fill_table(first: str, second: str) -> Table:
    """Return the least cost of aligning each prefix of `first` with each of `second`."""
    costs = {(0, j): j * GAP for j in range(len(second) + 1)}
    for i, a in enumerate(first, 1):
        costs[i, 0] = i * GAP
        for j, b in enumerate(second, 1):
            paired = costs[i - 1, j - 1] + (0 if a == b else MISMATCH)
            costs[i, j] = min(paired, costs[i - 1, j] + GAP, costs[i, j - 1] + GAP)
    return costs


def trace_back(costs: Table, first: str, second: str) -> str:
    """Return the edits of a cheapest alignment: keep (=), replace (X), delete (D) and insert (I)."""
    edits = []
    i, j = len(first), len(second)
    while i or j:
        if i and costs[i, j] == costs[i - 1, j] + GAP:
            edits.append("D")
            i -= 1
        elif j and costs[i, j] == costs[i, j - 1] + GAP:
            edits.append("I")
            j -= 1
        else:
            i, j = i - 1, j - 1
            edits.append("=" if first[i] == second[j] else "X")
    return "".join(reversed(edits))


def align(first: str, second: str) -> None:
    costs = fill_table(first, second)
    edits = trace_back(costs, first, second)
    cost = (edits.count("D") + edits.count("I")) * GAP + edits.count("X") * MISMATCH
    check(cost == costs[len(first), len(second)], "the edits do not add up to the cost")
    checksum = Checksum()
    checksum.add(edits)
    print(f"{len(costs)} keys, cost {cost}, checksum {checksum}")


def main() -> None:
    rng = random.Random(1)
    for _ in range(PAIRS):
        sequence = "".join(rng.choices("ACGT", k=LENGTH))
        align(sequence, mutate(sequence, rng))


if __name__ == "__main__":
    main()
