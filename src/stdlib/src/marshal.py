"""Serialization of plain values. The format is Tenure's own, and its code objects load only in the same build."""

import _io

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

version = 5
_PLAIN = {type(None), bool, int, float, complex, str, bytes, tuple, list, dict, set, frozenset}
_CODE: Any = type((lambda: None).__code__)


def dump(value: object, file: Any, version: int = version, /, *, allow_code: bool = True) -> None:
    import _pickle as pickle

    class Writer(pickle.Pickler):
        def persistent_id(self, obj: Any) -> tuple[bytes, str] | None:
            return (obj._seal(), obj.co_filename) if allow_code and type(obj) is _CODE else None

        def reducer_override(self, obj: object) -> Any:
            if type(obj) not in _PLAIN and obj is not complex:
                raise ValueError("unmarshallable object")
            return NotImplemented

    Writer(file, 5).dump(value)


def load(file: Any, /, *, allow_code: bool = True) -> Any:
    import _pickle as pickle

    def refuse() -> NoReturn:
        raise ValueError("bad marshal data (unknown type code)") from None

    class Reader(pickle.Unpickler):
        def persistent_load(self, sealed: Any) -> Any:
            if not allow_code:
                raise ValueError("unmarshalling code objects is disallowed")
            return _CODE._unseal(*sealed)

        def find_class(self, module: str, name: str) -> type:
            return complex if (module, name) == ("builtins", "complex") else refuse()

    try:
        return Reader(file).load()
    except pickle.UnpicklingError, KeyError:
        refuse()


def dumps(value: object, version: int = version, /, *, allow_code: bool = True) -> bytes:
    file = _io.BytesIO()
    dump(value, file, allow_code=allow_code)
    return file.getvalue()


def loads(data: bytes, /, *, allow_code: bool = True) -> Any:
    return load(_io.BytesIO(data), allow_code=allow_code)
