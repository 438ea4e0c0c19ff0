//! Copying whole databases: to another connection, and to and from bytes.

use std::ffi::CString;
use std::time::Duration;

use libsqlite3_sys as ffi;
use tenure_gc::OutOfMemory;

use super::connection::Connection;
use super::database::Raw;
use super::errors::OPERATIONAL;
use super::session::Session;
use super::values::{Datum, read_bytes};
use crate::support::CText;
use tenure_runtime::prelude::*;

const DEFAULT_PAUSE: f64 = 0.25;
/// A longer pause is taken in pieces, between which signals are handled.
const NAP: Duration = Duration::from_millis(20);

fn schema(name: Option<CText>) -> CString {
    name.map_or_else(|| c"main".into(), |name| name.0)
}

/// Copies so many `pages` at a time, until that is done or fails.
fn copy_pages<'h>(
    vm: &mut Vm<'h>,
    source: &Session<'_, 'h>,
    backup: Raw<ffi::sqlite3_backup>,
    (pages, pause): (i32, Duration),
    progress: Option<&Obj<'h>>,
) -> Res<'h, ()> {
    let mut may_collect = !vm.counts();
    loop {
        // SAFETY: the backup is not finished, and both of its connections are in our sessions.
        let report = source.call(vm, || unsafe {
            let code = ffi::sqlite3_backup_step(backup.get(), pages);
            [code, ffi::sqlite3_backup_remaining(backup.get()), ffi::sqlite3_backup_pagecount(backup.get())]
        })?;
        if let Some(progress) = progress {
            let [code, remaining, total] = report.map(Handle::small);
            vm.call(progress, &[&code, &remaining, &total])?;
        }
        match report[0] {
            ffi::SQLITE_OK => vm.handle_signals()?,
            ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED if std::mem::take(&mut may_collect) => vm.finalize_dropped(),
            ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED => {
                for _ in 0..=pause.as_millis() / NAP.as_millis() {
                    vm.unlocked(|| std::thread::sleep(NAP.min(pause)));
                    vm.handle_signals()?;
                }
            }
            _ => return Ok(()),
        }
    }
}

struct Methods;

#[natives(METHODS)]
impl<'h> Methods {
    /// Copies a database into another connection's, so many pages at a time, even while it is in use.
    fn backup(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Connection<'h>>,
        #[kw] target: &Obj<'h, Connection<'h>>,
        #[kw_only]
        #[default = "-1"]
        pages: Option<i32>,
        progress: Nullable<&Obj<'h>>,
        #[default = "'main'"] name: Option<CText>,
        #[default = "0.25"] sleep: Option<f64>,
    ) -> Res<'h, ()> {
        if this.same(target) {
            return Err(vm.value_error("target cannot be the same connection instance"));
        } else if progress.0.is_some_and(|progress| !vm.is_callable(progress)) {
            return Err(vm.type_error("progress argument must be a callable"));
        }
        let (name, pages) = (schema(name), pages.filter(|&pages| pages != 0).unwrap_or(-1));
        let pause = Duration::try_from_secs_f64(sleep.unwrap_or(DEFAULT_PAUSE)).unwrap_or_default();
        Session::checked(vm, this, |vm, source| {
            Session::enter(vm, target, |vm, target| {
                source.check_unrestricted(vm)?;
                if target.is_in_transaction() {
                    return Err(OPERATIONAL.raise(vm, "target is in transaction"));
                }
                let (from, to, mut backup) = (source.raw(), target.raw(), Raw::NULL);
                // SAFETY: both are open, and the names are only read. A failure is recorded in the target.
                target.run(vm, || unsafe {
                    *backup.place() = ffi::sqlite3_backup_init(to.get(), c"main".as_ptr(), from.get(), name.as_ptr());
                    if backup.get().is_null() { ffi::sqlite3_errcode(to.get()) } else { ffi::SQLITE_OK }
                })?;
                target.database.is_restricted.set(true);
                let copied = copy_pages(vm, source, backup, (pages, pause), progress.0);
                // SAFETY: it is finished only here.
                let code = target.call(vm, || unsafe { ffi::sqlite3_backup_finish(backup.get()) });
                target.database.is_restricted.set(false);
                copied.and(code).and_then(|code| target.check(vm, code)).map(drop)
            })
        })
    }

    /// The bytes that the file of a database would have.
    fn serialize(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Connection<'h>>,
        #[kw_only]
        #[default = "'main'"]
        name: Option<CText>,
    ) -> Res<'h> {
        let name = schema(name);
        Session::checked(vm, this, |vm, session| {
            session.check_unrestricted(vm)?;
            let (database, mut size, mut image) = (session.raw(), -1, Raw::NULL);
            // SAFETY: it is open. The result is null, or so many bytes that are ours to free.
            unsafe {
                let called = session
                    .call(vm, || *image.place() = ffi::sqlite3_serialize(database.get(), name.as_ptr(), &mut size, 0));
                let bytes = called.and_then(|()| match image.get() {
                    _ if size == 0 => Datum::Blob(&[]).to_object(vm),
                    start if start.is_null() => {
                        Err(OPERATIONAL.raise(vm, format!("unable to serialize '{}'", name.to_string_lossy())))
                    }
                    start => Datum::Blob(std::slice::from_raw_parts(start, size as usize)).to_object(vm),
                });
                ffi::sqlite3_free(image.get().cast());
                bytes
            }
        })
    }

    /// Replaces a database with one in memory that has these bytes.
    fn deserialize(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Connection<'h>>,
        data: &Obj<'h>,
        #[kw_only]
        #[default = "'main'"]
        name: Option<CText>,
    ) -> Res<'h, ()> {
        let (data, name) = (read_bytes(vm, data)?, schema(name));
        Session::checked(vm, this, |vm, session| {
            let (database, flags) =
                (session.raw(), ffi::SQLITE_DESERIALIZE_FREEONCLOSE | ffi::SQLITE_DESERIALIZE_RESIZEABLE);
            // SAFETY: it is open, and only the name is read.
            let is_in_use = || unsafe { ffi::sqlite3_txn_state(database.get(), name.as_ptr()) } > ffi::SQLITE_TXN_NONE;
            // The old database is closed even under a statement that is reading it.
            if is_in_use() && !vm.counts() {
                vm.finalize_dropped();
            }
            session.check_unrestricted(vm)?;
            if is_in_use() || session.database.depth.get() > 1 {
                return session.check(vm, ffi::SQLITE_BUSY).map(drop);
            }
            let size = data.len();
            // SAFETY: the copy has that size, and is SQLite's to free even if the call fails.
            let code = unsafe {
                let copy = Raw::new(ffi::sqlite3_malloc64(size.max(1) as u64).cast::<u8>());
                std::ptr::NonNull::new(copy.get()).ok_or(OutOfMemory)?.as_ptr().copy_from(data.as_ptr(), size);
                let size = size as i64;
                session.call(vm, || {
                    ffi::sqlite3_deserialize(database.get(), name.as_ptr(), copy.get(), size, size, flags)
                })?
            };
            session.check(vm, code).map(drop)
        })
    }
}
