//! `BufferedReader`, `BufferedWriter` and `BufferedRandom`.

use std::cell::{Cell, RefCell, RefMut};

use tenure_gc::{External, OutOfMemory};

use super::base::{bytes_or_none, check_able, disarm, read_fully, read_raw, set_wrapped, stream};
use super::file::FileIo;
use super::{DEFAULT_BUFFER_SIZE, delegations, is_closed, limit, plain, unsupported, would_block};
use crate::_io::DroppedWriters;
use crate::support::descriptor::grow;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::{Guarded, Mutex};

pub static BUFFERED_READER: TypeSpec = stream::<Buffered>("_io.BufferedReader")
    .extends(&super::BUFFERED_BASE)
    .doc("A stream that reads ahead in a raw one.")
    .defs(&[&COMMON, &DELEGATIONS, &READING]);
pub static BUFFERED_WRITER: TypeSpec = stream::<Buffered>("_io.BufferedWriter")
    .extends(&super::BUFFERED_BASE)
    .doc("A stream that gathers what is written before it goes to a raw one.")
    .defs(&[&COMMON, &DELEGATIONS, &WRITING]);
pub static BUFFERED_RANDOM: TypeSpec = stream::<Buffered>("_io.BufferedRandom")
    .extends(&super::BUFFERED_BASE)
    .doc("A buffered stream for reading and writing a seekable raw one.")
    .defs(&[&COMMON, &DELEGATIONS, &READING, &WRITING]);

/// Bytes that are taken from the front.
#[derive(Default)]
pub struct Queue {
    bytes: Vec<u8>,
    start: usize,
}

impl Queue {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// Takes `count` bytes, or all if there are fewer.
    #[inline]
    pub fn take(&mut self, count: usize) -> &[u8] {
        let start = self.start;
        self.start += count.min(self.bytes.len() - start);
        &self.bytes[start..self.start]
    }

    /// The memory that it takes.
    #[inline]
    pub fn footprint(&self) -> usize {
        self.bytes.capacity()
    }

    #[inline]
    fn compact(&mut self) {
        if self.start > 0 {
            self.bytes.drain(..std::mem::take(&mut self.start));
        }
    }

    #[inline]
    fn push(&mut self, more: &[u8]) {
        self.compact();
        self.bytes.extend_from_slice(more);
    }

    /// Adds bytes that may be more than the system has memory for.
    pub fn try_push(&mut self, more: &[u8]) -> Result<(), OutOfMemory> {
        self.compact();
        self.bytes.try_reserve(more.len()).map_err(|_| OutOfMemory)?;
        self.bytes.extend_from_slice(more);
        Ok(())
    }

    /// Takes back up to `count` of the newest bytes, and returns how many.
    fn retract(&mut self, count: usize) -> usize {
        let count = count.min(self.bytes().len());
        self.bytes.truncate(self.bytes.len() - count);
        count
    }

    /// Gives back the memory that one large transfer has left.
    pub fn trim(&mut self, usual: usize) {
        if self.footprint() / 4 > usual.max(self.bytes().len()) {
            self.compact();
            self.bytes.shrink_to(usual);
        }
    }
}

/// At most one of the two has bytes.
#[derive(Default)]
pub struct Buffers {
    ahead: Queue,
    pending: Queue,
}

layout! {
    /// Any of the three. The raw stream is absent before `__init__`, and `None` once it is detached.
    pub struct Buffered<'h> {
        plain: {
            buffers: External<RefCell<Buffers>>,
            /// Held while a call on the raw stream could let in another thread.
            mutex: Mutex,
            capacity: Cell<usize>,
            pub is_wrapped: Cell<bool>,
            /// Its next write must put it among the [`Writers`](super::Writers).
            needs_listing: Cell<bool>,
            is_listed: Cell<bool>,
            /// Its finalizer, or that of its text stream, has run.
            is_dropped: Cell<bool>,
            /// Its last read of the raw stream would have blocked.
            pub is_starved: Cell<bool>,
        },
        refs: {
            dict,
            raw,
            /// The bytearray that a raw stream in Python was last given to read into.
            room,
        },
    }
}

