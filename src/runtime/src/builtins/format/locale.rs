//! The conventions of the C library's current locale.
#![expect(unsafe_code, reason = "the locale belongs to the C library")]

use std::ffi::{CStr, c_char};

use super::number::Punctuation;

/// The part of the locale's conventions that `select` picks.
pub fn convention<T>(select: impl FnOnce(&libc::lconv) -> T) -> T {
    // SAFETY: the result is never null, and lasts until the next call of this or of `setlocale`.
    select(unsafe { &*libc::localeconv() })
}

/// One of its texts.
pub fn convention_text(select: fn(&libc::lconv) -> *mut c_char) -> Vec<u8> {
    // SAFETY: each pointer of an `lconv` is to a C string.
    convention(|all| unsafe { CStr::from_ptr(select(all)) }.to_bytes().into())
}

/// How the `n` format writes numbers.
pub(super) fn punctuation() -> Punctuation {
    let text = |select| String::from_utf8_lossy(&convention_text(select)).into_owned();
    let (point, separator) = (text(|all| all.decimal_point), text(|all| all.thousands_sep));
    // The last size repeats, unless it is this.
    let size = |size: u8| if size >= c_char::MAX as u8 { usize::MAX } else { size.into() };
    Punctuation { point, separator, sizes: convention_text(|all| all.grouping).into_iter().map(size).collect() }
}
