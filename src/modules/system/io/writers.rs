//! Keeping the writes of dropped files in order, under a collector that does not count.
//!
//! Such a collector finalizes a dropped file late, so its bytes would land on top of later ones. Each
//! buffered stream is therefore listed under its file when it is written to, and any other use of that
//! file first deals with those listed:
//!
//! 1. A collection finalizes the ones that were dropped, with whatever wraps them, and leaves the live
//!    ones alone. That is exactly what counting gives.
//! 2. Collections would make a loop slow, so each line that writes has an allowance of them. Once that is
//!    spent, its streams are flushed whether they are live or not.
//!
//! The reader of a pipe also needs its dropped writers closed, so it collects before it would wait.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use rustix::fs::{FileType, OFlags, Stat};
use tenure_gc::Depth;

use super::buffered::Buffered;
use crate::modules::system::descriptor::Fd;
use crate::object::WeakRef;
use crate::prelude::*;

/// How many bytes of heap may be traced on behalf of one line.
const ALLOWANCE: usize = 64 << 20;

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

struct Writer<'h> {
    stream: Handle<'h, WeakRef<'h>>,
    /// The line that wrote to it first.
    site: u64,
}

impl<'h> Writer<'h> {
    /// The stream and its descriptor, while it may have something to write.
    fn open<'a>(&self, vm: &'a Vm<'h>) -> Option<(&'a Buffered<'h>, Fd)> {
        let stream = self.stream.get(vm).target(vm)?.view::<Buffered>().filter(|stream| !stream.is_dropped())?;
        Some((stream, stream.file()?.fd()?))
    }
}

/// The streams that have been written to, and may have been dropped since.
#[derive(Default)]
pub struct Writers<'h> {
    /// Each list is in the order of first writes.
    by_file: FxHashMap<FileId, Vec<Writer<'h>>>,
    /// How much of its allowance each line has used.
    spent: FxHashMap<u64, usize>,
    /// While a file's writers are being dealt with: that file, and the bytes written to it meanwhile.
    in_hand: Option<(FileId, usize)>,
}

impl Writers<'_> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_file.is_empty()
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
        self.in_hand.iter_mut().filter(|(id, _)| Some(*id) == file).for_each(|(_, written)| *written += count);
    }
}

