//! The exceptions of the DB-API, and which of them each of SQLite's codes becomes.

use libsqlite3_sys as ffi;
use tenure_gc::OutOfMemory;

use crate::support::Failure;
use crate::support::system::{Constants, c_bytes, constants};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const fn failure(name: &'static str) -> Failure {
    Failure { module: "_sqlite3", name }
}

const WARNING: Failure = failure("Warning");
const ERROR: Failure = failure("Error");
const INTERFACE: Failure = failure("InterfaceError");
const DATABASE: Failure = failure("DatabaseError");
const INTERNAL: Failure = failure("InternalError");
const INTEGRITY: Failure = failure("IntegrityError");
const NOT_SUPPORTED: Failure = failure("NotSupportedError");
pub const OPERATIONAL: Failure = failure("OperationalError");
pub const PROGRAMMING: Failure = failure("ProgrammingError");
pub const DATA: Failure = failure("DataError");

pub const CODES: Constants = constants!(ffi:
    SQLITE_OK SQLITE_ERROR SQLITE_INTERNAL SQLITE_PERM SQLITE_ABORT SQLITE_BUSY SQLITE_LOCKED SQLITE_NOMEM
    SQLITE_READONLY SQLITE_INTERRUPT SQLITE_IOERR SQLITE_CORRUPT SQLITE_NOTFOUND SQLITE_FULL SQLITE_CANTOPEN
    SQLITE_PROTOCOL SQLITE_EMPTY SQLITE_SCHEMA SQLITE_TOOBIG SQLITE_CONSTRAINT SQLITE_MISMATCH SQLITE_MISUSE
    SQLITE_NOLFS SQLITE_AUTH SQLITE_FORMAT SQLITE_RANGE SQLITE_NOTADB SQLITE_NOTICE SQLITE_WARNING SQLITE_ROW SQLITE_DONE
    SQLITE_ABORT_ROLLBACK SQLITE_AUTH_USER SQLITE_BUSY_RECOVERY SQLITE_BUSY_SNAPSHOT SQLITE_BUSY_TIMEOUT
    SQLITE_CANTOPEN_CONVPATH SQLITE_CANTOPEN_DIRTYWAL SQLITE_CANTOPEN_FULLPATH SQLITE_CANTOPEN_ISDIR
    SQLITE_CANTOPEN_NOTEMPDIR SQLITE_CANTOPEN_SYMLINK SQLITE_CONSTRAINT_CHECK SQLITE_CONSTRAINT_COMMITHOOK
    SQLITE_CONSTRAINT_DATATYPE SQLITE_CONSTRAINT_FOREIGNKEY SQLITE_CONSTRAINT_FUNCTION SQLITE_CONSTRAINT_NOTNULL
    SQLITE_CONSTRAINT_PINNED SQLITE_CONSTRAINT_PRIMARYKEY SQLITE_CONSTRAINT_ROWID SQLITE_CONSTRAINT_TRIGGER
    SQLITE_CONSTRAINT_UNIQUE SQLITE_CONSTRAINT_VTAB SQLITE_CORRUPT_INDEX SQLITE_CORRUPT_SEQUENCE SQLITE_CORRUPT_VTAB
    SQLITE_ERROR_MISSING_COLLSEQ SQLITE_ERROR_RETRY SQLITE_ERROR_SNAPSHOT SQLITE_IOERR_ACCESS SQLITE_IOERR_AUTH
    SQLITE_IOERR_BEGIN_ATOMIC SQLITE_IOERR_BLOCKED SQLITE_IOERR_CHECKRESERVEDLOCK SQLITE_IOERR_CLOSE
    SQLITE_IOERR_COMMIT_ATOMIC SQLITE_IOERR_CONVPATH SQLITE_IOERR_CORRUPTFS SQLITE_IOERR_DATA SQLITE_IOERR_DELETE
    SQLITE_IOERR_DELETE_NOENT SQLITE_IOERR_DIR_CLOSE SQLITE_IOERR_DIR_FSYNC SQLITE_IOERR_FSTAT SQLITE_IOERR_FSYNC
    SQLITE_IOERR_GETTEMPPATH SQLITE_IOERR_LOCK SQLITE_IOERR_MMAP SQLITE_IOERR_NOMEM SQLITE_IOERR_RDLOCK
    SQLITE_IOERR_READ SQLITE_IOERR_ROLLBACK_ATOMIC SQLITE_IOERR_SEEK SQLITE_IOERR_SHMLOCK SQLITE_IOERR_SHMMAP
    SQLITE_IOERR_SHMOPEN SQLITE_IOERR_SHMSIZE SQLITE_IOERR_SHORT_READ SQLITE_IOERR_TRUNCATE SQLITE_IOERR_UNLOCK
    SQLITE_IOERR_VNODE SQLITE_IOERR_WRITE SQLITE_LOCKED_SHAREDCACHE SQLITE_LOCKED_VTAB SQLITE_NOTICE_RECOVER_ROLLBACK
    SQLITE_NOTICE_RECOVER_WAL SQLITE_OK_LOAD_PERMANENTLY SQLITE_OK_SYMLINK SQLITE_READONLY_CANTINIT
    SQLITE_READONLY_CANTLOCK SQLITE_READONLY_DBMOVED SQLITE_READONLY_DIRECTORY SQLITE_READONLY_RECOVERY
    SQLITE_READONLY_ROLLBACK SQLITE_WARNING_AUTOINDEX
);

