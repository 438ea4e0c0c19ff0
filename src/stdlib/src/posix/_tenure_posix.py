"""The parts of `posix` that are not worth writing in Rust."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn, Self

__all__ = [
    "WIFSTOPPED",
    "WSTOPSIG",
    "DirEntry",
    "_create_environ",
    "_have_functions",
    "readinto",
    "execv",
    "execve",
    "getcwdb",
    "putenv",
    "remove",
    "replace",
    "scandir",
    "system",
    "truncate",
    "unsetenv",
    "waitpid",
    "waitstatus_to_exitcode",
]  # fmt: skip

_posix: Any = sys.modules["posix"]
_KIND, _FOLDER, _FILE, _LINK = 0o170000, 0o040000, 0o100000, 0o120000

_have_functions = [
    "HAVE_FACCESSAT", "HAVE_FCHMODAT", "HAVE_FSTATAT", "HAVE_LSTAT", "HAVE_MKDIRAT", "HAVE_OPENAT", "HAVE_READLINKAT",
    "HAVE_RENAMEAT", "HAVE_SYMLINKAT", "HAVE_UNLINKAT", "HAVE_UTIMENSAT",
]  # fmt: skip
remove = _posix.unlink
replace = _posix.rename


class DirEntry:
    """A name in a folder."""

    __module__ = "posix"
    __slots__ = ("_statuses", "name", "path")

    def __init__(self, prefix: Any, name: Any) -> None:
        self.name = name
        self.path = prefix + name
        self._statuses: dict[bool, Any] = {}

    def __class_getitem__(cls, item: Any) -> Any:
        from _tenure_types import GenericAlias

        return GenericAlias(cls, item)

    def stat(self, *, follow_symlinks: bool = True) -> Any:
        if follow_symlinks not in self._statuses:
            self._statuses[follow_symlinks] = _posix.stat(self.path, follow_symlinks=follow_symlinks)
        return self._statuses[follow_symlinks]

    def _is(self, kind: int, follow_symlinks: bool) -> bool:
        try:
            return bool(self.stat(follow_symlinks=follow_symlinks).st_mode & _KIND == kind)
        except FileNotFoundError:
            return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(_FOLDER, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(_FILE, follow_symlinks)

    def is_symlink(self) -> bool:
        return self._is(_LINK, False)

    def is_junction(self) -> bool:
        return False

    def inode(self) -> int:
        return int(self.stat(follow_symlinks=False).st_ino)

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return f"<DirEntry {self.name!r}>"


class ScandirIterator:
    __module__ = "posix"
    _is_open = False

    def __init__(self, path: Any) -> None:
        slash = "/" if isinstance(path, str) else b"/"
        self._prefix = path if path.endswith(slash) else path + slash
        self._names = iter(_posix.listdir(path))
        self._is_open = True

    def __iter__(self) -> Self:
        return self

    __enter__ = __iter__

    def __next__(self) -> DirEntry:
        for name in self._names:
            return DirEntry(self._prefix, name)
        self.close()
        raise StopIteration

    def __del__(self, _modules: dict[str, Any] = sys.modules) -> None:
        # Until `warnings` is loaded, the default filter ignores this.
        if self._is_open and (warnings := _modules.get("warnings")):
            warnings.warn(f"unclosed scandir iterator {self!r}", ResourceWarning, 2, self)

    def close(self, *details: object) -> None:
        self._is_open = False
        self._names = iter(())

    __exit__ = close


def scandir(path: Any = None) -> ScandirIterator:
    """An iterator of the entries of a folder, by default the current one."""
    return ScandirIterator("." if path is None else _posix.fspath(path))


def truncate(path: Any, length: int) -> None:
    with open(path, "r+b", closefd=not isinstance(path, int)) as file:
        file.truncate(length)


def getcwdb() -> bytes:
    return bytes(_posix.getcwd(), "utf-8", "surrogateescape")


def _create_environ() -> dict[bytes, bytes]:
    return dict(_posix.environ)


def putenv(name: Any, value: Any, /) -> None:
    """Checks a variable. With no child processes, `os.environ` is the only one to keep it."""
    name, value = (text.encode() if isinstance(text, str) else text for text in (name, value))
    if b"\0" in name + value:
        raise ValueError("embedded null byte")
    if b"=" in name:
        raise ValueError("illegal environment variable name")


def unsetenv(name: Any, /) -> None:
    putenv(name, b"")


def system(*args: object) -> NoReturn:
    import errno

    raise OSError(errno.ENOTSUP, "Tenure does not support other processes")


execv = execve = waitpid = waitstatus_to_exitcode = WIFSTOPPED = WSTOPSIG = system


def readinto(fd: int, buffer: Any, /) -> int:
    view = memoryview(buffer).cast("B")
    data = sys.modules["posix"].read(fd, len(view))
    view[: len(data)] = data
    return len(data)
