//! Hashes. Numbers and tuples hash as in CPython, which gives sets of them the same order.

pub use super::text_hash::{hash_bytes, hash_seed, ignore_hash_seed};
use super::{Int, WeakRef, as_f64};
use crate::builtins::bytes::Bytes;
use crate::builtins::set::Set;
use crate::prelude::*;

/// Numbers hash to their value modulo this prime.
pub const MODULUS: u64 = (1 << 61) - 1;
pub const INFINITY_HASH: i64 = 314_159;
pub const NONE_HASH: i64 = 0xFCA8_6420;
/// Hashing or comparing without the interpreter looks into so many tuples at most, since nothing can interrupt it.
pub(super) const QUICK_TUPLES: u32 = 64;
/// Nor does it hash a tuple of so many items.
const LONG_TUPLE: usize = 128;

#[inline(always)]
fn signed(magnitude: u64, is_negative: bool) -> i64 {
    if is_negative { (-(magnitude as i64)).min(if magnitude == 0 { 0 } else { -2 }) } else { magnitude as i64 }
}

#[inline(always)]
pub fn hash_i64(n: i64) -> i64 {
    if (n as u64) < MODULUS { n } else { signed(n.unsigned_abs() % MODULUS, n < 0) }
}

pub fn hash_big(int: &Int<'_>) -> i64 {
    let residue = int
        .digits()
        .rev()
        .fold(0, |high, digit| ((u128::from(high) << 64 | u128::from(digit)) % u128::from(MODULUS)) as u64);
    signed(residue, int.is_negative())
}

/// The hash of a float that is not a NaN.
pub fn hash_f64(x: f64) -> i64 {
    if x.is_infinite() {
        return signed(INFINITY_HASH as u64, x < 0.0);
    }
    let (mantissa, exponent, _) = num_traits::float::FloatCore::integer_decode(x);
    // 2^61 is 1 modulo the prime, so only the exponent's remainder matters.
    signed(((u128::from(mantissa) << exponent.rem_euclid(61)) % u128::from(MODULUS)) as u64, x < 0.0)
}

/// Combines the hashes of a tuple's items: one lane of xxHash.
pub struct TupleHasher {
    state: u64,
    length: u64,
}

impl Default for TupleHasher {
    fn default() -> Self {
        Self { state: Self::PRIMES[2], length: 0 }
    }
}

impl TupleHasher {
    const PRIMES: [u64; 3] = [11_400_714_785_074_694_791, 14_029_467_366_897_019_727, 2_870_177_450_012_600_261];

    #[inline]
    pub fn add(&mut self, hash: i64) {
        self.state = self
            .state
            .wrapping_add((hash as u64).wrapping_mul(Self::PRIMES[1]))
            .rotate_left(31)
            .wrapping_mul(Self::PRIMES[0]);
        self.length += 1;
    }

    #[inline]
    pub fn finish(self) -> i64 {
        match self.state.wrapping_add(self.length ^ Self::PRIMES[2] ^ 3_527_539) as i64 {
            -1 => 1_546_275_796,
            hash => hash,
        }
    }
}

impl<'h> Vm<'h> {
    /// What `object.__hash__` gives.
    #[inline]
    pub fn identity_hash(&self, value: impl AsValue<'h>) -> i64 {
        (self.identity(value) >> 3) as i64
    }

    /// The hash of `value`, if it takes no Python code to find.
    #[inline(always)]
    pub fn quick_hash(&self, value: Ref<'_, 'h>) -> Option<i64> {
        self.simple_hash(value).or_else(|| self.composite_hash(value))
    }

    #[inline(always)]
    fn simple_hash(&self, value: Ref<'_, 'h>) -> Option<i64> {
        if !value.value().is_object() {
            return value.as_int().map(hash_i64).or_else(|| value.as_bool().map(i64::from));
        }
        self.exact::<Str>(value).map(|text| text.hash().into())
    }

    #[inline(never)]
    fn composite_hash(&self, value: Ref<'_, 'h>) -> Option<i64> {
        match self.exact::<Tuple>(value).and_then(Tuple::known_hash) {
            Some(hash) => Some(hash),
            None if self.type_of(value).has(TypeFlags::HASHES_BY_IDENTITY) && !value.is_none() => {
                Some(self.identity_hash(value))
            }
            None => self.hash_by_content(value),
        }
    }