impl<'h> Guarded<'h> for Buffered<'h> {
    fn mutex(&self) -> &Mutex {
        &self.mutex
    }
}

/// The stream that `field` of a wrapper holds.
#[inline]
pub fn wrapped<'h>(vm: &Vm<'h>, field: Option<Field<'_, 'h>>, noun: &str) -> Res<'h> {
    vm.check_stack("")?;
    match field.and_then(|field| field.load(vm)) {
        None => Err(vm.value_error("I/O operation on uninitialized object")),
        Some(inner) if inner.is_none() => Err(vm.value_error(format!("{noun} has been detached"))),
        Some(inner) => Ok(inner),
    }
}

/// Closes `inner` after flushing `wrapper`, even if that fails.
pub fn close_wrapper<'h>(vm: &mut Vm<'h>, wrapper: &Obj<'h>, inner: &Obj<'h>) -> Res<'h, ()> {
    if is_closed(vm, inner)? {
        return Ok(());
    }
    let flushed = vm.call_method(wrapper, "flush", &[]);
    vm.call_method(inner, "close", &[]).and(flushed).map(|_| disarm(vm, wrapper))
}

/// ` name=...` and the like, for those of the `attributes` that `stream` has.
pub fn describe<'h>(vm: &mut Vm<'h>, stream: &Obj<'h>, attributes: &[&str]) -> Res<'h, String> {
    let mut text = format!("<{}", vm.type_name(stream));
    for &attribute in attributes {
        let value = vm.get_optional_attr(stream, vm.name(attribute));
        if let Some(value) = vm.catch(value, Builtin::ValueError)?.flatten().filter(|value| !value.is_none()) {
            text += &format!(" {attribute}={}", vm.repr_string(&value)?);
        }
    }
    Ok(text + ">")
}

#[inline]
fn raw_of<'h>(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
    wrapped(vm, this.view::<Buffered>(vm).map(Buffered::raw), "raw stream")
}

delegations!(DELEGATIONS, raw_of, methods: fileno isatty seekable, attributes: closed name mode);

