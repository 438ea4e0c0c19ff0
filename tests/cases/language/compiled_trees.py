import ast
import marshal
import traceback

SOURCE = '''
# A comment, and blank lines, that the text of the tree does not have.


def same(function):
    return function

@same
@same
def outer(divisor):
    """Two lines
    of text."""
    label = f"é{divisor!r}"
    return [
        label,
        (lambda:
            1 / divisor)(),
    ]

assert not __debug__, "kept"
'''

namespace = {}
tree = ast.increment_lineno(ast.parse(SOURCE), 100)
exec(compile(tree, "made.py", "exec", optimize=1), namespace)
print([namespace[name].__code__.co_firstlineno for name in ("same", "outer")])
for fail in lambda: namespace["outer"](0), lambda: exec(compile(tree, "made.py", "exec"), {}):
    try:
        fail()
    except (ZeroDivisionError, AssertionError) as error:
        frames = traceback.extract_tb(error.__traceback__)[2:]
        print([(frame.name, frame.lineno) for frame in frames])
        if isinstance(error, ZeroDivisionError):
            print(frames[-1].colno, frames[-1].end_colno)
exec(compile(ast.Module([], []), "empty.py", "exec"))
print(eval(compile(ast.fix_missing_locations(ast.Expression(ast.Constant(3))), "built.py", "eval")))

tree = ast.parse("import math as a\ndef b(c, **a): return lambda: f'{c}!'\nd = b(c=str(a.inf))")
for node in ast.walk(tree):
    for field in "id", "arg", "name", "asname":
        if getattr(node, field, None) in ("a", "b", "c", "d"):
            setattr(node, field, "@py " + getattr(node, field))
    if isinstance(node, ast.JoinedStr):
        node.values[0] = node.values[0].value
exec(compile(tree, "odd.py", "exec"), namespace := {})
print(sorted(namespace), namespace["@py d"](), namespace["@py d"].__qualname__)

[copy, flag] = marshal.loads(marshal.dumps([compile(ast.parse("\n\nf = lambda: 4"), "kept.py", "exec"), True]))
exec(copy, namespace)
print(namespace["f"](), namespace["f"].__code__.co_firstlineno, namespace["f"].__code__.co_filename, flag)
