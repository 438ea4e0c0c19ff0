"""The names that the lines of operations.txt can use."""

import abc
import array
import ast
import asyncio
import atexit
import base64
import binascii
import bisect
import bz2
import cmath
import codecs
import collections
import contextlib
import contextvars
import copy
import csv
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import hashlib
import heapq
import hmac
import io
import itertools
import json
import logging
import lzma
import marshal
import math
import mmap
import operator
import os
import pathlib
import pickle
import queue
import random
import re
import select
import socket
import sqlite3
import struct
import threading
import time
import types
import typing
import unicodedata
import warnings
import weakref
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import Any
from xml.etree import ElementTree


class Plain:
    shared = 1

    def __init__(self, x: Any = 1, y: Any = 2) -> None:
        self.x = x
        self.y = y

    def method(self, value: Any) -> Any:
        return value

    @property
    def computed(self) -> Any:
        return self.x

    @classmethod
    def of_class(cls) -> int:
        return cls.shared

    @staticmethod
    def static(value: Any) -> Any:
        return value


class Derived(Plain):
    def __init__(self) -> None:
        super().__init__(3, 4)

    def method(self, value: Any) -> Any:
        return super().method(value)


class Empty:
    pass


class Descriptor:
    def __get__(self, instance: object, owner: object = None) -> int:
        return 1

    def __set__(self, instance: object, value: object) -> None:
        pass


class Special:
    described = Descriptor()

    def __init__(self, key: int = 0) -> None:
        self.key = key

    def __getitem__(self, key: Any) -> Any:
        return key

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def __contains__(self, key: object) -> bool:
        return True

    def __getattr__(self, name: str) -> int:
        return 1

    def __eq__(self, other: Any) -> Any:
        return self.key == other.key

    def __lt__(self, other: Any) -> Any:
        return self.key < other.key

    def __hash__(self) -> int:
        return self.key

    def __len__(self) -> int:
        return 3

    def __add__(self, other: object) -> int:
        return 1

    def __call__(self, value: Any) -> Any:
        return value

    def __repr__(self) -> str:
        return "special"

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, value: object, traceback: object) -> None:
        pass


class Countdown:
    def __init__(self, left: int) -> None:
        self.left = left

    def __iter__(self) -> Countdown:
        return self

    def __next__(self) -> int:
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left


class Abstract(abc.ABC):
    pass


@typing.runtime_checkable
class Shaped(typing.Protocol):
    x: int

    def method(self, value: Any) -> Any: ...


class Failure(Exception):
    pass


@dataclasses.dataclass
class Record:
    x: int
    y: int = 0


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


class Point(typing.NamedTuple):
    x: int
    y: int


def identity(value: Any) -> Any:
    return value


def add(a: Any, b: Any = 1, *, c: Any = 0) -> Any:
    return a + b


def variadic(*args: Any, **keywords: Any) -> Any:
    return args


def forwarding(*args: Any, **keywords: Any) -> Any:
    return add(*args, **keywords)


def fail(depth: int = 0) -> None:
    if not depth:
        raise Failure("no")
    fail(depth - 1)


def counting(count: int) -> Iterator[int]:
    for number in range(count):
        yield number


def delegating(count: int, depth: int) -> Iterator[int]:
    yield from delegating(count, depth - 1) if depth else counting(count)


def echoing() -> Generator[Any, Any]:
    value = None
    while True:
        value = yield value


async def awaiting(depth: int) -> int:
    return await awaiting(depth - 1) + 1 if depth else 0


async def ticking(count: int) -> Any:
    for number in range(count):
        yield number


async def consuming(count: int) -> None:
    async for _ in ticking(count):
        pass


async def gathering(count: int) -> None:
    await asyncio.gather(*(asyncio.sleep(0) for _ in range(count)))


def drive(coroutine: Any) -> None:
    try:
        coroutine.send(None)
    except StopIteration:
        pass


@contextlib.contextmanager
def managed() -> Iterator[None]:
    yield


plain, derived, special, twin, record = Plain(), Derived(), Special(5), Special(5), Record(1, 2)
point, space, echo = Point(1, 2), types.SimpleNamespace(x=1), echoing()
next(echo)
i, j, x, y, word, pair = 12345, 678, 3.14159, 2.5, "tenure", (1, 2)
wide, big, huge, z = 2**64 + 12345, 7**100, 7**3000, 1.5 + 2j
cached: Callable[..., Any] = functools.lru_cache(128)(add)
partial, lock, variable = functools.partial(add, 1), threading.Lock(), contextvars.ContextVar("variable", default=0)
local, reference, mailbox = threading.local(), weakref.ref(plain), queue.SimpleQueue[int]()
local.x = 1
moment, span = datetime.datetime(2024, 5, 17, 12, 30, 45), datetime.timedelta(days=3, seconds=70)
price, rate, ratio = decimal.Decimal("1234.5678"), decimal.Decimal("0.0675"), fractions.Fraction(355, 113)
words_pattern, packer, dice = re.compile(r"(\w+) (\w+)"), struct.Struct("<iid"), random.Random(1)
database, loop, (near, far) = sqlite3.connect(":memory:"), asyncio.new_event_loop(), socket.socketpair()
database.execute("create table numbers (number, name)")
path, mapped = pathlib.Path(__file__), mmap.mmap(-1, 4096)
folder, reentrant, logger = str(path.parent), threading.RLock(), logging.Logger("operations")
logger.addHandler(logging.StreamHandler(open(os.devnull, "w")))
MODULES = [array, ast, base64, binascii, bisect, collections, copy, csv, hashlib, heapq, io, itertools, json, lzma, marshal]
MODULES += [math, operator, os, pickle, time, unicodedata, warnings, zlib, atexit, cmath, codecs, hmac, select]
MODULES += [bz2]


def of_size(n: int) -> dict[str, Any]:
    """Data that has about `n` items."""
    shuffler = random.Random(n)
    ints, floats = shuffler.sample(range(n), n), [shuffler.random() for _ in range(n)]
    words = ["".join(shuffler.choices("abcdefghijklmnop", k=shuffler.randint(3, 8))) for _ in range(n)]
    text, records = " ".join(words), [{"id": k, "name": name, "score": k / 7} for k, name in enumerate(words)]
    markup = "<all>" + "".join(f'<item id="{k}">{name}</item>' for k, name in enumerate(words)) + "</all>"
    return {
        "n": n,
        "ints": ints,
        "ints2": ints[:],
        "floats": floats,
        "words": words,
        "ordered": sorted(ints),
        "frozen": tuple(ints),
        "frozen2": tuple(ints),
        "pairs": list(zip(words, ints)),
        "objects": [Plain(k) for k in ints],
        "specials": [Special(k) for k in ints],
        "table": dict(zip(words, ints)),
        "table2": dict(zip(words, ints)),
        "by_int": dict(zip(ints, words)),
        "members": set(ints),
        "others": set(range(n // 2, n + n // 2)),
        "text": text,
        "lines": "\n".join(words),
        "accented": text.replace("e", "é"),
        "raw": text.encode(),
        "encoded": base64.b64encode(text.encode()),
        "packed": zlib.compress(text.encode()),
        "records": records,
        "document": json.dumps(records),
        "pickled": pickle.dumps(records),
        "source": "\n".join(f"{name}_ = f({k}) + x[1]" for k, name in enumerate(words)),
        "markup": markup,
        "tree": ElementTree.fromstring(markup),
        "numbers": array.array("d", floats),
        "ring": collections.deque(ints),
        "history": collections.OrderedDict(zip(words, ints)),
    }
