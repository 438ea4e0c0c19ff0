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


def describe_exception(error: BaseException) -> str:
    """The report of an uncaught exception."""
    import _colorize
    import traceback

    library: Any = traceback
    colorize = _colorize.can_colorize(file=sys.stderr or sys.__stderr__)
    return "".join(library.format_exception(error, limit=library.BUILTIN_EXCEPTION_LIMIT, colorize=colorize))
