"""What `compile` does when it is asked for a syntax tree, or given one."""

import _ast_unparse
import array
import ast
import copy
import io
import itertools
import keyword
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


def _with_writable_names(node: Any) -> Any:
    """`node`, or a copy in which the names that source could not have are escaped as `_relocate` expects."""
    if isinstance(node, ast.arguments):
        node = copy.copy(node)
        node.vararg, node.kwarg = _with_writable_names(node.vararg), _with_writable_names(node.kwarg)
    for field in ("asname",) if isinstance(node, ast.alias) else ("id", "arg", "name", "attr"):
        name = getattr(node, field, None)
        if isinstance(name, str) and (not name.isidentifier() or keyword.iskeyword(name) or "\u01c3" in name):
            node = copy.copy(node)
            setattr(node, field, "".join(f"\u01c3{ord(character):x}\u01c3" for character in name))
    return node


class _Writer(_ast_unparse.Unparser):
    """Writes a tree as text, and notes which pieces of that each node became."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[tuple[int, int, Any]] = []
        self._is_buffered = False

    def traverse(self, node: Any) -> None:
        # The parts of an f-string are written aside, and so take the position of the whole.
        was_buffered, first = self._is_buffered, len(self._source)
        self._is_buffered |= isinstance(node, ast.JoinedStr | ast.TemplateStr)
        super().traverse(_with_writable_names(node))
        self._is_buffered = was_buffered
        if not was_buffered and getattr(node, "lineno", None) is not None:
            self._pieces.append((first, len(self._source), node))

    def _write_ftstring_inner(self, node: Any, is_format_spec: bool = False) -> None:
        """Any expression may be a part."""
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if not is_text and not isinstance(node, ast.JoinedStr | ast.FormattedValue | ast.Interpolation):
            node = ast.FormattedValue(node, -1)
        super()._write_ftstring_inner(node, is_format_spec)

    def places(self, text: bytes) -> bytes:
        """What `_relocate` of the code of `text` takes."""
        offsets = [0, *itertools.accumulate(len(piece.encode()) for piece in self._source)]
        numbers = array.array("I")
        for first, end, node in self._pieces:
            start = offsets[first]
            while text[start : start + 1].isspace():
                start += 1
            line, column = node.lineno, getattr(node, "col_offset", None) or 0
            end_line, end_column = getattr(node, "end_lineno", None), getattr(node, "end_col_offset", None)
            place = line, column, end_line or line, end_column or column
            numbers.extend([start, offsets[end], *(max(number, 0) for number in place)])
        return numbers.tobytes()


def compile_tree(tree: Any, filename: str, mode: str, flags: int, optimize: int) -> CodeType:
    """The code of a tree, by way of its text."""
    wanted: Any = {"exec": ast.Module, "eval": ast.Expression, "single": ast.Interactive}[mode]
    if not isinstance(tree, wanted):
        raise TypeError(f"expected {wanted.__name__} node, got {type(tree).__name__}")
    writer = _Writer()
    text = writer.visit(tree) + "\n"
    code = compile(text, filename, mode, flags, True, optimize)
    relocated: CodeType = code._relocate(writer.places(text.encode()))
    return relocated
