"""A stream that would block says how much it took, and loses and repeats nothing."""
import io
import os
import tempfile


class Valve(io.RawIOBase):
    def __init__(self): self.room, self.passed = 0, b""
    def writable(self): return True
    def write(self, data):
        count = min(self.room, len(data))
        self.room, self.passed = self.room - count, self.passed + bytes(data[:count])
        return count or None
def attempt(action, *args):
    try: return action(*args)
    except BlockingIOError as error: return error.args[1:], getattr(error, "characters_written", None)
valve = Valve()
with io.BufferedWriter(valve, 8) as stream:
    print(attempt(stream.write, b"abcde"), attempt(stream.write, b"fghij"), attempt(stream.write, b"k"))
    print(attempt(stream.flush))
    valve.room = 12
    print(attempt(stream.write, b"0123456789ABCDEFGHIJ"))
    valve.room = 99
print(valve.passed)

reading, writing = os.pipe()
os.set_blocking(reading, False); os.set_blocking(writing, False)
with open(reading, "rb") as source, open(writing, "wb") as sink, open(reading, closefd=False) as text:
    print(source.read(), source.read(1), source.read1(), source.peek(), source.readline(), source.readinto(bytearray(1)))
    print(source.raw.read(), source.raw.read(1), attempt(os.read, reading, 1), attempt(text.read), repr(text.readline()))
    message = rest = bytes(range(256)) * 4000
    received = b""
    while len(received) < len(message):
        try: rest = rest[sink.write(rest):]
        except BlockingIOError as error: rest = rest[error.characters_written:]
        attempt(sink.flush)
        received += source.read()
    print(received == message, source.read())

class Broken(Valve):
    def write(self, data):
        if not self.room: raise OSError("broken")
        return super().write(data)
broken = Broken()
with io.BufferedWriter(broken, 4) as stream:
    stream.write(b"ok")
    try: stream.write(b"refused")
    except OSError as error: print(error)
    broken.room = 99
print(broken.passed)

with tempfile.TemporaryFile(buffering=0) as file:
    file.truncate(20 << 20)
    print(len(file.read(30 << 20)), file.seek(0), len(os.read(file.fileno(), 30 << 20)))
