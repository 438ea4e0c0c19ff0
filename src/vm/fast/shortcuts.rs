//! The built-ins that programs call most, done in the handler when the operands are plain.
//!
//! A callee is known by its definition, so a name that has been rebound is an ordinary call.

use tenure_compile::Reg;
use tenure_gc::{Collector, Value};

use super::machine::{Machine, Step, Stop, entry_word};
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
    /// The result of calling the function `def` with the `count` registers from `first`.
    #[inline(always)]
    pub fn function_shortcut(&self, def: &Def, first: Reg, count: usize) -> Option<Value> {
        if is(self.vm.shortcuts.len, def) && count == 1 {
            return self.length(self.get(first)).map(|length| Value::wrapping_int(length as i64));
        }
        if !(is(self.vm.shortcuts.isinstance, def) && count == 2) {
            return None;
        }
        let (value, classes) = (self.peek(self.get(first)), self.peek(self.get(first.plus(1))));
        if self.vm.type_of(value).same(classes) { Some(true) } else { self.vm.quick_is_instance(value, classes) }.map(Value::bool)
    }

    /// As [`function_shortcut`](Self::function_shortcut), for a method whose receiver is in `first`.
    #[inline(always)]
    pub fn method_shortcut(&mut self, def: &Def, first: Reg, count: usize) -> Step<Option<Value>> {
        if is(self.vm.shortcuts.append, def) && count == 2 && let Some(list) = self.view::<List>(self.get(first)) {
            return match self.list_append(list, first.plus(1).take()) {
                Err(Stop::Slow) => Ok(None),
                appended => appended.map(|()| Some(Value::NONE)),
            };
        }
        Ok((is(self.vm.shortcuts.get, def) && matches!(count, 2 | 3)).then(|| self.dict_get(first, count)).flatten())
    }

    #[inline(always)]
    fn dict_get(&self, first: Reg, count: usize) -> Option<Value> {
        let (dict, key) = (self.view::<Dict>(self.get(first))?, self.peek(self.get(first.plus(1))));
        match dict.probe(self.vm, self.vm.quick_hash(key)?, key) {
            Probe::Found(entry) => Some(entry_word(dict, entry * Dict::ENTRY_WORDS + 2)),
            Probe::Missing => Some(if count == 3 { self.get(first.plus(2)) } else { Value::NONE }),
            Probe::Undecided => None,
        }
    }
}
