"""A mirror downloads and verifies a catalogue of files, through a client whose responses are small cycles.

Each cycle owns a large buffer, so the garbage is few objects and many bytes. A collector that counts
objects, and waits longer the more are alive, lets memory grow far beyond the live heap. CPython
3.14.1 to 3.14.4 did so with HTTP clients. The transport is simulated.
"""

import random
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from support import Checksum, by_size, check, vocabulary

DOWNLOADS = by_size(quick=70_000, full=350_000)
FILES = 10_000
IN_FLIGHT = 8
CHUNK = 16 * 1024
SMALLEST, LARGEST = 32 * 1024, 160 * 1024
ORIGIN = memoryview(random.Random(0).randbytes(2 * LARGEST))


@dataclass
class File:
    path: str
    offset: int
    size: int
    tags: list[str]
    digest: int | None = None


class Request:
    def __init__(self, file: File) -> None:
        self.file = file
        self.headers = [["path", file.path], ["accept", "*/*"], ["range", f"bytes=0-{file.size - 1}"]]


class Stream:
    """A response's body, which refers to the response in order to mark it as complete."""

    def __init__(self, response: Response) -> None:
        self.response = response

    def __iter__(self) -> Iterator[memoryview]:
        file = self.response.request.file
        body = ORIGIN[file.offset : file.offset + file.size]
        for start in range(0, file.size, CHUNK):
            yield body[start : start + CHUNK]
        self.response.is_complete = True


class Response:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.headers = {"content-length": [str(request.file.size)], "content-type": ["application/octet-stream"]}
        self.stream = Stream(self)
        self.content = b""
        self.is_complete = False

    def read(self) -> bytes:
        self.content = b"".join(self.stream)
        return self.content


def load_catalogue(rng: random.Random) -> list[File]:
    words = vocabulary(500)
    files = []
    for number in range(FILES):
        tags = rng.choices(words, k=3)
        files.append(File(f"/{'/'.join(tags)}/{number}", rng.randrange(LARGEST), rng.randint(SMALLEST, LARGEST), tags))
    return files


def download(files: list[File]) -> Iterator[Response]:
    """Yield a response for each file, with the next few already requested."""
    pending: deque[Response] = deque()
    for file in files:
        pending.append(Response(Request(file)))
        if len(pending) == IN_FLIGHT:
            yield pending.popleft()
    yield from pending


def main() -> None:
    rng = random.Random(1)
    catalogue = load_catalogue(rng)
    checksum = Checksum()
    total = 0
    for response in download(rng.choices(catalogue, k=DOWNLOADS)):
        content = response.read()
        file = response.request.file
        digest = zlib.crc32(content[:512] + content[-512:])
        check(response.is_complete and len(content) == file.size, "a download was cut short")
        check(file.digest in (None, digest), "a file has changed")
        file.digest = digest
        checksum.add(digest.to_bytes(4))
        total += len(content)
    print(f"{DOWNLOADS} downloads, {total} bytes, checksum {checksum}")


if __name__ == "__main__":
    main()
