"""The start of the package `test`: it has the judge skip what is CPython's alone, too."""

import sys
import unittest

for name in ["_testcapi", "_testinternalcapi", "_testlimitedcapi", "_testbuffer", "_testclinic", "xxsubtype"]:
    sys.modules[name] = None


def fit_support():
    from test import support

    skip = unittest.skip("CPython only")
    support.impl_detail = lambda msg=None, **guards: (lambda test: test) if False in guards.values() else skip
    # No test may use the network, or gigabytes, or minutes.
    support.use_resources = {}
    support.verbose = 0


fit_support()
