//! Values, between Python and SQLite.

use std::ffi::c_int;

use libsqlite3_sys as ffi;
use tenure_gc::OutOfMemory;

use super::{PREPARE_PROTOCOL, Registry, adapters};
use crate::support::Output;
use crate::support::descriptor::copy_of;
use tenure_runtime::builtins::buffer::contents;
use tenure_runtime::builtins::memoryview::MemoryView;
use tenure_runtime::object::{as_f64, as_i64, is_int};
use tenure_runtime::prelude::*;

/// The types that SQLite stores as they are, unless they have an adapter.
pub const PLAIN_TYPES: [Builtin; 7] =
    [Builtin::Int, Builtin::Str, Builtin::Float, Builtin::NoneType, Builtin::Bytes, Builtin::Bool, Builtin::ByteArray];

#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Null,
    Int(i64),
    Float(f64),
    Text(&'a [u8]),
    Blob(&'a [u8]),
}

/// # Safety
/// `start` is null, or has `length` bytes that last for `'a`.
pub unsafe fn bytes_at<'a>(start: *const u8, length: c_int) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, length as usize) } }
}

impl<'a> Datum<'a> {
    /// The datum that `value` is as it stands.
    pub fn of(value: Ref<'a, '_>) -> Option<Self> {
        if let Some(text) = value.view::<Str>() {
            return text.as_str().map(|text| Self::Text(text.as_bytes()));
        }
        let number = || as_i64(value).map(Self::Int).or_else(|| as_f64(value).map(Self::Float));
        value.is_none().then_some(Self::Null).or_else(number).or_else(|| contents(value).map(Self::Blob))
    }

    /// # Safety
    /// `value` stays as it is for `'a`.
    pub unsafe fn read(value: *mut ffi::sqlite3_value) -> Result<Self, OutOfMemory> {
        // SAFETY: the caller's promise. The length is asked for after the text, whose encoding may have changed.
        unsafe {
            Ok(match ffi::sqlite3_value_type(value) {
                ffi::SQLITE_INTEGER => Self::Int(ffi::sqlite3_value_int64(value)),
                ffi::SQLITE_FLOAT => Self::Float(ffi::sqlite3_value_double(value)),
                ffi::SQLITE_BLOB => Self::Blob(Self::read_bytes(value)),
                ffi::SQLITE_TEXT => {
                    let start =
                        Some(ffi::sqlite3_value_text(value)).filter(|start| !start.is_null()).ok_or(OutOfMemory)?;
                    Self::Text(bytes_at(start, ffi::sqlite3_value_bytes(value)))
                }
                _ => Self::Null,
            })
        }
    }

