//! The built-ins that programs call most, done in the handler when the operands are plain.
//!
//! A callee is known by its definition, so a name that has been rebound is an ordinary call.

use tenure_compile::Reg;
use tenure_gc::{Collector, Value};

use super::machine::{Machine, OrSlow, Step, Stop, entry_word, require};
use crate::object::{Def, NativeDescriptor, NativeFunction, Probe};
use crate::prelude::*;

#[derive(Default)]
pub(in crate::vm) struct Shortcuts {
    len: Option<&'static Def>,
    isinstance: Option<&'static Def>,
    append: Option<&'static Def>,
    get: Option<&'static Def>,
}

fn is(shortcut: Option<&Def>, def: &Def) -> bool {
    shortcut.is_some_and(|shortcut| std::ptr::eq(shortcut, def))
}

impl Vm<'_> {
    /// Call it once `builtins` is filled, and before a program can change that.
    pub fn find_shortcuts(&mut self) {
        let function = |name: &str| {
            let found = self.builtins.get(self).get_name(self.name(name).get(self))?;
            found.view::<NativeFunction>().map(NativeFunction::def)
        };
        let method = |class: Builtin, name: &str| {
            let found = self.type_lookup(self.class(class).get(self), self.name(name))?;
            found.view::<NativeDescriptor>().map(NativeDescriptor::def)
        };
        self.shortcuts = Shortcuts {
            len: function("len"),
            isinstance: function("isinstance"),
            append: method(Builtin::List, "append"),
            get: method(Builtin::Dict, "get"),
        };
    }
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    #[inline(always)]
    pub unsafe fn has_shortcut(&self, callee: Value) -> bool {
        let Shortcuts { len, isinstance, .. } = self.vm.shortcuts;
        match self.view::<NativeFunction>(callee) {
            Some(function) => is(len, function.def()) || is(isinstance, function.def()),
            None => callee == self.vm.class(Builtin::Type).value(),
        }
    }

    /// The result, with a count, of calling `callee` with `count` arguments.
    #[inline(always)]
    pub unsafe fn shortcut(&self, callee: Reg, count: usize) -> Option<Value> {
        let argument = |n: u16| self.peek(self.get(callee.plus(2 + n)));
        let Some(def) = self.view::<NativeFunction>(self.get(callee)).map(NativeFunction::def) else {
            let is_type = count == 1 && self.get(callee) == self.vm.class(Builtin::Type).value();
            return is_type.then(|| self.retain(self.vm.type_of(argument(0)).value()));
        };
        if is(self.vm.shortcuts.len, def) && count == 1 {
            let value = argument(0).value();
            let length = self.exact_sequence(value).map(|(_, length)| length).or_else(|| self.length(value))?;
            return Some(Value::wrapping_int(length as i64));
        }
        match is(self.vm.shortcuts.isinstance, def) && count == 2 {
            true if self.vm.type_of(argument(0)).same(argument(1)) => Some(Value::TRUE),
            true => self.vm.quick_is_instance(argument(0), argument(1)).map(Value::bool),
            false => None,
        }
    }

    #[inline(always)]
    pub unsafe fn has_method_shortcut(&self, def: &Def) -> bool {
        is(self.vm.shortcuts.append, def) || is(self.vm.shortcuts.get, def)
    }

    /// Calls the method in `callee`, whose receiver is the first of `count` arguments.
    #[inline(always)]
    pub unsafe fn call_method_shortcut(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let (def, receiver) =
            (self.view::<NativeDescriptor>(self.get(callee)).or_slow()?.def(), self.get(callee.plus(1)));
        if is(self.vm.shortcuts.append, def) && count == 2 {
            self.list_append(self.view(receiver).or_slow()?, callee.plus(2).take())?;
            return self.end_call(dst, callee, 1, Value::NONE);
        }
        require(is(self.vm.shortcuts.get, def) && matches!(count, 2 | 3))?;
        let (dict, key) = (self.view::<Dict>(receiver).or_slow()?, self.peek(self.get(callee.plus(2))));
        let value = match dict.probe(self.vm, self.vm.quick_hash(key).or_slow()?, key) {
            Probe::Found(entry) => entry_word(dict, entry * Dict::ENTRY_WORDS + 2),
            Probe::Missing if count == 3 => self.get(callee.plus(3)),
            Probe::Missing => Value::NONE,
            Probe::Undecided => return Err(Stop::Slow),
        };
        self.end_call(dst, callee, count, self.retain(value))
    }
}
