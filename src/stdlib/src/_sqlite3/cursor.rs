//! `Cursor`.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::rc::Rc;

use libsqlite3_sys as ffi;
use smallvec::SmallVec;

use super::connection::{Connection, kept};
use super::database::Statement;
use super::errors::{OPERATIONAL, PROGRAMMING};
use super::parameters::Parameters;
use super::row::{ROW, Row};
use super::session::{Progress, Session};
use super::values::Datum;
use super::{PARSE_COLNAMES, PARSE_DECLTYPES, converters};
use crate::support::{CText, unsigned};
use tenure_runtime::prelude::*;

pub static CURSOR: TypeSpec = TypeSpec::new::<Cursor>("sqlite3.Cursor")
    .doc("Runs statements, and gives their rows.")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS]);

layout! {
    /// A `Cursor`. It reads one row ahead, so that a statement ends as soon as its last row has been taken.
    pub struct Cursor<'h> {
        plain: {
            /// The number of the statement that it has borrowed, or zero.
            borrowed: Cell<u64>,
            changed: Cell<i64>,
            batch: Cell<u32>,
            is_closed: Cell<bool>,
            is_busy: Cell<bool>,
        },
        refs: {
            owner,
            /// Its `description`.
            columns,
            /// A tuple of a converter or `None` for each column, if any has one.
            casts,
            last_row,
            row_maker,
        },
    }
}

type This<'h> = Obj<'h, Cursor<'h>>;
type Link<'h> = Obj<'h, Connection<'h>>;

/// The values of a row, each with what is yet to be called on it.
type RawRow<'h> = SmallVec<[(Handle<'h>, Option<Handle<'h>>); 8]>;

/// A name that `call` gives for a column.
fn column_text(
    statement: &Statement,
    column: c_int,
    call: unsafe extern "C" fn(*mut ffi::sqlite3_stmt, c_int) -> *const c_char,
) -> Option<String> {
    // SAFETY: the callers are in a session, and the result is null or a C string.
    unsafe {
        call(statement.raw.get(), column).as_ref().map(|text| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}

fn count_columns(statement: &Statement) -> c_int {
    // SAFETY: the callers are in a session, and it accepts null.
    unsafe { ffi::sqlite3_column_count(statement.raw.get()) }
}

fn find_converter<'h>(vm: &mut Vm<'h>, name: Option<&str>) -> Res<'h, Option<Handle<'h>>> {
    name.map_or(Ok(None), |name| vm.dict_get(&converters(vm), &*vm.new_str(name.to_uppercase())?))
}

/// Notes the columns of a statement that has just started.
fn describe<'h>(vm: &mut Vm<'h>, this: &This<'h>, detection: i32, statement: &Statement) -> Res<'h, ()> {
    let (mut columns, mut casts) = (SmallVec::<[_; 8]>::new(), Vec::new());
    for column in 0..count_columns(statement) {
        let label = column_text(statement, column, ffi::sqlite3_column_name).unwrap_or_default();
        let (name, hint) = match label.split_once('[').filter(|_| detection & PARSE_COLNAMES != 0) {
            Some((name, rest)) => (name.strip_suffix(' ').unwrap_or(name), rest.split_once(']').map(|(hint, _)| hint)),
            None => (&*label, None),
        };
        let name = vm.new_str(name)?;
        columns.push(vm.new_tuple([
            name.peek(vm),
            Ref::NONE,
            Ref::NONE,
            Ref::NONE,
            Ref::NONE,
            Ref::NONE,
            Ref::NONE,
        ])?);
        if detection != 0 {
            let declared = column_text(statement, column, ffi::sqlite3_column_decltype);
            let declared = declared.as_deref().and_then(|it| it.split([' ', '(']).next());
            let declared = find_converter(vm, declared.filter(|_| detection & PARSE_DECLTYPES != 0))?;
            casts.push(find_converter(vm, hint)?.or(declared).unwrap_or(Handle::none()));
        }
    }
    if !columns.is_empty() {
        this.get(vm).columns().set(vm, vm.new_tuple(columns)?);
    }
    if casts.iter().any(|cast| !cast.is_none()) {
        this.get(vm).casts().set(vm, vm.new_tuple(casts)?);
    }
    Ok(())
}

/// The row at which `statement` stands.
fn read_row<'h>(vm: &mut Vm<'h>, this: &This<'h>, connection: &Link<'h>, statement: &Statement) -> Res<'h, RawRow<'h>> {
    let text_maker = connection.get(vm).text_maker().load(vm).filter(|maker| !maker.same(vm.class(Builtin::Str)));
    let mut row = SmallVec::new();
    for column in 0..count_columns(statement) {
        let casts = this.get(vm).casts().view::<Tuple>();
        let cast = casts.and_then(|casts| casts.items().get(column as usize)).filter(|cast| !cast.is_none());
        // SAFETY: the value lasts until the next step, which only this cursor can take, and it is busy.
        let (datum, maker) = unsafe {
            let value = ffi::sqlite3_column_value(statement.raw.get(), column);
            match cast.map(|cast| (Datum::read_bytes(value), cast)) {
                Some(([], _)) => (Datum::Null, None),
                Some((bytes, cast)) => (Datum::Blob(bytes), Some(cast.root(vm))),
                None => match (Datum::read(value)?, &text_maker) {
                    (Datum::Text(bytes), Some(maker)) => (Datum::Blob(bytes), Some(maker.clone())),
                    (datum, _) => (datum, None),
                },
            }
        };
        match (datum.to_object(vm), datum) {
            (Err(error), Datum::Text(bytes)) if error.is(vm, Builtin::UnicodeError) => {
                let name = column_text(statement, column, ffi::sqlite3_column_name).unwrap_or_default();
                let text = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
                return Err(
                    OPERATIONAL.raise(vm, format!("Could not decode to UTF-8 column '{name}' with text '{text}'"))
                );
            }
            (value, _) => row.push((value?, maker)),
        }
    }
    Ok(row)
}

