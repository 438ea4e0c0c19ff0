//! Machine values in buffers, as `memoryview`, `array` and `struct` name them by letters.

use num_traits::ToPrimitive;
use tenure_gc::Value;

use crate::builtins::bytes::Bytes;
use crate::builtins::int;
use crate::object::as_i64;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Bool,
    /// A `bytes` of length one.
    Byte,
    /// A `str` of length one.
    Char,
}

#[derive(Clone, Copy)]
pub struct Scalar {
    pub kind: Kind,
    pub size: usize,
    pub is_big_endian: bool,
}

impl Scalar {
    pub const BYTE: Self = Self { kind: Kind::Unsigned, size: 1, is_big_endian: false };

    /// What a letter means on this machine.
    #[inline(always)]
    pub fn native(code: u8) -> Option<Self> {
        static MEANINGS: [Option<Scalar>; 256] = {
            let (mut meanings, mut code) = ([None; 256], 0);
            while code < meanings.len() {
                meanings[code] = Scalar::meaning(code as u8);
                code += 1;
            }
            meanings
        };
        MEANINGS[usize::from(code)]
    }

    const fn meaning(code: u8) -> Option<Self> {
        let sign = if code.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        let (kind, size) = match code {
            b'b' | b'B' => (sign, 1),
            b'h' | b'H' => (sign, 2),
            b'i' | b'I' => (sign, 4),
            b'l' | b'L' | b'q' | b'Q' | b'n' | b'N' | b'P' => (sign, 8),
            b'e' => (Kind::Float, 2),
            b'f' => (Kind::Float, 4),
            b'd' => (Kind::Float, 8),
            b'?' => (Kind::Bool, 1),
            b'c' => (Kind::Byte, 1),
            b'u' | b'w' => (Kind::Char, 4),
            _ => return None,
        };
        Some(Self { kind, size, is_big_endian: cfg!(target_endian = "big") })
    }

