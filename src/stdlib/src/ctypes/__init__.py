"""C's numbers, arrays and structures, as views of a buffer. Tenure has no addresses and cannot call foreign functions."""

import struct
from functools import cache
from operator import index

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

_CODES = {
    "bool": "?", "char": "c", "wchar": "u", "byte": "b", "ubyte": "B", "short": "h", "ushort": "H", "int": "i",
    "uint": "I", "long": "l", "ulong": "L", "void_p": "P", "float": "f", "double": "d",
}  # fmt: skip
_ALIASES = {
    "longlong": "long", "ulonglong": "ulong", "ssize_t": "long", "size_t": "ulong", "time_t": "long", "int8": "byte",
    "uint8": "ubyte", "int16": "short", "uint16": "ushort", "int32": "int", "uint32": "uint", "int64": "long",
    "uint64": "ulong",
}  # fmt: skip


class _DataType(type):
    _size: int
    _alignment: int

    def __mul__(cls, length: int) -> Any:
        return _array_type(cls, index(length))

    __rmul__ = __mul__

    def __setattr__(cls, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "_fields_" and issubclass(cls, _Record):
            cls._lay_out()

    def from_buffer(cls, buffer: Any, offset: int = 0, /) -> Any:
        """An instance that shares the memory of a writable buffer."""
        memory = memoryview(buffer).cast("B")
        if memory.readonly:
            raise TypeError("underlying buffer is not writable")
        if offset < 0:
            raise ValueError("offset cannot be negative")
        if len(memory) < (end := offset + cls._size):
            raise ValueError(f"Buffer size too small ({len(memory)} instead of at least {end} bytes)")
        kind: Any = cls
        instance = object.__new__(kind)
        instance._memory = memory[offset:end]
        return instance

    def from_buffer_copy(cls, buffer: Any, offset: int = 0, /) -> Any:
        return cls.from_buffer(bytearray(memoryview(buffer)), offset)


class _CData(metaclass=_DataType):
    __slots__ = ("__dict__", "__weakref__", "_memory")
    __hash__: Any = None
    _memory: memoryview
    _size, _alignment = 0, 1

    def __new__(cls, *args: Any, **keywords: Any) -> Any:
        return cls.from_buffer(bytearray(cls._size))

    def __buffer__(self, flags: int) -> memoryview:
        return self._memory[:]

    def __reduce__(self) -> Any:
        return type(self).from_buffer_copy, (bytes(self._memory),), vars(self) or None

    @classmethod
    def _load(cls, memory: memoryview) -> Any:
        """What an item or a field of this type reads as."""
        return cls.from_buffer(memory)

    @classmethod
    def _store(cls, memory: memoryview, value: Any) -> None:
        if isinstance(value, tuple):
            value = cls(*value)
        if not isinstance(value, cls):
            raise TypeError(f"expected {cls.__name__} instance, got {type(value).__name__}")
        memory[:] = value._memory[: cls._size]


class _SimpleCData(_CData):
    """A number or character that is wrapped or rounded as its C type would have it."""

    _type_: str
    _format: Any

    def __init_subclass__(cls) -> None:
        cls._format = cls._type_.replace("u", "I")
        cls._size = cls._alignment = struct.calcsize(cls._format)

    def __init__(self, *value: Any) -> None:
        if value:
            (self.value,) = value

    @classmethod
    def _unpack(cls, memory: memoryview) -> Any:
        (value,) = struct.unpack(cls._format, memory)
        return chr(value) if cls._type_ == "u" else (value or None) if cls._type_ == "P" else value

    @classmethod
    def _load(cls, memory: memoryview) -> Any:
        return cls._unpack(memory) if cls.__base__ is _SimpleCData else cls.from_buffer(memory)

    @classmethod
    def _store(cls, memory: memoryview, value: Any) -> None:
        if isinstance(value, cls):
            memory[:] = value._memory
        elif cls._type_ == "c":
            is_byte = isinstance(value, int) and 0 <= value < 256
            if not is_byte and not (isinstance(value, bytes | bytearray) and len(value) == 1):
                raise TypeError("one character bytes, bytearray, or an integer in range(256) expected")
            memory[0] = value if is_byte else value[0]
        elif cls._type_ in "?fd":
            struct.pack_into(cls._format, memory, 0, value if cls._type_ == "?" else value * 1.0)
        else:
            number = ord(value) if cls._type_ == "u" else 0 if cls._type_ == "P" and value is None else index(value)
            struct.pack_into(cls._format.upper(), memory, 0, number % 256**cls._size)

    @property
    def value(self) -> Any:
        return self._unpack(self._memory)

    @value.setter
    def value(self, value: Any) -> None:
        self._store(self._memory, value)

    def __bool__(self) -> bool:
        return any(self._memory)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


class Array(_CData):
    """So many items of one type. An array of characters also has a `value`: its text up to the first zero."""

    _type_: Any
    _length_: int

    def __init_subclass__(cls) -> None:
        if cls._length_ < 0:
            raise ValueError(f"Array length must be >= 0, not {cls._length_}")
        cls._size, cls._alignment = cls._type_._size * cls._length_, cls._type_._alignment
        if cls._character():
            setattr(cls, "value", property(Array._text, Array._set_text))
        if cls._character() == "c":
            setattr(cls, "raw", property(bytes, Array._set_raw))

    def __init__(self, *items: Any) -> None:
        for place, item in enumerate(items):
            self[place] = item

    @classmethod
    def _character(cls) -> str | None:
        code = getattr(cls._type_, "_type_", None)
        return code if code in ("c", "u") else None

    def _text(self) -> Any:
        return self[:].partition(b"\0" if self._character() == "c" else "\0")[0]

    def _set_text(self, text: Any) -> None:
        kind, zero = (bytes, b"\0") if self._character() == "c" else (str, "\0")
        if not isinstance(text, kind):
            raise TypeError(f"{kind.__name__} expected instead of {type(text).__name__} instance")
        if len(text) > len(self):
            raise ValueError("byte string too long" if kind is bytes else "string too long")
        ended: Any = text
        self[: len(text) + 1] = (ended + zero)[: len(self)]

    def _set_raw(self, buffer: Any) -> None:
        if len(data := bytes(memoryview(buffer))) > len(self):
            raise ValueError("byte string too long")
        self._memory[: len(data)] = data

    def _item(self, place: int) -> memoryview:
        if not -len(self) <= index(place) < len(self):
            raise IndexError("invalid index")
        start = index(place) % len(self) * self._type_._size
        return self._memory[start : start + self._type_._size]

    def __buffer__(self, flags: int) -> memoryview:
        return self._memory.cast(getattr(self._type_, "_format", "B")) if self._memory else self._memory[:]

    def __len__(self) -> int:
        return self._length_

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: int | slice) -> Any:
        if not isinstance(key, slice):
            return self._type_._load(self._item(key))
        if self._character() == "c":
            return bytes(self._memory[key])
        items = [self[place] for place in range(len(self))[key]]
        return "".join(items) if self._character() else items

    def __setitem__(self, key: int | slice, value: Any) -> None:
        if not isinstance(key, slice):
            return self._type_._store(self._item(key), value)
        if len(places := range(len(self))[key]) != len(value):
            raise ValueError("Can only assign sequence of same size")
        for place, item in zip(places, value):
            self[place] = item


