//! `_struct`: values to and from packed bytes.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::support::Failure;
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::builtins::buffer::scalar::{Kind, Scalar};
use tenure_runtime::builtins::bytes::{Bytes, is_byte_string};
use tenure_runtime::builtins::str::string_like::{Room, StringLike};
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::{FromArg, Module, Site};
use tenure_runtime::prelude::*;

pub static STRUCT: TypeSpec = TypeSpec::new::<Struct>("_struct.Struct")
    .doc("A format, with the functions of the module as methods.")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS, &PACKING]);

const ERROR: Failure = Failure { module: "_struct", name: "error" };

pub static MODULE: NativeModule = NativeModule::new("_struct", initialize).types(&[&STRUCT]).state::<Recent>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    ERROR.define(vm, module, Builtin::Exception, "struct")?;
    module.get(vm).add_types(vm, &[&STRUCT])?;
    [FUNCTIONS, PACKING].into_iter().try_for_each(|defs| module.get(vm).add_functions(vm, defs))
}

layout! {
    /// A `struct.Struct`. It shares the [`Recent`] formats with the functions.
    pub struct Struct<'h> { refs: { text } }
}

/// A letter of a format, with its count.
struct Run {
    code: u8,
    count: usize,
    offset: usize,
    scalar: Scalar,
}

/// The short formats that were parsed last, by their hashes.
struct Recent;

impl Recent {
    const PLACES: usize = 64;
    const LONGEST_TEXT: usize = 64;
}

impl ModuleState for Recent {
    type Data<'h> = Vec<Option<(Handle<'h>, Rc<Plan>)>>;
}

struct Format(Rc<Plan>);

impl std::ops::Deref for Format {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.0
    }
}

#[derive(Default)]
struct Plan {
    runs: Vec<Run>,
    size: usize,
    values: usize,
}

/// The text of a format, or a `Struct`.
impl<'h> FromArg<'_, 'h> for Format {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        let text = match arg.view::<Struct>(vm) {
            Some(owner) => owner
                .text()
                .filled()
                .ok_or_else(|| vm.error(Builtin::RuntimeError, "Struct object is not initialized"))?,
            None if arg.is::<Str>() || arg.is::<Bytes>() => arg.peek(vm),
            None => {
                return Err(vm.type_error(format!(
                    "Struct() argument 1 must be a str or bytes object, not {}",
                    vm.type_name(arg)
                )));
            }
        };
        let hash = text.view::<Str>().map_or_else(|| text.expect::<Bytes>().hash(), Str::hash);
        let (place, bytes) = (hash as usize % Recent::PLACES, StringLike::new(text).bytes);
        if let Some(Some((known, plan))) = vm.state::<Recent>().get(place)
            && (known.same(text) || StringLike::of(vm, known).bytes == bytes)
        {
            return Ok(Self(plan.clone()));
        }
        let is_kept = bytes.len() <= Recent::LONGEST_TEXT && !vm.type_of(text).is_heap_type();
        let text = text.root(vm);
        vm.reserve(StringLike::of(vm, &text).bytes.len() * size_of::<Run>())?;
        let plan =
            Rc::new(Plan::parse(StringLike::of(vm, &text).bytes).map_err(|complaint| ERROR.raise(vm, complaint))?);
        if is_kept {
            let recent = vm.state_mut::<Recent>();
            recent.resize(Recent::PLACES, None);
            recent[place] = Some((text, plan.clone()));
        }
        Ok(Self(plan))
    }
}

