"""An editor keeps a few hundred outlines open, edits and renders them, and closes the oldest to open another.

Nodes point to their parent and to both siblings, so nearly all garbage is cyclic, and it dies in
middle age: after promotion, and long before the end. One node in twenty holds a picture with a
`__del__`, and each document has a `weakref.finalize`.
"""

import atexit
import random
import weakref
from collections import Counter, deque
from collections.abc import Iterator

from support import Checksum, by_size, vocabulary

DOCUMENTS, OPEN_AT_ONCE = by_size(quick=(2_500, 150), full=(9_000, 400))
NODES = 200
EDITS = 20
WORDS = vocabulary(2_000)

counts: Counter[str] = Counter()


class Picture:
    def __init__(self, name: str) -> None:
        self.pixels = name.encode() * 20

    def __del__(self) -> None:
        self.pixels = b""


class Node:
    """An item of an outline. Its children form a doubly linked ring."""

    def __init__(self, text: str, picture: Picture | None = None) -> None:
        self.text = text
        self.picture = picture
        self.parent: Node | None = None
        self.first_child: Node | None = None
        self.previous = self.next = self

    def append(self, child: Node) -> None:
        child.parent = self
        if first := self.first_child:
            child.previous, child.next = first.previous, first
            first.previous.next = child
            first.previous = child
        else:
            self.first_child = child

    def detach(self) -> None:
        if self.parent and self.parent.first_child is self:
            self.parent.first_child = None if self.next is self else self.next
        self.previous.next, self.next.previous = self.next, self.previous
        self.parent = None
        self.previous = self.next = self

    def children(self) -> Iterator[Node]:
        child = self.first_child
        while child:
            yield child
            child = None if child.next is self.first_child else child.next

    def render(self, lines: list[str], depth: int) -> None:
        picture = f" [{len(self.picture.pixels)}]" if self.picture else ""
        lines.append(f"{'  ' * depth}{self.text}{picture}")
        for child in self.children():
            child.render(lines, depth + 1)


def make_node(rng: random.Random) -> Node:
    text = f"{rng.choice(WORDS)} {rng.randrange(100)}"
    return Node(text, Picture(text) if rng.random() < 0.05 else None)


def release_lock() -> None:
    counts["released"] += 1


class Document(Node):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng.choice(WORDS))
        self.undo: deque[Node] = deque(maxlen=5)
        weakref.finalize(self, release_lock)
        nodes: list[Node] = [self]
        for _ in range(NODES):
            node = make_node(rng)
            rng.choice(nodes).append(node)
            nodes.append(node)

    def edit(self, rng: random.Random) -> None:
        """Replace a subtree three levels down, if there is one, by a new item."""
        parent: Node = self
        for _ in range(2):
            parent = rng.choice(list(parent.children()) or [parent])
        if removed := parent.first_child:
            removed.detach()
            self.undo.append(removed)
        parent.append(make_node(rng))


def report(checksum: Checksum) -> None:
    print(f"{counts['released']} documents finalized, {counts['lines']} lines, checksum {checksum}")


def main() -> None:
    rng = random.Random(1)
    checksum = Checksum()
    # When a finalizer runs is up to the collector, but `weakref` runs those that remain at exit, before this.
    atexit.register(report, checksum)
    documents: deque[Document] = deque()
    for _ in range(DOCUMENTS):
        documents.append(Document(rng))
        for document in rng.choices(documents, k=EDITS):
            document.edit(rng)
        if len(documents) > OPEN_AT_ONCE:
            lines: list[str] = []
            documents.popleft().render(lines, 0)
            counts["lines"] += len(lines)
            checksum.add("\n".join(lines))


if __name__ == "__main__":
    main()
