//! The end of a run: exit callbacks, then finalizers, then files.

use tenure_gc::Depth;

use super::Ending;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::trace::Hook;

/// CPython's status when the last output cannot be written.
const FLUSH_FAILED: u8 = 120;

/// The finalizers that were pending before the program began: those of the standard streams.
pub(super) struct Baseline<'h> {
    pending: usize,
    /// Held, so that no finalizer of the program's can pass for one of theirs.
    _streams: [Option<Handle<'h>>; 3],
}

impl<'h> Baseline<'h> {
    pub(super) fn take(vm: &Vm<'h>) -> Self {
        Self {
            pending: vm.pending_notices(),
            _streams: ["stdin", "stdout", "stderr"].map(|name| vm.sys_attribute(name)),
        }
    }
}

pub(super) fn shut_down<'h>(vm: &mut Vm<'h>, baseline: &Baseline<'h>, ending: Ending) -> Ending {
    tenure_stdlib::run_exit_callbacks(vm);
    vm.end_observed_collections();
    vm.unfreeze();
    for name in ["last_exc", "last_value", "last_type", "last_traceback"] {
        vm.sys.get(vm).remove_name(vm, vm.name(name).get(vm));
    }
    vm.thread.context = None;
    [Hook::Trace, Hook::Profile].into_iter().for_each(|hook| vm.set_hook(hook, None, false));
    vm.set_monitor(None);
    vm.release_pending();
    // Freeing the heap piece by piece serves only to run finalizers and callbacks.
    if vm.pending_notices() > baseline.pending {
        if vm.collection_kinds().is_empty() {
            finalize_all(vm);
        } else if let Err(error) = clear_modules(vm, baseline) {
            vm.report_unraisable(error, "while clearing modules", &Handle::none());
        }
        tenure_stdlib::flush_all(vm);
    }
    let flushed = vm
        .flush_stream("stdout")
        .map_err(|error| vm.report_unraisable(error, "while flushing sys.stdout", &Handle::none()));
    let flushed = flushed.and(vm.flush_stream("stderr").map_err(drop));
    ["__stdout__", "__stderr__"].into_iter().for_each(|name| drop(vm.flush_stream(name)));
    if flushed.is_err() && ending != Ending::Interrupted { Ending::Status(FLUSH_FAILED) } else { ending }
}

/// Under a collector that never collects, nothing dies. The finalizers run all the same, for they may hold data.
fn finalize_all(vm: &mut Vm<'_>) {
    let floor = vm.floor();
    vm.queue_all_finalizers();
    vm.finish_cascade(floor);
}

/// Lets go of the modules, so that finalizers still find their globals whole; then empties the
/// namespaces of those that something else keeps alive, the latest first.
fn clear_modules<'h>(vm: &mut Vm<'h>, baseline: &Baseline<'h>) -> Res<'h, ()> {
    let is_core = |module: &Module<'h>| module.dict().get().same(&vm.sys) || module.dict().get().same(vm.builtins);
    let entries = vm
        .modules
        .get(vm)
        .iter()
        .filter_map(|entry| Some((entry.key, entry.value.view::<Module>().filter(|module| !is_core(module))?)));
    let modules = entries
        .map(|(name, module)| Ok((name.root(vm), vm.new_weak_reference(module.as_any())?)))
        .collect::<Res<'h, Vec<_>>>()?;
    let is_main = |vm: &Vm<'h>, name: &Obj<'h>| name.view::<Str>(vm).is_some_and(|name| name.as_bytes() == b"__main__");
    // The program goes first, while its finalizers can still import.
    for main_only in [true, false] {
        for (name, _) in &modules {
            if is_main(vm, name) == main_only {
                vm.dict_remove(&vm.modules.clone(), name)?;
            }
        }
        vm.collect_garbage(Depth::Full);
        if vm.pending_notices() <= baseline.pending {
            return Ok(());
        }
    }
    for (_, module) in modules.iter().rev() {
        if let Some(module) = module.get(vm).target(vm).and_then(Ref::view::<Module>) {
            let namespace = module.namespace();
            let is_kept = |key: Ref<'_, 'h>| key.same(vm.names.builtins);
            (0..namespace.end())
                .filter(|&entry| namespace.entry(entry).is_some_and(|entry| !is_kept(entry.key)))
                .for_each(|entry| namespace.value_at(entry).set(vm, Ref::NONE));
        }
        vm.release_pending();
    }
    vm.collect_garbage(Depth::Full);
    Ok(())
}