impl<'h> Cursor<'h> {
    /// One that needs no finalizer until it borrows a statement.
    pub fn plain(vm: &Vm<'h>, connection: &Link<'h>) -> Res<'h, Handle<'h, Self>> {
        vm.alloc::<Self>(0).inspect(|this| this.get(vm).start(vm, connection))
    }

    fn start(&self, vm: &Vm<'h>, connection: &Link<'h>) {
        self.owner().set(vm, connection);
        [self.columns(), self.casts(), self.last_row(), self.row_maker()].into_iter().for_each(|field| field.clear(vm));
        self.changed.set(-1);
        self.batch.set(1);
    }

    fn check_idle(vm: &mut Vm<'h>, this: &This<'h>) -> Res<'h, ()> {
        if this.get(vm).is_busy.get() {
            Err(PROGRAMMING.raise(vm, "Recursive use of cursors not allowed."))
        } else {
            Ok(())
        }
    }

    /// Its connection, which this thread can use.
    fn link(vm: &mut Vm<'h>, this: &This<'h>) -> Res<'h, Handle<'h, Connection<'h>>> {
        Self::check_idle(vm, this)?;
        let connection = this.get(vm).owner().view::<Connection>().map(|connection| connection.root(vm));
        let connection = connection.ok_or_else(|| PROGRAMMING.raise(vm, "Base Cursor.__init__ not called."))?;
        Connection::check_usable(vm, &connection).map(|()| connection)
    }

    /// Runs `work` while nothing else can use the cursor.
    fn busy<T>(
        vm: &mut Vm<'h>,
        this: &This<'h>,
        work: impl FnOnce(&mut Vm<'h>, &Link<'h>) -> Res<'h, T>,
    ) -> Res<'h, T> {
        if this.get(vm).is_closed.get() {
            return Err(PROGRAMMING.raise(vm, "Cannot operate on a closed cursor."));
        }
        let connection = Self::link(vm, this)?;
        this.get(vm).is_busy.set(true);
        let result = work(vm, &connection);
        this.get(vm).is_busy.set(false);
        result
    }

    fn give_back(vm: &mut Vm<'h>, this: &This<'h>, session: &Session<'_, 'h>, is_reset: bool) -> Res<'h, ()> {
        let statement = session.database.statement(this.get(vm).borrowed.take());
        statement.map_or(Ok(()), |statement| session.give_back(vm, &statement, is_reset))
    }

    /// Gives back any statement that it has, from any thread.
    fn abandon(vm: &mut Vm<'h>, this: &This<'h>) -> Res<'h, ()> {
        let view = this.get(vm);
        let connection = view.owner().view::<Connection>().filter(|it| it.is_open() && view.borrowed.get() != 0);
        let Some(connection) = connection.map(|connection| connection.root(vm)) else { return Ok(()) };
        Session::enter(vm, &connection, |vm, session| Self::give_back(vm, this, session, false))
    }

    /// Borrows the statement for `sql`, in place of the last, and has `work` run it.
    fn run(
        vm: &mut Vm<'h>,
        this: &This<'h>,
        sql: &Obj<'h, Str<'h>>,
        work: impl FnOnce(&mut Vm<'h>, &Link<'h>, &Rc<Statement>) -> Res<'h, ()>,
    ) -> Res<'h> {
        Self::busy(vm, this, |vm, connection| {
            let prepared = Session::enter(vm, connection, |vm, session| {
                [this.get(vm).columns(), this.get(vm).casts()].into_iter().for_each(|field| field.clear(vm));
                Self::give_back(vm, this, session, false)?;
                let statement = session.prepare(vm, sql)?;
                this.get(vm).borrowed.set(statement.number);
                this.get(vm).changed.set(if statement.changes_rows { 0 } else { -1 });
                if statement.changes_rows { session.begin_implicitly(vm) } else { Ok(()) }.map(|()| statement)
            });
            prepared.and_then(|statement| work(vm, connection, &statement)).inspect_err(|_| {
                this.get(vm).changed.set(-1);
                drop(Self::abandon(vm, this));
            })
        })?;
        if this.get(vm).borrowed.get() != 0 {
            vm.register_finalizer(this);
        }
        Ok(vm.root(this))
    }

    /// Binds `parameters`, and takes the first step.
    fn launch(
        vm: &mut Vm<'h>,
        this: &This<'h>,
        session: &Session<'_, 'h>,
        statement: &Statement,
        parameters: &Parameters<'h>,
    ) -> Res<'h, bool> {
        // Reading the parameters may have closed the connection, and opened it anew.
        if session.database.statement(statement.number).is_none() {
            return Err(PROGRAMMING.raise(vm, "Cannot operate on a closed database."));
        }
        parameters.bind(vm, session, statement)?;
        let has_row = Self::advance(vm, this, session, statement, true)?;
        if this.get(vm).columns().filled().is_none() {
            describe(vm, this, session.connection.get(vm).detection.get(), statement)?;
        }
        Ok(has_row)
    }

    /// Takes a step, and says whether that has led to a row.
    fn advance(
        vm: &mut Vm<'h>,
        this: &This<'h>,
        session: &Session<'_, 'h>,
        statement: &Statement,
        is_first: bool,
    ) -> Res<'h, bool> {
        let Progress::Done(changes) = session.step(vm, statement.raw, is_first)? else { return Ok(true) };
        this.get(vm).changed.update(|changed| changed + if statement.changes_rows { changes } else { 0 });
        Ok(false)
    }

    /// The values of the next row.
    fn next_values(vm: &mut Vm<'h>, this: &This<'h>, connection: &Link<'h>) -> Res<'h, Option<Handle<'h, Tuple<'h>>>> {
        let row = Session::enter(vm, connection, |vm, session| {
            let Some(statement) = session.database.statement(this.get(vm).borrowed.get()) else { return Ok(None) };
            let row = read_row(vm, this, connection, &statement)?;
            match Self::advance(vm, this, session, &statement, false) {
                Ok(true) => Ok(Some(row)),
                Ok(false) => Self::give_back(vm, this, session, true).map(|()| Some(row)),
                Err(error) => {
                    this.get(vm).changed.set(-1);
                    Self::give_back(vm, this, session, false).and(Err(error))
                }
            }
        });
        let Some(mut row) = row? else { return Ok(None) };
        for (value, maker) in row.iter_mut().filter_map(|(value, maker)| Some((value, maker.as_ref()?))) {
            *value = vm.call(maker, &[value])?;
        }
        vm.new_tuple(row.iter().map(|(value, _)| value)).map(Some)
    }

    fn fetch(vm: &mut Vm<'h>, this: &This<'h>, most: usize) -> Res<'h, Handle<'h, List<'h>>> {
        let rows = Self::busy(vm, this, |vm, _| vm.alloc::<List>(0))?;
        while rows.get(vm).len() < most
            && let Some(row) = Self::__next__(vm, this)?
        {
            vm.list_append(&rows, &row)?;
            vm.poll()?;
        }
        Ok(rows)
    }
}

