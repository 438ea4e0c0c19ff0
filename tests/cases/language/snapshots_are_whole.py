"""No callback of a weak reference runs in the middle of copying a dict or a set."""

import weakref
from collections import OrderedDict


class Node:
    def __init__(self):
        self.me = self


table, ordered, members = {}, OrderedDict(), set()


def forget(reference):
    del table[reference], ordered[reference]
    members.remove(reference)


copies = 0
for turn in range(40):
    for _ in range(60):
        node = Node()
        reference = weakref.ref(node, forget)
        table[reference] = ordered[reference] = turn
        members.add(reference)
    for copy in list(table.items()), tuple(table.items()), set(table.values()), list(members), [*table.items()]:
        copies += 1
    copy = list(ordered.items())
print(copies)
