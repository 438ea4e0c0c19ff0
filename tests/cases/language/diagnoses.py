"""What the compiler says of faulty or doubtful source, and what its flags do."""

import ast
import codeop
import warnings

for source in (
    "x = (1,\n2\ny = 3", "f(x))", "x = [1)", "x = 'abc", "x = '''abc\n\n", "x = 08", "x = 1abc", "x = \u201cy\u201d",
    "if x = 3:\n  pass", "if x\n  pass", "print 'hi'", "x = [1, 2 3]", "f(a=1, 2)", "f() = 1", "del 1", "a + 1 += 2",
    "def f():\nreturn", "  x = 1", "if x:\n    a\n  b", "try:\n  a\nb", "x = {1: 2, 3}", "a if b", "f'{}'", "f'{a!z}'",
    "def f(a=1, b): pass", "'\\xz'", "é = 1 +", "x\nfrom __future__ import annotations", "[i for i in (j := k)]",
    "def f(x: (yield)): pass", "def f[T=int, U](): pass", "match x:\n  case a: pass\n  case 1: pass",
):  # fmt: skip
    try:
        compile(source, "<source>", "exec")
    except SyntaxError as error:
        print(type(error).__name__, error.lineno, error.offset, ascii(error.msg))

with warnings.catch_warnings(record=True, action="always") as caught:
    compile("'\\d'\nx is 1\nassert (x, 1)\n(1, 2)(3)\n[1]['a']\n1if x else 2\n", "<source>", "exec")
    compile("def f():\n  try: pass\n  finally: return", "<source>", "exec")
print(*sorted((warning.lineno, str(warning.message)) for warning in caught), sep="\n")

for source in "if x:", "if x:\n  y", "if x:\n  y\n", "f(1,", "'''a", "x = 1", "@a", "try:\n  a\n", "x = \\":
    print(codeop.compile_command(source) is None, end=" ")
print()


async def answer():
    return 42


code = compile("y = await answer()\nz = [await answer() for _ in 'a']", "<source>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
names = {"answer": answer}
print(list(eval(code, names).__await__()), names["y"], names["z"])

for level in range(3):
    exec(compile("def f():\n  'doc'\n  assert log.append(1) or 1\nlog = []\nf()", "<source>", "exec", optimize=level), names)
    print(names["f"].__doc__, names["log"], eval(compile("__debug__", "<source>", "eval", optimize=level)))
