//! What the interpreter tells those who measure it. The heap's pauses have an observer of their own.

use std::rc::Rc;

use tenure_gc::{Notice, Outcome};

use crate::prelude::*;

/// Something that has happened. The first three are told only to those who follow objects.
#[derive(Clone, Copy)]
pub enum Event<'a, 'h> {
    /// What has been allocated or freed since the last event belongs to the line that is running.
    Progress { in_collection: bool },
    /// A collection has found garbage, and has yet to finalize it.
    GarbageFound,
    /// A finalizer or callback is about to run because a count ran out.
    PromptNotice(&'a Notice<'h>),
    /// A collection is over, finalizers and all.
    CollectionEnded(Option<Outcome>),
    /// The report of an exception that ended the main program starts, or is over.
    Reporting(bool),
    /// The process is about to end with no shutdown, as by `os._exit`.
    Exiting,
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

    /// See [`Heap::count_work`](tenure_gc::Heap::count_work).
    pub fn count_work(&mut self) {
        self.heap.count_work();
    }

    /// See [`Heap::show_activity`](tenure_gc::Heap::show_activity).
    pub fn show_activity(&mut self, flag: &'static tenure_gc::ActivityFlag) {
        self.heap.show_activity(flag);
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
    pub fn notify(&mut self, event: Event<'_, 'h>) {
        if self.observers.follow_objects
            || !matches!(event, Event::Progress { .. } | Event::GarbageFound | Event::PromptNotice(_))
        {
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
