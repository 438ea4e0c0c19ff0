"""Tracebacks on request, after a time, or on a signal. No Python program can fault, so `enable` installs nothing."""

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_MOST_FRAMES = 100
_is_enabled = False
# What the watchdog waits on, while there is one.
_watchdog: _thread.LockType | None = None
_replaced_handlers: dict[int, Any] = {}


def enable(file: Any = None, all_threads: bool = True, c_stack: bool = True) -> None:
    global _is_enabled
    _is_enabled = True


def disable() -> bool:
    global _is_enabled
    was_enabled, _is_enabled = _is_enabled, False
    return was_enabled


def is_enabled() -> bool:
    return _is_enabled


def _descriptor(file: Any) -> int:
    file = sys.stderr if file is None else file
    if isinstance(file, int):
        return file
    file.flush()
    return int(file.fileno())


def _dump(fd: int, own: FrameType | None, all_threads: bool) -> None:
    """`own` is the innermost frame to show of the calling thread."""
    stacks = {f"Thread {ident:#018x}": frame for ident, frame in sys._current_frames().items() if ident != _thread.get_ident()}
    if own:
        stacks = stacks | {f"Current thread {_thread.get_ident():#018x}": own} if all_threads else {"Stack": own}
    parts = []
    frame: FrameType | None
    for title, frame in stacks.items():
        lines = [f"{title} (most recent call first):\n"]
        while frame and len(lines) <= _MOST_FRAMES:
            lines.append(f'  File "{frame.f_code.co_filename}", line {frame.f_lineno} in {frame.f_code.co_name}\n')
            frame = frame.f_back
        parts.append("".join(lines) + "  ...\n" * bool(frame))
    os.write(fd, "\n".join(parts).encode("ascii", "backslashreplace"))


def dump_traceback(file: Any = None, all_threads: bool = True) -> None:
    _dump(_descriptor(file), sys._getframe(1), all_threads)


def dump_traceback_later(timeout: float, repeat: bool = False, file: Any = None, exit: bool = False) -> None:
    """Has a thread show the others' stacks after so many seconds."""
    global _watchdog
    if timeout <= 0:
        raise ValueError("timeout must be greater than 0")
    fd = _descriptor(file)
    cancel_dump_traceback_later()
    _watchdog = cancelled = _thread.allocate_lock()
    cancelled.acquire()

    def watch() -> None:
        import datetime

        while not cancelled.acquire(timeout=timeout):
            os.write(fd, f"Timeout ({datetime.timedelta(seconds=timeout)})!\n".encode())
            _dump(fd, None, True)
            if exit:
                os._exit(1)
            if not repeat:
                break

    _thread.start_new_thread(watch, ())


def cancel_dump_traceback_later() -> None:
    global _watchdog
    if _watchdog:
        _watchdog.release()
    _watchdog = None


def register(signum: int, file: Any = None, all_threads: bool = True, chain: bool = False) -> None:
    """Shows the stacks whenever the signal comes."""
    import signal

    fd = _descriptor(file)

    def handle(signum: int, frame: FrameType | None) -> None:
        _dump(fd, frame, all_threads)
        if chain and callable(_replaced_handlers[signum]):
            _replaced_handlers[signum](signum, frame)

    _replaced_handlers.setdefault(signum, signal.signal(signum, handle))


def unregister(signum: int, /) -> bool:
    import signal

    if was_registered := signum in _replaced_handlers:
        signal.signal(signum, _replaced_handlers.pop(signum))
    return was_registered
