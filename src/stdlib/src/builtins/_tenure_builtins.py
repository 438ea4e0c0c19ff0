"""The parts of `builtins` that are not worth writing in Rust."""

import builtins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable


async def next_or_default(step: Awaitable[object], default: object) -> object:
    """What `anext(iterator, default)` returns."""
    try:
        return await step
    except StopAsyncIteration:
        return default


class _IncompleteInputError(SyntaxError):
    __module__ = "builtins"


def check_complete(is_complete: bool) -> None:
    """Ends a `compile` for `codeop`, which expects the error's class among the built-in names."""
    vars(builtins)["_IncompleteInputError"] = _IncompleteInputError
    if not is_complete:
        raise _IncompleteInputError("incomplete input")


def suggestion(error: BaseException) -> str:
    """The "Did you mean" that `traceback` would add to the error's message."""
    import traceback

    return str(traceback.TracebackException(type(error), error, error.__traceback__, limit=0)).removeprefix(str(error))
