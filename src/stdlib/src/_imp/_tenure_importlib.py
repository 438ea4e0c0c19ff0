"""Connects the native importer with `importlib`. It is loaded right after that is."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_core: Any = sys.modules["importlib._bootstrap"]
_external: Any = sys.modules["importlib._bootstrap_external"]
sys.modules.update(_frozen_importlib=_core, _frozen_importlib_external=_external)
_Provisional = type(sys.implementation)


class _ModuleLock:
    """Has `importlib` take the same locks as the native importer."""

    def __init__(self, name: str) -> None:
        self.name = name

    def acquire(self) -> None:
        vars(sys)["_lock_module"](self.name)

    def release(self) -> None:
        vars(sys)["_unlock_module"](self.name)


_core._get_module_lock = _ModuleLock


def _get_code(loader: Any, fullname: str) -> Any:
    """Has `importlib` share the native importer's cache, unless a program has changed how the loader compiles."""
    if type(loader) is _external.SourceFileLoader and _steps(loader) == _USUAL_STEPS:
        return vars(sys)["_code_of"](loader.get_filename(fullname))
    return _external.SourceLoader.get_code(loader, fullname)


def _steps(loader: Any) -> list[object]:
    return [getattr(step, "__func__", step) for step in (loader.get_data, loader.source_to_code)]


_USUAL_STEPS = _steps(_external.SourceFileLoader)
_external.SourceFileLoader.get_code = _get_code


def _path_hook(path: str) -> Any:
    """Imports `zipimport` only for a program that has an archive on its path."""
    archive = path
    while not _external._path_isfile(archive):
        if not archive or _external._path_isdir(archive):
            raise ImportError("not a Zip file", path=path)
        archive = _external._path_split(archive)[0]
    import zipimport

    return zipimport.zipimporter(path)


_FINDERS = [_core.BuiltinImporter, _core.FrozenImporter, _external.PathFinder]
_HOOKS = [_path_hook, _external.FileFinder.path_hook(*_external._get_supported_file_loaders())]
for _name, _value in ("meta_path", _FINDERS[:]), ("path_hooks", _HOOKS[:]), ("path_importer_cache", {}):
    vars(sys).setdefault(_name, _value)


def adopt(module: Any) -> None:
    """Gives a module that the native importer has made a real spec and loader."""
    old = module.__spec__
    if old.has_location:
        loader = _external.SourceFileLoader(old.name, old.origin)
    elif old.origin:
        loader = _core.BuiltinImporter
    else:
        loader = _external.NamespaceLoader.__new__(_external.NamespaceLoader)
        loader._path = _external._NamespacePath(
            old.name, old.submodule_search_locations, _external.PathFinder._get_spec
        )
    spec = _core.ModuleSpec(old.name, loader, origin=old.origin)
    spec.submodule_search_locations = old.submodule_search_locations
    spec.has_location = old.has_location
    spec._initializing = getattr(old, "_initializing", False)
    module.__spec__, module.__loader__ = spec, loader


def is_customized() -> bool:
    return sys.meta_path != _FINDERS or sys.path_hooks != _HOOKS


def import_with_hooks(name: str) -> Any:
    """The module, or None if nothing finds it."""
    try:
        return _core._gcd_import(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        return None


def _adopt_all() -> None:
    for module in list(sys.modules.values()):
        if type(module) is type(sys) and type(vars(module).get("__spec__")) is _Provisional:
            adopt(module)
    if (main := sys.modules.get("__main__")) and getattr(main, "__loader__", True) is None:
        file = getattr(main, "__file__", None)
        main.__loader__ = _external.SourceFileLoader("__main__", file) if file else _core.BuiltinImporter


_adopt_all()
