//! The functions of `posix` for the users and groups that the process acts as.
//!
//! Changes go through the C library, which makes them in every thread.

use rustix::process;

use super::arguments::Id;
use crate::support::descriptor::{FsBytes, decode_name};
use crate::support::system::{OrRaise, c_bytes, check, last_errno, numeric_call};
use tenure_runtime::prelude::*;

#[expect(unsafe_code, reason = "rustix has no such calls")]
fn three_ids(call: unsafe extern "C" fn(*mut u32, *mut u32, *mut u32) -> i32) -> (Id, Id, Id) {
    let (mut real, mut effective, mut saved) = (0, 0, 0);
    // SAFETY: `call` is `getresuid` or `getresgid`, which fail only for a bad pointer.
    unsafe { call(&mut real, &mut effective, &mut saved) };
    (Id(real), Id(effective), Id(saved))
}

struct Users;

#[natives(FUNCTIONS)]
impl<'h> Users {
    fn getuid(_vm: &Vm<'h>) -> u32 {
        process::getuid().as_raw()
    }

    fn geteuid(_vm: &Vm<'h>) -> u32 {
        process::geteuid().as_raw()
    }

    fn getgid(_vm: &Vm<'h>) -> u32 {
        process::getgid().as_raw()
    }

    fn getegid(_vm: &Vm<'h>) -> u32 {
        process::getegid().as_raw()
    }

    /// The real, effective and saved user.
    fn getresuid(_vm: &Vm<'h>) -> (Id, Id, Id) {
        three_ids(libc::getresuid)
    }

    /// The real, effective and saved group.
    fn getresgid(_vm: &Vm<'h>) -> (Id, Id, Id) {
        three_ids(libc::getresgid)
    }

    fn setuid(vm: &mut Vm<'h>, uid: Id) -> Res<'h, ()> {
        numeric_call!(setuid(uid.0)).map(drop).or_raise(vm)
    }

    fn seteuid(vm: &mut Vm<'h>, euid: Id) -> Res<'h, ()> {
        numeric_call!(seteuid(euid.0)).map(drop).or_raise(vm)
    }

    fn setreuid(vm: &mut Vm<'h>, ruid: Id, euid: Id) -> Res<'h, ()> {
        numeric_call!(setreuid(ruid.0, euid.0)).map(drop).or_raise(vm)
    }

    fn setresuid(vm: &mut Vm<'h>, ruid: Id, euid: Id, suid: Id) -> Res<'h, ()> {
        numeric_call!(setresuid(ruid.0, euid.0, suid.0)).map(drop).or_raise(vm)
    }

    fn setgid(vm: &mut Vm<'h>, gid: Id) -> Res<'h, ()> {
        numeric_call!(setgid(gid.0)).map(drop).or_raise(vm)
    }

    fn setegid(vm: &mut Vm<'h>, egid: Id) -> Res<'h, ()> {
        numeric_call!(setegid(egid.0)).map(drop).or_raise(vm)
    }

    fn setregid(vm: &mut Vm<'h>, rgid: Id, egid: Id) -> Res<'h, ()> {
        numeric_call!(setregid(rgid.0, egid.0)).map(drop).or_raise(vm)
    }

    fn setresgid(vm: &mut Vm<'h>, rgid: Id, egid: Id, sgid: Id) -> Res<'h, ()> {
        numeric_call!(setresgid(rgid.0, egid.0, sgid.0)).map(drop).or_raise(vm)
    }

    /// The supplementary groups of the process.
    fn getgroups(vm: &mut Vm<'h>) -> Res<'h, Vec<u32>> {
        Ok(process::getgroups().or_raise(vm)?.into_iter().map(|group| group.as_raw()).collect())
    }

    #[expect(unsafe_code, reason = "rustix changes only one thread")]
    fn setgroups(vm: &mut Vm<'h>, groups: &Obj<'h>) -> Res<'h, ()> {
        let groups = Id::read_groups(vm, groups)?;
        // SAFETY: the length is the array's.
        check(unsafe { libc::setgroups(groups.len(), groups.as_ptr()) }).map(drop).or_raise(vm)
    }

    /// Makes the supplementary groups those that a user belongs to, and one more.
    #[expect(unsafe_code, reason = "the database is the C library's")]
    fn initgroups(vm: &mut Vm<'h>, username: FsBytes, gid: Id) -> Res<'h, ()> {
        // SAFETY: it only reads the name.
        vm.system_call(&[], || check(unsafe { libc::initgroups(username.0.as_ptr(), gid.0) })).map(drop)
    }

    /// The groups that a user belongs to, and one more.
    #[expect(unsafe_code, reason = "the database is the C library's")]
    fn getgrouplist(vm: &mut Vm<'h>, user: FsBytes, group: Id) -> Vec<Id> {
        let (mut groups, mut count) = (Vec::new(), 0);
        // SAFETY: the count is the array's. If that is too few, the call fails and says how many there are.
        vm.unlocked(|| unsafe {
            while libc::getgrouplist(user.0.as_ptr(), group.0, groups.as_mut_ptr(), &mut count) < 0 {
                groups.resize(count as usize, 0);
            }
        });
        groups.into_iter().take(count as usize).map(Id).collect()
    }

    /// The name of the user who logged in.
    #[expect(unsafe_code, reason = "the database is the C library's")]
    fn getlogin(vm: &mut Vm<'h>) -> Res<'h> {
        // SAFETY: the result is null or a static C string, and the interpreter's lock keeps other threads from it.
        let name = unsafe { Some(libc::getlogin()).filter(|name| !name.is_null()).map(|name| c_bytes(name)) };
        let name = name.ok_or_else(last_errno).or_raise(vm)?;
        decode_name(vm, &name)
    }
}
