# An `__init__` that opens with stores, shared by classes that keep those attributes in different ways.
def init(self, a, b):
    self.a = a
    self.b = b
    self.a = 0
    self.c = None


def swapped(self, a, b):
    self.c = a
    self.a = b


class Inline:
    __init__ = init


class Reordered(Inline):
    pass


class Mixed:
    __slots__ = ("b", "__dict__")
    __init__ = init


class Aliased:
    __slots__ = ("a", "c")
    __init__ = init


class Guarded(Inline):
    b = property(lambda self: "guarded", lambda self, value: None)


Aliased.b = Aliased.a
first = Reordered.__new__(Reordered)
first.c = first.b = first.a = 1
names = "".join(f"self.x{n} = {'n' if n % 2 else n}; " for n in range(12))
exec(f"class Long:\n def __init__(self, n): {names}")


def show():
    for cls in Inline, Reordered, Mixed, Aliased, Guarded:
        made = [cls([1], [2]) for _ in range(4)][-1]
        print(cls.__name__, [getattr(made, name, "-") for name in "abc"], list(getattr(made, "__dict__", ())))


show()
init.__code__ = swapped.__code__
init(Inline.__new__(Inline), 1, 2)
show()
print(vars([globals()["Long"]("n") for _ in range(4)][-1]))
