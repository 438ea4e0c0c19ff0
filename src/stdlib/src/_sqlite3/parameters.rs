//! Giving values to the placeholders of a statement.

use smallvec::SmallVec;

use super::database::Statement;
use super::errors::PROGRAMMING;
use super::session::Session;
use super::values::{Datum, adapted, storable};
use tenure_runtime::prelude::*;

/// A value for each placeholder, in a form that SQLite can store.
pub struct Parameters<'h>(SmallVec<[Handle<'h>; 8]>);

fn by_name<'h>(vm: &mut Vm<'h>, given: &Obj<'h>, number: usize, name: Option<&str>) -> Res<'h> {
    let Some(name) = name else {
        let complaint = format!("Binding {number} has no name, but you supplied a dictionary (which has only names).");
        return Err(PROGRAMMING.raise(vm, complaint));
    };
    let value = vm.get_item(given, &*vm.new_str(&name[1..])?);
    vm.catch(value, Builtin::LookupError)?.ok_or_else(|| {
        PROGRAMMING.raise(vm, format!("You did not supply a value for binding parameter :{}.", &name[1..]))
    })
}

fn by_place<'h>(vm: &mut Vm<'h>, given: &Obj<'h>, number: usize, name: Option<&str>) -> Res<'h> {
    if let Some(name) = name.filter(|name| !name.starts_with('?')) {
        let complaint = format!(
            "Binding {number} ('{name}') is a named parameter, but you supplied a sequence which requires nameless \
            (qmark) placeholders."
        );
        return Err(PROGRAMMING.raise(vm, complaint));
    }
    match vm.exact_items(given).and_then(|items| items.get(number - 1)) {
        Some(item) => Ok(item.root(vm)),
        None => vm.get_item(given, &*(number - 1).into_obj(vm)?),
    }
}

impl<'h> Parameters<'h> {
    /// From a sequence or a dict. It may run any code, so it is called outside a session.
    pub fn read(vm: &mut Vm<'h>, statement: &Statement, given: &Obj<'h>) -> Res<'h, Self> {
        let (wanted, is_named) = (statement.placeholders.len(), given.is::<Dict>());
        if vm.slot(given, TypeSlot::GetItem).is_none() {
            return Err(PROGRAMMING.raise(vm, "parameters are of unsupported type"));
        }
        if let Some(count) = (!is_named).then(|| vm.len(given)).transpose()?.filter(|&count| count != wanted) {
            let complaint = format!(
                "Incorrect number of bindings supplied. The current statement uses {wanted}, and there are {count} supplied."
            );
            return Err(PROGRAMMING.raise(vm, complaint));
        }
        let mut values = SmallVec::with_capacity(wanted);
        for (number, name) in (1..).zip(&statement.placeholders) {
            let value = if is_named { by_name } else { by_place }(vm, given, number, name.as_deref())?;
            let value = adapted(vm, value)?;
            values.push(storable(vm, value.clone())?.ok_or_else(|| {
                let actual = vm.type_name(&value);
                PROGRAMMING.raise(vm, format!("Error binding parameter {number}: type '{actual}' is not supported"))
            })?);
        }
        Ok(Self(values))
    }

    /// `statement` is borrowed from the session's database.
    pub fn bind(&self, vm: &mut Vm<'h>, session: &Session<'_, 'h>, statement: &Statement) -> Res<'h, ()> {
        for (index, value) in (1..).zip(&self.0) {
            // The adapter of a later value may have released a view.
            let datum = Datum::of(value.peek(vm)).ok_or_else(|| vm.value_error("a parameter's buffer was released"))?;
            // SAFETY: the database is open, and so are its statements.
            session.check(vm, unsafe { datum.bind(statement.raw.get(), index) })?;
        }
        Ok(())
    }
}
