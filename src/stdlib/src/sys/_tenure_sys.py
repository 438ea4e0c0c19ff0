"""The parts of `sys` that few programs ask for. It takes each from here on first use."""

import sys
from collections import namedtuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_AsyncGeneratorHooks = namedtuple("_AsyncGeneratorHooks", "firstiter finalizer")
_ThreadInfo = namedtuple("_ThreadInfo", "name lock version")
_settings: dict[str, Any] = {"switch_interval": 0.005, "origin_depth": 0}

api_version = 1013
thread_info = _ThreadInfo("pthread-stubs", None, None)
_jit = type(sys)("sys._jit")
vars(_jit).update(dict.fromkeys(["is_available", "is_enabled", "is_active"], lambda: False))


def _is_gil_enabled() -> bool:
    return True


def call_tracing(function: Any, args: tuple[Any, ...], /) -> Any:
    return function(*args)


def getswitchinterval() -> Any:
    return _settings["switch_interval"]


def setswitchinterval(interval: float, /) -> None:
    """Only remembers it: there is one thread."""
    if interval <= 0:
        raise ValueError("switch interval must be strictly positive")
    _settings["switch_interval"] = interval


def get_coroutine_origin_tracking_depth() -> Any:
    return _settings["origin_depth"]


def set_coroutine_origin_tracking_depth(depth: int) -> None:
    """Only remembers it: coroutines keep no origin."""
    if depth < 0:
        raise ValueError("depth must be >= 0")
    _settings["origin_depth"] = depth


def get_asyncgen_hooks() -> Any:
    return vars(sys).get("_asyncgen_hooks", _AsyncGeneratorHooks(None, None))


def set_asyncgen_hooks(firstiter: Any = ..., finalizer: Any = ...) -> None:
    hooks = {name: hook for name, hook in [("firstiter", firstiter), ("finalizer", finalizer)] if hook is not ...}
    for name, hook in hooks.items():
        if hook is not None and not callable(hook):
            raise TypeError(f"callable {name} expected, got {type(hook).__name__}")
    vars(sys)["_asyncgen_hooks"] = get_asyncgen_hooks()._replace(**hooks)


def run_breakpoint(*args: Any, **keywords: Any) -> Any:
    """Calls what `PYTHONBREAKPOINT` names."""
    import os
    import warnings

    name = os.environ.get("PYTHONBREAKPOINT") or "pdb.set_trace"
    if name == "0":
        return None
    module, dot, function = name.rpartition(".")
    try:
        hook = getattr(__import__(module if dot else "builtins", fromlist=[function]), function)
    except ImportError, AttributeError, ValueError:
        return warnings.warn(f'Ignoring unimportable $PYTHONBREAKPOINT: "{name}"', RuntimeWarning, 2)
    return hook(*args, **keywords)
