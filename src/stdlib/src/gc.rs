//! `gc`.

use rustc_hash::FxHashSet;
use tenure_gc::{Depth, OutOfMemory};

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{DebugFlags, Tally};

const THRESHOLDS: [&str; 3] = ["threshold0", "threshold1", "threshold2"];
/// What holding a frozen object takes: a handle and its root, each in a table that doubles.
const HELD_BYTES: usize = 32;

pub static MODULE: NativeModule = NativeModule::new("gc", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let module = module.get(vm);
    module.add(vm, "callbacks", &vm.collections.callbacks)?;
    module.add(vm, "garbage", &vm.collections.garbage)?;
    module.add(vm, "DEBUG_STATS", DebugFlags::STATS)?;
    module.add(vm, "DEBUG_COLLECTABLE", DebugFlags::COLLECTABLE)?;
    module.add(vm, "DEBUG_UNCOLLECTABLE", DebugFlags::UNCOLLECTABLE)?;
    module.add(vm, "DEBUG_SAVEALL", DebugFlags::SAVEALL)?;
    module.add(vm, "DEBUG_LEAK", DebugFlags::LEAK)?;
    module.add_functions(vm, FUNCTIONS)
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Collects down to `generation`, and returns the number of objects found dead.
    fn collect(
        vm: &mut Vm<'h>,
        #[kw]
        #[default = "2"]
        generation: Option<i64>,
    ) -> Res<'h, usize> {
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
        vm.collections.tallies.map(|tally: Tally| tally.to_dict(vm, ("collections", tally.collections))).into()
    }

    /// The objects that can be in a cycle and are not frozen, of one generation or of all.
    fn get_objects(vm: &Vm<'h>, #[kw] generation: Nullable<i64>) -> Res<'h> {
        let mut objects = containers(vm, false)?;
        match generation.0.unwrap_or(-1) {
            -1 => {}
            wanted @ 0..=2 => objects.retain(|&object| vm.generation(object).unwrap_or(Depth::Full) as i64 == wanted),
            3.. => {
                let problem = "generation parameter must be less than the number of available generations (3)";
                return Err(vm.value_error(problem));
            }
            _ => return Err(vm.value_error("generation parameter cannot be negative")),
        }
        objects.into_obj(vm)
    }

    /// No collection frees a container that there now is, until `unfreeze`. Counting still does.
    fn freeze(vm: &mut Vm<'h>) -> Res<'h, ()> {
        vm.release_pending();
        let mut held = Vec::new();
        if !vm.set_frozen(true) {
            vm.reserve_in_heap(containers(vm, false)?.len() * HELD_BYTES)?;
            held = containers(vm, false)?.into_iter().map(|object| object.root(vm)).collect();
        }
        vm.collections.frozen.get_or_insert_default().extend(held);
        Ok(())
    }

    fn unfreeze(vm: &mut Vm<'h>) {
        vm.unfreeze();
    }

    fn get_freeze_count(vm: &Vm<'h>) -> Res<'h, usize> {
        Ok(if vm.collections.frozen.is_some() { containers(vm, true)?.len() } else { 0 })
    }

    /// What the `objects` refer to.
    fn get_referents(vm: &mut Vm<'h>, objects: &[Obj<'h>]) -> Res<'h> {
        let (mut count, mut referents) = (0, Vec::new());
        objects.iter().for_each(|object| vm.for_each_referent(object.peek(vm), |_| count += 1));
        vm.reserve(count * size_of::<usize>())?;
        referents.reserve_exact(count);
        objects.iter().for_each(|object| vm.for_each_referent(object.peek(vm), |referent| referents.push(referent)));
        referents.into_obj(vm)
    }

    /// The containers that refer to any of the `objects`.
    fn get_referrers(vm: &Vm<'h>, objects: &[Obj<'h>]) -> Res<'h> {
        let wanted: FxHashSet<_> = objects.iter().map(AsValue::value).collect();
        let refers = |holder: Ref<'_, 'h>| {
            let mut is_found = false;
            vm.for_each_referent(holder, |referent| is_found |= wanted.contains(&referent.value()));
            is_found
        };
        vm.visible_objects(refers)?.into_obj(vm)
    }

    /// Whether `object` can be in a cycle.
    fn is_tracked(vm: &Vm<'h>, object: &Obj<'h>) -> bool {
        vm.is_tracked(object.peek(vm))
    }

    fn is_finalized(vm: &Vm<'h>, object: &Obj<'h>) -> bool {
        (**vm).is_finalized(object.peek(vm))
    }

    fn get_debug(vm: &Vm<'h>) -> i32 {
        vm.collections.debug_flags
    }

    /// Sets the `DEBUG_` flags, which have collections reported, and garbage saved.
    fn set_debug(vm: &mut Vm<'h>, flags: i32) {
        vm.collections.debug_flags = flags;
    }
}

/// The containers that are frozen, or those that are not.
fn containers<'a, 'h>(vm: &'a Vm<'h>, frozen: bool) -> Result<Vec<Ref<'a, 'h>>, OutOfMemory> {
    let (handles, mut held) = (vm.collections.frozen.as_ref(), FxHashSet::default());
    held.try_reserve(handles.map_or(0, Vec::len)).map_err(|_| OutOfMemory)?;
    held.extend(handles.into_iter().flatten().map(|object| object.peek(vm).value()));
    let is_frozen = |object: Ref<'_, 'h>| handles.is_some() && (vm.is_frozen(object) || held.contains(&object.value()));
    vm.visible_objects(|object| vm.is_tracked(object) && is_frozen(object) == frozen)
}
