"""The collector's name and figures, and a way to measure only part of a program."""

from _tenure import begin_region, collector, end_region, heap, stats

__all__ = ["collector", "heap", "measure", "stats"]


class measure:
    """Marks a region: with any marked, the statistics cover only what runs inside them."""

    def __enter__(self) -> None:
        begin_region()

    def __exit__(self, *details: object) -> None:
        end_region()
