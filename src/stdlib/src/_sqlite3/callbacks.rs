//! What SQLite calls back: functions, aggregates, collations and hooks.
//!
//! SQLite is given the number under which the connection keeps each callable. An exception cannot pass through it, so
//! one becomes an error of the statement, and is shown only on request.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use libsqlite3_sys as ffi;
use smallvec::SmallVec;

use super::Registry;
use super::connection::Connection;
use super::database::{Raw, new_number};
use super::errors::{DATA, PROGRAMMING};
use super::session::{Session, visit};
use super::values::{Datum, bytes_at, storable};
use crate::support::CText;
use tenure_runtime::object::{FromArg, Signature, Site, is_int};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::signals;

/// After so many of its instructions, SQLite lets us look for Ctrl-C.
const INTERRUPT_PERIOD: c_int = 20_000;
/// The keys of the three hooks among the numbered objects.
const AUTHORIZER: i64 = -1;
const PROGRESS: i64 = -2;
const TRACER: i64 = -3;

type Link<'h> = Obj<'h, Connection<'h>>;
type Context = *mut ffi::sqlite3_context;
type Values = *mut *mut ffi::sqlite3_value;

fn table<'h>(vm: &Vm<'h>, connection: &Link<'h>) -> Handle<'h, Dict<'h>> {
    connection.get(vm).numbered().expect::<Dict>().root(vm)
}

/// Keeps `object` under `number`, or nothing if it is `None`.
fn keep<'h>(vm: &mut Vm<'h>, connection: &Link<'h>, number: i64, object: &Obj<'h>) -> Res<'h, ()> {
    let (table, key) = (table(vm, connection), vm.new_int(number)?);
    if object.is_none() { vm.dict_remove(&table, &key).map(drop) } else { vm.dict_set(&table, &key, object) }
}

/// Keeps `object` under a new number, and returns that.
fn enrol<'h>(vm: &mut Vm<'h>, connection: &Link<'h>, object: &Obj<'h>) -> Res<'h, i64> {
    let number = new_number() as i64;
    keep(vm, connection, number, object).map(|()| number)
}

fn kept<'h>(vm: &mut Vm<'h>, connection: &Link<'h>, number: i64) -> Res<'h> {
    Ok(vm.dict_get(&table(vm, connection), &*vm.new_int(number)?)?.unwrap_or(Handle::none()))
}

unsafe extern "C" fn forget(number: *mut c_void) {
    visit(|vm, connection| keep(vm, connection, number.addr() as i64, &Handle::none()));
}

/// Has `work` use the callable with this `number`. Returns nothing if it fails, but for Ctrl-C, which ends the call.
fn call_back<T: Send>(
    number: i64,
    work: impl for<'h> FnOnce(&mut Vm<'h>, &Link<'h>, &Obj<'h>) -> Res<'h, T>,
    on_failure: impl for<'h> FnOnce(&Vm<'h>, &Raised<'h>),
) -> Option<T> {
    visit(|vm, connection| {
        let callable = kept(vm, connection, number)?;
        let error = match work(vm, connection, &callable) {
            Ok(result) => return Ok(Some(result)),
            Err(error) => error,
        };
        on_failure(vm, &error);
        if error.is(vm, Builtin::KeyboardInterrupt) {
            return Err(error);
        } else if vm.state::<Registry>().reports_callback_errors {
            vm.report_unraisable(error, "on sqlite3 callback", &callable);
        }
        Ok(None)
    })?
}

/// One call of a function, or of a method of an aggregate.
#[derive(Clone, Copy)]
struct Call {
    context: Context,
    count: c_int,
    values: Values,
}

impl Call {
    fn apply<'h>(self, vm: &mut Vm<'h>, callable: &Obj<'h>) -> Res<'h> {
        // SAFETY: there are so many values, and they last until the callback returns.
        let datum = |index| unsafe { Datum::read(*self.values.add(index)) };
        let arguments = (0..self.count as usize).map(|index| datum(index)?.to_object(vm));
        let arguments = arguments.collect::<Res<'h, SmallVec<[_; 4]>>>()?;
        vm.call(callable, &arguments.iter().map(|argument| &**argument).collect::<SmallVec<[_; 4]>>())
    }