    /// The bytes of any value, with a number as its digits.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    pub unsafe fn read_bytes(value: *mut ffi::sqlite3_value) -> &'a [u8] {
        // SAFETY: the caller's promise. Asking for the length first settles the encoding.
        unsafe {
            let length = ffi::sqlite3_value_bytes(value);
            bytes_at(ffi::sqlite3_value_blob(value).cast(), length)
        }
    }

    /// For a datum that lies outside the heap.
    pub fn to_object<'h>(self, vm: &mut Vm<'h>) -> Res<'h> {
        match self {
            Self::Null => Ok(Handle::none()),
            Self::Int(number) => vm.new_int(number),
            Self::Float(number) => vm.new_float(number),
            Self::Blob(bytes) => vm.reserve_in_heap(bytes.len()).and_then(|()| vm.new_bytes(bytes).into_obj(vm)),
            Self::Text(bytes) => vm.reserve_in_heap(bytes.len()).and_then(|()| match str::from_utf8(bytes) {
                Ok(text) => text.into_obj(vm),
                Err(_) => vm.decode(bytes, "utf-8", "strict").map(Handle::erase),
            }),
        }
    }

    /// # Safety
    /// `statement` is open.
    pub unsafe fn bind(self, statement: *mut ffi::sqlite3_stmt, index: c_int) -> c_int {
        let (copy, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as u8);
        // SAFETY: the caller's promise, and the bytes are copied.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_bind_null(statement, index),
                Self::Int(number) => ffi::sqlite3_bind_int64(statement, index, number),
                Self::Float(number) => ffi::sqlite3_bind_double(statement, index, number),
                Self::Text(it) => {
                    ffi::sqlite3_bind_text64(statement, index, it.as_ptr().cast(), it.len() as u64, copy, utf8)
                }
                Self::Blob(it) => ffi::sqlite3_bind_blob64(statement, index, it.as_ptr().cast(), it.len() as u64, copy),
            }
        }
    }

    /// # Safety
    /// `context` is that of a function that is being called.
    pub unsafe fn give(self, context: *mut ffi::sqlite3_context) {
        let (copy, utf8) = (ffi::SQLITE_TRANSIENT(), ffi::SQLITE_UTF8 as u8);
        // SAFETY: the caller's promise, and the bytes are copied.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_result_null(context),
                Self::Int(number) => ffi::sqlite3_result_int64(context, number),
                Self::Float(number) => ffi::sqlite3_result_double(context, number),
                Self::Text(it) => ffi::sqlite3_result_text64(context, it.as_ptr().cast(), it.len() as u64, copy, utf8),
                Self::Blob(it) => ffi::sqlite3_result_blob64(context, it.as_ptr().cast(), it.len() as u64, copy),
            }
        }
    }
}

/// `value`, or a copy of its bytes, so that it is a [`Datum`]; `None` if SQLite has no such type.
pub fn storable<'h>(vm: &mut Vm<'h>, value: Handle<'h>) -> Res<'h, Option<Handle<'h>>> {
    if Datum::of(value.peek(vm)).is_some() {
        Ok(Some(value))
    } else if is_int(&value) {
        Err(vm.error(Builtin::OverflowError, "Python int too large to convert to SQLite INTEGER"))
    } else if let Some(text) = value.cast() {
        // It has a surrogate.
        vm.encode(text, "utf-8", "strict").map(|_| None)
    } else {
        vm.is_bytes_like(&value).then(|| Output(read_bytes(vm, &value)?).into_obj(vm)).transpose()
    }
}

/// A copy of a buffer that has no gaps.
pub fn read_bytes<'h>(vm: &mut Vm<'h>, buffer: &Obj<'h>) -> Res<'h, Vec<u8>> {
    if buffer.view::<MemoryView>(vm).is_some_and(|view| !view.is_released() && view.contents().is_none()) {
        return Err(vm.error(Builtin::BufferError, "memoryview: underlying buffer is not C-contiguous"));
    }
    copy_of(vm, buffer)
}

/// What a registered adapter, the protocol or the object itself makes of `object`.
pub fn adapt<'h>(vm: &mut Vm<'h>, object: &Obj<'h>, protocol: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
    let key = vm.new_tuple([vm.class_of(object).any(), protocol])?;
    if let Some(adapter) = vm.dict_get(&adapters(vm), &key)? {
        return vm.call(&adapter, &[object]).map(Some);
    }
    for (owner, method, argument) in [(protocol, "__adapt__", object), (object, "__conform__", protocol)] {
        let adapted =
            vm.get_optional_attr(owner, vm.name(method))?.map(|method| vm.call(&method, &[argument])).transpose();
        if let Some(adapted) = vm.catch(adapted, Builtin::TypeError)?.flatten().filter(|adapted| !adapted.is_none()) {
            return Ok(Some(adapted));
        }
    }
    Ok(None)
}

/// `value`, adapted if there is a way.
pub fn adapted<'h>(vm: &mut Vm<'h>, value: Handle<'h>) -> Res<'h> {
    if PLAIN_TYPES.iter().any(|&plain| vm.is_exact(&value, plain)) && !vm.state::<Registry>().adapts_plain_types {
        return Ok(value);
    }
    Ok(adapt(vm, &value, vm.class(&PREPARE_PROTOCOL))?.unwrap_or(value))
}
