//! The functions of `posix` that `posixpath` takes in place of its own. They only read the text of a path.

use smallvec::SmallVec;

use crate::support::descriptor::try_fspath;
use crate::support::str_from_bytes;
use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::object::{FromArg, Site};
use tenure_runtime::prelude::*;

/// The `str` or `bytes` that an argument stands for.
struct Spelling<'h>(Handle<'h>);

impl<'h> FromArg<'_, 'h> for Spelling<'h> {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        try_fspath(vm, arg)?.map(Self).ok_or_else(|| {
            let (function, actual) = (site.function, vm.type_name(arg));
            vm.type_error(format!("{function}: path should be string, bytes or os.PathLike, not {actual}"))
        })
    }
}

impl<'h> Spelling<'h> {
    /// The root and the rest. POSIX lets exactly two slashes mean something else than one.
    fn split<'v>(&self, vm: &'v Vm<'h>) -> (&'v [u8], &'v [u8]) {
        let bytes = StringLike::of(vm, &self.0).bytes;
        bytes.split_at(match bytes {
            [b'/', b'/', b'/', ..] => 1,
            [b'/', b'/', ..] => 2,
            [b'/', ..] => 1,
            _ => 0,
        })
    }

    /// A path of the same type, whose `bytes` are this one's, cut at slashes.
    fn with(&self, vm: &Vm<'h>, bytes: &[u8]) -> Res<'h> {
        if !vm.type_of(&self.0).is_heap_type() && bytes == StringLike::of(vm, &self.0).bytes {
            return Ok(self.0.clone());
        }
        if self.0.is::<Str>() { str_from_bytes(vm, bytes).into_obj(vm) } else { vm.new_bytes(bytes).into_obj(vm) }
    }
}

struct Paths;

#[natives(FUNCTIONS)]
impl<'h> Paths {
    /// The path without doubled slashes, `.` or a `..` that follows a name.
    fn _path_normpath(vm: &mut Vm<'h>, #[kw] path: Spelling<'h>) -> Res<'h> {
        vm.reserve(path.split(vm).1.len())?;
        let (root, rest) = path.split(vm);
        // No `..` takes away what is before `floor`: the root, or those that lead a relative path.
        let (mut normal, mut floor) = (SmallVec::<[u8; 256]>::from_slice(root), root.len());
        for name in rest.split(|&byte| byte == b'/') {
            match name {
                b"" | b"." => {}
                b".." if normal.len() > floor => {
                    normal.truncate(floor + normal[floor..].iter().rposition(|&byte| byte == b'/').unwrap_or(0));
                }
                b".." if !root.is_empty() => {}
                _ => {
                    if normal.len() > root.len() {
                        normal.push(b'/');
                    }
                    normal.extend_from_slice(name);
                    floor = if name == b".." { normal.len() } else { floor };
                }
            }
        }
        path.with(vm, if normal.is_empty() { b"." } else { &normal })
    }

    /// The drive, which is always empty, the root and the rest of a path.
    fn _path_splitroot_ex(vm: &Vm<'h>, #[kw] p: Spelling<'h>) -> Res<'h> {
        let (root, rest) = p.split(vm);
        (p.with(vm, b""), p.with(vm, root), p.with(vm, rest)).into_obj(vm)
    }
}
