//! The built-ins that programs call most, done in the handler when the operands are plain.
//!
//! A callee is known by its definition, so a name that has been rebound is an ordinary call.

use tenure_compile::{Op, Reg};
use tenure_gc::{Collector, Value};

use super::Form;
use super::machine::{InFrame, Machine, OrSlow, Step, Stop, entry_word, require};
use crate::builtins::dict::views::Part;
use crate::builtins::range;
use crate::object::{Def, NativeDescriptor, NativeFunction, Probe};
use crate::prelude::*;

#[derive(Default)]
pub(in crate::vm) struct Shortcuts {
    len: Option<&'static Def>,
    isinstance: Option<&'static Def>,
    append: Option<&'static Def>,
    get: Option<&'static Def>,
    keys: Option<&'static Def>,
    values: Option<&'static Def>,
    items: Option<&'static Def>,
}

#[inline(always)]
fn is(shortcut: Option<&Def>, def: &Def) -> bool {
    std::ptr::eq(shortcut.map_or(std::ptr::null(), std::ptr::from_ref), def)
}

impl Shortcuts {
    /// What the view that the method `def` makes has of each entry.
    #[inline(always)]
    fn part(&self, def: &Def) -> Option<Part> {
        match () {
            () if is(self.items, def) => Some(Part::Item),
            () if is(self.values, def) => Some(Part::Value),
            () => is(self.keys, def).then_some(Part::Key),
        }
    }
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
            keys: method(Builtin::Dict, "keys"),
            values: method(Builtin::Dict, "values"),
            items: method(Builtin::Dict, "items"),
        };
    }
}

