//! `zlib`.

use std::cell::RefCell;

use tenure_gc::External;
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Inflate, InflateError, InflateFlush, Method, Status};

use crate::support::crunch::{Shared, crunch};
use crate::support::{Failure, Output};
use tenure_runtime::builtins::buffer::{BytesLike, contents};
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static COMPRESSOR: TypeSpec = TypeSpec::new::<Compressor>("zlib.Compress").defs(&[&COMPRESSOR_METHODS]);
pub static DECOMPRESSOR: TypeSpec =
    TypeSpec::new::<Decompressor>("zlib.Decompress").defs(&[&DECOMPRESSOR_METHODS, &PROGRESS]);
pub static BUFFERED_DECOMPRESSOR: TypeSpec =
    TypeSpec::new::<Decompressor>("zlib._ZlibDecompressor").defs(&[&BUFFERED_METHODS, &PROGRESS]);

const ERROR: Failure = Failure { module: "zlib", name: "error" };
const CHUNK: usize = 16 << 10;
/// About what a stream allocates, with the largest window and the most memory.
const DEFLATE_BYTES: usize = 512 << 10;
const INFLATE_BYTES: usize = 48 << 10;
#[rustfmt::skip]
const CONSTANTS: [(&str, i32); 20] = [
    ("MAX_WBITS", 15), ("DEFLATED", 8), ("DEF_MEM_LEVEL", 8), ("DEF_BUF_SIZE", CHUNK as i32),
    ("Z_NO_COMPRESSION", 0), ("Z_BEST_SPEED", 1), ("Z_BEST_COMPRESSION", 9), ("Z_DEFAULT_COMPRESSION", -1),
    ("Z_DEFAULT_STRATEGY", 0), ("Z_FILTERED", 1), ("Z_HUFFMAN_ONLY", 2), ("Z_RLE", 3), ("Z_FIXED", 4),
    ("Z_NO_FLUSH", 0), ("Z_PARTIAL_FLUSH", 1), ("Z_SYNC_FLUSH", 2), ("Z_FULL_FLUSH", 3), ("Z_FINISH", 4),
    ("Z_BLOCK", 5), ("Z_TREES", 6),
];

pub static MODULE: NativeModule =
    NativeModule::new("zlib", initialize).types(&[&COMPRESSOR, &DECOMPRESSOR, &BUFFERED_DECOMPRESSOR]).state::<Spare>();

/// The stream that last compressed a short input whole, after its level and window. To make one takes longer than that.
struct Spare;

impl ModuleState for Spare {
    type Data<'h> = Option<((Option<i32>, Option<i32>), Deflate)>;
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    ERROR.define(vm, module, Builtin::Exception, "zlib")?;
    let module = module.get(vm);
    CONSTANTS.into_iter().try_for_each(|(name, value)| module.add(vm, name, value))?;
    ["ZLIB_VERSION", "ZLIB_RUNTIME_VERSION"].into_iter().try_for_each(|name| module.add(vm, name, "1.3.0-zlib-rs"))?;
    module.add_types(vm, &[&BUFFERED_DECOMPRESSOR])?;
    [FUNCTIONS, CRC32].into_iter().try_for_each(|defs| module.add_functions(vm, defs))
}

layout! {
    /// A stream being compressed, until it is finished.
    pub struct Compressor<'h> { plain: { stream: External<Shared<Option<Deflate>>> } }
}

layout! {
    /// A stream being decompressed.
    pub struct Decompressor<'h> {
        plain: { stream: External<RefCell<Inflation>> },
        refs: { dictionary },
    }
}

struct Inflation {
    /// Nothing after the end, so that its window does not wait for a collection.
    inflate: Option<Inflate>,
    /// Input that is yet to be read; after the end, input that was no part of the stream.
    rest: Vec<u8>,
    /// The last call stopped at its limit.
    has_more: bool,
}

fn deflater(level: Option<i32>, bits: Option<i32>, memory: Option<i32>, strategy: Option<i32>) -> Option<Deflate> {
    Some(Deflate::new_with_config(DeflateConfig {
        level: Some(level.unwrap_or(-1)).filter(|level| (-1..=9).contains(level))?,
        method: Method::Deflated,
        window_bits: Some(bits.unwrap_or(15)).filter(|bits| matches!(bits, -15..=-9 | 8..=15 | 25..=31))?,
        mem_level: Some(memory.unwrap_or(8)).filter(|memory| (1..=9).contains(memory))?,
        strategy: strategy.unwrap_or(0).try_into().ok()?,
    }))
}

