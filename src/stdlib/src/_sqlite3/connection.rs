//! `Connection`: opening and closing, transactions and settings.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int};
use std::rc::Rc;

use libsqlite3_sys as ffi;
use tenure_gc::External;

use super::cursor::{CURSOR, Cursor};
use super::database::Database;
use super::errors::PROGRAMMING;
use super::session::{self, Session};
use super::{blob, callbacks, copying, errors};
use crate::support::descriptor::{FsPath, fspath};
use crate::support::system::{Constants, constants};
use crate::support::{CText, warn_unclosed};
use tenure_runtime::object::{FromArg, Signature, Site, optional_arg};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::{Guarded, Mutex};

pub static CONNECTION: TypeSpec = TypeSpec::new::<Connection>("sqlite3.Connection")
    .doc("A connection to an SQLite database.")
    .subclassable()
    .defs(&[&METHODS, &errors::ATTRIBUTES, &callbacks::METHODS, &copying::METHODS, &blob::OPEN]);

/// The values of `autocommit`.
pub const LEGACY: i32 = -1;
const DISABLED: i32 = 0;
const ENABLED: i32 = 1;
/// The values of `isolation_level` but `None`, and how each begins a transaction.
const LEVELS: [(&str, &CStr); 4] = [
    ("", c"BEGIN "),
    ("DEFERRED", c"BEGIN DEFERRED"),
    ("IMMEDIATE", c"BEGIN IMMEDIATE"),
    ("EXCLUSIVE", c"BEGIN EXCLUSIVE"),
];
const DEFAULT_TIMEOUT: f64 = 5.0;
const DEFAULT_CACHED_STATEMENTS: i32 = 128;
/// The options that are on or off. Others take other arguments.
pub const OPTIONS: Constants = constants!(ffi:
    SQLITE_DBCONFIG_DEFENSIVE SQLITE_DBCONFIG_DQS_DDL SQLITE_DBCONFIG_DQS_DML SQLITE_DBCONFIG_ENABLE_FKEY
    SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION SQLITE_DBCONFIG_ENABLE_QPSG
    SQLITE_DBCONFIG_ENABLE_TRIGGER SQLITE_DBCONFIG_ENABLE_VIEW SQLITE_DBCONFIG_LEGACY_ALTER_TABLE
    SQLITE_DBCONFIG_LEGACY_FILE_FORMAT SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE SQLITE_DBCONFIG_RESET_DATABASE
    SQLITE_DBCONFIG_TRIGGER_EQP SQLITE_DBCONFIG_TRUSTED_SCHEMA SQLITE_DBCONFIG_WRITABLE_SCHEMA
);
#[rustfmt::skip]
const OPENING: Signature = Signature {
    function: "Connection",
    names: &[
        "database", "timeout", "detect_types", "isolation_level", "check_same_thread", "factory", "cached_statements",
        "uri", "autocommit",
    ],
    required: 1, first_keyword: 0, positional: 8, more_positional: false, more_keywords: false,
};

layout! {
    /// A `Connection`.
    pub struct Connection<'h> {
        plain: {
            /// Nothing once it is closed.
            opened: External<RefCell<Option<Rc<Database>>>>,
            turn: Mutex,
            /// The only thread that may use it, or zero.
            creator: Cell<u64>,
            mode: Cell<i32>,
            pub detection: Cell<i32>,
            /// An index of `LEVELS`, or past them for `None`.
            level: Cell<u8>,
            is_initialized: Cell<bool>,
        },
        refs: {
            row_maker,
            text_maker,
            /// A dict of the callables and aggregates that SQLite knows by number.
            numbered,
        },
    }
}

impl<'h> Guarded<'h> for Connection<'h> {
    fn mutex(&self) -> &Mutex {
        &self.turn
    }
}

