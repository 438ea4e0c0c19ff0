//! `_lzma`, over liblzma.

mod coder;
mod filters;

use liblzma_sys::*;
use tenure_gc::{External, OutOfMemory};

use crate::support::crunch::Shared;
use crate::support::descriptor::{copy_of, grow};
use crate::support::{Failure, Output, unsigned};
use coder::{Coder, STEP_BYTES, memory_for};
use filters::Filter;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::{self, Guarded};

static COMPRESSOR: TypeSpec = TypeSpec::new::<Stream>("_lzma.LZMACompressor")
    .doc("Compresses data that is given piece by piece.")
    .defs(&[&COMPRESSOR_METHODS]);
static DECOMPRESSOR: TypeSpec = TypeSpec::new::<Stream>("_lzma.LZMADecompressor")
    .doc("Decompresses one stream that is given piece by piece.")
    .defs(&[&DECOMPRESSOR_METHODS]);

const ERROR: Failure = Failure { module: "_lzma", name: "LZMAError" };
const CHECK_UNKNOWN: i32 = 16;
#[rustfmt::skip]
const CONSTANTS: [(&str, u64); 28] = [
    ("FORMAT_AUTO", Format::Auto as u64), ("FORMAT_XZ", Format::Xz as u64), ("FORMAT_ALONE", Format::Alone as u64),
    ("FORMAT_RAW", Format::Raw as u64), ("CHECK_NONE", LZMA_CHECK_NONE as u64), ("CHECK_CRC32", LZMA_CHECK_CRC32 as u64),
    ("CHECK_CRC64", LZMA_CHECK_CRC64 as u64), ("CHECK_SHA256", LZMA_CHECK_SHA256 as u64),
    ("CHECK_ID_MAX", CHECK_UNKNOWN as u64 - 1), ("CHECK_UNKNOWN", CHECK_UNKNOWN as u64),
    ("FILTER_LZMA1", LZMA_FILTER_LZMA1), ("FILTER_LZMA2", LZMA_FILTER_LZMA2), ("FILTER_DELTA", LZMA_FILTER_DELTA),
    ("FILTER_X86", LZMA_FILTER_X86), ("FILTER_POWERPC", LZMA_FILTER_POWERPC), ("FILTER_IA64", LZMA_FILTER_IA64),
    ("FILTER_ARM", LZMA_FILTER_ARM), ("FILTER_ARMTHUMB", LZMA_FILTER_ARMTHUMB), ("FILTER_SPARC", LZMA_FILTER_SPARC),
    ("MF_HC3", LZMA_MF_HC3 as u64), ("MF_HC4", LZMA_MF_HC4 as u64), ("MF_BT2", LZMA_MF_BT2 as u64),
    ("MF_BT3", LZMA_MF_BT3 as u64), ("MF_BT4", LZMA_MF_BT4 as u64), ("MODE_FAST", LZMA_MODE_FAST as u64),
    ("MODE_NORMAL", LZMA_MODE_NORMAL as u64), ("PRESET_DEFAULT", LZMA_PRESET_DEFAULT as u64),
    ("PRESET_EXTREME", LZMA_PRESET_EXTREME as u64),
];

pub static MODULE: NativeModule = NativeModule::new("_lzma", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&COMPRESSOR, &DECOMPRESSOR])?;
    ERROR.define(vm, module, Builtin::Exception, "_lzma")?;
    let module = module.get(vm);
    CONSTANTS.into_iter().try_for_each(|(name, value)| module.add(vm, name, value))?;
    module.add_types(vm, &[&COMPRESSOR, &DECOMPRESSOR])?;
    [FUNCTIONS, filters::FUNCTIONS].into_iter().try_for_each(|defs| module.add_functions(vm, defs))
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Auto,
    Xz,
    Alone,
    Raw,
}

fn read_format<'h>(vm: &Vm<'h>, number: Option<i32>, default: Format) -> Res<'h, Format> {
    let Some(number) = number else { return Ok(default) };
    let mut allowed = [Format::Auto, Format::Xz, Format::Alone, Format::Raw].into_iter().skip(default as usize);
    let format = allowed.find(|&format| format as i32 == number);
    format.ok_or_else(|| vm.value_error(format!("Invalid container format: {number}")))
}

