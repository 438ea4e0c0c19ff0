"""A queue that finalizers and signal handlers can use, even when they interrupt its other users."""

from _collections import deque  # type: ignore[attr-defined]
from _thread import _wait_until

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn, Self


class Empty(Exception):
    """Raised when there is no item to get."""


class SimpleQueue:
    """A first-in, first-out queue of any size."""

    # Each change is one step of the deque, so nothing can come in the middle of it.
    __slots__ = ("__items", "__weakref__")
    __items: deque[Any]

    def __new__(cls, /, *args: object, **keywords: object) -> Self:
        if (args or keywords) and cls.__init__ is object.__init__:
            raise TypeError(f"SimpleQueue() takes no {'positional' if args else 'keyword'} arguments")
        self = super().__new__(cls)
        self.__items = deque()
        return self

    def __class_getitem__(cls, item: Any) -> Any:
        from _tenure_types import GenericAlias

        return GenericAlias(cls, item)

    def put(self, /, item: Any, block: bool = True, timeout: float | None = None) -> None:
        """Adds the item. It never blocks, so the other arguments have no effect."""
        self.__items.append(item)

    def put_nowait(self, /, item: Any) -> None:
        """Adds the item."""
        self.__items.append(item)

    def get(self, /, block: bool = True, timeout: float | None = None) -> Any:
        """Takes the oldest item. If there is none, it waits as the arguments say, and then raises Empty."""
        if block and timeout is not None and timeout < 0:
            raise ValueError("'timeout' must be a non-negative number")
        while True:
            try:
                return self.__items.popleft()
            except IndexError:
                pass
            if not block or not _wait_until(self.__items.__len__, timeout):
                raise Empty

    def get_nowait(self, /) -> Any:
        """Takes the oldest item, or raises Empty."""
        return SimpleQueue.get(self, False)

    def empty(self, /) -> bool:
        return not self.__items

    def qsize(self, /) -> int:
        return len(self.__items)

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot pickle '_queue.SimpleQueue' object")
