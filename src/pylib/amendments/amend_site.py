"""Packages are kept where CPython keeps them, and not under the name of the library's packagers."""

import os
import sys

# Inserted before: if not sys.flags.no_site:


def _get_implementation() -> str:
    return "Python"


def _get_path(userbase: str) -> str:
    return os.path.join(userbase, "lib", "python{}.{}".format(*sys.version_info), "site-packages")
