//! `BytesIO` and `StringIO`. Both keep their contents in a `bytearray`, text in the encoding of a `str`, so that the
//! heap limit covers them. Each shares the `bytes` or `str` that it was given, or that it last gave out whole, until
//! it is changed.
//!
//! A program counts *items*: bytes or code points. The stream counts bytes, and also those among them that only
//! continue a code point. Text that has any is searched for a position, from the nearest one that is known.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

use smallvec::SmallVec;

use super::base::{stream, without_finalizer};
use super::extent::{Extent, prefix, suffix_length};
use super::newline::{Newline, endings_seen};
use super::{closed_error, limit};
use crate::support::descriptor::copy_of;
use crate::support::str_from_bytes;
use tenure_runtime::builtins::buffer::contents;
use tenure_runtime::builtins::bytearray::ByteArray;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::builtins::iterators::Next;
use tenure_runtime::builtins::memoryview;
use tenure_runtime::builtins::str::string_like::{Room, StringLike};
use tenure_runtime::prelude::*;

pub static BYTES_IO: TypeSpec = stream::<Memory>("_io.BytesIO")
    .extends(&super::BUFFERED_BASE)
    .doc("A binary stream in memory.")
    .defs(&[&COMMON, &BINARY]);
pub static STRING_IO: TypeSpec = stream::<Memory>("_io.StringIO")
    .extends(&super::TEXT_BASE)
    .doc("A text stream in memory.")
    .defs(&[&COMMON, &TEXTUAL]);

/// A read of more bytes makes sure of room first.
const LONG_READ: usize = 1 << 12;

layout! {
    /// Either of the two. The length and the position are in bytes.
    pub struct Memory<'h> {
        plain: {
            length: Cell<usize>,
            position: Cell<usize>,
            /// The bytes that start no item.
            continuations: Cell<usize>,
            /// Those of them before the position.
            continuations_behind: Cell<usize>,
            is_text: Cell<bool>,
            endings_seen: Cell<u8>,
            is_closed: Cell<bool>,
            pub is_wrapped: Cell<bool>,
        },
        refs: {
            dict,
            /// A `bytearray` with zeros past the length, a shared `bytes` or `str`, or absent.
            storage,
            /// The `newline` argument.
            newline,
        },
    }
}

fn require_text<'h>(vm: &Vm<'h>, name: &str, value: Option<&Obj<'h>>) -> Res<'h, ()> {
    match value.filter(|value| !value.is_none() && !value.is::<Str>()) {
        Some(other) => Err(vm.type_error(format!("{name} must be str or None, not {}", vm.type_name(other)))),
        None => Ok(()),
    }
}

