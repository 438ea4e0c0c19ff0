//! `_sqlite3`, over SQLite.
//!
//! All that SQLite has for a connection belongs to its [`Database`](database::Database). Cursors and blobs know their
//! statements and handles only by number, and SQLite knows callables only by number. So closing a connection frees
//! everything at once, under any collector, and nothing outside the heap keeps an object alive.
#![expect(unsafe_code, reason = "SQLite is C")]

mod blob;
mod callbacks;
mod connection;
mod copying;
mod cursor;
mod database;
mod errors;
mod parameters;
mod row;
mod session;
mod values;

use libsqlite3_sys as ffi;

use crate::support::CText;
use crate::support::system::{Constants, c_bytes, constants};
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

static PREPARE_PROTOCOL: TypeSpec = TypeSpec::new::<Protocol>("sqlite3.PrepareProtocol")
    .doc("The protocol to which objects adapt themselves, so that SQLite can store them.")
    .defs(&[&PROTOCOL_METHODS]);

const TYPES: &[&TypeSpec] = &[&connection::CONNECTION, &cursor::CURSOR, &row::ROW, &blob::BLOB, &PREPARE_PROTOCOL];
const PARSE_DECLTYPES: i32 = 1;
const PARSE_COLNAMES: i32 = 2;
/// The place of `factory` among the parameters of `connect`.
const FACTORY: usize = 5;
/// Threads may share connections and cursors.
const THREAD_SAFETY: i32 = 3;
const CONSTANTS: Constants = constants!(ffi:
    SQLITE_DENY SQLITE_IGNORE SQLITE_ALTER_TABLE SQLITE_ANALYZE SQLITE_ATTACH SQLITE_CREATE_INDEX SQLITE_CREATE_TABLE
    SQLITE_CREATE_TEMP_INDEX SQLITE_CREATE_TEMP_TABLE SQLITE_CREATE_TEMP_TRIGGER SQLITE_CREATE_TEMP_VIEW
    SQLITE_CREATE_TRIGGER SQLITE_CREATE_VIEW SQLITE_CREATE_VTABLE SQLITE_DELETE SQLITE_DETACH SQLITE_DROP_INDEX
    SQLITE_DROP_TABLE SQLITE_DROP_TEMP_INDEX SQLITE_DROP_TEMP_TABLE SQLITE_DROP_TEMP_TRIGGER SQLITE_DROP_TEMP_VIEW
    SQLITE_DROP_TRIGGER SQLITE_DROP_VIEW SQLITE_DROP_VTABLE SQLITE_FUNCTION SQLITE_INSERT SQLITE_PRAGMA SQLITE_READ
    SQLITE_RECURSIVE SQLITE_REINDEX SQLITE_SAVEPOINT SQLITE_SELECT SQLITE_TRANSACTION SQLITE_UPDATE
    SQLITE_LIMIT_ATTACHED SQLITE_LIMIT_COLUMN SQLITE_LIMIT_COMPOUND_SELECT SQLITE_LIMIT_EXPR_DEPTH
    SQLITE_LIMIT_FUNCTION_ARG SQLITE_LIMIT_LENGTH SQLITE_LIMIT_LIKE_PATTERN_LENGTH SQLITE_LIMIT_SQL_LENGTH
    SQLITE_LIMIT_TRIGGER_DEPTH SQLITE_LIMIT_VARIABLE_NUMBER SQLITE_LIMIT_VDBE_OP SQLITE_LIMIT_WORKER_THREADS
);

pub static MODULE: NativeModule = NativeModule::new("_sqlite3", initialize).state::<Registry>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(TYPES)?;
    errors::define(vm, module)?;
    [CONSTANTS, errors::CODES, connection::OPTIONS].iter().try_for_each(|constants| constants.add_to(vm, module))?;
    if vm.state::<Registry>().tables.is_none() {
        vm.state_mut::<Registry>().tables = Some([vm.new_dict()?, vm.new_dict()?]);
    }
    // SAFETY: it returns a static C string.
    let version = String::from_utf8_lossy(&unsafe { c_bytes(ffi::sqlite3_libversion()) }).into_owned();
    let numbers = [
        ("PARSE_DECLTYPES", PARSE_DECLTYPES),
        ("PARSE_COLNAMES", PARSE_COLNAMES),
        ("LEGACY_TRANSACTION_CONTROL", connection::LEGACY),
        ("threadsafety", THREAD_SAFETY),
    ];
    let module = module.get(vm);
    numbers.into_iter().try_for_each(|(name, number)| module.add(vm, name, number))?;
    module.add(vm, "sqlite_version", version)?;
    module.add(vm, "adapters", adapters(vm))?;
    module.add(vm, "converters", converters(vm))?;
    module.add_types(vm, TYPES)?;
    module.add_functions(vm, FUNCTIONS)
}

