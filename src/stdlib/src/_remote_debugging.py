"""What `asyncio.tools`, and so `python -m asyncio`, imports."""

from collections import namedtuple

FrameInfo = namedtuple("FrameInfo", ["filename", "lineno", "funcname"])


class RemoteUnwinder:
    def __init__(self, pid: int, **options: bool) -> None:
        raise NotImplementedError("Tenure cannot inspect another process")
