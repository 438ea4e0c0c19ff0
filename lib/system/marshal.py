"""Serialization of plain values. The format is Tenure's own, and cannot hold code objects."""

import _io

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

version = 5
_PLAIN = {type(None), bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset}


def dump(value: object, file: Any, version: int = version, /, *, allow_code: bool = True) -> None:
    import pickle

    class Writer(pickle._Pickler):
        def reducer_override(self, obj: object) -> Any:
            if type(obj) not in _PLAIN and obj is not complex:
                raise ValueError("unmarshallable object")
            return NotImplemented

    Writer(file, 5).dump(value)


def load(file: Any, /, *, allow_code: bool = True) -> Any:
    import pickle

    def refuse() -> NoReturn:
        raise ValueError("bad marshal data (unknown type code)") from None

    class Reader(pickle._Unpickler):
        def find_class(self, module: str, name: str) -> type:
            return complex if (module, name) == ("builtins", "complex") else refuse()

    try:
        return Reader(file).load()
    except pickle.UnpicklingError, KeyError:
        refuse()


def dumps(value: object, version: int = version, /, *, allow_code: bool = True) -> bytes:
    file = _io.BytesIO()
    dump(value, file)
    return file.getvalue()


def loads(data: bytes, /, *, allow_code: bool = True) -> Any:
    return load(_io.BytesIO(data))