impl Plan {
    fn parse(text: &[u8]) -> Result<Self, &'static str> {
        const TOO_LONG: &str = "total struct size too long";
        let (order, text) = match text {
            [order @ (b'@' | b'=' | b'<' | b'>' | b'!'), rest @ ..] => (*order, rest),
            _ => (b'@', text),
        };
        let (mut format, mut count) = (Self::default(), None::<usize>);
        for &code in text {
            let letter = match code {
                b'0'..=b'9' => {
                    let longer =
                        count.unwrap_or(0).checked_mul(10).and_then(|count| count.checked_add((code - b'0').into()));
                    count = Some(longer.ok_or(TOO_LONG)?);
                    continue;
                }
                b' ' | b'\t'..=b'\r' if count.is_none() => continue,
                0 => return Err("embedded null character"),
                b'x' | b's' | b'p' => b'B',
                b'F' | b'D' => code.to_ascii_lowercase(),
                b'l' | b'L' if order != b'@' => code - (b'l' - b'i'),
                b'n' | b'N' | b'P' if order != b'@' => 0,
                _ => code,
            };
            let mut scalar =
                Scalar::native(letter).filter(|scalar| scalar.kind != Kind::Char).ok_or("bad char in struct format")?;
            scalar.is_big_endian = matches!(order, b'>' | b'!') || order != b'<' && scalar.is_big_endian;
            let offset = if order == b'@' { format.size.next_multiple_of(scalar.size) } else { format.size };
            let run = Run { code, count: count.take().unwrap_or(1), offset, scalar };
            let end = run.count.checked_mul(run.step()).and_then(|size| size.checked_add(offset));
            format.size = end.filter(|&end| end <= isize::MAX as usize).ok_or(TOO_LONG)?;
            format.values += run.values();
            format.runs.push(run);
        }
        count.map_or(Ok(format), |_| Err("repeat count given without format specifier"))
    }

    /// Visits each value's run and offset.
    #[inline(always)]
    fn each_place<E>(&self, mut visit: impl FnMut(&Run, usize) -> Result<(), E>) -> Result<(), E> {
        self.runs
            .iter()
            .try_for_each(|run| (0..run.values()).try_for_each(|index| visit(run, run.offset + index * run.step())))
    }

    fn pack<'h>(&self, vm: &mut Vm<'h>, values: &[Obj<'h>], function: &str) -> Res<'h, Vec<u8>> {
        if values.len() != self.values {
            return Err(ERROR
                .raise(vm, format!("{function} expected {} items for packing (got {})", self.values, values.len())));
        }
        vm.reserve(self.size)?;
        let (mut out, mut values) = (vec![0; self.size], values.iter());
        self.each_place(|run, offset| {
            let (value, out) = (values.next().expect("they have been counted"), &mut out[offset..]);
            match run.scalar.pack_immediate(value.peek(vm)).filter(|_| run.is_scalar()) {
                Some(bytes) => Room(out).put(&bytes[..run.scalar.size]),
                None => run.pack(vm, value, out)?,
            }
            Ok::<_, Raised<'h>>(())
        })?;
        Ok(out)
    }

    /// Makes room for unpacking so many `records`: each value and each record has a handle, a root and a field.
    fn reserve_values<'h>(&self, vm: &mut Vm<'h>, records: usize) -> Res<'h, ()> {
        vm.reserve((self.values + 1).saturating_mul(records).saturating_mul(3 * size_of::<usize>()))
    }

    /// The values in `bytes`, of which there are enough.
    fn unpack<'h>(&self, vm: &Vm<'h>, bytes: &[u8]) -> Res<'h> {
        let mut values = SmallVec::<[_; 8]>::with_capacity(self.values);
        self.each_place(|run, offset| {
            let value =
                if run.is_scalar() { run.scalar.read(vm, &bytes[offset..]) } else { run.unpack(vm, &bytes[offset..]) };
            value.map(|value| values.push(value))
        })?;
        vm.new_tuple(&values).map(Handle::erase)
    }

    /// Where in `length` bytes the data starts, for an `offset` from either end.
    fn locate(&self, offset: i64, length: usize, function: &str, verb: &str) -> Result<usize, String> {
        let (size, start) = (self.size, if offset < 0 { offset + length as i64 } else { offset } as usize);
        if offset < 0 && offset.unsigned_abs() < size as u64 {
            Err(format!(
                "{} to {verb} {size} bytes at offset {offset}",
                if verb == "pack" { "no space" } else { "not enough data" }
            ))
        } else if offset < -(length as i64) {
            Err(format!("offset {offset} out of range for {length}-byte buffer"))
        } else if start + size > length {
            Err(format!(
                "{function} requires a buffer of at least {} bytes for {verb}ing {size} bytes at offset {start} \
                 (actual buffer size is {length})",
                start + size
            ))
        } else {
            Ok(start)
        }
    }
}

