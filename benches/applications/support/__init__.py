"""What the applications share: the size argument, the mark for a request, checksums and made-up text."""

import random
import sys
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager

request: Callable[[], AbstractContextManager[object]]
try:
    from tenure import request
except ImportError:
    from contextlib import nullcontext as request

__all__ = ["Checksum", "by_size", "check", "request", "vocabulary"]


def by_size[T](*, quick: T, full: T) -> T:
    """Return the value for the size that the command line names."""
    match sys.argv[1:]:
        case ["quick"]:
            return quick
        case [] | ["full"]:
            return full
        case arguments:
            print(f"{sys.argv[0]}: the size must be 'quick' or 'full', not {' '.join(arguments)!r}", file=sys.stderr)
            sys.exit(2)


def check(condition: object, message: str) -> None:
    """Fail unless the condition holds. Unlike `assert`, this also works under -O."""
    if not condition:
        raise AssertionError(message)


class Checksum:
    """A CRC-32 of all that is added, in order."""

    def __init__(self) -> None:
        self.value = 0

    def add(self, data: str | bytes) -> None:
        self.value = zlib.crc32(data.encode() if isinstance(data, str) else data, self.value)

    def __str__(self) -> str:
        return f"{self.value:08x}"


def vocabulary(count: int) -> list[str]:
    """Return distinct, pronounceable words, which are the same in every run."""
    syllables = [consonant + vowel for consonant in "bdfgklmprstvz" for vowel in "aeiou"]
    rng = random.Random(0)
    words: dict[str, None] = {}
    while len(words) < count:
        words["".join(rng.choices(syllables, k=rng.randint(3, 4)))] = None
    return list(words)