    fn give<'h>(self, vm: &mut Vm<'h>, result: Handle<'h>) -> Res<'h, ()> {
        let class = vm.class_of(&result);
        let stored = storable(vm, result)?;
        let Some(datum) = stored.as_ref().and_then(|stored| Datum::of(stored.peek(vm))) else {
            let actual = class.get(vm).display_name();
            return Err(
                PROGRAMMING.raise(vm, format!("User-defined functions cannot return '{actual}' values to SQLite"))
            );
        };
        // SAFETY: the callback has not returned.
        unsafe { datum.give(self.context) };
        Ok(())
    }

    /// As [`call_back`]. If `work` fails, so does the statement, with the words that `describe` then gives.
    fn run(
        self,
        work: impl for<'h> FnOnce(&mut Vm<'h>, &Link<'h>, &Obj<'h>) -> Res<'h, ()>,
        describe: impl FnOnce() -> String,
    ) {
        // SAFETY: the callback has not returned, and the message is copied.
        unsafe {
            call_back(ffi::sqlite3_user_data(self.context).addr() as i64, work, |vm, error| {
                if error.is(vm, Builtin::MemoryError) {
                    ffi::sqlite3_result_error_nomem(self.context);
                } else if error.is(vm, Builtin::OverflowError) {
                    ffi::sqlite3_result_error_toobig(self.context);
                } else {
                    let message = describe();
                    ffi::sqlite3_result_error(self.context, message.as_ptr().cast(), message.len() as c_int);
                }
            });
        }
    }

    /// Calls a method of the instance for this group of rows, which is made at its first use.
    fn aggregate(self, method: &'static str) {
        let (is_last, stage) = (method == "finalize", std::cell::Cell::new(("__init__", "raised error")));
        // SAFETY: the room is zeroed at first, aligned, and lasts until the group is done. With no rows there is none.
        let place =
            unsafe { ffi::sqlite3_aggregate_context(self.context, if is_last { 0 } else { 8 }).cast::<i64>().as_mut() };
        let Some(number) = place.filter(|number| !is_last || **number != 0) else { return };
        self.run(
            |vm, connection, class| {
                if *number == 0 {
                    *number = vm.call(class, &[]).and_then(|instance| enrol(vm, connection, &instance))?;
                }
                let instance = kept(vm, connection, *number)?;
                if is_last {
                    keep(vm, connection, *number, &Handle::none())?;
                }
                stage.set((method, "not defined"));
                let bound = vm.get_attr(&instance, vm.name(method))?;
                stage.set((method, "raised error"));
                let result = self.apply(vm, &bound)?;
                if is_last || method == "value" { self.give(vm, result) } else { Ok(()) }
            },
            || format!("user-defined aggregate's '{}' method {}", stage.get().0, stage.get().1),
        );
    }
}

unsafe extern "C" fn function(context: Context, count: c_int, values: Values) {
    let call = Call { context, count, values };
    call.run(
        |vm, _, function| call.apply(vm, function).and_then(|result| call.give(vm, result)),
        || "user-defined function raised exception".into(),
    );
}

unsafe extern "C" fn step(context: Context, count: c_int, values: Values) {
    Call { context, count, values }.aggregate("step");
}

unsafe extern "C" fn inverse(context: Context, count: c_int, values: Values) {
    Call { context, count, values }.aggregate("inverse");
}

unsafe extern "C" fn value(context: Context) {
    Call { context, count: 0, values: null_mut() }.aggregate("value");
}

unsafe extern "C" fn finalize(context: Context) {
    Call { context, count: 0, values: null_mut() }.aggregate("finalize");
}

unsafe extern "C" fn collate(
    number: *mut c_void,
    a_size: c_int,
    a: *const c_void,
    b_size: c_int,
    b: *const c_void,
) -> c_int {
    // SAFETY: each length goes with its text.
    let [a, b] = unsafe { [bytes_at(a.cast(), a_size), bytes_at(b.cast(), b_size)] }.map(Datum::Text);
    let order = call_back(
        number.addr() as i64,
        |vm, _, collation| {
            let (a, b) = (a.to_object(vm)?, b.to_object(vm)?);
            let order = vm.call(collation, &[&a, &b])?;
            vm.to_i64_clamped(&order)
        },
        |_, _| (),
    );
    order.unwrap_or(0).signum() as c_int
}

