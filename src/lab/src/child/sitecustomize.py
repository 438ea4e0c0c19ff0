"""Gives another Python the module `tenure`, and reports its regions, pauses and peak memory at exit.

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
        self.nesting = 0
        self.clear()
        self.open()

    def clear(self) -> None:
        self.wall = self.cpu = self.pause_start = 0
        # Kept as JSON: objects would take more memory, and hasten the collections that they describe.
        self.pauses = bytearray()

    def open(self) -> None:
        self.is_open = True
        self.cpu_origin = time.process_time_ns() - self.cpu
        self.wall_origin = time.perf_counter_ns() - self.wall

    def close(self) -> None:
        if self.is_open:
            self.wall = time.perf_counter_ns() - self.wall_origin
            self.cpu = time.process_time_ns() - self.cpu_origin
            self.is_open = False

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
        now = time.perf_counter_ns() - self.wall_origin
        if phase == "start":
            self.pause_start = now
        elif self.is_open:
            self.pauses += b"[%d,%d,%d]," % (info["generation"], self.pause_start, now - self.pause_start)


log = Log()


class measure:
    """Marks a region: with any marked, the statistics cover only what runs inside them."""

    def __enter__(self) -> None:
        log.begin_region()

    def __exit__(self, *details: object) -> None:
        log.end_region()


def write_report(path: str, pid: int) -> None:
    if os.getpid() != pid:
        return  # A fork of the program is exiting.
    log.close()
    with open("/proc/self/status", "rb") as status:
        peak_kib = next(int(line.split()[1]) for line in status if line.startswith(b"VmHWM:"))
    # If the program took our callback away, some pauses went unseen.
    pauses = b"[%b]" % bytes(log.pauses[:-1]) if log.note_collection in callbacks else b"null"
    with open(path, "wb") as report:
        report.write(
            b'{"is_region":%b,"wall_ns":%d,"cpu_ns":%d,"peak_rss_bytes":%d,"pauses":%b}'
            % (b"true" if log.is_region else b"false", log.wall, log.cpu, peak_kib * 1024, pauses)
        )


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
vars(tenure).update(measure=measure, collector=sys.implementation.name)

# Not every Python has `gc.callbacks`.
callbacks = getattr(gc, "callbacks", [])
if report_path := os.environ.pop("TENURE_REPORT", None):
    report_before_exit(report_path, os.getpid())
    if hasattr(gc, "callbacks"):
        callbacks.append(log.note_collection)
run_hidden_sitecustomize()
