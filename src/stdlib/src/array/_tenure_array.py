"""Reads the pickles that CPython makes of arrays."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# CPython's machine formats, by number.
_FORMATS = "<B <b <H >H <h >h <I >I <i >i <Q >Q <q >q <f >f <d >d utf-16-le utf-16-be utf-32-le utf-32-be".split()


def reconstruct(cls: Any, typecode: str, machine_format: int, items: bytes, base: Any) -> Any:
    if not isinstance(machine_format, int) or not isinstance(items, bytes):
        raise TypeError("the machine format must be an int, and the items bytes")
    if not 0 <= machine_format < len(_FORMATS):
        raise ValueError("third argument must be a valid machine format code.")
    form = _FORMATS[machine_format]
    if form.startswith("utf"):
        return base.__new__(cls, typecode, items.decode(form))
    if len(items) % struct.calcsize(form):
        raise ValueError("invalid item data length")
    # The writer's machine may have had wider integers for this code.
    fits = base(typecode).itemsize >= struct.calcsize(form) or form[1] in "fd"
    return base.__new__(cls, typecode if fits else form[1], [item for (item,) in struct.iter_unpack(form, items)])
