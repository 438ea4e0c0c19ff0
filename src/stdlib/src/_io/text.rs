//! `TextIOWrapper`, and writing text.

use std::cell::{Cell, RefCell};

use tenure_gc::External;

use super::base::{check_open, stream};
use super::buffered::{Buffered, Queue, close_wrapper, describe, wrapped};
use super::memory::{BYTES_IO, Memory};
use super::newline::{Newline, endings_seen};
use super::text_input::{INPUT, forget_input};
use super::{ask, delegations, plain, unsupported};
use tenure_runtime::prelude::*;

pub static TEXT_WRAPPER: TypeSpec = stream::<TextWrapper>("_io.TextIOWrapper")
    .extends(&super::TEXT_BASE)
    .doc("A text stream over a buffered binary one.")
    .defs(&[&METHODS, &INPUT, &DELEGATIONS]);

/// The encodings that have no state and in which a line ends where its bytes say so.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Simple {
    #[default]
    Utf8,
    Ascii,
    Latin1,
}

impl Simple {
    fn named(encoding: &str) -> Option<Self> {
        match encoding.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" => Some(Self::Utf8),
            "ascii" | "usascii" => Some(Self::Ascii),
            "latin1" | "iso88591" => Some(Self::Latin1),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        ["utf-8", "ascii", "latin-1"][self as usize]
    }
}

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub simple: Option<Simple>,
    pub newline: Newline,
    pub line_buffering: bool,
    pub write_through: bool,
    pub is_readable: bool,
    pub is_writable: bool,
}

#[derive(Default)]
pub struct State {
    pub settings: Cell<Settings>,
    /// What has been read ahead: the bytes themselves or, if there is a decoder, their text as UTF-8.
    pub ahead: RefCell<Queue>,
    /// With a decoder: the position that it started at, and how much of its text has been read.
    pub progress: Cell<(u64, u64)>,
    pub endings_seen: Cell<u8>,
}

layout! {
    /// A `TextIOWrapper`. The encoder and decoder are made on first use, and only where needed.
    pub struct TextWrapper<'h> {
        plain: { state: External<State>, pub is_wrapped: Cell<bool> },
        refs: { dict, buffer, encoding, errors, encoder, decoder, mode },
    }
}

#[inline]
pub fn buffer_of<'h>(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h> {
    wrapped(vm, this.view::<TextWrapper>(vm).map(TextWrapper::buffer), "underlying buffer")
}

delegations!(DELEGATIONS, buffer_of, methods: fileno isatty seekable readable writable, attributes: closed name);

