"""A forked child has the heap and a collector that works, but only the thread that forked."""

import gc
import multiprocessing
import os
import sys
import tempfile
import threading
import warnings
import weakref

warnings.simplefilter("ignore", DeprecationWarning)


class Node:
    def __init__(self):
        self.cycle = self


def churn(count):
    watch = weakref.ref(Node())
    total = sum(len([Node() for _ in range(20)]) for _ in range(count))
    gc.collect()
    return total, watch() is None


def in_child(work):
    sys.stdout.flush()
    child = os.fork()
    if child == 0:
        print(*work(), flush=True)
        os._exit(0)
    print("status", os.waitpid(child, 0)[1])


order = []
os.register_at_fork(before=lambda: order.append("before"), after_in_child=lambda: order.append("child"))
kept = [str(number) for number in range(1000)]
in_child(lambda: [order, churn(50), kept[-1]])

gc.freeze()
in_child(lambda: ["frozen", churn(50), kept[-1]])
gc.unfreeze()

release = threading.Event()
waiter = threading.Thread(target=release.wait)
waiter.start()


def start_another():
    results = []
    thread = threading.Thread(target=lambda: results.append(churn(10)))
    thread.start()
    thread.join()
    return waiter.is_alive(), threading.current_thread() is threading.main_thread(), results


forker = threading.Thread(target=in_child, args=[start_another])
forker.start()
forker.join()
release.set()
waiter.join()

with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "dropped")
    open(path, "a").write("once")
    in_child(lambda: [gc.collect() >= 0])
    with open(path) as file:
        print("a dropped file is written", file.read())

with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(churn, [1, 2, 3]))
