//! What the native code knows of a parser, and how it calls the handlers.

use std::cell::Cell;

use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::prelude::*;

use super::content::Pass;
use super::names;
use crate::support::stack::Stack;

pub static READER: TypeSpec = TypeSpec::new::<Reader>("_tenure_xml.Reader")
    .doc("Reports the content of an XML document. A subclass reads the rest.")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .members(&[
        "AttlistDeclHandler",
        "ElementDeclHandler",
        "EndDoctypeDeclHandler",
        "EndNamespaceDeclHandler",
        "EntityDeclHandler",
        "ExternalEntityRefHandler",
        "NotStandaloneHandler",
        "NotationDeclHandler",
        "SkippedEntityHandler",
        "StartDoctypeDeclHandler",
        "StartNamespaceDeclHandler",
        "UnparsedEntityDeclHandler",
        "XmlDeclHandler",
    ])
    .defs(&[&METHODS, &ATTRIBUTES]);

/// Where in a document a parser is.
#[derive(Clone, Copy)]
pub enum Stage {
    Prolog,
    Subset,
    AfterDoctype,
    Content,
    Epilog,
}

/// For each open element, the stack has its name as written and as reported, and what `_end_namespaces` takes.
pub const OPEN_WORDS: usize = 3;

layout! {
    pub struct Reader<'h> {
        plain: {
            /// The offset in the input of the event or the error.
            pub at: Cell<usize>,
            pub stage: Cell<usize>,
            /// So many of the open elements were opened outside the entity being read.
            pub floor: Cell<usize>,
            buffer_size: Cell<usize>,
            /// The bytes in `pending`.
            buffered: Cell<u32>,
            /// It changes whenever a name may come to be reported differently.
            pub epoch: Cell<u32>,
            pub buffers: Cell<bool>,
            /// Whether it parses an external entity, and not a document.
            pub is_entity: Cell<bool>,
            pub is_ordered: Cell<bool>,
            pub keeps_prefixes: Cell<bool>,
            /// Whether a `{` goes before a name's URI, as ElementTree has it.
            pub opens_brace: Cell<bool>,
            /// Whether the handler gets `None` for no attributes.
            pub omits_empty: Cell<bool>,
        },
        refs: {
            on_start, on_end, on_text, on_default, on_comment, on_instruction, on_cdata, on_cdata_end,
            intern,
            /// What stands between a URI and a name, or `None` if namespaces are not resolved.
            separator,
            /// The URI of each prefix, and of `None`.
            namespaces,
            /// Has as a key each element whose attributes the DTD declares.
            declared,
            /// The cache of `names`.
            recent,
            open,
            /// The text that has been buffered.
            pending,
        },
    }
}

/// Picks one of a reader's handlers.
pub trait Pick<'h>: for<'a> FnOnce(&'a Reader<'h>) -> Field<'a, 'h> {}
impl<'h, F: for<'a> FnOnce(&'a Reader<'h>) -> Field<'a, 'h>> Pick<'h> for F {}

/// The value of a handler or a setting, unless that is `None`.
#[inline(always)]
pub fn given<'a, 'h>(field: Field<'a, 'h>) -> Option<Ref<'a, 'h>> {
    field.filled().filter(|value| !value.is_none())
}

/// The error that has the parser report Expat's error `name`, so many bytes into the token.
#[cold]
pub fn malformed<'h>(vm: &mut Vm<'h>, name: &str, offset: usize) -> Raised<'h> {
    let mut make = || {
        let module = vm.import("_tenure_xml_errors")?;
        let (class, offset) = (vm.get_attr(&module, vm.name("Malformed"))?, offset.into_obj(vm)?);
        Ok(vm.construct_error(&class, &[vm.name(name), &offset]))
    };
    make().unwrap_or_else(|error| error)
}

impl<'h> Reader<'h> {
    #[inline]
    pub fn is_in(&self, stage: Stage) -> bool {
        self.stage.get() == stage as usize
    }

    #[inline]
    pub fn open_elements(&self) -> &Stack<'h> {
        self.open().expect()
    }

    /// Calls a handler after any text that is buffered. Returns whether there is one.
    #[inline]
    pub fn emit(vm: &mut Vm<'h>, this: &Obj<'h, Self>, pick: impl Pick<'h>, args: &[&Obj<'h>]) -> Res<'h, bool> {
        let Some(handler) = given(pick(this.get(vm))).map(|handler| handler.root(vm)) else { return Ok(false) };
        if this.get(vm).buffered.get() > 0 {
            Self::_flush(vm, this)?;
        }
        vm.call(&handler, args).map(|_| true)
    }

    /// Passes on or buffers a piece of text that is not empty.
    #[inline]
    pub fn characters(vm: &mut Vm<'h>, this: &Obj<'h, Self>, text: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        let (reader, length) = (this.get(vm), text.get(vm).as_bytes().len());
        if !reader.buffers.get() || length > reader.buffer_size.get() {
            return Self::emit(vm, this, Self::on_text, &[text]).map(drop);
        }
        if reader.buffered.get() as usize + length > reader.buffer_size.get() {
            Self::_flush(vm, this)?;
        }
        this.get(vm).pending().expect::<Stack>().push(vm, [text.peek(vm)])?;
        this.get(vm).buffered.update(|buffered| buffered.saturating_add(length as u32));
        Ok(())
    }
}

