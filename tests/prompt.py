"""Types at a prompt in a terminal, for command_line.rs. Each answer is one that the echo of the input cannot be."""

import os
import pty
import signal
import sys

signal.alarm(120)
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.executable, [sys.executable, "-q"])


def expect(text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 1)


def enter(line, prompt=b">>> "):
    expect(prompt)
    os.write(terminal, line + b"\r")


enter(b"long_name = 6000")
enter(b"long_n\t.bit_le\t * 101")
expect(b"1313")
print("completed")
enter(b"for n in [7]:")
enter(b"if n:", b"... ")
enter(b"print(n * 1001)", b"... ")
enter(b"", b"... ")
expect(b"7007")
print("indented")
enter(b"import threading; threading.Timer(0.2, print, [9 * 1001]).start()")
expect(b"9009")
print("a thread ran")
os.write(terminal, b"\x04")
print("exit", os.waitpid(child, 0)[1])
