//! Reading and seeking in a `TextIOWrapper`.
//!
//! In a simple encoding, lines are found among the bytes and decoded one by one, so a position is
//! just a byte offset. Any other goes through an incremental decoder, and a position is where that
//! started and how much of its text to skip.

use num_bigint::BigInt;
use num_traits::Signed;

use super::base::call_reader;
use super::buffered::Buffered;
use super::newline::Newline;
use super::text::{Simple, TextWrapper};
use super::{DEFAULT_BUFFER_SIZE, ask, is_plainly_open, limit, unsupported};
use tenure_runtime::builtins::range::read_integer;
use tenure_runtime::prelude::*;

type This<'h> = Obj<'h, TextWrapper<'h>>;

/// The encoding of the stream, if its bytes can be used with no decoder.
#[inline]
fn direct(this: &TextWrapper<'_>) -> Option<Simple> {
    this.settings().simple.filter(|_| this.errors().view::<Str>().is_some_and(|errors| errors.as_bytes() == b"strict"))
}

pub fn forget_input<'h>(vm: &Vm<'h>, this: &TextWrapper<'h>) {
    this.state().ahead.borrow_mut().take(usize::MAX);
    this.decoder().clear(vm);
}

/// Reads further ahead. Returns false at the end.
fn read_ahead<'h>(vm: &mut Vm<'h>, this: &This<'h>, buffer: &Obj<'h>) -> Res<'h, bool> {
    let held = this.get(vm).state().ahead.borrow().bytes().len();
    vm.reserve(held)?;
    vm.handle_signals()?;
    let needs_decoder = direct(this.get(vm)).is_none();
    if needs_decoder && this.get(vm).decoder().filled().is_none() {
        let start = if ask(vm, buffer, "seekable")? { byte_position(vm, buffer)? } else { 0 };
        let (encoding, errors) = (this.get(vm).encoding().root(vm), this.get(vm).errors().root(vm));
        let decoder = vm.call_library("_io", "_new_decoder", &[&encoding, &errors, buffer])?;
        this.get(vm).decoder().set(vm, decoder);
        this.get(vm).state().progress.set((start, 0));
    }
    let method = if vm.get_optional_attr(buffer, vm.name("read1"))?.is_some() { "read1" } else { "read" };
    let bytes = call_reader(vm, buffer, method, DEFAULT_BUFFER_SIZE)?.unwrap_or_default();
    if !needs_decoder {
        this.get(vm).change_ahead(vm, |ahead| ahead.try_push(&bytes))?;
        return Ok(!bytes.is_empty());
    }
    let (chunk, is_final) = (vm.new_bytes(&bytes)?, Handle::bool(bytes.is_empty()));
    let text = vm.call_method(&this.get(vm).decoder().root(vm), "decode", &[&chunk, &is_final])?;
    let text = text.view::<Str>(vm).ok_or_else(|| vm.type_error("decoder should return a string result"))?;
    this.get(vm).change_ahead(vm, |ahead| ahead.try_push(text.as_bytes()))?;
    Ok(!bytes.is_empty() || !text.is_empty())
}

/// The bytes that the first `count` characters of `text` take, if that is certain whatever may follow.
fn span_of(this: &TextWrapper<'_>, text: &[u8], count: usize) -> Option<usize> {
    if count > text.len() {
        return None;
    }
    let is_multibyte = direct(this).is_none_or(|simple| simple == Simple::Utf8);
    let joins_endings = this.settings().newline == Newline::Translated;
    let mut end = 0;
    for _ in 0..count {
        end += match *text.get(end)? {
            b'\r' if joins_endings => 1 + usize::from(*text.get(end + 1)? == b'\n'),
            lead if is_multibyte => lead.leading_ones().clamp(1, 4) as usize,
            _ => 1,
        };
    }
    (end <= text.len()).then_some(end)
}

/// Reads as much as `measure` asks for. It gets what has been read ahead, and how much of that is old.
#[inline]
fn read_measured<'h>(
    vm: &mut Vm<'h>,
    this: &This<'h>,
    measure: impl Fn(&TextWrapper<'h>, &[u8], usize) -> Option<usize>,
) -> Res<'h> {
    let buffer = TextWrapper::usable_buffer(vm, this, this.get(vm).settings().is_readable, "not readable")?;
    let mut old = 0;
    let length = loop {
        let ahead = this.get(vm).state().ahead.borrow();
        if let Some(length) = measure(this.get(vm), ahead.bytes(), old.min(ahead.bytes().len())) {
            break length;
        }
        old = ahead.bytes().len();
        drop(ahead);
        if !read_ahead(vm, this, &buffer)? {
            break usize::MAX;
        }
    };
    let (view, state) = (this.get(vm), this.get(vm).state());
    let mut ahead = state.ahead.borrow_mut();
    let taken = ahead.take(length);
    state.progress.update(|(start, read)| (start, read + taken.len() as u64));
    let (text, encoding) = (view.settings().newline.on_input(taken, &state.endings_seen), direct(view));
    if (encoding.is_none_or(|simple| simple == Simple::Utf8) || text.is_ascii())
        && let Some(text) = vm.str_from_utf8(&text)
    {
        return text.map(Handle::erase);
    }
    let text = text.into_owned();
    drop(ahead);
    let (encoding, errors) = encoding.map_or(("utf-8", "surrogatepass"), |simple| (simple.name(), "strict"));
    vm.decode(&text, encoding, errors).map(Handle::erase)
}