impl<'h> Memory<'h> {
    #[inline]
    fn opened(&self, vm: &Vm<'h>) -> Res<'h, &Self> {
        match self.is_closed.get() {
            true if self.is_text.get() => Err(vm.value_error("I/O operation on closed file")),
            true => Err(closed_error(vm)),
            false => Ok(self),
        }
    }

    #[inline]
    fn newline_mode(&self, vm: &Vm<'h>) -> Res<'h, Newline> {
        match self.newline().filled() {
            None => Ok(Newline::Only("\n")),
            Some(newline) => Newline::parse(vm, newline.view::<Str>().and_then(Str::as_str)),
        }
    }

    fn set_newline(&self, vm: &Vm<'h>, newline: Option<&Obj<'h>>) -> Res<'h, ()> {
        require_text(vm, "newline", newline)?;
        self.newline().set(vm, newline.map_or(Ref::EMPTY, |newline| newline.peek(vm)));
        self.newline_mode(vm).map(drop)
    }

    #[inline]
    fn contents(&self) -> &[u8] {
        let storage = self.storage().get();
        let bytes = storage.view::<Str>().map(Str::as_bytes).or_else(|| contents(storage));
        bytes.and_then(|bytes| bytes.get(..self.length.get())).unwrap_or_default()
    }

    /// The contents from the position on.
    #[inline]
    fn rest(&self) -> &[u8] {
        self.contents().get(self.position.get()..).unwrap_or_default()
    }

    fn item_count(&self) -> usize {
        self.length.get() - self.continuations.get()
    }

    fn item_position(&self) -> usize {
        self.position.get() - self.continuations_behind.get()
    }

    /// Up to `count` items from the position on, within so many `bytes`, which end where an item does.
    #[inline]
    fn ahead(&self, count: usize, bytes: usize) -> Extent {
        let bytes = bytes.min(self.length.get().saturating_sub(self.position.get()));
        match self.continuations.get() == self.continuations_behind.get() {
            true => Extent { bytes: bytes.min(count), items: bytes.min(count) },
            false => prefix(&self.rest()[..bytes], count),
        }
    }

    #[inline]
    fn advance(&self, extent: Extent) {
        self.position.update(|position| position + extent.bytes);
        self.continuations_behind.update(|behind| behind + extent.continuations());
    }

    /// All before the item of this `index`, which may be past the end.
    fn before(&self, index: usize) -> Extent {
        let (here, total, text) = (self.item_position(), self.item_count(), self.contents());
        let bytes = if index >= total || self.continuations.get() == 0 {
            index + self.continuations.get()
        } else if index < here.min(total) / 2 {
            prefix(text, index).bytes
        } else if index < here {
            let end = self.position.get().min(text.len());
            end - suffix_length(&text[..end], here.min(total) - index)
        } else {
            self.position.get() + prefix(self.rest(), index - here).bytes
        };
        Extent { bytes, items: index }
    }

    fn move_to(&self, place: Extent) {
        self.position.set(place.bytes);
        self.continuations_behind.set(place.continuations());
    }

    /// Makes `whole`, which never changes, the contents of an empty stream.
    fn adopt(&self, vm: &Vm<'h>, whole: &Obj<'h>, extent: Extent) {
        self.storage().set(vm, whole);
        self.length.set(extent.bytes);
        self.continuations.set(extent.continuations());
    }

    /// Fails while a view from `getbuffer` is in use.
    #[inline]
    fn require_unlocked(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let array = this.get(vm).storage().view::<ByteArray>().filter(|array| array.views().filled().is_some());
        array.map(|array| array.root(vm)).map_or(Ok(()), |array| ByteArray::require_no_views(vm, &array))
    }

    /// The storage, made the stream's own, with room for `more` bytes at the position.
    #[inline(always)]
    fn writable_storage(vm: &mut Vm<'h>, this: &Obj<'h, Self>, more: usize) -> Res<'h, Handle<'h, ByteArray<'h>>> {
        loop {
            let view = this.get(vm).opened(vm)?;
            let (used, end) = (view.length.get(), view.position.get().saturating_add(more));
            // Text that is overwritten can take fewer bytes than what replaces it.
            let size = if more == 0 { 0 } else { end.max(if view.is_text.get() { used + more } else { 0 }) };
            if let Some(array) = view.storage().view::<ByteArray>().filter(|array| array.size() >= size) {
                return Ok(array.root(vm));
            }
            Self::reallocate(vm, this, if size > used { size.max(used + used / 2).max(128) } else { used })?;
        }
    }

