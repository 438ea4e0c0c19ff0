"""Trace and profile functions, and `sys.monitoring`, hear what they do on CPython."""

import sys
import threading


def record(function, install=sys.settrace):
    events = []

    def hook(frame, event, argument):
        if frame.f_code.co_filename == __file__ and frame.f_code.co_name != "record":
            detail = argument[0].__name__ if event == "exception" else getattr(argument, "__name__", argument)
            line = frame.f_lineno - frame.f_code.co_firstlineno
            events.append(f"{frame.f_code.co_name}:{event}:{line}" + ("" if detail is None else f":{detail}"))
        return hook

    install(hook)
    try:
        function()
    finally:
        install(None)
    print(*events)


def numbers():
    yield 1
    return 2


def loops():
    total = 0
    for number in numbers():
        total += number
    while total < 3:
        total += 1
    return total


def fail():
    return [].pop()


def handles():
    try:
        fail()
    except IndexError:
        return len("handled")


for function in loops, handles:
    record(function)
    record(function, sys.setprofile)


def midway(items):
    """Tracing starts inside a loop that began without it, and changes a variable."""
    seen = []

    def hook(frame, event, argument):
        frame.f_locals["extra"] = "!"

    extra = ""
    for index, item in enumerate("ab"):
        for inner in items:
            if index == 0 and len(seen) == 1:
                sys._getframe().f_trace = hook
                sys.settrace(lambda *_: None)
            seen.append(f"{item}{inner}{extra}")
    sys.settrace(None)
    return seen


for items in range(2, 8, 2), [1, 2, 3], (4, 5, 6), "xyz":
    print(*midway(items))


def broken(frame, event, argument):
    raise LookupError(event)


sys.settrace(broken)
try:
    loops()
except LookupError as error:
    print("a failing hook is removed", error, sys.gettrace())

calls = []
threading.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
thread = threading.Thread(target=loops)
thread.start()
thread.join()
threading.setprofile(None)
print(calls[:4])

monitoring, events, lines = sys.monitoring, sys.monitoring.events, []
monitoring.use_tool_id(2, "lines")
monitoring.register_callback(2, events.LINE, lambda code, line: lines.append(line - code.co_firstlineno))
monitoring.register_callback(2, events.PY_START, lambda code, _: lines.append(code.co_name) or monitoring.DISABLE)
monitoring.set_local_events(2, handles.__code__, events.LINE)
monitoring.set_local_events(2, fail.__code__, events.PY_START)
handles()
handles()
monitoring.free_tool_id(2)
print([line for line in lines if line != 1], monitoring.get_tool(2))
