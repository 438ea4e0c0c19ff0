//! What the compiler produces.

use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;

use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

use crate::image::LazyBody;
use crate::{Op, Positions, Reg, Source};

/// A literal value.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    BigInt(Box<BigInt>),
    /// The bits of a float.
    Float(u64),
    /// The bits of the real and the imaginary part.
    Complex(u64, u64),
    /// UTF-8, in which surrogates may be encoded like other code points.
    Str(Box<[u8]>),
    /// A string that is an identifier in the source, and so worth interning.
    Name(Box<str>),
    Bytes(Box<[u8]>),
    Tuple(Box<[Constant]>),
    FrozenSet(Box<[Constant]>),
}

impl Constant {
    /// A longer literal is never interned.
    pub const MAX_NAME_BYTES: usize = 64;

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::BigInt(n) => n.bits() as usize / 8,
                Self::Str(bytes) | Self::Bytes(bytes) => bytes.len(),
                Self::Name(name) => name.len(),
                Self::Tuple(items) | Self::FrozenSet(items) => items.iter().map(Self::bytes).sum(),
                _ => 0,
            }
    }
}

/// The bits of `co_flags`.
pub struct CodeFlags;

impl CodeFlags {
    /// Variables are registers. Without it, register 0 holds the namespace.
    pub const OPTIMIZED: u32 = 0x1;
    pub const NEW_LOCALS: u32 = 0x2;
    pub const VARARGS: u32 = 0x4;
    pub const VARKEYWORDS: u32 = 0x8;
    pub const NESTED: u32 = 0x10;
    pub const GENERATOR: u32 = 0x20;
    pub const COROUTINE: u32 = 0x80;
    pub const ITERABLE_COROUTINE: u32 = 0x100;
    pub const ASYNC_GENERATOR: u32 = 0x200;
    pub const FUTURE_ANNOTATIONS: u32 = 0x100_0000;
    pub const HAS_DOCSTRING: u32 = 0x400_0000;
    /// A function that is defined right in a class body.
    pub const METHOD: u32 = 0x800_0000;
}

/// Where a new closure finds a cell in the frame that makes it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Capture {
    Register(Reg),
    Free(u16),
}

/// A named register.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: Box<str>,
    /// The register holds a cell, which holds the value.
    pub is_cell: bool,
}

/// A variable of a comprehension, which borrows a temporary while the comprehension runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InlinedLocal {
    pub variable: Variable,
    pub register: Reg,
    pub ops: Range<u32>,
}

/// Where exceptions raised in `ops` go. All registers from `exception` up are cleared first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handler {
    pub ops: Range<u32>,
    pub target: u32,
    pub exception: Reg,
}

/// One function, class body or module. It dereferences to its [`Body`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub name: Box<str>,
    pub qualname: Box<str>,
    #[serde(skip)]
    pub source: Rc<Source>,
    pub first_line: u32,
    pub flags: u32,
    /// Positional parameters, the positional-only ones included.
    pub positional: u16,
    pub positional_only: u16,
    pub keyword_only: u16,
    /// No parameter is assigned to, deleted, or made a cell.
    pub keeps_parameters: bool,
    /// Locals and temporaries.
    pub registers: u16,
    /// The cells of the closure.
    pub free: Vec<(Box<str>, Capture)>,
    pub(crate) body: LazyBody,
}

/// What only running or inspecting code needs. Most functions of a package never run, so that of code from an image
/// stays there until it is asked for.
#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct Body {
    /// The first registers: positional and keyword-only parameters, `*args`, `**kwargs`, the rest.
    pub locals: Vec<Variable>,
    pub inlined_locals: Vec<InlinedLocal>,
    pub ops: Vec<Op>,
    pub positions: Positions,
    /// In order, and disjoint.
    pub handlers: Vec<Handler>,
    pub constants: Vec<Constant>,
    /// The index of the docstring among the constants.
    pub docstring: Option<u32>,
    pub names: Vec<Box<str>>,
    pub children: Vec<Rc<Code>>,
}

impl Deref for Code {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body.get(&self.source)
    }
}

impl DerefMut for Code {
    #[inline]
    fn deref_mut(&mut self) -> &mut Body {
        self.body.get_mut(&self.source)
    }
}

impl Code {
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// About how much memory it takes now, less its children and its source.
    pub fn own_bytes(&self) -> usize {
        let name_bytes = |name: &str| size_of::<Variable>() + name.len();
        let body = self.body.unpacked().map_or(0, |body| {
            let names = body.locals.iter().map(|local| &local.name).chain(&body.names).map(|name| name_bytes(name));
            let tables = size_of_val(&*body.ops) + body.positions.bytes() + size_of_val(&*body.handlers);
            size_of::<Body>() + tables + names.chain(body.constants.iter().map(Constant::bytes)).sum::<usize>()
        });
        let names = self.free.iter().map(|(name, _)| name).chain([&self.name, &self.qualname]);
        size_of::<Self>() + body + names.map(|name| name_bytes(name)).sum::<usize>()
    }

    /// As [`own_bytes`](Self::own_bytes), with all the code nested in it.
    pub fn bytes(&self) -> usize {
        let children = self.body.unpacked().into_iter().flat_map(|body| &body.children);
        self.own_bytes() + children.map(|child| child.bytes()).sum::<usize>()
    }

    /// The handler for an exception at instruction `index`.
    pub fn handler_at(&self, index: u32) -> Option<&Handler> {
        self.handlers
            .get(self.handlers.partition_point(|handler| handler.ops.end <= index))
            .filter(|handler| handler.ops.start <= index)
    }

    /// The variable that `register` holds at instruction `index`.
    pub fn variable(&self, register: Reg, index: u32) -> Option<&Variable> {
        let inlined =
            || self.inlined_locals.iter().find(|local| local.register == register && local.ops.contains(&index));
        self.locals.get(register.index()).or_else(|| inlined().map(|local| &local.variable))
    }
}
