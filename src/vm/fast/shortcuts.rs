//! The built-ins that programs call most, done in the handler when the operands are plain.
//!
//! A callee is known by its definition, so a name that has been rebound is an ordinary call.

use tenure_compile::{Reg, Src};
use tenure_gc::{Collector, Value};

use super::machine::{Machine, Step};
use crate::object::{Array, Def, NativeDescriptor, NativeFunction, Probe};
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
    /// The result of calling the function `def` with the `count` registers from `first`.
    #[inline(always)]
    pub fn function_shortcut(&self, def: &Def, first: Reg, count: usize) -> Option<Value> {
        if count == 1 && is(self.vm.shortcuts.len, def) {
            let value = self.get(first);
            let length = (self.sequence(value).map(|(_, length)| length))
                .or_else(|| self.exact::<Str>(value).map(Str::len))
                .or_else(|| self.exact::<Dict>(value).map(Dict::len))?;
            return Some(Value::wrapping_int(length as i64));
        }
        let is_of_class = count == 2
            && is(self.vm.shortcuts.isinstance, def)
            && self.vm.type_of(self.peek(self.get(first))).value() == self.get(first.plus(1));
        is_of_class.then_some(Value::bool(true))
    }

    /// As [`function_shortcut`](Self::function_shortcut), for a method whose receiver is in `first`.
    #[inline(always)]
    pub fn method_shortcut(&mut self, def: &Def, first: Reg, count: usize) -> Option<Value> {
        if count == 2 && is(self.vm.shortcuts.append, def) {
            let list = self.view::<List>(self.get(first)).filter(|list| list.len() < list.capacity())?;
            let array = list.array().get();
            self.replace(self.object(array.value()), self.item::<Array>(array, list.len()), self.take(first.plus(1)));
            list.length.set(list.len() + 1);
            return Some(Value::NONE);
        }
        if !(matches!(count, 2 | 3) && is(self.vm.shortcuts.get, def)) {
            return None;
        }
        let (dict, key) = (self.view::<Dict>(self.get(first))?, self.peek(self.get(first.plus(1))));
        match dict.probe(self.vm, self.vm.quick_hash(key)?, key) {
            Probe::Found(entry) => Some(dict.value_at(entry).get().value()),
            Probe::Missing => Some(if count == 3 { self.get(first.plus(2)) } else { Value::NONE }),
            Probe::Undecided => None,
        }
    }

    /// `a + b` for two plain strings.
    #[inline(always)]
    pub fn concatenate(&mut self, dst: Reg, parts: [&Str<'h>; 2], operands: [Src; 2]) -> Step {
        let result = self.vm.concat_strs(parts.into_iter()).map(Handle::erase);
        let text = self.outcome(result)?;
        operands.into_iter().for_each(|operand| self.consume(operand));
        self.finish(dst, text)?;
        self.poll()
    }
}
