//! `itertools`.

mod combinatorics;
mod grouping;
mod selection;
mod sources;

use combinatorics::{COMBINATIONS, MULTISETS, PERMUTATIONS, PRODUCT};
use grouping::{BATCHED, GROUP, GROUP_BY, PAIRWISE, TEE, ZIP_LONGEST};
use selection::{ACCUMULATE, COMPRESS, DROP_WHILE, FILTER_FALSE, ISLICE, STAR_MAP, TAKE_WHILE};
use sources::{CHAIN, COUNT, CYCLE, REPEAT};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const TYPES: &[&TypeSpec] = &[
    &COUNT,
    &CYCLE,
    &REPEAT,
    &CHAIN,
    &ACCUMULATE,
    &COMPRESS,
    &TAKE_WHILE,
    &DROP_WHILE,
    &FILTER_FALSE,
    &STAR_MAP,
    &ISLICE,
    &BATCHED,
    &PAIRWISE,
    &ZIP_LONGEST,
    &GROUP_BY,
    &GROUP,
    &TEE,
    &PRODUCT,
    &PERMUTATIONS,
    &COMBINATIONS,
    &MULTISETS,
];

pub static MODULE: NativeModule = NativeModule::new("itertools", initialize).types(TYPES);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let module = module.get(vm);
    module.add_types(vm, TYPES)?;
    module.add_functions(vm, grouping::FUNCTIONS)
}

/// Declares the spec of an iterator type.
macro_rules! tool {
    ($spec:ident, $layout:ident, $name:literal, $doc:literal, $($defs:ident),* $(; $setter:ident($value:expr))*) => {
        pub static $spec: TypeSpec = TypeSpec::new::<$layout>(concat!("itertools.", $name))
            .doc($doc)
            .subclassable()
            $(.$setter($value))*
            .defs(&[&tenure_runtime::builtins::iterators::ITERATOR, $(&$defs),*]);
    };
}
use tool;

/// The steps of an iterator type, of this sort, from its layout's method `step`.
macro_rules! steps {
    ($sort:ident, $layout:ident) => {
        tenure_runtime::object::Steps::$sort(|vm, this| this.view::<$layout>()?.step(vm))
    };
}
use steps;

/// An instance of `class` that `set_up` has filled in.
fn create<'h, T: Layout<'h>>(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, set_up: impl FnOnce(&T)) -> Res<'h> {
    let instance = vm.instantiate::<T>(class, 0)?;
    set_up(instance.get(vm));
    Ok(instance.erase())
}
