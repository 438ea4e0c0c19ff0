"""JSON's strings at every alignment, its numbers, large objects, cycles and faults."""

import json
import zlib


def attempt(action):
    try:
        print(action())
    except (ValueError, TypeError) as error:
        print(type(error).__name__, error, len(getattr(error, "__notes__", [])))


texts = ["a" * n + c + "b" * (17 - n) for n in range(18) for c in '"\\\n\x00\x1f !#[]~\x7f\x80é€\ud800\U0001f600']
for is_ascii in True, False:
    encoded = json.dumps(texts, ensure_ascii=is_ascii)
    print(zlib.crc32(encoded.encode("utf-8", "surrogatepass")), json.loads(encoded) == texts)
print(json.loads(f"[0, -0, -7, {'9' * 18}, -{'9' * 19}, 1e2, -0.0, 1.5E-3, NaN, -Infinity]"))
print(json.dumps([1e-5, 1e-4, 9999999999999998.0, 1e16, -1.5, 0.0, 2**70, {1: 1, 2.5: 2, None: 3, False: 4}]))
print(json.loads('[1, 2.0, {"a": NaN}]', parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=list))

large = {f"k{n}": {"inner": n, "k" * (n % 60): [n]} for n in range(1500)}
for _ in range(2):
    print(list(json.loads(json.dumps(large)).items()) == list(large.items()))
print(json.loads('{"a": 1, "b": 2, "\\u0061": 3}'), json.loads('"a\tb"', strict=False).split())
print(ascii(json.dumps(dict.fromkeys(["b", "\U0001f600", "\uffff", "a", "", "ab"], [{}]), sort_keys=True, indent=1)))

for depth in 1, 15, 16, 17, 40:
    chain = [[] for _ in range(depth)]
    for outer, inner in zip(chain, chain[1:]):
        outer.append(inner)
    print(len(json.dumps([chain[0], chain[0]])))
    for target in chain[0], chain[-1]:
        chain[-1][:] = [target]
        attempt(lambda: json.dumps(chain[0]))

for text in '["é",]', '{"a":1,}', '{"a" 1}', "{1:2}", "[1 2]", "[", '{"a":', '"\\x"', '"\\u12"', '"a\n"', '"a', "01", "-", "1.":
    attempt(lambda: json.loads(text))
