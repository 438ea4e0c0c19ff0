"""Code that is in no file carries its text, so that `tenure -c` need not import `linecache` to register it."""

from typing import Any

_getlines_from_code: Any = None

# Inserted at the end.

_registered_lines = _getlines_from_code


def _carried_lines(code: Any) -> Any:
    text = getattr(code, "_unsaved_text", None)
    return _registered_lines(code) if text is None else [line + "\n" for line in text.splitlines()]


_getlines_from_code = _carried_lines
