"""mypy checks a generated package, with the stubs that it imports, and finds the errors planted in it.

Syntax trees and symbol tables are full of cycles and live to the end, so the heap only grows, and
a full collection finds little. Inference makes short-lived types and visitors meanwhile.
"""

import contextlib
import tempfile
from pathlib import Path
from types import SimpleNamespace

import support.packages  # noqa: F401
from mypy import api, build
from support import Checksum, by_size, check

MODULES = by_size(quick=2, full=60)
ERRORS_PER_MODULE = 2

MODULE = """\
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, overload

from .part{parent} import Record{parent}, Table{parent}


class Ranked{n}(Protocol):
    def rank(self) -> float: ...


class Record{n}(Record{parent}):
    def __init__(self, name: str, scores: Iterable[int] = ()) -> None:
        super().__init__(name)
        self.scores{n} = list(scores)
        self.links{n}: dict[str, Record{parent} | None] = {{}}

    def rank(self) -> float:
        return sum(self.scores{n}) / max(len(self.scores{n}), 1)


class Table{n}[K, V](Table{parent}[K, V]):
    @overload
    def find{n}(self, key: K) -> V | None: ...
    @overload
    def find{n}[D](self, key: K, default: D) -> V | D: ...
    def find{n}(self, key: K, default: object = None) -> object:
        return self.rows.get(key, default)

    def select{n}[R](self, change: Callable[[V], R]) -> Iterator[tuple[K, R]]:
        for key, value in self.rows.items():
            yield key, change(value)


def best{n}[T: Ranked{n}](items: Iterable[T]) -> list[T]:
    return sorted(items, key=lambda item: item.rank())[:3]


def describe{n}(value: int | float | list[int] | Record{n} | None) -> str:
    match value:
        case int() | None:
            return f"{{value!r:>8}}"
        case [first, *rest]:
            return ", ".join(str(first + other) for other in rest)
        case Record{n}(name=name):
            return name.title()
    return value  # Planted: not a str.


def report{n}(names: list[str]) -> dict[str, float]:
    table = Table{n}[str, Record{n}]()
    for index, name in enumerate(names):
        table.rows[name] = Record{n}(name, range(index))
    leaders = {{record.name for record in best{n}(table.rows.values())}}
    print(table.find{n}("first").name)  # Planted: may be None.
    return {{key: rank for key, rank in table.select{n}(Record{n}.rank) if key in leaders}}
"""

BASE = """\
class Record0:
    def __init__(self, name: str) -> None:
        self.name = name


class Table0[K, V]:
    def __init__(self) -> None:
        self.rows: dict[K, V] = {}
"""


def write_package(package: Path) -> None:
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "part0.py").write_text(BASE)
    for n in range(1, MODULES + 1):
        (package / f"part{n}.py").write_text(MODULE.format(n=n, parent=n // 2))


def keep_collector_settings() -> None:
    """On CPython alone, mypy raises the thresholds a hundredfold, which would make the comparison unequal."""
    vars(build)["gc"] = SimpleNamespace(set_threshold=lambda *thresholds: None)


def main() -> None:
    keep_collector_settings()
    options = ["--strict", "--config-file=", "--cache-dir=/dev/null", "--no-site-packages", "--no-error-summary"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_package(Path("project"))
        report, failure, status = api.run([*options, "project"])
    check(status == 1 and not failure, failure or report)

    errors = sorted(line for line in report.splitlines() if ": error: " in line)
    check(len(errors) == MODULES * ERRORS_PER_MODULE, report)
    checksum = Checksum()
    checksum.add("\n".join(errors))
    print(f"{MODULES} modules, {len(errors)} errors, checksum {checksum}")


if __name__ == "__main__":
    main()
