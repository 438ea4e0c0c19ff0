"""Sockets, and waiting for them, on the loopback address."""

import array
import asyncio
import gc
import os
import select
import socket
import warnings


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
    peer, address = server.accept()
    print(address == client.getsockname() == peer.getpeername(), peer.family, peer.type, peer.get_inheritable())
    client.sendall(b"hello, world")
    room = bytearray(8)
    print(peer.recv(2, socket.MSG_PEEK), peer.recv_into(memoryview(room)[1:6]), room, peer.recv(100))
    for timeout in (0, 0.01):
        peer.settimeout(timeout)
        attempt(lambda: peer.recv(1))
    client.shutdown(socket.SHUT_WR)
    peer.settimeout(None)
    print(peer.recv(1), server.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))
    peer.close()
    attempt(lambda: peer.send(b"x"))
    for bad in ["text", ("127.0.0.1", 1 << 16), (1, 2), ("a\0b", 1)]:
        attempt(lambda: client.bind(bad))

with socket.socket(type=socket.SOCK_DGRAM) as echo:
    echo.bind(("127.0.0.1", 0))
    echo.sendto(b"datagram", echo.getsockname())
    data, controls, flags, sender = echo.recvmsg(4)
    print(data, controls, flags == socket.MSG_TRUNC, sender == echo.getsockname())

# A descriptor travels as a control message.
left, right = socket.socketpair()
reader, writer = os.pipe()
left.sendmsg([b"two ", b"pieces"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [writer]))])
message, [copy], _, _ = socket.recv_fds(right, 20, 1)
os.write(copy, b"through the copy")
print(message, os.read(reader, 20))

poller = select.poll()
poller.register(right, select.POLLIN)
with select.epoll() as epoll:
    epoll.register(right, select.EPOLLIN)
    print(select.select([right], [], [], 0), poller.poll(0), epoll.poll(0))
    left.send(b"!")
    print(select.select([right], [left], []) == ([right], [left], []))
    print(poller.poll() == epoll.poll() == [(right.fileno(), select.POLLIN)])
attempt(epoll.poll)
attempt(lambda: select.select([-1], [], []))

# A dropped socket closes, and says so.
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    del left
    gc.collect()
print([warning.category.__name__ for warning in caught], right.recv(5), right.recv(5))
right.close()

# Waiting for the end of a dropped socket does not hang.
with warnings.catch_warnings(action="ignore"), socket.create_server(("127.0.0.1", 0)) as server:
    with socket.socketpair()[0] as lonely:
        print(lonely.recv(1))
    with socket.create_connection(server.getsockname(), timeout=60) as lonely:
        server.accept()
        print(lonely.recv(1))

print(socket.inet_ntoa(socket.inet_aton("127.1")), socket.ntohs(socket.htons(258)), socket.CMSG_SPACE(4))
for text in ["::1", "::1.2.3.4", "::ffff:1.2.3.4", "1:0:0:2:0:0:0:3", "1::2::3"]:
    attempt(lambda: socket.inet_ntop(socket.AF_INET6, socket.inet_pton(socket.AF_INET6, text)))
print(socket.getaddrinfo("127.0.0.1", 80, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST))
attempt(lambda: socket.getaddrinfo("no number", 80, flags=socket.AI_NUMERICHOST))
print(socket.getnameinfo(("127.0.0.1", 80), socket.NI_NUMERICHOST | socket.NI_NUMERICSERV))
print(socket.if_indextoname(socket.if_nametoindex("lo")))


async def shout(reader, writer):
    while line := await reader.readline():
        writer.write(line.upper())
    writer.close()


async def main():
    async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"one\ntwo\n")
        writer.write_eof()
        print(await reader.read())
        writer.close()


asyncio.run(main())
