//! `itertools`.

mod combinatorics;
mod grouping;
mod selection;
mod sources;

use crate::object::Module;
use crate::prelude::*;
pub use combinatorics::{COMBINATIONS, MULTISETS, PERMUTATIONS, PRODUCT};
pub use grouping::{BATCHED, GROUP, GROUP_BY, PAIRWISE, TEE, ZIP_LONGEST};
pub use selection::{ACCUMULATE, COMPRESS, DROP_WHILE, FILTER_FALSE, ISLICE, STAR_MAP, TAKE_WHILE};
pub use sources::{CHAIN, COUNT, CYCLE, REPEAT};

pub fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    use Builtin::*;
    let module = module.get(vm);
    module.add_types(vm, &[Count, Cycle, Repeat, Chain, Accumulate, Compress, DropWhile, TakeWhile, FilterFalse])?;
    module.add_types(vm, &[ISlice, StarMap, Batched, GroupBy, Group, Pairwise, Tee, ZipLongest])?;
    module.add_types(vm, &[Product, Permutations, Combinations, Multisets])?;
    module.add_functions(vm, grouping::FUNCTIONS)
}

/// Declares the spec of an iterator type.
macro_rules! tool {
    ($spec:ident, $layout:ident, $name:literal, $doc:literal, $($defs:ident),*) => {
        pub static $spec: TypeSpec = TypeSpec::new::<$layout>(concat!("itertools.", $name))
            .doc($doc)
            .subclassable()
            .defs(&[&crate::builtins::iterators::ITERATOR, $(&$defs),*]);
    };
}
use tool;

/// An instance of `class` that `set_up` has filled in.
fn create<'h, T: Layout<'h>>(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, set_up: impl FnOnce(&T)) -> Res<'h> {
    let instance = vm.instantiate::<T>(class, 0)?;
    set_up(instance.get(vm));
    Ok(instance.erase())
}
