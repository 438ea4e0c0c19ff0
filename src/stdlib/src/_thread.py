"""Locks and thread-local data, for an interpreter that has one thread."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, Self

error = RuntimeError
TIMEOUT_MAX = 9223372036.0
_IDENTITY = 1
_NAP = 0.005


def _wait_until(is_ready: Callable[[], object], timeout: float | None) -> bool:
    """Waits for what, with no other thread, only a signal handler or a finalizer can bring about."""
    if timeout is None:
        import gc

        # A tracing collector may not have run the finalizer that the program is waiting for.
        gc.collect()
    deadline = time.monotonic() + (TIMEOUT_MAX if timeout is None else timeout)
    while not is_ready():
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        time.sleep(min(left, _NAP))
    return True


class lock:
    """A lock that cannot be taken again until it is released."""

    __slots__ = ("__weakref__", "_depth")

    def __init__(self) -> None:
        self._depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not blocking and timeout != -1:
            raise ValueError("can't specify a timeout for a non-blocking call")
        if timeout < 0 and timeout != -1:
            raise ValueError("timeout value must be a non-negative number")
        if self._depth and not (blocking and _wait_until(self._is_free, None if timeout == -1 else timeout)):
            return False
        self._depth = 1
        return True

    def _is_free(self) -> bool:
        return not self._depth

    __enter__ = acquire

    def release(self) -> None:
        if not self._depth:
            raise RuntimeError("release unlocked lock")
        self._depth = 0

    def __exit__(self, *details: object) -> None:
        self.release()

    def locked(self) -> bool:
        return self._depth > 0

    _at_fork_reinit = __init__

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle '_thread.{type(self).__name__}' object")

    def __repr__(self) -> str:
        return f"<{'locked' if self._depth else 'unlocked'} _thread.{type(self).__name__} object at {id(self):#x}>"


class RLock:
    """A lock that its owner can take any number of times."""

    __slots__ = ("__weakref__", "_depth")

    def __init__(self) -> None:
        self._depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        self._depth += 1
        return True

    __enter__ = acquire

    def release(self, *details: object) -> None:
        if not self._depth:
            raise RuntimeError("cannot release un-acquired lock")
        self._depth -= 1

    __exit__ = release
    locked = _is_owned = vars(lock)["locked"]
    __reduce__ = vars(lock)["__reduce__"]
    __repr__ = vars(lock)["__repr__"]
    _at_fork_reinit = __init__

    def _recursion_count(self) -> int:
        return self._depth

    def _release_save(self) -> tuple[int, int]:
        depth, self._depth = self._depth, 0
        return depth, _IDENTITY

    def _acquire_restore(self, state: tuple[int, int]) -> None:
        self._depth = state[0]


class _local:
    """Attributes of which each thread has its own."""

    def __new__(cls, /, *args: object, **keywords: object) -> Self:
        if (args or keywords) and cls.__init__ is object.__init__:
            raise TypeError("Initialization arguments are not supported")
        return super().__new__(cls)


class _ThreadHandle:
    def __init__(self, ident: int = 0) -> None:
        self.ident = ident
        self._is_done = False

    def is_done(self) -> bool:
        return self._is_done

    def _set_done(self) -> None:
        self._is_done = True

    def join(self, timeout: float | None = None) -> NoReturn:
        raise RuntimeError("Cannot join current thread" if self.ident else "thread not started")


def start_new_thread(*args: Any, **keywords: Any) -> NoReturn:
    raise RuntimeError("can't start new thread: Tenure does not support threads")


def get_ident() -> int:
    return _IDENTITY


def _is_main_interpreter() -> bool:
    return True


def _count() -> int:
    """The number of threads beside the main one."""
    return 0


def _shutdown() -> None:
    """Waits for the other threads, of which there are none."""


def stack_size(size: int = 0, /) -> int:
    return 0


def interrupt_main(signum: int = 2, /) -> None:
    import signal

    signal.raise_signal(signum)


def exit() -> NoReturn:
    raise SystemExit


LockType = allocate_lock = lock
start_joinable_thread = start_new_thread
_get_main_thread_ident = get_ident
_make_thread_handle = _ThreadHandle
daemon_threads_allowed = _is_main_interpreter
