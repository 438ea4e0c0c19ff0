//! `BytesIO` and `StringIO`. Both keep their contents in a `bytearray`, text as four bytes for each
//! code point, so that the heap limit covers them and any position is one step away. A `BytesIO` shares
//! the `bytes` that it was given, or that it last gave out whole, until it is changed.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;

use super::base::{stream, without_finalizer};
use super::newline::{Newline, endings_seen};
use super::{closed_error, limit};
use crate::support::descriptor::copy_of;
use tenure_runtime::builtins::buffer::contents;
use tenure_runtime::builtins::bytearray::ByteArray;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::builtins::memoryview;
use tenure_runtime::prelude::*;

pub static BYTES_IO: TypeSpec = stream::<Memory>("_io.BytesIO")
    .extends(&super::BUFFERED_BASE)
    .doc("A binary stream in memory.")
    .defs(&[&COMMON, &BINARY]);
pub static STRING_IO: TypeSpec = stream::<Memory>("_io.StringIO")
    .extends(&super::TEXT_BASE)
    .doc("A text stream in memory.")
    .defs(&[&COMMON, &TEXTUAL]);

layout! {
    /// Either of the two. Lengths and positions count items: bytes or code points.
    pub struct Memory<'h> {
        plain: {
            length: Cell<usize>,
            position: Cell<usize>,
            item_size: Cell<u8>,
            endings_seen: Cell<u8>,
            is_closed: Cell<bool>,
            pub is_wrapped: Cell<bool>,
        },
        refs: {
            dict,
            /// A `bytearray` with zeros past the length, a shared `bytes`, or absent.
            storage,
            /// The `newline` argument.
            newline,
        },
    }
}

fn code_points(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&item| u32::from_ne_bytes(item))
}

impl<'h> Memory<'h> {
    fn opened(&self, vm: &Vm<'h>) -> Res<'h, &Self> {
        match self.is_closed.get() {
            true if self.is_text() => Err(vm.value_error("I/O operation on closed file")),
            true => Err(closed_error(vm)),
            false => Ok(self),
        }
    }

    fn is_text(&self) -> bool {
        self.item_size.get() > 1
    }

    fn bytes_of(&self, items: Range<usize>) -> Range<usize> {
        let size = usize::from(self.item_size.get());
        items.start.saturating_mul(size)..items.end.saturating_mul(size)
    }

    fn newline_mode(&self, vm: &Vm<'h>) -> Res<'h, Newline> {
        match self.newline().filled() {
            None => Ok(Newline::Only("\n")),
            Some(newline) => Newline::parse(vm, newline.view::<Str>().and_then(Str::as_str)),
        }
    }

    /// Up to `count` items from the position on.
    fn ahead(&self, count: usize) -> Range<usize> {
        let start = self.position.get().min(self.length.get());
        start..start + count.min(self.length.get() - start)
    }

    /// Lends `read` the bytes of these items.
    fn with_items<R>(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        items: Range<usize>,
        read: impl FnOnce(&Vm<'h>, &[u8]) -> R,
    ) -> Res<'h, R> {
        let range = this.get(vm).opened(vm)?.bytes_of(items);
        match this.get(vm).storage().load(vm) {
            Some(storage) => vm.with_buffer(&storage, |vm, bytes| read(vm, bytes.get(range).unwrap_or_default())),
            None => Ok(read(vm, &[])),
        }
    }

    /// All of a `BytesIO`, which it shares from now on unless a view could change it.
    fn share(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let length = this.get(vm).opened(vm)?.length.get();
        if let Some(shared) = this.get(vm).storage().view::<Bytes>().filter(|shared| shared.bytes().len() == length) {
            return Ok(vm.root(shared));
        }
        vm.reserve_in_heap(length)?;
        let whole = Self::with_items(vm, this, 0..this.get(vm).length.get(), |vm, bytes| vm.new_bytes(bytes))??;
        if !this.get(vm).storage().view::<ByteArray>().is_some_and(|array| array.is_viewed(vm)) {
            this.get(vm).storage().set(vm, &whole);
        }
        Ok(whole.erase())
    }

    /// Fails while a view from `getbuffer` is in use.
    #[inline]
    fn require_unlocked(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let array = this.get(vm).storage().view::<ByteArray>().filter(|array| array.views().filled().is_some());
        array.map(|array| array.root(vm)).map_or(Ok(()), |array| ByteArray::require_no_views(vm, &array))
    }

    /// The storage, made the stream's own and of at least `size` bytes.
    #[inline]
    fn writable_storage(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: usize) -> Res<'h, Handle<'h, ByteArray<'h>>> {
        loop {
            let view = this.get(vm).opened(vm)?;
            if let Some(array) = view.storage().view::<ByteArray>().filter(|array| array.size() >= size) {
                return Ok(array.root(vm));
            }
            let used = view.bytes_of(0..view.length.get()).end;
            let room = if size > used { size.max(used + used / 2).max(64) } else { used };
            vm.reserve_in_heap(room)?;
            // A finalizer may have written meanwhile.
            let view = this.get(vm);
            let kept = contents(view.storage().get()).and_then(|old| old.get(view.bytes_of(0..view.length.get())));
            view.storage().set(vm, vm.new_padded_bytearray(kept.unwrap_or_default(), room)?);
        }
    }

    /// These items as a string or bytes.
    fn value_of(vm: &mut Vm<'h>, this: &Obj<'h, Self>, items: Range<usize>) -> Res<'h> {
        if !this.get(vm).is_text() && items.len() == this.get(vm).length.get() {
            return Self::share(vm, this);
        }
        vm.reserve(items.len())?;
        Self::with_items(vm, this, items, |vm, bytes| match this.get(vm).is_text() {
            true => code_points(bytes).filter_map(CodePoint::from_u32).collect::<Wtf8Buf>().into_obj(vm),
            false => vm.new_bytes(bytes).into_obj(vm),
        })?
    }

