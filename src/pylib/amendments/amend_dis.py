"""`co_code` is only an outline, and a listing of it would mislead."""

from typing import NoReturn

# Inserted before: if __name__ ==


def _refuse(*args: object, **keywords: object) -> NoReturn:
    raise NotImplementedError("Tenure does not use CPython's bytecode; `tenure dis FILE` shows its own")


get_instructions = _get_code_array = _parse_exception_table = _refuse
