//! `_tenure_zstd`: Zstandard's streams, around which `_zstd.py` has the classes.

use std::cell::{RefCell, RefMut};

use tenure_gc::External;
use zstd_safe::zstd_sys::ZSTD_EndDirective::{ZSTD_e_continue, ZSTD_e_end, ZSTD_e_flush};
use zstd_safe::{CCtx, CParameter, DCtx, DParameter, InBuffer, OutBuffer, ResetDirective, SafeResult, Strategy};

use crate::support::{Failure, Output};
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const ERROR: Failure = Failure { module: "_tenure_zstd", name: "ZstdError" };
/// Room is made for so much output at a time.
const CHUNK: usize = 128 << 10;

static STREAM: TypeSpec = TypeSpec::new::<Stream>("_tenure_zstd.Stream").defs(&[&METHODS]);

pub static MODULE: NativeModule = NativeModule::new("_tenure_zstd", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&STREAM])?;
    ERROR.define(vm, module, Builtin::Exception, "compression.zstd")?;
    let module = module.get(vm);
    module.add_types(vm, &[&STREAM])?;
    module.add(vm, "zstd_version", zstd_safe::version_string())?;
    module.add(vm, "zstd_version_number", zstd_safe::version_number())?;
    module.add_functions(vm, FUNCTIONS)
}

layout! {
    /// Data being compressed or decompressed.
    pub struct Stream<'h> { plain: { context: External<RefCell<Context>> } }
}

pub enum Context {
    Compressing(CCtx<'static>),
    Decompressing(DCtx<'static>),
}

fn checked<'h>(vm: &mut Vm<'h>, activity: &str, result: SafeResult) -> Res<'h, usize> {
    result.map_err(|code| ERROR.raise(vm, format!("Unable to {activity}: {}", zstd_safe::get_error_name(code))))
}

/// The setting that has this number in `zstd.h`.
fn compression_parameter(key: i32, value: i32) -> Option<CParameter> {
    use Strategy::{
        ZSTD_btlazy2, ZSTD_btopt, ZSTD_btultra, ZSTD_btultra2, ZSTD_dfast, ZSTD_fast, ZSTD_greedy, ZSTD_lazy,
        ZSTD_lazy2,
    };
    let strategies = [
        ZSTD_fast,
        ZSTD_dfast,
        ZSTD_greedy,
        ZSTD_lazy,
        ZSTD_lazy2,
        ZSTD_btlazy2,
        ZSTD_btopt,
        ZSTD_btultra,
        ZSTD_btultra2,
    ];
    let (number, is_on) = (value as u32, value != 0);
    Some(match key {
        100 => CParameter::CompressionLevel(value),
        101 => CParameter::WindowLog(number),
        102 => CParameter::HashLog(number),
        103 => CParameter::ChainLog(number),
        104 => CParameter::SearchLog(number),
        105 => CParameter::MinMatch(number),
        106 => CParameter::TargetLength(number),
        107 => CParameter::Strategy(*strategies.get((number as usize).wrapping_sub(1))?),
        160 => CParameter::EnableLongDistanceMatching(value == 1),
        161 => CParameter::LdmHashLog(number),
        162 => CParameter::LdmMinMatch(number),
        163 => CParameter::LdmBucketSizeLog(number),
        164 => CParameter::LdmHashRateLog(number),
        200 => CParameter::ContentSizeFlag(is_on),
        201 => CParameter::ChecksumFlag(is_on),
        202 => CParameter::DictIdFlag(is_on),
        _ => return None,
    })
}

impl<'h> Stream<'h> {
    fn borrow(&self) -> RefMut<'_, Context> {
        self.context.get().expect("it is made with a context").borrow_mut()
    }

    /// Runs `work`, which may make the context allocate. After an error, the frame in progress is dropped.
    fn run(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        activity: &str,
        work: impl FnOnce(&Vm<'h>, &mut Context) -> SafeResult,
    ) -> Res<'h, usize> {
        let result = work(vm, &mut this.get(vm).borrow());
        let bytes = match &mut *this.get(vm).borrow() {
            Context::Compressing(context) => {
                result.or_else(|_| context.reset(ResetDirective::SessionOnly)).map_or(0, |_| context.sizeof())
            }
            Context::Decompressing(context) => {
                result.or_else(|_| context.reset(ResetDirective::SessionOnly)).map_or(0, |_| context.sizeof())
            }
        };
        vm.recharge(&this.get(vm).context, bytes);
        checked(vm, activity, result)
    }
}

