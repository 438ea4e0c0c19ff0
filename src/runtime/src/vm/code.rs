//! Code objects. One is linked when it first runs: its names are interned, its constants are made,
//! and it gets a copy of its instructions to keep caches in.

use std::cell::OnceCell;
use std::rc::Rc;

use tenure_compile::{Code, CodeFlags, Constant, Op};
use tenure_gc::{External, Value};

use super::fast::{Form, Instruction};
use super::opening::{self, OpeningStore};
use crate::builtins::set;
use crate::object::{Array, Function};
use crate::prelude::*;

/// The version in a cache that has not been filled. Nothing ever has it.
pub(super) const UNFILLED: u32 = u32::MAX;

/// What the dispatch loop reads. Every word in it is an immediate or an immortal.
pub(crate) struct Linked {
    pub(super) ops: Box<[Instruction]>,
    /// The number of parameters if all can be given by position and nothing more; else out of reach.
    pub arity: u32,
    pub locals: u16,
    pub registers: u16,
    /// Tells it from all other code that has opening stores; or zero.
    pub serial: u32,
    pub(super) opening: Box<[OpeningStore]>,
    pub names: Box<[Value]>,
    /// The names of the parameters, less `*args` and `**kwargs`.
    pub parameters: Box<[Value]>,
    /// Whether a suspended frame of it may have something to do when it is abandoned.
    pub has_cleanup: bool,
    /// Whether it is a plain function that returns with its first two arguments where they were.
    pub keeps_operands: bool,
    pub source: Rc<Code>,
}

impl Linked {
    /// One of `names`.
    #[inline(always)]
    pub fn name<'h>(&self, index: u32) -> Name<'h> {
        interned(self.names[index as usize])
    }

    /// One of `parameters`.
    #[inline(always)]
    pub fn parameter<'h>(&self, index: usize) -> Name<'h> {
        interned(self.parameters[index])
    }

    /// The type of what calling it returns, if it suspends.
    #[inline(always)]
    pub fn generator_class(&self) -> Builtin {
        match self.source.flags {
            flags if flags & CodeFlags::COROUTINE != 0 => Builtin::Coroutine,
            flags if flags & CodeFlags::ASYNC_GENERATOR != 0 => Builtin::AsyncGenerator,
            _ => Builtin::Generator,
        }
    }
}

#[inline(always)]
#[expect(unsafe_code, reason = "names are kept as bare words")]
fn interned<'h>(word: Value) -> Name<'h> {
    // SAFETY: `Linked` holds only interned strings, which are immortal, and is reached only through its own heap.
    unsafe { Obj::of_immortal(word) }
}

pub struct CodeData {
    source: Rc<Code>,
    /// Its part of the charge for what all the code from its file shares.
    source_share: usize,
    linked: OnceCell<Box<Linked>>,
}

layout! {
    /// A `code`.
    pub struct CodeObject<'h> {
        kind: Builtin::Code as u8,
        plain: { data: External<CodeData> },
        refs: {
            /// An array, once linked; as is `children`.
            constants in crate,
            children in crate,
        },
    }
}

impl<'h> CodeObject<'h> {
    #[inline(always)]
    fn data(&self) -> &CodeData {
        self.data.get().expect("attached on creation")
    }

    #[inline(always)]
    pub fn source(&self) -> &Rc<Code> {
        &self.data().source
    }

