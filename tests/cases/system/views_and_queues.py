"""Streams in memory under views, loans that outlast a view, and waiting with one thread."""
import gc
import io
import queue
import signal
import threading


def refused(action, *args):
    try: action(*args)
    except BufferError: return True
    return False
for contents in b"", b"abc":
    stream = io.BytesIO(contents)
    with stream.getbuffer() as view:
        print(refused(stream.write, b"x"), refused(stream.truncate), refused(stream.close), refused(stream.__init__))
        view[:] = contents.upper()
        before = stream.getvalue()
        view[:] = contents[::-1]
    print(contents, before, stream.getvalue(), stream.write(b"1"), stream.getvalue())
original = b"shared " * 3
stream = io.BytesIO(original)
print(stream.getvalue() is original, stream.read() is original)
stream.truncate(3); stream.seek(5); stream.write(b"!")
value = stream.getvalue()
print(original, value, stream.getvalue() is value, stream.seek(0), stream.write(b"?"), value, stream.getvalue())

class Lender:
    loans = 0
    def __buffer__(self, flags):
        self.loans += 1
        return memoryview(b"abc")
    def __release_buffer__(self, view): self.loans -= 1
lender = Lender()
part = memoryview(lender)[1:]
gc.collect(); print(lender.loans, bytes(part))
del part; gc.collect(); print(lender.loans)
with memoryview(lender) as whole: copy = memoryview(whole)
print(lender.loans); copy.release(); print(lender.loans)

items = queue.SimpleQueue()
items.put(1); items.put_nowait(item=2)
print(type(items), items.qsize(), items.get(), items.get_nowait(), items.empty())
for arguments in (False,), (True, 0.01), (True, -1):
    try: items.get(*arguments)
    except (queue.Empty, ValueError) as error: print(repr(error))
class Parcel:
    def __del__(self): items.put("from a finalizer")
Parcel()
print(items.get())
def soon(action):
    signal.signal(signal.SIGALRM, lambda *_: action())
    signal.setitimer(signal.ITIMER_REAL, 0.02)
soon(lambda: items.put("from a handler")); print(items.get())
lock = threading.Lock()
print(lock.acquire(), lock.acquire(False), lock.acquire(timeout=0.01))
soon(lock.release); print(lock.acquire())
soon(lock.release); print(lock.acquire(timeout=600))
