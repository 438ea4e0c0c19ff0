//! Instances of classes that leave pickling to `object`, which are the commonest, and need no call to take apart.

use rustc_hash::FxHashMap;

use tenure_runtime::builtins::reduce::inherits;
use tenure_runtime::prelude::*;

/// The methods through which a class or an instance could have a say.
const METHODS: [&str; 3] = ["__reduce_ex__", "__reduce__", "__getstate__"];

/// What has been found out about classes while one pickle is written.
#[derive(Default)]
pub(super) struct PlainClasses<'h> {
    /// By identity. Each class is held, so that its identity stays unique.
    known: FxHashMap<u64, (Handle<'h, Type<'h>>, bool)>,
    methods: Option<[Name<'h>; 3]>,
}

fn is_plain<'h>(vm: &Vm<'h>, instance: &Obj<'h>) -> bool {
    let class = vm.type_of(instance);
    let defines = |name: &str| {
        let name = vm.name(name).get(vm);
        class.ancestors().any(|ancestor| ancestor.is_heap_type() && ancestor.namespace().get_name(name).is_some())
    };
    class.is_heap_type()
        && class.nearest_builtin() == Some(Builtin::Object)
        && class.nearest_native() == Builtin::Object.spec()
        && METHODS.iter().all(|method| inherits(vm, instance, method))
        && !["__getnewargs__", "__getnewargs_ex__", "__slots__", "__class__"].into_iter().any(defines)
        && has_usual_dict(vm, class)
}

/// Whether `__dict__` gives what the instances of `class` really hold.
pub(super) fn has_usual_dict<'h>(vm: &Vm<'h>, class: &Type<'h>) -> bool {
    vm.inherits_slot(class, TypeSlot::GetAttribute, Builtin::Object)
        && vm.type_lookup(class, vm.names.dict).is_some_and(|found| vm.is_exact(found, Builtin::GetSetDescriptor))
}

impl<'h> PlainClasses<'h> {
    /// The `__dict__` of `instance`, if `object.__reduce_ex__` would give just its class and that.
    pub fn state_of(&mut self, vm: &Vm<'h>, instance: &Obj<'h>) -> Res<'h, Option<Handle<'h, Dict<'h>>>> {
        let entry = self.known.entry(vm.identity(vm.type_of(instance)));
        if !entry.or_insert_with(|| (vm.class_of(instance), is_plain(vm, instance))).1 {
            return Ok(None);
        }
        let methods = self.methods.get_or_insert_with(|| METHODS.map(|method| vm.name(method)));
        let state = vm.instance_dict(instance.peek(vm))?;
        Ok(state
            .filter(|state| methods.iter().all(|method| state.get_name(method.get(vm)).is_none()))
            .map(|state| state.root(vm)))
    }
}
