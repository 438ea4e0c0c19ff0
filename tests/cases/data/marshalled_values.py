"""`marshal` writes and reads CPython's format."""

import io
import marshal

values = [None, True, ..., StopIteration, -5, 2**31, -(3**90), 1.5, 1j, b"ab", "é\ud800", (1, [2]), {3: 4}, {9, 300, 1}]
for value in values:
    print(marshal.dumps(value, 2).hex(), all(marshal.loads(marshal.dumps(value, n)) == value for n in range(6)))
print(marshal.loads(b"\xdb\x03\x00\x00\x00\xda\x01ar\x01\x00\x00\x00r\x00\x00\x00\x00"))

loop = ([], frozenset("a"), slice(1, None), bytearray(b"x"))
loop[0].append(loop)
file = io.BytesIO()
marshal.dump(loop, file)
marshal.dump(compile("6 * 7", "name", "eval"), file)
file.seek(0)
twin, code = marshal.load(file), marshal.load(file)
print(twin, twin[0][0] is twin, eval(code), code.co_filename, file.read())

deep = []
for _ in range(3000):
    deep = [deep]
attempts = [(marshal.dumps, value) for value in (deep, object(), type("Text", (str,), {})())]
attempts += [(marshal.loads, data) for data in (b"", b"?", b"0", b"r\0\0\0\0", b"s\xff\xff\xff\x7f", b")\1" * 3000)]
attempts += [(marshal.loads, data) for data in (b"l\1\0\0\0\0\0", b"u\1\0\0\0\xff", b"[\xff\xff\xff\xff")]
for function, argument in attempts:
    try:
        function(argument)
    except (EOFError, TypeError, ValueError) as error:
        print(type(error).__name__, error)
