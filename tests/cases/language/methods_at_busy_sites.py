# One site meets more classes than it can remember, and more methods than a class keeps at hand.
import dataclasses
import gc
import weakref


class Base:
    def name(self):
        return "base"


classes = [type(f"C{n}", (Base,), {"name": lambda self, n=n: n} if n % 3 else {}) for n in range(7)]
objects = [cls() for cls in classes]


def names():
    return {tuple(item.name() for item in objects) for _ in range(20)}


print(names())
old = weakref.ref(Base.name)
Base.name = lambda self: "new"
del classes[1].name
objects[2].name = lambda: "own"
gc.collect()
print(names(), old())

Wide = type("Wide", (), {f"m{n}": lambda self, n=n: n for n in range(600)})
call_all = eval("lambda wide: sum([" + ", ".join(f"wide.m{n}()" for n in range(600)) + "])")
print(call_all(Wide()), call_all(Wide()))


@dataclasses.dataclass
class Record:
    b: int
    a: int
    c: int


records = [Record(n, n + 1, n + 2) for n in range(4)]
records[2].__dict__["a"] = 0
print([record.a for record in records * 2], [list(vars(record)) for record in records])
