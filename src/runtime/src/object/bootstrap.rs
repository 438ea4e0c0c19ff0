//! Making the built-in types. They are immortal, and each interpreter has its own.

use tenure_gc::{Heap, Kind, OutOfMemory};

use super::slots::{DISPATCHER, Table};
use super::{Body, Def, NativeDescriptor};
use crate::prelude::*;

/// The type objects, blank, so that strings, tuples and dicts can be made to fill them.
pub(crate) fn create_classes<'h>(heap: &Heap<'h>) -> Result<[&'h Obj<'h, Type<'h>>; Builtin::ALL.len()], OutOfMemory> {
    let metaclass = heap.allocate_immortal::<Type>(Ref::EMPTY, 0)?;
    heap.set_class(metaclass.peek(heap), metaclass.get(heap));
    let mut classes = [metaclass; Builtin::ALL.len()];
    for &builtin in Builtin::ALL.iter().filter(|&&builtin| builtin != Builtin::Type) {
        classes[builtin as usize] = heap.allocate_immortal(metaclass, 0)?;
    }
    Ok(classes)
}

/// Fills those, and makes the types of the library's native modules.
pub(crate) fn fill_classes<'h>(vm: &mut Vm<'h>) -> Res<'h, ()> {
    let of_modules: Vec<_> = vm.library.modules().flat_map(|module| module.types).copied().collect();
    fill(vm, Builtin::ALL, &of_modules)
}

