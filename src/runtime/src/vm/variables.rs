//! A frame's variables by name, for `locals()` and `f_locals`.
//!
//! An instruction lends its operands to native code where they lie, in the variables' own registers.
//! Changing one under that code would be unsound, so a store into a frame that is waiting for native
//! code, or is another thread's, is *deferred* until the instruction ends. Readers see it at once.

use tenure_compile::{Code, CodeFlags, Reg, Variable};

use super::stack::Exit;
use super::{CodeObject, FrameObject, Generator};
use crate::object::{Array, CellObject, Function};
use crate::prelude::*;

pub(super) struct DeferredStore<'h> {
    frame: Handle<'h, FrameObject<'h>>,
    register: usize,
    /// If the register no longer holds this, the instruction has assigned to it, and that stands.
    old: Option<Handle<'h>>,
    new: Handle<'h>,
}

/// The variables of one frame.
struct Scope<'a, 'h> {
    function: &'a Function<'h>,
    code: &'a Code,
    instruction: usize,
    registers: Vec<Ref<'a, 'h>>,
    object: Option<&'a FrameObject<'h>>,
}

/// Where a variable's value is.
#[derive(Clone, Copy)]
enum Place<'a, 'h> {
    Register(usize),
    Cell(&'a CellObject<'h>),
}

impl<'a, 'h> Scope<'a, 'h> {
    fn own_variables(&self) -> impl Iterator<Item = (usize, &'a Variable)> {
        let variable = |index| Some((index, self.code.variable(Reg(index as u16), self.instruction as u32)?));
        (0..self.registers.len()).filter_map(variable)
    }

    fn places(&self) -> impl Iterator<Item = (&'a str, Place<'a, 'h>)> {
        let own = self.own_variables().map(|(index, variable)| {
            let cell = self.registers[index].view().filter(|_| variable.is_cell);
            (&*variable.name, cell.map_or(Place::Register(index), Place::Cell))
        });
        let free = self.code.free.iter().zip(self.function.items().iter());
        let free = free.map(|((name, _), cell)| (&**name, Place::Cell(cell.expect())));
        own.chain(free).filter(|(name, _)| !name.starts_with('.'))
    }

    /// A comprehension's variable hides the function's of the same name, but only once it is bound.
    fn place_of(&self, name: &Str<'h>) -> Option<Place<'a, 'h>> {
        let is_in_use = |place| match place {
            Place::Register(index) => index < self.code.locals.len() || self.registers[index].filled().is_some(),
            Place::Cell(_) => true,
        };
        let places = self.places().filter(|&(other, place)| other.as_bytes() == name.as_bytes() && is_in_use(place));
        places.last().map(|(_, place)| place)
    }

    /// What a class body or module keeps its variables in.
    fn namespace(&self) -> Option<Ref<'a, 'h>> {
        self.registers.first()?.filled().filter(|_| !self.code.has(CodeFlags::OPTIMIZED))
    }

    fn snapshot(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let dict = self.namespace().and_then(Ref::view::<Dict>).map_or_else(|| vm.new_dict(), |dict| dict.copy(vm))?;
        let view = dict.get(vm);
        for (name, place) in self.places() {
            let value = match place {
                Place::Register(index) => self.registers[index],
                Place::Cell(cell) => cell.contents().get(),
            };
            value.filled().map_or(Ok(()), |value| view.set_name(vm, vm.name(name).get(vm), value))?;
        }
        let extra = self.object.and_then(|object| object.extra_locals().view::<Dict>());
        for entry in extra.into_iter().flat_map(Dict::iter) {
            match entry.key.view::<Str>() {
                Some(name) => view.set_name(vm, name, entry.value)?,
                None => view.put(vm, None, entry.hash, entry.key, entry.value)?,
            }
        }
        Ok(dict)
    }

