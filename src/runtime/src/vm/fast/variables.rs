//! Registers, constants, cells and globals.

use tenure_compile::{Op, Reg, Src};
use tenure_gc::{Collector, Value};

use super::machine::{Machine, OrSlow, Step, Stop, WARM, require};
use super::{Form, Instruction};
use crate::object::{CellObject, DictEntries, Function};
use crate::prelude::*;
use crate::vm::reference::variables;

/// The `guard` of a global's cache when the name is a built-in one. The version of
/// `builtins` is then the second to check.
const BUILTIN: u8 = 1;

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn mov(&mut self, dst: Reg, src: Src) -> Step {
        self.finish(dst, self.own(src))
    }

    #[inline(always)]
    pub unsafe fn check_bound(&self, reg: Reg) -> Step {
        require(self.get(reg) != Value::EMPTY)
    }

    #[inline(always)]
    pub unsafe fn load_const(&mut self, dst: Reg, constant: u32) -> Step {
        self.finish_shared(dst, self.constant(constant))
    }

    #[inline(always)]
    pub unsafe fn make_cell(&mut self, reg: Reg) -> Step {
        let cell = self.allocate_builtin::<CellObject>(None)?;
        cell.word(2).set(self.get(reg));
        self.slot(reg).set(cell.value());
        // The frame's other cells come next, and a safe point could show it without them.
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn free_cell(&self, index: u16) -> Value {
        self.item::<Function>(self.function(), index.into()).get()
    }

    #[inline(always)]
    pub unsafe fn load_cell(&mut self, dst: Reg, cell: Value) -> Step {
        let value = self.known::<CellObject>(self.peek(cell)).contents().filled().or_slow()?;
        self.finish_shared(dst, value.value())
    }

    #[inline(always)]
    pub unsafe fn store_cell(&mut self, cell: Value, src: Src) -> Step {
        require(src != Src::ABSENT)?;
        let cell = self.known::<CellObject>(self.peek(cell));
        self.before_store(self.object(cell.value()), cell.contents().get().value(), src)?;
        let old = self.replace_field(cell, cell.contents(), self.own(src));
        self.release(old);
        Ok(())
    }

    #[inline(always)]
    unsafe fn globals<'a>(&self) -> &'a Dict<'h> {
        self.known(self.function().globals().get())
    }

    /// Whether the namespace is the globals, so that a name means a global.
    #[inline(always)]
    unsafe fn at_module_level(&self) -> Step {
        require(self.get(Reg(0)) == self.globals().value())
    }

    #[inline(always)]
    unsafe fn load_global(&mut self, guard: u8, dst: Reg, mut index: u32, name: u32, version: u32) -> Step {
        let (globals, builtins) = (self.globals(), self.vm.builtins.get(self.vm));
        // The form follows the guard.
        let mut is_builtin = if TIER == WARM { guard == BUILTIN } else { Self::does(Form::Builtin) };
        if globals.version.get() != version
            || is_builtin && builtins.version.get() != self.instruction().second.version.get()
        {
            self.warm()?;
            (is_builtin, index) = refill(self.vm, self.instruction(), globals, self.name(name)).or_slow()?;
        }
        let holder = if is_builtin { builtins } else { globals };
        self.finish_shared(dst, self.item::<DictEntries>(holder.entries().get(), index as usize).get())
    }

    /// What the cache cannot serve, such as a class's name or other built-ins, the warm tier looks up.
    #[inline(always)]
    pub unsafe fn load_variable(
        &mut self,
        is_global: bool,
        guard: u8,
        dst: Reg,
        index: u32,
        name: u32,
        version: u32,
    ) -> Step {
        let level = if is_global { Ok(()) } else { self.at_module_level() };
        let step = if level.is_ok() { self.load_global(guard, dst, index, name, version) } else { level };
        if !self.is_for_library(&step) {
            return step;
        }
        let (namespace, name) = (self.rooted(Reg(0)), self.name(name));
        let value = if is_global {
            variables::load_global(self.vm, name)
        } else {
            variables::load_name(self.vm, namespace, name)
        };
        self.deliver_result(dst, value, [])
    }

    /// A name that is new to a module, or is a class's, has no cache.
    #[inline(always)]
    pub unsafe fn store_name(&mut self, src: Src, index: u32, name: u32, version: u32) -> Step {
        match self.at_module_level().and_then(|()| self.store_global(src, index, name, version)) {
            Err(Stop::Slow) if src != Src::ABSENT => self.warm()?,
            done => return done,
        }
        let namespace = self.view_builtin::<Dict>(self.get(Reg(0))).or_slow()?;
        let stored = namespace.set_name(self.vm, self.name(name).get(self.vm), self.peek(self.read(src)));
        stored.map_err(|error| self.fail(error))?;
        self.consume(src);
        self.poll()
    }

    #[inline(always)]
    pub unsafe fn store_global(&mut self, src: Src, mut index: u32, name: u32, version: u32) -> Step {
        require(src != Src::ABSENT)?;
        let globals = self.globals();
        if globals.version.get() != version {
            self.warm()?;
            (_, index) = refill(self.vm, self.instruction(), globals, self.name(name)).or_slow()?;
        }
        let entries = globals.entries().get();
        let (holder, slot) = (self.object(entries.value()), self.item::<DictEntries>(entries, index as usize));
        self.before_store(holder, slot.get(), src)?;
        let old = self.replace(holder, slot, self.own(src));
        self.release(old);
        Ok(())
    }
}

/// Caches where `name` is: whether among the `builtins`, and the word of its value among the entries.
#[cold]
fn refill<'h>(vm: &Vm<'h>, site: &Instruction, globals: &Dict<'h>, name: Name<'h>) -> Option<(bool, u32)> {
    let mut op = site.op.get();
    let is_load = matches!(op, Op::LoadGlobal { .. } | Op::LoadName { .. });
    let builtin =
        || vm.builtins.get(vm).find_name(name.get(vm)).filter(|_| is_load && vm.current_builtins().same(vm.builtins));
    let (found, entry) = vm
        .exact::<Dict>(globals)?
        .find_name(name.get(vm))
        .map(|entry| (0, entry))
        .or_else(|| Some((BUILTIN, builtin()?)))?;
    let word = (entry * Dict::ENTRY_WORDS + 2) as u32;
    version_of(vm, globals)?;
    site.second.version.set(version_of(vm, vm.builtins.get(vm))?);
    match &mut op {
        Op::LoadGlobal { guard, index, version, .. } | Op::LoadName { guard, index, version, .. } => {
            (*guard, *index, *version) = (found, word, globals.version.get())
        }
        Op::StoreGlobal { index, version, .. } | Op::StoreName { index, version, .. } => {
            (*index, *version) = (word, globals.version.get())
        }
        _ => return None,
    }
    site.op.set(op);
    site.set_form(vm, if found == BUILTIN { Form::Builtin } else { Form::Plain });
    Some((found == BUILTIN, word))
}

/// The version of `dict`, given now if need be; `None` once they have run out.
fn version_of(vm: &Vm<'_>, dict: &Dict<'_>) -> Option<u32> {
    if dict.version.get() == 0 {
        dict.version.set(vm.lookup_cache.new_version());
    }
    Some(dict.version.get()).filter(|&version| version != 0)
}
