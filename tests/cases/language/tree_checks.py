"""Trees that programs build: constants that no source can spell, their own positions, and every sort of mistake."""

import ast
import traceback

POSITION = {"lineno": 1, "col_offset": 0}


def evaluate(node, **names):
    return eval(compile(ast.fix_missing_locations(ast.Expression(node)), "<tree>", "eval"), names)


for value in frozenset({1}), (-1, (2.5, "\ud800")), -(10**30), 1 - 2j, float("-inf"), b"\xff", ...:
    print(ascii(evaluate(ast.Constant(value), frozenset=None, float=None)))
print(evaluate(ast.Name("@x"), **{"@x": 1}), evaluate(ast.FormattedValue(ast.Constant("a"), ord("r"))))

tree = ast.parse("def f(x):\n    return (x +\n            1 / x)\nf(0)")
ast.increment_lineno(tree, 100)
try:
    exec(compile(tree, "<moved>", "exec"))
except ZeroDivisionError as error:
    print([(f.lineno, f.end_lineno, f.colno, f.end_colno) for f in traceback.extract_tb(error.__traceback__)[1:]])

cycle = ast.UnaryOp(ast.Not(), ast.Name("x", **POSITION), **POSITION)
cycle.operand = cycle
for node in (
    cycle,
    ast.Name("x"),
    ast.Name("x", ast.Store(), **POSITION),
    ast.Name(1, **POSITION),
    ast.Name("None", **POSITION),
    ast.Name("x", lineno=3, col_offset=0, end_lineno=1),
    ast.Constant([], **POSITION),
    ast.List([None], **POSITION),
    ast.List((), **POSITION),
    ast.BoolOp(ast.And(), [], **POSITION),
    ast.Compare(ast.Constant(1, **POSITION), [ast.Eq()], [], **POSITION),
    ast.ListComp(ast.Constant(1, **POSITION), [], **POSITION),
    ast.Yield(**POSITION),
    ast.Pass(**POSITION),
):
    try:
        compile(ast.Expression(node), "<tree>", "eval")
    except Exception as error:
        print(type(error).__name__, "" if node is cycle else error)

source = "def f(a,  # type: int\n      b):\n    # type: (...) -> str\n    c = []  # type: list\n    d  # type: ignore[x]\n"
print(ast.dump(ast.parse(source, type_comments=True)))
print(ast.dump(ast.parse("(int, *str) -> bool", mode="func_type")))
print(ast.dump(ast.parse("'doc'\n__debug__", optimize=2)))
print(ast.dump(ast.parse("f'a{x=:>{w}}' 'b', t'{ y !r}', g(i for i in j)").body[0], include_attributes=True))
print(ast.parse("a = [1, 2, 3]"), ast.Name("x").ctx, ast.Return._field_types)