fn deflate(stream: &mut Deflate, mut input: &[u8], flush: DeflateFlush) -> Option<Output> {
    let (mut out, mut chunk) = (Vec::new(), [0; CHUNK]);
    loop {
        let before = (stream.total_in(), stream.total_out());
        let status = stream.compress(input, &mut chunk, flush).ok()?;
        let written = (stream.total_out() - before.1) as usize;
        input = &input[(stream.total_in() - before.0) as usize..];
        out.extend_from_slice(&chunk[..written]);
        if status != Status::Ok || written < CHUNK && input.is_empty() {
            return Some(Output(out));
        }
    }
}

impl<'h> Compressor<'h> {
    fn run(vm: &mut Vm<'h>, this: &Obj<'h, Self>, data: Option<BytesLike<'_, 'h>>, mode: i32) -> Res<'h, Output> {
        vm.reserve(data.as_ref().map_or(0, |data| data.get(vm).len()))?;
        let shared = this.get(vm).stream.get().expect("it is made with a stream").clone();
        let work = |input: &[u8]| deflate(shared.lock().as_mut()?, input, mode.try_into().ok()?);
        let out = data.as_ref().map_or_else(|| Ok(work(&[])), |data| crunch(vm, data, work))?;
        if shared.lock().take_if(|_| mode == DeflateFlush::Finish as i32).is_some() {
            vm.recharge(&this.get(vm).stream, 0);
        }
        let activity = if data.is_some() { "compressing data" } else { "flushing" };
        out.ok_or_else(|| ERROR.raise(vm, format!("Error -2 while {activity}: inconsistent stream state")))
    }
}

#[natives(COMPRESSOR_METHODS)]
impl<'h> Compressor<'h> {
    fn compress(vm: &mut Vm<'h>, this: &Obj<'h, Self>, data: BytesLike<'_, 'h>) -> Res<'h, Output> {
        Self::run(vm, this, Some(data), DeflateFlush::NoFlush as i32)
    }

    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "4"] mode: Option<i32>) -> Res<'h, Output> {
        Self::run(vm, this, None, mode.unwrap_or(DeflateFlush::Finish as i32))
    }
}

impl<'h> Decompressor<'h> {
    fn new(
        vm: &Vm<'h>,
        class: &'static TypeSpec,
        bits: Option<i32>,
        dictionary: Option<BytesLike<'_, 'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let bits = Some(bits.unwrap_or(15)).filter(|bits| matches!(bits, -15..=-8 | 0 | 8..=16 | 24..=32 | 40..=47));
        let bits = bits.ok_or_else(|| vm.value_error("Invalid initialization option"))?;
        let mut inflate = Inflate::new(bits >= 0, if bits < 0 { -bits } else { bits | 15 } as u8);
        let handle = vm.instantiate::<Self>(vm.class(class), 0)?;
        let view = handle.get(vm);
        if let Some(dictionary) = dictionary {
            view.dictionary().set(vm, dictionary.object());
            // A raw stream never asks for its dictionary.
            if bits < 0 && inflate.set_dictionary(dictionary.get(vm)).is_err() {
                return Err(vm.value_error("Invalid dictionary"));
            }
        }
        vm.attach(
            view,
            &view.stream,
            Inflation { inflate: Some(inflate), rest: Vec::new(), has_more: false }.into(),
            INFLATE_BYTES,
        );
        Ok(handle)
    }

