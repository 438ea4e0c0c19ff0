//! Calls into SQLite, and its calls back.
//!
//! One thread at a time has a *session* on a connection, so SQLite needs no mutex of its own for it. A call that may
//! block gives up the interpreter's lock, and a callback takes that back.
//!
//! Under a tracing collector, a dropped cursor or connection keeps its locks until it is finalized. So a call that
//! they could be holding up waits only briefly, and then collects and tries again.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};
use std::rc::Rc;
use std::time::Duration;

use libsqlite3_sys as ffi;

use super::connection::Connection;
use super::database::{Database, Raw, Statement, skip_comments};
use super::errors::{Complaint, DATA, OPERATIONAL, PROGRAMMING};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::signals;
use tenure_runtime::vm::thread::Absence;

/// How many microseconds a call waits for a lock before it suspects garbage of holding that.
const PATIENCE: u64 = 20_000;

/// How a call waits for locks. Cutting a wait short makes the call fail at once, so that it can be repeated.
#[derive(Default)]
struct Pace {
    may_collect: Cell<bool>,
    hears_signals: bool,
    /// In microseconds, over all attempts.
    slept: Cell<u64>,
    /// How much of that this attempt has yet to count towards SQLite's timeout.
    credit: Cell<u64>,
    is_cut_short: Cell<bool>,
}

/// A call that is in progress.
struct Frame<'a, 'h> {
    absence: Cell<*mut Absence<'a, 'h>>,
    connection: &'a Obj<'h, Connection<'h>>,
    pace: &'a Pace,
    /// What a signal's handler has raised.
    error: Cell<Option<Raised<'h>>>,
}

thread_local! {
    /// The call that this thread is in, while it is running SQLite's code.
    static CURRENT: Cell<*const Frame<'static, 'static>> = const { Cell::new(null()) };
}

/// For a callback: runs `work` in the interpreter, unless SQLite was called from no session. An error ends the call.
pub fn visit<T: Send>(work: impl for<'h> FnOnce(&mut Vm<'h>, &Obj<'h, Connection<'h>>) -> Res<'h, T>) -> Option<T> {
    let (frame, mut work) = (CURRENT.replace(null()), Some(work));
    let (shared_frame, shared_work) = (Raw::new(frame.cast_mut()), Raw::new(&raw mut work));
    // SAFETY: the frame and its absence lie further up this thread's stack, and are hidden from nested callbacks. The
    // frame's handles are used only during the visit, and `work` cannot tell that their brand is not the true one.
    let result = unsafe {
        (*frame.as_ref()?.absence.get()).visit(|vm| {
            let (frame, work) = (&*shared_frame.get(), (*shared_work.get()).take()?);
            work(vm, frame.connection).map_err(|error| frame.error.set(Some(error))).ok()
        })
    };
    CURRENT.set(frame);
    result
}

/// Stands in for the function with which SQLite sleeps. Its busy handler asks for whole milliseconds.
unsafe extern "C" fn sleep(_: *mut ffi::sqlite3_vfs, microseconds: c_int) -> c_int {
    let time = microseconds as u64;
    // SAFETY: the frame lies further up this thread's stack.
    if let Some(Frame { pace, .. }) = unsafe { CURRENT.get().as_ref() }.filter(|_| time.is_multiple_of(1000)) {
        if let Some(credit) = pace.credit.get().checked_sub(time) {
            pace.credit.set(credit);
            return microseconds;
        }
        if pace.may_collect.get() && pace.slept.get() >= PATIENCE || pace.hears_signals && signals::is_any_pending() {
            pace.is_cut_short.set(true);
            return microseconds;
        }
        pace.slept.update(|slept| slept + time);
    }
    std::thread::sleep(Duration::from_micros(time));
    microseconds
}

/// Opens the database at `path`.
pub fn open<'h>(vm: &mut Vm<'h>, path: &CStr, is_uri: bool, capacity: usize) -> Res<'h, Database> {
    static SLEEP: std::sync::Once = std::sync::Once::new();
    SLEEP.call_once(|| {
        // SAFETY: the default file system is a static of our own copy of SQLite, which no connection is using yet.
        unsafe { ffi::sqlite3_vfs_find(null()).as_mut() }.into_iter().for_each(|system| system.xSleep = Some(sleep));
    });
    let flags = ffi::SQLITE_OPEN_READWRITE | ffi::SQLITE_OPEN_CREATE | ffi::SQLITE_OPEN_NOMUTEX;
    let (flags, mut may_collect) = (flags | if is_uri { ffi::SQLITE_OPEN_URI } else { 0 }, !vm.counts());
    loop {
        let mut raw = Raw::NULL;
        // SAFETY: it reads the path, and gives null or a connection, even if it fails.
        let code = vm.unlocked(|| unsafe { ffi::sqlite3_open_v2(path.as_ptr(), raw.place(), flags, null()) });
        let database = Database::new(raw, capacity);
        if code == ffi::SQLITE_OK {
            return Ok(database);
        }
        // SAFETY: it is null or open, and only ours.
        let (complaint, errno) = unsafe { (Complaint::of(raw.get(), code), ffi::sqlite3_system_errno(raw.get())) };
        if errno != libc::EMFILE || !std::mem::take(&mut may_collect) {
            return Err(complaint.raise(vm));
        }
        vm.finalize_dropped();
    }
}

