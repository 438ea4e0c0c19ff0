"""Calls every native function and method with odd arguments, some of which change the others meanwhile.

    hostile_calls.py SEED CALLS [FIRST]

It makes CALLS calls of each target, from the FIRST on. Any exception will do; a crash or a hang will not.
Each call is written to `calls.log` before it is made. Run it in an empty folder.
"""

import array, collections, csv, functools, gc, hashlib, importlib, io, itertools, operator, os, random, re, signal  # noqa: E401, F401
import struct, sys, types, warnings, weakref, zlib, bz2, json, queue  # noqa: E401, F401

MODULES = """builtins gc math cmath itertools _operator _functools _collections _heapq _struct binascii zlib _bz2 _codecs
_csv _json _pickle _random _sre _string _weakref _abc _io array unicodedata marshal time _md5 _sha2 _sha3 _blake2 sys
_types _contextvars _warnings _ast""".split()
# These would end the run, wait, or change how the calls after them behave.
SKIPPED = """exit quit input breakpoint help license credits copyright sleep print open open_code FileIO set_debug freeze
set_threshold disable setrecursionlimit set_int_max_str_digits __import__ displayhook excepthook register unregister
register_error set_asyncgen_hooks addaudithook _clear_type_cache breakpointhook __breakpointhook__ settrace setprofile
_settraceallthreads _setprofileallthreads setswitchinterval""".split()

seed, calls = int(sys.argv[1]), int(sys.argv[2])
chance, log = random.Random(), os.open("calls.log", os.O_WRONLY | os.O_CREAT)
victims = []


def meddle():
    if victims and chance.random() < 0.7:
        victim = chance.choice(victims)
        name = chance.choice(["clear", "close", "release", "pop", "__init__", "detach", "__next__", "append", "add"])
        try:
            getattr(victim, name)(*[[1] * 40][: name in ("append", "add")])
        except Exception:
            pass
        gc.collect(0)


def meddling(*answers):
    return lambda *_, **__: (meddle(), chance.choice(answers))[1]


class Meddler:
    __index__ = __len__ = __length_hint__ = __hash__ = meddling(0, 1, 3, 100)
    __eq__ = __lt__ = __gt__ = __bool__ = meddling(True, False)
    __repr__ = __str__ = __format__ = meddling("", "é")
    __float__ = meddling(1.5)
    __call__ = __getitem__ = __add__ = __radd__ = write = read = readinto = meddling(None, 1, -1, 99, "a", b"ab", (1, 2))
    readable = writable = seekable = flush = meddling(True)
    closed = False

    def __iter__(self):
        for item in (1, 2, 3):
            meddle()
            yield chance.choice([item, self, (self, item), "a"])

    def __buffer__(self, flags):
        meddle()
        return memoryview(bytearray(b"abcd"))


class Plain:
    def method(self):
        return super().__init__


def steps():
    try:
        yield from [1, (yield sys._getframe())]
    finally:
        meddle()


async def stream():
    yield 1


async def chore():
    await stream().asend(None)


def started(generator):
    next(generator)
    return generator


def caught():
    try:
        raise ExceptionGroup("g", [ValueError(1), OSError(2, "x")])
    except Exception as error:
        return error


