"""What `importlib` asks of the interpreter. Tenure has no frozen modules, extensions or bytecode files."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# `importlib` expects to find these loaded, or built in.
for _name in "_thread", "_warnings", "_weakref":
    __import__(_name)

check_hash_based_pycs = "default"
pyc_magic_number_token = int.from_bytes(b"Tn\r\n", "little")
_lock_depth = 0


def acquire_lock() -> None:
    global _lock_depth
    _lock_depth += 1


def release_lock() -> None:
    global _lock_depth
    if not _lock_depth:
        raise RuntimeError("not holding the import lock")
    _lock_depth -= 1


def lock_held() -> bool:
    return _lock_depth > 0


def source_hash(key: int, source: bytes) -> bytes:
    import hashlib

    return hashlib.blake2b(source, digest_size=8, key=key.to_bytes(8, signed=True)).digest()


def is_builtin(name: str, /) -> bool:
    return name in sys.builtin_module_names


def create_builtin(spec: Any, /) -> Any:
    return vars(sys)["_load_builtin"](spec.name)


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
