//! The functions of `posix` for the extended attributes of files.

use rustix::fs::{self, XattrFlags};

use super::arguments::Target;
use crate::support::Output;
use crate::support::descriptor::{Fd, FsPath, copy_of, decode_name};
use tenure_runtime::prelude::*;

/// Linux's limit on a value, and on a list of names.
const MOST_BYTES: usize = 64 << 10;

/// Runs whichever of a system call's three forms suits the `$target`: on a path, on a link or on a descriptor.
macro_rules! call {
    ($vm:ident, $target:ident, $follow:ident, $path:ident $link:ident $open:ident($($argument:expr),*)) => {{
        $target.check_options($vm, stringify!($path), &Nullable::<Fd>(None), $follow)?;
        match $target {
            Target::Path(path) if $follow == Some(false) => path.call($vm, |path| fs::$link(path, $($argument),*)),
            Target::Path(path) => path.call($vm, |path| fs::$path(path, $($argument),*)),
            Target::Open(fd) => $vm.system_call(&[], || fs::$open(fd.borrow()?, $($argument),*)),
        }
    }};
}

struct Attributes;

#[natives(FUNCTIONS)]
impl<'h> Attributes {
    /// The value of an extended attribute.
    fn getxattr(
        vm: &mut Vm<'h>,
        #[kw] path: Target<'h>,
        attribute: FsPath<'h>,
        #[kw_only]
        #[default = "True"]
        follow_symlinks: Option<bool>,
    ) -> Res<'h, Output> {
        let (name, mut room) = (&attribute.bytes, vec![0; MOST_BYTES]);
        let length = call!(vm, path, follow_symlinks, getxattr lgetxattr fgetxattr(name, &mut room[..]))?;
        Ok(Output(room[..length].into()))
    }

    fn setxattr(
        vm: &mut Vm<'h>,
        #[kw] path: Target<'h>,
        attribute: FsPath<'h>,
        value: &Obj<'h>,
        #[default = "0"] flags: Option<u32>,
        #[kw_only]
        #[default = "True"]
        follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        let (name, value, flags) =
            (&attribute.bytes, copy_of(vm, value)?, XattrFlags::from_bits_retain(flags.unwrap_or(0)));
        call!(vm, path, follow_symlinks, setxattr lsetxattr fsetxattr(name, &value, flags))
    }

    fn removexattr(
        vm: &mut Vm<'h>,
        #[kw] path: Target<'h>,
        attribute: FsPath<'h>,
        #[kw_only]
        #[default = "True"]
        follow_symlinks: Option<bool>,
    ) -> Res<'h, ()> {
        let name = &attribute.bytes;
        call!(vm, path, follow_symlinks, removexattr lremovexattr fremovexattr(name))
    }

    /// The names of the extended attributes of a file, by default the current folder.
    fn listxattr(
        vm: &mut Vm<'h>,
        #[kw] path: Nullable<Target<'h>>,
        #[kw_only]
        #[default = "True"]
        follow_symlinks: Option<bool>,
    ) -> Res<'h, Vec<Handle<'h>>> {
        let (path, mut room) = (Target::or_here(vm, path)?, vec![0; MOST_BYTES]);
        if let Target::Path(path) = &path
            && let Ok(packed) = path.bytes.to_str()
            && (vm.library.file(packed).is_some() || vm.library.is_folder(packed))
        {
            return Ok(Vec::new());
        }
        let length = call!(vm, path, follow_symlinks, listxattr llistxattr flistxattr(&mut room[..]))?;
        room[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(|it| decode_name(vm, it)).collect()
    }
}
