"""A transport never finishes sending an empty piece that `writelines` has given it."""

from typing import Any

_SelectorSocketTransport: Any = None

# Inserted at the end.


def _write_filled_lines(self: Any, list_of_data: Any, write: Any = _SelectorSocketTransport.writelines) -> None:
    write(self, [data for data in list_of_data if data])


_SelectorSocketTransport.writelines = _write_filled_lines