    /// The least and the greatest integer.
    pub fn range(self) -> (i128, i128) {
        let count = 1 << (self.size * 8);
        if self.kind == Kind::Signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// The bits at the start of `bytes`, extended as the sign asks; `None` if there are too few.
    #[inline(always)]
    fn bits(self, bytes: &[u8]) -> Option<u64> {
        let little = match self.size {
            8 => u64::from_le_bytes(*bytes.first_chunk()?),
            4 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
            2 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
            _ => (*bytes.first()?).into(),
        };
        let unused = 64 - self.size * 8;
        let raised = if self.is_big_endian { little.swap_bytes() } else { little << unused };
        Some(if self.kind == Kind::Signed { (raised as i64 >> unused) as u64 } else { raised >> unused })
    }

    /// The number at the start of `bytes`, if there is one and it has an immediate.
    #[inline(always)]
    pub fn read_immediate<'a, 'h>(self, vm: &'a Vm<'h>, bytes: &[u8]) -> Option<Ref<'a, 'h>> {
        let bits = self.bits(bytes)?;
        let value = match (self.kind, self.size) {
            (Kind::Signed, _) => Value::int(bits as i64),
            (Kind::Unsigned, _) => Value::int(bits.try_into().ok()?),
            (Kind::Float, 8) => Value::float(f64::from_bits(bits)),
            (Kind::Float, 4) => Value::float(f32::from_bits(bits as u32).into()),
            _ => None,
        };
        Some(vm.peek(Handle::immediate(value?)?))
    }

    /// The value at the start of `bytes`.
    #[inline]
    pub fn read<'h>(self, vm: &Vm<'h>, bytes: &[u8]) -> Res<'h> {
        self.read_immediate(vm, bytes).map_or_else(|| self.read_any(vm, bytes), |value| Ok(value.root(vm)))
    }

    #[inline(never)]
    fn read_any<'h>(self, vm: &Vm<'h>, bytes: &[u8]) -> Res<'h> {
        let bits = self.bits(bytes).expect("the caller has a whole value");
        match (self.kind, self.size) {
            (Kind::Signed, _) => vm.new_int(bits as i64),
            (Kind::Unsigned, _) => bits.into_obj(vm),
            (Kind::Float, 2) => vm.new_float(from_half(bits)),
            (Kind::Float, 4) => vm.new_float(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => vm.new_float(f64::from_bits(bits)),
            (Kind::Bool, _) => Ok(Handle::bool(bits != 0)),
            (Kind::Byte, _) => vm.new_bytes(&[bits as u8]).into_obj(vm),
            (Kind::Char, _) => match CodePoint::from_u32(bits as u32) {
                Some(point) => vm.new_char(point).into_obj(vm),
                None => Err(vm.value_error(format!("character U+{bits:x} is not in range [U+0000; U+10ffff]"))),
            },
        }
    }

    #[inline(always)]
    fn in_order(self, bits: u64) -> [u8; 8] {
        if self.is_big_endian { (bits << (64 - self.size * 8)).to_be_bytes() } else { bits.to_le_bytes() }
    }

    /// As [`pack`](Self::pack), if `value` is an immediate that fits exactly.
    #[inline(always)]
    pub fn pack_immediate(self, value: Ref<'_, '_>) -> Option<[u8; 8]> {
        let unused = 64 - self.size * 8;
        Some(self.in_order(match (self.kind, self.size) {
            (Kind::Signed, _) => value.as_int().filter(|&n| n << unused >> unused == n)? as u64,
            (Kind::Unsigned, _) => u64::try_from(value.as_int()?).ok().filter(|&n| n << unused >> unused == n)?,
            (Kind::Float, 8) => value.value().as_float()?.to_bits(),
            _ => return None,
        }))
    }

    /// The bytes of `value`, in the first `size` places; `None` if it does not fit. A float too large
    /// for single precision becomes infinite.
    #[inline]
    pub fn pack<'h>(self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Option<[u8; 8]>> {
        self.pack_immediate(value.peek(vm)).map_or_else(|| self.pack_any(vm, value), |bytes| Ok(Some(bytes)))
    }

    #[inline(never)]
    fn pack_any<'h>(self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Option<[u8; 8]>> {
        let bits = match (self.kind, self.size) {
            (Kind::Signed | Kind::Unsigned, _) => {
                let (index, (least, most)) = (vm.index(value)?, self.range());
                let n = as_i64(index.peek(vm)).map(i128::from).or_else(|| int::big(vm, &index).to_i128());
                n.filter(|n| (least..=most).contains(n)).map(|n| n as u64)
            }
            (Kind::Float, 2) => to_half(vm.to_f64(value)?),
            (Kind::Float, 4) => Some((vm.to_f64(value)? as f32).to_bits().into()),
            (Kind::Float, _) => Some(vm.to_f64(value)?.to_bits()),
            (Kind::Bool, _) => Some(vm.is_true(value)?.into()),
            (Kind::Byte, _) => {
                value.view::<Bytes>(vm).filter(|byte| byte.bytes().len() == 1).map(|byte| byte.bytes()[0].into())
            }
            (Kind::Char, _) => value
                .view::<Str>(vm)
                .filter(|text| text.len() == 1)
                .and_then(|text| text.char_at(0))
                .map(|point| point.to_u32().into()),
        };
        Ok(bits.map(|bits| self.in_order(bits)))
    }
}

fn from_half(bits: u64) -> f64 {
    let magnitude = match ((bits >> 10 & 0x1F) as i32, (bits & 0x3FF) as f64) {
        (0x1F, 0.0) => f64::INFINITY,
        (0x1F, _) => f64::NAN,
        (0, fraction) => libm::scalbn(fraction, -24),
        (exponent, fraction) => libm::scalbn(fraction + 1024.0, exponent - 25),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

fn to_half(x: f64) -> Option<u64> {
    let magnitude = if x.is_finite() {
        let exponent = libm::ilogb(x).max(-14);
        // The leading one, or a carry out of the fraction, adds to the exponent's field.
        let bits = (((exponent + 14) as u64) << 10) + libm::scalbn(x.abs(), 10 - exponent).round_ties_even() as u64;
        (bits < 0x7C00).then_some(bits)?
    } else {
        0x7C00 | u64::from(x.is_nan()) << 9
    };
    Some(u64::from(x.is_sign_negative()) << 15 | magnitude)
}
