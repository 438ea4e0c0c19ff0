//! The abstract streams, which build the larger methods out of a subclass's smaller ones.

use std::cell::Cell;

use super::buffered::Buffered;
use super::file::FileIo;
use super::memory::Memory;
use super::text::TextWrapper;
use super::{DEFAULT_BUFFER_SIZE, ask, closed_error, is_closed, limit, read_into, returned_bytes, unsupported};
use crate::support::descriptor::grow;
use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::builtins::iterators::Next;
use tenure_runtime::prelude::*;

pub static IO_BASE: TypeSpec =
    stream::<IoBase>("_io._IOBase").doc("The base of all streams.").defs(&[&METHODS, &ABSENT, &INSTANCE_DICT]);
pub static RAW_BASE: TypeSpec =
    abstract_stream("_io._RawIOBase").doc("The base of unbuffered binary streams.").defs(&[&RAW, &RAW_ABSENT]);
pub static BUFFERED_BASE: TypeSpec = abstract_stream("_io._BufferedIOBase")
    .doc("The base of buffered binary streams.")
    .defs(&[&BUFFERED, &BUFFERED_ABSENT]);
pub static TEXT_BASE: TypeSpec =
    abstract_stream("_io._TextIOBase").doc("The base of text streams.").defs(&[&TEXT, &TEXT_ABSENT]);

/// A type of stream, whose layout `T` starts with the instance's dict.
pub const fn stream<T: Layout<'static>>(name: &'static str) -> TypeSpec {
    TypeSpec::new::<T>(name).subclassable().flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
}

const fn abstract_stream(name: &'static str) -> TypeSpec {
    TypeSpec::derived(name, Builtin::Object).extends(&IO_BASE).subclassable()
}

layout! {
    /// A stream that a Python class implements.
    pub struct IoBase<'h> {
        plain: { is_closed: Cell<bool>, is_wrapped: Cell<bool> },
        refs: { dict },
    }
}

/// Whether unwritten bytes may still come for `stream`, so that its finalizer must leave it open.
pub fn wrapping<'a>(stream: Ref<'a, '_>) -> Option<&'a Cell<bool>> {
    (stream.view::<IoBase>().map(|stream| &stream.is_wrapped))
        .or_else(|| stream.view::<FileIo>().map(|stream| &stream.is_wrapped))
        .or_else(|| stream.view::<Buffered>().map(|stream| &stream.is_wrapped))
        .or_else(|| stream.view::<TextWrapper>().map(|stream| &stream.is_wrapped))
        .or_else(|| stream.view::<Memory>().map(|stream| &stream.is_wrapped))
}

pub fn set_wrapped(stream: Ref<'_, '_>, is_wrapped: bool) {
    wrapping(stream).into_iter().for_each(|flag| flag.set(is_wrapped));
}

/// An instance of `class`. One of a built-in type has nothing to finalize.
pub fn without_finalizer<'h, T: Layout<'h>>(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>) -> Res<'h, Handle<'h, T>> {
    let members = class.get(vm).nearest_native().members.len();
    if class.get(vm).is_heap_type() { vm.instantiate(class, 0) } else { Ok(vm.allocate(class, 0, members)?) }
}

/// Spares the collector, and the end of the run, the finalizer of a built-in stream that has been closed.
pub fn disarm<'h>(vm: &Vm<'h>, stream: &Obj<'h>) {
    if !vm.type_of(stream).is_heap_type() {
        vm.cancel_finalizer(stream.peek(vm));
    }
}

/// The buffer and the file that `stream` is, or that it wraps through built-in streams.
fn layers<'a, 'h>(stream: Ref<'a, 'h>) -> (Option<&'a Buffered<'h>>, Option<&'a FileIo<'h>>) {
    let binary = stream.view::<TextWrapper>().map_or(stream, |text| text.buffer().get());
    let buffer = binary.view::<Buffered>();
    (buffer, buffer.map_or_else(|| binary.view(), Buffered::file))
}

