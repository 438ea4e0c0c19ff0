//! `range`.

use crate::prelude::*;

pub static RANGE: TypeSpec = TypeSpec::new::<Range>("range").defs(&[&METHODS]);
layout! {
    /// A `range`.
    pub struct Range<'h> { kind: Builtin::Range as u8, refs: { start, stop, step, length } }
}
/// The first number, length and step of `value`, if it is a range whose numbers are all immediates.
#[inline]
pub fn small_steps(value: Ref<'_, '_>) -> Option<[i64; 3]> {
    let range = value.view::<Range>()?;
    range.stop().get().as_int()?;
    Some([range.start().get().as_int()?, range.length().get().as_int()?, range.step().get().as_int()?])
}
#[natives(METHODS)]
impl<'h> Range<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, stop: i64) -> Res<'h, Handle<'h, Self>> {
        let range = vm.alloc::<Self>(0)?;
        let view = range.get(vm);
        [(view.start(), 0), (view.stop(), stop), (view.step(), 1), (view.length(), stop.max(0))]
            .into_iter()
            .for_each(|(field, n)| field.set(vm, Ref::int(n)));
        Ok(range)
    }
}
