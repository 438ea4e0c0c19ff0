"""f_locals is a view through which variables change, whatever their frame is doing."""
import collections.abc, gc, sys, traceback

def poke(name, value, depth=1):
    sys._getframe(depth).f_locals[name] = value

def in_a_callee():
    x = 1
    poke("x", 2)
    return x
def in_cells():
    x = y = 1
    def inner():
        poke("x", 3)
        return x
    poke("y", 4)
    return inner(), x, (lambda: y)()
def never_bound():
    poke("x", 5)
    return x
    x = 0
def under_native_code():
    class Index:
        def __index__(self):
            poke("items", "replaced", 2)
            seen.append(sys._getframe(1).f_locals["items"])
            gc.collect()
            return 1
    items, seen = [[1], [2], [3]], []
    item = items[Index()]
    return item, items, seen
def assigned_by_the_same_instruction():
    class Index:
        def __index__(self):
            poke("items", "replaced", 2)
            return 1
    items = [[1], [2]]
    items = items[Index()]
    return items
def then_raising():
    class Index:
        def __index__(self):
            poke("items", "replaced", 2)
            raise LookupError
    items = [1]
    try: items[Index()]
    except LookupError: return items
def far_below():
    x = None
    frame = sys._getframe()
    def descend(n):
        if n: return descend(n - 1)
        for turn in range(3):
            frame.f_locals["x"] = [str(turn)]
            for _ in range(30_000): [n]
    descend(300)
    return x
def in_a_comprehension():
    return [(poke("n", 7), n)[1] for n in range(2)]
for case in (in_a_callee, in_cells, never_bound, under_native_code, assigned_by_the_same_instruction, then_raising, far_below, in_a_comprehension):
    print(case.__name__, case())

def steps(x):
    yield x
    yield x
walker = steps(1)
walker.gi_frame.f_locals["x"] = 2
first = next(walker)
walker.gi_frame.f_locals["x"] = 3
print("generator", first, next(walker))

def fail(x): raise ValueError
try: fail(1)
except ValueError as error: ended = error.__traceback__.tb_next.tb_frame
ended.f_locals["x"] = 2
print("ended", ended.f_locals)
ended.clear()
print("cleared", ended.f_locals)

def mapping(a=1, b=2):
    view = sys._getframe().f_locals
    print(type(view).__name__, isinstance(view, collections.abc.Mapping), view is sys._getframe().f_locals, view == sys._getframe().f_locals)
    view["extra"] = 3; view[4] = 5
    print(view.keys(), len(view), "a" in view, "c" in view, view.get("c", 6), list(reversed(view))[0], locals()["extra"])
    print(view.pop("extra"), view.pop("extra", None), view.setdefault("a", 9), view.setdefault("new", 9))
    del view[4]
    view.update({"a": 10}); view |= {"b": 11}
    print(a, b, sorted(view | {"z": 0}), ({"a": 0} | view)["a"], type(view.copy()).__name__, repr(view))
    for bad in (lambda: view["missing"], lambda: view.__delitem__("a"), lambda: view.pop("b"), lambda: view.pop("missing"), lambda: view[[]], lambda: hash(view), lambda: view.update([])):
        try: bad()
        except Exception as error: print(type(error).__name__)
    match view:
        case {"a": found}: print("matched", found)
    print(eval("a + b", {}, view))
    exec("a = 12", {}, view)
    print(a)
mapping()
print("module", sys._getframe().f_locals is globals())