    fn take(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: usize) -> Res<'h> {
        let items = this.get(vm).ahead(count);
        let value = Self::value_of(vm, this, items.clone())?;
        this.get(vm).position.update(|position| position + items.len());
        Ok(value)
    }

    /// Writes the items whose bytes these are, at the position.
    fn store(vm: &mut Vm<'h>, this: &Obj<'h, Self>, bytes: &[u8]) -> Res<'h, ()> {
        Self::require_unlocked(vm, this)?;
        let view = this.get(vm).opened(vm)?;
        let end = view.position.get().saturating_add(bytes.len() / usize::from(view.item_size.get()));
        let range = view.bytes_of(view.position.get()..end);
        if bytes.is_empty() {
            return Ok(());
        }
        let storage = Self::writable_storage(vm, this, range.end)?;
        ByteArray::contents_mut(vm, &storage)[range].copy_from_slice(bytes);
        this.get(vm).position.set(end);
        this.get(vm).length.update(|length| length.max(end));
        Ok(())
    }

    fn store_text(vm: &mut Vm<'h>, this: &Obj<'h, Self>, text: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        vm.reserve(text.get(vm).len() * 4)?;
        let (view, text) = (this.get(vm), text.get(vm));
        let newline = view.newline_mode(vm)?;
        let translated = newline.on_input(text.as_bytes(), &view.endings_seen);
        let translated = match &translated {
            Cow::Owned(bytes) => Wtf8::from_bytes(bytes).unwrap_or(text.text()),
            Cow::Borrowed(_) => text.text(),
        };
        let replaced = newline.on_output().map(|ending| translated.replace("\n".as_ref(), ending.as_ref()));
        let points = replaced.as_deref().unwrap_or(translated).code_points();
        let items: SmallVec<[_; 64]> = points.map(|point| point.to_u32().to_ne_bytes()).collect();
        Self::store(vm, this, items.as_flattened())
    }

    /// Empties the stream, lets `fill` write to it, and goes back to its start.
    fn refill(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fill: impl FnOnce(&mut Vm<'h>) -> Res<'h, ()>) -> Res<'h, ()> {
        Self::require_unlocked(vm, this)?;
        let view = this.get(vm);
        view.storage().clear(vm);
        view.is_closed.set(false);
        [&view.length, &view.position].into_iter().for_each(|cell| cell.set(0));
        fill(vm).map(|()| this.get(vm).position.set(0))
    }
}

