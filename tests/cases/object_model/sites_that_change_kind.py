# One instruction meets every kind of attribute, callee, container and iterator, in turn and again.
import collections
import math
import types


class Late:
    pass


class Meta(type):
    pass


class Holder(metaclass=Meta):
    x = Late()
    f = classmethod(lambda cls, *args: ("class", len(args)))


class Inline:
    def __init__(self):
        self.w, self.x = 0, "inline"

    def f(self, *args, key=None):
        return "method", len(args)


class Computed(tuple):
    x = property(lambda self: "property")
    f = staticmethod(lambda *args: ("static", len(args)))


spilled = Inline()
vars(spilled).update(x="dict", f=lambda *args: ("own", len(args)))
module = types.ModuleType("module")
module.x, module.f = "module", math.hypot
subjects = [Inline(), spilled, Holder, Holder(), Computed(), module, types.SimpleNamespace(x=1, f=max)]


def survey():
    seen = set()
    for _ in range(30):
        for index, subject in enumerate(subjects):
            try:
                seen.add((index, type(subject.x).__name__, str(subject.f(3, 4)), subject.__class__.__name__))
            except AttributeError as error:
                seen.add((index, str(error)))
    print(sorted(seen))


survey()
Late.__get__ = lambda self, instance, owner: 1.5
survey()
Late.__set__ = lambda self, instance, value: None
vars(subjects[3])["x"] = "hidden"
Meta.x = property(lambda cls: b"metaclass")
del module.x, spilled.f
survey()


class Backwards(list):
    def __iter__(self):
        return reversed(self)


class Sized(list):
    pass


def probe(container):
    return len(container), bool(container), [item for item in container], container[0], list(item for item in container)


for _ in range(3):
    print([probe(each) for each in [[1], Sized([2, 3]), Backwards([4, 5]), "é", b"b", {0: 1}, collections.deque([6])]])
    Sized.__len__, Sized.__getitem__ = lambda self: 0, lambda self, index: "replaced"


class Bare:
    pass


for callee in [Bare, Bare, type, str, len, [7].index, Inline().f, collections.Counter, Bare]:
    for arguments in [(), ([7],), (7,)]:
        try:
            print(type(callee(arguments[0]) if arguments else callee()).__name__, end=" ")
        except (TypeError, ValueError) as error:
            print(type(error).__name__, end=" ")
    Bare.__del__ = lambda self: None
print()
