//! Sets of bytes, and scanning for their members.

use std::ops::{BitAnd, BitOr, Not};

/// Up to three bytes, which `memchr` can look for.
#[derive(Clone, Copy)]
pub struct Few {
    bytes: [u8; 3],
    count: u8,
}

impl Few {
    #[inline]
    pub fn find(self, haystack: &[u8]) -> Option<usize> {
        let [a, b, c] = self.bytes;
        match self.count {
            0 => None,
            1 => memchr::memchr(a, haystack),
            2 => memchr::memchr2(a, b, haystack),
            _ => memchr::memchr3(a, b, c, haystack),
        }
    }

    #[inline]
    pub fn find_last(self, haystack: &[u8]) -> Option<usize> {
        let [a, b, c] = self.bytes;
        match self.count {
            0 => None,
            1 => memchr::memrchr(a, haystack),
            2 => memchr::memrchr2(a, b, haystack),
            _ => memchr::memrchr3(a, b, c, haystack),
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub const ALL: Self = Self([u64::MAX; 4]);
    pub const NOT_ASCII: Self = Self([0, 0, u64::MAX, u64::MAX]);
    /// Those that start a character of more than one byte in UTF-8.
    pub const LEADING: Self = Self([0, 0, 0, u64::MAX]);

    pub fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::default();
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte >> 6)] |= 1 << (byte & 63));
        set
    }

    #[inline(always)]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    pub fn len(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..4_u8).flat_map(move |index| {
            let nonzero = |word: u64| Some(word).filter(|&word| word != 0);
            let words =
                std::iter::successors(nonzero(self.0[usize::from(index)]), move |word| nonzero(word & (word - 1)));
            words.map(move |word| index * 64 + word.trailing_zeros() as u8)
        })
    }

    pub fn as_few(self) -> Option<Few> {
        let mut few = Few { bytes: [0; 3], count: u8::try_from(self.len()).ok().filter(|&count| count <= 3)? };
        few.bytes.iter_mut().zip(self.iter()).for_each(|(place, byte)| *place = byte);
        Some(few)
    }
}

impl BitOr for ByteSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        !(!self | !other)
    }
}

impl Not for ByteSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}
