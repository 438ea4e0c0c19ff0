"""No callback of a weak reference runs in the middle of copying a dict or a set."""

import weakref


class Node:
    def __init__(self):
        self.me = self


table, members = {}, set()


def forget(reference):
    del table[reference]
    members.remove(reference)


copies = 0
for turn in range(40):
    for _ in range(60):
        node = Node()
        reference = weakref.ref(node, forget)
        table[reference] = turn
        members.add(reference)
    for copy in list(table.items()), tuple(table.items()), set(table.values()), list(members), [*table.items()]:
        copies += 1
print(copies)
