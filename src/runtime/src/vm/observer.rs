//! What the interpreter tells those who measure it. The heap's pauses have an observer of their own.

use std::rc::Rc;

use tenure_gc::{Notice, Outcome};

use crate::prelude::*;

/// Something that has happened. All but `ModuleCached` are told only to those who follow objects.
#[derive(Clone, Copy)]
pub enum Event<'a, 'h> {
    /// What has been allocated or freed since the last event belongs to the line that is running.
    Progress { in_collection: bool },
    /// A collection has found garbage, and has yet to finalize it.
    GarbageFound,
    /// A collection is over, finalizers and all.
    CollectionEnded(Option<Outcome>),
    /// A finalizer or callback is about to run because a count ran out.
    PromptNotice(&'a Notice<'h>),
    /// A module was compiled, and kept for the next run.
    ModuleCached,
}

/// Hears of an interpreter's [events](Event). One that runs Python code may be called again meanwhile.
pub trait Observer {
    fn on_event<'h>(&self, vm: &mut Vm<'h>, event: Event<'_, 'h>);
}

#[derive(Default)]
pub(super) struct Observers {
    all: Vec<Rc<dyn Observer>>,
    follow_objects: bool,
}

impl<'h> Vm<'h> {
    pub fn add_observer(&mut self, observer: Rc<dyn Observer>) {
        self.observers.all.push(observer);
    }

    /// Has `observer` hear of each pause from now on.
    pub fn observe_pauses(&mut self, observer: Box<dyn tenure_gc::Observer>) {
        self.heap.observe(observer);
    }

    /// Starts or ends the heap's journal, and the events that go with it. Each allocation then costs a safe point.
    /// The journal can have only one reader.
    pub fn follow_objects(&mut self, follows: bool) {
        if follows {
            self.heap.start_journal()
        } else {
            self.heap.stop_journal()
        }
        self.observers.follow_objects = follows;
    }

    pub fn is_following_objects(&self) -> bool {
        self.observers.follow_objects
    }

    #[inline]
    pub(crate) fn notify(&mut self, event: Event<'_, 'h>) {
        if self.observers.follow_objects || matches!(event, Event::ModuleCached) {
            self.notify_all(event);
        }
    }

    #[cold]
    fn notify_all(&mut self, event: Event<'_, 'h>) {
        for index in 0..self.observers.all.len() {
            Rc::clone(&self.observers.all[index]).on_event(self, event);
        }
    }

    /// Reports [`Event::Progress`].
    #[inline]
    pub fn report_progress(&mut self) {
        self.notify(Event::Progress { in_collection: self.is_collecting() });
    }
}
