//! `open`, and the standard streams.

use super::DEFAULT_BUFFER_SIZE;
use super::base::{set_wrapped, without_finalizer};
use super::buffered::Buffered;
use super::file::{Access, FileIo};
use super::newline::Newline;
use super::text::{Settings, TextWrapper};
use crate::support::descriptor::{Fd, fspath};
use tenure_runtime::prelude::*;

/// Small enough that a reader at the other end of a pipe does not wait long.
const STANDARD_BUFFER_SIZE: usize = 8 << 10;

pub fn read_access<'h>(vm: &Vm<'h>, mode: &str) -> Res<'h, Access> {
    Access::parse(mode)
        .ok_or_else(|| vm.value_error("Must have exactly one of create/read/write/append mode and at most one plus"))
}

/// Gives the outermost of the streams that `open` has made its finalizer. That flushes but does not close, so
/// that other finalizers can still write.
fn finish<'h, T>(vm: &Vm<'h>, outermost: Handle<'h, T>) -> Handle<'h> {
    let outermost = outermost.erase();
    set_wrapped(outermost.peek(vm), true);
    vm.arm_finalizer(&outermost);
    outermost
}

fn buffered<'h>(vm: &Vm<'h>, raw: &Obj<'h>, access: Access, capacity: usize) -> Res<'h, Handle<'h, Buffered<'h>>> {
    let class = match access {
        Access { updates: true, .. } => &super::BUFFERED_RANDOM,
        Access { purpose: 'r', .. } => &super::BUFFERED_READER,
        _ => &super::BUFFERED_WRITER,
    };
    let buffer = Buffered::prepare(vm, without_finalizer(vm, vm.class(class))?);
    buffer.get(vm).wrap(vm, raw, capacity);
    buffer.get(vm).is_wrapped.set(true);
    Ok(buffer)
}

fn text<'h>(vm: &Vm<'h>, buffer: &Obj<'h>, mode: &str, settings: Settings) -> Res<'h, Handle<'h, TextWrapper<'h>>> {
    let (text, access) = (TextWrapper::prepare(vm, vm.alloc(0)?), read_access(vm, mode)?);
    text.get(vm).wrap(vm, buffer, Settings { is_readable: access.reads(), is_writable: access.writes(), ..settings });
    text.get(vm).mode().set(vm, vm.new_str(mode)?);
    Ok(text)
}

/// `sys.stdin`, `sys.stdout` and `sys.stderr`.
pub fn standard_streams<'h>(vm: &mut Vm<'h>, is_unbuffered: bool) -> Res<'h, [Handle<'h>; 3]> {
    let mut open = |fd: Fd, name: &str, mode: &str, errors: &str| -> Res<'h> {
        let (raw, access) = (FileIo::new(vm, vm.class(&super::FILE_IO))?, read_access(vm, mode)?);
        raw.get(vm).adopt(vm, fd, access, false, vm.name(name));
        let buffer =
            buffered(vm, &raw, access, if is_unbuffered && access.writes() { 1 } else { STANDARD_BUFFER_SIZE })?;
        // They are never dropped, so their buffers are not listed; but they may share a file with one that is.
        fd.borrow().and_then(rustix::fs::fstat).iter().for_each(|status| raw.get(vm).identify(vm, status));
        let line_buffering = fd.0 == libc::STDERR_FILENO || fd.is_terminal();
        let newline = if access.reads() { Newline::Translated } else { Newline::Only("\n") };
        let stream = text(vm, &buffer, mode, Settings { line_buffering, newline, ..Settings::default() })?;
        TextWrapper::set_codec(vm, &stream, None, Some(errors)).map(|()| finish(vm, stream))
    };
    Ok([
        open(Fd(libc::STDIN_FILENO), "<stdin>", "r", "strict")?,
        open(Fd(libc::STDOUT_FILENO), "<stdout>", "w", "strict")?,
        open(Fd(libc::STDERR_FILENO), "<stderr>", "w", "backslashreplace")?,
    ])
}

fn check_mode<'h>(vm: &Vm<'h>, mode: &str, text_options: [(&str, bool); 3]) -> Res<'h, ()> {
    let problem = if !mode.chars().all(|letter| "rwxa+tb".contains(letter) && mode.matches(letter).count() == 1) {
        format!("invalid mode: '{mode}'")
    } else if mode.contains('t') && mode.contains('b') {
        "can't have text and binary mode at once".into()
    } else if mode.matches(['r', 'w', 'x', 'a']).count() > 1 {
        "must have exactly one of create/read/write/append mode".into()
    } else if let Some((option, _)) = text_options.into_iter().find(|&(_, is_given)| is_given && mode.contains('b')) {
        format!("binary mode doesn't take {option} argument")
    } else {
        return Ok(());
    };
    Err(vm.value_error(problem))
}

struct Open;

#[natives(OPEN)]
impl<'h> Open {
    /// A stream on a file, which is given by its path or its descriptor.
    fn open(
        vm: &mut Vm<'h>,
        #[kw] file: &Obj<'h>,
        #[default = "'r'"] mode: Option<String>,
        #[default = "-1"] buffering: Option<i64>,
        encoding: Nullable<String>,
        errors: Nullable<String>,
        newline: Nullable<String>,
        #[default = "True"] closefd: Option<bool>,
        opener: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let file = if vm.slot(file, TypeSlot::Index).is_some() { file.own(vm) } else { fspath(vm, file)? };
        let (mode, encoding, errors) = (mode.as_deref().unwrap_or("r"), encoding.0.as_deref(), errors.0.as_deref());
        let given =
            [("an encoding", encoding.is_some()), ("an errors", errors.is_some()), ("a newline", newline.0.is_some())];
        check_mode(vm, mode, given)?;
        let (access, newline) = (read_access(vm, mode)?, Newline::parse(vm, newline.0.as_deref())?);

        if buffering == Some(1) && mode.contains('b') {
            let message =
                "line buffering (buffering=1) isn't supported in binary mode, the default buffer size will be used";
            vm.warn(Builtin::RuntimeWarning, message)?;
        }
        let raw = FileIo::new(vm, vm.class(&super::FILE_IO))?;
        FileIo::open(vm, &raw, &file, access, closefd != Some(false), opener.0)?;
        let capacity = match buffering {
            Some(0) if mode.contains('b') => return Ok(finish(vm, raw)),
            Some(0) => return Err(vm.value_error("can't have unbuffered text I/O")),
            Some(size @ 2..) => size as usize,
            _ => DEFAULT_BUFFER_SIZE,
        };
        let buffer = buffered(vm, &raw, access, capacity)?;
        if mode.contains('b') {
            return Ok(finish(vm, buffer));
        }
        let line_buffering = buffering == Some(1) || raw.get(vm).fd().is_some_and(Fd::is_terminal);
        let stream = text(vm, &buffer, mode, Settings { line_buffering, newline, ..Settings::default() })?;
        TextWrapper::set_codec(vm, &stream, encoding, errors).map(|()| finish(vm, stream))
    }
}
