"""`platform` takes any interpreter that it does not know for CPython."""

import sys
from typing import Any

_sys_version: Any = None

# Inserted before: if __name__ ==

_parse_sys_version = _sys_version


def _sys_version_with_tenure(sys_version: str | None = None) -> tuple[str, ...]:
    name, *details = _parse_sys_version(sys_version)
    return ("Tenure" if "[Tenure " in (sys_version or sys.version) else name, *details)


_sys_version = _sys_version_with_tenure