fn read_level<'h>(vm: &mut Vm<'h>, level: &Obj<'h>) -> Res<'h, u8> {
    if level.is_none() {
        return Ok(LEVELS.len() as u8);
    } else if !level.is::<Str>() {
        return Err(vm.type_error("isolation_level must be str or None"));
    }
    let CText(name) = CText::new(vm, level)?;
    let level = LEVELS.iter().position(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name.as_bytes()));
    level
        .map(|level| level as u8)
        .ok_or_else(|| vm.value_error("isolation_level string must be '', 'DEFERRED', 'IMMEDIATE', or 'EXCLUSIVE'"))
}

fn read_mode<'h>(vm: &Vm<'h>, mode: &Obj<'h>) -> Res<'h, i32> {
    match mode.peek(vm).value().as_bool() {
        Some(is_on) => Ok(is_on.into()),
        None if mode.as_int() == Some(LEGACY.into()) => Ok(LEGACY),
        None => Err(vm.value_error("autocommit must be True, False, or sqlite3.LEGACY_TRANSACTION_CONTROL")),
    }
}

/// The value for an attribute that cannot be deleted.
pub fn kept<'a, 'h>(vm: &Vm<'h>, name: &str, value: Option<&'a Obj<'h>>) -> Res<'h, &'a Obj<'h>> {
    value.ok_or_else(|| vm.error(Builtin::AttributeError, format!("cannot delete {name} attribute")))
}

impl<'h> Session<'_, 'h> {
    /// Before a statement that changes rows: begins a transaction, if that is left to us.
    pub fn begin_implicitly(&self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let this = self.connection.get(vm);
        match LEVELS.get(usize::from(this.level.get())) {
            Some((_, begin)) if this.mode.get() == LEGACY && !self.is_in_transaction() => self.run_script(vm, begin),
            _ => Ok(()),
        }
    }

    /// Before a script: commits, if that is left to us.
    pub fn commit_implicitly(&self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        if self.connection.get(vm).mode.get() == LEGACY { self.end_transaction(vm, c"COMMIT") } else { Ok(()) }
    }

    fn end_transaction(&self, vm: &mut Vm<'h>, ending: &CStr) -> Res<'h, ()> {
        match self.connection.get(vm).mode.get() {
            DISABLED => self.run_script(vm, ending).and_then(|()| self.run_script(vm, c"BEGIN")),
            LEGACY if self.is_in_transaction() => self.run_script(vm, ending),
            _ => Ok(()),
        }
    }

    /// Switches an option, unless `value` is negative, and returns what it then is.
    fn configure(&self, vm: &mut Vm<'h>, option: i32, value: c_int) -> Res<'h, bool> {
        if !OPTIONS.values.contains(&option.into()) {
            return Err(vm.value_error(format!("unknown config 'op': {option}")));
        }
        let mut current: c_int = 0;
        // SAFETY: it is open, and each of these options takes a number and a place for one.
        self.check(vm, unsafe { ffi::sqlite3_db_config(self.raw().get(), option, value, &raw mut current) })?;
        Ok(current != 0)
    }
}

impl<'h> Connection<'h> {
    fn slot(&self) -> &RefCell<Option<Rc<Database>>> {
        self.opened.get().expect("attached on creation")
    }

    pub fn is_open(&self) -> bool {
        self.slot().borrow().is_some()
    }

    fn check_initialized(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        if this.get(vm).is_initialized.get() {
            Ok(())
        } else {
            Err(PROGRAMMING.raise(vm, "Base Connection.__init__ not called."))
        }
    }

    /// An error unless it is open.
    pub fn database(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Rc<Database>> {
        Self::check_initialized(vm, this)?;
        let database = this.get(vm).slot().borrow().clone();
        database.ok_or_else(|| PROGRAMMING.raise(vm, "Cannot operate on a closed database."))
    }

    pub fn check_thread(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let (creator, current) = (this.get(vm).creator.get(), vm.thread.ident());
        if creator == 0 || creator == current {
            return Ok(());
        }
        let complaint = format!(
            "SQLite objects created in a thread can only be used in that same thread. The object was created in thread \
            id {creator} and this is thread id {current}."
        );
        Err(PROGRAMMING.raise(vm, complaint))
    }

    pub fn check_usable(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Self::check_thread(vm, this).and_then(|()| Self::database(vm, this)).map(drop)
    }

    pub fn recharge(&self, vm: &Vm<'h>) {
        vm.recharge(&self.opened, self.slot().borrow().as_deref().map_or(0, Database::bytes));
    }

    /// Closes the database, if it is open, from any thread.
    fn shut(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        if !this.get(vm).is_open() {
            return Ok(());
        }
        Session::enter(vm, this, |vm, session| {
            if session.database.depth.get() > 1 {
                return Err(PROGRAMMING.raise(vm, "Cannot close a database from one of its own callbacks."));
            }
            let is_ours = this.get(vm).mode.get() == DISABLED && session.is_in_transaction();
            let rolled_back = if is_ours { session.run_script(vm, c"ROLLBACK") } else { Ok(()) };
            this.get(vm).slot().take();
            let remains = session.database.give_up();
            let freed = session.call(vm, || remains.free());
            this.get(vm).numbered().expect::<Dict>().clear(vm);
            rolled_back.and(freed)
        })
    }

    /// A cursor that `action` has been done with.
    fn with_cursor(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        action: impl FnOnce(&mut Vm<'h>, &Obj<'h, Cursor<'h>>) -> Res<'h>,
    ) -> Res<'h> {
        let cursor = Self::cursor(vm, this, None)?;
        action(vm, &cursor)
    }
}

#[natives(METHODS)]
impl<'h> Connection<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(cls, 0)?;
        vm.attach(this.get(vm), &this.get(vm).opened, None.into(), 0);
        this.get(vm).numbered().set(vm, vm.alloc_part::<Dict>()?);
        Ok(this)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let [path, timeout, detection, level, is_confined, _, capacity, is_uri, mode] = args.bind(vm, &OPENING)?;
        super::check_positional(vm, "_sqlite3.Connection", args)?;
        let site = |parameter| Site { function: OPENING.function, parameter };
        let path = fspath(vm, path.expect("binding checks for it")).and_then(|path| FsPath::new(vm, path))?;
        let timeout = optional_arg(vm, timeout, &site("timeout"))?.unwrap_or(DEFAULT_TIMEOUT);
        let detection = optional_arg(vm, detection, &site("detect_types"))?.unwrap_or(0);
        let capacity = optional_arg(vm, capacity, &site("cached_statements"))?.unwrap_or(DEFAULT_CACHED_STATEMENTS);
        let [is_confined, is_uri] = [is_confined, is_uri].map(|flag| flag.map(|flag| vm.is_true(flag)).transpose());
        let (is_confined, is_uri) = (is_confined? != Some(false), is_uri? == Some(true));
        let level = level.map_or(Ok(0), |level| read_level(vm, level))?;
        let mode = mode.map_or(Ok(LEGACY), |mode| read_mode(vm, mode))?;

        Self::shut(vm, this)?;
        this.get(vm).is_initialized.set(false);
        path.flush_dropped(vm, &Nullable(None))?;
        let database = session::open(vm, &path.bytes, is_uri, capacity.max(0) as usize)?;
        let view = this.get(vm);
        if view.is_open() {
            return Err(PROGRAMMING.raise(vm, "The connection was opened twice at once."));
        }
        view.slot().replace(Some(Rc::new(database)));
        view.is_initialized.set(true);
        view.creator.set(if is_confined { vm.thread.ident() } else { 0 });
        view.level.set(level);
        view.mode.set(mode);
        view.detection.set(detection);
        view.row_maker().clear(vm);
        view.text_maker().set(vm, vm.class(Builtin::Str));
        Session::enter(vm, this, |vm, session| {
            // SAFETY: it is open.
            unsafe { ffi::sqlite3_busy_timeout(session.raw().get(), (timeout * 1000.0) as c_int) };
            callbacks::watch_for_interrupts(session);
            // The crate that builds SQLite has them on by default, unlike SQLite itself.
            session.configure(vm, ffi::SQLITE_DBCONFIG_ENABLE_FKEY, 0)?;
            if mode == DISABLED { session.run_script(vm, c"BEGIN") } else { Ok(()) }
        })
    }

    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let warned = if this.get(vm).is_open() { warn_unclosed(vm, "database in ", this) } else { Ok(()) };
        Self::shut(vm, this).and(warned)
    }

    /// Compiles a statement, and keeps it for later.
    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, sql: &Obj<'h>) -> Res<'h, ()> {
        Session::checked(vm, this, |vm, session| {
            let sql = FromArg::from_arg(vm, sql, &Site { function: "Connection", parameter: "sql" })?;
            session.prepare(vm, sql).and_then(|statement| session.give_back(vm, &statement, true))
        })
    }

    /// Closes the database. A transaction that is open is lost.
    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Self::check_thread(vm, this)?;
        Self::check_initialized(vm, this)?;
        Self::shut(vm, this)
    }

    /// A new cursor, which the factory makes from this connection.
    fn cursor(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] factory: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Cursor<'h>>> {
        Self::check_usable(vm, this)?;
        let cursor = match factory.filter(|factory| !factory.same(vm.class(&CURSOR))) {
            None => Cursor::plain(vm, this)?,
            Some(factory) => (vm.call(factory, &[this])?.downcast()).map_err(|other| {
                vm.type_error(format!("factory must return a cursor, not {}", vm.type_name(&other)))
            })?,
        };
        if let Some(row_factory) = this.get(vm).row_maker().filled().filter(|factory| !factory.is_none()) {
            cursor.get(vm).row_maker().set(vm, row_factory);
        }
        Ok(cursor)
    }

    /// Runs a statement with a new cursor, and returns that.
    fn execute(vm: &mut Vm<'h>, this: &Obj<'h, Self>, sql: &Obj<'h, Str<'h>>, parameters: Option<&Obj<'h>>) -> Res<'h> {
        Self::with_cursor(vm, this, |vm, cursor| Cursor::execute(vm, cursor, sql, parameters))
    }

    /// Runs a statement for each set of parameters with a new cursor, and returns that.
    fn executemany(vm: &mut Vm<'h>, this: &Obj<'h, Self>, sql: &Obj<'h, Str<'h>>, parameters: &Obj<'h>) -> Res<'h> {
        Self::with_cursor(vm, this, |vm, cursor| Cursor::executemany(vm, cursor, sql, parameters))
    }

    /// Runs several statements with a new cursor, and returns that.
    fn executescript(vm: &mut Vm<'h>, this: &Obj<'h, Self>, sql_script: CText) -> Res<'h> {
        Self::with_cursor(vm, this, |vm, cursor| Cursor::executescript(vm, cursor, sql_script))
    }

    fn commit(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Session::checked(vm, this, |vm, session| session.end_transaction(vm, c"COMMIT"))
    }

    fn rollback(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Session::checked(vm, this, |vm, session| session.end_transaction(vm, c"ROLLBACK"))
    }

    fn __enter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::database(vm, this).map(|_| vm.root(this))
    }

    /// Commits, or rolls back if that or the block has failed. The database stays open.
    fn __exit__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        r#type: &Obj<'h>,
        _value: &Obj<'h>,
        _traceback: &Obj<'h>,
    ) -> Res<'h, bool> {
        if !r#type.is_none() {
            Self::rollback(vm, this)?;
        } else if let Err(failure) = Self::commit(vm, this) {
            return Err(match Self::rollback(vm, this) {
                Ok(()) => failure,
                Err(second) => second.caused_by(vm, failure),
            });
        }
        Ok(false)
    }

    /// Stops the statements that are running. Any thread may call it.
    fn interrupt(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let raw = Self::database(vm, this)?.raw();
        // SAFETY: it only sets an atomic flag, and a connection gives up its database before it closes that.
        unsafe { ffi::sqlite3_interrupt(raw.get()) };
        Ok(())
    }

    /// An iterator of the statements that would rebuild the database, or those of its objects that match a pattern.
    fn iterdump(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw_only] filter: Nullable<&Obj<'h>>) -> Res<'h> {
        Self::database(vm, this)?;
        let dump = vm.import("sqlite3.dump").and_then(|module| vm.get_attr(&module, vm.name("_iterdump")))?;
        vm.call_keywords(&dump, &[this], &[("filter", filter.0.unwrap_or(&Handle::none()))])
    }

    pub fn getlimit(vm: &mut Vm<'h>, this: &Obj<'h, Self>, category: i32) -> Res<'h, i32> {
        Self::setlimit(vm, this, category, -1)
    }

    /// Changes one of SQLite's limits, unless the value is negative, and returns what it was.
    fn setlimit(vm: &mut Vm<'h>, this: &Obj<'h, Self>, category: i32, limit: i32) -> Res<'h, i32> {
        // SAFETY: it is open.
        let exchange = |session: &Session| unsafe { ffi::sqlite3_limit(session.raw().get(), category, limit) };
        match Session::checked(vm, this, |_, session| Ok(exchange(session)))? {
            ..0 => Err(PROGRAMMING.raise(vm, "'category' is out of bounds")),
            old => Ok(old),
        }
    }

    /// Whether one of SQLite's options is on.
    fn getconfig(vm: &mut Vm<'h>, this: &Obj<'h, Self>, op: i32) -> Res<'h, bool> {
        Session::checked(vm, this, |vm, session| session.configure(vm, op, -1))
    }

    fn setconfig(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        op: i32,
        #[default = "True"] enable: Option<bool>,
    ) -> Res<'h, ()> {
        Session::checked(vm, this, |vm, session| session.configure(vm, op, (enable != Some(false)).into())).map(drop)
    }

    #[getter]
    fn in_transaction(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        Session::enter(vm, this, |_, session| Ok(session.is_in_transaction()))
    }

    #[getter]
    fn total_changes(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        // SAFETY: it is open.
        Session::enter(vm, this, |_, session| Ok(unsafe { ffi::sqlite3_total_changes64(session.raw().get()) }))
    }

    #[getter]
    fn isolation_level(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<&'static str>> {
        Self::database(vm, this).map(|_| LEVELS.get(usize::from(this.get(vm).level.get())).map(|(name, _)| *name))
    }

    #[setter]
    fn set_isolation_level(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let value = value.ok_or_else(|| vm.error(Builtin::AttributeError, "cannot delete attribute"))?;
        let level = read_level(vm, value)?;
        this.get(vm).level.set(level);
        if value.is_none() { Self::commit(vm, this) } else { Ok(()) }
    }

    #[getter]
    fn autocommit(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::check_usable(vm, this)?;
        Ok(match this.get(vm).mode.get() {
            LEGACY => Handle::small(LEGACY),
            mode => Handle::bool(mode == ENABLED),
        })
    }

    #[setter]
    fn set_autocommit(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let mode = read_mode(vm, kept(vm, "autocommit", value)?)?;
        Session::checked(vm, this, |vm, session| {
            this.get(vm).mode.set(mode);
            match (mode, session.is_in_transaction()) {
                (ENABLED, true) => session.run_script(vm, c"COMMIT"),
                (DISABLED, false) => session.run_script(vm, c"BEGIN"),
                _ => Ok(()),
            }
        })
    }

    #[getter]
    fn row_factory(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.row_maker().root(vm)
    }

    #[setter]
    fn set_row_factory(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        kept(vm, "row_factory", value).map(|value| self.row_maker().set(vm, value))
    }

    #[getter]
    fn text_factory(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.text_maker().root(vm)
    }

    #[setter]
    fn set_text_factory(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        kept(vm, "text_factory", value).map(|value| self.text_maker().set(vm, value))
    }
}
