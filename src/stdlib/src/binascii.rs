//! `binascii`: binary data as ASCII, and back.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::support::{Failure, Output};
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::builtins::bytes;
use tenure_runtime::object::{FromArg, Module, Site};
use tenure_runtime::prelude::*;

const ERROR: Failure = Failure { module: "binascii", name: "Error" };
/// The longest line of quoted-printable text.
const LINE_LIMIT: usize = 76;

pub static MODULE: NativeModule = NativeModule::new("binascii", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    ERROR.define(vm, module, Builtin::ValueError, "binascii")?;
    Failure { name: "Incomplete", ..ERROR }.define(vm, module, Builtin::Exception, "binascii")?;
    [FUNCTIONS, crate::zlib::CRC32].into_iter().try_for_each(|defs| module.get(vm).add_functions(vm, defs))
}

/// A buffer, or a `str` that is ASCII.
struct Ascii<'a, 'h>(BytesLike<'a, 'h>);

impl<'a, 'h> FromArg<'a, 'h> for Ascii<'a, 'h> {
    fn from_arg(vm: &mut Vm<'h>, arg: &'a Obj<'h>, _: &Site) -> Res<'h, Self> {
        match arg.view::<Str>(vm).map(Str::is_ascii) {
            Some(true) => Ok(Self(BytesLike::Direct(arg))),
            Some(false) => Err(vm.value_error("string argument should contain only ASCII characters")),
            None if vm.is_bytes_like(arg) => vm.bytes_like(arg).map(Self),
            None => Err(
                vm.type_error(format!("argument should be bytes, buffer or ASCII string, not '{}'", vm.type_name(arg)))
            ),
        }
    }
}

/// The four groups of six bits in up to three bytes.
fn sextets(bytes: &[u8]) -> [u8; 4] {
    let bits = (0..3).fold(0, |bits, at| bits << 8 | u32::from(bytes.get(at).copied().unwrap_or(0)));
    [18, 12, 6, 0].map(|shift| (bits >> shift & 63) as u8)
}

/// The whole bytes that groups of six bits make.
fn octets(sextets: &[u8]) -> Vec<u8> {
    let join = |group: &[u8]| {
        let bits = group.iter().fold(0, |bits, &sextet| bits << 6 | u32::from(sextet)) << (32 - 6 * group.len());
        bits.to_be_bytes().into_iter().take(group.len() - 1)
    };
    sextets.chunks(4).flat_map(join).collect()
}

/// Text that is not canonical may still be accepted, and is otherwise diagnosed, a character at a time.
fn from_base64(text: &[u8], is_strict: bool) -> Result<Vec<u8>, String> {
    if let Ok(bytes) = STANDARD.decode(text) {
        return Ok(bytes);
    }
    let (mut digits, mut pads) = (Vec::with_capacity(text.len()), 0);
    let complain = |complaint: &str| if is_strict { Err(complaint.to_string()) } else { Ok(()) };
    for (at, &byte) in text.iter().enumerate() {
        let digit = match byte {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            b'=' => {
                pads += 1;
                match digits.len() % 4 {
                    0 => complain(if at == 0 { "Leading padding not allowed" } else { "Excess padding not allowed" })?,
                    1 if is_strict => break,
                    filled @ 2.. if filled + pads > 4 => complain("Excess padding not allowed")?,
                    _ => {}
                }
                continue;
            }
            _ => {
                complain("Only base64 data is allowed")?;
                continue;
            }
        };
        match std::mem::take(&mut pads) {
            0 => {}
            pads if digits.len() % 4 + pads == 4 => complain("Excess data after padding")?,
            _ => complain("Discontinuous padding not allowed")?,
        }
        digits.push(digit);
    }
    match digits.len() % 4 {
        0 => Ok(octets(&digits)),
        1 => Err(format!(
            "Invalid base64-encoded string: number of data characters ({}) cannot be 1 more than a multiple of 4",
            digits.len()
        )),
        filled if filled + pads >= 4 => Ok(octets(&digits)),
        _ => Err("Incorrect padding".into()),
    }
}

fn hex_pair(pair: &[u8]) -> Option<u8> {
    pair.get(..2)?.iter().try_fold(0, |byte, &digit| Some(byte << 4 | char::from(digit).to_digit(16)? as u8))
}

fn from_uu(line: &[u8]) -> Result<Vec<u8>, &'static str> {
    let length = usize::from(line.first().map_or(0, |first| first.wrapping_sub(b' ') & 63));
    let mut rest = line.iter().skip(1);
    let sextet = |_| match rest.next() {
        None | Some(b'\n' | b'\r') => Ok(0),
        Some(byte @ b' '..=b'`') => Ok((byte - b' ') & 63),
        Some(_) => Err("Illegal char"),
    };
    let digits = (0..(length * 4).div_ceil(3)).map(sextet).collect::<Result<Vec<_>, _>>()?;
    if rest.all(|byte| b" `\n\r".contains(byte)) { Ok(octets(&digits)) } else { Err("Trailing garbage") }
}

