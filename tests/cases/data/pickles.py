import array
import collections
import copyreg
import io
import pickle


class Plain:
    def __init__(self):
        self.name, self.items = "plain", [1, 2]


class Slotted:
    __slots__ = ("a", "b", "__dict__")


class Keyword:
    def __new__(cls, *, size):
        made = super().__new__(cls)
        made.size = size
        return made

    def __getnewargs_ex__(self):
        return (), {"size": self.size}


class Stack(list):
    class Inner:
        pass


class Registered:
    pass


copyreg.pickle(Registered, lambda _: (int, ("7",)))
slotted = Slotted()
slotted.a, slotted.c = 1, 3
loop = ([],)
loop[0].append(loop)
values = [
    [None, True, 0, 255, 256, 65536, -1, 2**31, -(2**63), 10**700, 0.5, float("inf"), "", "é\ud800", b"b", bytearray(b"c")],
    [(), (1,), (1, 2, 3), (1, 2, 3, 4), {1: 2}, {}, {1, 2}, frozenset([3]), list(range(2500)), dict.fromkeys(range(1200))],
    ["x" * 70_000, b"y" * 70_000, [str(n) for n in range(20_000)]],
    [len, Plain, Stack.Inner, type(None), pickle.decode_long, range(3), 1j, ..., Registered()],
    [Stack([1, 2]), collections.OrderedDict(a=1), collections.deque([1], 3), collections.defaultdict(list, a=[1])],
]
for protocol in range(2, 6):
    for value in values:
        data = pickle.dumps(value, protocol)
        copy = pickle.loads(data)
        assert copy == pickle._loads(data) == pickle.load(io.BytesIO(data)) == pickle.loads(pickle._dumps(value, protocol))
        print(protocol, copy == value)
    first, second, third, fourth, fifth = pickle.loads(pickle.dumps([one := Plain(), one, slotted, Keyword(size=3), loop], protocol))
    print(first is second, vars(first), third.a, vars(third), fourth.size, fifth[0][0] is fifth)
print(pickle.dumps([Plain(), {"k": (1, 2)}]))

for unpicklable in [lambda: 0, (n for n in [])]:
    try:
        pickle.dumps({"key": [0, unpicklable]})
    except (pickle.PicklingError, TypeError) as error:
        print(type(error).__name__, error.__notes__)
for damaged in [b"\x80\x05.", b"\x80\x05h\x07.", b"\x80\x05e.", b"\x80\x05K\x01K\x02\x93.", b"\x80\x05}(K\x01u."]:
    try:
        pickle.loads(damaged)
    except pickle.UnpicklingError as error:
        print(error)

from_cpython = b"\x80\x04carray\n_array_reconstructor\n(carray\narray\n\x8c\x01hK\x05C\x04\x01\x00\xff\xfftR."
print(pickle.loads(from_cpython), array.array("h", [256, -1]))
buffers = []
print(bytes(pickle.loads(pickle.dumps(pickle.PickleBuffer(b"far"), 5, buffer_callback=buffers.append), buffers=buffers)))