    /// A finalizer may use the stream while this waits for room.
    #[inline(never)]
    fn reallocate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, room: usize) -> Res<'h, ()> {
        vm.reserve_in_heap(room)?;
        this.get(vm).storage().set(vm, vm.new_padded_bytearray(this.get(vm).contents(), room)?);
        Ok(())
    }

    /// These bytes as a string or bytes. If they are all, the stream shares that from now on, unless a view could
    /// change it.
    #[inline(always)]
    fn value_of(&self, vm: &Vm<'h>, range: Range<usize>) -> Res<'h> {
        let (storage, is_whole) = (self.storage().get(), range.len() == self.length.get());
        let shared = storage.view::<Str>().map(Str::as_bytes).or_else(|| storage.view().map(Bytes::bytes));
        if is_whole && shared.is_some_and(|shared| shared.len() == range.len()) {
            return Ok(storage.root(vm));
        }
        let bytes = self.contents().get(range).unwrap_or_default();
        let value = match self.is_text.get() {
            true => str_from_bytes(vm, bytes).into_obj(vm)?,
            false => vm.new_bytes(bytes)?.erase(),
        };
        if is_whole && !storage.view::<ByteArray>().is_some_and(|array| array.is_viewed(vm)) {
            self.storage().set(vm, &value);
        }
        Ok(value)
    }

    /// Reads up to `count` items, and no further than `end_of` says for the rest of the contents.
    #[inline(always)]
    fn take(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: usize, end_of: impl Fn(&[u8]) -> Option<usize>) -> Res<'h> {
        let measure = |view: &Self| {
            let rest = view.rest();
            view.ahead(count, end_of(&rest[..rest.len().min(count.saturating_mul(4))]).unwrap_or(usize::MAX))
        };
        let mut extent = measure(this.get(vm));
        if extent.bytes > LONG_READ {
            // A finalizer may use the stream meanwhile.
            vm.reserve_in_heap(extent.bytes)?;
            extent = measure(this.get(vm));
        }
        let view = this.get(vm).opened(vm)?;
        view.value_of(vm, view.position.get()..view.position.get() + extent.bytes).inspect(|_| view.advance(extent))
    }

    #[inline(always)]
    fn take_line(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: usize) -> Res<'h> {
        let newline = match this.get(vm).newline_mode(vm)? {
            Newline::Translated => Newline::Only("\n"),
            other => other,
        };
        Self::take(vm, this, count, |rest| newline.line_length(rest))
    }

    /// Writes a short `piece` of the stream's own sort, if it goes at the end as it is and there is room. Returns its length.
    #[inline(always)]
    fn try_append(vm: &mut Vm<'h>, this: &Obj<'h, Self>, piece: &Obj<'h>) -> Option<usize> {
        // The heap lends one object for writing only while it lends no other.
        let (view, piece, mut copy) = (this.get(vm), StringLike::of(vm, piece), [0; 128]);
        let (start, extent) = (view.position.get(), Extent { bytes: piece.bytes.len(), items: piece.len() });
        let is_plain = start == view.length.get() && !view.is_closed.get() && view.newline().filled().is_none();
        let has_room =
            |array: &&ByteArray<'h>| start + extent.bytes <= array.size() && array.views().filled().is_none();
        let storage = view.storage().view().filter(|array| is_plain && has_room(array))?;
        Room(copy.get_mut(..extent.bytes)?).put(piece.bytes);
        view.length.set(start + extent.bytes);
        view.continuations.update(|count| count + extent.continuations());
        view.advance(extent);
        Room(&mut ByteArray::contents_mut(vm, &storage.root(vm))[start..]).put(&copy[..extent.bytes]);
        Some(extent.items)
    }

    /// Writes so many `items`, whose bytes these are, over as many at the position.
    #[inline(never)]
    pub(super) fn store(vm: &mut Vm<'h>, this: &Obj<'h, Self>, bytes: &[u8], items: usize) -> Res<'h, ()> {
        Self::require_unlocked(vm, this)?;
        if bytes.is_empty() {
            return this.get(vm).opened(vm).map(drop);
        }
        let storage = Self::writable_storage(vm, this, bytes.len())?;
        let (view, new) = (this.get(vm), Extent { bytes: bytes.len(), items });
        let (start, length, old) = (view.position.get(), view.length.get(), view.ahead(items, usize::MAX));
        let (tail, end) = ((start + old.bytes).min(length)..length, start + new.bytes);
        view.length.set(end + tail.len());
        view.continuations.update(|count| count + new.continuations() - old.continuations());
        view.advance(new);
        let room = ByteArray::contents_mut(vm, &storage);
        if old.bytes != new.bytes && old.bytes > 0 {
            room.copy_within(tail.clone(), end);
            room[(end + tail.len()).min(length)..length].fill(0);
        }
        Room(&mut room[start..end]).put(bytes);
        Ok(())
    }

    #[inline(never)]
    fn store_text(vm: &mut Vm<'h>, this: &Obj<'h, Self>, text: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        vm.reserve(text.get(vm).as_bytes().len())?;
        let (view, given) = (this.get(vm).opened(vm)?, text.get(vm));
        let newline = view.newline_mode(vm)?;
        let bytes = match newline.on_output() {
            Some(ending) => given.text().replace("\n".as_ref(), ending.as_ref()).into_bytes().into(),
            None => newline.on_input(given.as_bytes(), &view.endings_seen),
        };
        // Only ASCII has come or gone.
        let extent = Extent { bytes: bytes.len(), items: bytes.len() + given.len() - given.as_bytes().len() };
        let is_first = view.length.get() == 0 && view.position.get() == 0 && view.storage().filled().is_none();
        if is_first && matches!(bytes, Cow::Borrowed(_)) && vm.is_exact(text, Builtin::Str) {
            view.adopt(vm, text, extent);
            view.advance(extent);
            return Ok(());
        }
        let copy = SmallVec::<[u8; 128]>::from_slice(&bytes);
        Self::store(vm, this, &copy, extent.items)
    }

    /// Empties the stream, lets `fill` write to it, and goes back to its start.
    fn refill(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fill: impl FnOnce(&mut Vm<'h>) -> Res<'h, ()>) -> Res<'h, ()> {
        Self::require_unlocked(vm, this)?;
        let view = this.get(vm);
        view.storage().clear(vm);
        view.is_closed.set(false);
        [&view.length, &view.continuations].into_iter().for_each(|cell| cell.set(0));
        view.move_to(Extent::default());
        fill(vm).map(|()| this.get(vm).move_to(Extent::default()))
    }
}

