import __future__

import contextlib
import gc
import inspect
import io
import sys
import warnings


def outer():
    zebra, apple = 1, 2
    return lambda: (zebra, apple)


print(outer().__code__.co_freevars, [cell.cell_contents for cell in outer().__closure__])
print(outer().__closure__[0] > outer().__closure__[1])

names, own = {}, {}
exec("y = 9\nz = 1\ndef read():\n    global y\n    return y\nresult = read()", names, own)
print(own["result"], "y" in names, "z" in names)

for level in range(3):
    exec(compile("def f():\n 'doc'\n assert False", "<text>", "exec", optimize=level), names)
    with contextlib.suppress(AssertionError):
        print(level, names["f"](), names["f"].__doc__, eval(compile("__debug__", "", "eval", optimize=level)))
exec(compile("def f(x: missing): pass", "<text>", "exec", __future__.annotations.compiler_flag), names)
print(names["f"].__annotations__)
print(len(eval("f'" + "{level} " * 40_000 + "'")))
print([str(inspect.signature(callee)) for callee in [len, isinstance, [].copy, dict.keys]])


class Endless:
    def __len__(self):
        return 10**9

    def __getitem__(self, index):
        return index


__import__("collections.abc").abc.Sequence.register(Endless)
match Endless():
    case [first, *_, last]:
        print(first, last)
for pattern in ["C(a=1, a=2)", "{1: _, 1: _}", "_ | 1", "f''"]:
    try:
        compile(f"match x:\n case {pattern}: pass", "", "exec")
    except SyntaxError:
        print("refused", pattern)
try:
    compile("if x:\n\ta\n        b\n", "", "exec")
except TabError as error:
    print(error.msg)

table = {}
table[0] = 0
try:
    for key in table:
        del table[0]
        table[0] = 0
except RuntimeError as error:
    print(error)


class Pretender:
    __bases__ = (int,)


print(issubclass(Pretender(), int), isinstance(1, Pretender()))


async def idle():
    pass


async def ticks():
    yield 1


with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    idle()
    gc.collect()
    range(type("Odd", (), {"__index__": lambda self: True})())
print([warning.category.__name__ for warning in caught], caught[0].message)

sys.set_asyncgen_hooks(lambda generator: print("first"), lambda generator: print("abandoned"))
with contextlib.suppress(StopIteration):
    ticks().asend(None).send(None)
gc.collect()

try:
    table.clera
except AttributeError as error:
    with contextlib.redirect_stderr(io.StringIO()) as report:
        sys.excepthook(type(error), error, error.__traceback__)
print(report.getvalue().splitlines()[-1])