pub fn define<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    [WARNING, ERROR].iter().try_for_each(|failure| failure.define(vm, module, Builtin::Exception, "sqlite3"))?;
    let families = [
        (ERROR, &[INTERFACE, DATABASE][..]),
        (DATABASE, &[INTERNAL, OPERATIONAL, PROGRAMMING, INTEGRITY, DATA, NOT_SUPPORTED]),
    ];
    for (base, failures) in families {
        let base = base.class(vm)?;
        failures.iter().try_for_each(|failure| failure.define_below(vm, module, &base, "sqlite3"))?;
    }
    Ok(())
}

/// Defines the attributes by which a connection shows the exception classes.
macro_rules! attributes {
    ($($function:ident $name:literal)*) => {
        struct Attributes;

        #[natives(ATTRIBUTES)]
        impl<'h> Attributes {$(
            #[getter]
            #[name = $name]
            fn $function(vm: &mut Vm<'h>, _this: &Obj<'h>) -> Res<'h> {
                failure($name).class(vm)
            }
        )*}
    };
}

attributes! {
    warning "Warning" error "Error" interface "InterfaceError" database "DatabaseError" internal "InternalError"
    integrity "IntegrityError" not_supported "NotSupportedError" operational "OperationalError"
    programming "ProgrammingError" data "DataError"
}

/// What SQLite has said of a failure, copied before its next call can change that.
pub struct Complaint {
    /// The extended code.
    code: i32,
    message: String,
}

impl Complaint {
    /// That for a call on `database` which returned `code`.
    ///
    /// # Safety
    /// `database` is null or open, and no other thread is using it.
    pub unsafe fn of(database: *mut ffi::sqlite3, code: i32) -> Self {
        // SAFETY: the caller's promise. Both texts are C strings.
        let (code, message) = unsafe {
            match ffi::sqlite3_extended_errcode(database) {
                extended if extended & 0xff == code & 0xff => (extended, c_bytes(ffi::sqlite3_errmsg(database))),
                _ => (code, c_bytes(ffi::sqlite3_errstr(code))),
            }
        };
        Self { code, message: String::from_utf8_lossy(&message).into_owned() }
    }

    /// Whether a statement or a transaction that is still open stood in the way.
    pub fn is_of_obstacle(&self) -> bool {
        matches!(self.code & 0xff, ffi::SQLITE_BUSY | ffi::SQLITE_LOCKED)
            || self.message.ends_with("statements in progress")
    }

    #[cold]
    pub fn raise<'h>(self, vm: &mut Vm<'h>) -> Raised<'h> {
        use ffi::*;
        let failure = match self.code & 0xff {
            SQLITE_NOMEM => return OutOfMemory.into(),
            SQLITE_INTERNAL | SQLITE_NOTFOUND => INTERNAL,
            SQLITE_TOOBIG => DATA,
            SQLITE_CONSTRAINT | SQLITE_MISMATCH => INTEGRITY,
            SQLITE_MISUSE | SQLITE_RANGE => INTERFACE,
            SQLITE_ERROR | SQLITE_PERM | SQLITE_ABORT | SQLITE_BUSY | SQLITE_LOCKED | SQLITE_READONLY
            | SQLITE_INTERRUPT | SQLITE_IOERR | SQLITE_FULL | SQLITE_CANTOPEN | SQLITE_PROTOCOL | SQLITE_EMPTY
            | SQLITE_SCHEMA => OPERATIONAL,
            _ => DATABASE,
        };
        let name = CODES.iter().find(|&(_, code)| code == self.code.into()).map_or("unknown", |(name, _)| name);
        let error = failure.raise(vm, self.message);
        let coded = vm.set_attr(error.exception(), vm.name("sqlite_errorcode"), &Handle::small(self.code));
        coded
            .and_then(|()| vm.set_attr(error.exception(), vm.name("sqlite_errorname"), vm.name(name)))
            .err()
            .unwrap_or(error)
    }
}