fn failure<'h>(vm: &mut Vm<'h>, code: lzma_ret) -> Raised<'h> {
    let message = match code {
        LZMA_MEM_ERROR => return OutOfMemory.into(),
        LZMA_UNSUPPORTED_CHECK => "Unsupported integrity check",
        LZMA_MEMLIMIT_ERROR => "Memory usage limit exceeded",
        LZMA_FORMAT_ERROR => "Input format not supported by decoder",
        LZMA_OPTIONS_ERROR => "Invalid or unsupported options",
        LZMA_DATA_ERROR => "Corrupt input data",
        _ => "Internal error",
    };
    ERROR.raise(vm, message)
}

fn check<'h>(vm: &mut Vm<'h>, code: lzma_ret) -> Res<'h, ()> {
    if code == LZMA_OK { Ok(()) } else { Err(failure(vm, code)) }
}

layout! {
    /// A compressor or a decompressor. Its coder works while other threads run.
    pub struct Stream<'h> { plain: { coder: External<Shared<Coder>>, turn: thread::Mutex } }
}

impl<'h> Guarded<'h> for Stream<'h> {
    fn mutex(&self) -> &thread::Mutex {
        &self.turn
    }
}

impl<'h> Stream<'h> {
    fn adopt(vm: &mut Vm<'h>, class: &Obj<'h, Type<'h>>, coder: Result<Coder, lzma_ret>) -> Res<'h> {
        let coder = coder.map_err(|code| failure(vm, code))?;
        let (this, bytes) = (vm.instantiate::<Self>(class, 0)?, coder.bytes());
        vm.attach(this.get(vm), &this.get(vm).coder, coder.into(), bytes);
        Ok(this.erase())
    }

    fn shared(&self) -> &Shared<Coder> {
        self.coder.get().expect("it is made with a coder")
    }

    /// Up to `limit` bytes of what comes of the input and `data`. With no data, it ends the stream.
    fn run(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        data: Option<&Obj<'h>>,
        limit: usize,
        (class, complaint): (Builtin, &str),
    ) -> Res<'h, Output> {
        let (input, coder) = (data.map(|data| copy_of(vm, data)).transpose()?, this.get(vm).shared().clone());
        vm.exclusively(this, |vm| {
            if coder.lock().has_ended {
                return Err(vm.error(class, complaint));
            }
            let (finishes, mut out) = (input.is_none(), Vec::new());
            coder.lock().feed(input.unwrap_or_default());
            loop {
                let room = STEP_BYTES.min(limit - out.len());
                grow(vm, &mut out, room)?;
                let stepped = vm.unlocked(|| {
                    let coder = &mut *coder.lock();
                    let is_last = finishes && coder.unread().is_empty();
                    coder.step(is_last, room, &mut out)?;
                    Ok((coder.has_ended || coder.needs_input && !finishes, coder.bytes()))
                });
                let (is_done, bytes) = stepped.map_err(|code| failure(vm, code))?;
                vm.recharge(&this.get(vm).coder, bytes);
                if is_done || out.len() == limit {
                    return Ok(Output(out));
                }
                vm.handle_signals()?;
            }
        })
    }
}

struct Compressor;

