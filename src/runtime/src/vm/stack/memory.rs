//! The memory of one thread's stack, and what a collector sees of it.
//!
//! Registers lie on one contiguous stack that never moves. Those below `top` are roots, and own
//! their counts. No word from `top` up is a pointer.
//!
//! A frame cannot run while another lies above it. So a young collection need not look below the
//! highest frame that the last one saw, however deep the stack is.

use tenure_gc::system::{self, Mapping};
use tenure_gc::{Charge, Heap, Roots, Slot, Value};

use crate::vm::code::Linked;
use crate::vm::fast::Instruction;
use crate::vm::share_of_address_space;

const DEFAULT_RECURSION_LIMIT: usize = 1000;
/// The stack is made ready, and charged to the heap, in steps of so many.
const REGISTER_STEP: usize = 512;
const FRAME_STEP: usize = 128;
const BLANKED_AT_ONCE: usize = 4;
/// A stack smaller than this is not worth trimming.
const KEPT_BYTES: usize = 256 << 10;

/// The bytes for registers and for frames. Only the part that is used becomes resident, but under a limit on the
/// address space a thread other than the first gets much less.
fn capacities(is_first: bool) -> (usize, usize) {
    let parts = if is_first { 16 } else { 512 };
    (share_of_address_space(512 << 20, parts), share_of_address_space(128 << 20, 2 * parts))
}

fn bytes_of((registers, frames): (usize, usize)) -> usize {
    registers * size_of::<Value>() + frames * size_of::<Frame>()
}

/// The address space that the first stack takes.
pub(in crate::vm) fn reserved_bytes() -> usize {
    let (registers, frames) = capacities(true);
    registers + frames
}

/// Empties the registers from `first` up to `end`, and perhaps the next few.
///
/// # Safety
/// They are ready, and none from `first` up is in use.
#[inline(always)]
pub(in crate::vm) unsafe fn blank_registers(mut first: *mut Value, end: *mut Value) {
    while first < end {
        // SAFETY: the mapping reaches `BLANKED_AT_ONCE` past the registers that are ready. The empty assembly keeps the
        // loop from being unrolled.
        unsafe {
            first.cast::<[Value; BLANKED_AT_ONCE]>().write([Value::EMPTY; BLANKED_AT_ONCE]);
            std::arch::asm!("", options(nomem, nostack, preserves_flags));
        }
        first = first.wrapping_add(BLANKED_AT_ONCE);
    }
}

/// What makes leaving a frame more than a return to the caller's next instruction.
pub(in crate::vm) struct Exit;

impl Exit {
    pub const PLAIN: u8 = 0;
    /// Native code called, and waits for the dispatch loop to return.
    pub const TO_NATIVE: u8 = 1;
    /// It is an `__init__`, and the register below its first holds the instance to return.
    pub const INSTANCE: u8 = 2;
    /// `generator` is set. The frame borrows it, and through it the function.
    pub const GENERATOR: u8 = 4;
    /// `object` is set.
    pub const OBSERVED: u8 = 8;
    /// It is a generator's, and what its caller is handling is on `handled_below`.
    pub const COVERS_HANDLED: u8 = 16;
    /// It is the special method of the caller's binary operator, with the operands in its first
    /// two registers. If it declines, the others have yet to be asked.
    pub const OPERATOR: u8 = 32;
    /// It is a generator's that waits in `yield from` or `await` for the frame above, and its registers are still in the
    /// generator. A yield from above suspends it too. All else that comes to it, or observes it, first loads it.
    pub const UNLOADED: u8 = 64;
}

/// An activation.
#[repr(C)]
pub(in crate::vm) struct Frame {
    pub function: Value,
    pub base: *mut Value,
    /// The next instruction. For the top frame, the dispatch loop stores it before calling out.
    pub pc: *const Instruction,
    /// The caller's register for the result. For a generator that native code runs: null, or what absorbs its items.
    pub dst: *mut Value,
    pub callers_top: *mut Value,
    pub locals: u16,
    pub exit: u8,
    /// A collection has seen it, and the frames below are as they were then.
    pub is_scanned: bool,
    pub object: Value,
    pub generator: Value,
}

