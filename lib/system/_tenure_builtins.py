"""The parts of `builtins` that are not worth writing in Rust."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable


async def next_or_default(step: Awaitable[object], default: object) -> object:
    """What `anext(iterator, default)` returns."""
    try:
        return await step
    except StopAsyncIteration:
        return default
