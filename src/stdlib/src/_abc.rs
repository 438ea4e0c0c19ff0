//! `_abc`: the registries and caches behind `abc.ABCMeta`. They hold classes weakly.

use std::cell::Cell;

use tenure_runtime::import::ModuleState;
use tenure_runtime::object::{Module, Probe, WeakRef};
use tenure_runtime::prelude::*;

pub static ABC_DATA: TypeSpec = TypeSpec::new::<AbcData>("_abc._abc_data");

const COLLECTION_FLAGS: TypeFlags = TypeFlags::SEQUENCE.and(TypeFlags::MAPPING);

layout! {
    /// What an abstract class knows of others. Each table is a dict from identity to weak reference.
    pub struct AbcData<'h> {
        plain: {
            /// The count of registrations when `strangers` was last emptied.
            token: Cell<u64>,
        },
        refs: { registry, subclasses, strangers },
    }
}

pub static MODULE: NativeModule = NativeModule::new("_abc", initialize).types(&[&ABC_DATA]).state::<Token>();

/// How many classes have been registered with abstract ones.
struct Token;

impl ModuleState for Token {
    type Data<'h> = u64;
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

fn members<'a, 'h>(vm: &'a Vm<'h>, table: Field<'a, 'h>) -> impl Iterator<Item = Ref<'a, 'h>> {
    table.view::<Dict>().into_iter().flat_map(Dict::iter).filter_map(|entry| entry.value.view::<WeakRef>()?.target(vm))
}

fn find<'h>(vm: &Vm<'h>, table: &Dict<'h>, class: Ref<'_, 'h>) -> Option<usize> {
    let identity = vm.identity_hash(class);
    if let Probe::Found(entry) = table.probe(vm, identity, Ref::int(identity)) { Some(entry) } else { None }
}

fn holds<'h>(vm: &Vm<'h>, table: Field<'_, 'h>, class: Ref<'_, 'h>) -> bool {
    let reference = table.view::<Dict>().and_then(|table| table.value_at(find(vm, table, class)?).view::<WeakRef>());
    reference.is_some_and(|reference| reference.target(vm).is_some())
}

/// Adds `class`. A full table is first rebuilt without the dead.
fn add<'h>(vm: &Vm<'h>, table: Field<'_, 'h>, class: Ref<'_, 'h>) -> Res<'h, ()> {
    let mut classes = vec![class];
    if !table.view::<Dict>().is_some_and(Dict::has_room) {
        classes.splice(..0, members(vm, table));
        let larger = vm.alloc_part::<Dict>()?;
        larger.get(vm).reserve(vm, classes.len() * 2)?;
        table.set(vm, larger);
    }
    let table = table.expect::<Dict>();
    classes.into_iter().try_for_each(|class| {
        let identity = vm.identity_hash(class);
        table.put(vm, find(vm, table, class), identity, Ref::int(identity), vm.new_weak_reference(class)?.peek(vm))
    })
}

fn data_of<'h>(vm: &mut Vm<'h>, class: &Obj<'h>) -> Res<'h, Handle<'h, AbcData<'h>>> {
    let data = vm
        .get_attr(class, vm.names.abc_impl)?
        .downcast::<AbcData>()
        .map_err(|_| vm.type_error("_abc_impl is set to a wrong type"))?;
    if data.get(vm).token.replace(*vm.state::<Token>()) != *vm.state::<Token>() {
        data.get(vm).strangers().clear(vm);
    }
    Ok(data)
}

fn is_abstract<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, bool> {
    vm.get_optional_attr(value, vm.name("__isabstractmethod__"))?.map_or(Ok(false), |flag| vm.is_true(&flag))
}

fn abstract_methods<'h>(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h> {
    let mut names = Vec::new();
    vm.for_each_item(&*class.get(vm).namespace().copy(vm)?, |vm, name, value| {
        is_abstract(vm, &value).map(|is_abstract| names.extend(is_abstract.then_some(name)))
    })?;
    for base in vm.collect(&class.get(vm).bases().root(vm))? {
        let Some(inherited) = vm.get_optional_attr(&base, vm.name("__abstractmethods__"))? else { continue };
        vm.for_each(&inherited, |vm, name| {
            let value = vm.get_optional_attr(class, vm.attribute_name(&name)?)?.into_obj(vm)?;
            is_abstract(vm, &value).map(|is_abstract| names.extend(is_abstract.then_some(name)))
        })?;
    }
    vm.call(vm.class(Builtin::FrozenSet), &[&*vm.new_list(names)?])
}

/// Makes `class` and its subclasses sequences or mappings to `match`.
fn set_collection_flags<'h>(vm: &Vm<'h>, class: &Type<'h>, flags: u64) {
    let mut waiting = vec![class];
    while let Some(class) = waiting.pop() {
        if flags != 0 && class.is_heap_type() && class.flag_bits() & COLLECTION_FLAGS.0 != flags {
            class.set_collection_flags(flags);
            waiting.extend(class.live_subclasses(vm));
        }
    }
}