/// Runs `work` at a point where SQLite could not cope with another statement on the connection.
fn restricted<'h, T>(
    vm: &mut Vm<'h>,
    connection: &Link<'h>,
    work: impl FnOnce(&mut Vm<'h>) -> Res<'h, T>,
) -> Res<'h, T> {
    let database = Connection::database(vm, connection)?;
    let before = database.is_restricted.replace(true);
    let result = work(vm);
    database.is_restricted.set(before);
    result
}

/// The text of a C string, or null for a null pointer.
///
/// # Safety
/// `text` is one or the other, and lasts for `'a`.
unsafe fn c_datum<'a>(text: *const c_char) -> Datum<'a> {
    // SAFETY: the caller's promise.
    if text.is_null() { Datum::Null } else { Datum::Text(unsafe { CStr::from_ptr(text) }.to_bytes()) }
}

unsafe extern "C" fn authorize(
    _: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    database: *const c_char,
    trigger: *const c_char,
) -> c_int {
    // SAFETY: each is null or a C string.
    let details = [first, second, database, trigger].map(|text| unsafe { c_datum(text) });
    let verdict = call_back(
        AUTHORIZER,
        |vm, connection, authorizer| {
            let [first, second, database, trigger] = details.map(|detail| detail.to_object(vm));
            let arguments: [&Obj; 5] = [&Handle::small(action), &*first?, &*second?, &*database?, &*trigger?];
            let verdict = restricted(vm, connection, |vm| vm.call(authorizer, &arguments))?;
            let site = Site { function: "authorizer", parameter: "result" };
            if is_int(&verdict) { i32::from_arg(vm, &verdict, &site) } else { Ok(ffi::SQLITE_DENY) }
        },
        |_, _| (),
    );
    verdict.unwrap_or(ffi::SQLITE_DENY)
}

/// Stops the statement if the program's handler says so, or fails.
unsafe extern "C" fn report_progress(_: *mut c_void) -> c_int {
    let stops = call_back(
        PROGRESS,
        |vm, connection, handler| {
            restricted(vm, connection, |vm| {
                vm.handle_signals()?;
                vm.call(handler, &[]).and_then(|answer| vm.is_true(&answer))
            })
        },
        |_, _| (),
    );
    stops.unwrap_or(true).into()
}

/// Stops the statement if the handler for Ctrl-C raises an exception. Other signals wait for its end.
unsafe extern "C" fn check_interrupt(_: *mut c_void) -> c_int {
    let is_fine = || visit(|vm, connection| restricted(vm, connection, Vm::handle_signals)).is_some();
    (signals::is_pending(libc::SIGINT) && !is_fine()).into()
}

pub fn watch_for_interrupts(session: &Session<'_, '_>) {
    // SAFETY: it is open.
    unsafe { ffi::sqlite3_progress_handler(session.raw().get(), INTERRUPT_PERIOD, Some(check_interrupt), null_mut()) };
}

unsafe extern "C" fn trace(_: c_uint, _: *mut c_void, statement: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: the event is of a statement. Its texts are null or C strings, and the expanded one is ours to free.
    unsafe {
        let expanded = ffi::sqlite3_expanded_sql(statement.cast());
        if expanded.is_null() {
            let complaint = "Expanded SQL string exceeds the maximum string length";
            call_back(TRACER, |vm, _, _| Err::<(), _>(DATA.raise(vm, complaint)), |_, _| ());
        }
        let sql = c_datum(if expanded.is_null() { ffi::sqlite3_sql(statement.cast()) } else { expanded });
        call_back(
            TRACER,
            |vm, _, tracer| sql.to_object(vm).and_then(|sql| vm.call(tracer, &[&sql])).map(drop),
            |_, _| (),
        );
        ffi::sqlite3_free(expanded.cast());
    }
    0
}