/// Whether `object` is built-in streams down to a file, so that its finalizer writes only what a flush would.
pub fn only_flushes<'h>(vm: &Vm<'h>, object: Ref<'_, 'h>) -> bool {
    let is_built_in = |stream: Ref<'_, 'h>| vm.immortal(stream.class_word()).is_some();
    let (buffer, file) = layers(object);
    is_built_in(object)
        && buffer.is_none_or(|buffer| is_built_in(buffer.as_any()))
        && file.is_some_and(|file| is_built_in(file.as_any()))
}

/// Says, once for its file, that `stream` was never closed.
fn warn_unclosed<'h>(vm: &mut Vm<'h>, stream: &Obj<'h>) -> Res<'h, ()> {
    let is_due = layers(stream.peek(vm)).1.is_some_and(FileIo::take_warning);
    if is_due { crate::support::warn_unclosed(vm, "file ", stream) } else { Ok(()) }
}

pub fn check_open<'h>(vm: &mut Vm<'h>, stream: &Obj<'h>) -> Res<'h, ()> {
    if is_closed(vm, stream)? { Err(closed_error(vm)) } else { Ok(()) }
}

/// Fails unless `stream` is "readable", "writable" or "seekable", as `ability` says.
pub fn check_able<'h>(vm: &mut Vm<'h>, stream: &Obj<'h>, ability: &str) -> Res<'h, ()> {
    if ask(vm, stream, ability)? { Ok(()) } else { Err(unsupported(vm, &format!("File or stream is not {ability}."))) }
}

/// What `stream.method(count)` returns, as bytes.
pub fn call_reader<'h>(vm: &mut Vm<'h>, stream: &Obj<'h>, method: &str, count: usize) -> Res<'h, Option<Vec<u8>>> {
    vm.poll()?;
    let returned = vm.call_method(stream, method, &[&*count.into_obj(vm)?])?;
    returned_bytes(vm, &returned)
}

/// Up to `count` bytes through the `readinto` of `raw`; `None` if that would block. A raw stream that is written in Python
/// gets `room`, which is replaced unless it is a bytearray of that size.
pub fn read_raw<'h>(
    vm: &mut Vm<'h>,
    raw: &Obj<'h>,
    count: usize,
    room: &mut Option<Handle<'h>>,
) -> Res<'h, Option<Vec<u8>>> {
    if let Some(file) = super::plain::<FileIo>(vm, raw) {
        return FileIo::fetch(vm, file, count);
    }
    let room = match room.take() {
        Some(used) if vm.with_buffer(&used, |_, bytes| bytes.len())? == count => room.insert(used),
        _ => {
            vm.reserve_in_heap(count)?;
            room.insert(vm.new_padded_bytearray(&[], count)?.erase())
        }
    };
    let filled = vm.call_method(raw, "readinto", &[room])?;
    let Some(filled) = (!filled.is_none()).then(|| vm.to_i64(&filled)).transpose()? else { return Ok(None) };
    let bytes = vm.with_buffer(room, |_, bytes| bytes.get(..filled as usize).map(<[u8]>::to_vec))?;
    bytes.map(Some).ok_or_else(|| vm.value_error(format!("readinto returned {filled} outside buffer size {count}")))
}

/// One step of a read that may never end.
pub fn append<'h>(vm: &mut Vm<'h>, all: &mut Vec<u8>, more: &[u8]) -> Res<'h, ()> {
    grow(vm, all, more.len())?;
    all.extend_from_slice(more);
    vm.handle_signals()
}

/// Joins what `read` gives, up to `most` bytes or the end; `None` if the first read would block.
pub fn read_fully<'h>(
    vm: &mut Vm<'h>,
    most: usize,
    mut read: impl FnMut(&mut Vm<'h>, usize) -> Res<'h, Option<Vec<u8>>>,
) -> Res<'h, Option<Vec<u8>>> {
    let mut all = Vec::new();
    while all.len() < most {
        match read(vm, (most - all.len()).min(all.len().max(DEFAULT_BUFFER_SIZE)))? {
            None if all.is_empty() => return Ok(None),
            Some(more) if !more.is_empty() => append(vm, &mut all, &more)?,
            _ => break,
        }
    }
    Ok(Some(all))
}

