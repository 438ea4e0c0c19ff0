"""`Pickler` and `Unpickler`: every protocol, files, and the hooks."""

import copyreg
import gc
import io
import pickle
import weakref
import zlib


class Point:
    def __init__(self, x):
        self.x = x

    def __eq__(self, other):
        return self.x == other.x

    class Inner:
        pass


loop = [1]
loop.append((loop,))
value = [None, True, 255, -(2**31), 2**63, -(2**40), 1.5, "é\n\ud800", b"\xff", bytearray(b"a"), (1, 2, 3, 4)]
value += [{"k": {1}}, frozenset([2]), Point(3), Point.Inner, len, type(None), list(range(1001)), "x" * 70000]
for protocol in range(6):
    file = io.BytesIO()
    pickle.dump(value, file, protocol)
    pickle.Pickler(file, protocol).dump(loop)
    assert file.getvalue().startswith(pickle.dumps(value, protocol))
    reader = io.BufferedReader(io.BytesIO(file.getvalue() + b"rest"))
    first, second = pickle.load(reader), pickle.Unpickler(reader).load()
    print(protocol, zlib.crc32(pickle.dumps(value[:11] + value[-2:], protocol)), first == value, second[1][0] is second, reader.read())


class Writer(pickle.Pickler):
    dispatch_table = copyreg.dispatch_table | {Point: lambda point: (complex, (point.x,))}

    def persistent_id(self, obj):
        return "outside" if obj is loop else None

    def reducer_override(self, obj):
        return (str, ("a module",)) if obj is io else NotImplemented


class Reader(pickle.Unpickler):
    def persistent_load(self, pid):
        return pid.upper()

    def find_class(self, module, name):
        print("finding", module, name)
        return super().find_class(module, name)


Writer(file := io.BytesIO()).dump([loop, io, Point(2)])
print(Reader(io.BytesIO(file.getvalue())).load())

buffers = []
data = pickle.dumps(pickle.PickleBuffer(bytearray(b"big")), 5, buffer_callback=buffers.append)
print(data, bytes(pickle.loads(data, buffers=buffers)), pickle.loads(b"S'\\xe9'\n.", encoding="bytes"))

for data in b"", b"\x80\x06", b"K", b"a.", b"h\x01.", b"?", b"\x8e" + bytes(3), b"cnowhere\nx\n.":
    try:
        pickle.loads(data)
    except Exception as error:
        print(type(error).__name__, error)
try:
    pickle.dumps({"key": [lambda: 0]})
except pickle.PicklingError as error:
    print(error.__notes__)

writer = Writer(io.BytesIO())
point = Point.Inner()
writer.dump(point)
point.writer, gone = writer, weakref.ref(point)
del writer, point
gc.collect()
print(gone())
