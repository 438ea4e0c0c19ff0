"""Functions to call when the program ends."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_callbacks: list[tuple[Callable[..., object], tuple[object, ...], dict[str, object]]] = []


def register(func: Callable[..., object], /, *args: object, **kwargs: object) -> Callable[..., object]:
    """Has the function called at exit, before those registered earlier, and returns it."""
    if not callable(func):
        raise TypeError("the first argument must be callable")
    _callbacks.append((func, args, kwargs))
    return func


def unregister(func: object, /) -> None:
    """Forgets every registration of the function."""
    _callbacks[:] = [callback for callback in _callbacks if callback[0] != func]


def _report(error: BaseException, function: object) -> None:
    details: Any = type(sys.implementation)()
    details.exc_type, details.exc_value, details.exc_traceback = type(error), error, error.__traceback__
    details.err_msg, details.object = f"Exception ignored in atexit callback {function!r}", None
    sys.unraisablehook(details)


def _run_exitfuncs() -> None:
    for function, args, keywords in _callbacks[::-1]:
        try:
            function(*args, **keywords)
        except BaseException as error:  # noqa: BLE001 - no callback may stop the others
            _report(error.with_traceback(error.__traceback__ and error.__traceback__.tb_next), function)
    _clear()


def _clear() -> None:
    _callbacks.clear()


def _ncallbacks() -> int:
    return len(_callbacks)
