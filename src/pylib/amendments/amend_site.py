"""Packages are kept where CPython keeps them. The module may be imported only once the program runs."""

import os
import sys
from site import removeduppaths

# Inserted before: if not sys.flags.no_site:


def _get_implementation() -> str:
    return "Python"


def _get_path(userbase: str) -> str:
    return os.path.join(userbase, "lib", "python{}.{}".format(*sys.version_info), "site-packages")


_remove_duplicates = removeduppaths


def _keep_current_folder() -> set[str]:
    """The empty entry must go on meaning whichever folder is current."""
    first = [sys.path.pop(0)] if sys.path[:1] == [""] else []
    known = _remove_duplicates()
    sys.path[:0] = first
    return known


removeduppaths = _keep_current_folder  # noqa: F811
