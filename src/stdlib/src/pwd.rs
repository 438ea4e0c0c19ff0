//! `pwd`.

use crate::posix::Id;
use crate::support::accounts::{Database, Item};
use crate::support::system::c_bytes;
use tenure_runtime::builtins::namespace::RecordSpec;
use tenure_runtime::prelude::*;

const USERS: Database<libc::passwd> = Database {
    record: RecordSpec {
        module: "pwd",
        name: "struct_passwd",
        items: "pw_name pw_passwd pw_uid pw_gid pw_gecos pw_dir pw_shell",
        extras: "",
    },
    by_number: (libc::getpwuid_r, "getpwuid", "uid"),
    by_name: (libc::getpwnam_r, "getpwnam"),
    walk: ([libc::setpwent, libc::endpwent], libc::getpwent),
    copy,
};

pub static MODULE: NativeModule = NativeModule::new("pwd", |vm, module| USERS.initialize(vm, module, FUNCTIONS));

#[expect(unsafe_code, reason = "it reads the C library's memory")]
unsafe fn copy(user: &libc::passwd) -> Vec<Item> {
    // SAFETY: each is null or a C string.
    let text = |text| Item::Text(unsafe { c_bytes(text) });
    let [uid, gid] = [user.pw_uid, user.pw_gid].map(|id| Item::Number(Id(id)));
    vec![
        text(user.pw_name),
        text(user.pw_passwd),
        uid,
        gid,
        text(user.pw_gecos),
        text(user.pw_dir),
        text(user.pw_shell),
    ]
}

struct Users;

#[natives(FUNCTIONS)]
impl<'h> Users {
    /// The entry of the user with a number.
    fn getpwuid(vm: &mut Vm<'h>, uid: &Obj<'h>) -> Res<'h> {
        let id = Id::read(vm, uid, "uid");
        USERS.numbered(vm, vm.catch(id, Builtin::OverflowError)?, uid)
    }

    /// The entry of the user with a name.
    fn getpwnam(vm: &mut Vm<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h> {
        USERS.named(vm, name)
    }

    /// The entries of all users.
    fn getpwall(vm: &mut Vm<'h>) -> Res<'h, Vec<Handle<'h>>> {
        USERS.all(vm)
    }
}