/// The number of items in the first line of `text`, if it ends there.
fn line_length(newline: Newline, text: &[u8]) -> Option<usize> {
    let (cr, lf) = (u32::from(b'\r'), u32::from(b'\n'));
    let followers = code_points(text).skip(1).chain([0]);
    code_points(text).zip(followers).zip(1..).find_map(|((point, next), length)| match newline {
        Newline::Any | Newline::Only("\r\n") if point == cr && next == lf => Some(length + 1),
        Newline::Any | Newline::Only("\r") if point == cr => Some(length),
        Newline::Any | Newline::Translated | Newline::Only("\n") if point == lf => Some(length),
        _ => None,
    })
}

#[natives(COMMON)]
impl<'h> Memory<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let this = without_finalizer::<Self>(vm, cls)?;
        this.get(vm).item_size.set(if vm.is_a(&this, &STRING_IO) { 4 } else { 1 });
        Ok(this)
    }

    /// All of the contents.
    fn getvalue(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::value_of(vm, this, 0..this.get(vm).length.get())
    }

    /// So many items, or fewer at the end; with no size, all that are left.
    fn read(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h> {
        Self::take(vm, this, limit(&size))
    }

    /// The next line, or as much of it as the size allows.
    fn readline(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h> {
        let view = this.get(vm);
        let (items, newline) = (view.ahead(limit(&size)), view.newline_mode(vm)?);
        let length = Self::with_items(vm, this, items, |vm, bytes| match this.get(vm).is_text() {
            true => line_length(newline, bytes),
            false => memchr::memchr(b'\n', bytes).map(|end| end + 1),
        })?;
        Self::take(vm, this, length.unwrap_or(limit(&size)))
    }

    /// The position in the stream.
    fn tell(&self, vm: &Vm<'h>) -> Res<'h, usize> {
        Ok(self.opened(vm)?.position.get())
    }

    /// Moves to a position, and returns it.
    fn seek(&self, vm: &Vm<'h>, pos: i64, #[default = "0"] whence: Option<i32>) -> Res<'h, usize> {
        let (whence, is_text) = (whence.unwrap_or(0), self.opened(vm)?.is_text());
        let base = match whence {
            0 if pos < 0 && is_text => return Err(vm.value_error(format!("Negative seek position {pos}"))),
            0 if pos < 0 => return Err(vm.value_error(format!("negative seek value {pos}"))),
            1 | 2 if pos != 0 && is_text => {
                return Err(vm.error(Builtin::OSError, "Can't do nonzero cur-relative seeks"));
            }
            0 => 0,
            1 => self.position.get(),
            2 => self.length.get(),
            _ => return Err(vm.value_error(format!("invalid whence ({whence}, should be 0, 1 or 2)"))),
        };
        self.position.set((base as i64).saturating_add(pos).max(0) as usize);
        Ok(self.position.get())
    }

    /// Cuts the contents to a size, by default the position.
    fn truncate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h, usize> {
        Self::require_unlocked(vm, this)?;
        let view = this.get(vm).opened(vm)?;
        let size = match size.0 {
            Some(size @ ..0) => return Err(vm.value_error(format!("negative size value {size}"))),
            size => size.map_or(view.position.get(), |size| size as usize),
        };
        let cut = view.bytes_of(size..view.length.replace(view.length.get().min(size)));
        if let Some(storage) = view.storage().view::<ByteArray>().map(|storage| storage.root(vm)) {
            ByteArray::contents_mut(vm, &storage).get_mut(cut).into_iter().for_each(|cut| cut.fill(0));
        }
        Ok(size)
    }

    /// Drops the contents.
    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Self::refill(vm, this, |_| Ok(())).map(|()| this.get(vm).is_closed.set(true))
    }

    #[getter]
    fn closed(&self, _vm: &Vm<'h>) -> bool {
        self.is_closed.get()
    }

    fn flush(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        if self.is_text() { Ok(()) } else { self.opened(vm).map(drop) }
    }

    fn readable(&self, vm: &Vm<'h>) -> Res<'h, bool> {
        self.opened(vm).map(|_| true)
    }

    fn writable(&self, vm: &Vm<'h>) -> Res<'h, bool> {
        self.readable(vm)
    }

    fn seekable(&self, vm: &Vm<'h>) -> Res<'h, bool> {
        self.readable(vm)
    }

    fn __reduce_ex__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, _protocol: i64) -> Res<'h> {
        let (contents, copyreg) = (Self::getvalue(vm, this)?, vm.import("copyreg")?);
        let (make, view) = (vm.get_attr(&copyreg, vm.name("__newobj__"))?, this.get(vm));
        let state = (contents, view.newline_mode(vm)?.argument(), view.position.get(), view.dict());
        (make, (vm.class_of(this),), state).into_obj(vm)
    }

    fn __setstate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, state: &Obj<'h, Tuple<'h>>) -> Res<'h, ()> {
        let Ok([contents, newline, position, attributes]) = <[_; 4]>::try_from(vm.collect(state)?) else {
            return Err(vm.type_error("the state of a stream in memory has four items"));
        };
        // The contents have been translated already.
        this.get(vm).newline().clear(vm);
        Self::refill(vm, this, |vm| match this.get(vm).is_text() {
            true => Textual::write(vm, this, &contents).map(drop),
            false => Binary::write(vm, this, &contents).map(drop),
        })?;
        let (position, view) = (vm.to_i64(&position)?, this.get(vm));
        view.newline().set(vm, newline);
        view.seek(vm, position, None)?;
        attributes
            .view::<Dict>(vm)
            .map_or(Ok(()), |attributes| attributes.copy(vm).map(|copy| view.dict().set(vm, copy)))
    }
}

struct Binary;

#[natives(BINARY)]
impl<'h> Binary {
    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>, #[kw] initial_bytes: Nullable<&Obj<'h>>) -> Res<'h, ()> {
        Memory::refill(vm, this, |vm| {
            let Some(initial) = initial_bytes.0 else { return Ok(()) };
            let Some(shared) = vm.exact::<Bytes>(initial) else { return Self::write(vm, this, initial).map(drop) };
            this.get(vm).storage().set(vm, shared);
            this.get(vm).length.set(shared.bytes().len());
            Ok(())
        })
    }

    /// Writes the bytes, and returns how many they are.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>, b: &Obj<'h>) -> Res<'h, usize> {
        let bytes: SmallVec<[u8; 64]> = match vm.exact::<Bytes>(b).map(Bytes::bytes) {
            Some(short) if short.len() <= 64 => short.into(),
            _ => copy_of(vm, b)?.into(),
        };
        Memory::store(vm, this, &bytes).map(|()| bytes.len())
    }

    /// The same as read().
    fn read1(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>, size: Nullable<i64>) -> Res<'h> {
        Memory::take(vm, this, limit(&size))
    }

    /// A writable view of the contents.
    fn getbuffer(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>) -> Res<'h> {
        let storage = Memory::writable_storage(vm, this, 0)?;
        let view = memoryview::of_native(vm, &storage)?;
        view.get(vm).divide(this.get(vm).length.get(), 1);
        view.get(vm).exporter().set(vm, this);
        Ok(view.erase())
    }
}

