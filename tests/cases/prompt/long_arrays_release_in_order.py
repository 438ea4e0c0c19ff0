"""However long a container is, its items die in CPython's order."""
order = []
class Item:
    def __init__(self, n): self.n = n
    def __del__(self): order.append(self.n)
def items(): return (Item(n) if n % 3 else str(n) for n in range(10_000))
forwards = [n for n in range(10_000) if n % 3]
for make in (list, tuple, lambda values: dict(enumerate(values))):
    container = make(items())
    del container
    print(order == forwards, order == forwards[::-1])
    order.clear()