impl<'h, C: Collector, const TIER: u8> Machine<'_, 'h, C, TIER> {
    /// Makes a call with no receiver, and `count` arguments, if this tier has a shortcut for it.
    #[inline(always)]
    pub unsafe fn call_shortcut(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let (target, argument) = (self.get(callee), || self.peek(self.get(callee.after(2))));
        let is_class = |class| target == self.vm.class(class).value();
        let is_function = |shortcut| self.view::<NativeFunction>(target).is_some_and(|found| is(shortcut, found.def()));
        if Self::does(Form::Len) && count == 1 && is_function(self.vm.shortcuts.len) {
            let value = argument().value();
            let length = self.exact_sequence(value).map(|(_, length)| length).or_else(|| self.length(value));
            self.expect_if(length.is_some(), Form::Len)?;
            self.empty_call::<1>(callee);
            self.finish(dst, Value::wrapping_int(length.unwrap_or_default() as i64))
        } else if Self::does(Form::IsInstance) && count == 2 && is_function(self.vm.shortcuts.isinstance) {
            let verdict = self.vm.quick_is_instance(argument(), self.peek(self.get(callee.after(3))));
            self.expect_if(verdict.is_some(), Form::IsInstance)?;
            self.empty_call::<2>(callee);
            self.finish_truth(dst, verdict == Some(true))
        } else if Self::does(Form::TypeOf) && count == 1 && is_class(Builtin::Type) {
            self.expect(Form::TypeOf);
            let class = self.retain(self.vm.type_of(argument()).value());
            self.empty_call::<1>(callee);
            self.finish(dst, class)
        } else if Self::does(Form::Str) && count == 1 && is_class(Builtin::Str) {
            let text = self.text_of(argument().value())?;
            self.expect(Form::Str);
            self.empty_call::<1>(callee);
            self.deliver(dst, text, [])
        } else if Self::does(Form::Append) && count == 1 && is_function(self.vm.shortcuts.append) {
            let receiver = self.known::<NativeFunction>(self.peek(target)).receiver().get();
            self.append(dst, callee, receiver.value(), false)
        } else if Self::does(Form::Looped) && is_class(Builtin::Range) {
            let number = |n: u16| self.get(callee.after(2 + n)).as_int().or_slow();
            let (iter, bounds) = match count {
                1 => (self.loop_over(dst)?, [0, number(0)?, 1]),
                2 => (self.loop_over(dst)?, [number(0)?, number(1)?, 1]),
                3 => (self.loop_over(dst)?, [number(0)?, number(1)?, number(2)?]),
                _ => return Err(Stop::Slow),
            };
            let steps = range::steps_between(bounds).or_slow()?;
            self.expect(Form::Looped);
            self.empty_call::<0>(callee);
            self.start_counting(iter, steps);
            self.jump_if(true, 1)
        } else {
            Err(Stop::Slow)
        }
    }

    /// As [`call_shortcut`](Self::call_shortcut), for a method. The receiver is not counted.
    #[inline(always)]
    pub unsafe fn call_method_shortcut(&mut self, dst: Reg, callee: Reg, count: usize) -> Step {
        let def = self.view::<NativeDescriptor>(self.get(callee)).or_slow()?.def();
        let receiver = self.get(callee.after(1));
        if Self::does(Form::Append) && count == 1 && is(self.vm.shortcuts.append, def) {
            self.append(dst, callee, receiver, true)
        } else if (Self::does(Form::Get) || Self::does(Form::GetEntry))
            && matches!(count, 1 | 2)
            && is(self.vm.shortcuts.get, def)
        {
            let (dict, key) = (self.view::<Dict>(receiver).or_slow()?, self.peek(self.get(callee.after(2))));
            let mut probe =
                if Self::does(Form::GetEntry) { self.probe_at_once(dict, key.value()) } else { Probe::Undecided };
            let form = if probe == Probe::Undecided { Form::Get } else { Form::GetEntry };
            if Self::does(Form::Get) && probe == Probe::Undecided {
                probe = dict.probe(self.vm, self.vm.quick_hash(key).or_slow()?, key);
            }
            let value = match probe {
                Probe::Found(entry) => entry_word(dict, entry * Dict::ENTRY_WORDS + 2),
                Probe::Missing if count == 2 => self.get(callee.after(3)),
                Probe::Missing => Value::NONE,
                Probe::Undecided => return Err(Stop::Slow),
            };
            self.expect(form);
            self.retain(value);
            if count == 2 {
                self.clear(callee.after(3));
            }
            self.clear(callee.after(2));
            self.clear(callee.after(1));
            self.clear(callee);
            self.finish(dst, value)
        } else if Self::does(Form::Looped)
            && count == 0
            && let Some(part) = self.vm.shortcuts.part(def)
        {
            let iter = self.loop_over(dst)?;
            let state = self.start_of_dict(self.view(receiver).or_slow()?, part).or_slow()?;
            self.expect(Form::Looped);
            self.clear(callee);
            self.set_loop_state(iter, state.words());
            self.finish(iter, self.take(callee.after(1)))?;
            self.jump_if(true, 1)
        } else {
            Err(Stop::Slow)
        }
    }

    /// `list.append`, whose `receiver` is in the register after `callee` if the call `has_self`.
    #[inline(always)]
    unsafe fn append(&mut self, dst: Reg, callee: Reg, receiver: Value, has_self: bool) -> Step {
        let (list, item) = (self.view::<List>(receiver).or_slow()?, callee.after(2));
        let step = self.list_append(list, item.take());
        self.expect(Form::Append);
        if self.is_for_library(&step) {
            let (list, item) = (list.root(self.vm), self.rooted(item));
            let appended = self.vm.list_append(&list, item);
            appended.map_err(|error| self.fail(error))?;
            self.clear(callee.after(2));
        } else {
            step?;
        }
        if has_self {
            self.clear(callee.after(1));
        }
        self.clear(callee);
        let is_unused = matches!(self.next_op(), Op::Clear { reg } if reg == dst);
        self.finish(dst, if is_unused { Value::EMPTY } else { Value::NONE })?;
        self.jump_if(is_unused, 1)?;
        self.poll().map_err(|_| Stop::PollAfterJump)
    }

    /// Empties the `N` arguments of a call with no receiver, and its callee.
    #[inline(always)]
    unsafe fn empty_call<const N: u16>(&mut self, callee: Reg) {
        for n in (0..N).rev() {
            self.clear(callee.after(2 + n));
        }
        self.clear(callee);
    }

    /// The first register of the loop that the next instruction starts, if that takes what goes to `dst`. They all lie
    /// below the registers of this call.
    #[inline(always)]
    unsafe fn loop_over(&self, dst: Reg) -> Step<Reg> {
        let Op::GetIter { iter, src, .. } = self.next_op() else { return Err(Stop::Slow) };
        require(src == dst.take() && iter.after(2) < dst).map(|()| iter)
    }
}
