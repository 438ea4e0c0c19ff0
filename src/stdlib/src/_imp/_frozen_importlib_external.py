"""The name under which `zipimport` looks for `importlib._bootstrap_external`."""

import sys

del sys.modules[__name__]
if "importlib" in sys.modules:
    # `importlib` itself is asking, and falls back on its own copy.
    raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)
__import__("importlib")