/// The next line, if it has been read ahead and is already spelled as its string will be.
#[inline]
fn ready_line<'h>(vm: &Vm<'h>, this: &TextWrapper<'h>) -> Option<Res<'h>> {
    let (settings, encoding) = (this.settings(), direct(this)?);
    if !settings.is_readable || settings.newline.on_output().is_some() || !is_plainly_open(vm, this.buffer().filled()?)
    {
        return None;
    }
    let mut ahead = this.state().ahead.borrow_mut();
    let end = memchr::memchr2(b'\n', b'\r', ahead.bytes()).filter(|&end| ahead.bytes()[end] == b'\n')?;
    let bytes = Some(&ahead.bytes()[..=end]).filter(|bytes| encoding == Simple::Utf8 || bytes.is_ascii())?;
    Some(vm.str_from_utf8(bytes)?.map(|line| {
        ahead.take(end + 1);
        settings.newline.note_line_feed(&this.state().endings_seen);
        line.erase()
    }))
}

/// The next line, or its first `most` characters.
pub fn read_line<'h>(vm: &mut Vm<'h>, this: &This<'h>, most: usize) -> Res<'h> {
    if most == usize::MAX
        && let Some(line) = ready_line(vm, this.get(vm))
    {
        return line;
    }
    read_measured(vm, this, |this, text, old| {
        let start = old.saturating_sub(1);
        let line = this.settings().newline.line_length(&text[start..]).map(|length| start + length);
        span_of(this, &text[..line.unwrap_or(text.len())], most).or(line)
    })
}

fn byte_position<'h>(vm: &mut Vm<'h>, buffer: &Obj<'h>) -> Res<'h, u64> {
    let position = vm.call_method(buffer, "tell", &[])?;
    Ok(vm.to_i64(&position)?.max(0) as u64)
}

fn seekable_buffer<'h>(vm: &mut Vm<'h>, this: &This<'h>) -> Res<'h> {
    let is_seekable = ask(vm, this, "seekable")?;
    TextWrapper::usable_buffer(vm, this, is_seekable, "underlying stream is not seekable")
}

struct Input;

#[natives(INPUT)]
impl<'h> Input {
    /// So many characters, or fewer at the end; with no size, all that are left.
    fn read(vm: &mut Vm<'h>, this: &Obj<'h, TextWrapper<'h>>, size: Nullable<i64>) -> Res<'h> {
        let text = read_measured(vm, this, |this, text, _| span_of(this, text, limit(&size)))?;
        let view = this.get(vm);
        view.change_ahead(vm, |ahead| ahead.trim(DEFAULT_BUFFER_SIZE));
        let is_starved = view.buffer().view::<Buffered>().is_some_and(|buffer| buffer.is_starved.get());
        if is_starved && limit(&size) == usize::MAX && text.view::<Str>(vm).is_some_and(Str::is_empty) {
            return Err(vm.error(Builtin::BlockingIOError, "Read returned None."));
        }
        Ok(text)
    }

    /// The next line, or as much of it as the size allows.
    fn readline(vm: &mut Vm<'h>, this: &Obj<'h, TextWrapper<'h>>, size: Nullable<i64>) -> Res<'h> {
        read_line(vm, this, limit(&size))
    }

    /// A number that seek() can return to.
    fn tell(vm: &mut Vm<'h>, this: &Obj<'h, TextWrapper<'h>>) -> Res<'h, BigInt> {
        let buffer = seekable_buffer(vm, this)?;
        let (position, view) = (byte_position(vm, &buffer)?, this.get(vm));
        let (unread, (start, read)) = (view.state().ahead.borrow().bytes().len() as u64, view.state().progress.get());
        Ok(match direct(view) {
            None if unread > 0 => (u128::from(read) << 64 | u128::from(start)).into(),
            _ => position.saturating_sub(unread).into(),
        })
    }

    /// Moves to the start, to the end, or to where tell() has been.
    fn seek(
        vm: &mut Vm<'h>,
        this: &Obj<'h, TextWrapper<'h>>,
        cookie: &Obj<'h>,
        #[default = "0"] whence: Option<i32>,
    ) -> Res<'h, BigInt> {
        let (buffer, cookie, whence) = (seekable_buffer(vm, this)?, read_integer(vm, cookie)?, whence.unwrap_or(0));
        match whence {
            0 if cookie.is_negative() => return Err(vm.value_error(format!("negative seek position {cookie}"))),
            1 | 2 if cookie != BigInt::ZERO => {
                let base = if whence == 1 { "cur" } else { "end" };
                return Err(unsupported(vm, &format!("can't do nonzero {base}-relative seeks")));
            }
            1 => return Self::tell(vm, this),
            0 | 2 => {}
            _ => return Err(vm.value_error(format!("invalid whence ({whence}, should be 0, 1 or 2)"))),
        }
        let mut words = cookie.iter_u64_digits();
        let (start, skipped) = (words.next().unwrap_or(0), words.next().unwrap_or(0));
        vm.call_method(&buffer, "seek", &[&*start.into_obj(vm)?, &Handle::small(whence)])?;
        forget_input(vm, this.get(vm));
        this.get(vm).encoder().clear(vm);
        if skipped > 0 {
            read_measured(vm, this, |_, text, _| Some(skipped as usize).filter(|&skipped| skipped <= text.len()))?;
        }
        if whence == 0 { Ok(cookie) } else { Self::tell(vm, this) }
    }
}
