//! Padding, for `str`, `bytes` and `bytearray`.

use super::string_like::StringLike;
use crate::builtins::bytes::is_byte_string;
use crate::prelude::*;

fn filler<'h>(vm: &Vm<'h>, this: &Obj<'h>, fill: Option<&Obj<'h>>, method: &str) -> Res<'h, Vec<u8>> {
    let Some(fill) = fill else { return Ok(vec![b' ']) };
    let (string, actual) = (StringLike::of(vm, fill), vm.type_name(fill));
    let is_string = if this.is::<Str>() { fill.is::<Str>() } else { is_byte_string(vm, fill) };
    Err(vm.type_error(match (this.is::<Str>(), is_string) {
        (_, true) if string.len() == 1 => return Ok(string.bytes.to_vec()),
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
    let string = StringLike::of(vm, this);
    let missing = (width.max(0) as usize).saturating_sub(string.len());
    if missing == 0 {
        return string.whole(vm);
    }
    vm.reserve(missing.saturating_mul(fill.len()).saturating_add(string.bytes.len()))?;
    let string = StringLike::of(vm, this);
    let (head, tail) = string.bytes.split_at(at.min(string.bytes.len()));
    string.build(vm, &[head, &fill.repeat(share(missing)), tail, &fill.repeat(missing - share(missing))].concat())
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
