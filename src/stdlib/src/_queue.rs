//! `_queue`. No Python code runs in the middle of a change, so finalizers and signal handlers can use the queue.

use std::cell::Cell;
use std::time::Instant;

use crate::_collections::ring::{Deque, End};
use crate::_thread::Timeout;
use crate::support::Failure;
use tenure_runtime::builtins::tuple::sequence::GENERIC;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

static SIMPLE_QUEUE: TypeSpec = TypeSpec::new::<SimpleQueue>("_queue.SimpleQueue")
    .doc("A first-in, first-out queue of any size.")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS, &GENERIC]);

const EMPTY: Failure = Failure { module: "_queue", name: "Empty" };

pub static MODULE: NativeModule = NativeModule::new("_queue", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&SIMPLE_QUEUE])?;
    EMPTY.define(vm, module, Builtin::Exception, "_queue")?;
    module.get(vm).add_types(vm, &[&SIMPLE_QUEUE])
}

layout! {
    /// A `SimpleQueue`.
    pub struct SimpleQueue<'h> { plain: { may_have_waiters: Cell<bool> }, refs: { deque } }
}

impl<'h> SimpleQueue<'h> {
    fn ring(&self) -> &Deque<'h> {
        self.deque().expect()
    }
}

#[natives(METHODS)]
impl<'h> SimpleQueue<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        if !args.is_empty() && vm.inherits_slot(cls.get(vm), TypeSlot::Init, Builtin::Object) {
            let kind = if args.positional().is_empty() { "keyword" } else { "positional" };
            return Err(vm.type_error(format!("SimpleQueue() takes no {kind} arguments")));
        }
        let deque = vm.alloc::<Deque>(0)?;
        deque.get(vm).limit.set(usize::MAX);
        vm.instantiate::<Self>(cls, 0).inspect(|this| this.get(vm).deque().set(vm, deque))
    }

    /// Adds the item. It never blocks, so the other arguments have no effect.
    fn put(
        &self,
        vm: &Vm<'h>,
        #[kw] item: &Obj<'h>,
        #[default = "True"] _block: Option<&Obj<'h>>,
        #[default = "None"] _timeout: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        self.put_nowait(vm, item)
    }

    /// Adds the item.
    fn put_nowait(&self, vm: &Vm<'h>, #[kw] item: &Obj<'h>) -> Res<'h, ()> {
        self.ring().push(vm, End::Right, item)?;
        self.may_have_waiters.update(|may_have| may_have && vm.wake_one(vm.identity(self)));
        Ok(())
    }

    /// Takes the oldest item. If there is none, it waits as the arguments say, and then raises Empty.
    fn get(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw]
        #[default = "True"]
        block: Option<bool>,
        timeout: Nullable<Timeout>,
    ) -> Res<'h> {
        let blocks = block.unwrap_or(true);
        let negative = || vm.value_error("'timeout' must be a non-negative number");
        let deadline =
            timeout.0.filter(|_| blocks).map(|timeout| timeout.deadline().ok_or_else(negative)).transpose()?;
        loop {
            if let Some(item) = this.get(vm).ring().pop(vm, End::Left) {
                return Ok(item);
            }
            if !blocks || deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(EMPTY.raise_with(vm, &[]));
            }
            this.get(vm).may_have_waiters.set(true);
            vm.wait(vm.identity(this), deadline)?;
        }
    }

    /// Takes the oldest item, or raises Empty.
    fn get_nowait(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::get(vm, this, Some(false), Nullable(None))
    }

    /// Whether it has no item.
    fn empty(&self, vm: &Vm<'h>) -> bool {
        self.qsize(vm) == 0
    }

    /// The number of its items.
    fn qsize(&self, _vm: &Vm<'h>) -> usize {
        self.ring().len()
    }
}