@cache
def _array_type(item: _DataType, length: int) -> Any:
    return _DataType(f"{item.__name__}_Array_{length}", (Array,), {"_type_": item, "_length_": length})


class CField:
    """The attribute for a field of a structure or union."""

    def __init__(self, name: str, kind: Any, offset: int) -> None:
        self.name, self.type, self.offset, self.size = name, kind, offset, kind._size
        self._is_text = issubclass(kind, Array) and kind._character() is not None

    def __get__(self, instance: _CData | None, owner: type | None = None) -> Any:
        if instance is None:
            return self
        value = self.type._load(instance._memory[self.offset : self.offset + self.size])
        return value.value if self._is_text else value

    def __set__(self, instance: _CData, value: Any) -> None:
        memory = instance._memory[self.offset : self.offset + self.size]
        if self._is_text:
            self.type.from_buffer(memory).value = value
        else:
            self.type._store(memory, value)


class _Record(_CData):
    _fields_: Any
    _names: tuple[str, ...] = ()
    _overlaps = False

    def __init_subclass__(cls) -> None:
        if "_fields_" in vars(cls):
            cls._lay_out()

    @classmethod
    def _lay_out(cls) -> None:
        if "_names" in vars(cls):
            raise AttributeError("_fields_ is final")
        for name, kind, *bits in cls._fields_:
            if bits:
                raise NotImplementedError("Tenure does not support bit fields")
            step = min(alignment(kind), getattr(cls, "_pack_", 0) or alignment(kind))
            offset = 0 if cls._overlaps else cls._size + -cls._size % step
            setattr(cls, name, CField(name, kind, offset))
            cls._size, cls._alignment = max(cls._size, offset + kind._size), max(cls._alignment, step)
        cls._size += -cls._size % cls._alignment
        cls._names += tuple(field[0] for field in cls._fields_)

    def __init__(self, *values: Any, **named: Any) -> None:
        if len(values) > len(self._names):
            raise TypeError("too many initializers")
        for name, value in dict(**dict(zip(self._names, values)), **named).items():
            setattr(self, name, value)


class Structure(_Record):
    """Fields that lie one after another, as `_fields_` lists their names and types."""


class Union(_Record):
    """Fields that share their memory."""

    _overlaps = True


class pointer:
    """Refers to an instance. It has no number, and reaches nothing beside that."""

    def __init__(self, contents: _CData, /) -> None:
        self.contents = contents

    def _memory_at(self, place: int) -> memoryview:
        if place != 0:
            raise NotImplementedError("Tenure does not support pointer arithmetic")
        return self.contents._memory

    def __getitem__(self, place: int) -> Any:
        return self.contents._load(self._memory_at(place))

    def __setitem__(self, place: int, value: Any) -> None:
        self.contents._store(self._memory_at(place), value)


def addressof(instance: _CData, /) -> pointer:
    """What stands for an address in `memset`. It is no number."""
    return pointer(instance)


def memset(target: pointer | _CData, byte: int, count: int, /) -> None:
    memory = (target.contents if isinstance(target, pointer) else target)._memory
    if not 0 <= count <= len(memory):
        raise ValueError("memset() would reach outside its target")
    memory[:count] = bytes([byte % 256]) * count


def _class_of(type_or_instance: Any) -> _DataType:
    kind = type_or_instance if isinstance(type_or_instance, type) else type(type_or_instance)
    if not isinstance(kind, _DataType):
        raise TypeError("this type has no size")
    return kind


def sizeof(type_or_instance: Any, /) -> int:
    return _class_of(type_or_instance)._size


def alignment(type_or_instance: Any, /) -> int:
    return _class_of(type_or_instance)._alignment


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"module 'ctypes' has no attribute {name!r}: Tenure cannot call foreign functions", name=name)


for _name, _code in _CODES.items():
    globals()[f"c_{_name}"] = _DataType(f"c_{_name}", (_SimpleCData,), {"_type_": _code})
for _name, _other in _ALIASES.items():
    globals()[f"c_{_name}"] = globals()[f"c_{_other}"]
