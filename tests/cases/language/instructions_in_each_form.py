# Each site runs long enough to settle on a handler, and then meets what that handler leaves to others.
import collections
import functools

TURNS = 600


def outcome(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def settled(function, usual, *others):
    for _ in range(TURNS):
        for args in usual:
            function(*args)
    print(function.__name__, [outcome(function, *args) for args in (*usual, *others, *usual)])


class Base:
    shared = "class's"

    def __init__(self, x):
        self.x = x

    def method(self):
        return "method", self.x

    @property
    def computed(self):
        return "computed", self.x


kinds = [type(f"Kind{n}", (Base,), {}) for n in range(5)]
many = [(kind(n),) for n, kind in enumerate(kinds)]
lacking, hiding = kinds[0](0), kinds[1](1)
del lacking.x
vars(hiding).update(method=lambda: "own method", shared="own", computed="ignored")
odd = [(lacking,), (hiding,), (5,), (None,), (Base,)]


def field(o):
    return o.x


def method(o):
    return o.method()


def shared(o):
    return o.shared


def computed(o):
    value = o.computed
    return value if isinstance(value, tuple) else type(value)


def bits(n):
    return n.bit_length()


for load in field, method, shared, computed:
    settled(load, many[:1], *odd)
    settled(load, many, *odd)
    settled(load, many[1:2])
Base.shared = "changed"
Base.computed = property(lambda self: ("replaced",))
kinds[1].method = lambda self: "overridden"
print([load(many[1][0]) for load in (method, shared, computed)])
many[1][0].shared = "set since"
print(shared(many[1][0]))
exposed = Base(1)
vars(exposed)


def store(o, value):
    o.x = value
    return o.x


def imaginary(number):
    return number.imag


settled(store, [(exposed, 2)], (many[0][0], 3), (lacking, 4), (5, 5))
settled(method, [(exposed,)], *odd)
exposed.method = lambda: "hidden since"
print(method(exposed))
del exposed.x
print(store(exposed, 6), list(vars(exposed)))
settled(imaginary, [(1j,)], (2,), (exposed,))
settled(bits, [(5,), (True,)], (1 << 70,), (1.5,))


class Equal(str):
    def __hash__(self):
        return hash("key")

    def __eq__(self, other):
        return True


def has(container, key):
    return key in container


def get(table, key):
    return table.get(key, "absent")


def put(table, key):
    table[key] = "put"
    return len(table)


built = "".join(["k", "ey"])
for search in has, get, put:
    for size in 0, 20:
        table = {"key": 1, 1: 2} | dict.fromkeys(range(100, 100 + size))
        keys = built, Equal("other"), True, 1.0, -1, 2**61, "missing", (1,), []
        settled(search, [(table, "key"), (table, 1)], *((table, key) for key in keys))
settled(has, [({"key", 1}, "key"), (frozenset([2]), 3)], ({"key"}, built), ({1}, 1.0), ({1}, {1}), ("key", "e"), ([1], 1))


def equal(a, b):
    return a == b, "same" if a == b else "other", a != b


settled(equal, [(built, "key"), (built, "kez")], (Equal("x"), built), (built, 1), (1, 1.0), ("é", "e\u0301"), ([], []))


def called(function, value):
    return function(value)


log = []
settled(called, [(log.append, 1)], (len, log), (functools.partial(max, 2), 1), (int, "1"), (list.append, 1), (5, 5))
settled(called, [(functools.cache(abs), -1)], (log.append, 1), (abs, -2), (lambda x: x, 3), (Base(4).__eq__, 4), (str, 5))
print(len(log))


def with_constants(a):
    b = a
    b *= 2
    return b, a * 3, outcome(lambda: (a + 1, a - 1, a & 1, a % 2, a // -2, a >> 1, -a, ~a))


settled(with_constants, [(5,)], (2**62,), ("ab",), ([1],), (1.5,), (None,), (-(2**62),))


def starred(items):
    first, *middle, last = items
    items, *rest = items
    return f"{first!r}{middle!r}", last, rest


settled(starred, [([1, "b", 3],)], ((1, 2),), ([1],), ("abc",), ({1: 2, 3: 4},), (5,))
print(len(starred(list(range(100_000)))[2]))


def made(kind, value):
    return kind(key=value)


settled(made, [(dict, 1)], (int, 1), (Base, 1), (type("Table", (dict,), {}), 2), (type, 3))


def displays(a, b):
    return len({a, b}), {a: b, b: a}, len({k for k in (a, b)})


settled(displays, [(1, 2)], (1, 1.0), ([], 1), (1, {}))


def changing(table, change):
    table, seen = {key: value for key, value in table.items()}, []
    for key, value in table.items():
        seen.append((key, value))
        change(table, key)
    return seen


def replace_key(table, key):
    table[key + 10] = table.pop(key)


changes = dict.pop, dict.setdefault, replace_key, lambda table, key: table.clear()
settled(changing, [({1: 2, 3: 4}, dict.get)], *(({1: 2}, change) for change in changes))


def sliced(items, start, stop, step):
    copy = list(items)
    copy[start:stop] = "ab"
    return items[start:stop:step], copy


settled(
    sliced,
    [([1, 2, 3], 0, 2, None)],
    ("é€x", 1, None, None),
    ((1, 2, 3), None, None, -1),
    (b"abc", -(2**70), 2**70, 2),
    ([1], True, None, 0),
    ([1], "a", None, None),
    (range(5), 3, 1, -1),
)


def reordered(names):
    o = Base(0)
    for name in names:
        if hasattr(o, name):
            delattr(o, name)
        else:
            setattr(o, name, name)
    o.last = 1
    return list(vars(o))


settled(reordered, [("abc",)], ("cba",), ("abcaa",), ("abccb",), ("xax",), ("abcbcb",))


def absorbed(consumer, items):
    return consumer(1 // item for item in items)


consumers = sum, any, all, list, tuple, min, max, sorted
settled(absorbed, [(consumer, [1, 2]) for consumer in consumers], *((consumer, [1, 0]) for consumer in consumers))


def unpacked(function, args, keywords):
    return function(*args, **keywords)


settled(
    unpacked,
    [(max, (1, 2), {})],
    (sorted, ([1, 2],), {"reverse": True}),
    (dict, (), {"a": 1}),
    (len, (), {"a": 1}),
    ("a,b".split, [","], {}),
    (max, (1, 2), {1: 2}),
)


class Holder:
    constant = Base(0)

    def __init__(self):
        self.callback = lambda: "callback"

    @classmethod
    def made(cls):
        return cls.__name__

    @staticmethod
    def fixed():
        return "fixed"


class Heir(Holder):
    pass


class Tagged(str):
    __slots__ = ("x",)


def callback(o):
    return o.callback()


def made(o):
    return o.made(), o.fixed(), type(o.made).__name__


def constant(o):
    return type(o.constant).__name__


def bound_native(o):
    append = o.append
    return append(1), o.pop()


def retag(o):
    o.x = len(o)
    return o.x


emptied, moved = Holder(), Holder()
del emptied.callback
vars(moved).update(callback=lambda: "moved", made=lambda: "own", constant=1)
for load in callback, made, constant:
    settled(load, [(Holder(),)], (emptied,), (moved,), (Heir(),), (Heir,), (5,))
    settled(load, [(Holder,)] if load is not callback else [(moved,)], (Heir,), (Holder(),))
Holder.made, Holder.fixed = staticmethod(lambda: "now static"), classmethod(lambda cls: "now of a class")
Base.__get__ = lambda self, instance, owner: "bound after all"
print([outcome(load, each) for load in (made, constant) for each in (Holder(), Holder)])
del Base.__get__
settled(bound_native, [([],)], (bytearray(),), (collections.deque(),), ((),))
Point = collections.namedtuple("Point", "w x")
settled(field, [(Point(1, 2),)], (tuple.__new__(Point, [1]),), (Base(3),))
settled(retag, [(Tagged("a"),), (Tagged("\N{SNOWMAN}" * 90),)], ("plain",))
print(outcome(field, Tagged()))


class Claims:
    pass


def is_text(o):
    match o:
        case str():
            return "text", isinstance(o, str)
        case [first, *_] | Point(first):
            return "starts with", first
        case Base(x=x) | {"x": x}:
            return "has", x
    return isinstance(o, str)


settled(is_text, [(Claims(),), ("a",), (5,), ([4],), (Base(1),), ({"x": 2},)], (range(3),), ((),), (Tagged(),), (lacking,))
Pretends = type("Pretends", (Claims,), {"__class__": str})
Later = type("Later", (Claims,), {})
settled(is_text, [(Later(),)])
Later.__bases__ = (Pretends,)
print(is_text(Later()))
