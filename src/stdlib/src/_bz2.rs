//! `_bz2`.

use std::cell::RefCell;

use bzip2::{Action, Compress, Compression, Decompress, Status};
use tenure_gc::External;

use crate::support::Output;
use crate::support::crunch::{Shared, crunch};
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static COMPRESSOR: TypeSpec = TypeSpec::new::<Compressor>("_bz2.BZ2Compressor").defs(&[&COMPRESSOR_METHODS]);
pub static DECOMPRESSOR: TypeSpec =
    TypeSpec::new::<Decompressor>("_bz2.BZ2Decompressor").defs(&[&DECOMPRESSOR_METHODS]);

const CHUNK: usize = 16 << 10;
/// What decompressing takes for the largest blocks, by the manual of bzip2.
const DECOMPRESS_BYTES: usize = 3700 << 10;

pub static MODULE: NativeModule = NativeModule::new("_bz2", initialize).types(&[&COMPRESSOR, &DECOMPRESSOR]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_types(vm, &[&COMPRESSOR, &DECOMPRESSOR])
}

layout! {
    /// A stream being compressed, until it is flushed.
    pub struct Compressor<'h> {
        plain: { stream: External<Shared<Option<Compress>>> }
    }
}

layout! {
    /// A stream being decompressed.
    pub struct Decompressor<'h> { plain: { state: External<RefCell<Expansion>> } }
}

struct Expansion {
    /// Nothing after the end.
    stream: Option<Decompress>,
    /// From `read` on: input that is yet to be read or, after the end, was no part of the stream.
    input: Vec<u8>,
    read: usize,
    needs_input: bool,
    /// The library leaves a stream in no state to go on after an error.
    has_failed: bool,
}

/// Empties `slot` once the stream has ended. The error is a message for the user.
fn compress(slot: &mut Option<Compress>, mut input: &[u8], action: Action) -> Result<Output, String> {
    let (stream, mut out) = (slot.as_mut().ok_or("Compressor has been flushed")?, Vec::new());
    while !input.is_empty() || action != Action::Run {
        out.reserve(CHUNK);
        let before = stream.total_in();
        let status = stream.compress_vec(input, &mut out, action);
        input = &input[(stream.total_in() - before) as usize..];
        if status.map_err(|error| error.to_string())? == Status::StreamEnd {
            *slot = None;
            break;
        }
    }
    Ok(Output(out))
}

impl Compressor<'_> {
    fn shared(&self) -> Shared<Option<Compress>> {
        self.stream.get().expect("it is made with a stream").clone()
    }
}

#[natives(COMPRESSOR_METHODS)]
impl<'h> Compressor<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, compresslevel: Option<i64>) -> Res<'h, Handle<'h, Self>> {
        let level @ 1..=9 = compresslevel.unwrap_or(9) else {
            return Err(vm.value_error("compresslevel must be between 1 and 9"));
        };
        let (handle, stream) = (vm.instantiate::<Self>(cls, 0)?, Compress::new(Compression::new(level as u32), 0));
        vm.attach(handle.get(vm), &handle.get(vm).stream, Some(stream).into(), (400 + 800 * level as usize) << 10);
        Ok(handle)
    }

    fn compress(vm: &mut Vm<'h>, this: &Obj<'h, Self>, data: BytesLike<'_, 'h>) -> Res<'h, Output> {
        vm.reserve(data.get(vm).len())?;
        let stream = this.get(vm).shared();
        crunch(vm, &data, |data| compress(&mut stream.lock(), data, Action::Run))?
            .map_err(|error| vm.value_error(error))
    }

    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Output> {
        let stream = this.get(vm).shared();
        let out = vm.unlocked(|| compress(&mut stream.lock(), &[], Action::Finish));
        vm.recharge(&this.get(vm).stream, 0);
        out.map_err(|error| vm.value_error(error))
    }
}

impl<'h> Decompressor<'h> {
    fn expansion(&self) -> std::cell::RefMut<'_, Expansion> {
        self.state.get().expect("it is made with a stream").borrow_mut()
    }

    /// Appends up to `room` bytes, and says whether more may follow without more input.
    fn step(&self, vm: &Vm<'h>, room: usize, out: &mut Vec<u8>) -> Res<'h, bool> {
        let (state, chunk) = (&mut *self.expansion(), &mut [0; CHUNK][..room]);
        if state.has_failed {
            return Err(vm.value_error("Decompressor is unusable after a previous error"));
        }
        let Some(stream) = &mut state.stream else { return Ok(false) };
        let before = (stream.total_in(), stream.total_out());
        let status = stream.decompress(&state.input[state.read..], chunk);
        let written = (stream.total_out() - before.1) as usize;
        state.read += (stream.total_in() - before.0) as usize;
        out.extend_from_slice(&chunk[..written]);
        state.has_failed = matches!(status, Err(_) | Ok(Status::MemNeeded));
        state.needs_input &= !state.has_failed;
        match status.map_err(|_| vm.error(Builtin::OSError, "Invalid data stream"))? {
            Status::MemNeeded => return Err(tenure_gc::OutOfMemory.into()),
            Status::StreamEnd => state.stream = None,
            _ => {}
        }
        vm.recharge(&self.state, state.input.capacity() + state.stream.as_ref().map_or(0, |_| DECOMPRESS_BYTES));
        state.needs_input = state.stream.is_some() && state.read == state.input.len() && written < room;
        Ok(state.stream.is_some() && !state.needs_input)
    }
}

#[natives(DECOMPRESSOR_METHODS)]
impl<'h> Decompressor<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>) -> Res<'h, Handle<'h, Self>> {
        let handle = vm.instantiate::<Self>(cls, 0)?;
        let state = Expansion {
            stream: Some(Decompress::new(false)),
            input: Vec::new(),
            read: 0,
            needs_input: true,
            has_failed: false,
        };
        vm.attach(handle.get(vm), &handle.get(vm).state, state.into(), 64 << 10);
        Ok(handle)
    }

    fn decompress(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] data: BytesLike<'_, 'h>,
        #[default = "-1"] max_length: Option<i64>,
    ) -> Res<'h, Output> {
        if this.get(vm).eof(vm) {
            return Err(vm.error(Builtin::EOFError, "End of stream already reached"));
        }
        vm.reserve(data.get(vm).len())?;
        if !data.get(vm).is_empty() {
            let state = &mut *this.get(vm).expansion();
            state.input.drain(..std::mem::take(&mut state.read));
            state.input.extend_from_slice(data.get(vm));
        }
        let (mut out, limit) = (Vec::new(), max_length.unwrap_or(-1) as usize);
        while this.get(vm).step(vm, CHUNK.min(limit - out.len()), &mut out)? && out.len() < limit {
            vm.reserve(out.len())?;
            vm.switch_if_wanted();
        }
        Ok(Output(out))
    }

    #[getter]
    fn eof(&self, _vm: &Vm<'h>) -> bool {
        self.expansion().stream.is_none()
    }

    #[getter]
    fn needs_input(&self, _vm: &Vm<'h>) -> bool {
        self.expansion().needs_input
    }

    #[getter]
    fn unused_data(&self, _vm: &Vm<'h>) -> Output {
        let state = self.expansion();
        Output(if state.stream.is_none() { state.input[state.read..].to_vec() } else { Vec::new() })
    }
}
