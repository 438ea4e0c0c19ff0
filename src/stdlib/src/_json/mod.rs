//! `_json`: the inner loops of `json`.

mod decode;
mod encode;
mod scalars;

use crate::support::keys::RecentKeys;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_json", initialize).state::<RecentKeys>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&decode::SCANNER, &encode::ENCODER])?;
    module.get(vm).add(vm, "make_scanner", vm.class(&decode::SCANNER))?;
    module.get(vm).add(vm, "make_encoder", vm.class(&encode::ENCODER))?;
    [decode::FUNCTIONS, encode::FUNCTIONS].into_iter().try_for_each(|defs| module.get(vm).add_functions(vm, defs))
}

/// The letters that may follow a backslash, and what each stands for.
const ESCAPES: [&[u8; 8]; 2] = [b"\"\\bfnrt/", b"\"\\\x08\x0C\n\r\t/"];

/// The offset of the first quote, backslash or control character, or if `is_ascii` of any byte past `~`; or else the
/// length. It looks at eight bytes at a time.
#[inline(always)]
fn plain_length(bytes: &[u8], is_ascii: bool) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    // A carry can spoil only the bytes after the first that is found.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let mut at = 0;
    while let Some(&chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(chunk);
        let high = if is_ascii { word | word.wrapping_add(ONES) } else { 0 };
        let found = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\') | high) & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    let is_special = |&byte: &u8| byte < b' ' || byte == b'"' || byte == b'\\' || is_ascii && byte > b'~';
    bytes[at..].iter().position(is_special).map_or(bytes.len(), |more| at + more)
}
