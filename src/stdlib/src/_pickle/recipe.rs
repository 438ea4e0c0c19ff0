//! Objects that say how they are to be made again, through `__reduce_ex__` or a reducer.

use super::globals::copyreg;
use super::write::Writer;
use super::{HELPER, PICKLING_ERROR as ERROR, op};
use crate::support::add_note;
use tenure_runtime::prelude::*;

/// Raises that `part`, which is the one at `place`, is not what is `wanted`.
#[cold]
fn wrong<'h, T>(vm: &mut Vm<'h>, place: &str, wanted: &str, part: &Obj<'h>) -> Res<'h, T> {
    let actual = vm.type_of(part).full_name(vm);
    Err(ERROR.raise(vm, format!("{place} must be {wanted}, not {actual}")))
}

#[cold]
fn wrong_item<'h>(vm: &mut Vm<'h>, ordinal: &str, wanted: &str, part: &Obj<'h>) -> Res<'h, ()> {
    wrong(vm, &format!("{ordinal} item of the tuple returned by __reduce__"), wanted, part)
}

impl<'h> Writer<'h> {
    pub(super) fn instance(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if vm.type_of(value).qualname().expect::<Str>().as_bytes() == b"PickleBuffer" {
            let class = vm.import(HELPER).and_then(|helper| vm.get_attr(&helper, vm.name("PickleBuffer")))?;
            if vm.type_of(value).same(&class) {
                return self.buffer(vm, value);
            }
        }
        let overridden = self.hooks.reducer_override.as_ref().map(|hook| vm.call(hook, &[value])).transpose()?;
        let recipe = match overridden.filter(|recipe| !vm.is_not_implemented(recipe)) {
            Some(recipe) => recipe,
            None if vm.is_exact(value, Builtin::Type) => return self.class(vm, value),
            None if vm.is_exact(value, Builtin::Function) => return self.global(vm, value, None),
            None => match self.reducer(vm, value)? {
                Some(reducer) => vm.call(&reducer, &[value])?,
                None if value.is::<Type>() => return self.global(vm, value, None),
                None => match self.plain_classes.state_of(vm, value)?.filter(|_| self.settings.protocol >= 2) {
                    Some(state) => {
                        return self.plain(vm, value, &state).map_err(|error| add_note(vm, error, value, "object"));
                    }
                    None => self.ask(vm, value)?,
                },
            },
        };
        if recipe.is::<Str>() {
            return self.global(vm, value, Some(recipe));
        }
        self.follow(vm, value, &recipe).map_err(|error| add_note(vm, error, value, "object"))
    }

    /// Writes an instance that is no more than its class and its `state`.
    fn plain(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>, state: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
        self.part(vm, value, "class", &vm.class_of(value))?;
        self.save(vm, vm.empty_tuple)?;
        self.conclude(vm, op::NEWOBJ, value)?;
        if state.get(vm).is_empty() {
            Ok(())
        } else {
            self.part(vm, value, "state", state).map(|()| self.out.push(op::BUILD))
        }
    }

