"""At exit, `finalize` guards its walk of the registry with `gc.disable()`, which does not stop a tracing collector."""

from typing import Any

finalize: Any = None

# Inserted at the end.


def _select_for_exit(cls: Any) -> Any:
    marked = [(info.index, finalizer) for finalizer, info in cls._registry.copy().items() if info.atexit]
    return [finalizer for _, finalizer in sorted(marked, key=lambda pair: pair[0])]


finalize._select_for_exit = classmethod(_select_for_exit)
del _select_for_exit
