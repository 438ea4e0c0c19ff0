"""`termios`, `ioctl`, `pwd` and `grp`."""

import array
import fcntl
import grp
import os
import pty
import pwd
import struct
import termios
import tty


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


master, slave = os.openpty()
cooked = termios.tcgetattr(slave)
tty.setraw(slave)
raw = termios.tcgetattr(slave)
print([(bool(modes[3] & termios.ECHO), modes[6][termios.VMIN]) for modes in (cooked, raw)])
termios.tcsetwinsize(slave, (24, 80))
size = array.array("H", [0] * 4)
print(termios.tcgetwinsize(master), fcntl.ioctl(slave, termios.TIOCGWINSZ, size), size)
print(struct.unpack("4H", fcntl.ioctl(slave, termios.TIOCGWINSZ, bytes(8))))
attempt(lambda: fcntl.ioctl(slave, termios.TIOCGWINSZ, bytes(2)))
attempt(lambda: termios.tcgetattr(os.pipe()[0]))
attempt(lambda: termios.tcsetattr(slave, termios.TCSANOW, raw[:6]))

child, terminal = pty.fork()
if child == 0:
    os._exit(7 if os.isatty(0) and os.getsid(0) == os.getpid() else 1)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

root = pwd.getpwuid(0)
print(root.pw_name, pwd.getpwnam("root") == root, root in pwd.getpwall(), grp.getgrgid(0) in grp.getgrall())
attempt(lambda: pwd.getpwnam("no such user"))
attempt(lambda: grp.getgrnam("no such group"))
attempt(lambda: pwd.getpwuid("root"))