impl<'h> Vm<'h> {
    pub(super) fn list_writer(&mut self, file: FileId, stream: &Obj<'h, Buffered<'h>>) -> Res<'h, ()> {
        if self.writers.by_file.len() == self.writers.by_file.capacity() {
            let files: Vec<_> = self.writers.by_file.keys().copied().collect();
            files.into_iter().for_each(|file| self.forget_closed_writers(file));
            self.writers.by_file.reserve(self.writers.by_file.len());
        }
        let place = self.allocation_place().map(|(source, line)| (&source.filename, line));
        let writer =
            Writer { site: FxBuildHasher.hash_one(place), stream: self.new_weak_reference(stream.peek(self))? };
        self.writers.by_file.entry(file).or_default().push(writer);
        Ok(())
    }

    /// Whether a listed stream writes to `fd` without owning it.
    pub(super) fn has_borrower(&self, file: FileId, fd: Option<Fd>) -> bool {
        let mut open = self.writers.by_file.get(&file).into_iter().flatten().filter_map(|writer| writer.open(self));
        open.any(|(stream, its_fd)| Some(its_fd) == fd && !stream.owns_descriptor())
    }

    pub(super) fn forget_closed_writers(&mut self, file: FileId) {
        self.extract_writers(file, |vm, writer| writer.open(vm).is_none());
    }

    fn extract_writers(&mut self, file: FileId, select: impl Fn(&Self, &Writer<'h>) -> bool) -> Vec<Writer<'h>> {
        let mut listed = self.writers.by_file.remove(&file).unwrap_or_default();
        let selected = listed.extract_if(.., |writer| select(self, writer)).collect();
        if !listed.is_empty() {
            self.writers.by_file.insert(file, listed);
        }
        selected
    }

    /// Call it before a system call on the file whose status `stat` gives.
    pub fn flush_dropped_at(&mut self, stat: impl FnOnce() -> rustix::io::Result<Stat>) -> Res<'h, ()> {
        if self.writers.is_empty() {
            Ok(())
        } else {
            self.flush_dropped(stat().ok().as_ref().and_then(FileId::of), None)
        }
    }

    /// Call it before a system call on `fd`.
    pub fn flush_dropped_on(&mut self, fd: Fd) -> Res<'h, ()> {
        self.flush_dropped(self.writers.identify(fd), Some(fd))
    }

    /// Call it before a read of `fd`.
    pub fn flush_dropped_for_reader(&mut self, file: Option<FileId>, fd: Fd) -> Res<'h, ()> {
        self.flush_dropped(file, Some(fd))?;
        if file.is_some_and(|file| file.is_pipe && self.writers.count(file) > 0)
            && let Ok(fd) = fd.borrow()
            && rustix::io::ioctl_fionread(fd) == Ok(0)
            && rustix::fs::fcntl_getfl(fd).is_ok_and(|flags| !flags.contains(OFlags::NONBLOCK))
        {
            self.collect_garbage(Depth::Full);
        }
        Ok(())
    }

    /// Call it before the process ends without finalizing anything.
    pub fn flush_all_dropped(&mut self) {
        if !self.writers.is_empty() {
            self.collect_garbage(Depth::Full);
        }
    }

    /// Writes out what dropped streams hold for `file`. A stream that owns the descriptor `in_use` is live.
    pub(super) fn flush_dropped(&mut self, file: Option<FileId>, in_use: Option<Fd>) -> Res<'h, ()> {
        let Some(file) = file.filter(|&file| self.writers.count(file) > 0) else { return Ok(()) };
        if self.writers.in_hand.is_some_and(|(id, _)| id == file) {
            return Ok(());
        }
        let is_suspect = |vm: &Self, writer: &Writer<'h>| {
            writer.open(vm).is_some_and(|(stream, fd)| Some(fd) != in_use || !stream.owns_descriptor())
        };
        let outer = self.writers.in_hand.replace((file, 0));
        let flushed = if self.collect_suspects(file, is_suspect) {
            Ok(())
        } else {
            let suspects = self.extract_writers(file, is_suspect);
            let streams: Vec<_> = suspects.iter().filter_map(|writer| Some(writer.open(self)?.0.root(self))).collect();
            // Flushed streams leave the list until their next write, or a loop would visit them again and again.
            if file.is_pipe {
                self.writers.by_file.entry(file).or_default().extend(suspects);
            } else {
                streams.iter().for_each(|stream| stream.get(self).note_unlisted());
            }
            streams.iter().try_for_each(|stream| Buffered::flush_for_another(self, stream))
        };
        self.writers.in_hand = outer;
        self.forget_closed_writers(file);
        flushed
    }

    /// Collects, if the allowances permit. Returns whether the suspects that are left are known to be live.
    fn collect_suspects(&mut self, file: FileId, is_suspect: impl Fn(&Self, &Writer<'h>) -> bool) -> bool {
        let suspects = |vm: &Self| -> Vec<(u64, usize)> {
            let listed = vm.writers.by_file.get(&file).into_iter().flatten().filter(|writer| is_suspect(vm, writer));
            listed.filter_map(|writer| Some((writer.site, writer.open(vm)?.0.pending_bytes()))).collect()
        };
        let collections = |vm: &Self| vm.collections.tallies.iter().map(|tally| tally.collections).sum::<usize>();
        let (before, earlier) = (suspects(self), collections(self));
        if before.iter().all(|(site, _)| self.writers.spent.get(site).is_some_and(|&spent| spent >= ALLOWANCE)) {
            return before.is_empty();
        }
        self.collect_garbage(Depth::Full);
        // It is free if no flush could have done as much, because a wrapper's finalizer wrote more.
        let pending: usize = before.iter().map(|(_, pending)| pending).sum();
        let was_needed = self.writers.in_hand.is_some_and(|(_, written)| written > pending);
        let has_run = collections(self) > earlier;
        if has_run && !was_needed {
            let cost = self.totals().heap_bytes;
            before.iter().for_each(|&(site, _)| *self.writers.spent.entry(site).or_default() += cost);
        }
        has_run
    }
}
