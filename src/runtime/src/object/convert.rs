//! From Rust values to Python ones.

use num_bigint::BigInt;

use crate::prelude::*;

/// What a native function can return.
pub trait IntoObj<'h> {
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h>;
}

macro_rules! into_obj {
    ($(impl$(<$($parameter:ident $(: $bound:path)?),*>)? for $type:ty, |$this:ident, $vm:ident| $body:expr;)*) => {$(
        impl<'h $($(, $parameter $(: $bound)?)*)?> IntoObj<'h> for $type {
            #[inline]
            fn into_obj(self, $vm: &Vm<'h>) -> Res<'h> {
                let $this = self;
                $body
            }
        }
    )*};
}

into_obj! {
    impl<T> for Handle<'h, T>, |handle, _vm| Ok(handle.erase());
    impl<T> for &Handle<'h, T>, |handle, _vm| Ok(handle.clone().erase());
    impl<T> for &Obj<'h, T>, |obj, vm| Ok(vm.root(obj));
    impl for Ref<'_, 'h>, |value, vm| Ok(vm.root(value.filled().unwrap_or(Ref::NONE)));
    impl for Field<'_, 'h>, |field, vm| Ok(field.root(vm));
    impl<T: IntoObj<'h>> for Res<'h, T>, |result, vm| result?.into_obj(vm);
    impl<T: IntoObj<'h>> for Option<T>, |option, vm| option.map_or(Ok(Handle::none()), |value| value.into_obj(vm));
    impl for (), |_unit, _vm| Ok(Handle::none());
    impl for bool, |b, _vm| Ok(Handle::bool(b));
    impl for u8, |n, _vm| Ok(Handle::small(n.into()));
    impl for u16, |n, _vm| Ok(Handle::small(n.into()));
    impl for i32, |n, _vm| Ok(Handle::small(n));
    impl for u32, |n, vm| vm.new_int(n.into());
    impl for i64, |n, vm| vm.new_int(n);
    impl for isize, |n, vm| vm.new_int(n as i64);
    impl for usize, |n, vm| (n as u64).into_obj(vm);
    impl for u64, |n, vm| i128::from(n).into_obj(vm);
    impl for i128, |n, vm| n.try_into().map_or_else(|_| vm.new_bigint(&n.into()), |n| vm.new_int(n));
    impl for BigInt, |n, vm| vm.new_bigint(&n);
    impl for f64, |x, vm| vm.new_float(x);
    impl for &str, |text, vm| vm.new_str(text).map(Handle::erase);
    impl for String, |text, vm| vm.new_str(text).map(Handle::erase);
    impl for &Wtf8, |text, vm| vm.new_str(text).map(Handle::erase);
    impl for Wtf8Buf, |text, vm| vm.new_str(text).map(Handle::erase);
}

/// The result of an operator, or with `None` the `NotImplemented` that declines it.
pub struct Answer<T>(pub Option<T>);

impl<'h, T: IntoObj<'h>> IntoObj<'h> for Answer<T> {
    #[inline]
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        self.0.map_or_else(|| vm.not_implemented.into_obj(vm), |value| value.into_obj(vm))
    }
}

/// A list.
impl<'h, T: IntoObj<'h>> IntoObj<'h> for Vec<T> {
    fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
        let list = vm.alloc::<List>(0)?;
        list.get(vm).reserve(vm, self.len())?;
        self.into_iter().try_for_each(|item| list.get(vm).push(vm, item.into_obj(vm)?))?;
        Ok(list.erase())
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        /// A tuple.
        impl<'h, $($item: IntoObj<'h>),*> IntoObj<'h> for ($($item,)*) {
            fn into_obj(self, vm: &Vm<'h>) -> Res<'h> {
                vm.new_tuple([$(self.$index.into_obj(vm)?),*]).map(Handle::erase)
            }
        }
    )*};
}
tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
