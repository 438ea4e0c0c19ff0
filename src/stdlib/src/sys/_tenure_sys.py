"""The parts of `sys` that few programs ask for. It takes each from here on first use."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_settings: dict[str, Any] = {"origin_depth": 0}

api_version = 1013
_git = ("Tenure", "", "")
_jit = type(sys)("sys._jit")
vars(_jit).update(dict.fromkeys(["is_available", "is_enabled", "is_active"], lambda: False))


def is_remote_debug_enabled() -> bool:
    return False


def is_stack_trampoline_active() -> bool:
    return False


def _clear_internal_caches() -> None:
    """Tenure's caches hold no objects, so there is nothing to let go of."""


_clear_type_cache = _clear_internal_caches


def _is_gil_enabled() -> bool:
    return True


def get_coroutine_origin_tracking_depth() -> Any:
    return _settings["origin_depth"]


def set_coroutine_origin_tracking_depth(depth: int) -> None:
    """Only remembers it: coroutines keep no origin."""
    if depth < 0:
        raise ValueError("depth must be >= 0")
    _settings["origin_depth"] = depth


def print_escaped(text: str) -> None:
    """Prints a value that standard output cannot encode as it is."""
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def find_debugger() -> Any:
    """The function that `PYTHONBREAKPOINT` names, or None."""
    import os
    import warnings

    name = (not sys.flags.ignore_environment and os.environ.get("PYTHONBREAKPOINT")) or "pdb.set_trace"
    if name == "0":
        return None
    module, dot, function = name.rpartition(".")
    try:
        return getattr(__import__(module if dot else "builtins", fromlist=[function]), function)
    except ImportError, AttributeError, ValueError:
        return warnings.warn(f'Ignoring unimportable $PYTHONBREAKPOINT: "{name}"', RuntimeWarning, 2)