/// A thread's use of an open connection, which meanwhile cannot be closed.
pub struct Session<'a, 'h> {
    pub connection: &'a Obj<'h, Connection<'h>>,
    pub database: Rc<Database>,
}

/// What one step of a statement has led to.
pub enum Progress {
    Row,
    /// The statement has been reset. It has changed so many rows, if it is one that does.
    Done(i64),
}

impl<'a, 'h> Session<'a, 'h> {
    /// Runs `work` in a session, from any thread.
    pub fn enter<T>(
        vm: &mut Vm<'h>,
        connection: &'a Obj<'h, Connection<'h>>,
        work: impl FnOnce(&mut Vm<'h>, &Self) -> Res<'h, T>,
    ) -> Res<'h, T> {
        vm.exclusively(connection, |vm| {
            let this = Self { connection, database: Connection::database(vm, connection)? };
            let Database { depth, user, .. } = &*this.database;
            if depth.get() > 0 && user.get() != vm.thread.ident() {
                return Err(OPERATIONAL.raise(vm, "The database is in use by a thread that can no longer run."));
            }
            user.set(vm.thread.ident());
            depth.update(|depth| depth + 1);
            let result = work(vm, &this);
            depth.update(|depth| depth - 1);
            connection.get(vm).recharge(vm);
            result
        })
    }

    /// As [`enter`](Self::enter), if the connection allows this thread.
    pub fn checked<T>(
        vm: &mut Vm<'h>,
        connection: &'a Obj<'h, Connection<'h>>,
        work: impl FnOnce(&mut Vm<'h>, &Self) -> Res<'h, T>,
    ) -> Res<'h, T> {
        Connection::check_thread(vm, connection)?;
        Self::enter(vm, connection, work)
    }

    pub fn raw(&self) -> Raw<ffi::sqlite3> {
        self.database.raw()
    }

    pub fn is_in_transaction(&self) -> bool {
        // SAFETY: it is open.
        unsafe { ffi::sqlite3_get_autocommit(self.raw().get()) == 0 }
    }

