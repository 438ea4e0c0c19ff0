//! Filters and their options, between dicts and liblzma's structures.
#![expect(unsafe_code, reason = "liblzma is C")]

use std::ptr::{null, null_mut};

use liblzma_sys::*;

use super::{ERROR, check};
use crate::support::descriptor::copy_of;
use crate::support::{Output, unsigned};
use tenure_runtime::prelude::*;

const MOST_FILTERS: usize = 4;
const BRANCH_FILTERS: std::ops::RangeInclusive<u64> = LZMA_FILTER_X86..=LZMA_FILTER_SPARC;

/// `lzma_options_delta`, which the crate lacks.
#[derive(Default)]
#[repr(C)]
pub struct Delta {
    by_bytes: u32,
    distance: u32,
    reserved: [u32; 4],
    reserved_pointers: [usize; 2],
}

pub enum Options {
    Lzma(lzma_options_lzma),
    Delta(Delta),
    Branch(lzma_options_bcj),
}

pub struct Filter {
    pub id: u64,
    pub options: Options,
}

fn entry<'h>(vm: &mut Vm<'h>, spec: &Obj<'h>, key: &str) -> Res<'h, Option<Handle<'h>>> {
    let value = vm.get_item(spec, vm.name(key));
    vm.catch(value, Builtin::KeyError)
}

/// Sets each of the `fields` that `spec` has an entry for. It may have no others but the `known`.
fn read_fields<'h>(
    vm: &mut Vm<'h>,
    spec: &Obj<'h>,
    kind: &str,
    known: usize,
    fields: &mut [(&str, &mut u32)],
) -> Res<'h, ()> {
    let complaint = |vm: &Vm<'h>| vm.value_error(format!("Invalid filter specifier for {kind} filter"));
    let mut count = known;
    for (name, field) in fields {
        if let Some(value) = entry(vm, spec, name)? {
            (**field, count) = (unsigned(vm, &value).map_err(|_| complaint(vm))?, count + 1);
        }
    }
    if vm.len(spec)? == count { Ok(()) } else { Err(complaint(vm)) }
}

impl Filter {
    /// An LZMA filter with the options of a preset.
    pub fn of_preset<'h>(vm: &mut Vm<'h>, id: u64, preset: u32) -> Res<'h, Self> {
        Self::preset_options(vm, preset).map(|options| Self { id, options: Options::Lzma(options) })
    }

    fn preset_options<'h>(vm: &mut Vm<'h>, preset: u32) -> Res<'h, lzma_options_lzma> {
        // SAFETY: zero is valid for each field, and the call only writes the options.
        let (failed, options) = unsafe {
            let mut options = std::mem::zeroed();
            (lzma_lzma_preset(&mut options, preset) != 0, options)
        };
        if failed {
            Err(ERROR.raise(vm, format!("Invalid or unsupported compression preset: {preset}")))
        } else {
            Ok(options)
        }
    }

    fn read<'h>(vm: &mut Vm<'h>, spec: &Obj<'h>) -> Res<'h, Self> {
        if vm.slot(spec, TypeSlot::GetItem).is_none() {
            return Err(vm.type_error("Filter specifier must be a dict or dict-like object"));
        }
        let id = entry(vm, spec, "id")?.ok_or_else(|| vm.value_error("Filter specifier must have an \"id\" entry"))?;
        let id = unsigned(vm, &id)?;
        let options = match id {
            LZMA_FILTER_LZMA1 | LZMA_FILTER_LZMA2 => {
                let preset = entry(vm, spec, "preset")?.map(|preset| unsigned(vm, &preset)).transpose()?;
                let mut it = Self::preset_options(vm, preset.unwrap_or(LZMA_PRESET_DEFAULT))?;
                #[rustfmt::skip]
                let fields = &mut [
                    ("dict_size", &mut it.dict_size), ("lc", &mut it.lc), ("lp", &mut it.lp), ("pb", &mut it.pb),
                    ("mode", &mut it.mode), ("nice_len", &mut it.nice_len), ("mf", &mut it.mf), ("depth", &mut it.depth),
                ];
                read_fields(vm, spec, "LZMA", 1 + usize::from(preset.is_some()), fields)?;
                Options::Lzma(it)
            }
            LZMA_FILTER_DELTA => {
                let mut distance = 1;
                read_fields(vm, spec, "delta", 1, &mut [("dist", &mut distance)])?;
                Options::Delta(Delta { distance, ..Delta::default() })
            }
            _ if BRANCH_FILTERS.contains(&id) => {
                let mut start_offset = 0;
                read_fields(vm, spec, "BCJ", 1, &mut [("start_offset", &mut start_offset)])?;
                Options::Branch(lzma_options_bcj { start_offset })
            }
            _ => return Err(vm.value_error(format!("Invalid filter ID: {id}"))),
        };
        Ok(Self { id, options })
    }

    pub fn read_chain<'h>(vm: &mut Vm<'h>, specs: &Obj<'h>) -> Res<'h, Vec<Self>> {
        if specs.is::<Dict>() {
            return Err(vm.type_error("filters must be a sequence of dicts"));
        }
        if vm.len(specs)? > MOST_FILTERS {
            return Err(ERROR.raise(vm, format!("Too many filters - liblzma supports a maximum of {MOST_FILTERS}")));
        }
        vm.collect(specs)?.iter().map(|spec| Self::read(vm, spec)).collect()
    }

    /// It points into `self`.
    pub fn raw(&self) -> lzma_filter {
        let options: *const std::ffi::c_void = match &self.options {
            Options::Lzma(options) => std::ptr::from_ref(options).cast(),
            Options::Delta(options) => std::ptr::from_ref(options).cast(),
            Options::Branch(options) => std::ptr::from_ref(options).cast(),
        };
        lzma_filter { id: self.id, options: options.cast_mut() }
    }

    /// The array that liblzma takes. It points into `chain`.
    pub fn raw_chain(chain: &[Self]) -> Vec<lzma_filter> {
        chain.iter().map(Self::raw).chain([lzma_filter { id: LZMA_VLI_UNKNOWN, options: null_mut() }]).collect()
    }
}

