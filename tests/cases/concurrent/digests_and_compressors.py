"""Threads share a digest and compress at once, and derive keys."""

import bz2
import hashlib
import zlib
from concurrent.futures import ThreadPoolExecutor

piece = bytes(range(256)) * 200
shared = hashlib.sha256()


def work(number):
    shared.update(piece)
    data = piece + bytes([number])
    return zlib.decompress(zlib.compress(data)) == data == bz2.decompress(bz2.compress(data))


with ThreadPoolExecutor(3) as pool:
    print(all(pool.map(work, range(6))), shared.digest() == hashlib.sha256(piece * 6).digest())
print(hashlib.pbkdf2_hmac("sha256", b"password", b"salt", 10).hex())
print(hashlib.pbkdf2_hmac("SHA1", b"password", b"salt", 2, dklen=25).hex())
print(hashlib.scrypt(b"password", salt=b"salt", n=16, r=2, p=2, dklen=20).hex())
for wrong in {"n": 3}, {"n": 1 << 30}, {"r": 0}, {"dklen": 0}:
    try:
        hashlib.scrypt(b"password", salt=b"salt", **{"n": 16, "r": 2, "p": 2} | wrong)
    except ValueError:
        print("refused", wrong)