fn decide_subclass<'h>(
    vm: &mut Vm<'h>,
    class: &Obj<'h>,
    data: &Obj<'h, AbcData<'h>>,
    subclass: &Obj<'h, Type<'h>>,
) -> Res<'h, bool> {
    match vm.call_method(class, "__subclasshook__", &[subclass])? {
        answer if vm.is_not_implemented(&answer) => {}
        answer => {
            return answer.as_bool().ok_or_else(|| {
                vm.error(Builtin::AssertionError, "__subclasshook__ must return either False, True, or NotImplemented")
            });
        }
    }
    if subclass.get(vm).ancestors().any(|ancestor| ancestor.same(class)) {
        return Ok(true);
    }
    let mut others: Vec<_> = members(vm, data.get(vm).registry()).map(|other| other.root(vm)).collect();
    let direct = vm.call_method(class, "__subclasses__", &[])?;
    others.extend(vm.collect(&direct)?);
    others.iter().try_fold(false, |found, other| Ok(found || vm.is_subclass(subclass, other)?))
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// A number that changes whenever a class is registered with an abstract one.
    fn get_cache_token(vm: &Vm<'h>) -> u64 {
        *vm.state::<Token>()
    }

    fn _abc_init(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, ()> {
        let methods = abstract_methods(vm, class)?;
        vm.set_attr(class, vm.name("__abstractmethods__"), &methods)?;
        vm.set_attr(class, vm.names.abc_impl, &*vm.alloc::<AbcData>(0)?)?;
        let name = vm.name("__abc_tpflags__");
        let Some(flags) = class.get(vm).namespace().get_name(name.get(vm)).and_then(|flags| flags.as_int()) else {
            return Ok(());
        };
        if flags as u64 & COLLECTION_FLAGS.0 == COLLECTION_FLAGS.0 {
            return Err(vm.type_error("__abc_tpflags__ cannot be both Py_TPFLAGS_SEQUENCE and Py_TPFLAGS_MAPPING"));
        }
        set_collection_flags(vm, class.get(vm), flags as u64 & COLLECTION_FLAGS.0);
        vm.set_class_attribute(class, name, None)
    }

    fn _abc_register(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, subclass: &Obj<'h>) -> Res<'h> {
        let registered = subclass.cast::<Type>().ok_or_else(|| vm.type_error("Can only register classes"))?;
        if !vm.is_subclass(subclass, class)? {
            if vm.is_subclass(class, subclass)? {
                return Err(vm.error(Builtin::RuntimeError, "Refusing to create an inheritance cycle"));
            }
            let data = data_of(vm, class)?;
            add(vm, data.get(vm).registry(), subclass.peek(vm))?;
            *vm.state_mut::<Token>() += 1;
            set_collection_flags(vm, registered.get(vm), class.get(vm).flag_bits() & COLLECTION_FLAGS.0);
        }
        Ok(subclass.own(vm))
    }

    fn _abc_instancecheck(vm: &mut Vm<'h>, class: &Obj<'h>, instance: &Obj<'h>) -> Res<'h, bool> {
        let (data, claimed, actual) =
            (data_of(vm, class)?, vm.get_attr(instance, vm.names.class)?, vm.class_of(instance).erase());
        if holds(vm, data.get(vm).subclasses(), claimed.peek(vm)) {
            return Ok(true);
        }
        if claimed.same(&actual) && holds(vm, data.get(vm).strangers(), claimed.peek(vm)) {
            return Ok(false);
        }
        let mut check = |subclass: &Obj<'h>| {
            vm.call_method(class, "__subclasscheck__", &[subclass]).and_then(|answer| vm.is_true(&answer))
        };
        Ok(check(&claimed)? || !claimed.same(&actual) && check(&actual)?)
    }

    fn _abc_subclasscheck(vm: &mut Vm<'h>, class: &Obj<'h>, subclass: &Obj<'h>) -> Res<'h, bool> {
        let subclass = subclass.cast::<Type>().ok_or_else(|| vm.type_error("issubclass() arg 1 must be a class"))?;
        let data = data_of(vm, class)?;
        let [is_known, is_stranger] =
            [data.get(vm).subclasses(), data.get(vm).strangers()].map(|table| holds(vm, table, subclass.peek(vm)));
        if is_known || is_stranger {
            return Ok(is_known);
        }
        let answer = decide_subclass(vm, class, &data, subclass)?;
        add(vm, if answer { data.get(vm).subclasses() } else { data.get(vm).strangers() }, subclass.peek(vm))
            .map(|()| answer)
    }

    fn _get_dump(vm: &mut Vm<'h>, class: &Obj<'h>) -> Res<'h> {
        let data = data_of(vm, class)?;
        let (data, list) =
            (data.get(vm), |table| members(vm, table).map(|class| vm.new_weak_reference(class)).collect::<Vec<_>>());
        (list(data.registry()), list(data.subclasses()), list(data.strangers()), data.token.get()).into_obj(vm)
    }

    fn _reset_registry(vm: &mut Vm<'h>, class: &Obj<'h>) -> Res<'h, ()> {
        data_of(vm, class).map(|data| data.get(vm).registry().clear(vm))
    }

    fn _reset_caches(vm: &mut Vm<'h>, class: &Obj<'h>) -> Res<'h, ()> {
        let data = data_of(vm, class)?;
        [data.get(vm).subclasses(), data.get(vm).strangers()].into_iter().for_each(|table| table.clear(vm));
        Ok(())
    }
}
