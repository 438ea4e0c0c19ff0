//! `gc`.

use rustc_hash::FxHashSet;
use tenure_gc::Depth;

use crate::builtins::bytearray::ByteArray;
use crate::object::Module;
use crate::prelude::*;

const THRESHOLDS: [&str; 3] = ["threshold0", "threshold1", "threshold2"];

pub fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let module = module.get(vm);
    module.add(vm, "callbacks", &vm.collections.callbacks)?;
    module.add(vm, "garbage", Vec::<()>::new())?;
    for (name, flag) in [("STATS", 1), ("COLLECTABLE", 2), ("UNCOLLECTABLE", 4), ("SAVEALL", 32), ("LEAK", 38)] {
        module.add(vm, &format!("DEBUG_{name}"), flag)?;
    }
    module.add_functions(vm, FUNCTIONS)
}

fn is_part(value: Ref<'_, '_>) -> bool {
    value.value().is_object() && value.class_word().filled().is_none()
}

/// What `object` refers to, with its parts, such as a list's array, seen through.
fn referents<'a, 'h>(vm: &'a Vm<'h>, object: Ref<'a, 'h>) -> Vec<Ref<'a, 'h>> {
    let (mut found, mut waiting) = (Vec::new(), vec![object]);
    while let Some(holder) = waiting.pop() {
        if !is_part(holder) && !is_container(holder) {
            continue;
        }
        // Numbers that a layout keeps for itself, such as hashes, are no referents.
        match holder.view::<Dict>() {
            Some(dict) => {
                found.extend(dict.iter().flat_map(|entry| [entry.key, entry.value]));
                found.extend(
                    vm.referents(holder)
                        .into_iter()
                        .filter(|&referent| referent.value().is_object() && !is_part(referent)),
                );
            }
            None => {
                let order =
                    vm.dict_field(holder).filter(|field| field.get().as_int().is_some()).map(|field| field.get());
                let mut referents = vm.referents(holder);
                order
                    .and_then(|order| referents.iter().position(|referent| referent.same(order)))
                    .map(|index| referents.remove(index));
                referents
                    .into_iter()
                    .for_each(|referent| if is_part(referent) { waiting.push(referent) } else { found.push(referent) });
            }
        }
    }
    found
}

