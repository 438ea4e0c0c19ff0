//! One word: an immediate, or a pointer to an object.

use crate::Object;

/// A tagged word.
///
/// | Low bits | Meaning |
/// | --- | --- |
/// | `xx1` | a 63-bit integer |
/// | `010` | a float of ordinary magnitude |
/// | `110` | empty, none, false or true |
/// | `000` | a pointer to an object |
/// | `100` | a pointer to a root slot; found only inside a [`Handle`](crate::Handle) |
///
/// A `Value` keeps nothing alive, and safe code cannot follow one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Value(u64);

/// Floats tag themselves (Melançon, Feeley and Serrano, "Float Self-Tagging"): after this offset,
/// three exponent bits read `010` for zero, for infinity and for magnitudes of 2^-63 to 2^65.
const FLOAT_OFFSET: u64 = 5 << 58;

impl Value {
    /// The content of a slot that holds nothing.
    pub const EMPTY: Self = Self(0b00_110);
    /// The null value.
    pub const NONE: Self = Self(0b01_110);
    /// False.
    pub const FALSE: Self = Self(0b10_110);
    /// True.
    pub const TRUE: Self = Self(0b11_110);

    /// The immediate for `n`, if it fits in 63 bits.
    #[inline(always)]
    pub const fn int(n: i64) -> Option<Self> {
        match n.checked_add(n) {
            Some(doubled) => Some(Self(doubled as u64 | 1)),
            None => None,
        }
    }

    /// The immediate for the low 63 bits of `n`.
    #[inline(always)]
    pub const fn wrapping_int(n: i64) -> Self {
        Self((n as u64) << 1 | 1)
    }

    /// The immediate for `x`, if it has one. A NaN has none, so that each keeps an identity.
    #[inline(always)]
    pub const fn float(x: f64) -> Option<Self> {
        let bits = x.to_bits().wrapping_add(FLOAT_OFFSET).rotate_left(5);
        if bits & 7 == 2 && !x.is_nan() { Some(Self(bits)) } else { None }
    }

    /// The immediate for `b`.
    #[inline(always)]
    pub const fn bool(b: bool) -> Self {
        Self(Self::FALSE.0 | (b as u64) << 3)
    }

    /// The integer, if this is an immediate one.
    #[inline(always)]
    pub const fn as_int(self) -> Option<i64> {
        if self.0 & 1 == 1 { Some(self.0 as i64 >> 1) } else { None }
    }

    /// The float, if this is an immediate one.
    #[inline(always)]
    pub const fn as_float(self) -> Option<f64> {
        if self.0 & 7 == 2 { Some(f64::from_bits(self.0.rotate_right(5).wrapping_sub(FLOAT_OFFSET))) } else { None }
    }

    /// The boolean, if this is one.
    #[inline(always)]
    pub const fn as_bool(self) -> Option<bool> {
        if self.0 | 8 == Self::TRUE.0 { Some(self.0 == Self::TRUE.0) } else { None }
    }

    /// Whether this points to an object.
    #[inline(always)]
    pub const fn is_object(self) -> bool {
        self.0 & 7 == 0
    }

    /// Whether any of `slots` points to an object.
    #[inline]
    pub(crate) fn any_is_object(slots: &[std::cell::Cell<Self>]) -> bool {
        // Only a tag of zero borrows. With no branch inside a stretch, the compiler can test several at once.
        let borrows = |found: u64, slot: &std::cell::Cell<Self>| found | (slot.get().0 & 7).wrapping_sub(1);
        slots.chunks(64).any(|stretch| stretch.iter().fold(0, borrows) > 7)
    }

    /// The object pointed to, if any.
    ///
    /// # Safety
    /// The result must not be used after the object has died or moved.
    #[inline(always)]
    pub unsafe fn object(self) -> Option<Object> {
        // SAFETY: the caller vouches for the object, and no value is zero. The hint saves a test for null.
        unsafe {
            std::hint::assert_unchecked(self.0 != 0);
            self.is_object().then(|| Object::at(self.0 as *mut u8))
        }
    }

    /// The word itself.
    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// The inverse of [`bits`](Self::bits).
    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::Value;

    #[test]
    fn integers_fill_63_bits() {
        for n in [0, -1, (1 << 62) - 1, -(1 << 62)] {
            assert_eq!(Value::int(n).and_then(Value::as_int), Some(n));
        }
        assert_eq!(Value::int(1 << 62), None);
        assert_eq!(Value::int(-(1 << 62) - 1), None);
    }

    #[test]
    fn ordinary_floats_keep_every_bit() {
        for x in [0.0, -0.0, 0.1, -2.5, 1e-18, 1e19, f64::INFINITY] {
            assert_eq!(Value::float(x).and_then(Value::as_float).map(f64::to_bits), Some(x.to_bits()));
        }
        for x in [f64::NAN, 1e100, 1e-100] {
            assert_eq!(Value::float(x), None);
        }
    }
}
