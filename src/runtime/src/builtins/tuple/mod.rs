//! `tuple`.

pub mod sequence;

use crate::object::hash::TupleHasher;
use crate::prelude::*;
use sequence::{GENERIC, ORDER, SEQUENCE, items_of, join_reprs, repr_once, sole_argument};

pub const TUPLE: TypeSpec = TypeSpec::new::<Tuple>("tuple")
    .doc("An immutable sequence.")
    .subclassable()
    .flags(TypeFlags::SEQUENCE.and(TypeFlags::MATCH_SELF))
    .defs(&[&METHODS, &SEQUENCE, &ORDER, &GENERIC]);

/// An instance of `class`, a subclass of `tuple`.
pub fn instance_with<'h>(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, items: Fields<'_, 'h>) -> Res<'h> {
    let tuple = vm.instantiate::<Tuple>(class, items.len())?;
    tuple.get(vm).items().copy_from(vm, items);
    Ok(tuple.erase())
}

#[natives(METHODS)]
impl<'h> Tuple<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h> {
        let items = match sole_argument(vm, cls.get(vm), TypeSlot::Init, args)? {
            Some(iterable) => vm.to_tuple(iterable)?,
            None => vm.empty_tuple.own(vm),
        };
        if cls.same(vm.class(Builtin::Tuple)) {
            Ok(items.erase())
        } else {
            instance_with(vm, cls, items_of(vm, &items))
        }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let end = if this.get(vm).len() == 1 { ",)" } else { ")" };
        repr_once(vm, this, "(...)", |vm| join_reprs(vm, this, ["(", end]))
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        if let Some(hash) = this.get(vm).known_hash() {
            return Ok(hash);
        }
        let mut hasher = TupleHasher::default();
        for index in 0..this.get(vm).len() {
            hasher.add(vm.hash(&this.get(vm).items().at(index).root(vm))?);
        }
        Ok(this.get(vm).remember_hash(hasher))
    }

    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.new_cursor(Builtin::TupleIterator, this).map(Handle::erase)
    }

    fn __getnewargs__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.new_tuple(self.items().iter()),).into_obj(vm)
    }
}