/// Binds the arguments of a method whose `required` parameters come first. The first `leading` of them are soon to be
/// positional-only.
fn bind<'a, 'h, const N: usize>(
    vm: &mut Vm<'h>,
    args: Args<'a, 'h>,
    function: &'static str,
    names: &'static [&'static str; N],
    (leading, required): (usize, usize),
) -> Res<'h, [Option<&'a Obj<'h>>; N]> {
    let (positional, required, more) = (required, (1 << required) - 1, false);
    let signature = Signature {
        function,
        names,
        required,
        first_keyword: 0,
        positional,
        more_positional: more,
        more_keywords: more,
    };
    let bound = args.bind(vm, &signature)?;
    if args.positional().len() < leading {
        let (plural, listed) = match &names[..leading] {
            [only] => ("", format!("'{only}'")),
            names => ("s", format!("'{}' and '{}'", names[..leading - 1].join("', '"), names[leading - 1])),
        };
        let message = format!(
            "Passing keyword argument{plural} {listed} to _sqlite3.Connection.{function}() is deprecated. \
            Parameter{plural} {listed} will become positional-only in Python 3.15."
        );
        vm.warn(Builtin::DeprecationWarning, message)?;
    }
    Ok(bound)
}

fn given<'a, 'h, T: FromArg<'a, 'h>>(vm: &mut Vm<'h>, arg: Option<&'a Obj<'h>>, site: &Site) -> Res<'h, T> {
    T::from_arg(vm, arg.expect("binding checks for it"), site)
}

/// Has `create` tell SQLite the number of `callable`, which is null if that is `None`.
fn register<'h>(
    vm: &mut Vm<'h>,
    this: &Link<'h>,
    callable: &Obj<'h>,
    create: impl Fn(*mut ffi::sqlite3, *mut c_void) -> c_int + Sync,
) -> Res<'h, ()> {
    Session::checked(vm, this, |vm, session| {
        let (database, number) = (session.raw(), if callable.is_none() { 0 } else { new_number() as i64 });
        let data = Raw::new(std::ptr::without_provenance_mut(number as usize));
        // SQLite forgets the number at each attempt that fails, so the callable is kept only afterwards.
        session.run(vm, || create(database.get(), data.get()))?;
        keep(vm, this, number, callable)
    })
}

fn check_count<'h>(vm: &mut Vm<'h>, this: &Link<'h>, name: &str, count: i32) -> Res<'h, ()> {
    let most = Connection::getlimit(vm, this, ffi::SQLITE_LIMIT_FUNCTION_ARG)?;
    if (-1..=most).contains(&count) {
        Ok(())
    } else {
        Err(PROGRAMMING.raise(vm, format!("'{name}' must be between -1 and {most}, not {count}")))
    }
}

/// Keeps a `hook` under its `key`, and has `install` tell SQLite whether there is one.
fn set_hook<'h>(
    vm: &mut Vm<'h>,
    this: &Link<'h>,
    key: i64,
    hook: &Obj<'h>,
    install: impl FnOnce(&Session<'_, 'h>, bool),
) -> Res<'h, ()> {
    Session::checked(vm, this, |vm, session| keep(vm, this, key, hook).map(|()| install(session, !hook.is_none())))
}

struct Methods;

