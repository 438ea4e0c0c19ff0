"""A tracer hears of lines that compile to nothing, and not of what the compiler adds."""

import sys


def quiet(items):
    a = b = 0
    while True:
        try:
            for item in items:
                if item:
                    pass
                a = item
                b = a
            break
        finally:
            pass
    with memoryview(b""):
        return b


def trace(frame, event, argument):
    events.append(frame.f_lineno - frame.f_code.co_firstlineno if event == "line" else event)
    assert (frame.f_lineno,) == tuple(n for start, end, n in frame.f_code.co_lines() if start <= frame.f_lasti < end) or event == "call"
    return trace


events = []
sys.settrace(trace)
quiet([0, 1])
sys.settrace(None)
print(events)
print(sorted({line - quiet.__code__.co_firstlineno for _, _, line in quiet.__code__.co_lines() if line}))
