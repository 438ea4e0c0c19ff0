"""Finalizers run in CPython's order however wide or deep the structure is that holds them."""

order = []


class Noted:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        order.append(self.name)


def item(n):
    return (str(n) * 3, [Noted(n), {n: Noted(-n)}]) if n % 37 == 1 else [str(n) * 3]


for width in (5, 127, 128, 300, 2041, 2042, 5000, 9000):
    for make in (list, tuple, lambda items: dict(enumerate(items))):
        whole = [Noted("last"), make(map(item, range(width))), Noted("first")]
        del whole
        print(width, len(order), order[:3], order[-3:], hash(tuple(order[1:-1])))
        order.clear()

chain = None
for n in range(45):
    chain = (Noted(n), ["x" * 1000 * n], chain, list(map(str, range(60))))
del chain
print(order)
