//! `_io`.
//!
//! Only a buffered stream ever holds bytes that have not been written: a text wrapper passes its
//! own on at once, and a raw file's descriptor is closed when the object is freed, not when it is
//! finalized. So no order of finalizers can lose data.

mod base;
mod buffered;
mod extent;
mod file;
mod memory;
mod newline;
mod open;
mod text;
mod text_input;
mod writers;

use crate::support::descriptor::copy_of;
pub use base::{BUFFERED_BASE, IO_BASE, RAW_BASE, TEXT_BASE};
pub use buffered::{BUFFERED_RANDOM, BUFFERED_READER, BUFFERED_WRITER};
pub use file::FILE_IO;
pub use memory::{BYTES_IO, STRING_IO};
pub(crate) use open::OPEN;
pub use open::standard_streams;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
pub use text::TEXT_WRAPPER;
pub use writers::DroppedWriters;

const DEFAULT_BUFFER_SIZE: usize = 128 << 10;

const TYPES: &[&TypeSpec] = &[
    &IO_BASE,
    &RAW_BASE,
    &BUFFERED_BASE,
    &TEXT_BASE,
    &FILE_IO,
    &BUFFERED_READER,
    &BUFFERED_WRITER,
    &BUFFERED_RANDOM,
    &TEXT_WRAPPER,
    &BYTES_IO,
    &STRING_IO,
];

pub static MODULE: NativeModule = NativeModule::new("_io", initialize)
    .before_file_use(writers::flush_dropped_at_path)
    .types(TYPES)
    .state::<writers::State>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let view = module.get(vm);
    view.add_types(vm, TYPES)?;
    view.add_types(vm, &[Builtin::BlockingIOError])?;
    view.add(vm, "open", vm.builtins.get(vm).get_name(vm.name("open").get(vm)))?;
    view.add(vm, "DEFAULT_BUFFER_SIZE", DEFAULT_BUFFER_SIZE)?;
    vm.complete_from(module, "_tenure_io")
}

/// `file.write(text)`.
pub fn write_to<'h>(vm: &mut Vm<'h>, file: &Obj<'h>, text: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
    match plain::<text::TextWrapper>(vm, file) {
        Some(file) => text::TextWrapper::put(vm, file, text),
        None => vm.call_method(file, "write", &[text]).map(drop),
    }
}

/// Flushes every stream that is open, those that Python classes implement first. It reports the files that
/// are left with bytes, unless their finalizers have done so or the caller will, as for the standard streams.
pub fn flush_all<'h>(vm: &mut Vm<'h>) {
    let streams = vm.objects().into_iter().filter(|&object| base::wrapping(object).is_some());
    let mut streams: Vec<Handle<'h>> = streams.map(|stream| stream.root(vm)).collect();
    streams.retain(|stream| vm.type_of(stream).is_heap_type() || stream.is::<buffered::Buffered>());
    let has_pending =
        |vm: &Vm<'h>, stream: &Obj<'h>| stream.view::<buffered::Buffered>(vm).is_some_and(|it| it.pending_bytes() > 0);
    // A flush may pass bytes to a buffer whose turn has been, but no stack is deeper than this.
    for _ in 0..streams.len() {
        streams.iter().for_each(|stream| drop(vm.call_method(stream, "flush", &[])));
        if !streams.iter().any(|stream| has_pending(vm, stream)) {
            return;
        }
    }
    for stream in &streams {
        let is_unreported = has_pending(vm, stream) && stream.view(vm).is_some_and(buffered::Buffered::needs_closing);
        if is_unreported && let Err(error) = vm.call_method(stream, "flush", &[]) {
            vm.report_unraisable(error, "while finalizing file", stream);
        }
    }
}

/// A `BlockingIOError`, for a write that took so many bytes.
fn would_block<'h>(vm: &mut Vm<'h>, written: usize) -> Raised<'h> {
    let (errno, message) = (Handle::small(libc::EAGAIN), vm.name("write could not complete without blocking"));
    match written.into_obj(vm) {
        Ok(written) => vm.construct_error(vm.class(Builtin::BlockingIOError), &[&errno, message, &written]),
        Err(failure) => failure,
    }
}

