//! What `match` asks of its subject.

use smallvec::SmallVec;

use crate::object::Instance;
use crate::prelude::*;

pub(super) fn sequence_length<'h>(vm: &mut Vm<'h>, subject: &Obj<'h>, any_will_do: bool) -> Res<'h> {
    match vm.type_of(subject).has(TypeFlags::SEQUENCE) {
        true if any_will_do => Ok(Handle::small(0)),
        true => vm.len(subject).into_obj(vm),
        false => Ok(Handle::small(-1)),
    }
}

pub(super) fn match_mapping<'h>(vm: &mut Vm<'h>, subject: &Obj<'h>, keys: &Obj<'h>) -> Res<'h> {
    let keys = vm.collect(keys)?;
    if !vm.type_of(subject).has(TypeFlags::MAPPING) || !keys.is_empty() && vm.len(subject)? < keys.len() {
        return Ok(Handle::none());
    }
    let (absent, seen, mut values) =
        (vm.alloc::<Instance>(0)?, vm.new_dict_for(keys.len())?, SmallVec::<[_; 8]>::new());
    for key in &keys {
        if vm.dict_find(&seen, key)?.is_some() {
            let key = vm.repr_string(key)?;
            return Err(vm.value_error(format!("mapping pattern checks duplicate key ({key})")));
        }
        vm.dict_set(&seen, key, key)?;
        match vm.call_method(subject, "get", &[key, &absent])? {
            value if value.same(&absent) => return Ok(Handle::none()),
            value => values.push(value),
        }
    }
    vm.new_tuple(values).into_obj(vm)
}

pub(super) fn mapping_rest<'h>(vm: &mut Vm<'h>, subject: &Obj<'h>, keys: &Obj<'h>) -> Res<'h> {
    let rest = vm.new_dict()?;
    vm.for_each_item(subject, |vm, key, value| vm.dict_set(&rest, &key, &value))?;
    vm.for_each(keys, |vm, key| vm.dict_remove(&rest, &key).map(drop))?;
    Ok(rest.erase())
}

pub(super) fn match_class<'h>(vm: &mut Vm<'h>, subject: &Obj<'h>, class: &Obj<'h>, shape: &Obj<'h>) -> Res<'h> {
    let class = class.cast::<Type>().ok_or_else(|| vm.type_error("called match pattern must be a class"))?;
    if !vm.is_instance(subject, class)? {
        return Ok(Handle::none());
    }
    let handles = |vm: &Vm<'h>, tuple: &Obj<'h>| -> SmallVec<[_; 8]> {
        tuple.peek(vm).expect::<Tuple>().items().iter().map(|item| item.root(vm)).collect()
    };
    let mut keywords = handles(vm, shape);
    let positional = keywords.remove(0).as_int().unwrap_or(0) as usize;
    let (mut values, mut names) = (SmallVec::<[_; 8]>::new(), SmallVec::new());
    let class_name = |vm: &Vm<'h>| class.get(vm).display_name();
    if positional > 0 {
        match vm.get_optional_attr(class, vm.name("__match_args__"))? {
            Some(declared) if vm.is_exact(&declared, Builtin::Tuple) => names = handles(vm, &declared),
            Some(other) => {
                return Err(vm.type_error(format!(
                    "{}.__match_args__ must be a tuple (got {})",
                    class_name(vm),
                    vm.type_name(&other)
                )));
            }
            None => values.extend(class.get(vm).has(TypeFlags::MATCH_SELF).then(|| subject.own(vm))),
        }
        let allowed = names.len() + values.len();
        if positional > allowed {
            let plural = if allowed == 1 { "" } else { "s" };
            return Err(vm.type_error(format!(
                "{}() accepts {allowed} positional sub-pattern{plural} ({positional} given)",
                class_name(vm)
            )));
        }
        names.truncate(positional);
    }
    names.extend(keywords);
    for (index, name) in names.iter().enumerate() {
        let name = name.cast::<Str>().ok_or_else(|| {
            vm.type_error(format!("__match_args__ elements must be strings (got {})", vm.type_name(name)))
        })?;
        if names[..index]
            .iter()
            .any(|earlier| crate::object::quick_eq(vm, earlier.peek(vm), name.peek(vm)) == Some(true))
        {
            return Err(vm.type_error(format!(
                "{}() got multiple sub-patterns for attribute '{}'",
                class_name(vm),
                name.get(vm)
            )));
        }
        let Some(value) = vm.get_optional_attr(subject, name)? else { return Ok(Handle::none()) };
        values.push(value);
    }
    vm.new_tuple(values).into_obj(vm)
}