impl<'h> Buffered<'h> {
    pub fn prepare(vm: &Vm<'h>, this: Handle<'h, Self>) -> Handle<'h, Self> {
        vm.attach(this.get(vm), &this.get(vm).buffers, RefCell::default(), size_of::<Buffers>());
        this
    }

    pub fn wrap(&self, vm: &Vm<'h>, raw: &Obj<'h>, capacity: usize) {
        set_wrapped(raw.peek(vm), true);
        self.raw().set(vm, raw);
        self.capacity.set(capacity);
        self.needs_listing.set(self.file().and_then(FileIo::id).is_some());
        // It has been closed, and is being initialized again.
        if vm.is_finalized(self.as_any()) {
            self.note_dropped();
        }
    }

    #[inline]
    pub fn file(&self) -> Option<&FileIo<'h>> {
        self.raw().view()
    }

    /// Whether it is a file that the program opened, and that nothing has closed or finalized.
    pub fn needs_closing(&self) -> bool {
        !self.is_dropped() && self.file().is_some_and(|file| file.fd().is_some() && file.owns_descriptor())
    }

    /// Counts the buffers against the heap's limit.
    fn charge(&self, vm: &Vm<'h>) {
        let bytes = {
            let buffers = self.buffers();
            buffers.ahead.footprint() + buffers.pending.footprint()
        };
        vm.recharge(&self.buffers, size_of::<Buffers>() + bytes);
    }

    /// The borrow cannot last while Python code runs, because the object's own cannot.
    #[inline]
    fn buffers(&self) -> RefMut<'_, Buffers> {
        self.buffers.get().expect("attached on creation").borrow_mut()
    }

    pub fn pending_bytes(&self) -> usize {
        self.buffers().pending.bytes().len()
    }

    pub fn is_dropped(&self) -> bool {
        self.is_dropped.get()
    }

    /// From now on every write goes through, since no finalizer is left to flush it.
    pub fn note_dropped(&self) {
        self.is_dropped.set(true);
        self.needs_listing.set(false);
        self.capacity.set(1);
    }

    /// Whether other streams that write to its file may have been dropped.
    #[inline]
    fn has_rivals(&self, vm: &Vm<'h>) -> bool {
        let has_rivals = |file: &FileIo<'h>| file.other_writers(vm) > usize::from(self.is_listed.get());
        !vm.writers().is_empty() && !self.is_dropped() && self.file().is_some_and(has_rivals)
    }

    /// Lets the bytes of dropped streams on the same file go first.
    fn yield_to_dropped(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let file = this.get(vm).file().filter(|_| this.get(vm).has_rivals(vm)).map(|file| file.root(vm));
        file.map_or(Ok(()), |file| FileIo::flush_dropped(vm, &file))
    }

    fn list(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        if this.get(vm).needs_listing.take()
            && let Some(id) = this.get(vm).file().and_then(FileIo::id)
        {
            vm.list_writer(id, this)?;
            this.get(vm).is_listed.set(true);
        }
        Ok(())
    }

    pub fn note_unlisted(&self) {
        self.is_listed.set(false);
        self.needs_listing.set(true);
    }

    /// Flushes a stream that may or may not be live. If the system refuses the bytes they stay, for the
    /// stream's owner or finalizer to hear of it.
    pub fn flush_for_another(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        // A stream that is in use is live, and its thread may be waiting for this one.
        if this.get(vm).mutex.owner.get() != 0 {
            return Ok(());
        }
        let flushed = Self::exclusive(vm, this, "flush of", |vm, raw| Self::write_out(vm, this, raw));
        vm.catch(flushed, Builtin::OSError).map(drop)
    }

    /// Gathers `bytes`, if that is all there is to do for them.
    #[inline]
    pub fn try_gather(&self, vm: &Vm<'h>, bytes: &[u8]) -> bool {
        let mut buffers = self.buffers();
        let is_open = vm.exact::<FileIo>(self.raw().get()).is_some_and(|file| file.fd().is_some());
        let held = buffers.pending.bytes().len();
        let fits = held + bytes.len() < self.capacity.get().min(buffers.pending.footprint())
            && buffers.ahead.bytes().is_empty();
        let is_in_order =
            !self.needs_listing.get() && self.mutex.owner.get() == 0 && (held > 0 || !self.has_rivals(vm));
        (is_open && fits && is_in_order).then(|| buffers.pending.push(bytes)).is_some()
    }

    /// Takes all the bytes of `buffer`, unless the raw stream would block or fails.
    fn put(vm: &mut Vm<'h>, this: &Obj<'h, Self>, raw: &Obj<'h>, buffer: &Obj<'h>) -> Res<'h, usize> {
        let buffer = vm.bytes_like(buffer)?;
        Self::rewind(vm, this, raw)?;
        if this.get(vm).pending_bytes() == 0 {
            Self::yield_to_dropped(vm, this)?;
        }
        Self::list(vm, this)?;
        vm.reserve(buffer.get(vm).len())?;
        let (view, count) = (this.get(vm), buffer.get(vm).len());
        let (capacity, footprint) = (view.capacity.get(), view.buffers().pending.footprint());
        view.buffers().pending.try_push(buffer.get(vm))?;
        if view.buffers().pending.footprint() != footprint {
            view.charge(vm);
        }
        if view.pending_bytes() < capacity {
            return Ok(count);
        }
        let Err(error) = Self::write_out(vm, this, raw) else { return Ok(count) };
        // Of the new bytes that were not written, a stream that would block keeps as many as fit.
        let (view, is_blocked) = (this.get(vm), error.is(vm, Builtin::BlockingIOError));
        let excess = if is_blocked { view.pending_bytes().saturating_sub(capacity) } else { count };
        let refused = view.buffers().pending.retract(excess.min(count));
        view.trim(vm);
        match refused {
            _ if !is_blocked => Err(error),
            0 => Ok(count),
            _ => Err(would_block(vm, count - refused)),
        }
    }

    fn trim(&self, vm: &Vm<'h>) {
        let usual = self.capacity.get().max(DEFAULT_BUFFER_SIZE);
        self.buffers().pending.trim(usual);
        self.buffers().ahead.trim(usual);
        self.charge(vm);
    }

    /// Runs `work` on the raw stream, which must be open, while no other thread uses this one.
    #[inline]
    fn exclusive<T>(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        operation: &str,
        work: impl FnOnce(&mut Vm<'h>, &Obj<'h>) -> Res<'h, T>,
    ) -> Res<'h, T> {
        vm.exclusively(this, |vm| {
            let raw = raw_of(vm, this)?;
            if is_closed(vm, &raw)? { Err(vm.value_error(format!("{operation} closed file"))) } else { work(vm, &raw) }
        })
    }

    fn write_out(vm: &mut Vm<'h>, this: &Obj<'h, Self>, raw: &Obj<'h>) -> Res<'h, ()> {
        if this.get(vm).pending_bytes() == 0 {
            return Ok(());
        }
        Self::yield_to_dropped(vm, this)?;
        let mut pending = std::mem::take(&mut this.get(vm).buffers().pending);
        let mut outcome = Ok(());
        while outcome.is_ok() && !pending.bytes().is_empty() {
            // A signal is seen only once what was written has left the buffer, or it would be written twice.
            outcome = write_raw(vm, raw, pending.bytes()).map(|count| _ = pending.take(count)).and_then(|()| vm.poll());
        }
        // The raw stream's own code may have written more meanwhile.
        let view = this.get(vm);
        pending.push(view.buffers().pending.bytes());
        view.buffers().pending = pending;
        view.trim(vm);
        outcome
    }

    /// Gives back to the raw stream what has been read ahead.
    fn rewind(vm: &mut Vm<'h>, this: &Obj<'h, Self>, raw: &Obj<'h>) -> Res<'h, ()> {
        let unread = this.get(vm).buffers().ahead.take(usize::MAX).len() as i64;
        if unread > 0 {
            vm.call_method(raw, "seek", &[&*vm.new_int(-unread)?, &Handle::small(libc::SEEK_CUR)])?;
        }
        Ok(())
    }

    /// Reads ahead, unless something is left from before. `None` if that would block.
    fn fill(vm: &mut Vm<'h>, this: &Obj<'h, Self>, raw: &Obj<'h>, wanted: usize) -> Res<'h, Option<()>> {
        if !this.get(vm).buffers().ahead.bytes().is_empty() {
            return Ok(Some(()));
        }
        Self::write_out(vm, this, raw)?;
        let (capacity, mut room) = (this.get(vm).capacity.get(), this.get(vm).room().take(vm));
        let more = read_raw(vm, raw, wanted.max(capacity), &mut room)?;
        let view = this.get(vm);
        room.into_iter().filter(|_| wanted <= capacity).for_each(|room| view.room().set(vm, room));
        view.is_starved.set(more.is_none());
        let Some(mut bytes) = more else { return Ok(None) };
        // Most files are far smaller than the buffer.
        if bytes.len() < bytes.capacity() / 2 {
            bytes = bytes.as_slice().into();
        }
        view.buffers().ahead = Queue { bytes, start: 0 };
        view.charge(vm);
        Ok(Some(()))
    }

    /// Up to `count` bytes, from at most one read of the raw stream.
    fn read_some(vm: &mut Vm<'h>, this: &Obj<'h, Self>, raw: &Obj<'h>, count: usize) -> Res<'h, Option<Vec<u8>>> {
        let Some(()) = Self::fill(vm, this, raw, count)? else { return Ok(None) };
        let mut buffers = this.get(vm).buffers();
        if buffers.ahead.start > 0 || buffers.ahead.bytes.len() > count {
            return Ok(Some(buffers.ahead.take(count).to_vec()));
        }
        let all = std::mem::take(&mut buffers.ahead).bytes;
        drop(buffers);
        this.get(vm).charge(vm);
        Ok(Some(all))
    }
}

/// Writes some of `bytes` to `raw`, and returns how many.
fn write_raw<'h>(vm: &mut Vm<'h>, raw: &Obj<'h>, bytes: &[u8]) -> Res<'h, usize> {
    let count = match plain::<FileIo>(vm, raw) {
        Some(file) => FileIo::send(vm, file, bytes)?,
        None => {
            let count = vm.call_method(raw, "write", &[&*vm.new_bytes(bytes)?])?;
            (!count.is_none()).then(|| vm.to_i64(&count)).transpose()?.map(|count| count as usize)
        }
    };
    match count {
        None => Err(would_block(vm, 0)),
        Some(count) if count > bytes.len() => Err(vm.error(Builtin::OSError, "raw write() returned invalid length")),
        Some(count) => Ok(count),
    }
}

#[natives(COMMON)]
impl<'h> Buffered<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        Ok(Self::prepare(vm, vm.instantiate(cls, 0)?))
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] raw: &Obj<'h>, buffer_size: Option<i64>) -> Res<'h, ()> {
        let abilities: &[&str] = match vm.type_of(this).nearest_native() {
            class if *class == BUFFERED_READER => &["readable"],
            class if *class == BUFFERED_WRITER => &["writable"],
            _ => &["seekable", "readable", "writable"],
        };
        abilities.iter().try_for_each(|ability| check_able(vm, raw, ability))?;
        match buffer_size.unwrap_or(DEFAULT_BUFFER_SIZE as i64) {
            ..=0 => Err(vm.value_error("buffer size must be strictly positive")),
            size => vm.reserve(size as usize).map(|()| this.get(vm).wrap(vm, raw, size as usize)),
        }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, String> {
        describe(vm, this, &["name"])
    }

    #[getter]
    #[name = "raw"]
    fn raw_stream(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.raw()
    }

    /// Writes out whatever is waiting.
    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Self::exclusive(vm, this, "flush of", |vm, raw| {
            Self::write_out(vm, this, raw)?;
            if vm.is_a(this, &BUFFERED_RANDOM) { Self::rewind(vm, this, raw) } else { Ok(()) }
        })
    }

    /// Flushes the stream, and closes the raw one.
    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let closed = vm.exclusively(this, |vm| close_wrapper(vm, this, &*raw_of(vm, this)?));
        *this.get(vm).buffers() = Buffers::default();
        this.get(vm).room().clear(vm);
        this.get(vm).charge(vm);
        closed
    }

    /// Flushes the stream, and gives up the raw one.
    fn detach(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let raw = raw_of(vm, this)?;
        vm.call_method(this, "flush", &[])?;
        this.get(vm).raw().set(vm, Ref::NONE);
        set_wrapped(raw.peek(vm), false);
        raw.cast::<FileIo>().into_iter().for_each(|file| vm.arm_finalizer(file));
        Ok(raw)
    }

    /// The position in the stream.
    fn tell(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        let position = vm.call_method(&*raw_of(vm, this)?, "tell", &[])?;
        let (position, buffers) = (vm.to_i64(&position)?, this.get(vm).buffers());
        Ok(position.saturating_add(buffers.pending.bytes().len() as i64 - buffers.ahead.bytes().len() as i64).max(0))
    }

    /// Moves to a position, and returns it.
    fn seek(vm: &mut Vm<'h>, this: &Obj<'h, Self>, target: i64, #[default = "0"] whence: Option<i32>) -> Res<'h> {
        let whence @ 0..=2 = whence.unwrap_or(0) else {
            return Err(vm.value_error(format!("whence value {} unsupported", whence.unwrap_or(0))));
        };
        Self::exclusive(vm, this, "seek of", |vm, raw| {
            check_able(vm, raw, "seekable")?;
            Self::write_out(vm, this, raw)?;
            let unread = if whence == libc::SEEK_CUR { this.get(vm).buffers().ahead.bytes().len() as i64 } else { 0 };
            let position =
                vm.call_method(raw, "seek", &[&*vm.new_int(target.saturating_sub(unread))?, &Handle::small(whence)])?;
            this.get(vm).buffers().ahead = Queue::default();
            Ok(position)
        })
    }

    /// Cuts or extends the stream to a size, by default the position.
    fn truncate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "None"] pos: Option<&Obj<'h>>) -> Res<'h> {
        Self::exclusive(vm, this, "truncate of", |vm, raw| {
            if vm.is_a(this, &BUFFERED_READER) {
                return Err(unsupported(vm, "truncate"));
            }
            Self::flush(vm, this)?;
            vm.call_method(raw, "truncate", &[pos.unwrap_or(&Handle::none())])
        })
    }
}

