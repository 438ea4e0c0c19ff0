"""Rebuilds `Decimal` and `Context` on native bases, which do everyday work and leave the rest to the library's methods."""

import numbers as _numbers
from decimal import Context, Decimal, Inexact, Rounded
from typing import Any

_current_context_var: Any = None
_signals: Any = None

# Inserted before: DefaultContext = Context(


def _on_native_bases(general: Any, general_context: Any) -> Any:
    from _tenure_decimal import Number, Operand, Settings, link

    def rebuild(model: Any, base: type, replaced: Any, **more: object) -> type:
        namespace = {name: value for name, value in vars(model).items() if name not in replaced}
        namespace.update(more, __slots__=(), __module__=model.__module__, __doc__=model.__doc__)
        return type(model.__name__, (base,), namespace)

    def __repr__(self: Any) -> str:
        parts = [f"{name}={getattr(self, name)}" for name in ("prec", "rounding", "Emin", "Emax", "capitals", "clamp")]
        for name in "flags", "traps":
            raised = (signal.__name__ for signal, is_set in getattr(self, name).items() if is_set)
            parts.append(f"{name}=[{', '.join(raised)}]")
        return f"Context({', '.join(parts)})"

    # The base stores and checks a context's attributes.
    storage = "__dict__ __weakref__ __setattr__ __delattr__ _set_integer_check _set_signal_dict".split()
    decimal = rebuild(general, Operand, vars(Number))
    context = rebuild(general_context, Settings, {*vars(Settings), *storage}, __repr__=__repr__)
    link(decimal, general, context, general_context, _current_context_var, globals(), (*_signals,), Inexact, Rounded)
    _numbers.Number.register(decimal)
    return decimal, context


Decimal, Context = _on_native_bases(Decimal, Context)  # type: ignore[misc]
_dec_from_triple = Decimal._from_triple  # type: ignore[attr-defined]
del _on_native_bases
