"""What is deprecated says so, and a built-in's signature shows its true defaults or nothing."""
import array
import codecs
import inspect
import io
import math
import re
import warnings


class Loose:
    def __int__(self): return True
    def __complex__(self): return type("Sub", (complex,), {})(1)
def throw(*arguments):
    try: (x for x in [1]).throw(*arguments)
    except KeyError: return "thrown"
yes = True
for source in r"""
~yes
int(Loose())
complex(Loose())
complex(1j, 2)
complex(1, 2)
array.array("u").typecode
throw(KeyError, KeyError(), None)
throw(KeyError)
b"\\q\\z".decode("unicode_escape")
b"\\n\\\\q".decode("unicode_escape")
codecs.escape_decode(b"\\777")
""".strip().splitlines():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        print(source, ascii(eval(source)), [each.category.__name__ for each in caught])

for function in (str.split, str.encode, list.pop, tuple.index, dict.get, int.to_bytes, sorted, sum, open, print, math.isclose,
                 re.Pattern.search, io.BytesIO.seek, dict.pop, getattr, next, math.log):
    try: parameters = inspect.signature(function).parameters.values()
    except ValueError: print(function.__name__, "has none")
    else: print(function.__name__, [each.default for each in parameters if each.default is not each.empty])

def swap(error):
    error.object = b"--new\xfe" if error.object.startswith(b"old") else b"end"
    return "|", -3 if error.object == b"end" else 2
codecs.register_error("swap", swap)
print(b"old\xffrest".decode("utf-8", "swap"), codecs.ascii_decode(b"old\xffrest", "swap"))
def spoil(error):
    error.object = "text"
    return "", 1
codecs.register_error("spoil", spoil)
try: b"\xff".decode("ascii", "spoil")
except TypeError: print("TypeError")