#[natives(READING)]
impl<'h> Buffered<'h> {
    fn readable(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.call_method(&*raw_of(vm, this)?, "readable", &[])
    }

    /// So many bytes, or fewer at the end; with no size, all that are left.
    fn read(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h> {
        if size.0.is_some_and(|size| size < -1) {
            return Err(vm.value_error("read length must be non-negative or -1"));
        }
        Self::exclusive(vm, this, "read of", |vm, raw| {
            let bytes = read_fully(vm, limit(&size), |vm, count| Self::read_some(vm, this, raw, count))?;
            bytes_or_none(vm, bytes)
        })
    }

    /// Up to so many bytes, from at most one read of the raw stream.
    fn read1(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h> {
        Self::exclusive(vm, this, "read of", |vm, raw| {
            let bytes = match limit(&size) {
                0 => None,
                size => Self::read_some(vm, this, raw, size.min(DEFAULT_BUFFER_SIZE))?,
            };
            vm.new_bytes(&bytes.unwrap_or_default()).into_obj(vm)
        })
    }

    /// Some of the next bytes, which stay to be read.
    fn peek(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "0"] _size: Option<i64>) -> Res<'h> {
        Self::exclusive(vm, this, "peek of", |vm, raw| {
            Self::fill(vm, this, raw, 0)?;
            vm.new_bytes(this.get(vm).buffers().ahead.bytes()).into_obj(vm)
        })
    }

