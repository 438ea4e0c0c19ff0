//! The bytes of a pickle, cut into frames, on their way to memory or to a file.

use super::op;
use tenure_runtime::builtins::buffer;
use tenure_runtime::prelude::*;

/// A frame ends once it is this long, and a longer operand stands between frames.
pub(super) const FRAME_BYTES: usize = 64 << 10;
const FRAME_HEADER: [u8; 9] = [op::FRAME, 0, 0, 0, 0, 0, 0, 0, 0];
const FIRST_BYTES: usize = 4096;
/// Fewer bytes than this are not worth a frame.
const LEAST_FRAME_BYTES: usize = 4;

pub(super) struct Sink<'h> {
    bytes: Vec<u8>,
    /// Where the part that is not yet finished starts. If there are frames, it starts with room for a header.
    start: usize,
    has_frames: bool,
    /// The `write` method of the file, if there is one.
    write: Option<Handle<'h>>,
}

impl<'h> Sink<'h> {
    pub fn new(protocol: u8, write: Option<Handle<'h>>) -> Self {
        let mut sink = Self { bytes: Vec::with_capacity(FIRST_BYTES), start: 0, has_frames: protocol >= 4, write };
        if protocol >= 2 {
            sink.emit(op::PROTO, &[protocol]);
        }
        sink.open_frame();
        sink
    }

    #[inline(always)]
    pub fn push(&mut self, opcode: u8) {
        self.bytes.push(opcode);
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline(always)]
    pub fn emit(&mut self, opcode: u8, operand: &[u8]) {
        self.push(opcode);
        self.extend(operand);
    }

    /// As [`emit`](Self::emit), in one step, for an operand of up to eight bytes.
    #[inline(always)]
    pub fn emit_fixed<const N: usize>(&mut self, opcode: u8, operand: [u8; N]) {
        let mut bytes = [opcode; 9];
        bytes[1..][..N].copy_from_slice(&operand);
        self.extend(&bytes[..1 + N]);
    }

    /// An opcode whose operand is a line of text.
    pub fn line(&mut self, opcode: u8, text: &[u8]) {
        self.emit(opcode, text);
        self.push(b'\n');
    }

    #[inline(never)]
    pub fn decimal(&mut self, opcode: u8, number: i64) {
        self.line(opcode, itoa::Buffer::new().format(number).as_bytes());
    }

    /// Writes `length` with the first of `forms`, an opcode and a width, that it fits. Returns whether one does.
    #[inline]
    pub fn length(&mut self, forms: &[(u8, usize)], length: usize) -> bool {
        let form = forms.iter().find(|&&(_, width)| width == 8 || length >> (8 * width) == 0);
        form.inspect(|&&(opcode, width)| self.emit(opcode, &length.to_le_bytes()[..width])).is_some()
    }

    /// Writes `contents` after their length, unless they are too long for a frame. Returns whether it has.
    #[inline(always)]
    pub fn counted_in_frame(&mut self, forms: &[(u8, usize)], contents: &[u8]) -> bool {
        match (forms, u8::try_from(contents.len())) {
            ([(opcode, 1), ..], Ok(length)) => self.extend(&[*opcode, length]),
            _ if contents.len() >= FRAME_BYTES => return false,
            _ => _ = self.length(forms, contents.len()),
        }
        self.extend(contents);
        true
    }

    /// Writes the bytes of `source`, a string or a flat buffer, after their length.
    pub fn counted(&mut self, vm: &mut Vm<'h>, forms: &[(u8, usize)], source: &Obj<'h>) -> Res<'h, ()> {
        if self.counted_in_frame(forms, contents(vm, source)) {
            Ok(())
        } else {
            self.counted_between_frames(vm, forms, source)
        }
    }

    fn counted_between_frames(&mut self, vm: &mut Vm<'h>, forms: &[(u8, usize)], source: &Obj<'h>) -> Res<'h, ()> {
        let length = contents(vm, source).len();
        vm.reserve(self.bytes.len() + length)?;
        self.close_frame();
        if !self.length(forms, contents(vm, source).len()) {
            let message = "serializing an object larger than 4 GiB requires pickle protocol 4 or higher";
            return Err(vm.error(Builtin::OverflowError, message));
        }
        match self.write.clone() {
            Some(write) => {
                let payload = if vm.is_exact(source, Builtin::Bytes) {
                    source.own(vm)
                } else {
                    vm.new_bytes(contents(vm, source))?.erase()
                };
                self.flush(vm)?;
                vm.call(&write, &[&payload])?;
            }
            None => self.extend(contents(vm, source)),
        }
        self.open_frame();
        Ok(())
    }

    fn open_frame(&mut self) {
        self.start = self.bytes.len();
        if self.has_frames {
            self.extend(&FRAME_HEADER);
        }
    }

    fn close_frame(&mut self) {
        let header = self.start..self.start + FRAME_HEADER.len();
        match self.bytes.len().checked_sub(header.end).filter(|_| self.has_frames) {
            Some(..LEAST_FRAME_BYTES) => drop(self.bytes.drain(header)),
            Some(length) => self.bytes[header][1..].copy_from_slice(&(length as u64).to_le_bytes()),
            None => {}
        }
    }

    fn flush(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let Some(write) = &self.write else { return vm.reserve(self.bytes.len()) };
        let bytes = vm.new_bytes(&self.bytes)?;
        self.bytes.clear();
        vm.call(write, &[&bytes]).map(drop)
    }

    #[inline(always)]
    pub fn is_frame_full(&self) -> bool {
        self.bytes.len() - self.start >= FRAME_BYTES + FRAME_HEADER.len()
    }

    /// Call it between objects, where a frame may end.
    #[inline]
    pub fn boundary(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        if !self.is_frame_full() {
            return Ok(());
        }
        self.close_frame();
        self.flush(vm).and_then(|()| vm.poll()).map(|()| self.open_frame())
    }

    /// Ends the pickle, and returns whatever has not gone to a file.
    pub fn finish(&mut self, vm: &mut Vm<'h>) -> Res<'h, Vec<u8>> {
        self.push(op::STOP);
        self.close_frame();
        self.flush(vm).map(|()| std::mem::take(&mut self.bytes))
    }
}

#[inline]
fn contents<'v, 'h>(vm: &'v Vm<'h>, source: &Obj<'h>) -> &'v [u8] {
    source.view::<Str>(vm).map_or_else(|| buffer::contents(source.peek(vm)).unwrap_or_default(), Str::as_bytes)
}
