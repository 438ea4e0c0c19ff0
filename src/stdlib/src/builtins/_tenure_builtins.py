"""The parts of `builtins` that are not worth writing in Rust."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable
    from typing import Any


async def next_or_default(step: Awaitable[object], default: object) -> object:
    """What `anext(iterator, default)` returns."""
    try:
        return await step
    except StopAsyncIteration:
        return default


def describe_exception(error: BaseException, unsaved: tuple[str, str] | None) -> str:
    """The report of an uncaught exception. `unsaved` has the name and the text of a program that is in no file."""
    import _colorize
    import linecache
    import traceback
    import warnings

    library: Any = traceback
    if unsaved and error.__traceback__:
        name, text = unsaved
        with warnings.catch_warnings(action="ignore"):
            vars(linecache)["_register_code"](compile(text, name, "exec"), text, name)
    colorize = _colorize.can_colorize(file=sys.stderr or sys.__stderr__)
    return "".join(library.format_exception(error, limit=library.BUILTIN_EXCEPTION_LIMIT, colorize=colorize))
