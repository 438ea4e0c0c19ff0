# A chain of `yield from` or `await`, resumed often enough to be quick, and then disturbed in each way.
import gc
import sys
import traceback


def level(depth, leaf):
    mine = [depth]
    try:
        result = yield from (level(depth - 1, leaf) if depth else leaf)
    except KeyError as error:
        if depth != 2:
            raise
        result = yield f"{mine} caught {error!r}"
    finally:
        mine.append("done")
    return [mine, result]


def drive(leaf, steps=40):
    chain = level(5, leaf)
    for number in range(steps):
        assert chain.send(number or None) == number
    return chain


def echo(then):
    value = 0
    while value != "go":
        value = yield value
    return (yield from then())


def finish(chain, value="go"):
    try:
        while True:
            print(chain.send(value))
            value = None
    except StopIteration as stop:
        print("returned", stop.value)


def returns():
    gc.collect()
    return "end"
    yield


def raises():
    raise KeyError("leaf")
    yield


def fails():
    raise ValueError("leaf")
    yield


def looks_back():
    frame = sys._getframe(2)
    while frame.f_code.co_name == "level":
        yield frame.f_locals["mine"], frame.f_generator.gi_running
        frame = frame.f_back or sys._getframe(2).f_back
        if frame.f_locals.get("depth") == 3:
            frame.f_locals["mine"] = ["replaced"]
            break


def reenters():
    inner = chain.gi_yieldfrom or middle
    try:
        next(inner)
    except ValueError as error:
        yield error, inner.gi_running, inner.gi_frame.f_locals["mine"]


def yields_while_handling():
    try:
        raise OSError("handled")
    except OSError:
        yield repr(sys.exception())
        yield repr(sys.exception())
    yield repr(sys.exception())


def traces():
    events = []
    sys.setprofile(lambda frame, event, arg: events.append((event, frame.f_locals.get("depth"))) if event == "return" else None)
    yield "profiled"
    sys.setprofile(None)
    yield [depth for event, depth in events if depth is not None]


for then in returns, raises, looks_back, reenters, yields_while_handling, traces:
    print(then.__name__)
    chain = drive(echo(then))
    middle = chain.gi_yieldfrom.gi_yieldfrom
    print(middle.gi_suspended, middle.gi_running)
    finish(chain)

try:
    finish(drive(echo(fails)))
except ValueError as error:
    print([frame.f_locals.get("mine") for frame, _ in traceback.walk_tb(error.__traceback__)])

chain = drive(echo(returns))
print(chain.throw(KeyError("thrown")))
finish(chain, "after")

chain = drive(echo(returns))
middle = chain.gi_yieldfrom.gi_yieldfrom
print(next(middle), chain.send(7), middle.close())
finish(chain, None)

finish(level(5, iter([1, 2])), None)


def endless(depth):
    yield depth
    yield from endless(depth + 1)


try:
    for depth in endless(0):
        pass
except RecursionError:
    print("too deep", depth > 900)
