"""Gives another Python the module `tenure`, and reports its regions, pauses, requests and peak memory at exit.

It starts with every timed run, so it imports only what is built in or already loaded.
"""

import atexit
import gc
import os
import sys
import time


class Log:
    """Adds up the whole run or, once there are any, the marked regions. Times are in nanoseconds."""

    def __init__(self) -> None:
        self.is_region = False
        self.nesting = self.collections = 0
        self.clear()
        self.open()

    def clear(self) -> None:
        self.wall = self.cpu = self.pause_start = 0
        # Kept as JSON: objects would take more memory, and hasten the collections that they describe.
        self.pauses = bytearray()
        self.requests = bytearray()

    def open(self) -> None:
        self.is_open = True
        self.cpu_origin = time.process_time_ns() - self.cpu
        self.wall_origin = time.perf_counter_ns() - self.wall

    def close(self) -> None:
        if self.is_open:
            self.wall = time.perf_counter_ns() - self.wall_origin
            self.cpu = time.process_time_ns() - self.cpu_origin
            self.is_open = False

    def now(self) -> int:
        """The time that has been measured so far."""
        return time.perf_counter_ns() - self.wall_origin if self.is_open else self.wall

    def begin_region(self) -> None:
        if not self.is_region:
            self.is_region = True
            self.clear()
        self.nesting += 1
        if self.nesting == 1:
            self.open()

    def end_region(self) -> None:
        if self.nesting == 1:
            self.close()
        self.nesting = max(self.nesting - 1, 0)

    def note_collection(self, phase: str, info: "dict[str, int]") -> None:
        now = self.now()
        if phase == "start":
            self.pause_start = now
            self.collections += 1
        elif self.is_open:
            self.pauses += b"[%d,%d,%d]," % (info["generation"], self.pause_start, now - self.pause_start)


log = Log()


class measure:
    """Marks a region: with any marked, the statistics cover only what runs inside them."""

    def __enter__(self) -> None:
        log.begin_region()

    def __exit__(self, *details: object) -> None:
        log.end_region()


class request:
    """Marks a unit of work, whose latency is reported."""

    __slots__ = ("_requests", "_start")

    def __enter__(self) -> None:
        # The first region starts another record, and so leaves out the requests that are open.
        self._requests = log.requests if log.is_open else bytearray()
        self._start = log.now()

    def __exit__(self, *details: object) -> None:
        self._requests += b"[%d,%d]," % (self._start, log.now())


class hold_collections:
    """Puts off automatic collections until the last such block has ended."""

    holds = 0
    was_enabled = False

    def __enter__(self) -> None:
        hold_collections.holds += 1
        if hold_collections.holds == 1:
            hold_collections.was_enabled = gc.isenabled()
            gc.disable()

    def __exit__(self, *details: object) -> None:
        hold_collections.holds -= 1
        if hold_collections.holds == 0 and hold_collections.was_enabled:
            gc.enable()


class Container:
    """No free list has these, so making one has CPython look at its thresholds."""


def collect_if_due() -> bool:
    """Runs the collection that `hold_collections` has put off, and returns whether there was one."""
    if not (hold_collections.holds and hold_collections.was_enabled):
        return False
    before = log.collections
    gc.enable()
    try:
        # The collection runs in the call, or at the jump after it.
        for _ in range(2):
            Container()
    finally:
        gc.disable()
    return log.collections > before


def write_report(path: str, pid: int) -> None:
    if os.getpid() != pid:
        return  # A fork of the program is exiting.
    log.close()
    with open("/proc/self/status", "rb") as status:
        peak_kib = next(int(line.split()[1]) for line in status if line.startswith(b"VmHWM:"))
    # If the program took our callback away, some pauses went unseen.
    pauses = b"[%b]" % bytes(log.pauses[:-1]) if log.note_collection in callbacks else b"null"
    figures = (b"true" if log.is_region else b"false", log.wall, log.cpu, peak_kib * 1024, pauses)
    with open(path, "wb") as report:
        report.write(b'{"is_region":%b,"wall_ns":%d,"cpu_ns":%d,"peak_rss_bytes":%d,"pauses":%b,' % figures)
        report.write(b'"requests":[%b]}' % bytes(log.requests[:-1]))


def report_before_exit(path: str, pid: int) -> None:
    """Has the report written however the program exits. `os._exit` skips `atexit`."""
    exit_now = os._exit

    def _exit(status: int) -> None:
        try:
            write_report(path, pid)
        finally:
            exit_now(status)

    for module in os, sys.modules[os.name]:
        vars(module)["_exit"] = _exit
    atexit.register(write_report, path, pid)


def run_hidden_sitecustomize() -> None:
    """Runs the installation's own module of this name, if it has one."""
    sys.path.remove(os.path.dirname(__file__))
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = this


tenure = sys.modules["tenure"] = type(sys)("tenure")
vars(tenure).update(measure=measure, request=request, collector=sys.implementation.name)
vars(tenure).update(hold_collections=hold_collections, collect_if_due=collect_if_due)

# Not every Python has `gc.callbacks`.
callbacks = getattr(gc, "callbacks", [])
if report_path := os.environ.pop("TENURE_REPORT", None):
    report_before_exit(report_path, os.getpid())
    if hasattr(gc, "callbacks"):
        callbacks.append(log.note_collection)
run_hidden_sitecustomize()