pub fn bytes_or_none<'h>(vm: &Vm<'h>, bytes: Option<Vec<u8>>) -> Res<'h> {
    bytes.map(|bytes| vm.new_bytes(&bytes)).into_obj(vm)
}

/// Defines methods that only say that a subclass must provide them.
macro_rules! absent {
    ($defs:ident, $owner:ident: $($method:ident)*) => {
        struct $owner;

        #[natives($defs)]
        impl<'h> $owner {$(
            fn $method(vm: &mut Vm<'h>, _this: &Obj<'h>, _args: &[Obj<'h>]) -> Res<'h> {
                Err(unsupported(vm, stringify!($method)))
            }
        )*}
    };
}

absent!(ABSENT, Absent: seek truncate fileno);
absent!(RAW_ABSENT, RawAbsent: readinto write);
absent!(BUFFERED_ABSENT, BufferedAbsent: read read1 write detach);
absent!(TEXT_ABSENT, TextAbsent: read readline write detach);

#[natives(METHODS)]
impl<'h> IoBase<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h>) {
        // A stream that cannot say whether it is closed was never set up, or has been detached.
        if is_closed(vm, this).unwrap_or(true) {
            return;
        }
        let warned = warn_unclosed(vm, this);
        layers(this.peek(vm)).0.into_iter().for_each(Buffered::note_dropped);
        let stays_open = wrapping(this.peek(vm)).is_some_and(Cell::get) || vm.is_exact(this, &super::FILE_IO);
        let method = if stays_open { "flush" } else { "close" };
        let ended = vm.call_method(this, method, &[]).map(drop);
        for error in [warned, ended].into_iter().filter_map(Result::err) {
            vm.report_unraisable(error, "while finalizing file", this);
        }
    }

    /// Flushes the stream, and ends its use.
    fn close(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, ()> {
        if Self::closed(vm, this) {
            return Ok(());
        }
        let flushed = vm.call_method(this, "flush", &[]);
        this.view::<Self>(vm).into_iter().for_each(|this| this.is_closed.set(true));
        flushed.map(drop)
    }

    #[getter]
    fn closed(vm: &Vm<'h>, this: &Obj<'h>) -> bool {
        this.view::<Self>(vm).is_some_and(|this| this.is_closed.get())
    }

    /// Writes out whatever is waiting.
    fn flush(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, ()> {
        if this.is::<Self>() && !Self::closed(vm, this) { Ok(()) } else { check_open(vm, this) }
    }

    /// The position in the stream.
    fn tell(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.call_method(this, "seek", &[&Handle::small(0), &Handle::small(libc::SEEK_CUR)])
    }

    fn readable(_vm: &Vm<'h>, _this: &Obj<'h>) -> bool {
        false
    }

    fn writable(_vm: &Vm<'h>, _this: &Obj<'h>) -> bool {
        false
    }

    fn seekable(_vm: &Vm<'h>, _this: &Obj<'h>) -> bool {
        false
    }

    /// Whether the stream is a terminal.
    fn isatty(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, bool> {
        check_open(vm, this).map(|()| false)
    }

    #[name = "_checkClosed"]
    fn require_open(vm: &mut Vm<'h>, this: &Obj<'h>, _message: &[Obj<'h>]) -> Res<'h, ()> {
        check_open(vm, this)
    }

    #[name = "_checkReadable"]
    fn require_readable(vm: &mut Vm<'h>, this: &Obj<'h>, _message: &[Obj<'h>]) -> Res<'h, ()> {
        check_able(vm, this, "readable")
    }

    #[name = "_checkWritable"]
    fn require_writable(vm: &mut Vm<'h>, this: &Obj<'h>, _message: &[Obj<'h>]) -> Res<'h, ()> {
        check_able(vm, this, "writable")
    }

    #[name = "_checkSeekable"]
    fn require_seekable(vm: &mut Vm<'h>, this: &Obj<'h>, _message: &[Obj<'h>]) -> Res<'h, ()> {
        check_able(vm, this, "seekable")
    }

    fn __enter__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        check_open(vm, this).map(|()| this.own(vm))
    }

    fn __exit__(vm: &mut Vm<'h>, this: &Obj<'h>, _details: &[Obj<'h>]) -> Res<'h> {
        vm.call_method(this, "close", &[])
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        Self::__enter__(vm, this)
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Next<'h> {
        let line = match super::plain(vm, this) {
            Some(text) => super::text_input::read_line(vm, text, usize::MAX)?,
            None => vm.call_method(this, "readline", &[])?,
        };
        Ok(vm.is_true(&line)?.then_some(line))
    }

    /// The next line, or as much of it as the size allows.
    fn readline(vm: &mut Vm<'h>, this: &Obj<'h>, size: Nullable<i64>) -> Res<'h> {
        let (mut line, can_peek) = (Vec::new(), vm.get_optional_attr(this, vm.name("peek"))?.is_some());
        while line.len() < limit(&size) && line.last() != Some(&b'\n') {
            let ahead = if can_peek { call_reader(vm, this, "peek", 1)?.unwrap_or_default() } else { Vec::new() };
            let count = memchr::memchr(b'\n', &ahead).map_or(ahead.len(), |end| end + 1);
            match call_reader(vm, this, "read", count.clamp(1, limit(&size) - line.len()))? {
                Some(more) if !more.is_empty() => append(vm, &mut line, &more)?,
                _ => break,
            }
        }
        bytes_or_none(vm, Some(line))
    }

    /// A list of the remaining lines, or of as many as it takes to pass the hinted size.
    fn readlines(vm: &mut Vm<'h>, this: &Obj<'h>, hint: Nullable<i64>) -> Res<'h, Handle<'h, List<'h>>> {
        let Some(mut wanted @ 1..) = hint.0 else { return vm.to_list(this) };
        let (lines, mut source) = (vm.alloc::<List>(0)?, vm.iterate(this)?);
        while wanted >= 0
            && let Some(line) = source.next(vm)?
        {
            wanted -= vm.len(&line)? as i64;
            vm.list_append(&lines, &line)?;
        }
        Ok(lines)
    }

    /// Writes each of the lines, and adds nothing between them.
    fn writelines(vm: &mut Vm<'h>, this: &Obj<'h>, lines: &Obj<'h>) -> Res<'h, ()> {
        check_open(vm, this)?;
        vm.for_each(lines, |vm, line| vm.call_method(this, "write", &[&line]).map(drop))
    }
}

struct Raw;

#[natives(RAW)]
impl<'h> Raw {
    /// Up to so many bytes from one read, or with no size all that are left.
    fn read(vm: &mut Vm<'h>, this: &Obj<'h>, size: Nullable<i64>) -> Res<'h> {
        match limit(&size) {
            usize::MAX => vm.call_method(this, "readall", &[]),
            size => read_raw(vm, this, size, &mut None).and_then(|bytes| bytes_or_none(vm, bytes)),
        }
    }

    /// All the bytes that are left.
    fn readall(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        let all = read_fully(vm, usize::MAX, |vm, count| call_reader(vm, this, "read", count))?;
        bytes_or_none(vm, all)
    }
}

struct BufferedBase;

#[natives(BUFFERED)]
impl<'h> BufferedBase {
    /// Fills a writable buffer, and returns how many bytes that took.
    fn readinto(vm: &mut Vm<'h>, this: &Obj<'h>, buffer: &Obj<'h>) -> Res<'h, Option<usize>> {
        read_into(vm, buffer, |vm, room| call_reader(vm, this, "read", room))
    }

    /// As readinto(), with at most one read of the raw stream.
    fn readinto1(vm: &mut Vm<'h>, this: &Obj<'h>, buffer: &Obj<'h>) -> Res<'h, Option<usize>> {
        read_into(vm, buffer, |vm, room| call_reader(vm, this, "read1", room))
    }
}

struct TextBase;

#[natives(TEXT)]
impl<'h> TextBase {
    #[getter]
    fn encoding(_vm: &Vm<'h>, _this: &Obj<'h>) {}

    #[getter]
    fn errors(_vm: &Vm<'h>, _this: &Obj<'h>) {}

    #[getter]
    fn newlines(_vm: &Vm<'h>, _this: &Obj<'h>) {}
}