    /// The values of the constants, then the code objects of the definitions inside.
    pub fn parts(&self, vm: &Vm<'h>) -> Res<'h, impl Iterator<Item = Ref<'_, 'h>>> {
        self.link(vm)?;
        Ok([self.constants(), self.children()].into_iter().flat_map(|array| array.expect::<Array>().items().iter()))
    }

    #[inline]
    pub(crate) fn if_linked(&self) -> Option<&Linked> {
        self.data().linked.get().map(Box::as_ref)
    }

    fn link(&self, vm: &Vm<'h>) -> Res<'h, &Linked> {
        if let Some(linked) = self.if_linked() {
            return Ok(linked);
        }
        let source = self.source();
        let (constants, children) = (vm.new_array(source.constants.len())?, vm.new_array(source.children.len())?);
        for (index, constant) in source.constants.iter().enumerate() {
            constants.get(vm).items().at(index).set(vm, vm.new_constant(constant)?);
        }
        let source_share = self.data().source_share / (source.children.len() + 1);
        for (index, child) in source.children.iter().enumerate() {
            children.get(vm).items().at(index).set(vm, vm.new_code_sharing(Rc::clone(child), source_share)?);
        }
        self.constants().set(vm, &constants);
        self.children().set(vm, children);

        let link_op = |mut op: Op| {
            op.version_mut().into_iter().for_each(|version| *version = UNFILLED);
            let Op::LoadConst { dst, constant } = op else { return op };
            let value = constants.get(vm).items().at(constant as usize).get();
            if !value.value().is_object() || vm.immortal(value).is_some() {
                Op::LoadWord { dst, word: value.value().bits() }
            } else {
                op
            }
        };
        let is_simple = source.has(CodeFlags::OPTIMIZED)
            && !source.has(CodeFlags::VARARGS | CodeFlags::VARKEYWORDS)
            && source.keyword_only == 0;
        let parameters = &source.locals[..usize::from(source.positional + source.keyword_only)];
        let ops: Box<[_]> = source
            .ops
            .iter()
            .map(|&op| link_op(op))
            .map(|op| Instruction::new((vm.select)(op, Form::Plain), op))
            .collect();
        // Its children are now charged for themselves.
        vm.recharge(&self.data, source.own_bytes() + source_share + size_of_val(&*ops) + 8 * source.names.len());
        let opening = opening::find_stores(&ops, source.positional);
        Ok(self.data().linked.get_or_init(|| {
            Box::new(Linked {
                serial: if opening.is_empty() { 0 } else { vm.lookup_cache.new_version() },
                opening,
                ops,
                arity: if is_simple { source.positional.into() } else { u32::MAX },
                locals: source.locals.len() as u16,
                registers: source.registers,
                names: source.names.iter().map(|name| vm.name(&**name).value()).collect(),
                parameters: parameters.iter().map(|parameter| vm.name(&*parameter.name).value()).collect(),
                has_cleanup: source.has(CodeFlags::COROUTINE | CodeFlags::ASYNC_GENERATOR)
                    || !source.handlers.is_empty()
                    || source.ops.iter().any(|op| matches!(op, Op::Send { .. })),
                keeps_operands: source.keeps_parameters
                    && source.positional >= 2
                    && !source.ops.contains(&Op::MakeGenerator),
                source: Rc::clone(source),
            })
        }))
    }
}

impl<'h> Function<'h> {
    #[inline]
    pub(super) fn link(&self, vm: &Vm<'h>) -> Res<'h, &Linked> {
        let linked = self.code_object().if_linked().map_or_else(|| self.code_object().link(vm), Ok)?;
        self.remember_linked();
        Ok(linked)
    }

    /// A function with the globals and closure of this one, to finish running `code` with.
    pub(super) fn twin(&self, vm: &Vm<'h>, code: &CodeObject<'h>) -> Res<'h, Handle<'h, Self>> {
        let twin = vm.new_function(code, self.namespace(), self.items().iter().map(Ref::expect))?;
        twin.get(vm).link(vm)?;
        Ok(twin)
    }

    /// Sets `__code__`. Calls in progress go on with the old code.
    pub fn replace_code(&self, vm: &Vm<'h>, code: &CodeObject<'h>) -> Res<'h, ()> {
        let (has, needs) = (self.items().len(), code.source().free.len());
        if has != needs {
            return Err(vm.value_error(format!(
                "{}() requires a code object with {has} free vars, not {needs}",
                self.qualname(vm)
            )));
        }
        for activation in vm.activations().filter(|activation| activation.function(vm).same(self)) {
            activation.swap_function(vm, self.twin(vm, self.code_object())?.get(vm));
        }
        for (name, text) in
            [("__name__", &self.code_object().source().name), ("__qualname__", &self.code_object().source().qualname)]
        {
            if self.detail(vm, name).is_none() {
                self.set_detail(vm, name, vm.new_str(&**text)?)?;
            }
        }
        self.change_code(vm, code);
        Ok(())
    }
}

impl<'h> Vm<'h> {
    pub fn new_code(&self, source: Rc<Code>) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        let source_bytes = source.source.bytes();
        self.new_code_sharing(source, source_bytes)
    }

    fn new_code_sharing(&self, source: Rc<Code>, source_share: usize) -> Res<'h, Handle<'h, CodeObject<'h>>> {
        let (code, bytes) = (self.alloc::<CodeObject>(0)?, source.bytes() + source_share);
        let view = code.get(self);
        self.attach(view, &view.data, CodeData { source, source_share, linked: OnceCell::new() }, bytes);
        Ok(code)
    }

    pub fn new_constant(&self, constant: &Constant) -> Res<'h> {
        let all = |items: &[Constant]| items.iter().map(|item| self.new_constant(item)).collect::<Res<'h, Vec<_>>>();
        match constant {
            Constant::None => Ok(Handle::none()),
            Constant::Ellipsis => self.ellipsis.into_obj(self),
            Constant::Bool(b) => b.into_obj(self),
            Constant::Int(n) => self.new_int(*n),
            Constant::BigInt(n) => self.new_bigint(n),
            Constant::Float(bits) => self.new_float(f64::from_bits(*bits)),
            Constant::Complex(real, imag) => {
                self.new_complex(f64::from_bits(*real), f64::from_bits(*imag)).into_obj(self)
            }
            // Generated code makes no names, but has those that exist.
            Constant::Str(text)
                if text.len() <= Constant::MAX_NAME_BYTES
                    && let Some(name) = self.interned_text(text) =>
            {
                name.into_obj(self)
            }
            Constant::Str(text) => Wtf8::from_bytes(text).into_obj(self),
            Constant::Name(name) => self.name(&**name).into_obj(self),
            Constant::Bytes(bytes) => self.new_bytes(bytes).into_obj(self),
            Constant::Tuple(items) => self.new_tuple(all(items)?).into_obj(self),
            Constant::FrozenSet(items) => set::frozen_constant(self, &all(items)?),
        }
    }
}
