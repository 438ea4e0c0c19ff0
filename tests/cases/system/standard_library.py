# Parts of the pure-Python library that lean on the system modules.
import argparse
import code
import contextlib
import datetime
import decimal
import doctest
import enum
import inspect
import io
import logging
import marshal
import sys
import traceback
import unittest
import warnings
from collections import OrderedDict
from unittest import mock

parser = argparse.ArgumentParser(prog="tool")
parser.add_argument("--size", type=int, default=1)
print(parser.parse_args(["--size", "3"]), parser.format_usage())

logging.basicConfig(stream=sys.stdout, format="%(levelname)s %(funcName)s:%(lineno)d %(message)s")
logging.warning("%d left", 2)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    warnings.warn("old", DeprecationWarning, stacklevel=1)
print(caught[0].category, caught[0].lineno)

moment = datetime.datetime(2024, 2, 29, 12, tzinfo=datetime.UTC)
print(repr(moment + datetime.timedelta(365)), moment.strftime("%a %d %b"), moment.timestamp())
print(decimal.Decimal(1) / 7, list(enum.Flag("Style", "BOLD ITALIC")(3)))


def halve(n: int, /, *, exact: bool = False) -> float:
    """
    >>> halve(3)
    1.5
    """
    return n / 2


class Case(unittest.TestCase):
    def test_passes(self):
        with mock.patch("os.getcwd", return_value="/mocked") as getcwd, self.assertRaises(TypeError):
            self.assertEqual(getcwd(), "/mocked")
            halve("a")

    def test_fails(self):
        self.assertEqual([1], [2])


print(inspect.signature(halve), doctest.testmod())
print(unittest.TextTestRunner(io.StringIO()).run(unittest.defaultTestLoader.loadTestsFromTestCase(Case)))
try:
    halve(None)
except TypeError as error:
    print([frame.line for frame in traceback.extract_tb(error.__traceback__)], traceback.format_exc().splitlines()[-1])
with contextlib.redirect_stdout(io.StringIO()) as captured:
    print("inside")
print(repr(captured.getvalue()))


class Logged(OrderedDict):
    def __setitem__(self, key, value):
        super().__setitem__(key, value + 1)


ordered = OrderedDict(a=1, b=2)
print(ordered.keys(), ordered == OrderedDict(b=2, a=1), ordered != dict(b=2, a=1), Logged(a=1) | {"b": 1}, ordered.copy())
console = code.InteractiveConsole()
print([console.push(line) for line in ["if 1:", "  print((1,", "2))", "", "3"]])
print(marshal.loads(marshal.dumps({1: [1j, None, b"a", {2}]})))