fn is_container(value: Ref<'_, '_>) -> bool {
    let is_plain_text = (value.is::<Str>() || value.is::<ByteArray>())
        && value.class_word().view::<Type>().is_some_and(|class| !class.is_heap_type());
    !is_part(value) && !is_plain_text && value.descriptor().is_some_and(|descriptor| descriptor.holds_references())
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Collects down to `generation`, and returns the number of objects found dead.
    fn collect(vm: &mut Vm<'h>, #[kw] generation: Option<i64>) -> Res<'h, usize> {
        let depth = usize::try_from(generation.unwrap_or(2))
            .ok()
            .and_then(|index| [Depth::Young, Depth::Middle, Depth::Full].get(index).copied());
        Ok(vm.collect_garbage(depth.ok_or_else(|| vm.value_error("invalid generation"))?))
    }

    fn enable(vm: &mut Vm<'h>) {
        vm.configure_collector(|settings| settings.automatic = true);
    }

    /// Turns the cycle detector off. A tracing collector goes on, having no other way to free memory.
    fn disable(vm: &mut Vm<'h>) {
        vm.configure_collector(|settings| settings.automatic = false);
    }

    fn isenabled(vm: &Vm<'h>) -> bool {
        vm.settings().automatic
    }

    fn get_count(vm: &Vm<'h>) -> (usize, usize, usize) {
        vm.progress().into()
    }

    fn get_threshold(vm: &Vm<'h>) -> (usize, usize, usize) {
        std::array::from_fn(|index| vm.settings().get(THRESHOLDS[index]).unwrap_or(vm.collections.thresholds[index]))
            .into()
    }

    /// Sets the cycle detector's thresholds. A collector that has none only remembers them.
    fn set_threshold(vm: &mut Vm<'h>, threshold0: usize, threshold1: Option<usize>, threshold2: Option<usize>) {
        for (index, value) in [Some(threshold0), threshold1, threshold2]
            .into_iter()
            .enumerate()
            .filter_map(|(index, value)| Some((index, value?)))
        {
            if vm.configure_collector(|settings| settings.set(THRESHOLDS[index], &value.to_string())).is_err() {
                vm.collections.thresholds[index] = value;
            }
        }
    }

    /// For each generation, how often it has been collected and what that found.
    fn get_stats(vm: &Vm<'h>) -> Vec<Res<'h>> {
        let describe = |tally: &crate::vm::Tally| {
            vm.record(&[("collections", tally.collections), ("collected", tally.collected), ("uncollectable", 0)])
        };
        vm.collections.tallies.iter().map(describe).collect()
    }

    /// Every object that can refer to others and has been neither found dead nor frozen.
    fn get_objects(vm: &Vm<'h>, #[kw] generation: Nullable<i64>) -> Res<'h> {
        if generation.0.is_some_and(|generation| !matches!(generation, 0..=2)) {
            return Err(vm.value_error("generation must be 0, 1 or 2"));
        }
        containers(vm, false).into_obj(vm)
    }

    /// No collection frees a container that there now is, until `unfreeze`. Counting still does.
    fn freeze(vm: &mut Vm<'h>) {
        vm.settle();
        let held = if vm.set_frozen(true) { Vec::new() } else { containers(vm, false) };
        let held: Vec<_> = held.into_iter().map(|object| object.root(vm)).collect();
        vm.collections.frozen.get_or_insert_default().extend(held);
    }

    fn unfreeze(vm: &mut Vm<'h>) {
        vm.unfreeze();
    }

    fn get_freeze_count(vm: &Vm<'h>) -> usize {
        containers(vm, true).len()
    }

    fn get_referents(vm: &Vm<'h>, objects: &[Obj<'h>]) -> Res<'h> {
        objects.iter().flat_map(|object| referents(vm, object.peek(vm))).collect::<Vec<_>>().into_obj(vm)
    }

    fn get_referrers(vm: &Vm<'h>, objects: &[Obj<'h>]) -> Res<'h> {
        let refers = |&holder: &Ref<'_, 'h>| {
            is_container(holder)
                && referents(vm, holder).iter().any(|referent| objects.iter().any(|object| object.same(referent)))
        };
        vm.objects().into_iter().filter(refers).collect::<Vec<_>>().into_obj(vm)
    }

    /// Whether `object` can refer to others.
    fn is_tracked(vm: &Vm<'h>, object: &Obj<'h>) -> bool {
        is_container(object.peek(vm)) && vm.immortal(object).is_none()
    }

    fn is_finalized(vm: &Vm<'h>, object: &Obj<'h>) -> bool {
        (**vm).is_finalized(object.peek(vm))
    }

    fn get_debug(vm: &Vm<'h>) -> i32 {
        vm.collections.debug_flags
    }

    /// Only remembers the flags: `--gc-stats` and `--gc-verify` do their jobs.
    fn set_debug(vm: &mut Vm<'h>, flags: i32) {
        vm.collections.debug_flags = flags;
    }
}

/// The containers that are frozen, or those that are not.
fn containers<'a, 'h>(vm: &'a Vm<'h>, frozen: bool) -> Vec<Ref<'a, 'h>> {
    let held: Option<FxHashSet<_>> =
        vm.collections.frozen.as_ref().map(|held| held.iter().map(|object| object.peek(vm).value()).collect());
    let is_frozen =
        |object: Ref<'_, 'h>| held.as_ref().is_some_and(|held| vm.is_frozen(object) || held.contains(&object.value()));
    vm.objects().into_iter().filter(|&object| is_container(object) && is_frozen(object) == frozen).collect()
}
