"""What `importlib` needs of `warnings`, which is loaded only when there is something to warn of."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def warn(message: Any, category: Any = None, stacklevel: int = 1, source: object = None) -> None:
    import warnings

    warnings.warn(message, category, stacklevel + 1, source)
