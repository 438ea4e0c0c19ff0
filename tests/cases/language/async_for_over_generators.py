"""`async for` over asynchronous generators that await, nest, fail, and are watched or interrupted in mid-step."""

import gc
import sys
import traceback
import types


@types.coroutine
def pause(request):
    return (yield request)


def drive(coroutine):
    requests = []
    try:
        while True:
            requests.append(coroutine.send(len(requests) or None))
    except StopIteration as stop:
        return stop.value, requests


async def gather(items):
    return [item async for item in items]


async def count(limit, pauses=False):
    for number in range(limit):
        yield (number, await pause(number)) if pauses else number


async def relay(items, depth):
    async for item in relay(items, depth - 1) if depth else items:
        yield item
    yield f"end {depth}"


async def through(coroutine):
    return await coroutine


for pauses in (False, True):
    print(drive(gather(count(0, pauses))), drive(gather(count(4, pauses))))
    print(drive(through(through(gather(relay(count(3, pauses), 2))))))
print(sum(drive(gather(relay(count(3000), 20)))[0][:3000]))


async def handling(items):
    seen = []
    try:
        raise KeyError("outer")
    except KeyError:
        async for item in items:
            seen.append((item, repr(sys.exception())))
    return seen


async def yields_in_handler():
    yield "first"
    try:
        raise ValueError("inner")
    except ValueError:
        yield repr(sys.exception())
        yield await pause("in handler")
    yield repr(sys.exception())


print(drive(gather(relay(yields_in_handler(), 1))))
print(drive(handling(yields_in_handler())))


async def failing(error):
    yield 1
    await pause("before")
    raise error


for error in (OSError("lost"), StopAsyncIteration(), StopIteration()):
    try:
        drive(through(gather(relay(failing(error), 1))))
    except Exception as raised:
        print(repr(raised), [frame.name for frame in traceback.extract_tb(raised.__traceback__)][2:])


async def guarded(log):
    yield "first"
    for _ in range(2):
        try:
            yield await pause("waiting")
        except KeyError:
            log.append("caught")
            await pause("recovering")
        except IndexError:
            yield "instead"
        except EOFError:
            return
        finally:
            log.append("finally")


def waiting():
    log = []
    generator = guarded(log)
    coroutine = gather(generator)
    coroutine.send(None)
    return log, generator, coroutine


log, generator, coroutine = waiting()
step = coroutine.cr_await
print(type(step).__name__, generator in gc.get_referents(step), generator.ag_running, coroutine.cr_running)
for rival in (gather(generator), generator.asend(None), generator.aclose()):
    try:
        rival.send(None)
    except RuntimeError as error:
        print(str(error).split(": ")[-1])
print(drive(coroutine), log, generator.ag_running, generator.ag_frame)

for error in (KeyError, IndexError, EOFError, OSError):
    log, generator, coroutine = waiting()
    try:
        print(coroutine.throw(error()), drive(coroutine), log)
    except (StopIteration, OSError) as stop:
        print(repr(stop), log)

log, generator, coroutine = waiting()
coroutine.close()
print(log, generator.ag_running, generator.ag_frame)


async def reentrant():
    yield "first"
    try:
        async for _ in itself:
            pass
    except RuntimeError as error:
        yield itself.ag_running, str(error).split(": ")[-1]
    yield [sys._getframe(depth).f_code.co_name for depth in range(3)]


itself = reentrant()
print(drive(through(gather(itself))))


async def starts_tracing(at):
    for number in range(3):
        await pause(number)
        if number == at:
            sys.settrace(lambda *event: None)
        yield number
    sys.settrace(lambda *event: None)


for at in range(4):
    print(drive(through(gather(relay(starts_tracing(at), 1)))))
    sys.settrace(None)


async def takes_two(generator):
    async for item in generator:
        if item == 1:
            break
    return item, await generator.asend(None), [rest async for rest in generator], [rest async for rest in generator]


print(drive(takes_two(count(5))))
