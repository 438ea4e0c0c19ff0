"""Tracebacks on request. No Python program can fault here, so enabling it installs nothing."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, NoReturn

_is_enabled = False


def enable(file: Any = None, all_threads: bool = True, c_stack: bool = True) -> None:
    global _is_enabled
    _is_enabled = True


def disable() -> bool:
    global _is_enabled
    was_enabled, _is_enabled = _is_enabled, False
    return was_enabled


def is_enabled() -> bool:
    return _is_enabled


def dump_traceback(file: Any = None, all_threads: bool = True) -> None:
    file = sys.stderr if file is None else file
    if not isinstance(file, int):
        file.flush()
        file = file.fileno()
    text = "Stack (most recent call first):\n"
    frame: FrameType | None = sys._getframe(1)
    while frame:
        text += f'  File "{frame.f_code.co_filename}", line {frame.f_lineno} in {frame.f_code.co_name}\n'
        frame = frame.f_back
    os.write(file, text.encode("ascii", "backslashreplace"))


def dump_traceback_later(timeout: float, repeat: bool = False, file: Any = None, exit: bool = False) -> NoReturn:
    raise RuntimeError("can't start the watchdog: Tenure does not support threads")


def cancel_dump_traceback_later() -> None:
    """There is never one to cancel."""
