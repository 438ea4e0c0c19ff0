//! `atexit`: functions to call when the program ends.

use tenure_runtime::import::ModuleState;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule =
    NativeModule::new("atexit", |vm, module| module.get(vm).add_functions(vm, FUNCTIONS)).state::<Callbacks>();

#[derive(Clone)]
struct Callback<'h> {
    function: Handle<'h>,
    args: Handle<'h, Tuple<'h>>,
    keywords: Option<Handle<'h, Dict<'h>>>,
}

/// In the order of their registration.
struct Callbacks;

impl ModuleState for Callbacks {
    type Data<'h> = Vec<Callback<'h>>;
}

/// Calls the functions that are registered now, from the last to the first. One that fails does not stop the others.
pub fn run(vm: &mut Vm<'_>) {
    for Callback { function, args, keywords } in vm.state::<Callbacks>().clone().into_iter().rev() {
        if let Err(error) = vm.call_unpacked(&function, &args, keywords.as_deref()) {
            vm.report_unraisable(error, "in atexit callback", &function);
        }
    }
    vm.state_mut::<Callbacks>().clear();
}

#[natives(FUNCTIONS)]
impl<'h> Callbacks {
    /// Has the function called at exit, before those registered earlier, and returns it.
    fn register(vm: &mut Vm<'h>, func: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h> {
        if !vm.is_callable(func) {
            return Err(vm.type_error("the first argument must be callable"));
        }
        let keywords = args.has_keywords().then(|| args.keyword_dict(vm)).transpose()?;
        let callback = Callback { function: func.own(vm), args: vm.new_tuple(args.positional())?, keywords };
        vm.state_mut::<Self>().push(callback);
        Ok(func.own(vm))
    }

    /// Forgets every registration of the function.
    fn unregister(vm: &mut Vm<'h>, func: &Obj<'h>) -> Res<'h, ()> {
        for index in (0..vm.state::<Self>().len()).rev() {
            // A comparison may register and unregister others.
            if let Some(function) = vm.state::<Self>().get(index).map(|callback| callback.function.clone())
                && vm.equals(func, &function)?
                && let callbacks = vm.state_mut::<Self>()
                && let Some(place) = callbacks.iter().take(index + 1).rposition(|it| it.function.same(&function))
            {
                callbacks.remove(place);
            }
        }
        Ok(())
    }

    fn _run_exitfuncs(vm: &mut Vm<'h>) {
        run(vm);
    }

    fn _clear(vm: &mut Vm<'h>) {
        vm.state_mut::<Self>().clear();
    }

    fn _ncallbacks(vm: &Vm<'h>) -> usize {
        vm.state::<Self>().len()
    }
}