fn to_quoted(data: &[u8], quotes_tabs: bool, is_text: bool, is_header: bool) -> Vec<u8> {
    let has_crlf = memchr::memchr(b'\n', data).is_some_and(|at| data[..at].ends_with(b"\r"));
    let newline: &[u8] = if has_crlf { b"\r\n" } else { b"\n" };
    let (mut out, mut column, mut rest) = (Vec::new(), 0, data);
    let quote = |out: &mut Vec<u8>, byte: u8| out.extend(format!("={byte:02X}").bytes());
    while let [byte, after @ ..] = rest {
        let line_end = rest.strip_prefix(b"\n").or(rest.strip_prefix(b"\r\n")).filter(|_| is_text);
        rest = line_end.unwrap_or(after);
        if line_end.is_some() {
            out.pop_if(|last| matches!(last, b' ' | b'\t')).into_iter().for_each(|blank| quote(&mut out, blank));
            out.extend(newline);
            column = 0;
            continue;
        }
        let is_quoted = match byte {
            b' ' | b'\t' => quotes_tabs || after.is_empty(),
            b'\r' | b'\n' => !is_text,
            b'_' => is_header,
            b'.' => column == 0 && matches!(after.first(), None | Some(b'\n' | b'\r' | 0)),
            _ => *byte == b'=' || !byte.is_ascii_graphic(),
        };
        let width = if is_quoted { 3 } else { 1 };
        if column + width >= LINE_LIMIT && (is_quoted || after.first().is_some_and(|&next| next != b'\n')) {
            out.extend([b"=", newline].concat());
            column = 0;
        }
        column += width;
        if is_quoted { quote(&mut out, *byte) } else { out.push(if is_header && *byte == b' ' { b'_' } else { *byte }) }
    }
    out
}

struct Binascii;

