"""The functions of `os` on descriptors, folders and terminals."""

import os
import pickle
import stat
import tempfile


def attempt(action):
    try:
        print(action())
    except Exception as error:
        print(type(error).__name__, error)


with tempfile.TemporaryDirectory() as path:
    folder = os.open(path, os.O_RDONLY)
    file = os.open("file", os.O_RDWR | os.O_CREAT, dir_fd=folder)
    os.mkdir("inner", dir_fd=folder)
    os.mkfifo("pipe", dir_fd=folder)
    os.symlink("inner", "link", dir_fd=folder)
    os.symlink("nothing", "broken", dir_fd=folder)
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        print(entry, entry.path, entry.is_dir(), entry.is_dir(follow_symlinks=False), entry.is_file(), entry.is_symlink())
    print(sorted(os.listdir(os.fsencode(path))), stat.S_ISFIFO(os.stat("pipe", dir_fd=folder).st_mode))
    for number in range(300):
        os.mknod(f"inner/{number}", dir_fd=folder)
    with os.scandir(f"{path}/inner") as entries:
        print(sum(int(entry.name) for entry in entries), list(entries))

    parts = [bytearray(3), bytearray(4)]
    print(os.writev(file, [b"abc", b"defgh"]), os.pwrite(file, b"X", 1), os.preadv(file, parts, 1), parts)
    os.truncate(file, 4)
    os.utime(file, ns=(1, 2_000_000_003))
    print(os.stat(file).st_mtime_ns, os.pread(file, 9, 0), os.statvfs(file).f_namemax > 0)
    reader, writer = os.pipe2(os.O_NONBLOCK)
    print(os.sendfile(writer, file, 1, 2), os.read(reader, 9), os.get_inheritable(reader))
    attempt(lambda: os.read(reader, 1))
    attempt(lambda: os.stat(file, dir_fd=folder))
    attempt(lambda: os.stat(1.5))
    attempt(lambda: os.chown(path, -2, -1))

counter = os.eventfd(2)
os.eventfd_write(counter, 3)
print(os.eventfd_read(counter), os.major(os.makedev(8, 1)), os.sysconf("SC_PAGESIZE") % 4096)
print(pickle.loads(pickle.dumps(os.sched_param(3))), os.sched_getaffinity(0) <= set(range(4096)))
master, slave = os.openpty()
os.write(slave, b"line\n")
print(os.read(master, 4), os.isatty(slave), os.ttyname(slave) == os.ptsname(master))
