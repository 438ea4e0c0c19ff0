"""`pickle`'s accelerator. Pickles in memory, in protocols 4 and 5, are native; all else is `pickle`'s own code."""

import copyreg
import sys

import _tenure_pickle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BORROWED = {"Pickler": "_Pickler", "Unpickler": "_Unpickler", "load": "_load"}


def _library() -> Any:
    """`pickle`, which imports this module before it has defined anything."""
    import pickle

    return pickle


def __getattr__(name: str) -> Any:
    if name in _BORROWED or name in ("PickleError", "PicklingError", "UnpicklingError"):
        return getattr(_library(), _BORROWED.get(name, name))
    raise AttributeError(f"module '_pickle' has no attribute {name!r}")


class PickleBuffer:
    """A buffer that may travel outside its pickle."""

    __module__ = "pickle"

    def __init__(self, buffer: Any, /) -> None:
        self._view = memoryview(buffer)

    def __buffer__(self, flags: int, /) -> memoryview:
        return self._view[:] if self._view.ndim else self._view

    def raw(self) -> memoryview:
        if not self._view.contiguous:
            raise BufferError("cannot extract raw buffer from non-contiguous buffer")
        return self._view.cast("B")

    def release(self) -> None:
        self._view.release()

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        if protocol < 5:
            raise _library().PicklingError("PickleBuffer can only be pickled with protocol >= 5")
        return bytes if self._view.readonly else bytearray, (self.raw().tobytes(),)


def dumps(obj: Any, protocol: Any = None, *, fix_imports: bool = True, buffer_callback: Any = None) -> Any:
    """The pickle of an object, as bytes."""
    if protocol in (None, -1, 4, 5) and buffer_callback is None and not vars(copyreg)["_extension_registry"]:
        return _tenure_pickle.dumps(obj, 4 if protocol == 4 else 5)
    return _library()._dumps(obj, protocol, fix_imports=fix_imports, buffer_callback=buffer_callback)


def dump(obj: Any, file: Any, protocol: Any = None, **options: Any) -> None:
    """Writes the pickle of an object to a binary file."""
    if not hasattr(file, "write"):
        raise TypeError("file must have a 'write' attribute")
    file.write(dumps(obj, protocol, **options))


def loads(data: Any, /, *, fix_imports: bool = True, encoding: str = "ASCII", errors: str = "strict", buffers: Any = ()) -> Any:
    """The object that the bytes are a pickle of."""
    if found := _tenure_pickle.loads(data):
        return found[0]
    return _library()._loads(data, fix_imports=fix_imports, encoding=encoding, errors=errors, buffers=buffers)


def _reduce_global(obj: Any) -> Any:
    """What a class's or function's `__reduce__` would say."""
    for only in None, NotImplemented, ...:
        if obj is type(only):
            return type, (only,)
    return obj.__qualname__


def _locate(obj: Any, name: str) -> tuple[str, str]:
    return sys.intern(_library().whichmodule(obj, name)), name


def _find(module: Any, name: Any) -> Any:
    if type(module) is not str or type(name) is not str:
        raise _library().UnpicklingError("STACK_GLOBAL requires str")
    __import__(module)
    found = sys.modules[module]
    for part in name.split("."):
        found = getattr(found, part)
    return found