#[natives(METHODS)]
impl<'h> Cursor<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, connection: &Obj<'h, Connection<'h>>) -> Res<'h, ()> {
        Self::check_idle(vm, this)?;
        Self::abandon(vm, this)?;
        Self::check_idle(vm, this)?;
        this.get(vm).start(vm, connection);
        Connection::check_thread(vm, connection)
    }

    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Self::check_idle(vm, this).and_then(|()| Self::abandon(vm, this))
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Handle<'h> {
        vm.root(self)
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        let Some(values) = Self::busy(vm, this, |vm, connection| Self::next_values(vm, this, connection))? else {
            return Ok(None);
        };
        match this.get(vm).row_maker().load(vm).filter(|maker| !maker.is_none()) {
            None => Ok(values.erase()),
            Some(maker) if maker.same(vm.class(&ROW)) => Row::__new__(vm, vm.class(&ROW), this, &values),
            Some(maker) => vm.call(&maker, &[this, &values]),
        }
        .map(Some)
    }

    /// Runs a statement, with a sequence or dict of values for its placeholders, and returns the cursor.
    pub fn execute(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        sql: &Obj<'h, Str<'h>>,
        #[default = "()"] parameters: Option<&Obj<'h>>,
    ) -> Res<'h> {
        Self::run(vm, this, sql, |vm, connection, statement| {
            let parameters = Parameters::read(vm, statement, parameters.unwrap_or(vm.empty_tuple))?;
            Session::enter(vm, connection, |vm, session| {
                let has_row = Self::launch(vm, this, session, statement, &parameters)?;
                // SAFETY: it is open.
                let last_row = unsafe { ffi::sqlite3_last_insert_rowid(session.raw().get()) };
                this.get(vm).last_row().set(vm, vm.new_int(last_row)?);
                if has_row { Ok(()) } else { Self::give_back(vm, this, session, true) }
            })
        })
    }

    /// Runs a statement that changes the database for each set of parameters, and returns the cursor.
    pub fn executemany(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        sql: &Obj<'h, Str<'h>>,
        seq_of_parameters: &Obj<'h>,
    ) -> Res<'h> {
        let sets = vm.iter(seq_of_parameters)?;
        Self::run(vm, this, sql, |vm, connection, statement| {
            if statement.is_readonly {
                return Err(PROGRAMMING.raise(vm, "executemany() can only execute DML statements."));
            }
            while let Some(set) = vm.next(&sets)? {
                let parameters = Parameters::read(vm, statement, &set)?;
                Session::enter(vm, connection, |vm, session| {
                    let mut has_row = Self::launch(vm, this, session, statement, &parameters)?;
                    while has_row {
                        has_row = Self::advance(vm, this, session, statement, false)?;
                    }
                    Ok(())
                })?;
                vm.poll()?;
            }
            Session::enter(vm, connection, |vm, session| Self::give_back(vm, this, session, true))
        })
    }

    /// Runs several statements, and returns the cursor.
    pub fn executescript(vm: &mut Vm<'h>, this: &Obj<'h, Self>, sql_script: CText) -> Res<'h> {
        let connection = Self::busy(vm, this, |vm, connection| Ok(connection.own(vm)))?;
        Session::enter(vm, &connection, |vm, session| {
            session.check_length(vm, sql_script.0.as_bytes())?;
            session.commit_implicitly(vm)?;
            session.run_script(vm, &sql_script.0).map(|()| vm.root(this))
        })
    }

    /// The next row, or None.
    fn fetchone(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        Self::__next__(vm, this)
    }

    /// A list of up to so many rows, by default `arraysize`.
    fn fetchmany(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw]
        #[default = "1"]
        size: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, List<'h>>> {
        let size = size.map_or(Ok(this.get(vm).batch.get()), |size| unsigned(vm, size))?;
        Self::fetch(vm, this, size as usize)
    }

    /// A list of the rows that are left.
    fn fetchall(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, List<'h>>> {
        Self::fetch(vm, this, usize::MAX)
    }

    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Self::link(vm, this)?;
        this.get(vm).is_closed.set(true);
        Self::abandon(vm, this)
    }

    /// Does nothing, as the DB-API allows.
    fn setinputsizes(&self, _vm: &Vm<'h>, _sizes: &Obj<'h>) {}

    /// Does nothing, as the DB-API allows.
    fn setoutputsize(&self, _vm: &Vm<'h>, _size: &Obj<'h>, _column: Nullable<&Obj<'h>>) {}

    #[getter]
    fn connection(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.owner().root(vm)
    }

    #[getter]
    fn description(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.columns().root(vm)
    }

    #[getter]
    fn lastrowid(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.last_row().root(vm)
    }

    #[getter]
    fn rowcount(&self, _vm: &Vm<'h>) -> i64 {
        self.changed.get()
    }

    #[getter]
    fn arraysize(&self, _vm: &Vm<'h>) -> u32 {
        self.batch.get()
    }

    #[setter]
    fn set_arraysize(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let value = value.ok_or_else(|| vm.error(Builtin::AttributeError, "arraysize cannot be deleted"))?;
        unsigned(vm, value).map(|size| this.get(vm).batch.set(size))
    }

    #[getter]
    fn row_factory(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.row_maker().root(vm)
    }

    #[setter]
    fn set_row_factory(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        kept(vm, "row_factory", value).map(|value| self.row_maker().set(vm, value))
    }
}
