//! Feeds the interpreter's events to a [`Profiler`].

use std::cell::RefCell;
use std::rc::Rc;

use tenure_gc::{Depth, Notice};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{Event, Generator, GeneratorState, Observer};

use super::profiler::{Profile, Profiler};

/// A profile of lifetimes that is being taken.
pub struct Profiling(RefCell<Option<Profiler>>);

impl Profiling {
    pub fn start(vm: &mut Vm<'_>) -> Rc<Self> {
        let profiling = Rc::new(Self(RefCell::new(Some(Profiler::default()))));
        vm.follow_objects(vm.counts());
        vm.add_observer(profiling.clone());
        profiling
    }

    pub fn finish(&self, vm: &mut Vm<'_>) -> Profile {
        vm.collect_garbage(Depth::Full);
        self.0.take().map(|profiler| profiler.finish(vm)).unwrap_or_default()
    }

    fn update(&self, work: impl FnOnce(&mut Profiler)) {
        if let Some(profiler) = &mut *self.0.borrow_mut() {
            work(profiler);
        }
    }
}

impl Observer for Profiling {
    fn on_event<'h>(&self, vm: &mut Vm<'h>, event: Event<'_, 'h>) {
        match event {
            Event::Progress { in_collection } => self.update(|profiler| _ = profiler.catch_up(vm, in_collection)),
            Event::GarbageFound => self.update(|profiler| profiler.sample_cycles(vm)),
            Event::CollectionEnded(outcome) => self.update(|profiler| profiler.end_collection(vm, outcome)),
            Event::PromptNotice(notice) if self.0.borrow().is_some() => {
                let (Notice::Callback(object) | Notice::Finalize(object)) = notice;
                if let Some(what) = clean_up(vm, notice) {
                    self.update(|profiler| profiler.note_prompt(vm, object, what));
                }
            }
            Event::PromptNotice(_) | Event::ModuleCached => {}
        }
    }
}

/// What sort of clean-up `notice` is, unless it will do nothing.
fn clean_up<'h>(vm: &mut Vm<'h>, notice: &Notice<'h>) -> Option<&'static str> {
    match notice {
        Notice::Callback(_) => Some("weak-reference callback"),
        Notice::Finalize(object) if vm.lookup_slot_method(object, TypeSlot::Del).is_some() => Some("finalizer"),
        Notice::Finalize(object) if let Some(generator) = object.view::<Generator>(vm) => {
            (generator.current_state() == GeneratorState::Suspended).then_some("abandoned generator")
        }
        Notice::Finalize(file) => {
            let closed = vm.get_optional_attr(file, vm.name("closed")).ok().flatten();
            (closed.and_then(|closed| closed.as_bool()) == Some(false)).then_some("unclosed file")
        }
    }
}
