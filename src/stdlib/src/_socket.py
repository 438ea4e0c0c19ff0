"""What `socket` needs in order to be imported. Tenure has no sockets."""

import errno
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6 = 0, 1, 2, 10
SOCK_STREAM, SOCK_DGRAM, SOCK_RAW = 1, 2, 3
IPPROTO_IP, IPPROTO_TCP, IPPROTO_UDP = 0, 6, 17
SOL_SOCKET, SO_REUSEADDR, SO_ERROR, SO_KEEPALIVE, TCP_NODELAY = 1, 2, 4, 9, 1
SHUT_RD, SHUT_WR, SHUT_RDWR = 0, 1, 2
AI_PASSIVE, MSG_PEEK, SOMAXCONN = 1, 2, 4096
has_ipv6 = False
error = OSError
timeout = TimeoutError


class herror(OSError):
    __module__ = "socket"


class gaierror(OSError):
    __module__ = "socket"


def _refuse(*args: object, **keywords: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, "Tenure does not support sockets")


class socket:
    __slots__ = ()
    __init__ = _refuse


def gethostname() -> str:
    return posix.uname().nodename


def getdefaulttimeout() -> None:
    return None


def htons(number: int, /) -> int:
    return int.from_bytes(number.to_bytes(2), sys.byteorder)


def htonl(number: int, /) -> int:
    return int.from_bytes(number.to_bytes(4), sys.byteorder)


ntohs, ntohl = htons, htonl
SocketType = socket
getaddrinfo = gethostbyaddr = gethostbyname = setdefaulttimeout = socketpair = _refuse
del TYPE_CHECKING
