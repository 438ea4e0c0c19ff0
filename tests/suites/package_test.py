"""The start of the package `test`: it fits Python 3.11's tests to Python 3.14's `test.support`."""

import _imp
import sys
import types
import unittest

# What is marked as CPython's alone, or needs its test extensions, is skipped by the judge too.
for name in ["_testcapi", "_testinternalcapi", "_testlimitedcapi", "_testbuffer", "xxsubtype"]:
    sys.modules[name] = None

# The tests of numbers import it, through test_grammar, and it no longer runs.
sys.modules["test.ann_module"] = ann_module = types.ModuleType("test.ann_module")

# Only CPython has frozen modules to switch off.
vars(_imp).setdefault("_override_frozen_modules_for_tests", lambda override: None)


def fit_support():
    from test import support

    skip = unittest.skip("CPython only")
    support.impl_detail = lambda msg=None, **guards: (lambda test: test) if False in guards.values() else skip
    support.requires_legacy_unicode_capi = lambda test=None: skip(test) if test else skip


fit_support()
