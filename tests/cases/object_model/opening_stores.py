# The stores that open an __init__ run without a frame once they are warm. Nothing may show it.


def make(cls, *args):
    for _ in range(5):
        if len(args) == 1:
            made = cls(args[0])
        else:
            made = cls(args[0], args[1])
    return made


class Plain:
    def __init__(self, a, b=7):
        self.b = b
        self.zero = 0
        self.me = self
        self.a = a
        self.b = None


class GoesOn:
    def __init__(self, a, b):
        self.a = a
        self.total = a + b


class Slotted:
    __slots__ = "a", "b"

    def __init__(self, a, b):
        self.b = b
        self.a = a


def show(made):
    print({name: value for name, value in vars(made).items() if value is not made})


show(make(Plain, 1, 2))
show(make(Plain, 1))
show(make(GoesOn, 1, 2))
try:
    make(GoesOn, 1, "2")
except TypeError as error:
    inner = error.__traceback__.tb_next.tb_next
    print(inner.tb_lineno, vars(inner.tb_frame.f_locals["self"]))

Plain.a = property(None, lambda self, value: print("set", value, end="; "))
show(make(Plain, 3, 4))
del Plain.a
Plain.__setattr__ = lambda self, name, value: print(name, end=" ")
show(make(Plain, 5, 6))
del Plain.__setattr__


class OtherOrder(Plain):
    pass


first = object.__new__(OtherOrder)
first.a = first.me = first.zero = first.b = 1
show(make(OtherOrder, 8, 9))

print(make(Slotted, [1], [2]).b)
Slotted.a = Slotted.b
print(make(Slotted, [1], [2]).b)


class Holder:
    def method(self):
        return "method"


def bound(objects):
    return [(found() if callable(found) else found) for found in [each.method for each in objects]]


hidden = Holder()
vars(hidden)["method"] = "own"
print(bound([Holder(), Holder(), hidden, Holder()]))
Holder.method = lambda self: "replaced"
print(bound([Holder(), Holder()]))
Holder.method = staticmethod(lambda: "static")
print(bound([Holder(), Holder()]))
