"""Runs the tests of one module, and logs each as it starts and ends, so that a crash has a name.

Usage: driver.py MODULE LOG SELECTION. SELECTION is a JSON list of the tests to run, or an empty one for all.
Those that LOG already names are left out.
"""

import json
import os
import sys
import unittest
from pathlib import Path

PROCESS = os.getpid()
# They talk to the hypervisor, which no network namespace hides.
BEYOND_THIS_MACHINE = ["VSOCK"]


def note(test, outcome, detail=""):
    name = test if isinstance(test, str) else getattr(test, "test_case", test).id()
    # A test's forked child may come back here.
    if os.getpid() != PROCESS:
        os._exit(1)
    with log.open("a") as file:
        print(json.dumps([name, outcome, detail]), file=file)


class Result(unittest.TestResult):
    def startTest(self, test):
        super().startTest(test)
        note(test, "crashed")

    def addSuccess(self, test):
        note(test, "passed")

    def addExpectedFailure(self, test, error):
        note(test, "passed")

    def addUnexpectedSuccess(self, test):
        note(test, "failed", "unexpected success")

    def addSkip(self, test, reason):
        note(test, "skipped", reason)

    def addFailure(self, test, error):
        note(test, "failed", self._exc_info_to_string(error, test))

    addError = addFailure

    def addSubTest(self, test, subtest, error):
        if error:
            self.addFailure(test, error)


class Plugin:
    """The same for pytest, which the module `pytest` stands for."""

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if is_wanted(item.nodeid)]

    def pytest_collectreport(self, report):
        if report.failed:
            note(report.nodeid, "failed", report.longreprtext)

    def pytest_runtest_logstart(self, nodeid):
        note(nodeid, "crashed")

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            note(report.nodeid, report.outcome, report.longreprtext)


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def is_wanted(name):
    return name not in seen and (not only or name in only) and not any(part in name for part in BEYOND_THIS_MACHINE)


# `multiprocessing` imports this file again in the processes that it starts.
if __name__ == "__main__":
    module, log, only = sys.argv[1], Path(sys.argv[2]), set(json.loads(Path(sys.argv[3]).read_text()))
    seen = {json.loads(line)[0] for line in log.read_text().splitlines()}
    if module == "pytest":
        options = ["--continue-on-collection-errors", "--tb=short", "-p", "no:cacheprovider", "tests"]
        # Without it the plugin warns, which Flask's settings make an error.
        options += ["-o", "asyncio_default_fixture_loop_scope=function"]
        __import__("pytest").main(options, [Plugin()])
    else:
        tests = flatten(unittest.defaultTestLoader.loadTestsFromName(module))
        unittest.TestSuite(test for test in tests if is_wanted(test.id())).run(Result())
