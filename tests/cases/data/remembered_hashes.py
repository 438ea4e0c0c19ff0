"""A hash that took long is found once: each count below would otherwise be far larger, or never printed."""
import gc
class Counted:
    calls = 0
    def __hash__(self):
        Counted.calls += 1
        return 1
key = tuple(Counted() for _ in range(1000))
table = {key: 1}
for _ in range(10):
    table[key] += 1
    gc.collect()
print(Counted.calls, table[key])
tree = (1, 2)
for _ in range(100): tree = (tree, tree)
print(hash(tree))
print(len({hash(tuple(range(n, n + 200))) for n in range(3000)}), hash(tuple(range(500))))
print({5, Counted.calls}.difference(dict.fromkeys(range(100))), hash(""), hash(b""), hash(b"ab") == hash(memoryview(b"ab")))
text = "\u20ac" * 1000
print("%s" % text is text, "%s" % (text,) is text, "{}".format(text) is text, text + "" is text, "" + text is text)
data = text.encode()
print(data + b"" is data, b"" + data is data, data.replace(b"a", b"a") == data)