    fn state(&self) -> std::cell::RefMut<'_, Inflation> {
        self.stream.get().expect("it is made with a stream").borrow_mut()
    }

    /// Appends up to `room` bytes, and gives how many of `input` that took.
    fn step(&self, input: &[u8], room: usize, out: &mut Vec<u8>) -> Result<usize, String> {
        let (state, chunk) = (&mut *self.state(), &mut [0; CHUNK][..room]);
        let Some(inflate) = &mut state.inflate else { return Ok(0) };
        let before = (inflate.total_in(), inflate.total_out());
        let result = inflate.decompress(input, chunk, InflateFlush::SyncFlush);
        let (taken, written) = ((inflate.total_in() - before.0) as usize, (inflate.total_out() - before.1) as usize);
        out.extend_from_slice(&chunk[..written]);
        state.has_more = written == room;
        match (result, contents(self.dictionary().get())) {
            (Ok(Status::StreamEnd), _) => state.inflate = None,
            (Ok(_), _) => {}
            (Err(InflateError::NeedDict { .. }), Some(dictionary)) => {
                inflate.set_dictionary(dictionary).map_err(|_| "Error -3 while setting zdict: invalid input data")?;
                state.has_more = true;
            }
            (Err(InflateError::NeedDict { .. }), None) => return Err("Error 2 while decompressing data".into()),
            (Err(error), _) => {
                let reason = inflate.error_message().unwrap_or(error.as_str());
                return Err(format!("Error -3 while decompressing data: {reason}"));
            }
        }
        Ok(taken)
    }

    /// Decompresses `data` after what is left of the last input, if that `is_kept`.
    fn run(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        data: Option<BytesLike<'_, 'h>>,
        is_kept: bool,
        limit: usize,
    ) -> Res<'h, Output> {
        vm.reserve(data.as_ref().map_or(0, |data| data.get(vm).len()))?;
        let mut input = std::mem::take(&mut this.get(vm).state().rest);
        input.truncate(if is_kept || this.get(vm).eof(vm) { input.len() } else { 0 });
        input.extend(data.as_ref().map_or(&[][..], |data| data.get(vm)));
        let (mut out, mut taken) = (Vec::new(), 0);
        while out.len() < limit && !this.get(vm).eof(vm) {
            let step = this.get(vm).step(&input[taken..], CHUNK.min(limit - out.len()), &mut out);
            taken += step.map_err(|complaint| ERROR.raise(vm, complaint))?;
            vm.reserve(out.len())?;
            if !this.get(vm).state().has_more {
                break;
            }
            vm.switch_if_wanted();
        }
        input.drain(..taken);
        input.shrink_to(2 * input.len());
        vm.recharge(&this.get(vm).stream, input.capacity() + if this.get(vm).eof(vm) { 0 } else { INFLATE_BYTES });
        this.get(vm).state().rest = input;
        Ok(Output(out))
    }
}

#[natives(PROGRESS)]
impl<'h> Decompressor<'h> {
    #[getter]
    fn eof(&self, _vm: &Vm<'h>) -> bool {
        self.state().inflate.is_none()
    }

    #[getter]
    fn unused_data(&self, vm: &Vm<'h>) -> Output {
        Output(if self.eof(vm) { self.state().rest.clone() } else { Vec::new() })
    }
}

#[natives(DECOMPRESSOR_METHODS)]
impl<'h> Decompressor<'h> {
    fn decompress(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        data: BytesLike<'_, 'h>,
        #[kw]
        #[default = "0"]
        max_length: Option<i64>,
    ) -> Res<'h, Output> {
        let limit =
            usize::try_from(max_length.unwrap_or(0)).map_err(|_| vm.value_error("max_length must be non-negative"))?;
        Self::run(vm, this, Some(data), false, if limit == 0 { usize::MAX } else { limit })
    }

    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "16384"] length: Option<i64>) -> Res<'h, Output> {
        if length.is_some_and(|length| length <= 0) {
            return Err(vm.value_error("length must be greater than zero"));
        }
        Self::run(vm, this, None, true, usize::MAX)
    }

    #[getter]
    fn unconsumed_tail(&self, vm: &Vm<'h>) -> Output {
        Output(if self.eof(vm) { Vec::new() } else { self.state().rest.clone() })
    }
}

#[natives(BUFFERED_METHODS)]
impl<'h> Decompressor<'h> {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        _cls: &Obj<'h>,
        #[kw]
        #[default = "15"]
        wbits: Option<i32>,
        zdict: Option<BytesLike<'_, 'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        Self::new(vm, &BUFFERED_DECOMPRESSOR, wbits, zdict)
    }

    #[name = "decompress"]
    fn feed(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] data: BytesLike<'_, 'h>,
        #[default = "-1"] max_length: Option<i64>,
    ) -> Res<'h, Output> {
        if this.get(vm).eof(vm) {
            return Err(vm.error(Builtin::EOFError, "End of stream already reached"));
        }
        Self::run(vm, this, Some(data), true, max_length.unwrap_or(-1) as usize)
    }

    #[getter]
    fn needs_input(&self, _vm: &Vm<'h>) -> bool {
        let state = self.state();
        state.inflate.is_some() && !state.has_more && state.rest.is_empty()
    }
}