struct Properties;

#[natives(FUNCTIONS)]
impl<'h> Properties {
    /// The bytes that stand for a filter's options in a header.
    fn _encode_filter_properties(vm: &mut Vm<'h>, filter: &Obj<'h>) -> Res<'h, Output> {
        let (filter, mut size) = (Filter::read(vm, filter)?, 0);
        // SAFETY: the options are of the filter's kind.
        check(vm, unsafe { lzma_properties_size(&mut size, &filter.raw()) })?;
        let mut bytes = vec![0; size as usize];
        // SAFETY: likewise, and there is the room that it asked for.
        check(vm, unsafe { lzma_properties_encode(&filter.raw(), bytes.as_mut_ptr()) }).map(|_| Output(bytes))
    }

    /// The filter that such bytes stand for.
    fn _decode_filter_properties(
        vm: &mut Vm<'h>,
        filter_id: &Obj<'h>,
        encoded_props: &Obj<'h>,
    ) -> Res<'h, Handle<'h, Dict<'h>>> {
        let (id, bytes) = (unsigned(vm, filter_id)?, copy_of(vm, encoded_props)?);
        let mut filter = lzma_filter { id, options: null_mut() };
        // SAFETY: the length is that of the bytes.
        check(vm, unsafe { lzma_properties_decode(&mut filter, null(), bytes.as_ptr(), bytes.len()) })?;
        // SAFETY: the options are null, or of the filter's kind and from `malloc`.
        let fields = unsafe {
            let lzma = || &*filter.options.cast::<lzma_options_lzma>();
            let fields = match id {
                _ if filter.options.is_null() => vec![],
                LZMA_FILTER_LZMA1 => {
                    vec![("lc", lzma().lc), ("lp", lzma().lp), ("pb", lzma().pb), ("dict_size", lzma().dict_size)]
                }
                LZMA_FILTER_LZMA2 => vec![("dict_size", lzma().dict_size)],
                LZMA_FILTER_DELTA => vec![("dist", (*filter.options.cast::<Delta>()).distance)],
                _ if BRANCH_FILTERS.contains(&id) => {
                    vec![("start_offset", (*filter.options.cast::<lzma_options_bcj>()).start_offset)]
                }
                _ => vec![],
            };
            libc::free(filter.options);
            fields
        };
        let spec = vm.new_dict()?;
        let mut entries = [("id", id)].into_iter().chain(fields.into_iter().map(|(name, value)| (name, value.into())));
        entries.try_for_each(|(name, value)| spec.get(vm).set_name(vm, vm.name(name).get(vm), value.into_obj(vm)?))?;
        Ok(spec)
    }
}
