//! `_tenure`: what the module `tenure` is made of.

use std::cell::RefCell;
use std::rc::Rc;

use crate::stats::{Log, Recorder, usage};
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{Event, Observer};

pub static MODULE: NativeModule = NativeModule::new("_tenure", initialize).state::<Figures>();

/// The figures of the run, once anyone has asked for them.
struct Figures;

impl ModuleState for Figures {
    type Data<'h> = Option<Rc<RefCell<Log>>>;
}

struct CacheCounter(Rc<RefCell<Log>>);

impl Observer for CacheCounter {
    fn on_event<'h>(&self, _: &mut Vm<'h>, event: Event<'_, 'h>) {
        if let Event::ModuleCached = event {
            self.0.borrow_mut().note_cached_module();
        }
    }
}

/// Makes `log` the one that the program sees, and that hears of the interpreter's events.
pub fn attach_log(vm: &mut Vm<'_>, log: Rc<RefCell<Log>>) {
    vm.add_observer(Rc::new(CacheCounter(log.clone())));
    *vm.state_mut::<Figures>() = Some(log);
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    log(vm);
    module.get(vm).add(vm, "collector", vm.collector_name())?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// The figures that the command line asked for or, if it did not, ones that start now.
fn log(vm: &mut Vm<'_>) -> Rc<RefCell<Log>> {
    vm.state::<Figures>().clone().unwrap_or_else(|| {
        let (observer, log) = Recorder::standalone();
        vm.observe_pauses(observer);
        log.borrow_mut().start_from(vm);
        attach_log(vm, log.clone());
        log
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

    fn begin_request(vm: &mut Vm<'h>) -> Option<usize> {
        log(vm).borrow_mut().begin_request().map(|number| number as usize)
    }

    fn end_request(vm: &mut Vm<'h>, number: usize) {
        log(vm).borrow_mut().end_request(number as u64);
    }

    fn begin_hold(vm: &Vm<'h>) {
        vm.hold_collections();
    }

    fn end_hold(vm: &Vm<'h>) {
        vm.release_collections();
    }

    /// Runs the collection that `hold_collections` has put off, and returns whether there was one.
    fn collect_if_due(vm: &mut Vm<'h>) -> Res<'h, bool> {
        vm.collect_if_due()
    }
}
