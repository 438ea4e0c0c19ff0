"""An asyncio server and its clients, with timeouts, threads, a child process and asynchronous generators."""

import asyncio
import contextvars
import os
import signal

request = contextvars.ContextVar("request")


async def serve(reader, writer):
    async for line in reader:
        request.set(line)
        await asyncio.sleep(0)
        writer.write(await asyncio.to_thread(lambda: request.get().upper()))
    writer.close()
    await writer.wait_closed()


async def ask(port, name):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answers = []
    for number in range(3):
        writer.write(f"{name}{number}\n".encode())
        answers.append((await reader.readline()).decode().strip())
    writer.write_eof()
    await reader.read()
    writer.close()
    await writer.wait_closed()
    return answers


async def ticks():
    try:
        while True:
            yield await asyncio.sleep(0)
    finally:
        await asyncio.sleep(0)
        print("the loop closes an unfinished generator")


async def fail():
    raise KeyError("task")


async def main():
    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        print(await asyncio.gather(*(ask(port, name) for name in "abc")))
    try:
        async with asyncio.timeout(0.01):
            await asyncio.Event().wait()
    except TimeoutError:
        print("timed out")
    try:
        async with asyncio.TaskGroup() as group:
            sleeper = group.create_task(asyncio.sleep(60))
            group.create_task(fail())
    except* KeyError as errors:
        print(errors.exceptions, sleeper.cancelled())
    child = await asyncio.create_subprocess_exec("cat", stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE)
    print(await child.communicate(b"through a pipe"), child.returncode)
    signalled = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, signalled.set)
    os.kill(os.getpid(), signal.SIGUSR1)
    print("signalled", await signalled.wait())
    await anext(unfinished)


unfinished = ticks()
asyncio.run(main())