#[natives(COMMON)]
impl<'h> Memory<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let this = without_finalizer::<Self>(vm, cls)?;
        this.get(vm).is_text.set(vm.is_a(&this, &STRING_IO));
        Ok(this)
    }

    /// All of the contents.
    fn getvalue(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        if this.get(vm).storage().get().is::<ByteArray>() {
            vm.reserve_in_heap(this.get(vm).length.get())?;
        }
        this.get(vm).opened(vm)?.value_of(vm, 0..this.get(vm).length.get())
    }

    /// So many items, or fewer at the end; with no size, all that are left.
    fn read(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h> {
        Self::take(vm, this, limit(&size), |_| None)
    }

    /// The next line, or as much of it as the size allows.
    fn readline(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h> {
        Self::take_line(vm, this, limit(&size))
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        let line = match this.get(vm).is_text.get() && vm.type_of(this).is_heap_type() {
            true => vm.call_method(this, "readline", &[])?,
            false => Self::take_line(vm, this, usize::MAX)?,
        };
        let has_text = vm.quick_len(line.peek(vm)).map_or_else(|| vm.is_true(&line), |length| Ok(length > 0))?;
        Ok(has_text.then_some(line))
    }

    /// The position in the stream.
    fn tell(&self, vm: &Vm<'h>) -> Res<'h, usize> {
        Ok(self.opened(vm)?.item_position())
    }

    /// Moves to a position, and returns it.
    fn seek(&self, vm: &Vm<'h>, pos: i64, #[default = "0"] whence: Option<i32>) -> Res<'h, usize> {
        let (whence, is_text) = (whence.unwrap_or(0), self.opened(vm)?.is_text.get());
        let base = match whence {
            0 if pos < 0 && is_text => return Err(vm.value_error(format!("Negative seek position {pos}"))),
            0 if pos < 0 => return Err(vm.value_error(format!("negative seek value {pos}"))),
            1 | 2 if pos != 0 && is_text => {
                return Err(vm.error(Builtin::OSError, "Can't do nonzero cur-relative seeks"));
            }
            0 => 0,
            1 => self.item_position(),
            2 => self.item_count(),
            _ => return Err(vm.value_error(format!("invalid whence ({whence}, should be 0, 1 or 2)"))),
        };
        self.move_to(self.before((base as i64).saturating_add(pos).max(0) as usize));
        Ok(self.item_position())
    }

    /// Cuts the contents to a size, by default the position.
    fn truncate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h, usize> {
        Self::require_unlocked(vm, this)?;
        let view = this.get(vm).opened(vm)?;
        let size = match size.0 {
            Some(size @ ..0) => return Err(vm.value_error(format!("negative size value {size}"))),
            size => size.map_or(view.item_position(), |size| size as usize),
        };
        let (kept, position) = (view.before(size.min(view.item_count())), view.item_position());
        let cut = kept.bytes..view.length.replace(kept.bytes);
        view.continuations.set(kept.continuations());
        if position > kept.items {
            view.move_to(view.before(position));
        }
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
        if self.is_text.get() { Ok(()) } else { self.opened(vm).map(drop) }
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
        let (state, copyreg) = (vm.call_method(this, "__getstate__", &[])?, vm.import("copyreg")?);
        (vm.get_attr(&copyreg, vm.name("__newobj__"))?, (vm.class_of(this),), state).into_obj(vm)
    }

    fn __getstate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let (contents, view) = (Self::getvalue(vm, this)?, this.get(vm));
        let attributes = view.dict().view::<Dict>().map(|attributes| attributes.copy(vm));
        match view.is_text.get() {
            true => (contents, view.newline_mode(vm)?.argument(), view.item_position(), attributes).into_obj(vm),
            false => (contents, view.item_position(), attributes).into_obj(vm),
        }
    }

    fn __setstate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, state: &Obj<'h, Tuple<'h>>) -> Res<'h, ()> {
        let (is_text, state) = (this.get(vm).opened(vm)?.is_text.get(), vm.collect(state)?);
        let (contents, newline, position, attributes) = match &state[..] {
            [contents, newline, position, attributes, ..] if is_text => {
                (contents, Some(&**newline), position, attributes)
            }
            [contents, position, attributes, ..] if !is_text => (contents, None, position, attributes),
            _ => return Err(vm.type_error("the state of a stream in memory has too few items")),
        };
        if !attributes.is_none() && !attributes.is::<Dict>() {
            return Err(
                vm.type_error(format!("last item of state should be a dict, got a {}", vm.type_name(attributes)))
            );
        }
        if is_text {
            // The contents have been translated already.
            Textual::__init__(vm, this, Nullable(Some(contents)), None)?;
            this.get(vm).set_newline(vm, newline)?;
        } else {
            Binary::__init__(vm, this, Nullable(Some(contents)))?;
        }
        let (position, view) = (vm.to_i64(position)?, this.get(vm));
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
            this.get(vm).adopt(vm, initial, Extent { bytes: shared.bytes().len(), items: shared.bytes().len() });
            Ok(())
        })
    }

    /// Writes the bytes, and returns how many they are.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>, b: &Obj<'h>) -> Res<'h, usize> {
        if let Some(count) = vm.exact::<Bytes>(b).is_some().then(|| Memory::try_append(vm, this, b)).flatten() {
            return Ok(count);
        }
        copy_of(vm, b).and_then(|bytes| Memory::store(vm, this, &bytes, bytes.len()).map(|()| bytes.len()))
    }

    /// The same as read().
    fn read1(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>, size: Nullable<i64>) -> Res<'h> {
        Memory::take(vm, this, limit(&size), |_| None)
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
        this.get(vm).set_newline(vm, newline)?;
        require_text(vm, "initial_value", initial_value.0)?;
        Memory::refill(vm, this, |vm| initial_value.0.map_or(Ok(()), |text| Self::write(vm, this, text).map(drop)))
    }

    /// Writes the text, and returns its length.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Memory<'h>>, s: &Obj<'h>) -> Res<'h, usize> {
        let text = s
            .cast::<Str>()
            .ok_or_else(|| vm.type_error(format!("string argument expected, got '{}'", vm.type_name(s))))?;
        Memory::try_append(vm, this, text)
            .map_or_else(|| Memory::store_text(vm, this, text).map(|()| text.get(vm).len()), Ok)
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
