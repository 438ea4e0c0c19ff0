//! Bases and the method resolution order.

use crate::prelude::*;

/// The nearest ancestor of `class`, itself included, that adds to its instances' layout more than
/// the `__dict__` of a class statement.
pub fn solid_base<'a, 'h>(class: &'a Type<'h>) -> &'a Type<'h> {
    let adds_layout = |class: &&Type<'h>| match class.is_heap_type() {
        true => class.slot_names().view::<Tuple>().is_some_and(|names| !names.is_empty()),
        false => {
            class.nearest_native().layout.is_some()
                || class.base_chain().nth(1).is_some_and(|base| base.basic_words() < class.basic_words())
        }
    };
    class.base_chain().find(adds_layout).unwrap_or(class)
}

/// The base whose layout extends those of all the others.
pub fn best_base<'a, 'h>(vm: &Vm<'h>, bases: &'a Tuple<'h>) -> Res<'h, &'a Type<'h>> {
    let mut best: Option<&Type<'h>> = None;
    for base in bases.items().iter() {
        let base = base.view::<Type>().ok_or_else(|| vm.type_error("bases must be types"))?;
        if !base.has(TypeFlags::BASE_TYPE) {
            return Err(vm.type_error(format!("type '{}' is not an acceptable base type", base.display_name())));
        }
        match best.map(solid_base) {
            Some(winner) if winner.is_subtype(solid_base(base)) => {}
            Some(winner) if !solid_base(base).is_subtype(winner) => {
                return Err(vm.type_error("multiple bases have instance lay-out conflict"));
            }
            _ => best = Some(base),
        }
    }
    best.ok_or_else(|| vm.type_error("a class needs a base"))
}

/// The most derived of `metaclass` and the metaclasses of `bases`.
pub fn calculate_metaclass<'a, 'h>(
    vm: &'a Vm<'h>,
    metaclass: &'a Type<'h>,
    bases: &Tuple<'h>,
) -> Res<'h, &'a Type<'h>> {
    bases.items().iter().map(|base| vm.type_of(base)).try_fold(metaclass, |winner, other| match winner.is_subtype(other) {
        true => Ok(winner),
        false if other.is_subtype(winner) => Ok(other),
        false => Err(vm.type_error(
            "metaclass conflict: the metaclass of a derived class must be a (non-strict) subclass of the metaclasses of all its bases",
        )),
    })
}

/// The C3 linearization of `class`: `type.mro`.
pub fn linearize<'a, 'h>(vm: &Vm<'h>, class: &'a Type<'h>) -> Res<'h, Vec<&'a Type<'h>>> {
    let bases: Vec<_> = class.direct_bases().collect();
    if let Some(incomplete) = bases.iter().find(|base| base.mro().filled().is_none()) {
        return Err(vm.type_error(format!("Cannot extend an incomplete type '{}'", incomplete.display_name())));
    }
    let mut order = vec![class];
    if let [base] = bases[..] {
        order.extend(base.ancestors());
        return Ok(order);
    }
    if let Some((_, twice)) =
        bases.iter().enumerate().find(|(index, base)| bases[..*index].iter().any(|other| other.same(base)))
    {
        return Err(vm.type_error(format!("duplicate base class {}", twice.name().expect::<Str>())));
    }
    let lists: Vec<Vec<_>> = bases.iter().map(|base| base.ancestors().collect()).chain([bases.clone()]).collect();
    let mut rests: Vec<&[&Type<'h>]> = lists.iter().map(Vec::as_slice).filter(|list| !list.is_empty()).collect();
    while !rests.is_empty() {
        let is_in_no_tail = |head: &&Type<'h>| rests.iter().all(|rest| rest[1..].iter().all(|later| !later.same(head)));
        let Some(next) = rests.iter().map(|rest| rest[0]).find(is_in_no_tail) else {
            let is_first = |index: &usize| rests[..*index].iter().all(|rest| !rest[0].same(rests[*index][0]));
            let heads: Vec<_> = (0..rests.len())
                .filter(is_first)
                .map(|index| rests[index][0].name().expect::<Str>().to_string())
                .collect();
            return Err(vm.type_error(format!(
                "Cannot create a consistent method resolution order (MRO) for bases {}",
                heads.join(", ")
            )));
        };
        order.push(next);
        rests.iter_mut().filter(|rest| rest[0].same(next)).for_each(|rest| *rest = &rest[1..]);
        rests.retain(|rest| !rest.is_empty());
    }
    Ok(order)
}

/// Computes the MRO of `class`, through its metaclass's `mro()` if that has its own, and sets it.
pub fn update_mro<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, ()> {
    let is_custom =
        !vm.type_lookup(vm.type_of(class), vm.names.mro).is_some_and(|method| method.is::<super::NativeDescriptor>());
    let mro = if is_custom { custom_mro(vm, class)? } else { vm.new_tuple(linearize(vm, class.get(vm))?)? };
    set_mro(vm, class.get(vm), mro.get(vm));
    Ok(())
}

pub fn set_mro<'h>(vm: &Vm<'h>, class: &Type<'h>, mro: &Tuple<'h>) {
    vm.type_modified(class);
    class.mro().set(vm, mro);
    let is_ancestor = |other: &Type<'h>| other.same(class) || class.direct_bases().any(|base| base.is_subtype(other));
    let is_regular = class.direct_bases().all(|base| !base.has(TypeFlags::UNCACHEABLE))
        && (!vm.type_of(class).is_heap_type()
            || class.ancestors().all(is_ancestor) && class.direct_bases().all(|base| class.is_subtype(base)));
    class.set_flags(TypeFlags::UNCACHEABLE, !is_regular || !class.ancestors().any(|other| other.same(class)));
}

fn custom_mro<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, Handle<'h, Tuple<'h>>> {
    let order = vm.call_special(class, vm.names.mro, &[])?.unwrap_or(Handle::none());
    let mro = vm.to_tuple(&order)?;
    if mro.get(vm).is_empty() {
        return Err(vm.type_error("type MRO must not be empty"));
    }
    let solid = solid_base(class.get(vm));
    for item in mro.get(vm).items().iter() {
        let other = item
            .view::<Type>()
            .ok_or_else(|| vm.type_error(format!("mro() returned a non-class ('{}')", vm.type_name(item))))?;
        if !solid.base_chain().any(|base| base.same(solid_base(other))) {
            return Err(
                vm.type_error(format!("mro() returned base with unsuitable layout ('{}')", other.display_name()))
            );
        }
    }
    Ok(mro)
}
