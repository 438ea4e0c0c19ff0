"""A peer waits for ever if a server's callback fails before it can close the connection."""

from asyncio import StreamReaderProtocol
from typing import Any

# Inserted at the end.


def _connect_or_close(self: Any, transport: Any, connect: Any = StreamReaderProtocol.connection_made) -> None:
    try:
        connect(self, transport)
    except Exception as error:
        message = "Unhandled exception in client_connected_cb"
        self._loop.call_exception_handler({"message": message, "exception": error, "transport": transport})
        transport.close()


setattr(StreamReaderProtocol, "connection_made", _connect_or_close)