impl<'h> TextWrapper<'h> {
    pub fn prepare(vm: &Vm<'h>, this: Handle<'h, Self>) -> Handle<'h, Self> {
        vm.attach(this.get(vm), &this.get(vm).state, State::default(), size_of::<State>());
        this
    }

    #[inline]
    pub fn state(&self) -> &State {
        self.state.get().expect("attached on creation")
    }

    /// Changes what has been read ahead, and counts that against the heap's limit.
    pub fn change_ahead<R>(&self, vm: &Vm<'h>, change: impl FnOnce(&mut Queue) -> R) -> R {
        let mut ahead = self.state().ahead.borrow_mut();
        let (before, result) = (ahead.footprint(), change(&mut ahead));
        if ahead.footprint() != before {
            vm.recharge(&self.state, size_of::<State>() + ahead.footprint());
        }
        result
    }

    #[inline]
    pub fn settings(&self) -> Settings {
        self.state().settings.get()
    }

    pub fn wrap(&self, vm: &Vm<'h>, buffer: &Obj<'h>, settings: Settings) {
        self.buffer().set(vm, buffer);
        self.state().settings.set(settings);
    }

    pub fn set_codec(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        encoding: Option<&str>,
        errors: Option<&str>,
    ) -> Res<'h, ()> {
        let encoding = encoding.filter(|&encoding| encoding != "locale").unwrap_or("utf-8");
        let (simple, name) = (Simple::named(encoding), vm.new_str(encoding)?);
        if simple.is_none() {
            vm.call_library("_io", "_require_text_codec", &[&name])?;
        }
        let view = this.get(vm);
        view.state().settings.update(|settings| Settings { simple, ..settings });
        view.encoding().set(vm, name);
        view.errors().set(vm, vm.new_str(errors.unwrap_or("strict"))?);
        view.encoder().clear(vm);
        view.decoder().clear(vm);
        Ok(())
    }

    /// The buffer, which must be open and, as `is_able` says, fit for the purpose.
    pub fn usable_buffer(vm: &mut Vm<'h>, this: &Obj<'h, Self>, is_able: bool, complaint: &str) -> Res<'h> {
        let buffer = buffer_of(vm, this)?;
        check_open(vm, &buffer)?;
        if is_able { Ok(buffer) } else { Err(unsupported(vm, complaint)) }
    }

    fn encode(vm: &mut Vm<'h>, this: &Obj<'h, Self>, buffer: &Obj<'h>, text: &Obj<'h, Str<'h>>) -> Res<'h> {
        let view = this.get(vm);
        if let Some(simple) = view.settings().simple {
            let errors = view.errors().view::<Str>().map(Str::to_string).unwrap_or_default();
            return vm.encode(text, simple.name(), &errors).map(Handle::erase);
        }
        if view.encoder().filled().is_none() {
            let encoder =
                vm.call_library("_io", "_new_encoder", &[&view.encoding().root(vm), &view.errors().root(vm), buffer])?;
            this.get(vm).encoder().set(vm, encoder);
        }
        vm.call_method(&this.get(vm).encoder().root(vm), "encode", &[text])
    }

    /// Whether `text` can go to the buffer as it is stored.
    #[inline]
    fn passes_unchanged(&self, text: &Str<'h>) -> bool {
        let settings = self.settings();
        let is_encoded = || text.is_ascii() || settings.simple == Some(Simple::Utf8) && text.as_str().is_some();
        settings.is_writable
            && settings.simple.is_some()
            && settings.newline.on_output().is_none()
            && is_encoded()
            && self.state().ahead.borrow().bytes().is_empty()
    }

    /// Hands `text` straight to a built-in buffer, if it needs no change on the way.
    #[inline]
    fn try_pass(vm: &mut Vm<'h>, this: &Obj<'h, Self>, text: &Obj<'h, Str<'h>>) -> Res<'h, bool> {
        const SHORT_BYTES: usize = 256;
        let (buffer, bytes) = (this.get(vm).buffer().root(vm), text.get(vm).as_bytes());
        if !this.get(vm).passes_unchanged(text.get(vm)) {
            return Ok(false);
        }
        if let Some(buffer) = plain::<Buffered>(vm, &buffer) {
            return Ok(buffer.get(vm).try_gather(vm, bytes));
        }
        match plain::<Memory>(vm, &buffer).filter(|_| bytes.len() <= SHORT_BYTES && vm.is_exact(&buffer, &BYTES_IO)) {
            Some(memory) => {
                let bytes = smallvec::SmallVec::<[u8; SHORT_BYTES]>::from_slice(bytes);
                Memory::store(vm, memory, &bytes, bytes.len()).map(|()| true)
            }
            None => Ok(false),
        }
    }

    pub fn put(vm: &mut Vm<'h>, this: &Obj<'h, Self>, text: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        let settings = this.get(vm).settings();
        if !Self::try_pass(vm, this, text)? {
            let buffer = Self::usable_buffer(vm, this, settings.is_writable, "not writable")?;
            let translated = (settings.newline.on_output())
                .map(|ending| vm.new_str(text.get(vm).text().replace("\n".as_ref(), ending.as_ref())))
                .transpose()?;
            let bytes = Self::encode(vm, this, &buffer, translated.as_deref().unwrap_or(text))?;
            forget_input(vm, this.get(vm));
            vm.call_method(&buffer, "write", &[&bytes])?;
        }
        if settings.line_buffering && memchr::memchr2(b'\n', b'\r', text.get(vm).as_bytes()).is_some() {
            vm.call_method(&*buffer_of(vm, this)?, "flush", &[])?;
        }
        Ok(())
    }
}

