//! The loops of every native codec, which hand what they cannot convert to an error handler.

use std::borrow::Cow;

use crate::builtins::bytes::Bytes;
use crate::builtins::str::string_like::StringLike;
use crate::object::is_int;
use crate::prelude::*;

/// What a decoder made of the start of its input.
pub enum Step {
    Took(usize),
    /// More input could make sense of it; if there is none, this is the reason for the error.
    Incomplete(&'static str),
    /// So many bytes are wrong, for this reason.
    Invalid(usize, &'static str),
}

/// Appends the bytes of a code point, or says that it has none.
pub type Encoder<'a, 'h> = &'a mut dyn FnMut(&mut Vm<'h>, CodePoint, &mut Vec<u8>) -> Res<'h, bool>;
pub type Decoder<'a, 'h> = &'a mut dyn FnMut(&mut Vm<'h>, &[u8], &mut Wtf8Buf) -> Res<'h, Step>;

struct Failure<'a, 'h> {
    encoding: &'a str,
    input: &'a Obj<'h>,
    range: std::ops::Range<usize>,
    reason: &'a str,
}

impl<'h> Failure<'_, 'h> {
    fn raise(&self, vm: &mut Vm<'h>) -> Raised<'h> {
        let class = if self.input.is::<Str>() { Builtin::UnicodeEncodeError } else { Builtin::UnicodeDecodeError };
        let args = (self.encoding, self.input, self.range.start, self.range.end, self.reason).into_obj(vm);
        match args.and_then(|args| vm.collect(&args)) {
            Ok(args) => vm.construct_error(vm.class(class), &args.iter().map(|arg| &**arg).collect::<Vec<_>>()),
            Err(error) => error,
        }
    }

    /// The replacement that the handler named `errors` gives, where to go on, and in what. A decoder goes on in
    /// the exception's `object`, which the handler may have replaced.
    fn handle(&self, vm: &mut Vm<'h>, errors: &str) -> Res<'h, (Handle<'h>, usize, Handle<'h>)> {
        let error = self.raise(vm);
        if matches!(errors, "strict" | "surrogatepass") || !error.is(vm, Builtin::UnicodeError) {
            return Err(error);
        }
        let handler = vm.call_library("_codecs", "lookup_error", &[&*vm.new_str(errors)?])?;
        let answer = vm.call(&handler, &[error.exception()])?;
        let is_encoding = self.input.is::<Str>();
        let pair = answer
            .view::<Tuple>(vm)
            .filter(|pair| pair.len() == 2)
            .map(|pair| [0, 1].map(|at| pair.items().at(at).root(vm)));
        let fits = |[text, at]: &[Handle<'h>; 2]| (text.is::<Str>() || is_encoding && text.is::<Bytes>()) && is_int(at);
        let [replacement, at] = pair.filter(fits).ok_or_else(|| {
            let (role, kind) = if is_encoding { ("encoding", "str/bytes") } else { ("decoding", "str") };
            vm.type_error(format!("{role} error handler must return ({kind}, int) tuple"))
        })?;
        let input = if is_encoding { self.input.own(vm) } else { vm.get_attr(error.exception(), vm.name("object"))? };
        if !is_encoding && !input.is::<Bytes>() {
            return Err(vm.type_error("UnicodeError 'object' attribute must be a bytes"));
        }
        let length = StringLike::of(vm, &input).len();
        let at = vm.to_i64(&at).map(|at| if at < 0 { at + length as i64 } else { at })?;
        let resume = usize::try_from(at).ok().filter(|&at| at <= length);
        let complaint = || format!("position {at} from error handler out of bounds");
        Ok((replacement, resume.ok_or_else(|| vm.error(Builtin::IndexError, complaint()))?, input))
    }
}

pub fn encode_with<'h>(
    vm: &mut Vm<'h>,
    text: &Obj<'h, Str<'h>>,
    (encoding, reason): (&str, &str),
    errors: &str,
    put: Encoder<'_, 'h>,
) -> Res<'h, Handle<'h, Bytes<'h>>> {
    let points: Vec<_> = text.get(vm).text().code_points().collect();
    let (mut out, mut at) = (Vec::with_capacity(points.len()), 0);
    let is_wide = encoding.starts_with("utf-16") || encoding.starts_with("utf-32");
    while let Some(&point) = points.get(at) {
        at += 1;
        if put(vm, point, &mut out)? || errors == "ignore" || errors == "replace" && put(vm, '?'.into(), &mut out)? {
            continue;
        }
        if errors == "surrogateescape" && !is_wide && (0xDC80..0xDD00).contains(&point.to_u32()) {
            out.push(point.to_u32() as u8);
            continue;
        }
        let mut range = at - 1..at;
        while !is_wide && range.end < points.len() && !put(vm, points[range.end], &mut Vec::new())? {
            range.end += 1;
        }
        let failure = Failure { encoding, input: text, range, reason };
        let replacement;
        (replacement, at, _) = failure.handle(vm, errors)?;
        match replacement.view::<Str>(vm).map(|text| text.text().to_owned()) {
            None if is_wide && replacement.peek(vm).expect::<Bytes>().bytes().len() % 2 != 0 => {
                return Err(failure.raise(vm));
            }
            None => out.extend_from_slice(replacement.peek(vm).expect::<Bytes>().bytes()),
            Some(text) => {
                for point in text.code_points() {
                    put(vm, point, &mut out)?.then_some(()).ok_or_else(|| failure.raise(vm))?;
                }
            }
        }
        vm.reserve(out.len())?;
    }
    vm.reserve(out.len())?;
    vm.new_bytes(&out)
}

/// The text, and how many bytes it took: all of them if `is_final`.
pub fn decode_with<'h>(
    vm: &mut Vm<'h>,
    bytes: &[u8],
    encoding: &str,
    errors: &str,
    is_final: bool,
    take: Decoder<'_, 'h>,
) -> Res<'h, (Handle<'h, Str<'h>>, usize)> {
    let (mut out, mut at, mut input) = (Wtf8Buf::with_capacity(bytes.len()), 0, None);
    let (given, mut bytes) = (bytes.len(), Cow::from(bytes));
    while at < bytes.len() {
        let (length, reason) = match take(vm, &bytes[at..], &mut out)? {
            Step::Took(length) => {
                at += length;
                continue;
            }
            Step::Incomplete(_) if !is_final => break,
            Step::Incomplete(reason) => (bytes.len() - at, reason),
            Step::Invalid(length, reason) => (length, reason),
        };
        let range = at..at + length;
        at = range.end;
        match errors {
            "ignore" => {}
            "replace" => out.push_char(char::REPLACEMENT_CHARACTER),
            "surrogateescape" if bytes[range.clone()].iter().all(|byte| !byte.is_ascii()) => {
                out.extend(bytes[range].iter().map(|&byte| CodePoint::from(0xDC00 + u16::from(byte))));
            }
            _ => {
                let shown = input.take().map_or_else(|| vm.new_bytes(&bytes).map(Handle::erase), Ok)?;
                let (replacement, resume, next) =
                    Failure { encoding, input: &shown, range, reason }.handle(vm, errors)?;
                if !next.same(&shown) {
                    bytes = StringLike::of(vm, &next).bytes.to_vec().into();
                }
                input = Some(next);
                out.push_wtf8(replacement.peek(vm).expect::<Str>().text());
                at = resume;
                vm.reserve(out.len())?;
            }
        }
    }
    Ok((vm.new_str(out)?, if at == bytes.len() { given } else { at }))
}