/// Names the [`Settings`] of an interpreter.
struct Registry;

impl ModuleState for Registry {
    type Data<'h> = Settings<'h>;
}

#[derive(Default)]
struct Settings<'h> {
    /// The adapters by class and protocol, and the converters by the name of a column's type.
    tables: Option<[Handle<'h, Dict<'h>>; 2]>,
    /// There is an adapter for a type that SQLite could store as it is.
    adapts_plain_types: bool,
    reports_callback_errors: bool,
}

fn adapters<'h>(vm: &Vm<'h>) -> Handle<'h, Dict<'h>> {
    vm.state::<Registry>().tables.as_ref().expect("the module has been imported")[0].clone()
}

fn converters<'h>(vm: &Vm<'h>) -> Handle<'h, Dict<'h>> {
    vm.state::<Registry>().tables.as_ref().expect("the module has been imported")[1].clone()
}

/// Warns that `function` will soon take only its first argument by position.
fn check_positional<'h>(vm: &mut Vm<'h>, function: &str, args: Args<'_, 'h>) -> Res<'h, ()> {
    if args.positional().len() < 2 {
        return Ok(());
    }
    let message = format!(
        "Passing more than 1 positional argument to {function}() is deprecated. Parameters 'timeout', 'detect_types', \
        'isolation_level', 'check_same_thread', 'factory', 'cached_statements' and 'uri' will become keyword-only \
        parameters in Python 3.15."
    );
    vm.warn(Builtin::DeprecationWarning, message)
}

layout! {
    /// An instance of `PrepareProtocol`. Only the class has a use.
    pub struct Protocol<'h> {}
}

#[natives(PROTOCOL_METHODS)]
impl<'h> Protocol<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Opens a database. The arguments are those of Connection, or of the `factory` among them.
    fn connect(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        check_positional(vm, "sqlite3.connect", args)?;
        let by_keyword = args.keywords(vm).find(|(name, _)| name.as_bytes() == b"factory").map(|(_, value)| value);
        let factory = args.positional().get(FACTORY).or(by_keyword);
        vm.call_args(factory.unwrap_or(vm.class(&connection::CONNECTION)), args)
    }

    /// Whether the text ends with a whole statement.
    fn complete_statement(_vm: &Vm<'h>, #[kw] statement: CText) -> bool {
        // SAFETY: it only reads the string.
        unsafe { ffi::sqlite3_complete(statement.0.as_ptr()) != 0 }
    }

    /// Has instances of a class turned into what SQLite can store.
    fn register_adapter(vm: &mut Vm<'h>, r#type: &Obj<'h>, adapter: &Obj<'h>) -> Res<'h, ()> {
        if values::PLAIN_TYPES.iter().any(|&plain| r#type.same(vm.class(plain))) {
            vm.state_mut::<Registry>().adapts_plain_types = true;
        }
        vm.dict_set(&adapters(vm), &*vm.new_tuple([r#type, vm.class(&PREPARE_PROTOCOL)])?, adapter)
    }

    /// Has the bytes in columns of a type turned into other objects.
    fn register_converter(vm: &mut Vm<'h>, typename: &Obj<'h, Str<'h>>, converter: &Obj<'h>) -> Res<'h, ()> {
        let name = vm.call_method(typename, "upper", &[])?;
        vm.dict_set(&converters(vm), &name, converter)
    }

    /// Says whether exceptions in callbacks go to `sys.unraisablehook`.
    fn enable_callback_tracebacks(vm: &mut Vm<'h>, enable: i32) {
        vm.state_mut::<Registry>().reports_callback_errors = enable != 0;
    }

    /// An object adapted to a protocol, or else the alternative.
    fn adapt(vm: &mut Vm<'h>, obj: &Obj<'h>, proto: Option<&Obj<'h>>, alt: Option<&Obj<'h>>) -> Res<'h> {
        let adapted = values::adapt(vm, obj, proto.unwrap_or(vm.class(&PREPARE_PROTOCOL)))?;
        adapted.or(alt.map(|alt| alt.own(vm))).ok_or_else(|| errors::PROGRAMMING.raise(vm, "can't adapt"))
    }
}
