"""Threads share one heap: their stacks, locals and finalizers survive each other's collections."""

import concurrent.futures
import contextvars
import gc
import io
import os
import queue
import sys
import tempfile
import threading
import time
import weakref

sys.setswitchinterval(0.0002)


def together(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def tree(depth):
    return (tree(depth - 1), [depth], tree(depth - 1)) if depth else ()


def weight(node):
    return weight(node[0]) + node[1][0] + weight(node[2]) if node else 0


with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print("pool", list(pool.map(lambda depth: weight(tree(depth)), range(5, 11))))

lock, total = threading.Lock(), [0]


def count():
    for _ in range(1500):
        with lock:
            seen = total[0]
            total[0] = int(str(seen)) + 1


together(count, count, count)
print("lock", total)

done = []


def spin():
    while not done:
        pass


together(spin, lambda: done.append(time.sleep(0.01)))
print("a busy thread gives way")

held, release = threading.Event(), threading.Event()


def hold():
    mine = [str(number) for number in range(50)]
    held.set()
    release.wait()
    print("a waiting stack is a root", "".join(mine)[-6:])


holder = threading.Thread(target=hold)
holder.start()
held.wait()
frame = sys._current_frames()[holder.ident]
while frame.f_code.co_name != "hold":
    frame = frame.f_back
gc.collect()
print("its frame", len(frame.f_locals["mine"]), frame.f_back.f_code.co_name)
release.set()
holder.join()


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("finalized", self.name)


class Local(threading.local):
    def __init__(self, start):
        self.value = start


local, variable = Local("start"), contextvars.ContextVar("variable", default="unset")
local.value = "main"
variable.set("main")


def use_local():
    print("local", local.value, vars(local), variable.get())
    local.value = Noisy("attribute")


together(use_local)
gc.collect()
print("local", local.value, variable.get())

local.cycle = local
watch = weakref.ref(local)
del local
gc.collect()
print("a local in a cycle dies", watch() is None)


def handle(error):
    try:
        raise error
    except Exception:
        barrier.wait()
        seen.append(sys.exception() is error)


barrier, seen = threading.Barrier(2), []
together(lambda: handle(KeyError()), lambda: handle(ValueError()))
print("exceptions", seen, sys.exception())

threading.excepthook = lambda details: print("excepthook", repr(details.exc_value))
together(lambda: 1 // 0)


class Blocking:
    """Its finalizer waits for a thread that has to collect meanwhile."""

    def __del__(self):
        together(lambda: print("inside a finalizer", weight(tree(11))))


blocking = Blocking()
blocking.cycle = blocking
del blocking
gc.collect()

work = queue.SimpleQueue()
owner = Noisy("owner")
weakref.finalize(owner, work.put, "from a finalizer")
del owner
print("a stalled program gets", work.get())


class Slow(io.RawIOBase):
    data = b""

    def writable(self):
        return True

    def write(self, data):
        data = bytes(data[:7])
        time.sleep(0)
        self.data += data
        return len(data)


stream = io.BufferedWriter(raw := Slow(), 16)
together(*[lambda tag=tag: [stream.write(b"%c%03d\n" % (tag, n)) for n in range(40)] for tag in b"abc"])
stream.flush()
lines = raw.data.split()
print("one stream", len(lines), sorted(lines, key=lambda line: line[0]) == sorted(lines))

with tempfile.TemporaryDirectory() as folder:
    for name, other in ("ping", "pong"), ("pong", "ping"):
        with open(os.path.join(folder, f"{name}.py"), "w") as file:
            file.write(f"import time\ntime.sleep(0.02)\nimport {other}\nis_whole = True\n")
    sys.path.insert(0, folder)
    whole = []
    together(*[lambda name=name: whole.append(__import__(name).is_whole) for name in ["ping", "pong"] * 2])
    print("imports", whole)

done.clear()
threading.Thread(target=spin, daemon=True).start()
threading.Thread(target=lambda: print("awaited at exit", threading.main_thread().join())).start()
