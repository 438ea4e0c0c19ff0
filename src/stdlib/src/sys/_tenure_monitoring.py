"""`sys.monitoring`, as far as `bdb` needs it in order to be imported. Tenure reports no events."""

import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_EVENTS = """PY_START PY_RESUME PY_RETURN PY_YIELD CALL LINE INSTRUCTION JUMP BRANCH_LEFT BRANCH_RIGHT STOP_ITERATION
    RAISE EXCEPTION_HANDLED PY_UNWIND PY_THROW RERAISE C_RETURN C_RAISE BRANCH"""

DEBUGGER_ID, COVERAGE_ID, PROFILER_ID, OPTIMIZER_ID = 0, 1, 2, 5
events = types.SimpleNamespace({name: 1 << bit for bit, name in enumerate(_EVENTS.split())}, NO_EVENTS=0)


def get_tool(tool_id: int, /) -> None:
    return None


def use_tool_id(tool_id: int, name: str, /) -> NoReturn:
    raise NotImplementedError("Tenure has no tracing or profiling hooks")
