# Patterns of use that must take linear time: each would run for minutes if it were quadratic.
import io
from collections import OrderedDict, deque

COUNT = 20_000
table = dict.fromkeys(range(COUNT))
for n in range(COUNT):
    table["again"] = n
    del table["again"]
while len(table) > 1:
    del table[next(iter(table))]
print(table)

ordered = OrderedDict.fromkeys(range(COUNT))
for n in range(COUNT):
    ordered.move_to_end(n, last=n % 3 == 0)
print([ordered.popitem(last=n % 2) for n in range(COUNT)][:4])

members = set(range(COUNT))
print(sum(members.pop() for _ in range(COUNT)))

ring = deque(range(COUNT))
for n in range(COUNT):
    ring.rotate(-3)
    ring.appendleft(ring.pop() + 1)
print(ring[0], ring[-1])

text = io.StringIO()
for n in range(COUNT):
    text.write("é\n")
text.seek(0)
print(sum(1 for _ in text))