    /// The classes of three singletons have no names to be found by.
    fn class(&mut self, vm: &mut Vm<'h>, class: &Obj<'h>) -> Res<'h, ()> {
        let singletons = [Handle::none(), vm.root(vm.ellipsis), vm.root(vm.not_implemented)];
        match singletons.into_iter().find(|only| vm.type_of(only).same(class)) {
            Some(only) => self.call_to_make(vm, class, vm.class(Builtin::Type), &*(only,).into_obj(vm)?),
            None => self.global(vm, class, None),
        }
    }

    fn reducer(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        let table = match &self.hooks.dispatch_table {
            Some(table) => table,
            None => self.hooks.dispatch_table.insert(copyreg(vm, "dispatch_table")?),
        };
        let class = vm.class_of(value);
        match table.cast::<Dict>().filter(|_| vm.is_exact(table, Builtin::Dict)) {
            Some(table) => vm.dict_get(table, &class),
            None => {
                let found = vm.get_item(table, &class);
                vm.catch(found, Builtin::KeyError)
            }
        }
    }

    fn ask(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h> {
        if let Some(reduce) = vm.get_optional_attr(value, vm.name("__reduce_ex__"))? {
            return vm.call(&reduce, &[&Handle::small(self.settings.protocol.into())]);
        }
        match vm.get_optional_attr(value, vm.name("__reduce__"))? {
            Some(reduce) => vm.call(&reduce, &[]),
            None => Err(ERROR.raise(vm, format!("Can't pickle {} object", vm.type_of(value).full_name(vm)))),
        }
    }

    /// Writes what `__reduce__` has said of `value`.
    fn follow(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>, recipe: &Obj<'h>) -> Res<'h, ()> {
        let [maker, arguments, state, items, pairs, setter] = match recipe.view::<Tuple>(vm).map(Tuple::items) {
            Some(steps) if matches!(steps.len(), 2..=6) => {
                std::array::from_fn(|index| steps.get(index).map_or(Handle::none(), |step| step.root(vm)))
            }
            Some(_) => return Err(ERROR.raise(vm, "tuple returned by __reduce__ must contain 2 through 6 elements")),
            None => {
                let message =
                    format!("__reduce__ must return a string or tuple, not {}", vm.type_of(recipe).full_name(vm));
                return Err(ERROR.raise(vm, message));
            }
        };
        let is_no_iterator = |part: &Obj<'h>| !part.is_none() && vm.slot(part, TypeSlot::Next).is_none();
        match () {
            () if !vm.is_callable(&maker) => return wrong_item(vm, "first", "callable", &maker),
            () if !arguments.is::<Tuple>() => return wrong_item(vm, "second", "a tuple", &arguments),
            () if is_no_iterator(&items) => return wrong_item(vm, "fourth", "an iterator", &items),
            () if is_no_iterator(&pairs) => return wrong_item(vm, "fifth", "an iterator", &pairs),
            () if !setter.is_none() && !vm.is_callable(&setter) => return wrong_item(vm, "sixth", "callable", &setter),
            () => self.make(vm, value, &maker, &arguments)?,
        }
        if !items.is_none() {
            self.fill(vm, value, false, |vm| Ok(vm.next(&items)?.map(|item| (None, item))))?;
        }
        if !pairs.is_none() {
            self.fill(vm, value, false, |vm| {
                let Some(pair) = vm.next(&pairs)? else { return Ok(None) };
                let pair = pair.view::<Tuple>(vm).map(Tuple::items).filter(|pair| pair.len() == 2);
                let pair = pair.ok_or_else(|| vm.type_error("dict items iterator must return 2-tuples"))?;
                Ok(Some((Some(pair.at(0).root(vm)), pair.at(1).root(vm))))
            })?;
        }
        if state.is_none() {
            return Ok(());
        }
        if setter.is_none() {
            return self.part(vm, value, "state", &state).map(|()| self.out.push(op::BUILD));
        }
        self.part(vm, value, "state setter", &setter)?;
        self.save(vm, value)?;
        self.part(vm, value, "state", &state).map(|()| self.out.extend(&[op::TUPLE2, op::REDUCE, op::POP]))
    }

    /// Writes the `part` that has this `role` in making `owner`.
    fn part(&mut self, vm: &mut Vm<'h>, owner: &Obj<'h>, role: &str, part: &Obj<'h>) -> Res<'h, ()> {
        self.save(vm, part).map_err(|error| add_note(vm, error, owner, role))
    }

    /// Writes the call of `maker` that makes `value`.
    pub(super) fn call_to_make(
        &mut self,
        vm: &mut Vm<'h>,
        value: &Obj<'h>,
        maker: &Obj<'h>,
        arguments: &Obj<'h>,
    ) -> Res<'h, ()> {
        self.part(vm, value, "reconstructor", maker)?;
        self.part(vm, value, "reconstructor arguments", arguments)?;
        self.conclude(vm, op::REDUCE, value)
    }

    /// Writes the `opcode` that makes `value`. If its arguments have led back to it, the earlier one replaces it.
    fn conclude(&mut self, vm: &mut Vm<'h>, opcode: u8, value: &Obj<'h>) -> Res<'h, ()> {
        self.out.push(opcode);
        if self.recall(vm, &[op::POP], value) { Ok(()) } else { self.remember(vm, value) }
    }

    /// As [`call_to_make`](Self::call_to_make), but two makers stand for `__new__`, and have opcodes.
    fn make(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>, maker: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h, ()> {
        let name = if self.settings.protocol >= 2 { vm.get_optional_attr(maker, vm.names.name)? } else { None };
        let name = name.and_then(|name| {
            ["__newobj__", "__newobj_ex__"]
                .into_iter()
                .find(|&known| name.view::<Str>(vm).is_some_and(|name| name.as_bytes() == known.as_bytes()))
        });
        let Some(name) = name else { return self.call_to_make(vm, value, maker, arguments) };
        let parts = vm.collect(arguments)?;
        let (class, rest, keywords) = match (name, &parts[..]) {
            ("__newobj__", [class, rest @ ..]) => (class, vm.new_tuple(rest)?.erase(), None),
            ("__newobj__", []) => return Err(ERROR.raise(vm, "__newobj__ expected at least 1 argument, got 0")),
            (_, [class, rest, keywords]) => (class, rest.clone(), Some(keywords)),
            _ => return Err(ERROR.raise(vm, format!("__newobj_ex__ expected 3 arguments, got {}", parts.len()))),
        };
        if !class.is::<Type>() {
            return wrong(vm, &format!("first argument to {name}()"), "a class", class);
        }
        if !rest.is::<Tuple>() {
            return wrong(vm, "second argument to __newobj_ex__()", "a tuple", &rest);
        }
        if let Some(keywords) = keywords.filter(|keywords| !keywords.is::<Dict>()) {
            return wrong(vm, "third argument to __newobj_ex__()", "a dict", keywords);
        }
        if keywords.is_none() && !vm.type_of(value).same(class) {
            let claimed = vm.get_optional_attr(value, vm.names.class)?.unwrap_or_else(|| vm.class_of(value).erase());
            if !claimed.same(class) {
                let (claimed, given) = (vm.repr_string(&claimed)?, vm.repr_string(class)?);
                return Err(ERROR.raise(vm, format!("first argument to {name}() must be {claimed}, not {given}")));
            }
        }
        if let Some(keywords) = keywords.filter(|_| self.settings.protocol < 4) {
            let bound = vm.call_library(HELPER, "bind_new", &[class, &rest, keywords])?;
            return self.call_to_make(vm, value, &bound, vm.empty_tuple);
        }
        self.part(vm, value, "class", class)?;
        [Some(&rest), keywords]
            .into_iter()
            .flatten()
            .try_for_each(|part| self.part(vm, value, "__new__ arguments", part))?;
        self.conclude(vm, if keywords.is_some() { op::NEWOBJ_EX } else { op::NEWOBJ }, value)
    }
}