/// `stream` with its layout, unless a subclass or an attribute may have replaced its methods.
#[inline]
fn plain<'a, 'h, T: Layout<'h>>(vm: &Vm<'h>, stream: &'a Obj<'h>) -> Option<&'a Obj<'h, T>> {
    plain_view::<T>(vm, stream.peek(vm)).and_then(|_| stream.cast())
}

#[inline]
fn plain_view<'a, 'h, T: Layout<'h>>(vm: &Vm<'h>, stream: Ref<'a, 'h>) -> Option<&'a T> {
    let view = stream.view::<T>().filter(|_| !vm.type_of(stream).is_heap_type())?;
    vm.dict_field(stream).and_then(Field::view::<Dict>).is_none_or(Dict::is_empty).then_some(view)
}

/// An `io.UnsupportedOperation`.
fn unsupported<'h>(vm: &mut Vm<'h>, message: &str) -> Raised<'h> {
    let class = vm.import("_io").and_then(|io| vm.get_attr(&io, vm.name("UnsupportedOperation")));
    match (class, vm.new_str(message)) {
        (Ok(class), Ok(message)) => vm.construct_error(&class, &[&message]),
        (Err(failure), _) | (_, Err(failure)) => failure,
    }
}

fn closed_error<'h>(vm: &Vm<'h>) -> Raised<'h> {
    vm.value_error("I/O operation on closed file.")
}

/// The truth of `stream.method()`.
fn ask<'h>(vm: &mut Vm<'h>, stream: &Obj<'h>, method: &str) -> Res<'h, bool> {
    let answer = vm.call_method(stream, method, &[])?;
    vm.is_true(&answer)
}

/// Whether `stream` is a built-in file, or a buffer over one, that is open.
#[inline]
fn is_plainly_open<'h>(vm: &Vm<'h>, stream: Ref<'_, 'h>) -> bool {
    let raw = plain_view::<buffered::Buffered>(vm, stream).map_or(stream, |buffered| buffered.raw().get());
    raw.view::<file::FileIo>().is_some_and(|file| !vm.type_of(raw).is_heap_type() && file.fd().is_some())
}

/// The truth of `stream.closed`.
#[inline]
fn is_closed<'h>(vm: &mut Vm<'h>, stream: &Obj<'h>) -> Res<'h, bool> {
    if is_plainly_open(vm, stream.peek(vm)) {
        return Ok(false);
    }
    vm.check_stack("")?;
    let closed = vm.get_attr(stream, vm.name("closed"))?;
    vm.is_true(&closed)
}

/// A `size` argument, where `None` or a negative number means no limit.
fn limit(size: &Nullable<i64>) -> usize {
    size.0.and_then(|size| size.try_into().ok()).unwrap_or(usize::MAX)
}

/// The bytes that a stream's method has returned; `None` if that was `None`.
fn returned_bytes<'h>(vm: &mut Vm<'h>, returned: &Obj<'h>) -> Res<'h, Option<Vec<u8>>> {
    (!returned.is_none()).then(|| copy_of(vm, returned)).transpose()
}

/// Fills the start of `buffer` with what `read` gives when told the room, and returns how much.
fn read_into<'h>(
    vm: &mut Vm<'h>,
    buffer: &Obj<'h>,
    read: impl FnOnce(&mut Vm<'h>, usize) -> Res<'h, Option<Vec<u8>>>,
) -> Res<'h, Option<usize>> {
    let room = vm.with_buffer_mut(buffer, |room| room.len())?;
    let Some(bytes) = read(vm, room)? else { return Ok(None) };
    let copied =
        vm.with_buffer_mut(buffer, |room| room.get_mut(..bytes.len()).map(|room| room.copy_from_slice(&bytes)))?;
    copied.map(|()| Some(bytes.len())).ok_or_else(|| vm.value_error("read() returned too much data"))
}

/// Defines methods and attributes that are those of the stream that `$inner` gives.
macro_rules! delegations {
    ($defs:ident, $inner:path, methods: $($method:ident)*, attributes: $($attribute:ident)*) => {
        struct Delegations;

        #[natives($defs)]
        impl<'h> Delegations {
            $(fn $method(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
                vm.call_method(&*$inner(vm, this)?, stringify!($method), &[])
            })*

            $(#[getter]
            fn $attribute(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
                vm.get_attr(&*$inner(vm, this)?, vm.name(stringify!($attribute)))
            })*
        }
    };
}
use delegations;
