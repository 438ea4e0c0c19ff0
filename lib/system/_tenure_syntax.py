"""What `compile` does when it is asked for a syntax tree, or given one."""

import ast
import io
import tokenize

from _tenure_statements import StatementParser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# The compiler makes these complaints about source that does parse.
_AFTER_PARSING = ("outside", "in loop", "nonlocal", "global", "module level", "duplicate argument")


def parse(source: Any, filename: str, mode: str) -> ast.AST:
    """The tree of `source`. The compiler sees it first, so the parser can take it to be valid."""
    if isinstance(source, ast.AST):
        return source
    try:
        compile(source, filename, mode)
    except SyntaxError as error:
        if not any(complaint in error.msg for complaint in _AFTER_PARSING):
            raise
    if not isinstance(source, str):
        source = str(source, tokenize.detect_encoding(io.BytesIO(source).readline)[0])
    parser = StatementParser(source)
    if mode == "eval":
        return ast.Expression(parser.expressions())
    return ast.Module(parser.statements(), []) if mode == "exec" else ast.Interactive(parser.statements())


def compile_tree(tree: Any, filename: str, mode: str) -> CodeType:
    """The code of a tree. It goes through text, so its line numbers are those of `ast.unparse`."""
    wanted: Any = {"exec": ast.Module, "eval": ast.Expression, "single": ast.Interactive}[mode]
    if not isinstance(tree, wanted):
        raise TypeError(f"expected {wanted.__name__} node, got {type(tree).__name__}")
    code: CodeType = compile(ast.unparse(tree) + "\n", filename, mode)
    return code