/// The brand-free part of the stack, which collectors see.
pub(in crate::vm) struct Memory {
    pub top: *mut Value,
    /// The end of the registers that have been initialized.
    pub limit: *mut Value,
    /// The top frame. The first is a placeholder.
    pub frame: *mut Frame,
    /// The last frame that is ready, and within the recursion limit.
    pub frame_limit: *mut Frame,
    ready_frames: usize,
    pub recursion_limit: usize,
    registers: Mapping,
    frames: Mapping,
    counts: bool,
}

// SAFETY: these are the registers in use and the references of the frames. Under counting, which
// only verifies roots against counts, those that frames borrow are left out.
unsafe impl Roots for Memory {
    fn for_each(&self, visit: &mut dyn FnMut(Slot)) {
        self.visit_from(self.first_register(), self.depth(), visit);
    }

    fn for_each_changed(&self, visit: &mut dyn FnMut(Slot)) {
        // SAFETY: these frames are on the stack, and the interpreter rests.
        let was_scanned = |frame: &*mut Frame| unsafe { std::mem::replace(&mut (**frame).is_scanned, true) };
        match self.frames().enumerate().find(|(_, frame)| was_scanned(frame)) {
            // SAFETY: likewise.
            Some((above, frame)) => self.visit_from(unsafe { (*frame).base }, above + 1, visit),
            None => self.for_each(visit),
        }
    }
}

impl Memory {
    #[inline(always)]
    fn first_register(&self) -> *mut Value {
        self.registers.as_ptr_range().start
    }

    #[inline(always)]
    pub fn placeholder(&self) -> *mut Frame {
        self.frames.as_ptr_range().start
    }

    fn ready_registers(&self) -> usize {
        (self.limit.addr() - self.first_register().addr()) / size_of::<Value>()
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.depth_of(self.frame)
    }

    #[inline]
    pub fn depth_of(&self, frame: *mut Frame) -> usize {
        (frame.addr() - self.placeholder().addr()) / size_of::<Frame>()
    }

    /// Whether `frame` is one of those running here.
    #[inline]
    pub fn holds(&self, frame: *mut Frame) -> bool {
        self.placeholder() < frame && frame <= self.frame
    }

    /// The running frames, the innermost first.
    #[inline]
    pub fn frames(&self) -> impl Iterator<Item = *mut Frame> + use<> {
        let top = self.frame;
        (0..self.depth()).map(move |below| top.wrapping_sub(below))
    }

    /// Whether the stack is ready for a frame of `linked` from `base`.
    #[inline(always)]
    pub fn has_room_for(&self, linked: &Linked, base: *mut Value) -> bool {
        base.wrapping_add(linked.registers.into()) <= self.limit && self.frame < self.frame_limit
    }

    /// Pushes a frame of `linked` from `base`, and moves the top to its end. Both interpreters start here.
    ///
    /// # Safety
    /// There is [room](Self::has_room_for). `linked` is the code of `function`, which the frame owns a count
    /// of unless it is a generator's. The caller sets `pc`, and what else `exit` promises.
    #[inline(always)]
    pub unsafe fn push_frame<'a>(
        &mut self,
        function: Value,
        linked: &Linked,
        base: *mut Value,
        dst: *mut Value,
        exit: u8,
    ) -> &'a mut Frame {
        let (locals, top) = (linked.locals, base.wrapping_add(linked.registers.into()));
        self.frame = self.frame.wrapping_add(1);
        let callers_top = std::mem::replace(&mut self.top, top);
        // SAFETY: the frame is within the capacity of `frames`.
        let frame = unsafe { &mut *self.frame };
        (frame.function, frame.base, frame.dst, frame.callers_top) = (function, base, dst, callers_top);
        (frame.locals, frame.exit, frame.is_scanned) = (locals, exit, false);
        frame
    }

    /// Visits the registers from `first` up, and the references of the innermost `frames`.
    fn visit_from(&self, first: *mut Value, frames: usize, visit: &mut dyn FnMut(Slot)) {
        // SAFETY: both ranges are initialized, and hold immediates and live objects.
        unsafe {
            (0..self.top.offset_from_unsigned(first))
                .map(|index| Slot::at(first.add(index)))
                .filter(|slot| slot.get().is_object())
                .for_each(&mut *visit);
            for frame in self.frames().take(frames) {
                let is_generator = (*frame).exit & Exit::GENERATOR != 0;
                let slots = [
                    (&raw mut (*frame).function, !(is_generator && self.counts)),
                    (&raw mut (*frame).generator, is_generator && !self.counts),
                    (&raw mut (*frame).object, (*frame).exit & Exit::OBSERVED != 0),
                ];
                slots.into_iter().filter(|(_, is_root)| *is_root).for_each(|(slot, _)| visit(Slot::at(slot)));
            }
        }
    }
}

