//! Keeping the writes of dropped files in order, under a collector that does not count.
//!
//! Such a collector finalizes a dropped file late, so its bytes would land on top of later ones. Each raw
//! stream or bare descriptor is therefore listed under its file when it is opened for writing, and each buffered
//! stream when it is written to. Any other use of that file first deals with those listed:
//!
//! 1. A collection finalizes the ones that were dropped, with whatever wraps them, and leaves the live
//!    ones alone. That is exactly what counting gives.
//! 2. Collections would make a loop slow, so each line that lists streams has an allowance of them. Once that
//!    is spent, its streams are flushed whether they are live or not.
//! 3. A flush misses what a wrapper such as `GzipFile` writes in its finalizer. So it replaces the collection
//!    only if a search shows that each stream is live, or that no such finalizer can reach it.
//!
//! The reader of a pipe also needs its dropped writers closed, so it collects before it would wait.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use rustix::fs::{FileType, OFlags, Stat};
use tenure_gc::Value;

use super::base::only_flushes;
use super::buffered::Buffered;
use super::file::FileIo;
use crate::support::descriptor::Fd;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::WeakRef;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::ThreadId;

/// How many bytes of heap may be traced on behalf of one line.
const ALLOWANCE: usize = 64 << 20;
/// A step of a search takes about as long as a collection does for so many bytes of heap.
const BYTES_PER_STEP: usize = 64;

/// A file or a pipe, by whatever path or descriptor it is reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
    pub is_pipe: bool,
}

impl FileId {
    /// `None` for a device, whose users do not read each other's bytes.
    pub fn of(status: &Stat) -> Option<Self> {
        let kind = FileType::from_raw_mode(status.st_mode);
        let id = Self { device: status.st_dev, inode: status.st_ino, is_pipe: kind == FileType::Fifo };
        (id.is_pipe || kind == FileType::RegularFile).then_some(id)
    }
}

pub(crate) enum Outlet<'h> {
    /// A [`FileIo`], or a [`Buffered`] over one.
    Stream(Handle<'h, WeakRef<'h>>),
    /// From `os.open`. It may belong to an object whose finalizer writes to it.
    Descriptor(Fd),
}

pub struct Writer<'h> {
    outlet: Outlet<'h>,
    /// The line that listed it.
    site: u64,
}

/// What a writer that is still open writes through.
struct Opening {
    fd: Fd,
    is_owner: bool,
    /// What a wrapper must hold in order to write: the raw stream, or the descriptor's number.
    key: Value,
}

impl<'h> Writer<'h> {
    fn stream<'a>(&self, vm: &'a Vm<'h>) -> Option<Ref<'a, 'h>> {
        if let Outlet::Stream(stream) = &self.outlet { stream.get(vm).target(vm) } else { None }
    }

    fn buffer<'a>(&self, vm: &'a Vm<'h>) -> Option<&'a Buffered<'h>> {
        self.stream(vm)?.view::<Buffered>().filter(|stream| !stream.is_dropped())
    }

    fn open(&self, vm: &Vm<'h>) -> Option<Opening> {
        if let Outlet::Descriptor(fd) = self.outlet {
            return Some(Opening { fd, is_owner: true, key: Ref::int(fd.0.into()).value() });
        }
        let raw = self.stream(vm)?.view::<FileIo>().or_else(|| self.buffer(vm)?.file())?;
        Some(Opening { fd: raw.fd()?, is_owner: raw.owns_descriptor(), key: raw.as_any().value() })
    }
}

/// The streams that write to files, and may have been dropped.
#[derive(Default)]
pub struct Writers<'h> {
    /// The buffered streams of each list are in the order of their first writes.
    by_file: FxHashMap<FileId, Vec<Writer<'h>>>,
    /// How much of its allowance each line has used.
    spent: FxHashMap<u64, usize>,
    /// The steps that searches have taken since a collection was last run for a file.
    searched: usize,
    /// How many collections have been run for files.
    collections: usize,
    /// While a thread deals with a file's writers: the bytes written to that file meanwhile.
    in_hand: FxHashMap<(ThreadId, FileId), usize>,
}

impl Writers<'_> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_file.is_empty()
    }

    pub fn has_pipes(&self) -> bool {
        self.by_file.keys().any(|file| file.is_pipe)
    }

    /// How many streams are listed for `file`.
    pub fn count(&self, file: FileId) -> usize {
        self.by_file.get(&file).map_or(0, Vec::len)
    }

    /// The file that `fd` is open on, unless no stream is listed for any.
    pub fn identify(&self, fd: Fd) -> Option<FileId> {
        let status = (!self.is_empty()).then(|| fd.borrow().and_then(rustix::fs::fstat))?;
        FileId::of(&status.ok()?)
    }

    pub fn note_written(&mut self, file: Option<FileId>, count: usize) {
        self.in_hand.iter_mut().filter(|((_, id), _)| Some(*id) == file).for_each(|(_, written)| *written += count);
    }
}