struct Zlib;

#[natives(CRC32)]
impl<'h> Zlib {
    fn crc32(vm: &Vm<'h>, data: BytesLike<'_, 'h>, #[default = "0"] value: Option<i64>) -> u32 {
        let mut hasher = crc32fast::Hasher::new_with_initial(value.unwrap_or(0) as u32);
        hasher.update(data.get(vm));
        hasher.finalize()
    }
}

#[natives(FUNCTIONS)]
impl<'h> Zlib {
    fn adler32(vm: &Vm<'h>, data: BytesLike<'_, 'h>, #[default = "1"] value: Option<i64>) -> u32 {
        zlib_rs::adler32::adler32(value.unwrap_or(1) as u32, data.get(vm))
    }

    fn compress(
        vm: &mut Vm<'h>,
        data: BytesLike<'_, 'h>,
        #[kw]
        #[default = "-1"]
        level: Option<i32>,
        #[default = "15"] wbits: Option<i32>,
    ) -> Res<'h, Output> {
        vm.reserve(data.get(vm).len())?;
        let (options, mut stream) = ((level, wbits), None);
        if let Some((_, mut used)) = vm.state_mut::<Spare>().take().filter(|(known, _)| *known == options) {
            used.reset();
            stream = Some(used);
        }
        let stream = stream.or_else(|| deflater(level, wbits, None, None));
        let mut stream = stream.ok_or_else(|| ERROR.raise(vm, "Bad compression level"))?;
        let out = crunch(vm, &data, |data| deflate(&mut stream, data, DeflateFlush::Finish))?;
        if data.get(vm).len() < CHUNK {
            *vm.state_mut::<Spare>() = Some((options, stream));
        }
        out.ok_or_else(|| ERROR.raise(vm, "Bad compression level"))
    }

    fn decompress(
        vm: &mut Vm<'h>,
        data: BytesLike<'_, 'h>,
        #[kw]
        #[default = "15"]
        wbits: Option<i32>,
        #[default = "16384"] bufsize: Option<i64>,
    ) -> Res<'h, Output> {
        if bufsize.is_some_and(i64::is_negative) {
            return Err(vm.value_error("bufsize must be non-negative"));
        }
        let stream = Decompressor::new(vm, &DECOMPRESSOR, wbits, None)
            .map_err(|_| ERROR.raise(vm, "Error -2 while preparing to decompress data: inconsistent stream state"))?;
        let out = Decompressor::run(vm, &stream, Some(data), false, usize::MAX)?;
        let complaint = "Error -5 while decompressing data: incomplete or truncated stream";
        if stream.get(vm).eof(vm) { Ok(out) } else { Err(ERROR.raise(vm, complaint)) }
    }

    #[expect(non_snake_case, reason = "the parameters have Python's names")]
    fn compressobj(
        vm: &Vm<'h>,
        #[kw]
        #[default = "-1"]
        level: Option<i32>,
        #[default = "8"] method: Option<i32>,
        #[default = "15"] wbits: Option<i32>,
        #[default = "8"] memLevel: Option<i32>,
        #[default = "0"] strategy: Option<i32>,
        #[default = "b''"] zdict: Option<BytesLike<'_, 'h>>,
    ) -> Res<'h, Handle<'h, Compressor<'h>>> {
        let stream = deflater(level, wbits, memLevel, strategy)
            .filter(|_| method.is_none_or(|method| Method::try_from(method).is_ok()));
        let mut stream = stream.ok_or_else(|| vm.value_error("Invalid initialization option"))?;
        zdict
            .map(|zdict| stream.set_dictionary(zdict.get(vm)))
            .transpose()
            .map_err(|_| vm.value_error("Invalid dictionary"))?;
        let compressor = vm.alloc::<Compressor>(0)?;
        vm.attach(compressor.get(vm), &compressor.get(vm).stream, Some(stream).into(), DEFLATE_BYTES);
        Ok(compressor)
    }

    fn decompressobj(
        vm: &Vm<'h>,
        #[kw]
        #[default = "15"]
        wbits: Option<i32>,
        #[default = "b''"] zdict: Option<BytesLike<'_, 'h>>,
    ) -> Res<'h, Handle<'h, Decompressor<'h>>> {
        Decompressor::new(vm, &DECOMPRESSOR, wbits, zdict)
    }
}
