//! `set` and `frozenset`.

use crate::prelude::*;

pub static SET: TypeSpec = TypeSpec::derived("set", Builtin::Object);
pub static FROZENSET: TypeSpec = TypeSpec::derived("frozenset", Builtin::Object);
/// A set display.
pub fn from_items<'h>(_vm: &mut Vm<'h>, _items: &[Obj<'h>]) -> Res<'h> {
    todo!()
}
/// A frozenset of constants: numbers, strings, bytes, `None`, `...` and tuples of them, perhaps repeated.
pub fn frozen_constant<'h>(_vm: &Vm<'h>, _items: &[Handle<'h>]) -> Res<'h> {
    todo!()
}
pub fn add<'h>(_vm: &mut Vm<'h>, _set: &Obj<'h>, _item: &Obj<'h>) -> Res<'h, ()> {
    todo!()
}
pub fn update<'h>(_vm: &mut Vm<'h>, _set: &Obj<'h>, _iterable: &Obj<'h>) -> Res<'h, ()> {
    todo!()
}
/// `item in container`, if that is a plain set or frozenset and no Python code is needed.
pub fn quick_contains<'h>(_vm: &Vm<'h>, _container: Ref<'_, 'h>, _item: Ref<'_, 'h>) -> Option<bool> {
    None
}
