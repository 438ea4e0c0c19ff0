//! `_tenure`: what the module `tenure` is made of.

use std::cell::RefCell;
use std::rc::Rc;

use crate::lab::stats::{Log, Recorder, usage};
use crate::object::Module;
use crate::prelude::*;

pub fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    log(vm);
    module.get(vm).add(vm, "collector", vm.collector_name())?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// The figures that the command line asked for or, if it did not, ones that start now.
fn log(vm: &mut Vm<'_>) -> Rc<RefCell<Log>> {
    vm.collections.log.clone().unwrap_or_else(|| {
        let (observer, log) = Recorder::standalone();
        vm.observe(observer);
        vm.collections.log.insert(log).clone()
    })
}

fn from_json<'h>(vm: &Vm<'h>, value: &serde_json::Value) -> Res<'h> {
    match value {
        serde_json::Value::Null => Ok(Handle::none()),
        serde_json::Value::Bool(flag) => flag.into_obj(vm),
        serde_json::Value::Number(number) => {
            number.as_u64().map_or_else(|| number.as_f64().into_obj(vm), |count| count.into_obj(vm))
        }
        serde_json::Value::String(text) => text.as_str().into_obj(vm),
        serde_json::Value::Array(items) => {
            items.iter().map(|item| from_json(vm, item)).collect::<Vec<_>>().into_obj(vm)
        }
        serde_json::Value::Object(fields) => {
            let dict = vm.new_dict()?;
            fields
                .iter()
                .try_for_each(|(key, value)| dict.get(vm).set_name(vm, vm.name(key).get(vm), from_json(vm, value)?))?;
            Ok(dict.erase())
        }
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// What `--gc-stats` would write if the program ended now.
    fn stats(vm: &mut Vm<'h>) -> Res<'h> {
        let statistics = log(vm).borrow().summarize(vm).map_err(|error| vm.os_error(&error, &[]))?;
        from_json(vm, &serde_json::to_value(statistics).map_err(|error| vm.value_error(error.to_string()))?)
    }

    /// Where the heap's bytes are now. It traces the whole heap, and collects nothing.
    fn heap(vm: &mut Vm<'h>) -> Res<'h> {
        let (census, totals) = (vm.take_census()?, vm.totals());
        let resident = usage::resident().map_err(|error| vm.os_error(&error, &[]))?;
        vm.record(&[
            ("allocated", totals.allocated_bytes as usize),
            ("heap", totals.heap_bytes),
            ("live", census.live),
            ("garbage", census.garbage),
            ("external", census.external),
            ("metadata", census.metadata),
            ("free", census.free),
            ("resident", resident.now as usize),
            ("peak_resident", resident.peak as usize),
        ])
    }

    fn begin_region(vm: &mut Vm<'h>) {
        log(vm).borrow_mut().begin_region(vm);
    }

    fn end_region(vm: &mut Vm<'h>) {
        log(vm).borrow_mut().end_region(vm);
    }
}
