"""Loading importlib must not keep the program's module alive, or its globals would be cleared before its finalizers ran."""

import importlib.util


class Last:
    def __del__(self):
        print(importlib.util.resolve_name(".b", "a"))


last = Last()