impl Run {
    /// Whether each value is one machine value.
    fn is_scalar(&self) -> bool {
        !matches!(self.code, b's' | b'p' | b'F' | b'D')
    }

    fn values(&self) -> usize {
        match self.code {
            b'x' => 0,
            b's' | b'p' => 1,
            _ => self.count,
        }
    }

    fn step(&self) -> usize {
        self.scalar.size << u8::from(matches!(self.code, b'F' | b'D'))
    }

    fn pack<'h>(&self, vm: &mut Vm<'h>, value: &Obj<'h>, out: &mut [u8]) -> Res<'h, ()> {
        let code = char::from(self.code);
        match code {
            's' | 'p' if !is_byte_string(vm, value) => {
                Err(ERROR.raise(vm, format!("argument for '{code}' must be a bytes object")))
            }
            's' | 'p' => {
                let (bytes, (prefix, room)) = (
                    StringLike::of(vm, value).bytes,
                    out[..self.count].split_at_mut(self.count.min((code == 'p').into())),
                );
                let length = bytes.len().min(room.len());
                room[..length].copy_from_slice(&bytes[..length]);
                prefix.fill(length.min(255) as u8);
                Ok(())
            }
            'F' | 'D' => {
                let number = vm.call_method(vm.class(Builtin::Complex), "from_number", &[value]);
                let number = number.map_err(|_| ERROR.raise(vm, "required argument is not a complex"))?;
                ["real", "imag"].into_iter().zip(out.chunks_mut(self.scalar.size)).try_for_each(|(part, out)| {
                    vm.get_attr(&number, vm.name(part)).and_then(|part| self.pack_scalar(vm, &part, out))
                })
            }
            _ => self.pack_scalar(vm, value, out),
        }
    }

    fn pack_scalar<'h>(&self, vm: &mut Vm<'h>, value: &Obj<'h>, out: &mut [u8]) -> Res<'h, ()> {
        let (Scalar { kind, size, .. }, code) = (self.scalar, char::from(self.code));
        let mut overflows = false;
        if kind == Kind::Float {
            let x = vm.to_f64(value).map_err(|_| ERROR.raise(vm, "required argument is not a float"))?;
            overflows = size == 4 && x.is_finite() && (x as f32).is_infinite();
        } else if matches!(kind, Kind::Signed | Kind::Unsigned) && vm.slot(value, TypeSlot::Index).is_none() {
            return Err(ERROR.raise(vm, "required argument is not an integer"));
        }
        let (least, most) = self.scalar.range();
        let packed = self.scalar.pack(vm, value)?.filter(|_| !overflows).ok_or_else(|| match kind {
            Kind::Float => vm.error(Builtin::OverflowError, format!("float too large to pack with {code} format")),
            Kind::Byte => ERROR.raise(vm, "char format requires a bytes object of length 1"),
            _ => ERROR.raise(vm, format!("'{code}' format requires {least} <= number <= {most}")),
        })?;
        out[..size].copy_from_slice(&packed[..size]);
        Ok(())
    }

    fn unpack<'h>(&self, vm: &Vm<'h>, bytes: &[u8]) -> Res<'h> {
        let part = |bytes| {
            Ok::<_, Raised<'h>>(tenure_runtime::object::as_f64(self.scalar.read(vm, bytes)?.peek(vm)).unwrap_or(0.0))
        };
        match self.code {
            b'p' if self.count > 0 => {
                vm.new_bytes(&bytes[1..][..usize::from(bytes[0]).min(self.count - 1)]).into_obj(vm)
            }
            b's' | b'p' => vm.new_bytes(&bytes[..self.count]).into_obj(vm),
            b'F' | b'D' => vm.new_complex(part(bytes)?, part(&bytes[self.scalar.size..])?).into_obj(vm),
            _ => self.scalar.read(vm, bytes),
        }
    }
}