#[natives(METHODS)]
impl<'h> Methods {
    /// create_function(name, narg, func, *, deterministic=False): lets statements call a function. -1 allows any
    /// number of arguments.
    fn create_function(vm: &mut Vm<'h>, this: &Obj<'h, Connection<'h>>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let site = |parameter| Site { function: "create_function", parameter };
        let [name, count, callable, is_pure] =
            bind(vm, args, "create_function", &["name", "narg", "func", "deterministic"], (3, 3))?;
        let (CText(name), count) = (given(vm, name, &site("name"))?, given(vm, count, &site("narg"))?);
        let (callable, is_pure) =
            (given(vm, callable, &site("func"))?, is_pure.map_or(Ok(false), |it| vm.is_true(it))?);
        let flags = ffi::SQLITE_UTF8 | if is_pure { ffi::SQLITE_DETERMINISTIC } else { 0 };
        check_count(vm, this, "narg", count)?;
        // SAFETY: the database is open, and the name is copied.
        register(vm, this, callable, |database, number| unsafe {
            ffi::sqlite3_create_function_v2(
                database,
                name.as_ptr(),
                count,
                flags,
                number,
                Some(function),
                None,
                None,
                Some(forget),
            )
        })
    }

    /// create_aggregate(name, n_arg, aggregate_class): lets statements use a class with step() and finalize().
    fn create_aggregate(vm: &mut Vm<'h>, this: &Obj<'h, Connection<'h>>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let site = |parameter| Site { function: "create_aggregate", parameter };
        let [name, count, class] = bind(vm, args, "create_aggregate", &["name", "n_arg", "aggregate_class"], (3, 3))?;
        let (CText(name), count) = (given(vm, name, &site("name"))?, given(vm, count, &site("n_arg"))?);
        let class = given(vm, class, &site("aggregate_class"))?;
        check_count(vm, this, "n_arg", count)?;
        // SAFETY: the database is open, and the name is copied.
        register(vm, this, class, |database, number| unsafe {
            let (name, flags) = (name.as_ptr(), ffi::SQLITE_UTF8);
            ffi::sqlite3_create_function_v2(
                database,
                name,
                count,
                flags,
                number,
                None,
                Some(step),
                Some(finalize),
                Some(forget),
            )
        })
    }

    /// As create_aggregate(), for a class that also has value() and inverse(). None removes it.
    fn create_window_function(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Connection<'h>>,
        name: CText,
        num_params: i32,
        aggregate_class: &Obj<'h>,
    ) -> Res<'h, ()> {
        check_count(vm, this, "num_params", num_params)?;
        // SAFETY: the database is open, and the name is copied.
        register(vm, this, aggregate_class, |database, number| unsafe {
            let (name, flags, is_set) = (name.0.as_ptr(), ffi::SQLITE_UTF8, !number.is_null());
            let (step, inverse) = (is_set.then_some(step as _), is_set.then_some(inverse as _));
            let (last, value) = (is_set.then_some(finalize as _), is_set.then_some(value as _));
            ffi::sqlite3_create_window_function(
                database,
                name,
                num_params,
                flags,
                number,
                step,
                last,
                value,
                inverse,
                Some(forget),
            )
        })
    }

    /// Lets statements order text by a function of two strings, whose result has the sign of their difference. None
    /// removes it.
    fn create_collation(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Connection<'h>>,
        name: CText,
        callback: &Obj<'h>,
    ) -> Res<'h, ()> {
        if !callback.is_none() && !vm.is_callable(callback) {
            return Err(vm.type_error("parameter must be callable"));
        }
        // SAFETY: the database is open, and the name is copied.
        register(vm, this, callback, |database, number| unsafe {
            let compare = (!number.is_null()).then_some(collate as _);
            ffi::sqlite3_create_collation_v2(database, name.0.as_ptr(), ffi::SQLITE_UTF8, number, compare, Some(forget))
        })
    }

    /// set_authorizer(authorizer_callback): has a function approve each thing that a statement is to do.
    fn set_authorizer(vm: &mut Vm<'h>, this: &Obj<'h, Connection<'h>>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let [hook] = bind(vm, args, "set_authorizer", &["authorizer_callback"], (1, 1))?;
        // SAFETY: it is open.
        set_hook(vm, this, AUTHORIZER, hook.expect("binding checks for it"), |session, is_set| unsafe {
            ffi::sqlite3_set_authorizer(session.raw().get(), is_set.then_some(authorize), null_mut());
        })
    }

    /// set_progress_handler(progress_handler, n): has a function called after every so many of SQLite's
    /// instructions. A true result stops the statement.
    fn set_progress_handler(vm: &mut Vm<'h>, this: &Obj<'h, Connection<'h>>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let [hook, period] = bind(vm, args, "set_progress_handler", &["progress_handler", "n"], (1, 2))?;
        let period: i32 = given(vm, period, &Site { function: "set_progress_handler", parameter: "n" })?;
        set_hook(vm, this, PROGRESS, hook.expect("binding checks for it"), |session, is_set| {
            if is_set && period > 0 {
                // SAFETY: it is open.
                unsafe {
                    ffi::sqlite3_progress_handler(session.raw().get(), period, Some(report_progress), null_mut())
                };
            } else {
                watch_for_interrupts(session);
            }
        })
    }

    /// set_trace_callback(trace_callback): has a function told of each statement that runs.
    fn set_trace_callback(vm: &mut Vm<'h>, this: &Obj<'h, Connection<'h>>, args: Args<'_, 'h>) -> Res<'h, ()> {
        let [hook] = bind(vm, args, "set_trace_callback", &["trace_callback"], (1, 1))?;
        // SAFETY: it is open.
        set_hook(vm, this, TRACER, hook.expect("binding checks for it"), |session, is_set| unsafe {
            ffi::sqlite3_trace_v2(session.raw().get(), ffi::SQLITE_TRACE_STMT, is_set.then_some(trace), null_mut());
        })
    }
}
