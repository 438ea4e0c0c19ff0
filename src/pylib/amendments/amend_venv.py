"""The packed files are read-only, and their copies in an environment must not be."""

import os
from typing import Any
from venv import EnvBuilder

# Inserted before: def create(


def _install_writable_scripts(self: Any, context: Any, path: str, install: Any = EnvBuilder.install_scripts) -> None:
    install(self, context, path)
    for entry in os.scandir(context.bin_path):
        if entry.is_file(follow_symlinks=False):
            os.chmod(entry, entry.stat().st_mode | 0o200)


setattr(EnvBuilder, "install_scripts", _install_writable_scripts)
