"""The paths of `sysconfig` agree with those of `site`, and with where the library is."""

import sys

_INSTALL_SCHEMES: dict[str, dict[str, str]] = {}

# Inserted at the end.


def _get_implementation() -> str:
    return "Python"


for _scheme in "posix_prefix", "posix_venv", "venv":
    _INSTALL_SCHEMES[_scheme].update(stdlib=sys.base_prefix, platstdlib=sys.base_prefix)
