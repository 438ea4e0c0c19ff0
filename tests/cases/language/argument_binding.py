# Every way of passing arguments to every sort of callee, twice, since a site learns from its first call.
import itertools
import zlib


def plain(a, b=2, c=3):
    return a, b, c


def marked(a, /, b=2, *, c, d=4):
    return a, b, c, d


def collecting(a=1, /, b=2, *rest, c=3, **others):
    return a, b, rest, c, others


def captured(*rest, **others):
    return (lambda: (rest, others))()


def suspended(a, *rest, c=3):
    yield a, rest, c


class Made:
    def __init__(self, a=1, *rest, c=3, **others):
        self.parts = a, rest, c, others

    def method(self, a, b=2, *, c=3):
        return self.parts[0], a, b, c

    def __call__(*rest, d=4):
        return rest[1:], d

    def __repr__(self):
        return f"Made{self.parts}"


class Meta(type):
    def __call__(cls, *rest, **others):
        return cls.__name__, rest, others


class Steered(metaclass=Meta):
    pass


class Text(str):
    def __new__(cls, a="", b=2):
        return super().__new__(cls, f"{a}{b}")


made = Made([0])
many = ", ".join(f"k{n}={n}" for n in range(9))
positionals = ["", "[1]", "[1], [2]", "[1], [2], [3], [4]", "*([1], [2])", "*[[n] for n in range(300)]"]
keywords = ["", "a=[5]", "c=[6], b=[7]", "d=[8], c=[6]", "**{'c': [6], 'e': [9]}", "**{'cd'[:1] * 2: 0}", many]
for callee in "plain marked collecting captured suspended Made made.method (made.method) made Steered Text".split():
    digest, failures = 0, 0
    for parts in itertools.product(positionals, keywords):
        call = eval(f"lambda: {callee}({', '.join(filter(None, parts))})")
        for _ in range(3):
            try:
                result = call()
                text = repr(list(result) if callee == "suspended" else result)
            except TypeError:
                text, failures = "TypeError", failures + 1
            digest = zlib.crc32(text.encode(), digest)
    print(callee, failures, digest)

others = {"x": 1}
for _ in range(2):
    collecting(**others)[4]["y"] = 2
print(others)