/// These are both functions, of a format, and methods.
#[natives(PACKING)]
impl<'h> Struct<'h> {
    fn pack(vm: &mut Vm<'h>, this: Format, values: &[Obj<'h>]) -> Res<'h, Handle<'h, Bytes<'h>>> {
        this.pack(vm, values, "pack").and_then(|bytes| vm.new_bytes(&bytes))
    }

    fn pack_into(vm: &mut Vm<'h>, this: Format, buffer: &Obj<'h>, offset: i64, values: &[Obj<'h>]) -> Res<'h, ()> {
        let bytes = this.pack(vm, values, "pack_into")?;
        let write = |out: &mut [u8]| {
            this.locate(offset, out.len(), "pack_into", "pack").map(|at| out[at..][..this.size].copy_from_slice(&bytes))
        };
        vm.with_buffer_mut(buffer, write)?.map_err(|complaint| ERROR.raise(vm, complaint))
    }

    fn unpack(vm: &mut Vm<'h>, this: Format, buffer: BytesLike<'_, 'h>) -> Res<'h> {
        this.reserve_values(vm, usize::from(this.size == buffer.get(vm).len()))?;
        if buffer.get(vm).len() != this.size {
            return Err(ERROR.raise(vm, format!("unpack requires a buffer of {} bytes", this.size)));
        }
        this.unpack(vm, buffer.get(vm))
    }

    fn unpack_from(
        vm: &mut Vm<'h>,
        this: Format,
        #[kw] buffer: BytesLike<'_, 'h>,
        #[default = "0"] offset: Option<i64>,
    ) -> Res<'h> {
        this.reserve_values(vm, usize::from(this.size <= buffer.get(vm).len()))?;
        let start = this.locate(offset.unwrap_or(0), buffer.get(vm).len(), "unpack_from", "unpack");
        let start = start.map_err(|complaint| ERROR.raise(vm, complaint))?;
        this.unpack(vm, &buffer.get(vm)[start..])
    }

    fn iter_unpack(vm: &mut Vm<'h>, this: Format, buffer: BytesLike<'_, 'h>) -> Res<'h> {
        if this.size == 0 {
            return Err(ERROR.raise(vm, "cannot iteratively unpack with a struct of length 0"));
        }
        this.reserve_values(vm, buffer.get(vm).len() / this.size)?;
        if !buffer.get(vm).len().is_multiple_of(this.size) {
            return Err(
                ERROR.raise(vm, format!("iterative unpacking requires a buffer of a multiple of {} bytes", this.size))
            );
        }
        let records =
            buffer.get(vm).chunks(this.size).map(|record| this.unpack(vm, record)).collect::<Res<'h, Vec<_>>>()?;
        vm.iter(&*records.into_obj(vm)?)
    }
}

#[natives(FUNCTIONS)]
impl<'h> Struct<'h> {
    fn calcsize(_vm: &Vm<'h>, format: Format) -> usize {
        format.size
    }

    fn _clearcache(vm: &mut Vm<'h>) {
        vm.state_mut::<Recent>().clear();
    }
}

#[natives(METHODS)]
impl<'h> Struct<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] format: &Obj<'h>) -> Res<'h, ()> {
        Format::from_arg(vm, format, &Site { function: "Struct", parameter: "format" })?;
        this.get(vm).text().set(vm, vm.new_str(&*String::from_utf8_lossy(StringLike::of(vm, format).bytes))?);
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let text = vm.repr_string(&this.get(vm).format(vm))?;
        Ok(format!("{}({text})", vm.type_of(this).name().expect::<Str>()))
    }

    #[getter]
    fn format(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.text().root(vm)
    }

    #[getter]
    fn size(_vm: &Vm<'h>, this: Format) -> usize {
        this.size
    }
}
