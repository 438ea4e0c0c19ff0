"""The start of the package `test`: it has the judge skip what is CPython's alone, or what Tenure leaves out by design."""

import sys
import unittest

EXTENSIONS_FOR_TESTS = ["_testcapi", "_testinternalcapi", "_testlimitedcapi", "_testbuffer", "_testclinic", "xxsubtype"]
LEFT_OUT = ["_ssl", "_interpreters", "_remote_debugging"]

for name in EXTENSIONS_FOR_TESTS + LEFT_OUT:
    sys.modules[name] = None


def fit_support():
    import concurrent.futures

    from test import support

    skip = unittest.skip("CPython only")
    support.impl_detail = lambda msg=None, **guards: (lambda test: test) if False in guards.values() else skip
    # No test may use the network, or gigabytes, or minutes.
    support.use_resources = {}
    support.verbose = 0
    # The tests of every executor name it before they find out whether there are subinterpreters.
    concurrent.futures.InterpreterPoolExecutor = None


fit_support()