#[natives(METHODS)]
impl<'h> TextWrapper<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        Ok(Self::prepare(vm, vm.instantiate(cls, 0)?))
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] buffer: &Obj<'h>,
        encoding: Nullable<String>,
        errors: Nullable<String>,
        newline: Nullable<String>,
        line_buffering: Option<bool>,
        write_through: Option<bool>,
    ) -> Res<'h, ()> {
        let newline = Newline::parse(vm, newline.0.as_deref())?;
        Self::set_codec(vm, this, encoding.0.as_deref(), errors.0.as_deref())?;
        let settings = Settings {
            newline,
            line_buffering: line_buffering == Some(true),
            write_through: write_through == Some(true),
            is_readable: ask(vm, buffer, "readable")?,
            is_writable: ask(vm, buffer, "writable")?,
            simple: this.get(vm).settings().simple,
        };
        this.get(vm).wrap(vm, buffer, settings);
        Ok(())
    }

    /// Changes the settings that are given.
    fn reconfigure(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw_only] encoding: Nullable<String>,
        errors: Nullable<String>,
        newline: Option<&Obj<'h>>,
        line_buffering: Nullable<bool>,
        write_through: Nullable<bool>,
    ) -> Res<'h, ()> {
        let view = this.get(vm);
        let old = view.settings();
        let parse = |newline: &Obj<'h>| Newline::parse(vm, newline.view::<Str>(vm).and_then(Str::as_str));
        view.state().settings.set(Settings {
            newline: newline.map_or(Ok(old.newline), parse)?,
            line_buffering: line_buffering.0.unwrap_or(old.line_buffering),
            write_through: write_through.0.unwrap_or(old.write_through),
            ..old
        });
        if encoding.0.is_some() || errors.0.is_some() {
            if !view.state().ahead.borrow().bytes().is_empty() {
                let message = "It is not possible to set the encoding or newline of stream after the first read";
                return Err(unsupported(vm, message));
            }
            let encoding = encoding.0.or_else(|| view.encoding().view::<Str>().map(Str::to_string));
            Self::set_codec(vm, this, encoding.as_deref(), errors.0.as_deref())?;
        }
        vm.call_method(this, "flush", &[]).map(drop)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, String> {
        describe(vm, this, &["name", "mode", "encoding"])
    }

    /// Writes the text, and returns its length.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Self>, text: &Obj<'h>) -> Res<'h, usize> {
        let complaint = || format!("write() argument must be str, not {}", vm.type_name(text));
        let text = text.cast::<Str>().ok_or_else(|| vm.type_error(complaint()))?;
        Self::put(vm, this, text).map(|()| text.get(vm).len())
    }

    /// Writes out whatever is waiting.
    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let buffer = Self::usable_buffer(vm, this, true, "")?;
        vm.call_method(&buffer, "flush", &[])
    }

    /// Flushes the stream, and closes its buffer.
    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        this.get(vm).change_ahead(vm, std::mem::take);
        close_wrapper(vm, this, &*buffer_of(vm, this)?)
    }

    /// Flushes the stream, and gives up its buffer.
    fn detach(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let buffer = buffer_of(vm, this)?;
        vm.call_method(this, "flush", &[])?;
        this.get(vm).buffer().set(vm, Ref::NONE);
        buffer.cast::<Buffered>().into_iter().for_each(|buffer| vm.arm_finalizer(buffer));
        Ok(buffer)
    }

    /// Cuts or extends the stream to a size in bytes, by default the position.
    fn truncate(vm: &mut Vm<'h>, this: &Obj<'h>, pos: Nullable<&Obj<'h>>) -> Res<'h> {
        let size = match pos.0 {
            Some(size) => size.own(vm),
            None => vm.call_method(this, "tell", &[])?,
        };
        vm.call_method(&*buffer_of(vm, this)?, "truncate", &[&size])
    }

    #[getter]
    #[name = "buffer"]
    fn get_buffer(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.buffer()
    }

    #[getter]
    #[name = "encoding"]
    fn get_encoding(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.encoding()
    }

    #[getter]
    #[name = "errors"]
    fn get_errors(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.errors()
    }

    #[getter]
    #[name = "mode"]
    fn get_mode(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        this.get(vm).mode().load(vm).ok_or_else(|| vm.no_attribute(this, vm.name("mode")))
    }

    #[setter]
    fn set_mode(&self, vm: &Vm<'h>, mode: Option<&Obj<'h>>) {
        self.mode().set(vm, mode.map_or(Ref::EMPTY, |mode| mode.peek(vm)));
    }

    #[getter]
    fn newlines(&self, vm: &Vm<'h>) -> Res<'h> {
        endings_seen(vm, self.state().endings_seen.get())
    }

    #[getter]
    fn line_buffering(&self, _vm: &Vm<'h>) -> bool {
        self.settings().line_buffering
    }

    #[getter]
    fn write_through(&self, _vm: &Vm<'h>) -> bool {
        self.settings().write_through
    }
}