pub(in crate::vm) struct Stack<'h> {
    pub memory: Memory,
    charge: Charge<'h>,
}

impl<'h> Stack<'h> {
    /// `None` if the system has no room for it.
    pub fn new(heap: &Heap<'h>, is_first: bool) -> Option<Self> {
        let (registers, frames) = capacities(is_first);
        let (registers, frames) = (Mapping::new(registers)?, Mapping::new(frames)?);
        // The placeholder is all zeros.
        let (top, frame) = (registers.as_ptr_range().start, frames.as_ptr_range().start);
        let memory = Memory {
            top,
            limit: top,
            frame,
            frame_limit: frame,
            ready_frames: 0,
            recursion_limit: DEFAULT_RECURSION_LIMIT,
            registers,
            frames,
            counts: heap.counts(),
        };
        Some(Self { memory, charge: heap.charge(0) })
    }

    fn update_limits(&mut self) {
        let memory = &mut self.memory;
        memory.frame_limit = memory.placeholder().wrapping_add(memory.ready_frames.min(memory.recursion_limit));
        self.charge.set(bytes_of((memory.ready_registers(), memory.ready_frames)));
    }

    pub fn set_recursion_limit(&mut self, limit: usize) {
        self.memory.recursion_limit = limit;
        self.update_limits();
    }

    /// Makes more frames ready. Returns whether there is now room for one.
    #[cold]
    pub fn add_frames(&mut self) -> bool {
        let memory = &mut self.memory;
        let most = memory.depth_of(memory.frames.as_ptr_range().end) - 1;
        memory.ready_frames = (memory.depth() + FRAME_STEP).min(most).max(memory.ready_frames);
        self.update_limits();
        self.memory.frame < self.memory.frame_limit
    }

    /// Makes the registers before `end` ready. Returns whether there are so many.
    #[cold]
    pub fn add_registers(&mut self, end: *mut Value) -> bool {
        let memory = &mut self.memory;
        let more = ((end.addr() - memory.limit.addr()) / size_of::<Value>()).next_multiple_of(REGISTER_STEP);
        if memory.limit.wrapping_add(more + BLANKED_AT_ONCE) > memory.registers.as_ptr_range().end {
            return false;
        }
        // SAFETY: they lie in the mapping, and are not in use.
        unsafe { std::slice::from_raw_parts_mut(memory.limit, more) }.fill(Value::EMPTY);
        memory.limit = memory.limit.wrapping_add(more);
        self.update_limits();
        true
    }

    /// Gives back what a deep recursion has left unused.
    pub fn trim(&mut self) {
        let memory = &mut self.memory;
        let ready = (memory.ready_registers(), memory.ready_frames);
        if bytes_of(ready) < KEPT_BYTES {
            return;
        }
        // A callee's registers may end below its caller's.
        // SAFETY: these frames are on the stack.
        let top = memory.frames().map(|frame| unsafe { (*frame).callers_top }).fold(memory.top, Ord::max);
        let (registers, frames) = (memory.first_register().addr(), memory.placeholder().addr());
        let used = (((top.addr() - registers) / size_of::<Value>()).next_multiple_of(REGISTER_STEP), memory.depth());
        memory.limit = memory.first_register().wrapping_add(used.0);
        memory.ready_frames = used.1;
        // SAFETY: a register or frame that is not ready is written before it is read.
        unsafe {
            system::discard(registers + bytes_of((used.0, 0))..registers + bytes_of((ready.0, 0)));
            system::discard(frames + bytes_of((0, used.1 + 1))..frames + bytes_of((0, ready.1 + 1)));
        }
        self.update_limits();
    }
}