/// Names the [`Writers`] of an interpreter.
pub struct State;

impl ModuleState for State {
    type Data<'h> = Writers<'h>;
}

pub fn flush_dropped_at_path<'h>(vm: &mut Vm<'h>, stat: &dyn Fn() -> rustix::io::Result<Stat>) -> Res<'h, ()> {
    vm.flush_dropped_at(stat)
}

#[easy_ext::ext(DroppedWriters)]
pub impl<'h> Vm<'h> {
    #[inline]
    fn writers(&self) -> &Writers<'h> {
        self.state::<State>()
    }

    #[inline]
    fn writers_mut(&mut self) -> &mut Writers<'h> {
        self.state_mut::<State>()
    }

    fn list_writer(&mut self, file: FileId, stream: &Obj<'h>) -> Res<'h, ()> {
        let stream = self.new_weak_reference(stream.peek(self))?;
        self.list_outlet(file, Outlet::Stream(stream));
        Ok(())
    }

    /// Call it when the program has opened `fd` with `flags`, and holds it as a number.
    fn list_descriptor(&mut self, fd: Fd, flags: OFlags) {
        if !self.counts()
            && flags.intersects(OFlags::WRONLY | OFlags::RDWR)
            && let Some(file) = fd.borrow().and_then(rustix::fs::fstat).ok().as_ref().and_then(FileId::of)
        {
            self.list_outlet(file, Outlet::Descriptor(fd));
        }
    }

    /// Call it before `fd` is closed or replaced, or when a stream has taken it over.
    fn unlist_descriptor(&mut self, fd: Fd) {
        if let Some(file) = self.writers().identify(fd) {
            self.extract_writers(file, |_, writer| matches!(writer.outlet, Outlet::Descriptor(its) if its == fd));
        }
    }

    fn list_outlet(&mut self, file: FileId, outlet: Outlet<'h>) {
        if self.writers().by_file.len() == self.writers().by_file.capacity() {
            let files: Vec<_> = self.writers().by_file.keys().copied().collect();
            files.into_iter().for_each(|file| self.forget_closed_writers(file));
            let by_file = &mut self.writers_mut().by_file;
            by_file.reserve(by_file.len());
        }
        let place = self.allocation_places().next().map(|(code, index)| (&code.source.filename, code.line(index)));
        let site = FxBuildHasher.hash_one(place);
        self.writers_mut().by_file.entry(file).or_default().push(Writer { outlet, site });
    }

    /// Whether a listed stream writes to `fd` without owning it.
    fn has_borrower(&self, file: FileId, fd: Option<Fd>) -> bool {
        let mut open = self.writers().by_file.get(&file).into_iter().flatten().filter_map(|writer| writer.open(self));
        open.any(|opening| Some(opening.fd) == fd && !opening.is_owner)
    }

    fn forget_closed_writers(&mut self, file: FileId) {
        self.extract_writers(file, |vm, writer| writer.open(vm).is_none());
    }

    fn extract_writers(&mut self, file: FileId, select: impl Fn(&Self, &Writer<'h>) -> bool) -> Vec<Writer<'h>> {
        let mut listed = self.writers_mut().by_file.remove(&file).unwrap_or_default();
        let selected = listed.extract_if(.., |writer| select(self, writer)).collect();
        if !listed.is_empty() {
            self.writers_mut().by_file.insert(file, listed);
        }
        selected
    }

    /// Call it before a system call on the file whose status `stat` gives.
    fn flush_dropped_at(&mut self, stat: impl FnOnce() -> rustix::io::Result<Stat>) -> Res<'h, ()> {
        if self.writers().is_empty() {
            Ok(())
        } else {
            self.flush_dropped(stat().ok().as_ref().and_then(FileId::of), None)
        }
    }

    /// Call it before a system call on `fd`.
    fn flush_dropped_on(&mut self, fd: Fd) -> Res<'h, ()> {
        self.flush_dropped(self.writers().identify(fd), Some(fd))
    }

    /// Call it before a read of `fd`.
    fn flush_dropped_for_reader(&mut self, file: Option<FileId>, fd: Fd) -> Res<'h, ()> {
        self.flush_dropped(file, Some(fd))?;
        if file.is_some_and(|file| file.is_pipe && self.writers().count(file) > 0)
            && let Ok(fd) = fd.borrow()
            && rustix::io::ioctl_fionread(fd) == Ok(0)
            && rustix::fs::fcntl_getfl(fd).is_ok_and(|flags| !flags.contains(OFlags::NONBLOCK))
        {
            self.finalize_dropped();
        }
        Ok(())
    }

    /// Call it before the process ends without finalizing anything.
    fn flush_all_dropped(&mut self) {
        if !self.writers().is_empty() {
            self.finalize_dropped();
        }
    }

    /// Call it before starting a process, which may read any file.
    fn flush_dropped_for_child(&mut self) -> Res<'h, ()> {
        let (files, before): (Vec<_>, _) =
            (self.writers().by_file.keys().copied().collect(), self.writers().collections);
        for file in files {
            // One collection deals with them all.
            if self.writers().collections == before {
                self.flush_dropped(Some(file), None)?;
            }
        }
        Ok(())
    }

    /// Writes out what dropped streams hold for `file`. A stream that owns the descriptor `in_use` is live.
    fn flush_dropped(&mut self, file: Option<FileId>, in_use: Option<Fd>) -> Res<'h, ()> {
        let Some(file) = file.filter(|&file| self.writers().count(file) > 0) else { return Ok(()) };
        let task = (self.thread.id(), file);
        if self.writers().in_hand.contains_key(&task) {
            return Ok(());
        }
        let is_suspect = |vm: &Self, writer: &Writer<'h>| {
            writer.open(vm).is_some_and(|opening| Some(opening.fd) != in_use || !opening.is_owner)
        };
        self.writers_mut().in_hand.insert(task, 0);
        let flushed = if self.collect_suspects(file, is_suspect) {
            Ok(())
        } else {
            // Flushed streams leave the list until their next write, or a loop would flush them again and again.
            let suspects = self.extract_writers(file, |vm, each| each.buffer(vm).is_some() && is_suspect(vm, each));
            let streams: Vec<_> = suspects.iter().filter_map(|writer| Some(writer.buffer(self)?.root(self))).collect();
            streams.iter().for_each(|stream| stream.get(self).note_unlisted());
            streams.iter().try_for_each(|stream| Buffered::flush_for_another(self, stream))
        };
        self.writers_mut().in_hand.remove(&task);
        self.forget_closed_writers(file);
        flushed
    }

    /// Collects, if the allowances permit or a flush may not be enough. Returns whether the suspects that are left
    /// are known to be live.
    fn collect_suspects(&mut self, file: FileId, is_suspect: impl Fn(&Self, &Writer<'h>) -> bool) -> bool {
        let suspects = || self.writers().by_file.get(&file).into_iter().flatten().filter(|each| is_suspect(self, each));
        let sites: FxHashSet<_> = suspects().map(|writer| writer.site).collect();
        if sites.is_empty() {
            return true;
        }
        let pending: usize = suspects().filter_map(|writer| writer.buffer(self)).map(Buffered::pending_bytes).sum();
        let is_spent = |site| self.writers().spent.get(site).is_some_and(|&spent| spent >= ALLOWANCE);
        // Inside a collection, each of its finalizers could start another.
        if self.is_collecting() || sites.iter().all(is_spent) {
            let keys = suspects().filter_map(|writer| Some(writer.open(self)?.key)).collect();
            if let Some(steps) = self.rule_out_wrappers(keys) {
                self.writers_mut().searched += steps;
                return false;
            }
        }
        self.finalize_dropped();
        self.writers_mut().searched = 0;
        self.writers_mut().collections += 1;
        // It is free if no flush could have done as much, because a wrapper's finalizer wrote more.
        if self.writers().in_hand.get(&(self.thread.id(), file)).is_none_or(|&written| written <= pending) {
            let cost = self.totals().heap_bytes;
            sites.into_iter().for_each(|site| *self.writers_mut().spent.entry(site).or_default() += cost);
        }
        // A collection around this one may have found streams dead, and not yet finalized them.
        !self.is_collecting()
    }

    /// Shows that no dropped wrapper holds any of the `keys`, and returns the steps that this took. It gives
    /// up once the searches have cost as much as a collection, which also shortens the next ones.
    fn rule_out_wrappers(&self, mut keys: FxHashSet<Value>) -> Option<usize> {
        self.remove_evidently_live(&mut keys);
        if keys.is_empty() {
            return Some(0);
        }
        let most_steps = (self.totals().heap_bytes / BYTES_PER_STEP).saturating_sub(self.writers().searched);
        self.rule_out_finalizers(&keys, |object| only_flushes(self, object), most_steps)
    }
}