#[natives(FUNCTIONS)]
impl<'h> Binascii {
    fn b2a_base64(
        vm: &Vm<'h>,
        data: BytesLike<'_, 'h>,
        #[kw_only]
        #[default = "True"]
        newline: Option<bool>,
    ) -> Output {
        let mut text = STANDARD.encode(data.get(vm)).into_bytes();
        text.extend((newline != Some(false)).then_some(b'\n'));
        Output(text)
    }

    fn a2b_base64(
        vm: &mut Vm<'h>,
        data: Ascii<'_, 'h>,
        #[kw_only]
        #[default = "False"]
        strict_mode: Option<bool>,
    ) -> Res<'h, Output> {
        from_base64(data.0.get(vm), strict_mode == Some(true))
            .map(Output)
            .map_err(|complaint| ERROR.raise(vm, complaint))
    }

    fn b2a_hex(
        vm: &mut Vm<'h>,
        #[kw] data: &Obj<'h>,
        sep: Option<&Obj<'h>>,
        bytes_per_sep: Option<i32>,
    ) -> Res<'h, Output> {
        bytes::hex(vm, data, sep, bytes_per_sep).map(|digits| Output(digits.into()))
    }

    fn hexlify(
        vm: &mut Vm<'h>,
        #[kw] data: &Obj<'h>,
        sep: Option<&Obj<'h>>,
        bytes_per_sep: Option<i32>,
    ) -> Res<'h, Output> {
        Self::b2a_hex(vm, data, sep, bytes_per_sep)
    }

    fn a2b_hex(vm: &mut Vm<'h>, hexstr: Ascii<'_, 'h>) -> Res<'h, Output> {
        let digits = hexstr.0.get(vm);
        let complaint =
            if digits.len().is_multiple_of(2) { "Non-hexadecimal digit found" } else { "Odd-length string" };
        // The crate would skip a prefix of `0x`.
        let has_prefix = matches!(digits, [b'0', b'x' | b'X', ..]);
        const_hex::decode(digits).ok().filter(|_| !has_prefix).map(Output).ok_or_else(|| ERROR.raise(vm, complaint))
    }

    fn unhexlify(vm: &mut Vm<'h>, hexstr: Ascii<'_, 'h>) -> Res<'h, Output> {
        Self::a2b_hex(vm, hexstr)
    }

    fn b2a_uu(
        vm: &mut Vm<'h>,
        data: BytesLike<'_, 'h>,
        #[kw_only]
        #[default = "False"]
        backtick: Option<bool>,
    ) -> Res<'h, Output> {
        if data.get(vm).len() > 45 {
            return Err(ERROR.raise(vm, "At most 45 bytes at once"));
        }
        let digit = |sextet| if sextet == 0 && backtick == Some(true) { b'`' } else { b' ' + sextet };
        let digits = [data.get(vm).len() as u8].into_iter().chain(data.get(vm).chunks(3).flat_map(sextets));
        Ok(Output(digits.map(digit).chain(*b"\n").collect()))
    }

    fn a2b_uu(vm: &mut Vm<'h>, data: Ascii<'_, 'h>) -> Res<'h, Output> {
        from_uu(data.0.get(vm)).map(Output).map_err(|complaint| ERROR.raise(vm, complaint))
    }

    fn b2a_qp(
        vm: &Vm<'h>,
        #[kw] data: BytesLike<'_, 'h>,
        #[default = "False"] quotetabs: Option<bool>,
        #[default = "True"] istext: Option<bool>,
        #[default = "False"] header: Option<bool>,
    ) -> Output {
        Output(to_quoted(data.get(vm), quotetabs == Some(true), istext != Some(false), header == Some(true)))
    }

    fn a2b_qp(vm: &Vm<'h>, #[kw] data: Ascii<'_, 'h>, #[default = "False"] header: Option<bool>) -> Output {
        let (mut rest, mut out) = (data.0.get(vm), Vec::new());
        while let [first, after @ ..] = rest {
            let (byte, taken) = match (first, after) {
                (b'=', [] | [b'\n' | b'\r', ..]) => {
                    (None, memchr::memchr(b'\n', after).map_or(after.len(), |at| at + 1))
                }
                (b'=', [b'=', ..]) => (Some(b'='), 1),
                (b'=', _) if hex_pair(after).is_some() => (hex_pair(after), 2),
                (b'_', _) if header == Some(true) => (Some(b' '), 0),
                _ => (Some(*first), 0),
            };
            out.extend(byte);
            rest = &after[taken..];
        }
        Output(out)
    }

    /// CRC-CCITT, continued from `crc`.
    fn crc_hqx(vm: &Vm<'h>, data: BytesLike<'_, 'h>, crc: i64) -> u16 {
        let shift = |crc: u16, _| crc << 1 ^ if crc >> 15 == 0 { 0 } else { 0x1021 };
        data.get(vm).iter().fold(crc as u16, |crc, &byte| (0..8).fold(crc ^ u16::from(byte) << 8, shift))
    }
}
