"""Maps of files and of memory, and the semaphores and locks that processes share."""

import ctypes
import fcntl
import mmap
import multiprocessing
import os
import re
import struct
import tempfile


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


with tempfile.NamedTemporaryFile() as file:
    file.write(b"first line\nsecond line\n")
    file.flush()
    with mmap.mmap(file.fileno(), 0) as pages:
        print(pages.readline(), pages.find(b"line"), pages.rfind(b"line", 0, 15), pages[-2], pages[::8], pages)
        pages[:5] = b"FIRST"
        print(pages.write(b"SECOND"), pages.read_byte(), re.findall(rb"[A-Z]+", pages), list(pages)[:2])
        view = memoryview(pages)
        view[6:10] = b"LINE"
        attempt(pages.close)
        attempt(lambda: pages.resize(5))
        del view
        pages.resize(100_000)
        struct.pack_into("I", pages, 99_996, 7)
        pages.move(0, 11, 6)
        pages.flush()
        print(pages.size(), os.pread(file.fileno(), 12, 0), os.pread(file.fileno(), 9, 99_996))
        attempt(lambda: pages.seek(1, os.SEEK_END))
    attempt(lambda: pages[0])
    with mmap.mmap(file.fileno(), 4, access=mmap.ACCESS_READ) as pages:
        attempt(lambda: pages.write(b"x"))
        attempt(lambda: memoryview(pages).__setitem__(0, 1))
        print(bytes(pages), memoryview(pages).readonly)
    attempt(lambda: mmap.mmap(file.fileno(), 200_000))

    # A dropped file gives up its lock.
    fcntl.flock(open(file.name), fcntl.LOCK_EX)
    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    with open(file.name) as other:
        attempt(lambda: fcntl.flock(other, fcntl.LOCK_SH | fcntl.LOCK_NB))
    print(fcntl.fcntl(file, fcntl.F_GETFD))


def count(pages, lock, queue):
    for _ in range(20):
        with lock:
            pages[0] += 1
    queue.put("done")


context = multiprocessing.get_context("fork")
pages, lock, queue = mmap.mmap(-1, 1), context.RLock(), context.SimpleQueue()
workers = [context.Process(target=count, args=(pages, lock, queue)) for _ in range(2)]
for worker in workers:
    worker.start()
print([queue.get() for _ in workers], [worker.join() or worker.exitcode for worker in workers], pages[0])
attempt(lock.release)
semaphore = context.BoundedSemaphore(1)
print(semaphore.acquire(), semaphore.acquire(timeout=0.001), semaphore.release())
attempt(semaphore.release)


class Point(ctypes.Structure):
    _fields_ = [("tag", ctypes.c_char * 3), ("x", ctypes.c_double), ("y", ctypes.c_uint8)]


def change(number, numbers, point):
    number.value -= 1
    numbers[1:] = [2.5, 3]
    point.tag, point.y = b"ab", 257


number, numbers, point = context.Value("I"), context.Array("f", 3), context.Value(Point, b"xyz", 1.5)
worker = context.Process(target=change, args=(number, numbers, point))
worker.start()
worker.join()
print(number.get_obj(), numbers[:], point.tag, point.x, point.y, ctypes.sizeof(Point), Point.y.offset)
