"""Child processes, and the signals between them."""

import os
import resource
import signal
import subprocess
import tempfile


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


def shell(command, **options):
    return subprocess.run(["sh", "-c", command], capture_output=True, text=True, **options)


print(shell("cat; echo $NAME >&2; pwd; exit 3", input="in\n", env={"NAME": "value"}, cwd="/"))
print(shell("umask", umask=0o27).stdout, shell("umask", preexec_fn=lambda: os.umask(0o77)).stdout)
attempt(lambda: shell("true", preexec_fn=lambda: 1 / 0))
attempt(lambda: shell("true", cwd="/no/such/folder"))
attempt(lambda: subprocess.run(["/no/such/program"]))
attempt(lambda: subprocess.run(["a\0b"]))
os.environ["PASSED_ON"] = "yes"
print(shell("echo $PASSED_ON").stdout, shell("kill -TERM $$").returncode, os.system("exit 2"))

reader, writer = os.pipe()
os.set_inheritable(writer, True)
print([shell(f"test -e /dev/fd/{writer}", pass_fds=kept).returncode for kept in [(), [writer]]])
pid = os.posix_spawnp("echo", ["echo", "spawned"], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, writer, 1)])
print(os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT).si_code == os.CLD_EXITED, os.read(reader, 20))
_, status, usage = os.wait4(pid, 0)
print(os.WIFEXITED(status), os.waitstatus_to_exitcode(status), type(usage).__name__)
attempt(os.wait)

# A child sees what a dropped file was given, and the end of a dropped pipe.
with tempfile.TemporaryDirectory() as folder:
    open(f"{folder}/note", "w").write("dropped")
    print(shell("cat note", cwd=folder).stdout)
child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
child.stdin = None
print(child.wait())

signal.signal(signal.SIGUSR1, lambda number, frame: print("handled", signal.Signals(number).name))
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGUSR2])
for number in (signal.SIGUSR1, signal.SIGUSR2):
    signal.raise_signal(number)
print(sorted(signal.sigpending()), signal.sigwait([signal.SIGUSR2]), signal.sigtimedwait([signal.SIGUSR2], 0))
signal.pthread_sigmask(signal.SIG_SETMASK, [])
print(os.read(reader, 5), signal.set_wakeup_fd(-1) == writer, signal.getitimer(signal.ITIMER_REAL))

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
print(resource.getrlimit(resource.RLIMIT_CORE), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > 0)
attempt(lambda: resource.setrlimit(resource.RLIMIT_CORE, (2, 1)))
