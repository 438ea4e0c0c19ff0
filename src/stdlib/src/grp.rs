//! `grp`.

use crate::posix::Id;
use crate::support::accounts::{Database, Item};
use crate::support::system::{c_bytes, c_list};
use tenure_runtime::builtins::namespace::RecordSpec;
use tenure_runtime::prelude::*;

const GROUPS: Database<libc::group> = Database {
    record: RecordSpec { module: "grp", name: "struct_group", items: "gr_name gr_passwd gr_gid gr_mem", extras: "" },
    by_number: (libc::getgrgid_r, "getgrgid", "gid"),
    by_name: (libc::getgrnam_r, "getgrnam"),
    walk: ([libc::setgrent, libc::endgrent], libc::getgrent),
    copy,
};

pub static MODULE: NativeModule = NativeModule::new("grp", |vm, module| GROUPS.initialize(vm, module, FUNCTIONS));

#[expect(unsafe_code, reason = "it reads the C library's memory")]
unsafe fn copy(group: &libc::group) -> Vec<Item> {
    // SAFETY: each name is null or a C string, and a null pointer ends the members.
    unsafe {
        let [name, password] = [group.gr_name, group.gr_passwd].map(|text| Item::Text(c_bytes(text)));
        let members = c_list(group.gr_mem).map(|member| c_bytes(member)).collect();
        vec![name, password, Item::Number(Id(group.gr_gid)), Item::Names(members)]
    }
}

struct Groups;

#[natives(FUNCTIONS)]
impl<'h> Groups {
    /// The entry of the group with a number.
    fn getgrgid(vm: &mut Vm<'h>, #[kw] id: &Obj<'h>) -> Res<'h> {
        let gid = Id::read(vm, id, "gid")?;
        GROUPS.numbered(vm, Some(gid), id)
    }

    /// The entry of the group with a name.
    fn getgrnam(vm: &mut Vm<'h>, #[kw] name: &Obj<'h, Str<'h>>) -> Res<'h> {
        GROUPS.named(vm, name)
    }

    /// The entries of all groups.
    fn getgrall(vm: &mut Vm<'h>) -> Res<'h, Vec<Handle<'h>>> {
        GROUPS.all(vm)
    }
}