#[natives(COMPRESSOR_METHODS)]
impl<'h> Compressor {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] format: Option<i32>,
        check: Option<i32>,
        preset: Nullable<&Obj<'h>>,
        filters: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let (format, check) = (read_format(vm, format, Format::Xz)?, check.filter(|&check| check != -1));
        if format != Format::Xz && check.is_some_and(|check| check != LZMA_CHECK_NONE as i32) {
            return Err(ERROR.raise(vm, "Integrity checks are only supported by FORMAT_XZ"));
        }
        let chain = match (preset.0, filters.0) {
            (Some(_), Some(_)) => return Err(vm.value_error("Cannot specify both preset and filter chain")),
            (_, Some(filters)) => Filter::read_chain(vm, filters)?,
            _ if format == Format::Raw => return Err(vm.value_error("Must specify filters for FORMAT_RAW")),
            (preset, None) => {
                let preset = preset.map_or(Ok(LZMA_PRESET_DEFAULT), |preset| unsigned(vm, preset))?;
                vec![Filter::of_preset(
                    vm,
                    if format == Format::Xz { LZMA_FILTER_LZMA2 } else { LZMA_FILTER_LZMA1 },
                    preset,
                )?]
            }
        };
        if format == Format::Alone && !matches!(chain[..], [Filter { id: LZMA_FILTER_LZMA1, .. }]) {
            return Err(vm.value_error("Invalid filter chain for FORMAT_ALONE - must be a single LZMA1 filter"));
        }
        vm.reserve_in_heap(memory_for(&chain, true) as usize)?;
        Stream::adopt(vm, cls, Coder::compressor(format, check.unwrap_or(LZMA_CHECK_CRC64 as i32), &chain))
    }

    /// Takes more data, and returns as much of the result as is ready.
    fn compress(vm: &mut Vm<'h>, this: &Obj<'h, Stream<'h>>, data: &Obj<'h>) -> Res<'h, Output> {
        Stream::run(vm, this, Some(data), usize::MAX, (Builtin::ValueError, "Compressor has been flushed"))
    }

    /// Ends the stream, and returns the rest of it.
    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, Stream<'h>>) -> Res<'h, Output> {
        Stream::run(vm, this, None, usize::MAX, (Builtin::ValueError, "Repeated call to flush()"))
    }
}

#[natives(DECOMPRESSOR_METHODS)]
impl<'h> Stream<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] format: Option<i32>,
        memlimit: Nullable<&Obj<'h>>,
        filters: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let format = read_format(vm, format, Format::Auto)?;
        let chain = match (format, memlimit.0, filters.0) {
            (Format::Raw, Some(_), _) => Err(vm.value_error("Cannot specify memory limit with FORMAT_RAW")),
            (Format::Raw, _, None) => Err(vm.value_error("Must specify filters for FORMAT_RAW")),
            (Format::Raw, _, Some(filters)) => Filter::read_chain(vm, filters),
            (_, _, Some(_)) => Err(vm.value_error("Cannot specify filters except with FORMAT_RAW")),
            _ => Ok(Vec::new()),
        }?;
        let limit = memlimit.0.map_or(Ok(u64::MAX), |limit| unsigned(vm, limit))?;
        vm.reserve_in_heap(memory_for(&chain, false) as usize)?;
        Self::adopt(vm, cls, Coder::decompressor(format, limit, &chain))
    }

    /// Takes more data, and returns up to so many bytes of the result. The rest waits for the next call.
    fn decompress(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] data: &Obj<'h>,
        #[default = "-1"] max_length: Option<i64>,
    ) -> Res<'h, Output> {
        let limit = max_length.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        Self::run(vm, this, Some(data), limit, (Builtin::EOFError, "Already at end of stream"))
    }

    #[getter]
    fn check(&self, _vm: &Vm<'h>) -> i32 {
        self.shared().lock().check
    }

    #[getter]
    fn eof(&self, _vm: &Vm<'h>) -> bool {
        self.shared().lock().has_ended
    }

    #[getter]
    fn needs_input(&self, _vm: &Vm<'h>) -> bool {
        self.shared().lock().needs_input
    }

    #[getter]
    fn unused_data(&self, _vm: &Vm<'h>) -> Output {
        let coder = self.shared().lock();
        Output(if coder.has_ended { coder.unread().into() } else { Vec::new() })
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Whether a kind of integrity check is built in.
    #[expect(unsafe_code, reason = "liblzma is C")]
    fn is_check_supported(_vm: &Vm<'h>, check_id: i32) -> bool {
        // SAFETY: it accepts any number.
        unsafe { lzma_check_is_supported(check_id as lzma_check) != 0 }
    }
}
