"""The collector's name and figures, and ways to mark what is measured and to say when collections may run."""

import _tenure
from _tenure import collect_if_due, collector, heap, stats

__all__ = ["collect_if_due", "collector", "heap", "hold_collections", "measure", "request", "stats"]


class measure:
    """Marks a region: with any marked, the statistics cover only what runs inside them."""

    def __enter__(self) -> None:
        _tenure.begin_region()

    def __exit__(self, *details: object) -> None:
        _tenure.end_region()


class request:
    """Marks a unit of work, whose latency the statistics give. Requests that overlap need an object each."""

    __slots__ = ("_number",)

    def __enter__(self) -> None:
        self._number = _tenure.begin_request()

    def __exit__(self, *details: object) -> None:
        if self._number is not None:
            _tenure.end_request(self._number)


class hold_collections:
    """Puts off automatic collections, in every thread, until the last such block has ended or the heap is full."""

    def __enter__(self) -> None:
        _tenure.begin_hold()

    def __exit__(self, *details: object) -> None:
        _tenure.end_hold()
