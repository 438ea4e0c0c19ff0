"""bytes, bytearray, memoryview, array and struct."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001, F401, S102

import copy
import pickle
import struct
from array import array


def after(target, statement):
    exec(statement, globals(), {"x": target})
    return target


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
bytes(2), bytes([1, 255]), bytes("\xe9", "utf-8"), bytes(memoryview(b"abc")[::2]), b"'\"\\\n\x7f", bytearray(b"'"), bytes.fromhex("0a 1B"), b"abcde".hex(":", 2), b"abcde".hex("-", -2)
bytes(-1)
bytes([256])
bytes("a")
bytes(1.0)
bytes(1, "ascii")
bytearray([256])
bytes.fromhex("a")
bytes.fromhex("0g")
b"a"[1]
b"a"[str(0)]
b"a" + "a"
"a" in b"a"
256 in b"a"
b"a".find("a")
b"a".index(b"b")
b"".join(["a"])
b"a".startswith("a")
b"a".center(3, b"ab")
hash(bytearray())
b"a\x1c b\x0b".split(), b"a\x0bb\rc".splitlines(), b"\xe9a".title(), b"abc".find(99), b"abc".translate(bytes.maketrans(b"a", b"z"), b"c"), b"\xffa\xff".strip(b"\xff"), b"-".join([bytearray(b"a"), memoryview(b"bcd")[1:]]), b"\xff".replace(b"", b".")
bytearray(b"a,b").partition(b","), bytearray(b"a") + b"b", b"a" + bytearray(b"b"), b"a" == bytearray(b"a"), b"a" < bytearray(b"b"), b"a" == "a", b"a" == memoryview(b"a"), 2 * bytearray(b"a")
after(bytearray(b"abcdef"), "x[1:3] = b'XYZ'; del x[:2]; x.insert(-1, 33); x += x[:]; del x[::3]; x[::-4] = b'12'; x.append(x.pop(0)); x.remove(33); x *= 2; x.reverse()")
after(bytearray(b"ab"), "x.resize(4); x.extend(range(2)); x[9:] = x")
after(bytearray(b"ab"), "x[::2] = b'abc'")
after(bytearray(b"ab"), "x[:] = 1")
after(bytearray(b"ab"), "x[0] = 256")
bytearray().pop()
bytearray().extend("a")
after(bytearray(b"ab"), "view = memoryview(x); x.append(1)")
after(bytearray(b"ab"), "view = memoryview(x)[1:]; view[0] = 0; del view; x.append(1)")
after(bytearray(b"ab"), "view = memoryview(x); view.release(); x.clear()")
after(bytearray(8), "view = memoryview(x); view[::-2] = b'abcd'; view.cast('H')[0] = 258; view.cast('B', (2, 4))[1, 2] = 9")
[(view.shape, view.strides, view.format, view.nbytes, view.contiguous, view.tolist()) for base in [memoryview(bytes(range(8)))] for view in (base[::-3], base.cast("i"), base.cast("H", (2, 2)), base.cast("q", ()))]
memoryview(b"ab")[2]
memoryview(b"ab")["a"]
after(memoryview(b"ab"), "x[0] = 1")
after(memoryview(bytearray(1)), "x[0] = 256")
after(memoryview(bytearray(1)), "x[:] = b'ab'")
memoryview(b"abc").cast("H")
memoryview("a")
after(memoryview(b"a"), "x.release(); len(x)")
hash(memoryview(b"a")) == hash(b"a"), list(memoryview(b"ab")), memoryview(b"ab").index(98), memoryview(array("d", [1])) == array("b", [1])
after(array("h", range(6)), "x[1:3] = array('h', [-1]); del x[::2]; x.insert(0, 7); x.extend([8]); x += x; x.reverse(); x.remove(8); x.append(x.pop(0))"), array("w", "\xe9"), array("f", [0.1]), array("i"), array("H", b"\1\2") * 2, array("Q", [2**64 - 1])[::-1]
array("b", [128])
array("B", [-1])
array("i", [1.0])
array("x")
array("i", "a")
array("i", b"a")
array("i")[0]
array("i") + array("b")
array("i", [1, 2]) < array("d", [1, 3]), array("b", [1, 1]).count(1), copy.copy(array("b", [1])), pickle.loads(pickle.dumps([array("d", [2]), bytearray(b"a")]))
struct.pack(">bHiq?c3s4pxefd", -1, 2, -3, 4, [1], b"c", b"abcd", b"x", 0.1, 1.5, -2), struct.calcsize("bi0q"), struct.calcsize("=bl"), struct.unpack("<2h e3p", bytes(range(9))), struct.unpack_from("B", b"abc", -1), list(struct.iter_unpack("!H", b"abcd")), struct.unpack("D", struct.pack("D", 1j))
after(bytearray(4), "struct.Struct('<h').pack_into(x, 1, -2)"), struct.Struct(b"i"), struct.Struct("3i").size
struct.pack("B", 256)
struct.pack("<h", 2**15)
struct.pack("i", 1.0)
struct.pack("d", "a")
struct.pack("<f", 1e300)
struct.pack("e", 65520.0)
struct.pack("s", "a")
struct.pack("ii", 1)
struct.unpack("i", b"")
struct.unpack_from("i", b"abcd", 1)
struct.calcsize("y")
struct.calcsize("3")
struct.pack_into("B", b"a", 0, 1)
""")
