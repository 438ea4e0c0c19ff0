# The built-in functions, and what sys says.
import io
import sys


def show(source):
    """Prints what each line evaluates to, or raises."""
    for line in filter(None, source.splitlines()):
        try:
            outcome = repr(eval(line))
        except Exception as error:
            outcome = f"{type(error).__name__}: {error}"
        print(line, "->", outcome)


def printed(*values, **options):
    print(*values, file=(file := io.StringIO()), **options)
    return file.getvalue()


def executed(source, *namespaces):
    exec(source, *namespaces)
    return {name: value for name, value in namespaces[-1].items() if name != "__builtins__"}


def returning():
    return "result"
    yield


def answered(text):
    sys.stdin = io.StringIO(text)
    return input()


show("""
(sum([1, 2**62, 2**62, 0.5]), sum([0.1] * 10), sum([[1], [2]], []), sum([], start=3), sum([1e100, 1, -1e100]), sum([True, 1j]))
sum(["a"], "")
(min(3, 1, 2), max([1, 1.0]), min("bB", key=str.lower), max([], default=None), max(1, 2, key=None))
min([])
min(1, 2, default=0)
(all([]), any([0, "a"]), abs(-2**62), divmod(-7, 2), pow(2, 5, mod=7), round(2.5), round(1234, -2), round(1.25, None))
abs("a")
round("a")
divmod(1, "a")
(bin(-5), oct(8), hex(2**70), chr(0x1F600), ord("é"), ord(b"a"), ascii("é"), format(12, "x"))
chr(-1)
ord("ab")
ord(1)
getattr(1, 2)
(getattr(1, "x", 2), hasattr(1, "real"), callable(len), isinstance(1, (str, int | None)), issubclass(bool, int | str))
isinstance(1, list[int])
next(returning())
(next(iter([]), 0), next(iter([1])))
next([])
len(1)
vars(1)
(eval(" x + 1", {"x": 1}), eval(b"x", {}, {"x": 2}), eval(compile("3", "f", "eval")), executed("a = 1", {}, {}))
eval("x", {"__builtins__": {}})
exec("import os", {"__builtins__": {}})
eval("1", [])
exec(1)
compile("1", "f", "run")
(lambda b, a: (dir(), locals(), vars()))(1, 2)
(printed(1, "a", sep="-", end="!"), printed(), printed(None, sep=None))
printed(1, sep=2)
answered("line\\nrest")
answered("")
(sys.intern("".join(["a b", "c"])) is sys.intern("".join(["a", " bc"])), sys.exc_info(), sys._getframe().f_code.co_name)
(sys.version_info[:2], sys.version_info >= (3, 14), sys.maxsize, sys.float_info.epsilon, sys.hash_info.modulus)
sys._getframe(99)
sys.setrecursionlimit(0)
sys.missing
""")