SAMPLES = """None; True; 0; 1; 2; -1; 7; 255; 2**31; 2**62; 2**63; -2**63; 2**64; 10**40; 1.5; -0.0; 1e308; float('nan')
float('inf'); 2j; ''; 'a'; 'utf-8'; 'ab cd'; 'é€😀' * 3; '\\ud800'; '{0:{1}}%s%*d'; '2i'; '\\0'; '__class__'; b''; b'ab\\xff'
b'x' * 99; bytearray(b'abc'); memoryview(bytearray(16)); memoryview(b'abcdef')[::-2]; memoryview(bytearray(16)).cast('i', (2, 2))
(); (1,); (1, 2); ('a', 'b', 'c'); (1,) * 9; []; [3, 1, 2]; [Meddler(), Meddler(), 1]; {}; {'a': 1}; {Meddler(): 1, 1: 2}
{1, 2}; {Meddler(), 0}; frozenset('ab'); range(5); range(-2**70, 2**70, 2**69); slice(1, None); slice(None, None, -2)
slice(Meddler(), Meddler()); slice(2**70, -2**70, -2**63); ...; Meddler(); Meddler(); Meddler(); Meddler(); Plain(); object()
int; type('K', (Plain,), {}); type('K', (), {'__slots__': 'a'}); ValueError; len; lambda *a, **k: 0; Plain().method; (lambda: 0).__code__; types.CellType()
started(steps()); steps(); next(steps()); next(steps()).f_locals; stream(); stream().asend(None); stream().aclose(); chore(); chore().__await__()
caught(); caught().__traceback__; OSError(1, 'a', 'b'); SyntaxError('a', ('f', 1, 2, 't')); StopIteration(1); ImportError('a')
UnicodeDecodeError('a', b'ab', 0, 1, 'r'); UnicodeEncodeError('a', 'ab', 0, 9, 'r'); UnicodeTranslateError('ab', 5, 1, 'r')
iter([1, 2]); iter('é'); iter({1: 2}.items()); iter({1}); iter(range(3)); reversed([1]); reversed({1: 2}); iter(bytearray(3))
{1: 2}.keys(); {1: 2}.items(); zip([1], Meddler()); map(Meddler(), [1]); enumerate('a'); filter(None, 'a'); iter(Meddler(), 1)
property(len); staticmethod(len); classmethod(len); super(Plain, Plain()); types.ModuleType('m'); types.SimpleNamespace(a=1)
types.MappingProxyType({1: 2}); type('K', (), {'__slots__': 'a'}).a; str.join; int.__add__; (1).__add__; vars(dict)['fromkeys']
weakref.ref(Plain); weakref.proxy(Plain()); array.array('i', [1, 2]); array.array('w', 'ab'); collections.deque([1, Meddler(), 2], 5)
iter(collections.deque([1, 2])); collections.defaultdict(Meddler()); functools.partial(max, 1, key=abs); functools.lru_cache(2)(Meddler())
operator.itemgetter(0, 1); operator.attrgetter('a.b'); re.compile('(?P<a>a)|(b)*'); re.match('(?P<a>a)(b)?', 'a'); re.compile(b'a').scanner(bytearray(b'aa'))
struct.Struct('2i'); io.BytesIO(b'ab\\ncd'); io.StringIO('é\\nb'); io.BufferedReader(io.BytesIO(b'a\\nb')); io.BufferedWriter(io.BytesIO())
io.BufferedRandom(io.BytesIO(b'ab')); io.BufferedRandom(Meddler()); io.TextIOWrapper(io.BytesIO(b'a\\r\\nb'), 'utf-16'); io.TextIOWrapper(Meddler())
open('scratch', 'w+b', 0); zlib.compressobj(); zlib.decompressobj(); bz2.BZ2Compressor(1); bz2.BZ2Decompressor(); hashlib.sha3_256(); hashlib.shake_128()
hashlib.blake2b(); random.Random(1); csv.reader(['a,"b']); json.JSONDecoder().scan_once; itertools.tee(Meddler())[0]; itertools.groupby(Meddler())
next(itertools.groupby('aa'))[1]; itertools.product('ab', 'c'); itertools.permutations('ab'); itertools.islice('abc', 1, None); itertools.chain('a', Meddler())
itertools.zip_longest('a', Meddler()); itertools.batched(Meddler(), 2); itertools.pairwise(Meddler()); itertools.accumulate(Meddler()); sys.float_info; queue.SimpleQueue()"""
SOURCES = [source.strip() for source in re.split("[;\n]", SAMPLES)]
CODE = {source: compile(source, "<sample>", "eval") for source in SOURCES}


def make(source):
    return eval(CODE.get(source, source))


def blank(value):
    """An object like `value` whose `__init__` has not run, of a subclass if there can be one."""
    kind = type("Sub", (type(value),), {}) if type(value).__flags__ & 1 << 10 else type(value)
    return kind.__new__(kind)


def targets():
    for module in MODULES:
        for name, value in sorted(vars(importlib.import_module(module)).items()):
            if callable(value) and name not in SKIPPED and not isinstance(value, types.FunctionType):
                yield f"importlib.import_module({module!r})", name
    seen = set()
    for source in SOURCES:
        kind = type(make(source))
        for name in dir(kind):
            is_inherited = (getattr(kind, name, None) is getattr(object, name, 0)) and name in seen
            if not is_inherited and (kind, name) not in [(queue.SimpleQueue, "get"), (io.FileIO, "__init__")]:
                seen.add(name)
                yield source, name


def attempt(owner, name):
    sources = chance.choices(SOURCES, k=chance.choice([0, 1, 1, 1, 2, 2, 3, 4]))
    is_module = owner.startswith("importlib")
    manner = "call" if is_module else chance.choice(["call"] * 8 + ["blank", "set"])
    os.lseek(log, 0, os.SEEK_SET)
    os.write(log, f"{number}: {manner} ({owner}).{name}({', '.join(sources)})\n".encode())
    receiver, arguments = make(owner), [make(source) for source in sources]
    receiver = blank(receiver) if manner == "blank" else receiver
    victims[:] = [each for each in (receiver, *arguments) if not isinstance(each, (type, types.ModuleType))]
    member = getattr(receiver, name)
    if manner == "set" or not callable(member) and sources:
        result = setattr(receiver, name, *arguments) if arguments else delattr(receiver, name)
    else:
        result = member(*arguments) if callable(member) else member
    for each in (result, receiver):
        repr(each), gc.get_referents(each)
        if hasattr(each, "__next__"):
            next(each, None), next(each, None)


def give_up(*_):
    raise TimeoutError


warnings.simplefilter("ignore")
sys.unraisablehook = id
signal.signal(signal.SIGALRM, give_up)
made = answered = 0
for number, (owner, name) in enumerate(list(targets())):
    chance.seed(seed << 32 | number)
    for _ in range(calls if number >= int(sys.argv[3] if sys.argv[3:] else 0) else 0):
        made += 1
        try:
            signal.alarm(1)
            attempt(owner, name)
            answered += 1
            signal.alarm(0)
        except BaseException:
            signal.alarm(0)
victims.clear()
os.write(1, f"made {made} calls, of which {answered} raised nothing\n".encode())
