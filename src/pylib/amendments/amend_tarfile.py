"""Closes three holes that Python 3.14.8 has closed, and the packed `tarfile` has not."""

import os
from typing import Any

TarFile: Any = None
TarInfo: Any = None
SUPPORTED_TYPES = XHDTYPE = SOLARIS_XHDTYPE = b""
_get_filtered_attrs: Any = None

# Inserted before: if __name__ ==


def _close_holes() -> Any:
    filter_attributes, make_link = _get_filtered_attrs, TarFile.makelink_with_filter
    read_member, read_extended = TarInfo._proc_builtin, TarInfo._proc_pax

    def filter_plain_name(member: Any, dest_path: str, for_data: bool = True) -> Any:
        """A name such as `../outside/../inside/x` ends inside, but would have `outside` made on the way."""
        changes = filter_attributes(member, dest_path, for_data)
        if ".." in member.name.split("/"):
            plain = member.replace(name=os.path.normpath(member.name.lstrip("/")), deep=False)
            changes = {"name": plain.name} | filter_attributes(plain, dest_path, for_data)
        return changes

    def makelink_with_filter(self: Any, tarinfo: Any, *args: Any, **keywords: Any) -> None:
        """A hard link to a symbolic one would be a copy of it in another folder, from which it may point outside."""
        if not tarinfo.issym():
            tarinfo._link_target = os.path.realpath(tarinfo._link_target)
        make_link(self, tarinfo, *args, **keywords)

    def _proc_builtin(self: Any, tarfile: Any) -> Any:
        tarfile._stored_data_offset = tarfile.fileobj.tell()
        return read_member(self, tarfile)

    def _proc_pax(self: Any, tarfile: Any) -> Any:
        """The next header follows the data as it is stored. A sparse file's own size and start say otherwise."""
        tarfile._stored_data_offset = None
        member = read_extended(self, tarfile)
        start, size = tarfile._stored_data_offset, member.pax_headers.get("size", "")
        has_data = member.isreg() or member.type not in SUPPORTED_TYPES
        if self.type in (XHDTYPE, SOLARIS_XHDTYPE) and has_data and start is not None and size.isdecimal():
            tarfile.offset = start + member._block(int(size))
        return member

    TarFile.makelink_with_filter = makelink_with_filter
    TarInfo._proc_builtin, TarInfo._proc_pax = _proc_builtin, _proc_pax
    return filter_plain_name


_get_filtered_attrs = _close_holes()
