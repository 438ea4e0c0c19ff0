//! Turning a call's arguments into a function's parameters, in place.

use tenure_compile::CodeFlags;

use super::code::Linked;
use super::stack::{Destination, Owner, Row};
use crate::object::Function;
use crate::prelude::*;

impl<'h> Vm<'h> {
    /// Pushes a frame of `function` on `args`, the last of which are named by `names`. Nothing
    /// lives above `args`, and on failure they are emptied.
    pub(super) fn enter(
        &mut self,
        function: &Obj<'h, Function<'h>>,
        args: Row<'h>,
        names: Option<&Obj<'h, Tuple<'h>>>,
        destination: Destination,
    ) -> Res<'h, ()> {
        let (top, mut registers) = (self.top(), args);
        let entered = function.get(self).link(self).map(|linked| linked.registers).and_then(|count| {
            // The keyword arguments wait above the others.
            let waiting = names.map_or(0, |names| names.get(self).len());
            registers = self.widen(args, args.len().max(count.into()) + waiting)?;
            let view = function.get(self);
            let keywords = names.map_or(Fields::NONE, |names| names.get(self).items());
            let linked = view.link(self)?;
            if keywords.is_empty() && linked.arity as usize == args.len() {
                registers.slice(args.len()..linked.locals.into()).clear(self);
            } else {
                Binding { vm: self, function: view, linked, registers }.bind(args.len(), keywords)?;
            }
            self.push_frame(Owner::Function(function), registers, top, destination)
        });
        entered.map(drop).inspect_err(|_| {
            registers.clear(self);
            self.restore_top(top);
        })
    }
}

struct Binding<'a, 'h> {
    vm: &'a Vm<'h>,
    function: &'a Function<'h>,
    linked: &'a Linked,
    registers: Row<'h>,
}

impl<'h> Binding<'_, 'h> {
    fn bind(&self, count: usize, keywords: Fields<'_, 'h>) -> Res<'h, ()> {
        let Self { vm, linked, registers, .. } = *self;
        let code = &*linked.source;
        let (given, positional, named) =
            (count - keywords.len(), usize::from(code.positional), linked.parameters.len());
        let waiting = registers.len() - keywords.len();
        (0..keywords.len()).for_each(|index| registers.swap(vm, given + index, waiting + index));
        let rest = registers.slice(given.min(positional)..given);
        let varargs = code.has(CodeFlags::VARARGS).then(|| vm.new_tuple(rest.iter(vm))).transpose()?;
        registers.slice(given.min(positional)..given.max(linked.locals.into())).clear(vm);

        let extra = code.has(CodeFlags::VARKEYWORDS).then(|| vm.new_dict_for(keywords.len())).transpose()?;
        for (name, value) in keywords.iter().map(Ref::expect::<Str>).zip(waiting..) {
            match (self.parameter_named(name, code.positional_only.into()..named), &extra) {
                (Some(index), _) if registers.get(vm, index).filled().is_none() => registers.swap(vm, index, value),
                (Some(_), _) => return Err(self.error(&format!("got multiple values for argument '{name}'"))),
                (None, Some(extra)) => {
                    extra.get(vm).set_name(vm, name, registers.get(vm, value))?;
                    registers.set(vm, value, Ref::EMPTY);
                }
                (None, None) => return Err(self.unexpected_keyword(name, keywords)),
            }
        }
        if given > positional && varargs.is_none() {
            return Err(self.too_many(given));
        }
        if given.min(positional) < named {
            self.fill_defaults(given.min(positional))?;
        }
        if let Some(extra) = extra {
            registers.fill(vm, named + usize::from(varargs.is_some()), extra);
        }
        if let Some(varargs) = varargs {
            registers.fill(vm, named, varargs);
        }
        if !code.has(CodeFlags::OPTIMIZED) {
            registers.set(vm, 0, self.function.namespace());
        }
        Ok(())
    }

    fn name(&self, index: usize) -> &Str<'h> {
        self.linked.parameter(index).get(self.vm)
    }

    #[inline]
    fn parameter_named(&self, name: &Str<'h>, mut among: std::ops::Range<usize>) -> Option<usize> {
        let name = self.vm.interned(name)?.value();
        among.find(|&index| self.linked.parameters[index] == name)
    }

    fn fill_defaults(&self, given: usize) -> Res<'h, ()> {
        let Self { vm, linked, registers, .. } = *self;
        let positional = usize::from(linked.source.positional);
        let is_unbound = |index: &usize| registers.get(vm, *index).filled().is_none();
        let mut is_complete = true;
        for index in (given..linked.parameters.len()).filter(is_unbound) {
            let default = self.function.default_of(vm, linked, index);
            is_complete &= default.map(|default| registers.fill(vm, index, default)).is_some();
        }
        if is_complete {
            return Ok(());
        }
        let (kind, among) = if (0..positional).any(|index| is_unbound(&index)) {
            ("positional", 0..positional)
        } else {
            ("keyword-only", positional..linked.parameters.len())
        };
        let names: Vec<_> = among.filter(is_unbound).map(|index| format!("'{}'", self.name(index))).collect();
        let list = match &names[..] {
            [first, second] => format!("{first} and {second}"),
            [leading @ .., _, last] if !leading.is_empty() => {
                format!("{}, and {last}", names[..names.len() - 1].join(", "))
            }
            _ => names.concat(),
        };
        Err(self.error(&format!("missing {} required {kind} argument{}: {list}", names.len(), plural(names.len()))))
    }

    #[cold]
    fn error(&self, problem: &str) -> Raised<'h> {
        self.vm.type_error(format!("{}() {problem}", self.function.qualname(self.vm)))
    }

    #[cold]
    fn unexpected_keyword(&self, name: &Str<'h>, keywords: Fields<'_, 'h>) -> Raised<'h> {
        let is_misplaced =
            |name: &&Str<'h>| self.parameter_named(name, 0..self.linked.source.positional_only.into()).is_some();
        let misplaced: Vec<_> =
            keywords.iter().map(Ref::expect::<Str>).filter(is_misplaced).map(Str::to_string).collect();
        self.error(&match misplaced.is_empty() {
            true => format!("got an unexpected keyword argument '{name}'"),
            false => {
                format!("got some positional-only arguments passed as keyword arguments: '{}'", misplaced.join(", "))
            }
        })
    }

    #[cold]
    fn too_many(&self, given: usize) -> Raised<'h> {
        let positional = usize::from(self.linked.source.positional);
        let takes = match self.function.positional_defaults().len() {
            0 => format!("{positional} positional argument{}", plural(positional)),
            defaults => format!("from {} to {positional} positional arguments", positional.saturating_sub(defaults)),
        };
        let keyword_only = (positional..self.linked.parameters.len())
            .filter(|&index| self.registers.get(self.vm, index).filled().is_some());
        let given = match keyword_only.count() {
            0 => format!("{given} {}", if given == 1 { "was" } else { "were" }),
            count => format!(
                "{given} positional argument{} (and {count} keyword-only argument{}) were",
                plural(given),
                plural(count)
            ),
        };
        self.error(&format!("takes {takes} but {given} given"))
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
