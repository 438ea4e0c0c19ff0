//! `_elementtree`.

mod builder;
mod copying;
mod element;
mod search;

use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

use builder::TREE_BUILDER;
use element::{ELEMENT, Element};
use search::ELEMENT_ITERATOR;

pub static MODULE: NativeModule = NativeModule::new("_elementtree", initialize)
    .types(&[&ELEMENT, &ELEMENT_ITERATOR, &TREE_BUILDER])
    .state::<Factories>();

/// What makes a comment and what makes a processing instruction, unless a builder is given others.
struct Factories;

impl ModuleState for Factories {
    type Data<'h> = [Option<Handle<'h>>; 2];
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_types(vm, &[&ELEMENT, &TREE_BUILDER])?;
    module.get(vm).add_functions(vm, FUNCTIONS)?;
    vm.complete_from(module, "_tenure_elementtree")
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// A new element, as the last child of `parent`.
    #[name = "SubElement"]
    fn sub_element(
        vm: &mut Vm<'h>,
        parent: &Obj<'h, Element<'h>>,
        tag: &Obj<'h>,
        attrib: Option<&Obj<'h, Dict<'h>>>,
        extra: Args<'_, 'h>,
    ) -> Res<'h, Handle<'h, Element<'h>>> {
        let attributes = element::gather_attributes(vm, "SubElement", attrib, extra)?;
        let child = Element::new(vm, tag, attributes.as_deref())?;
        parent.get(vm).adopt(vm, &child).map(|()| child)
    }

    /// Sets what makes comments and processing instructions, and returns what did.
    fn _set_factories(vm: &mut Vm<'h>, comment_factory: &Obj<'h>, pi_factory: &Obj<'h>) -> Res<'h> {
        for (kind, factory) in [("Comment", comment_factory), ("PI", pi_factory)] {
            if !factory.is_none() && !vm.is_callable(factory) {
                return Err(vm.type_error(format!("{kind} factory must be callable, not {}", vm.type_name(factory))));
            }
        }
        let new = [comment_factory, pi_factory].map(|factory| (!factory.is_none()).then(|| factory.own(vm)));
        let [comment, instruction] = std::mem::replace(vm.state_mut::<Factories>(), new);
        (comment, instruction).into_obj(vm)
    }
}
