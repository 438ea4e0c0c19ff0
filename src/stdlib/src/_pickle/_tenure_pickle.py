"""The parts of `_pickle` that are rare enough for Python: its errors, buffers, and names that are hard to find."""

import copyreg
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["PickleBuffer", "PickleError", "PicklingError", "UnpicklingError"]


class PickleError(Exception):
    __module__ = "_pickle"


class PicklingError(PickleError):
    __module__ = "_pickle"


class UnpicklingError(PickleError):
    __module__ = "_pickle"


class PickleBuffer:
    """A buffer that may travel outside its pickle."""

    __module__ = "pickle"
    __slots__ = ("__weakref__", "_view")

    def __init__(self, buffer: Any, /) -> None:
        self._view: memoryview | None = memoryview(buffer)

    def __buffer__(self, flags: int, /) -> memoryview:
        if self._view is None:
            raise ValueError("operation forbidden on released PickleBuffer object")
        return memoryview(self._view)

    def raw(self) -> memoryview:
        """A flat view of its bytes."""
        view = self.__buffer__(0)
        if not view.contiguous:
            raise BufferError("cannot extract raw buffer from non-contiguous buffer")
        return view.cast("B") if view.nbytes else memoryview(b"" if view.readonly else bytearray())

    def release(self) -> None:
        self._view = None

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        raise TypeError("cannot pickle 'pickle.PickleBuffer' object")


class MemoProxy:
    """The `memo` of a `Pickler` or an `Unpickler`."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def clear(self) -> None:
        self._owner._replace_memo({})

    def copy(self) -> Any:
        return self._owner._copy_memo()

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return dict, (self.copy(),)


def memo_contents(memo: Any, noun: str) -> Any:
    if isinstance(memo, MemoProxy):
        return memo.copy()
    if not isinstance(memo, dict):
        raise TypeError(f"'memo' attribute must be {noun}MemoProxy object or dict, not {type(memo).__name__}")
    return memo


def place_buffer(buffer: PickleBuffer, protocol: int, callback: Any) -> tuple[memoryview | None, bool]:
    """The bytes of `buffer`, unless `callback` takes them out of band, and whether they are read-only."""
    if protocol < 5:
        raise PicklingError("PickleBuffer can only be pickled with protocol >= 5")
    if not (view := memoryview(buffer)).contiguous:
        raise PicklingError("PickleBuffer can not be pickled when pointing to a non-contiguous buffer")
    flat = buffer.raw()
    return flat if callback is None or callback(buffer) else None, view.readonly


def read_only(buffer: Any) -> Any:
    view = memoryview(buffer)
    return buffer if view.readonly else view.toreadonly()


def _follow(found: Any, path: list[str]) -> Any:
    for name in path:
        found = getattr(found, name)
    return found


def _search_modules(obj: Any, path: list[str]) -> str:
    for name, module in sys.modules.copy().items():
        try:
            if name not in ("__main__", "__mp_main__") and module is not None and _follow(module, path) is obj:
                return name
        except AttributeError:
            pass
    return "__main__"


def module_of(obj: Any, name: str) -> Any:
    """The name of the module in which `name` leads to `obj`."""
    path = name.split(".")
    if "<locals>" in path:
        raise PicklingError(f"Can't pickle local object {obj!r}")
    if (module := getattr(obj, "__module__", None)) is None:
        module = _search_modules(obj, path)
    try:
        __import__(module)
        found = _follow(sys.modules[module], path)
    except (ImportError, ValueError, KeyError) as error:
        raise PicklingError(f"Can't pickle {obj!r}: {error}")
    except AttributeError:
        raise PicklingError(f"Can't pickle {obj!r}: it's not found as {module}.{name}")
    if found is not obj:
        raise PicklingError(f"Can't pickle {obj!r}: it's not the same object as {module}.{name}")
    return module


def _translate(module: str, name: str, pairs: dict[Any, Any], modules: dict[str, str]) -> tuple[str, str]:
    translation: tuple[str, str] = pairs.get((module, name)) or (modules.get(module, module), name)
    return translation


def global_lines(module: str, name: str, protocol: int, fix_imports: bool) -> bytes:
    """The operand of `GLOBAL`."""
    if fix_imports and protocol < 3:
        from _compat_pickle import REVERSE_IMPORT_MAPPING, REVERSE_NAME_MAPPING

        module, name = _translate(module, name, REVERSE_NAME_MAPPING, REVERSE_IMPORT_MAPPING)
    lines = b""
    for noun, identifier in ("module", module), ("global", name):
        try:
            lines += identifier.encode("utf-8" if protocol == 3 else "ascii") + b"\n"
        except UnicodeEncodeError:
            raise PicklingError(f"can't pickle {noun} identifier {identifier!r} using pickle protocol {protocol}")
    return lines


def bind_new(cls: Any, args: Any, keywords: Any) -> Any:
    """What stands for `NEWOBJ_EX` in the protocols that lack it."""
    from functools import partial

    return partial(cls.__new__, cls, *args, **keywords)


def find_class(module: Any, name: Any, protocol: int, fix_imports: bool) -> Any:
    if fix_imports and protocol < 3:
        from _compat_pickle import IMPORT_MAPPING, NAME_MAPPING

        module, name = _translate(module, name, NAME_MAPPING, IMPORT_MAPPING)
    __import__(module)
    if protocol < 4 or not isinstance(name, str) or "." not in name:
        return getattr(sys.modules[module], name)
    try:
        return _follow(sys.modules[module], name.split("."))
    except AttributeError:
        raise AttributeError(f"Can't resolve path {name!r} on module {module!r}")


def look_up_extension(code: int) -> tuple[Any, ...]:
    """The object that `copyreg.add_extension` gave this code to, if it has been found before, or else its two names."""
    if code <= 0:
        raise UnpicklingError("EXT specifies code <= 0")
    if code in (cache := vars(copyreg)["_extension_cache"]):
        return (cache[code],)
    match vars(copyreg)["_inverted_registry"].get(code):
        case None:
            raise ValueError(f"unregistered extension code {code}")
        case (str(module), str(name)):
            return module, name
    raise ValueError(f"_inverted_registry[{code}] isn't a 2-tuple of strings")


def instantiate(cls: Any, args: tuple[Any, ...]) -> Any:
    """What `INST` and `OBJ` make."""
    if not args and isinstance(cls, type) and not hasattr(cls, "__getinitargs__"):
        new: Any = cls.__new__
        return new(cls)
    return cls(*args)
