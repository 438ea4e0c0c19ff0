"""What some runs need before their program starts."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def set_io_encoding(setting: str) -> None:
    """Applies `PYTHONIOENCODING`."""
    import codecs

    encoding, _, errors = setting.partition(":")
    streams: list[Any] = [sys.stdin, sys.stdout, sys.stderr]
    for stream in streams:
        stream.reconfigure(
            encoding=codecs.lookup(encoding).name if encoding else None,
            errors=stream.errors if stream is sys.stderr else errors or "strict",
        )


def add_sites() -> None:
    """Imports `site`, and borrows the packages of a virtual environment of CPython 3.14's that is active."""
    import os
    import site

    lender = os.environ.get("VIRTUAL_ENV")
    if lender and sys.prefix == sys.base_prefix and not sys.flags.ignore_environment:
        packages = os.path.join(lender, "lib", "python3.14", "site-packages")
        if os.path.isdir(packages):
            site.addsitedir(packages)


def complete(text: str) -> list[str]:
    """The names that `text` could be the start of, at the prompt."""
    import itertools
    import rlcompleter

    completer = rlcompleter.Completer()
    names = (completer.complete(text, state) for state in itertools.count())
    return [name for name in itertools.takewhile(bool, names) if name]
