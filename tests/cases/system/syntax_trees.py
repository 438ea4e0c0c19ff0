# Parsing to a syntax tree, and compiling one.
import ast

SOURCE = '''
@first
async def f[T: int, *U](a, /, b=1, *c: int, d, **e) -> None:
    async with (g as h, i):
        del h[1:, ::2], i.j
    x: "é" = [n async for n in a if not n] or {**e, 1: (y := -2**2)}
    return f"{x!r:>{b}} {{ {f"{d=}"}", lambda *, k=1: (yield)
try:
    from .. import a as b
except* (A, B):
    raise C from None
match x, y:
    case {"k": [1, *_], **rest} | P(rest, y=None) as p if p is not q < 3:
        x += 1; pass
'''
tree = ast.parse(SOURCE)
print(ast.dump(tree))
print(ast.unparse(tree))
print([(node.id, node.lineno, node.col_offset) for node in ast.walk(tree) if isinstance(node, ast.Name)])
print(ast.literal_eval("{'a': [1, -2.5, 1+2j, b'\\x00', (None,)], 'b': {True}}"))


class Doubler(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.Constant(node.value * 2)


print(eval(compile(ast.fix_missing_locations(Doubler().visit(ast.parse("1 + 2", mode="eval"))), "f", "eval")))
for text in "f(", "f()":
    try:
        ast.literal_eval(text)
    except (SyntaxError, ValueError) as error:
        print(type(error).__name__)
