//! What `match` asks of its subject.

use smallvec::SmallVec;

use crate::object::Instance;
use crate::prelude::*;

type Values<'h> = SmallVec<[Handle<'h>; 8]>;

fn item<'h>(vm: &Vm<'h>, tuple: &Obj<'h>, index: usize) -> Handle<'h> {
    tuple.peek(vm).expect::<Tuple>().items().at(index).root(vm)
}

pub(super) fn sequence_length<'h>(vm: &mut Vm<'h>, subject: &Obj<'h>, any_will_do: bool) -> Res<'h> {
    match vm.type_of(subject).has(TypeFlags::SEQUENCE) {
        true if any_will_do => Ok(Handle::small(0)),
        true => vm.len(subject).into_obj(vm),
        false => Ok(Handle::small(-1)),
    }
}

pub(super) fn match_mapping<'h>(vm: &mut Vm<'h>, subject: &Obj<'h>, keys: &Obj<'h>) -> Res<'h> {
    let count = keys.peek(vm).expect::<Tuple>().len();
    if !vm.type_of(subject).has(TypeFlags::MAPPING) || count > 0 && vm.len(subject)? < count {
        return Ok(Handle::none());
    }
    let (dict, mut values) = (subject.cast::<Dict>().filter(|_| vm.is_exact(subject, Builtin::Dict)), Values::new());
    let absent = if dict.is_some() { Handle::none() } else { vm.alloc::<Instance>(0)?.erase() };
    let mut hashes = SmallVec::<[i64; 8]>::new();
    for index in 0..count {
        let key = item(vm, keys, index);
        let hash = vm.hash_as(&key, "set element")?;
        for earlier in (0..index).filter(|&earlier| hashes[earlier] == hash) {
            if vm.equals(&item(vm, keys, earlier), &key)? {
                let key = vm.repr_string(&key)?;
                return Err(vm.value_error(format!("mapping pattern checks duplicate key ({key})")));
            }
        }
        hashes.push(hash);
        let value = match dict {
            Some(dict) => vm.dict_get(dict, &key)?,
            None => Some(vm.call_method(subject, "get", &[&key, &absent])?).filter(|value| !value.same(&absent)),
        };
        let Some(value) = value else { return Ok(Handle::none()) };
        values.push(value);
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
    let Some(parts) = shape.view::<Tuple>(vm).map(Tuple::items) else { return true.into_obj(vm) };
    let (positional, keywords) = (parts.at(0).get().as_int().unwrap_or(0) as usize, parts.len() - 1);
    let class_name = |vm: &Vm<'h>| class.get(vm).display_name();
    let (mut values, mut declared) = (Values::new(), vm.empty_tuple.own(vm).erase());
    if positional > 0 {
        match vm.get_optional_attr(class, vm.names.match_args)? {
            Some(names) if vm.is_exact(&names, Builtin::Tuple) => declared = names,
            Some(other) => {
                return Err(vm.type_error(format!(
                    "{}.__match_args__ must be a tuple (got {})",
                    class_name(vm),
                    vm.type_name(&other)
                )));
            }
            None => values.extend(class.get(vm).has(TypeFlags::MATCH_SELF).then(|| subject.own(vm))),
        }
        let allowed = declared.peek(vm).expect::<Tuple>().len() + values.len();
        if positional > allowed {
            let plural = if allowed == 1 { "" } else { "s" };
            return Err(vm.type_error(format!(
                "{}() accepts {allowed} positional sub-pattern{plural} ({positional} given)",
                class_name(vm)
            )));
        }
    }
    let by_position = positional - values.len();
    let mut names = SmallVec::<[Handle<'h, Str<'h>>; 8]>::new();
    for index in 0..by_position + keywords {
        let name = match index.checked_sub(by_position) {
            None => item(vm, &declared, index),
            Some(keyword) => item(vm, shape, keyword + 1),
        };
        let name = name.view::<Str>(vm).ok_or_else(|| {
            vm.type_error(format!("__match_args__ elements must be strings (got {})", vm.type_name(&name)))
        })?;
        if names.iter().any(|earlier| earlier.get(vm).has_text_of(name)) {
            return Err(vm.type_error(format!("{}() got multiple sub-patterns for attribute '{name}'", class_name(vm))));
        }
        let name = name.root(vm);
        let Some(value) = vm.get_optional_attr(subject, &name)? else { return Ok(Handle::none()) };
        names.push(name);
        values.push(value);
    }
    vm.new_tuple(values).into_obj(vm)
}