    /// The next line, or as much of it as the size allows.
    fn readline(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: Nullable<i64>) -> Res<'h> {
        Self::exclusive(vm, this, "readline of", |vm, raw| {
            let mut line = Vec::new();
            while line.len() < limit(&size) && line.last() != Some(&b'\n') {
                Self::fill(vm, this, raw, 0)?;
                let held = this.get(vm).buffers().ahead.bytes().len();
                if !line.is_empty() {
                    grow(vm, &mut line, held)?;
                    vm.handle_signals()?;
                }
                let ahead = &mut this.get(vm).buffers().ahead;
                let count = memchr::memchr(b'\n', ahead.bytes()).map_or(usize::MAX, |end| end + 1);
                match ahead.take(count.min(limit(&size) - line.len())) {
                    [] => break,
                    more => line.extend_from_slice(more),
                }
            }
            vm.new_bytes(&line).into_obj(vm)
        })
    }
}

#[natives(WRITING)]
impl<'h> Buffered<'h> {
    fn writable(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.call_method(&*raw_of(vm, this)?, "writable", &[])
    }

    /// Takes all of the bytes, and returns how many they are.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Self>, buffer: &Obj<'h>) -> Res<'h, usize> {
        match vm.exact::<Bytes>(buffer).map(Bytes::bytes) {
            Some(bytes) if this.get(vm).try_gather(vm, bytes) => Ok(bytes.len()),
            _ => Self::exclusive(vm, this, "write to", |vm, raw| Self::put(vm, this, raw, buffer)),
        }
    }
}
