//! What programs see of a `memoryview`.

use super::{MemoryView, View, acquire, release};
use crate::builtins::buffer::scalar::{Kind, Scalar};
use crate::builtins::bytes::Bytes;
use crate::object::Cursor;
use crate::object::hash::hash_bytes;
use crate::prelude::*;

#[natives(METHODS)]
impl<'h> MemoryView<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, _cls: &Obj<'h>, #[kw] object: &Obj<'h>) -> Res<'h, View<'h>> {
        if !vm.is_bytes_like(object) {
            let actual = vm.type_name(object);
            return Err(vm.type_error(format!("memoryview: a bytes-like object is required, not '{actual}'")));
        }
        acquire(vm, object)
    }

    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        release(vm, this)
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        format!("<{}memory at {:#x}>", if self.is_released() { "released " } else { "" }, vm.identity(self))
    }

    #[slot]
    fn __len__(&self, vm: &Vm<'h>) -> Res<'h, usize> {
        if self.live(vm)?.is_scalar.get() {
            Err(vm.type_error("0-dim memory has no length"))
        } else {
            Ok(self.rows.get())
        }
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        match Self::select(vm, this, key)? {
            Ok(offset) => this.get(vm).scalar().read(vm, &this.get(vm).memory()[offset..]),
            Err(part) => Ok(part.erase()),
        }
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        Self::memory_mut(vm, this)?;
        let offset = match Self::select(vm, this, key)? {
            Ok(offset) => offset,
            Err(part) => return Self::copy_from(vm, &part, value).and(release(vm, &part)),
        };
        let (scalar, code) = (this.get(vm).scalar(), char::from(this.get(vm).code.get()));
        let packed = scalar.pack(vm, value);
        let packed = vm.catch(packed, Builtin::TypeError)?.filter(|_| scalar.kind != Kind::Byte || value.is::<Bytes>());
        let packed = packed.ok_or_else(|| vm.type_error(format!("memoryview: invalid type for format '{code}'")))?;
        let packed = packed.ok_or_else(|| vm.value_error(format!("memoryview: invalid value for format '{code}'")))?;
        Self::memory_mut(vm, this)?[offset..][..scalar.size].copy_from_slice(&packed[..scalar.size]);
        Ok(())
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, _key: &Obj<'h>) -> Res<'h, ()> {
        Self::memory_mut(vm, this)?;
        Err(vm.type_error("cannot delete memory"))
    }

    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        self.__len__(vm).and_then(|_| vm.new_cursor(Builtin::Cursor, self))
    }

    #[slot]
    fn __eq__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
        Self::equals(vm, this, other).map(Answer)
    }

    #[slot]
    fn __ne__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
        Ok(Answer(Self::equals(vm, this, other)?.map(|is_equal| !is_equal)))
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, u32> {
        if let hash @ 1.. = this.get(vm).hash.get() {
            return Ok(hash);
        }
        if !this.get(vm).live(vm)?.is_readonly() {
            return Err(vm.value_error("cannot hash writable memoryview object"));
        }
        if !this.get(vm).has_bytes() {
            return Err(vm.value_error("memoryview: hashing is restricted to formats 'B', 'b' or 'c'"));
        }
        vm.hash(&this.get(vm).exporter().root(vm))?;
        this.get(vm).hash.set(hash_bytes(&this.get(vm).gather(vm)?));
        Ok(this.get(vm).hash.get())
    }

    fn __enter__(&self, vm: &Vm<'h>) -> Res<'h, View<'h>> {
        Ok(self.live(vm)?.root(vm))
    }

    fn __exit__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, _exception: &[Obj<'h>]) -> Res<'h, ()> {
        release(vm, this)
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, item: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, item)
    }

    /// Lets go of the memory.
    fn release(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        release(vm, this)
    }

    fn tobytes(&self, vm: &Vm<'h>, #[kw] order: Nullable<String>) -> Res<'h, Handle<'h, Bytes<'h>>> {
        let (bytes, size, dimensions) = (self.gather(vm)?, self.scalar().size, self.dimensions());
        match order.0.as_deref() {
            None | Some("C" | "A") => vm.new_bytes(&bytes),
            Some("F") => {
                let transpose = |index| {
                    dimensions
                        .iter()
                        .fold((index, 0), |(rest, at), length| (rest / length, at * length + rest % length))
                        .1
                };
                let items = (0..bytes.len() / size).flat_map(|index| &bytes[transpose(index) * size..][..size]);
                vm.new_bytes(&items.copied().collect::<Vec<_>>())
            }
            Some(_) => Err(vm.value_error("order must be 'C', 'F' or 'A'")),
        }
    }

    pub(super) fn tolist(&self, vm: &Vm<'h>) -> Res<'h> {
        self.nest(vm, &self.gather(vm)?, &self.dimensions())
    }

    fn toreadonly(&self, vm: &Vm<'h>) -> Res<'h, View<'h>> {
        self.duplicate(vm).inspect(|view| view.get(vm).readonly.set(true))
    }

    /// A view of the same memory with other items, or another shape.
    fn cast(&self, vm: &Vm<'h>, #[kw] format: String, shape: Option<&Obj<'h>>) -> Res<'h, View<'h>> {
        if !self.live(vm)?.is_contiguous() {
            return Err(vm.type_error("memoryview: casts are restricted to C-contiguous views"));
        }
        let (code, scalar) = match *format.strip_prefix('@').unwrap_or(&format).as_bytes() {
            [code] => Scalar::native(code).filter(|scalar| scalar.kind != Kind::Char).map(|scalar| (code, scalar)),
            _ => None,
        }
        .ok_or_else(|| {
            vm.value_error(
                "memoryview: destination format must be a native single character format prefixed with an optional '@'",
            )
        })?;
        let handle = self.duplicate(vm)?;
        let view = handle.get(vm);
        view.code.set(code);
        if !self.has_bytes() && !view.has_bytes() {
            return Err(vm.type_error("memoryview: cannot cast between two non-byte formats"));
        }
        if !self.size().is_multiple_of(scalar.size) {
            return Err(vm.type_error("memoryview: length is not a multiple of itemsize"));
        }
        view.divide(self.size(), scalar.size);
        view.is_scalar.set(false);
        view.inner_shape().clear(vm);
        shape.map_or(Ok(()), |shape| view.reshape(vm, shape)).map(|()| handle)
    }

    fn count(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>) -> Res<'h> {
        vm.call_method(&*this.get(vm).tolist(vm)?, "count", &[value])
    }

    fn index(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: &Obj<'h>, ends: &[Obj<'h>]) -> Res<'h> {
        let found =
            vm.call_method(&*this.get(vm).tolist(vm)?, "index", &[value].into_iter().chain(ends).collect::<Vec<_>>());
        vm.catch(found, Builtin::ValueError)?.ok_or_else(|| vm.value_error("memoryview.index(x): x not found"))
    }
}

/// Defines attributes that a released view does not have.
macro_rules! attributes {
    (|$view:ident, $vm:ident| $($name:ident => $value:expr,)*) => {
        #[natives(ATTRIBUTES)]
        impl<'h> MemoryView<'h> {$(
            #[getter]
            fn $name($vm: &Vm<'h>, $view: &MemoryView<'h>) -> Res<'h> {
                $view.live($vm)?;
                IntoObj::into_obj($value, $vm)
            }
        )*}
    };
}

attributes! { |view, vm|
    obj => view.exporter(),
    readonly => view.is_readonly(),
    format => char::from(view.code.get()).to_string(),
    itemsize => view.scalar().size,
    nbytes => view.size(),
    ndim => view.dimensions().len(),
    shape => vm.new_tuple(view.dimensions().into_iter().map(|length| Ref::int(length as i64))),
    strides => vm.new_tuple(view.steps().into_iter().map(Ref::int)),
    suboffsets => vm.empty_tuple,
    contiguous => view.is_contiguous(),
    c_contiguous => view.is_contiguous(),
    f_contiguous => view.is_contiguous() && view.dimensions().iter().filter(|&&length| length > 1).count() <= 1,
}
