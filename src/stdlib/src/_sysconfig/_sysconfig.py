"""The facts about the build that `sysconfig` asks the interpreter for."""


def config_vars() -> dict[str, int]:
    return {"Py_DEBUG": 0, "Py_GIL_DISABLED": 0}
