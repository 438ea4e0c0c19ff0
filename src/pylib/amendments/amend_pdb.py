"""`pdb` finds where a function's body starts by disassembling it."""

from types import CodeType

# Inserted before: if __name__ ==


def find_first_executable_line(code: CodeType) -> int:
    """The first line of the body, or that of the definition if the body has no other."""
    _, *body = code.co_lines()
    return min((line for _, _, line in body if line), default=code.co_firstlineno)
