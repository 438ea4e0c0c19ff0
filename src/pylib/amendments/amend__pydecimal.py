"""Rebuilds `Decimal` on a native base, which does everyday work itself and leaves the rest to the library's methods."""

from decimal import Decimal, Inexact, Rounded
from typing import Any

_current_context_var: Any = None

# Inserted before: _numbers.Number.register(Decimal)


def _on_native_base(general: Any) -> Any:
    from _tenure_decimal import Number, Operand, link

    namespace = {name: value for name, value in vars(general).items() if name not in vars(Number)}
    namespace.update(__slots__=(), __module__=general.__module__, __doc__=general.__doc__)
    decimal = type("Decimal", (Operand,), namespace)
    link(decimal, general, _current_context_var, Inexact, Rounded)
    return decimal


Decimal = _on_native_base(Decimal)  # type: ignore[misc]
_dec_from_triple = Decimal._from_triple  # type: ignore[attr-defined]
del _on_native_base
