"""The packed client skips any number of `100 Continue` responses and of trailers, so a server could hold it forever."""

from typing import Any

HTTPException = Exception
HTTPResponse: Any = None
LineTooLong = Exception
_MAXHEADERS = _MAXLINE = 0

# Inserted at the end.

_MOST_STATUS_LINES = 100
_next_status = HTTPResponse._read_status


def _counted_status(self: Any) -> Any:
    self._status_lines += 1
    if self._status_lines > _MOST_STATUS_LINES:
        raise HTTPException(f"got more than {_MOST_STATUS_LINES} interim responses")
    return _next_status(self)


def _skip_trailers(self: Any) -> None:
    for _ in range(_MAXHEADERS + 1):
        trailer = self.fp.readline(_MAXLINE + 1)
        if trailer in {b"", b"\n", b"\r\n"}:
            return
        if len(trailer) > _MAXLINE:
            raise LineTooLong("trailer line")
    raise HTTPException(f"got more than {_MAXHEADERS} trailers")


HTTPResponse._status_lines = 0
HTTPResponse._read_status, HTTPResponse._read_and_discard_trailer = _counted_status, _skip_trailers
