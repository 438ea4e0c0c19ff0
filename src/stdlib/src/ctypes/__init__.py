"""The sizes and ranges of C's number types. Tenure cannot call foreign functions."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_CODES = {
    "bool": "?", "byte": "b", "ubyte": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "long": "l",
    "ulong": "L", "longlong": "q", "ulonglong": "Q", "ssize_t": "n", "size_t": "N", "void_p": "P", "float": "f",
    "double": "d", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I", "int64": "q",
    "uint64": "Q",
}  # fmt: skip


class _SimpleCData:
    """A number that is wrapped or rounded as its C type would have it."""

    _type_: str

    def __init__(self, value: Any = 0) -> None:
        self.value = value

    @property
    def value(self) -> Any:
        return struct.unpack(self._type_, self._bytes)[0]

    @value.setter
    def value(self, value: Any) -> None:
        if self._type_ in "?fd":
            self._bytes = struct.pack(self._type_, value)
        else:
            self._bytes = struct.pack(self._type_.upper(), value % 256 ** sizeof(self))

    def __bytes__(self) -> bytes:
        return self._bytes

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


def sizeof(type_or_instance: _SimpleCData | type[_SimpleCData], /) -> int:
    return struct.calcsize(type_or_instance._type_)


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"module 'ctypes' has no attribute {name!r}: Tenure cannot call foreign functions", name=name)


for _name, _code in _CODES.items():
    globals()[f"c_{_name}"] = type(f"c_{_name}", (_SimpleCData,), {"_type_": _code})
