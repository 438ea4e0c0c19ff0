"""A frame lets go of its variables from the last to the first, however it ends. Cells come last, by name."""
class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): print(self.name, end=" ")

def returns(first, second):
    z = Noisy("z"); local = Noisy("local"); a = Noisy("a"); last = Noisy("last")
    lambda: (z, a, first)
def yields(first, second):
    local = Noisy("local")
    yield
def raises(first, second): raise ValueError
class Stores:
    def __init__(self, first, second): self.x = 1

def caught():
    try: raises(Noisy(1), Noisy(2))
    except ValueError: pass
def suspended():
    steps = yields(Noisy(1), Noisy(2)); next(steps)
    return steps
for case in (
    lambda: returns(Noisy(1), Noisy(2)), lambda: list(yields(Noisy(1), Noisy(2))), lambda: yields(Noisy(1), Noisy(2)),
    suspended, lambda: suspended().close(), caught, lambda: Stores(Noisy(1), Noisy(2)),
):
    for _ in range(3):
        case()
        print("|", end=" ")
    print()
