//! The bytes of a pickle, from memory or from a file, of which no more is consumed than the pickle has.

use std::ops::Range;

use super::UNPICKLING_ERROR as ERROR;
use tenure_runtime::prelude::*;

/// How much to look ahead in a file that can `peek`.
const PEEK_BYTES: usize = 128 << 10;
/// A long operand is read in pieces that start at this size and double, since its length may be a lie.
const FIRST_PIECE_BYTES: usize = 1 << 20;

/// The methods of a file.
pub(super) struct File<'h> {
    pub read: Handle<'h>,
    pub readline: Handle<'h>,
    pub peek: Option<Handle<'h>>,
}

pub(super) struct Input<'h> {
    pub bytes: Vec<u8>,
    pub at: usize,
    file: Option<File<'h>>,
    /// Whether `bytes` are still in the file.
    is_peeked: bool,
}

impl<'h> File<'h> {
    pub fn of(vm: &mut Vm<'h>, file: &Obj<'h>) -> Res<'h, Self> {
        let [peek, read, readline] = ["peek", "read", "readline"].map(|name| vm.get_optional_attr(file, vm.name(name)));
        match (peek?, read?, readline?) {
            (peek, Some(read), Some(readline)) => Ok(Self { read, readline, peek }),
            _ => Err(vm.type_error("file must have 'read' and 'readline' attributes")),
        }
    }
}

impl<'h> Input<'h> {
    pub fn new(bytes: Vec<u8>, file: Option<File<'h>>) -> Self {
        Self { bytes, at: 0, file, is_peeked: false }
    }

    #[inline]
    pub fn has_opcode(&self) -> bool {
        self.at < self.bytes.len()
    }

    pub fn await_opcode(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        if self.fetch(vm, 1)? { Ok(()) } else { Err(vm.error(Builtin::EOFError, "Ran out of input")) }
    }

    /// Makes sure that `count` more bytes are at hand.
    #[inline(always)]
    pub fn require(&mut self, vm: &mut Vm<'h>, count: usize) -> Res<'h, ()> {
        if count <= self.bytes.len() - self.at || self.fetch(vm, count)? { Ok(()) } else { Err(truncated(vm)) }
    }

    /// Consumes `count` bytes, and returns where they are.
    #[inline(always)]
    pub fn take(&mut self, vm: &mut Vm<'h>, count: usize) -> Res<'h, Range<usize>> {
        self.require(vm, count)?;
        self.at += count;
        Ok(self.at - count..self.at)
    }

    /// An unsigned number of `N` bytes, the least significant first.
    #[inline(always)]
    pub fn number<const N: usize>(&mut self, vm: &mut Vm<'h>) -> Res<'h, u64> {
        let (place, mut word) = (self.take(vm, N)?, [0; 8]);
        word[..N].copy_from_slice(&self.bytes[place]);
        Ok(u64::from_le_bytes(word))
    }

    /// Consumes a line, and returns it without its end.
    pub fn line(&mut self, vm: &mut Vm<'h>) -> Res<'h, Vec<u8>> {
        let find = |this: &Self| memchr::memchr(b'\n', &this.bytes[this.at..]);
        if find(self).is_none()
            && let Some(readline) = self.file.as_ref().map(|file| file.readline.clone())
        {
            self.settle(vm)?;
            let line = vm.call(&readline, &[])?;
            self.append(vm, &line)?;
        }
        let length = find(self).ok_or_else(|| truncated(vm))?;
        self.take(vm, length + 1).map(|place| self.bytes[place][..length].to_vec())
    }

    /// Lets go of what has been consumed. If that was only peeked at, it is read from the file now.
    pub fn settle(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let Some(file) = &self.file else { return Ok(()) };
        let consumed = std::mem::take(&mut self.at);
        if !std::mem::take(&mut self.is_peeked) {
            self.bytes.drain(..consumed);
            return Ok(());
        }
        self.bytes.clear();
        vm.call(&file.read, &[&*consumed.into_obj(vm)?]).map(drop)
    }

    /// Adds what a method of the file has returned, and says how much that is.
    fn append(&mut self, vm: &mut Vm<'h>, piece: &Obj<'h>) -> Res<'h, usize> {
        let piece = vm.bytes_like(piece)?;
        vm.reserve(self.bytes.len() + piece.get(vm).len())?;
        self.bytes.extend_from_slice(piece.get(vm));
        Ok(piece.get(vm).len())
    }

    /// Tries to have `count` bytes at hand.
    #[inline(never)]
    fn fetch(&mut self, vm: &mut Vm<'h>, count: usize) -> Res<'h, bool> {
        self.settle(vm)?;
        let Some(file) = &mut self.file else { return Ok(false) };
        let read = file.read.clone();
        if let Some(peek) = file.peek.as_ref().filter(|_| self.bytes.is_empty() && count < PEEK_BYTES) {
            let peeked = vm.call(peek, &[&*PEEK_BYTES.into_obj(vm)?]);
            match vm.catch(peeked, Builtin::NotImplementedError)? {
                None => file.peek = None,
                Some(peeked) if self.append(vm, &peeked)? >= count => self.is_peeked = true,
                Some(_) => self.bytes.clear(),
            }
        }
        while let wanted @ 1.. = count.saturating_sub(self.bytes.len()).min(FIRST_PIECE_BYTES.max(self.bytes.len())) {
            let piece = vm.call(&read, &[&*wanted.into_obj(vm)?])?;
            if self.append(vm, &piece)? < wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[cold]
pub(super) fn truncated<'h>(vm: &mut Vm<'h>) -> Raised<'h> {
    ERROR.raise(vm, "pickle data was truncated")
}
