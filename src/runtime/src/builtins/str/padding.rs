//! Padding, for `str`, `bytes` and `bytearray`.

use smallvec::SmallVec;

use super::string_like::StringLike;
use crate::builtins::bytes::is_byte_string;
use crate::object::fill_with_copies;
use crate::prelude::*;

fn filler<'h>(vm: &Vm<'h>, this: &Obj<'h>, fill: Option<&Obj<'h>>, method: &str) -> Res<'h, SmallVec<[u8; 4]>> {
    let Some(fill) = fill else { return Ok(SmallVec::from_buf_and_len([b' '; 4], 1)) };
    let string = StringLike::of(vm, fill);
    let is_string = if this.is::<Str>() { fill.is::<Str>() } else { is_byte_string(vm, fill) };
    if is_string && string.len() == 1 {
        return Ok(string.bytes.into());
    }
    let actual = vm.type_name(fill);
    Err(vm.type_error(match (this.is::<Str>(), is_string) {
        (true, true) => "The fill character must be exactly one character long".into(),
        (true, false) => format!("The fill character must be a unicode character, not {actual}"),
        (false, true) => {
            format!(
                "{method}(): argument 2 must be a byte string of length 1, not a {actual} object of length {}",
                string.len()
            )
        }
        (false, false) => format!("{method}() argument 2 must be a byte string of length 1, not {actual}"),
    }))
}

/// Fills `this` to `width`. Of the units that are missing, `share` says how many go at the offset `at`.
fn pad<'h>(
    vm: &mut Vm<'h>,
    this: &Obj<'h>,
    width: i64,
    fill: &[u8],
    at: usize,
    share: impl Fn(usize) -> usize,
) -> Res<'h> {
    let (size, missing) = vm.reserve_measured(|vm| {
        let string = StringLike::of(vm, this);
        let missing = (width.max(0) as usize).saturating_sub(string.len());
        (missing.saturating_mul(fill.len()).saturating_add(string.bytes.len()), missing)
    })?;
    let string = StringLike::of(vm, this);
    if missing == 0 {
        return string.whole(vm);
    }
    let (head, tail) = string.bytes.split_at(at.min(string.bytes.len()));
    string.assemble(vm, size, string.len() + missing, |mut room| {
        room.put(head);
        fill_with_copies(room.take(share(missing) * fill.len()), fill);
        room.put(tail);
        fill_with_copies(room.0, fill);
    })
}

pub struct Padding;

#[natives(METHODS)]
impl<'h> Padding {
    fn ljust(vm: &mut Vm<'h>, this: &Obj<'h>, width: i64, fillchar: Option<&Obj<'h>>) -> Res<'h> {
        pad(vm, this, width, &filler(vm, this, fillchar, "ljust")?, 0, |_| 0)
    }

    fn rjust(vm: &mut Vm<'h>, this: &Obj<'h>, width: i64, fillchar: Option<&Obj<'h>>) -> Res<'h> {
        pad(vm, this, width, &filler(vm, this, fillchar, "rjust")?, 0, |missing| missing)
    }

    fn center(vm: &mut Vm<'h>, this: &Obj<'h>, width: i64, fillchar: Option<&Obj<'h>>) -> Res<'h> {
        pad(vm, this, width, &filler(vm, this, fillchar, "center")?, 0, |missing| {
            missing / 2 + (missing & width as usize & 1)
        })
    }

    /// A copy filled to `width` with zeros, which follow any sign.
    fn zfill(vm: &mut Vm<'h>, this: &Obj<'h>, width: i64) -> Res<'h> {
        let has_sign = matches!(StringLike::of(vm, this).bytes, [b'+' | b'-', ..]);
        pad(vm, this, width, b"0", has_sign.into(), |missing| missing)
    }

    /// A copy with spaces for each tab, up to the next multiple of `tabsize` columns.
    fn expandtabs(
        vm: &mut Vm<'h>,
        this: &Obj<'h>,
        #[kw]
        #[default = "8"]
        tabsize: Option<i32>,
    ) -> Res<'h> {
        let size = tabsize.unwrap_or(8).max(0) as usize;
        vm.reserve(memchr::memchr_iter(b'\t', StringLike::of(vm, this).bytes).count().saturating_mul(size))?;
        let (string, mut out, mut column) = (StringLike::of(vm, this), Vec::new(), 0);
        for &byte in string.bytes {
            if byte == b'\t' {
                out.resize(out.len() + if size == 0 { 0 } else { size - column % size }, b' ');
            } else {
                out.push(byte);
            }
            column = match byte {
                b'\t' | b'\n' | b'\r' => 0,
                0x80..0xC0 if string.text.is_some() => column,
                _ => column + 1,
            };
        }
        string.build(vm, &out)
    }
}