    /// `locals()`. Inside a comprehension, its variables join a copy of the namespace.
    fn locals(&self, vm: &Vm<'h>) -> Res<'h> {
        match self.namespace().filter(|_| self.own_variables().count() == self.code.locals.len()) {
            Some(namespace) => namespace.into_obj(vm),
            None => self.snapshot(vm).map(Handle::erase),
        }
    }
}

impl<'h> FrameObject<'h> {
    /// The registers of a frame that is not running.
    fn saved_registers<'a>(&'a self, vm: &'a Vm<'h>) -> Fields<'a, 'h> {
        let ended = self.variables().view::<Array>().map(Array::items);
        ended.or_else(|| self.generator(vm).map(Generator::items)).unwrap_or(Fields::NONE)
    }

    fn scope<'a>(&'a self, vm: &'a Vm<'h>) -> Scope<'a, 'h> {
        let mut registers: Vec<_> = match self.activation(vm) {
            Some(activation) => activation.registers(vm).iter(vm).collect(),
            None => self.saved_registers(vm).iter().collect(),
        };
        for store in vm.deferred_stores.borrow().iter().filter(|store| store.frame.same(self)) {
            registers[store.register] = store.new.peek(vm);
        }
        let (function, code) = (self.function().expect(), self.code().expect::<CodeObject>().source());
        Scope { function, code, instruction: self.instruction(vm), registers, object: Some(self) }
    }

    /// What `locals()` would give in this frame.
    pub fn locals(&self, vm: &Vm<'h>) -> Res<'h> {
        self.scope(vm).locals(vm)
    }

    /// A new dict of the variables.
    pub fn snapshot(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        self.scope(vm).snapshot(vm)
    }

    pub fn has_variable(&self, vm: &Vm<'h>, name: &Str<'h>) -> bool {
        self.scope(vm).place_of(name).is_some()
    }

    /// Returns whether there is such a variable.
    pub fn set_variable(&self, vm: &Vm<'h>, name: &Str<'h>, value: &Obj<'h>) -> bool {
        match (self.scope(vm).place_of(name), self.activation(vm)) {
            (None, _) => return false,
            (Some(Place::Cell(cell)), _) => cell.contents().set(vm, value),
            (Some(Place::Register(index)), None) => self.saved_registers(vm).at(index).set(vm, value),
            (Some(Place::Register(index)), Some(activation)) => {
                if activation.is_ours(vm)
                    && activation.callee(vm).is_some_and(|callee| !callee.has(vm, Exit::TO_NATIVE))
                {
                    activation.set_register(vm, index, value);
                } else {
                    self.defer_store(vm, index, activation.registers(vm).get(vm, index), value);
                }
            }
        }
        true
    }

    fn defer_store(&self, vm: &Vm<'h>, register: usize, old: Ref<'_, 'h>, new: &Obj<'h>) {
        let mut stores = vm.deferred_stores.borrow_mut();
        stores.retain(|store| !store.frame.same(self) || store.register != register);
        let (frame, old, new) = (self.root(vm), old.filled().map(|old| old.root(vm)), new.own(vm));
        stores.push(DeferredStore { frame, register, old, new });
        vm.request_safe_point();
    }
}

impl<'h> Vm<'h> {
    /// `locals()` of the innermost Python frame.
    pub fn current_locals(&self) -> Res<'h> {
        let Some(activation) = self.activations().next() else { return self.new_dict().map(Handle::erase) };
        if let Some(object) = activation.object(self) {
            return object.locals(self);
        }
        let registers = activation.registers(self).iter(self).collect();
        let (function, code) = (activation.function(self), &activation.linked(self).source);
        Scope { function, code, instruction: activation.index(self), registers, object: None }.locals(self)
    }

    pub(super) fn has_deferred_stores(&self) -> bool {
        !self.deferred_stores.borrow().is_empty()
    }

    /// Makes the stores that wait for the innermost frame, whose instruction has ended.
    #[inline]
    pub(super) fn make_deferred_stores(&self) {
        if self.has_deferred_stores()
            && let Some(activation) = self.activations().next()
            && let Some(frame) = activation.object(self)
        {
            for store in self.deferred_stores.borrow_mut().extract_if(.., |store| store.frame.same(frame)) {
                let old = store.old.as_ref().map_or(Ref::EMPTY, |old| old.peek(self));
                if activation.registers(self).get(self, store.register).same(old) {
                    activation.set_register(self, store.register, &store.new);
                }
            }
        }
    }
}