    #[inline(never)]
    fn hash_by_content(&self, value: Ref<'_, 'h>) -> Option<i64> {
        self.quick_hash_within(value, &mut { QUICK_TUPLES })
    }

    /// `value`, if it is a tuple whose class has not replaced `slot`.
    #[inline(always)]
    pub(super) fn tuple_with_own<'a>(&self, value: Ref<'a, 'h>, slot: TypeSlot) -> Option<&'a Tuple<'h>> {
        let (tuple, class) = (value.view()?, value.class_word().view::<Type>()?);
        (class.same(self.class(Builtin::Tuple)) || self.inherits_slot(class, slot, Builtin::Tuple)).then_some(tuple)
    }

    fn quick_hash_within(&self, value: Ref<'_, 'h>, tuples_left: &mut u32) -> Option<i64> {
        if let Some(tuple) = self.tuple_with_own(value, TypeSlot::Hash) {
            if tuple.len() >= LONG_TUPLE || tuple.known_hash().is_some() {
                return tuple.known_hash();
            }
            *tuples_left = tuples_left.checked_sub(1)?;
            let mut hasher = TupleHasher::default();
            for item in tuple.items().iter() {
                hasher.add(match self.simple_hash(item) {
                    Some(hash) => hash,
                    None => self.quick_hash_within(item, tuples_left)?,
                });
            }
            return Some(tuple.remember_hash(hasher));
        }
        if let Some(set) = value.view::<Set>().filter(|_| self.is_exact(value, Builtin::FrozenSet)) {
            return Some(set.hash.get()).filter(|&hash| hash != 0);
        }
        if let Some(text) = value.view::<Str>() {
            return self.inherits_slot(self.type_of(value), TypeSlot::Hash, Builtin::Str).then(|| text.hash().into());
        }
        if let Some(bytes) = self.exact::<Bytes>(value) {
            return Some(bytes.hash().into());
        }
        if let Some(reference) = self.exact::<WeakRef>(value) {
            return reference.is_hashed.get().then(|| reference.hash.get());
        }
        match as_f64(value) {
            _ if value.is_none() => Some(NONE_HASH),
            Some(x) if !value.value().is_object() => Some(hash_f64(x)),
            _ => self.type_of(value).has(TypeFlags::HASHES_BY_IDENTITY).then(|| self.identity_hash(value)),
        }
    }

    /// `hash(value)`.
    #[inline]
    pub fn hash(&mut self, value: &Obj<'h>) -> Res<'h, i64> {
        self.quick_hash(value.peek(self)).map_or_else(|| self.hash_by_slot(value), Ok)
    }

    fn hash_by_slot(&mut self, value: &Obj<'h>) -> Res<'h, i64> {
        self.check_stack(" while hashing an object")?;
        if self.is_unhashable(value) {
            return Err(self.type_error(format!("unhashable type: '{}'", self.type_name(value))));
        }
        let hash = self.try_unary(TypeSlot::Hash, value)?.unwrap_or(Handle::none());
        match (super::as_i64(hash.peek(self)), hash.view::<Int>(self)) {
            (Some(hash), _) => Ok(if hash == -1 { -2 } else { hash }),
            (_, Some(big)) => Ok(hash_big(big)),
            _ => Err(self.type_error("__hash__ method should return an integer")),
        }
    }

    fn is_unhashable(&self, value: &Obj<'h>) -> bool {
        self.is_switched_off(value, TypeSlot::Hash)
    }

    /// As [`hash`](Self::hash), with an error that says what `value` was to be, as in "dict key".
    #[inline]
    pub fn hash_as(&mut self, value: &Obj<'h>, role: &str) -> Res<'h, i64> {
        self.hash(value).map_err(|error| self.explain_hash_error(error, value, role))
    }

    #[cold]
    fn explain_hash_error(&mut self, error: Raised<'h>, value: &Obj<'h>, role: &str) -> Raised<'h> {
        let Some(Ok(cause)) =
            self.is_exact(error.exception(), Builtin::TypeError).then(|| self.to_string(error.exception()))
        else {
            return error;
        };
        let name = self.type_of(value).full_name(self);
        self.type_error(format!("cannot use '{name}' as a {role} ({cause})"))
    }
}