impl<'h> Vm<'h> {
    /// Makes the types, each after its base, of a module that does not [list](NativeModule::types) them. They then cost
    /// nothing at the start, but no code may use them until the module's initializer has called this.
    pub fn make_types(&mut self, types: &[&'static TypeSpec]) -> Res<'h, ()> {
        let is_made = |&spec: &&TypeSpec| self.module_classes.contains_key(&std::ptr::from_ref(spec).addr());
        if types.iter().all(is_made) { Ok(()) } else { fill(self, &[], types) }
    }
}

fn fill<'h>(vm: &mut Vm<'h>, builtins: &[Builtin], of_modules: &[&'static TypeSpec]) -> Res<'h, ()> {
    for &spec in of_modules {
        let class = vm.allocate_immortal(vm.class(Builtin::Type), 0)?;
        vm.module_classes.insert(std::ptr::from_ref(spec).addr(), class);
        if let Some((_, kind @ Kind::Tagged(_))) = spec.layout {
            vm.module_classes.entry(kind.id()).or_insert(class);
        }
    }
    let all = || builtins.iter().map(|builtin| builtin.spec()).chain(of_modules.iter().copied());
    for spec in all() {
        let table = slot_table(vm, spec);
        let index = vm.slot_tables.intern(&table);
        lay_out(vm, spec)?;
        vm.set_table(vm.class(spec).get(vm), index);
    }
    all().try_for_each(|spec| fill_namespace(vm, spec))
}

fn base_of<'a, 'h>(vm: &'a Vm<'h>, spec: &TypeSpec) -> Option<&'a Type<'h>> {
    spec.base_spec().map(|base| vm.class(base).get(vm))
}

fn slot_table(vm: &Vm<'_>, spec: &TypeSpec) -> Table {
    let mut table =
        base_of(vm, spec).map_or([None; TypeSlot::COUNT], |base| vm.slot_tables.tables[base.table.get() as usize]);
    if spec.base_spec() == Some(Builtin::Object.spec()) {
        table[TypeSlot::New as usize] = None;
    }
    if spec.flags.0 & TypeFlags::UNHASHABLE.0 != 0 {
        table[TypeSlot::Hash as usize] = Some(&DISPATCHER);
    }
    spec.all_defs().filter_map(|def| Some((def.slot?, def))).for_each(|(slot, def)| table[slot as usize] = Some(def));
    table
}

fn lay_out<'h>(vm: &Vm<'h>, spec: &'static TypeSpec) -> Res<'h, ()> {
    let (class, base) = (vm.class(spec).get(vm), base_of(vm, spec));
    let inherited = base.map_or(0, |base| base.flags.get() & TypeFlags::INHERITED.0);
    class.flags.set(spec.flags.0 | TypeFlags::IMMUTABLE.0 | inherited);
    class.native.set(Some(spec));
    let (layout, words, dict_word) = match (spec.layout, base) {
        (Some((layout, _)), _) => {
            (Some(spec), layout.fixed_words(), if class.has(TypeFlags::DECLARES_DICT) { layout.raw_end() } else { 0 })
        }
        (None, Some(base)) if class.has(TypeFlags::DECLARES_DICT) => {
            let word = usize::from(base.basic_words.get());
            (base.layout.get(), word + 1, word)
        }
        (None, Some(base)) => (base.layout.get(), base.basic_words.get().into(), base.dict_word.get().into()),
        (None, None) => unreachable!("object has a layout"),
    };
    class.layout.set(layout);
    class.basic_words.set((words + spec.members.len()) as u16);
    class.dict_word.set(dict_word as u16);

    let name = vm.name(spec.short_name());
    class.name().set(vm, name);
    class.qualname().set(vm, name);
    class.dict().set(vm, vm.new_dict_for(spec.all_defs().count() + spec.members.len() + 1)?);
    let bases: Vec<_> = base.into_iter().chain(spec.mixin.map(|mixin| vm.class(mixin).get(vm))).collect();
    class.bases().set(vm, vm.new_tuple(bases)?);
    class.mro().set(vm, vm.new_tuple(super::mro::linearize(vm, class)?)?);
    base.into_iter().for_each(|base| class.base().set(vm, base));
    Ok(())
}

fn fill_namespace<'h>(vm: &Vm<'h>, spec: &'static TypeSpec) -> Res<'h, ()> {
    let class = vm.class(spec).get(vm);
    let define = |name: &str, value: Ref<'_, 'h>| class.namespace().set_name(vm, vm.name(name).get(vm), value);
    for def in spec.all_defs().filter(|def| !matches!(def.body, Body::Setter(_))) {
        let attribute = attribute_for(vm, spec, def)?;
        define(def.name, attribute.peek(vm))?;
        if def.slot == Some(TypeSlot::Repeat) {
            define(TypeSlot::RMul.name(), attribute.peek(vm))?;
        }
    }
    let first = usize::from(class.basic_words.get()) - spec.members.len();
    for (name, word) in spec.members.iter().zip(first..) {
        define(name, vm.new_member(class, vm.name(name).get(vm), word)?.peek(vm))?;
    }
    if class.has(TypeFlags::UNHASHABLE) {
        define(TypeSlot::Hash.name(), Ref::NONE)?;
    }
    if class.namespace().get_name(vm.names.doc.get(vm)).is_none() {
        define("__doc__", Some(spec.doc).filter(|doc| !doc.is_empty()).into_obj(vm)?.peek(vm))?;
    }
    class.direct_bases().try_for_each(|base| base.add_subclass(vm, class))
}

fn attribute_for<'h>(vm: &Vm<'h>, owner: &'static TypeSpec, def: &'static Def) -> Res<'h> {
    let kind = match (def.body, def.slot) {
        (_, Some(TypeSlot::New)) => return Ok(vm.bind_native(def, vm.class(owner))?.erase()),
        (Body::StaticMethod(_), _) => {
            return vm.wrap_callable(Builtin::StaticMethod, &*vm.bind_native(def, vm.class(owner))?);
        }
        (_, Some(_)) => Builtin::WrapperDescriptor,
        (Body::ClassMethod(_), _) => Builtin::ClassMethodDescriptor,
        (Body::Getter(_), _) => Builtin::GetSetDescriptor,
        _ => Builtin::NativeDescriptor,
    };
    let is_setter = |other: &&Def| matches!(other.body, Body::Setter(_)) && other.name == def.name;
    let setter = (kind == Builtin::GetSetDescriptor).then(|| owner.all_defs().find(is_setter)).flatten();
    let descriptor = vm.allocate_immortal::<NativeDescriptor>(vm.class(kind), 0)?;
    descriptor.get(vm).describe(owner, def, setter);
    Ok(vm.root(descriptor))
}
