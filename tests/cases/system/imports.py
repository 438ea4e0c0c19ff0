# Packages, relative and circular imports, and import hooks.
import builtins
import os
import shutil
import sys
import tempfile

FILES = {
    "shop/__init__.py": "__all__ = ['cart', 'NAME']\nNAME = __name__",
    "shop/cart.py": "from . import NAME\nfrom .deep.till import where",
    "shop/deep/__init__.py": "",
    "shop/deep/till.py": "from .. import NAME\nwhere = __package__, __spec__.name",
    "shop/too_far.py": "from ... import anything",
    "loose/part.py": "value = 1",
    "egg.py": "from hen import hen\negg = 1",
    "hen.py": "from egg import egg\nhen = 1",
    "broken.py": "1 / 0",
    "swapped.py": "import sys\nsys.modules[__name__] = 42",
    "script.py": "def where():\n    return __name__\n",
}
folder = tempfile.mkdtemp()
for name, text in FILES.items():
    os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
    with open(f"{folder}/{name}", "w") as file:
        file.write(text)
sys.path.insert(0, folder)
sys.modules["blocked"] = None


def attempt(statement):
    try:
        exec(statement, {"__name__": "top", "sys": sys})
    except (ImportError, ZeroDivisionError) as error:
        print(type(error).__name__, str(error).replace(folder, "").partition(" (consider")[0], getattr(error, "name", ""))


attempt("from shop import *; print(NAME, cart.where)")
attempt("import shop.deep.till as till, shop.deep; print(till.__name__, shop.__name__)")
attempt("import loose.part; print(loose.part.value, loose.__file__, len(loose.__path__))")
attempt("import swapped; print(swapped)")
for failing in ["shop.too_far", "shop.none", "shop.cart.none", "none.at_all", "blocked", "broken"]:
    attempt(f"import {failing}")
attempt("from shop import none")
attempt("from . import none")
try:
    import egg
except ImportError as error:
    print(error.name, error.name_from, "egg" in sys.modules, "broken" in sys.modules)

original = builtins.__import__
builtins.__import__ = lambda name, *rest: print("hook", name, rest[2:]) or original(name, *rest)
attempt("from shop import NAME")
builtins.__import__ = original

import importlib.util
import inspect
import runpy
import zipfile


class Finder:
    def find_spec(self, name, path, target=None):
        return importlib.util.spec_from_loader(name, self) if name == "invented" else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        module.value = "made up"


print(type(sys.modules["shop"].__spec__).__name__, type(os.__spec__).__name__, importlib.util.find_spec("none"))
print(importlib.reload(importlib.import_module(".cart", "shop")).where)
print(runpy.run_module("script", run_name="other")["where"]())
print(inspect.getsource(importlib.import_module("script").where), inspect.getsource(shutil.copy).startswith("def copy("))
with zipfile.ZipFile(f"{folder}/archive.zip", "w") as archive:
    archive.writestr("zipped.py", "value = 'unpacked'")
sys.path.append(archive.filename)
attempt("import zipped; print(zipped.value)")
sys.meta_path.append(Finder())
attempt("import invented, colorsys; print(invented.value, colorsys.__name__)")
attempt("import none")
shutil.rmtree(folder)