    fn call_at<T: Send>(&self, vm: &mut Vm<'h>, pace: &Pace, call: impl FnOnce() -> T + Send) -> Res<'h, T> {
        let frame = Frame { absence: Cell::new(null_mut()), connection: self.connection, pace, error: None.into() };
        let shared = Raw::<Frame<'static, 'static>>::new((&raw const frame).cast_mut().cast());
        let result = vm.absent(|absence| {
            // SAFETY: the frame outlives this call, on the same thread.
            unsafe { &*shared.get() }.absence.set(std::ptr::from_mut(absence).cast());
            let outer = CURRENT.replace(shared.get());
            let result = call();
            CURRENT.set(outer);
            result
        });
        frame.error.take().map_or(Ok(result), Err)
    }

    /// Makes a call that may block or call back.
    pub fn call<T: Send>(&self, vm: &mut Vm<'h>, call: impl FnOnce() -> T + Send) -> Res<'h, T> {
        self.call_at(vm, &Pace::default(), call)
    }

    /// The error for a call that returned `code`, unless that is a success.
    pub fn check(&self, vm: &mut Vm<'h>, code: c_int) -> Res<'h, c_int> {
        self.complaint(code).map_or(Ok(code), |complaint| Err(complaint.raise(vm)))
    }

    fn complaint(&self, code: c_int) -> Option<Complaint> {
        let is_success = matches!(code, ffi::SQLITE_OK | ffi::SQLITE_ROW | ffi::SQLITE_DONE);
        // SAFETY: it is open, and ours.
        (!is_success).then(|| unsafe { Complaint::of(self.raw().get(), code) })
    }

    pub fn check_unrestricted(&self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let complaint = "Cannot use a database from its authorizer or progress handler, or during a backup to it.";
        if self.database.is_restricted.get() { Err(PROGRAMMING.raise(vm, complaint)) } else { Ok(()) }
    }

    /// Makes and [checks](Self::check) a call that can be repeated if it fails.
    pub fn run(&self, vm: &mut Vm<'h>, mut call: impl FnMut() -> c_int + Send) -> Res<'h, c_int> {
        self.check_unrestricted(vm)?;
        let pace = Pace { may_collect: (!vm.counts()).into(), hears_signals: vm.is_main_thread(), ..Pace::default() };
        loop {
            let code = self.call_at(vm, &pace, &mut call)?;
            let Some(complaint) = self.complaint(code) else { return Ok(code) };
            if !complaint.is_of_obstacle() || !(pace.is_cut_short.take() || pace.may_collect.get()) {
                return Err(complaint.raise(vm));
            }
            vm.handle_signals()?;
            if pace.may_collect.take() {
                vm.finalize_dropped();
            }
            pace.credit.set(pace.slept.get());
        }
    }

    /// The first statement of `sql`, and the rest of that.
    fn compile<'s>(&self, vm: &mut Vm<'h>, sql: &'s CStr) -> Res<'h, (Raw<ffi::sqlite3_stmt>, &'s CStr)> {
        let (database, mut raw, mut rest) = (self.raw(), Raw::NULL, Raw::<std::ffi::c_char>::NULL);
        // SAFETY: it reads a C string, and writes the two pointers. The second is into that string.
        let compiled = self.run(vm, || unsafe {
            ffi::sqlite3_prepare_v2(
                database.get(),
                sql.as_ptr(),
                -1,
                raw.place(),
                std::ptr::from_mut(rest.place()).cast(),
            )
        });
        compiled.inspect_err(|_| drop(self.finalize(vm, raw)))?;
        Ok((raw, &sql[rest.get().addr() - sql.as_ptr().addr()..]))
    }

    fn finalize(&self, vm: &mut Vm<'h>, raw: Raw<ffi::sqlite3_stmt>) -> Res<'h, ()> {
        // SAFETY: it is null, or a statement that nothing else knows.
        self.call(vm, || _ = unsafe { ffi::sqlite3_finalize(raw.get()) })
    }

    pub fn check_length(&self, vm: &mut Vm<'h>, sql: &[u8]) -> Res<'h, ()> {
        // SAFETY: it is open.
        let most = unsafe { ffi::sqlite3_limit(self.raw().get(), ffi::SQLITE_LIMIT_SQL_LENGTH, -1) };
        if sql.len() > most as usize { Err(DATA.raise(vm, "query string is too large")) } else { Ok(()) }
    }

    /// Borrows the statement for `sql` from the database, until [`give_back`](Self::give_back).
    pub fn prepare(&self, vm: &mut Vm<'h>, sql: &Obj<'h, Str<'h>>) -> Res<'h, Rc<Statement>> {
        if let Some(statement) = self.database.lend_cached(sql.get(vm).as_bytes()) {
            return Ok(statement);
        }
        let text: Rc<[u8]> = vm.encode(sql, "utf-8", "strict")?.get(vm).bytes().into();
        self.check_length(vm, &text)?;
        let sql =
            std::ffi::CString::new(&*text).map_err(|_| PROGRAMMING.raise(vm, "the query contains a null character"))?;
        let (raw, rest) = self.compile(vm, &sql)?;
        if !skip_comments(rest.to_bytes()).is_empty() {
            self.finalize(vm, raw)?;
            return Err(PROGRAMMING.raise(vm, "You can only execute one statement at a time."));
        }
        // SAFETY: it has just been compiled.
        Ok(self.database.lend(unsafe { Statement::new(raw, text) }))
    }

    /// Resets a borrowed statement, which ends its locks, and returns it to the database.
    pub fn give_back(&self, vm: &mut Vm<'h>, statement: &Rc<Statement>, is_reset: bool) -> Res<'h, ()> {
        let raw = statement.raw;
        // SAFETY: it is null or the database's, and only its borrower runs it.
        let reset = if is_reset { Ok(()) } else { self.call(vm, || _ = unsafe { ffi::sqlite3_reset(raw.get()) }) };
        self.database.take_back(statement).map_or(Ok(()), |unwanted| self.finalize(vm, unwanted)).and(reset)
    }

    /// Runs a statement up to its next row. Only its first step can be repeated, as no row has then been seen.
    pub fn step(&self, vm: &mut Vm<'h>, raw: Raw<ffi::sqlite3_stmt>, is_first: bool) -> Res<'h, Progress> {
        let (database, mut changes, mut bytes) = (self.raw(), 0, 0);
        // SAFETY: both are open, and the last call only writes the two numbers.
        let mut step = || unsafe {
            let code = if raw.get().is_null() { ffi::SQLITE_DONE } else { ffi::sqlite3_step(raw.get()) };
            if code == ffi::SQLITE_DONE {
                changes = ffi::sqlite3_changes64(database.get());
                ffi::sqlite3_reset(raw.get());
                ffi::sqlite3_db_status(database.get(), ffi::SQLITE_DBSTATUS_CACHE_USED, &mut bytes, &mut 0, 0);
            }
            code
        };
        let code = if is_first {
            self.run(vm, step)?
        } else {
            self.check_unrestricted(vm)?;
            self.call(vm, &mut step).and_then(|code| self.check(vm, code))?
        };
        if code == ffi::SQLITE_ROW {
            return Ok(Progress::Row);
        }
        self.database.page_bytes.set(bytes as u32 as usize);
        Ok(Progress::Done(changes))
    }

    /// Runs each statement in `script`, and ignores its rows.
    pub fn run_script(&self, vm: &mut Vm<'h>, mut script: &CStr) -> Res<'h, ()> {
        while !script.is_empty() {
            let raw;
            (raw, script) = self.compile(vm, script)?;
            let mut progress = self.step(vm, raw, true);
            while let Ok(Progress::Row) = progress {
                progress = self.step(vm, raw, false);
            }
            let finalized = self.finalize(vm, raw);
            progress.and(finalized)?;
        }
        Ok(())
    }
}
