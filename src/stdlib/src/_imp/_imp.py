"""What `importlib` asks of the interpreter. Tenure has no frozen modules or extensions."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# `importlib` expects to find these loaded, or built in.
for _name in "_thread", "_warnings", "_weakref":
    __import__(_name)

check_hash_based_pycs = "default"
_native: Any = sys
pyc_magic_number_token = int.from_bytes(_native._pyc_magic, "little")


def acquire_lock() -> None:
    """The lock of the import system as a whole is that of a module with no name."""
    _native._lock_module("")


def release_lock() -> None:
    if not _native._unlock_module(""):
        raise RuntimeError("not holding the import lock")


def lock_held() -> bool:
    return bool(_native._is_module_locked(""))


def _override_frozen_modules_for_tests(override: int, /) -> None:
    """There are none to switch on or off."""


def source_hash(key: int, source: bytes) -> bytes:
    import hashlib

    return hashlib.blake2b(source, digest_size=8, key=key.to_bytes(8, signed=True)).digest()


def is_builtin(name: str, /) -> bool:
    return name in sys.builtin_module_names


def create_builtin(spec: Any, /) -> Any:
    return _native._load_builtin(spec.name)


def exec_builtin(module: object, /) -> int:
    """A built-in module is complete once it has been created."""
    return 0


def is_frozen(name: str, /) -> bool:
    return False


def find_frozen(name: str, /, *, withdata: bool = False) -> None:
    return None


def extension_suffixes() -> list[str]:
    return []


def create_dynamic(spec: Any, file: object = None, /) -> NoReturn:
    raise ImportError(f"{spec.origin} is a compiled extension, which Tenure cannot load", name=spec.name)