#[natives(METHODS)]
impl<'h> Reader<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let parts = (vm.alloc_part::<Stack>()?, vm.alloc_part::<Stack>()?, vm.new_array(names::CACHE_WORDS)?);
        let this = vm.instantiate::<Self>(cls, 0)?;
        this.get(vm).open().set(vm, parts.0);
        this.get(vm).pending().set(vm, parts.1);
        this.get(vm).recent().set(vm, parts.2);
        this.get(vm).buffer_size.set(8192);
        Ok(this)
    }

    /// How many bytes of text are buffered.
    #[getter]
    fn buffer_used(&self, _vm: &Vm<'h>) -> u32 {
        self.buffered.get()
    }

    /// How many elements are open.
    #[getter]
    fn _depth(&self, _vm: &Vm<'h>) -> usize {
        self.open_elements().len() / OPEN_WORDS
    }

    /// Call it after a change to the namespaces, or to how names are reported.
    fn _forget_names(&self, _vm: &Vm<'h>) {
        self.epoch.update(|epoch| epoch.wrapping_add(1));
    }

    /// Passes on the text that is buffered.
    fn _flush(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let Some(text) = this.get(vm).pending().expect::<Stack>().take_joined(vm)? else { return Ok(()) };
        this.get(vm).buffered.set(0);
        Self::emit(vm, this, Self::on_text, &[&text]).map(drop)
    }

    /// Reports the tokens of the UTF-8 `data` from `at` on, and returns where the first that is not whole starts.
    /// Unless `is_input`, it is the text of an entity.
    fn _run(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        data: &Obj<'h, Bytes<'h>>,
        at: usize,
        is_final: bool,
        is_input: bool,
    ) -> Res<'h, usize> {
        Pass::new(this, data, at, is_input).run(vm, is_final)
    }
}

fn assigned<'a, 'h>(vm: &Vm<'h>, value: Option<&'a Obj<'h>>) -> Res<'h, &'a Obj<'h>> {
    value.ok_or_else(|| vm.error(Builtin::RuntimeError, "Cannot delete attribute"))
}

/// What a field holds, as Python sees it.
trait Setting<'h> {
    fn read(self, vm: &Vm<'h>) -> Res<'h>;
    fn write(self, vm: &Vm<'h>, value: &Obj<'h>) -> Option<()>;
}

impl<'h> Setting<'h> for Field<'_, 'h> {
    fn read(self, vm: &Vm<'h>) -> Res<'h> {
        Ok(self.root(vm))
    }

    fn write(self, vm: &Vm<'h>, value: &Obj<'h>) -> Option<()> {
        self.set(vm, value);
        Some(())
    }
}

impl<'h> Setting<'h> for &Cell<usize> {
    fn read(self, vm: &Vm<'h>) -> Res<'h> {
        self.get().into_obj(vm)
    }

    fn write(self, _vm: &Vm<'h>, value: &Obj<'h>) -> Option<()> {
        value.as_int()?.try_into().ok().map(|number| self.set(number))
    }
}

impl<'h> Setting<'h> for &Cell<bool> {
    fn read(self, vm: &Vm<'h>) -> Res<'h> {
        self.get().into_obj(vm)
    }

    fn write(self, vm: &Vm<'h>, value: &Obj<'h>) -> Option<()> {
        vm.quick_truth(value.peek(vm)).map(|truth| self.set(truth))
    }
}

macro_rules! attributes {
    ($($getter:ident $setter:ident $name:literal: |$this:ident| $field:expr;)*) => {
        struct Attributes;

        #[natives(ATTRIBUTES)]
        impl<'h> Attributes {$(
            #[getter]
            #[name = $name]
            fn $getter(vm: &Vm<'h>, this: &Reader<'h>) -> Res<'h> {
                let $this = this;
                $field.read(vm)
            }

            #[setter]
            #[name = $name]
            fn $setter(vm: &Vm<'h>, this: &Reader<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
                let $this = this;
                $field.write(vm, assigned(vm, value)?).ok_or_else(|| vm.type_error(concat!("bad value for ", $name)))
            }
        )*}
    };
}

attributes! {
    on_start set_on_start "StartElementHandler": |it| it.on_start();
    on_end set_on_end "EndElementHandler": |it| it.on_end();
    on_comment set_on_comment "CommentHandler": |it| it.on_comment();
    on_instruction set_on_instruction "ProcessingInstructionHandler": |it| it.on_instruction();
    on_cdata set_on_cdata "StartCdataSectionHandler": |it| it.on_cdata();
    on_cdata_end set_on_cdata_end "EndCdataSectionHandler": |it| it.on_cdata_end();
    on_text set_on_text "_on_text": |it| it.on_text();
    on_default set_on_default "_on_default": |it| it.on_default();
    intern set_intern "intern": |it| it.intern();
    separator set_separator "_separator": |it| it.separator();
    namespaces set_namespaces "_namespaces": |it| it.namespaces();
    declared set_declared "_declared": |it| it.declared();
    at set_at "_at": |it| it.at;
    stage set_stage "_stage": |it| it.stage;
    floor set_floor "_floor": |it| it.floor;
    buffer_size set_buffer_size "_buffer_size": |it| it.buffer_size;
    buffers set_buffers "_buffers": |it| it.buffers;
    is_entity set_is_entity "_is_entity": |it| it.is_entity;
    is_ordered set_is_ordered "_is_ordered": |it| it.is_ordered;
    keeps_prefixes set_keeps_prefixes "_keeps_prefixes": |it| it.keeps_prefixes;
    opens_brace set_opens_brace "_opens_brace": |it| it.opens_brace;
    omits_empty set_omits_empty "_omits_empty": |it| it.omits_empty;
}
