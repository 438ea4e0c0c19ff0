"""Runs the tests of one module, and logs each as it starts and ends, so that a crash has a name.

Usage: driver.py MODULE LOG. The tests that LOG already names are left out.
"""

import json
import sys
import unittest
from pathlib import Path

module, log = sys.argv[1], Path(sys.argv[2])
seen = {json.loads(line)[0] for line in log.read_text().splitlines()}


def note(test, outcome, detail=""):
    with log.open("a") as file:
        print(json.dumps([getattr(test, "test_case", test).id(), outcome, detail]), file=file)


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


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


tests = flatten(unittest.defaultTestLoader.loadTestsFromName(module))
unittest.TestSuite(test for test in tests if test.id() not in seen).run(Result())
