//! An open database, with its statements and blobs.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use libsqlite3_sys as ffi;
use rustc_hash::FxHashMap;

/// About what SQLite allocates for a connection, and for a statement.
const CONNECTION_BYTES: usize = 96 << 10;
const STATEMENT_BYTES: usize = 4 << 10;

/// One of SQLite's pointers, on its way into a call that gives up the lock.
pub struct Raw<T>(*mut T);

// SAFETY: only the thread that is in a connection's session follows the pointers of that connection.
unsafe impl<T> Send for Raw<T> {}
// SAFETY: likewise.
unsafe impl<T> Sync for Raw<T> {}

impl<T> Clone for Raw<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Raw<T> {}

impl<T> Raw<T> {
    pub const NULL: Self = Self(null_mut());

    pub fn new(pointer: *mut T) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut T {
        self.0
    }

    /// The place for a call to write a new pointer.
    pub fn place(&mut self) -> &mut *mut T {
        &mut self.0
    }
}

/// A number that no statement, blob or callable has had. It is never zero.
pub fn new_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

/// A compiled statement.
pub struct Statement {
    pub number: u64,
    /// Null if the text is only comments.
    pub raw: Raw<ffi::sqlite3_stmt>,
    pub sql: Rc<[u8]>,
    /// The name of each placeholder, with its first character, if it has one.
    pub placeholders: Vec<Option<String>>,
    /// It inserts, updates or deletes rows.
    pub changes_rows: bool,
    pub is_readonly: bool,
    /// When a cursor gave it back; nothing while one has it.
    idle_since: Cell<Option<u64>>,
}

/// `sql` from its first word on.
pub fn skip_comments(mut sql: &[u8]) -> &[u8] {
    let after = |text: &[u8], end: &[u8]| memchr::memmem::find(text, end).map_or(text.len(), |at| at + end.len());
    loop {
        sql = match sql.trim_ascii_start() {
            [b'-', b'-', rest @ ..] => &rest[after(rest, b"\n")..],
            [b'/', b'*', rest @ ..] => &rest[after(rest, b"*/")..],
            rest => return rest,
        };
    }
}

impl Statement {
    /// # Safety
    /// `raw` is null, or what SQLite has just made of `sql`.
    pub unsafe fn new(raw: Raw<ffi::sqlite3_stmt>, sql: Rc<[u8]>) -> Self {
        let text = skip_comments(&sql);
        let starts_with =
            |word: &str| text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
        let changes_rows = ["insert", "update", "delete", "replace"].into_iter().any(starts_with);
        // SAFETY: these calls accept null. A name is null or a C string.
        let (placeholders, is_readonly) = unsafe {
            let name = |index| ffi::sqlite3_bind_parameter_name(raw.get(), index).as_ref().map(|it| CStr::from_ptr(it));
            let names = (1..=ffi::sqlite3_bind_parameter_count(raw.get())).map(name);
            (
                names.map(|name| Some(name?.to_string_lossy().into())).collect(),
                ffi::sqlite3_stmt_readonly(raw.get()) != 0,
            )
        };
        Self { number: new_number(), raw, sql, placeholders, changes_rows, is_readonly, idle_since: None.into() }
    }
}

/// All that has to be freed in order to close a database.
pub struct Remains(Raw<ffi::sqlite3>, Vec<Raw<ffi::sqlite3_stmt>>, Vec<Raw<ffi::sqlite3_blob>>);

impl Remains {
    pub fn free(self) {
        // SAFETY: the database has given these up, and each call accepts null.
        unsafe {
            self.1.into_iter().for_each(|statement| _ = ffi::sqlite3_finalize(statement.get()));
            self.2.into_iter().for_each(|blob| _ = ffi::sqlite3_blob_close(blob.get()));
            ffi::sqlite3_close(self.0.get());
        }
    }
}

/// What a connection owns outside the heap.
pub struct Database {
    raw: Cell<Raw<ffi::sqlite3>>,
    statements: RefCell<FxHashMap<u64, Rc<Statement>>>,
    /// The statements that are worth keeping, by their text.
    cache: RefCell<FxHashMap<Rc<[u8]>, Rc<Statement>>>,
    capacity: usize,
    /// It orders the idle statements.
    clock: Cell<u64>,
    pub blobs: RefCell<FxHashMap<u64, Raw<ffi::sqlite3_blob>>>,
    /// What its pages took when a statement last ended. Those of a database in memory are all there is of it.
    pub page_bytes: Cell<usize>,
    /// How many sessions are open, one within another, and on which thread.
    pub depth: Cell<usize>,
    pub user: Cell<u64>,
    /// SQLite is in the middle of something during which no statement may run.
    pub is_restricted: Cell<bool>,
}

impl Drop for Database {
    fn drop(&mut self) {
        self.give_up().free();
    }
}

impl Database {
    /// Takes over `raw`, and will keep up to `capacity` statements compiled.
    pub fn new(raw: Raw<ffi::sqlite3>, capacity: usize) -> Self {
        let (statements, cache, clock, blobs, page_bytes, depth, user, is_restricted) = Default::default();
        Self { raw: raw.into(), statements, cache, capacity, clock, blobs, page_bytes, depth, user, is_restricted }
    }

    pub fn raw(&self) -> Raw<ffi::sqlite3> {
        self.raw.get()
    }

    pub fn bytes(&self) -> usize {
        CONNECTION_BYTES + self.page_bytes.get() + STATEMENT_BYTES * self.statements.borrow().len()
    }

    pub fn give_up(&self) -> Remains {
        self.cache.take();
        let statements = self.statements.take().into_values().map(|statement| statement.raw).collect();
        Remains(self.raw.replace(Raw::NULL), statements, self.blobs.take().into_values().collect())
    }

    pub fn statement(&self, number: u64) -> Option<Rc<Statement>> {
        self.statements.borrow().get(&number).cloned()
    }

    /// Lends out the statement for `sql`, if that is compiled and idle.
    pub fn lend_cached(&self, sql: &[u8]) -> Option<Rc<Statement>> {
        self.cache.borrow().get(sql).filter(|statement| statement.idle_since.take().is_some()).cloned()
    }

    /// Lends out a new statement.
    pub fn lend(&self, statement: Statement) -> Rc<Statement> {
        let statement = Rc::new(statement);
        self.statements.borrow_mut().insert(statement.number, Rc::clone(&statement));
        statement
    }

    /// Takes back a statement that has been reset. Returns one that is now to be finalized.
    pub fn take_back(&self, statement: &Rc<Statement>) -> Option<Raw<ffi::sqlite3_stmt>> {
        let mut cache = self.cache.borrow_mut();
        statement.idle_since.set(Some(self.clock.replace(self.clock.get() + 1)));
        let unwanted = match cache.get(&statement.sql) {
            Some(cached) if Rc::ptr_eq(cached, statement) => return None,
            // A cursor that has been dropped may keep that one for long.
            Some(_) => cache.insert(Rc::clone(&statement.sql), Rc::clone(statement))?,
            None => {
                cache.insert(Rc::clone(&statement.sql), Rc::clone(statement));
                let excess = (cache.len() > self.capacity).then(|| cache.values())?;
                let oldest = Rc::clone(excess.min_by_key(|cached| cached.idle_since.get().unwrap_or(u64::MAX))?);
                cache.remove(&oldest.sql)?
            }
        };
        unwanted.idle_since.get()?;
        self.statements.borrow_mut().remove(&unwanted.number).map(|statement| statement.raw)
    }
}
