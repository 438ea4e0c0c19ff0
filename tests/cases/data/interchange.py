"""JSON, CSV, ASCII armour, compression, digests and seeded random numbers."""

# The table below is evaluated, so a linter cannot see what it uses.
# ruff: noqa: BLE001, F401

import base64
import binascii
import csv
import gzip
import hashlib
import hmac
import io
import json
import random
import zlib

DATA = bytes(range(256)) * 200
RING = []
RING.append(RING)


def written(rows, **options):
    csv.writer(out := io.StringIO(), **options).writerows(rows)
    return out.getvalue()


def in_pieces(limit):
    packer, unpacker = zlib.compressobj(wbits=-15, zdict=b"abc"), zlib.decompressobj(-15, zdict=b"abc")
    pieces = [unpacker.decompress(packer.compress(DATA) + packer.flush() + b"rest", limit)]
    while not unpacker.eof:
        pieces.append(unpacker.decompress(unpacker.unconsumed_tail, limit))
    return b"".join(pieces) == DATA, len(pieces), unpacker.unused_data


def draws(seed):
    source = random.Random(seed)
    first = source.random(), source.getrandbits(70), source.randrange(1000), source.sample(range(9), 3)
    (twin := random.Random()).setstate(source.getstate())
    return first, sum(source.getstate()[1]), [twin.random() for _ in range(700)][-1]


def show(table):
    for source in table.strip().splitlines():
        try:
            print(source, "->", ascii(eval(source)))
        except Exception as error:
            print(source, "->", type(error).__name__, ascii(str(error)))


show(r"""
json.loads(' {"a": [1, -0.5e1, 1E2, true, null, "\\u00e9\\ud83d\\ude00\\ud800\\n\\/"], "\xe9": {}, "b": [-Infinity, 12345678901234567890]} ')
json.loads('{"a": 1.5, "a": 2}', object_pairs_hook=list, parse_float=str), json.loads("[{}]", object_hook=len), json.JSONDecoder().raw_decode('"\xe9"01'), json.loads('"\t"', strict=False)
json.loads("")
json.loads("[1,]")
json.loads('{"a":1 ,}')
json.loads('["\xe9" 1]')
json.loads("{1}")
json.loads('{"a" 1}')
json.loads('{"a": }')
json.loads('"a')
json.loads('"\\x"')
json.loads('"\\u12"')
json.loads('"\n"')
json.loads("1.")
json.loads("-")
json.dumps({"\xe9\U0001f600\x7f": (1, 2.5, None, float("nan"), 2**70), 1: {}, None: [], 1.5: True, False: "\"\\/\n\0"}), json.dumps("\xe9\x1f", ensure_ascii=False)
json.dumps({"b": [1, []], "a": {"c": {2}}}, indent=1, sort_keys=True, default=list), json.dumps({(): 1, "a": 2}, skipkeys=True, separators=(",", ":"))
json.dumps({(): 1})
json.dumps(RING)
json.dumps([1j])
json.dumps(float("inf"), allow_nan=False)
list(csv.reader(["a,b\r\n", "", '"x ""y"" ",z"q,"a"b\n', '"one\n', 'two",\n', '"open'])), list(csv.reader(["a\\,b; c\\\n", "d"], delimiter=";", escapechar="\\", skipinitialspace=True)), list(csv.reader(['1,"2",'], quoting=csv.QUOTE_NONNUMERIC)), list(csv.DictReader(["a,b", "1,2"]))
written([["a,b", 'q"', None, 1.5, "x\ny"], [""], []]), written([[1, "a", None]], quoting=csv.QUOTE_STRINGS), written([["a,\\"]], quoting=csv.QUOTE_NONE, escapechar="\\"), written([[1, 2]], dialect="excel-tab")
written([["a,"]], quoting=csv.QUOTE_NONE)
written([1])
list(csv.reader(['"a"b'], strict=True))
list(csv.reader(["a\nb"]))
csv.reader([], delimiter="ab")
csv.reader([], "none")
csv.reader([], quotechar=",")
[base64.b64encode(DATA[250:250 + n]) for n in range(5)], base64.b64decode("Y Q=\n="), base64.b64decode(base64.encodebytes(DATA)) == DATA, binascii.hexlify(b"ab", "-"), binascii.unhexlify("4a"), binascii.crc32(DATA), binascii.crc_hqx(DATA, 1), binascii.a2b_uu(binascii.b2a_uu(b"abcd"))
binascii.b2a_qp(b"a=\xe9 \n" + b"x" * 80 + b" "), binascii.a2b_qp(b"a=3D=\nb=zz_", header=True)
base64.b64decode("YQ")
base64.b64decode("Y")
base64.b64decode("Y Q==", validate=True)
binascii.unhexlify("a")
binascii.unhexlify("zz")
base64.b64decode("\xe9")
zlib.decompress(zlib.compress(DATA, 9)) == DATA, gzip.decompress(gzip.compress(DATA)) == DATA, gzip.open(io.BytesIO(gzip.compress(DATA) * 2)).read() == DATA * 2, zlib.adler32(DATA), in_pieces(7000)
zlib.decompress(b"nonsense")
zlib.decompress(zlib.compress(DATA)[:-9])
zlib.compress(b"", 10)
[(name, hashlib.new(name, DATA).hexdigest()[:12], hashlib.new(name).block_size) for name in sorted(hashlib.algorithms_guaranteed) if "shake" not in name]
hashlib.shake_128(b"a").hexdigest(5), hashlib.blake2b(b"a", digest_size=5, key=b"k", salt=b"s", person=b"p").copy().digest(), hashlib.blake2s.MAX_KEY_SIZE, hmac.new(b"k", b"m", "sha256").hexdigest()
hashlib.md5("a")
draws(0)
draws(-(2**70))
draws("text")
draws(1.5)
""")
