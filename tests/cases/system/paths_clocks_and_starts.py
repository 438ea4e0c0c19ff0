"""What coverage.py, pdb and servers ask of sysconfig, time and sys.monitoring."""

import ctypes.util
import os
import sys
import sysconfig
import time

print(os.path.dirname(os.__file__) == sysconfig.get_path("stdlib"), ctypes.util.find_library("no-such-library"))

os.environ["TZ"] = "AAA-3"
time.tzset()
print(time.tzname, time.timezone, time.localtime(0).tm_hour)
print(time.clock_gettime_ns(time.CLOCK_BOOTTIME) > 0, time.clock_getres(time.CLOCK_MONOTONIC) < 1)


def watched():
    return 1


def started(code, offset):
    print(code.co_name, "starts at its line", sys._getframe(1).f_lineno - code.co_firstlineno)


sys.monitoring.use_tool_id(3, "test")
sys.monitoring.register_callback(3, sys.monitoring.events.PY_START, started)
sys.monitoring.set_local_events(3, watched.__code__, sys.monitoring.events.PY_START)
watched()