struct Textual;

#[natives(TEXTUAL)]
impl<'h> Textual {
    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Memory<'h>>,
        #[kw] initial_value: Nullable<&Obj<'h>>,
        newline: Option<&Obj<'h>>,
    ) -> Res<'h, ()> {
        for (name, value) in [("newline", newline), ("initial_value", initial_value.0)] {
            if let Some(other) = value.filter(|value| !value.is_none() && !value.is::<Str>()) {
                return Err(vm.type_error(format!("{name} must be str or None, not {}", vm.type_name(other))));
            }
        }
        this.get(vm).newline().set(vm, newline.map_or(Ref::EMPTY, |newline| newline.peek(vm)));
        this.get(vm).newline_mode(vm)?;
        Memory::refill(vm, this, |vm| initial_value.0.map_or(Ok(()), |text| Self::write(vm, this, text).map(drop)))
    }

    /// Writes the text, and returns its length.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>, s: &Obj<'h>) -> Res<'h, usize> {
        let text =
            s.cast().ok_or_else(|| vm.type_error(format!("string argument expected, got '{}'", vm.type_name(s))))?;
        Memory::store_text(vm, this, text).map(|()| text.get(vm).len())
    }

    #[getter]
    fn newlines(vm: &Vm<'h>, this: &Memory<'h>) -> Res<'h> {
        endings_seen(vm, this.endings_seen.get())
    }

    #[getter]
    fn line_buffering(_vm: &Vm<'h>, _this: &Obj<'h>) -> bool {
        false
    }
}