#[natives(METHODS)]
impl<'h> Stream<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, compresses: bool) -> Res<'h, Handle<'h, Self>> {
        let context = if compresses {
            CCtx::try_create().map(Context::Compressing)
        } else {
            DCtx::try_create().map(Context::Decompressing)
        };
        let (this, context) = (vm.instantiate::<Self>(cls, 0)?, context.ok_or(tenure_gc::OutOfMemory)?);
        vm.attach(this.get(vm), &this.get(vm).context, context.into(), CHUNK);
        Ok(this)
    }

    /// A key or a strategy that stands for nothing leaves the default.
    fn set_parameter(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: i32, value: i32) -> Res<'h, usize> {
        Self::run(vm, this, "set a parameter", |_, context| match context {
            Context::Compressing(context) => {
                compression_parameter(key, value).map_or(Ok(0), |setting| context.set_parameter(setting))
            }
            Context::Decompressing(context) => context.set_parameter(DParameter::WindowLogMax(value as u32)),
        })
    }

    fn load_dictionary(vm: &mut Vm<'h>, this: &Obj<'h, Self>, content: BytesLike<'_, 'h>) -> Res<'h, usize> {
        vm.reserve(content.get(vm).len())?;
        Self::run(vm, this, "load Zstandard dictionary", |vm, context| match context {
            Context::Compressing(context) => context.load_dictionary(content.get(vm)),
            Context::Decompressing(context) => context.load_dictionary(content.get(vm)),
        })
    }

    /// Says how long the next frame will be, or with a negative size that this is not known.
    fn pledge(vm: &mut Vm<'h>, this: &Obj<'h, Self>, size: i64) -> Res<'h, usize> {
        Self::run(vm, this, "set pledged uncompressed content size", |_, context| match context {
            Context::Compressing(context) => context.set_pledged_src_size(size.try_into().ok()),
            Context::Decompressing(_) => Ok(0),
        })
    }

    /// What comes of `data`: up to `limit` bytes, how many of its own were used, and whether all is flushed or the
    /// frame has ended. When compressing, a `mode` of 1 ends a block, and one of 2 a frame.
    fn process(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        data: BytesLike<'_, 'h>,
        mode: i32,
        limit: i64,
    ) -> Res<'h, (Output, usize, bool)> {
        let compresses = matches!(*this.get(vm).borrow(), Context::Compressing(_));
        let (mut out, mut used, limit) = (Vec::new(), 0, usize::try_from(limit).unwrap_or(usize::MAX));
        loop {
            let (start, room) = (out.len(), CHUNK.min(limit - out.len()));
            vm.reserve(start + room).and_then(|()| vm.poll())?;
            out.resize(start + room, 0);
            let mut output = OutBuffer::around(&mut out[start..]);
            let activity = if compresses { "compress Zstandard data" } else { "decompress Zstandard data" };
            let pending = Self::run(vm, this, activity, |vm, context| {
                let mut input = InBuffer::around(data.get(vm).get(used..).unwrap_or_default());
                let end = [ZSTD_e_continue, ZSTD_e_flush, ZSTD_e_end][mode.clamp(0, 2) as usize];
                let result = match context {
                    Context::Compressing(context) => context.compress_stream2(&mut output, &mut input, end),
                    Context::Decompressing(context) => context.decompress_stream(&mut output, &mut input),
                };
                used += input.pos();
                result
            })?;
            let (written, is_fed) = (output.pos(), used >= data.get(vm).len());
            out.truncate(start + written);
            let is_done = if compresses {
                is_fed && (mode == 0 || pending == 0)
            } else {
                pending == 0 || is_fed && written < room
            };
            if is_done || out.len() == limit {
                return Ok((Output(out), used, pending == 0));
            }
        }
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The size of the whole frame that the bytes start with.
    fn get_frame_size(vm: &mut Vm<'h>, #[kw] frame_buffer: BytesLike<'_, 'h>) -> Res<'h, usize> {
        let size = zstd_safe::find_frame_compressed_size(frame_buffer.get(vm));
        checked(vm, "find the size of a frame; ensure that the bytes hold a complete frame", size)
    }

    /// The decompressed size of a frame, if its header has that, and the id of its dictionary.
    fn get_frame_info(vm: &mut Vm<'h>, #[kw] frame_buffer: BytesLike<'_, 'h>) -> Res<'h, (Option<u64>, u32)> {
        let id = zstd_safe::get_dict_id_from_frame(frame_buffer.get(vm)).map_or(0, u32::from);
        let size = zstd_safe::get_frame_content_size(frame_buffer.get(vm));
        size.map(|size| (size, id))
            .map_err(|_| ERROR.raise(vm, "the bytes do not start with the whole header of a frame"))
    }

    fn dictionary_id(vm: &Vm<'h>, content: BytesLike<'_, 'h>) -> u32 {
        zstd_safe::get_dict_id_from_dict(content.get(vm)).map_or(0, u32::from)
    }

    /// A dictionary for data like the samples, which lie end to end.
    fn train_dict(
        vm: &mut Vm<'h>,
        samples: BytesLike<'_, 'h>,
        sizes: &Obj<'h, Tuple<'h>>,
        dict_size: i64,
    ) -> Res<'h, Output> {
        let sizes = vm
            .collect(sizes)?
            .iter()
            .map(|size| vm.to_i64(size).map(|size| size as usize))
            .collect::<Res<'h, Vec<_>>>()?;
        let capacity @ 1.. = usize::try_from(dict_size).unwrap_or(0) else {
            return Err(vm.value_error("dict_size argument should be positive number."));
        };
        vm.reserve(capacity)?;
        if sizes.iter().try_fold(0, |sum: usize, &size| sum.checked_add(size)) != Some(samples.get(vm).len()) {
            return Err(vm.value_error("The samples size tuple doesn't match the concatenation's size."));
        }
        let mut content = Vec::with_capacity(capacity);
        let trained = zstd_safe::train_from_buffer(&mut content, samples.get(vm), &sizes);
        checked(vm, "train the Zstandard dictionary", trained).map(|_| Output(content))
    }
}
