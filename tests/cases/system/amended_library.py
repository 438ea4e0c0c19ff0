"""Archives that try to get out of their folder or to fill memory, and what the library says of where things are."""

import io
import os
import pydoc
import site
import sysconfig
import tarfile
import tempfile
import zipfile


def archive(*members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as tar:
        for name, details in members:
            member, data = tarfile.TarInfo(name), details.pop("data", b"")
            for key, value in {"size": len(data), **details}.items():
                setattr(member, key, value)
            tar.addfile(member, io.BytesIO(data))
    return tarfile.open(fileobj=io.BytesIO(file.getvalue()))


with tempfile.TemporaryDirectory() as root:
    os.mkdir(inside := f"{root}/inside")
    archive(("../outside/../inside/x", {})).extractall(inside, filter="data")
    print(os.listdir(root), os.listdir(inside))

    link = {"type": tarfile.SYMTYPE, "linkname": "../x"}
    archive(("a/link", link), ("copy", {"type": tarfile.LNKTYPE, "linkname": "a/link"})).extractall(inside, filter="data")
    print(os.path.islink(f"{inside}/copy"), os.path.samefile(f"{inside}/copy", f"{inside}/x"))

sparse = {"size": "512", "GNU.sparse.map": "0,512", "GNU.sparse.realsize": "1024"}
print(archive(("sparse", {"data": bytes(512), "pax_headers": sparse}), ("next", {}), ("last", {})).getnames())

for method in zipfile.ZIP_BZIP2, zipfile.ZIP_DEFLATED:
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as packed:
        packed.writestr("zeros", bytes(1 << 20))
    with zipfile.ZipFile(file).open("zeros") as member:
        print(len(member.peek(1)), len(member._readbuffer) < 1 << 16, len(member.read()), member.seek(5), member.read(1))

print(site.getusersitepackages().split("/")[-3:], sysconfig.get_path("purelib", "posix_user").split("/")[-3:])
print(pydoc.plain(pydoc.render_doc(len)).splitlines()[2], "class str(object)" in pydoc.plain(pydoc.render_doc(str)))
pydoc.Helper(output=(text := io.StringIO())).help("if")
print(text.getvalue().splitlines()[0])
