for source in [
    "f(a=1, a=2)",
    "class A(x=1, x=2): pass",
    "from __future__ import braces_and_more",
    "def f(a, a): pass",
    "def f():\n    nonlocal x",
    "x = 1\nglobal x",
    "class A:\n    yield",
    "*a, *b = c",
    "__debug__ = 1",
    "break",
]:
    try:
        compile(source, "source", "exec")
    except SyntaxError as error:
        print("line", error.lineno)
print(len(eval("'" + "(" * 6000 + "'")))
