//! The instruction set.
//!
//! A frame is a row of registers: variables first, then temporaries, which are used like a stack.
//! A dead temporary never holds a pointer, because the instruction that reads one for the last
//! time also empties it. So a temporary keeps nothing alive, and a callee's frame can lie on top
//! of its caller's unused registers, with the arguments already in place.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reg(pub u16);

impl Reg {
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The register `n` further up.
    #[inline(always)]
    #[must_use]
    pub const fn plus(self, n: u16) -> Self {
        Self(self.0.wrapping_add(n))
    }

    /// An operand that leaves the register as it is.
    pub const fn read(self) -> Src {
        Src(self.0 << 1)
    }

    /// An operand that empties the register.
    pub const fn take(self) -> Src {
        Src(self.0 << 1 | 1)
    }
}

/// An operand: a register, and whether this is the last use of its value.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Src(u16);

impl Src {
    /// An optional operand that is left out.
    pub const ABSENT: Self = Self(u16::MAX - 1);

    #[inline(always)]
    pub const fn reg(self) -> Reg {
        Reg(self.0 >> 1)
    }

    #[inline(always)]
    pub const fn is_taken(self) -> bool {
        self.0 & 1 != 0
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl fmt::Debug for Src {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ABSENT => f.write_str("-"),
            src => write!(f, "{:?}{}", src.reg(), if src.is_taken() { "!" } else { "" }),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    MatMul,
    TrueDiv,
    FloorDiv,
    Mod,
    Pow,
    LShift,
    RShift,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum UnaryOp {
    Neg,
    Pos,
    Invert,
}

/// A rich comparison. Its bits are the orderings that satisfy it: less, equal, greater.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Comparison {
    Lt = 0b001,
    Eq = 0b010,
    Le = 0b011,
    Gt = 0b100,
    Ne = 0b101,
    Ge = 0b110,
}

impl Comparison {
    /// Whether two values that compare as `ordering` satisfy the comparison.
    #[inline(always)]
    pub fn holds(self, ordering: std::cmp::Ordering) -> bool {
        self as u8 >> (ordering as i8 + 1) & 1 != 0
    }
}

/// The `!s`, `!r` or `!a` of an f-string.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Conversion {
    None,
    Str,
    Repr,
    Ascii,
}

/// An operation too rare for an instruction of its own. The comments give the operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Intrinsic {
    /// (list, iterable)
    ListExtend,
    /// (list)
    ListToTuple,
    /// (set, iterable)
    SetUpdate,
    /// (dict, mapping)
    DictUpdate,
    /// (dict, mapping, callee): as `DictUpdate`, but a repeated key is an error.
    MergeKeywords,
    /// (name, from-list, level)
    Import,
    /// (module, name)
    ImportFrom,
    /// (module)
    ImportStar,
    /// (): `builtins.__build_class__`.
    BuildClass,
    /// (function, tuple)
    SetDefaults,
    /// (function, dict)
    SetKeywordDefaults,
    /// (function, function)
    SetAnnotate,
    /// (function, tuple)
    SetTypeParams,
    /// (namespace, name, cell?): the name from the namespace, or else from the cell or the globals.
    LookUpInClass,
    /// (): gives the namespace an `__annotations__` dict, unless it has one.
    SetUpAnnotations,
    /// (set, key): notes that the statement of an annotation has run.
    NoteAnnotation,
    /// (value): prints as the prompt does.
    Display,
    /// (): the class `AssertionError`.
    AssertionError,
    /// (): the class `NotImplementedError`.
    NotImplementedError,
    /// (exception)
    TypeOf,
    /// (exception)
    TracebackOf,
    /// (iterable): what a generator expression is to loop over: a list, tuple or range as it is, or else an iterator.
    Iterable,
    /// (iterable): what `yield from` delegates to.
    YieldFromIter,
    /// (awaitable): what `await` delegates to.
    Awaitable,
    /// (iterable)
    AsyncIter,
    /// (iterator): what to await for the next item.
    AsyncNext,
    /// (exception)
    IsStopAsyncIteration,
    /// (exception or `None`, class): the pair of the match and the rest, for `except*`.
    SplitGroup,
    /// (exception): makes it the one being handled.
    SetHandled,
    /// (original, list): what is left to raise after `except*` clauses, or `None`.
    MergeGroups,
    /// (subject, whether any length matches?): its length if it is a sequence, or else -1.
    SequenceLength,
    /// (subject, keys): a tuple of the values, or `None`.
    MatchMapping,
    /// (subject, keys): a dict of the other items.
    MappingRest,
    /// (subject, class, (positional count, keywords...)): a tuple of the attributes, or `None`. With no
    /// sub-patterns there is no third operand, and a match gives `True`.
    MatchClass,
    /// (name, lazy bound or constraints?, are constraints)
    TypeVar,
    /// (name)
    ParamSpec,
    /// (name)
    TypeVarTuple,
    /// (type parameter, lazy default)
    SetTypeParamDefault,
    /// (type parameters): `Generic[...]`.
    GenericBase,
    /// (name, type parameters, lazy value)
    TypeAlias,
    /// ((value, expression, conversion, format spec))
    Interpolation,
    /// (strings, interpolations)
    Template,
}

/// An instruction.
///
/// `name` indexes [`Code::names`](crate::Code::names), and `to` is relative to the next
/// instruction. `version`, `index` and `guard` are an inline cache, zero until the interpreter
/// fills them. A call's registers are the callee, `self` or a spare one, then the arguments; the
/// call takes them all. The compiler emits no specialized form: the interpreter rewrites an
/// instruction into one as it runs.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[repr(u8)]
pub enum Op {
    Move {
        dst: Reg,
        src: Src,
    },
    /// Two moves, into `dst` and the register after it.
    MovePair {
        dst: Reg,
        a: Src,
        b: Src,
    },
    Clear {
        reg: Reg,
    },
    /// Raises `UnboundLocalError` if the register is empty.
    CheckBound {
        reg: Reg,
    },
    LoadConst {
        dst: Reg,
        constant: u32,
    },
    /// The specialized form of a `LoadConst` whose value neither dies nor moves.
    LoadWord {
        dst: Reg,
        word: u64,
    },

    /// Replaces the register's value with a new cell that holds it. An empty register gives an empty cell.
    MakeCell {
        reg: Reg,
    },
    LoadCell {
        dst: Reg,
        cell: Reg,
    },
    /// An absent `src` deletes, here and in every other store.
    StoreCell {
        cell: Reg,
        src: Src,
    },
    LoadFree {
        dst: Reg,
        cell: u16,
    },
    StoreFree {
        cell: u16,
        src: Src,
    },
    /// Loads a cell of the closure itself, and not its content.
    LoadClosure {
        dst: Reg,
        cell: u16,
    },
    LoadGlobal {
        guard: u8,
        dst: Reg,
        index: u32,
        name: u32,
        version: u32,
    },
    StoreGlobal {
        src: Src,
        index: u32,
        name: u32,
        version: u32,
    },
    /// Looks in the namespace of register 0, then as `LoadGlobal`.
    LoadName {
        guard: u8,
        dst: Reg,
        index: u32,
        name: u32,
        version: u32,
    },
    StoreName {
        src: Src,
        index: u32,
        name: u32,
        version: u32,
    },

    LoadAttr {
        dst: Reg,
        obj: Src,
        index: u16,
        name: u32,
        version: u32,
    },
    StoreAttr {
        guard: u8,
        obj: Src,
        src: Src,
        index: u16,
        name: u32,
        version: u32,
    },
    DeleteAttr {
        obj: Src,
        name: u32,
    },
    /// Loads a function and `self`, or else the attribute and nothing, for a call.
    LoadMethod {
        guard: u8,
        dst: Reg,
        obj: Src,
        index: u16,
        name: u32,
        version: u32,
    },
    /// The specialized form of a `LoadAttr` or, if `method`, a `LoadMethod` that finds its value in a
    /// class's or a real dict.
    LoadHeld {
        method: bool,
        dst: Reg,
        obj: Src,
        index: u16,
        name: u32,
        version: u32,
    },
    /// As `LoadMethod`, but looks in the class alone.
    LoadSpecial {
        dst: Reg,
        obj: Src,
        name: u32,
    },
    /// `super().name`, with `super` in `dst` and `__class__` in the next register. If `this` is taken,
    /// that register and `this` are arguments that the source has written out.
    LoadSuper {
        method: bool,
        dst: Reg,
        this: Src,
        index: u16,
        name: u32,
        version: u32,
    },
    GetItem {
        dst: Reg,
        obj: Src,
        key: Src,
    },
    /// `obj[start:stop:step]`, any of which may be absent.
    GetSlice {
        dst: Reg,
        obj: Src,
        start: Src,
        stop: Src,
        step: Src,
    },
    SetSlice {
        obj: Src,
        start: Src,
        stop: Src,
        step: Src,
        src: Src,
    },
    GetItemInt {
        dst: Reg,
        obj: Src,
        key: i32,
    },
    SetItem {
        obj: Src,
        key: Src,
        src: Src,
    },
    DeleteItem {
        obj: Src,
        key: Src,
    },

    Add {
        in_place: bool,
        dst: Reg,
        a: Src,
        b: Src,
    },
    Sub {
        in_place: bool,
        dst: Reg,
        a: Src,
        b: Src,
    },
    Mul {
        in_place: bool,
        dst: Reg,
        a: Src,
        b: Src,
    },
    Binary {
        in_place: bool,
        op: BinaryOp,
        dst: Reg,
        a: Src,
        b: Src,
    },
    AddInt {
        in_place: bool,
        dst: Reg,
        a: Src,
        b: i32,
    },
    SubInt {
        in_place: bool,
        dst: Reg,
        a: Src,
        b: i32,
    },
    AndInt {
        in_place: bool,
        dst: Reg,
        a: Src,
        b: i32,
    },
    BinaryInt {
        in_place: bool,
        op: BinaryOp,
        dst: Reg,
        a: Src,
        b: i32,
    },
    Unary {
        op: UnaryOp,
        dst: Reg,
        src: Src,
    },
    Not {
        dst: Reg,
        src: Src,
    },
    Compare {
        op: Comparison,
        dst: Reg,
        a: Src,
        b: Src,
    },
    Is {
        negate: bool,
        dst: Reg,
        a: Src,
        b: Src,
    },
    Contains {
        negate: bool,
        dst: Reg,
        item: Src,
        container: Src,
    },

    Jump {
        to: i32,
    },
    /// A jump backwards, and so a safe point.
    Loop {
        to: i32,
    },
    JumpIf {
        when: bool,
        src: Src,
        to: i32,
    },
    JumpIfNone {
        when: bool,
        src: Src,
        to: i32,
    },
    JumpIfIs {
        when: bool,
        a: Src,
        b: Src,
        to: i32,
    },
    JumpIfCompare {
        when: bool,
        op: Comparison,
        a: Src,
        b: Src,
        to: i32,
    },
    JumpIfCompareInt {
        when: bool,
        op: Comparison,
        a: Src,
        b: i32,
        to: i32,
    },
    /// Starts a loop, whose state takes three registers.
    GetIter {
        iter: Reg,
        src: Src,
        /// `src` comes from [`Intrinsic::Iterable`], which has called its `__iter__` if that could show.
        is_prepared: bool,
    },
    /// Jumps with the next item, or falls through at the end.
    ForIter {
        dst: Reg,
        iter: Reg,
        to: i32,
    },

    BuildTuple {
        dst: Reg,
        first: Reg,
        count: u16,
    },
    BuildList {
        dst: Reg,
        first: Reg,
        count: u16,
    },
    BuildSet {
        dst: Reg,
        first: Reg,
        count: u16,
    },
    /// `count` keys and values, alternating.
    BuildDict {
        dst: Reg,
        first: Reg,
        count: u16,
    },
    /// A dict of `count` values, whose keys are the distinct names in a constant tuple.
    BuildRecord {
        dst: Reg,
        first: Reg,
        count: u16,
        constant: u32,
    },
    BuildString {
        dst: Reg,
        first: Reg,
        count: u16,
    },
    BuildSlice {
        dst: Reg,
        start: Src,
        stop: Src,
        step: Src,
    },
    Format {
        conversion: Conversion,
        dst: Reg,
        src: Src,
        spec: Src,
    },
    ListAppend {
        list: Reg,
        src: Src,
    },
    SetAdd {
        set: Reg,
        src: Src,
    },
    Unpack {
        first: Reg,
        count: u16,
        src: Src,
    },
    /// `before` items, a list, and `after` items.
    UnpackStar {
        first: Reg,
        before: u16,
        after: u16,
        src: Src,
    },

    MakeFunction {
        dst: Reg,
        child: u32,
    },
    Call {
        dst: Reg,
        callee: Reg,
        count: u16,
    },
    /// A call after `LoadMethod`.
    CallMethod {
        dst: Reg,
        callee: Reg,
        count: u16,
    },
    /// The last arguments are named by a constant tuple.
    CallKeywords {
        method: bool,
        dst: Reg,
        callee: Reg,
        count: u16,
        constant: u32,
    },
    /// `callee(*args, **keywords)`.
    CallUnpacked {
        dst: Reg,
        callee: Src,
        args: Src,
        keywords: Src,
    },
    Return {
        src: Src,
    },
    ReturnNone,
    Intrinsic {
        which: Intrinsic,
        dst: Reg,
        a: Src,
        b: Src,
        c: Src,
    },

    /// Moves the frame into a new generator or coroutine, and returns that.
    MakeGenerator,
    /// Suspends; `dst` gets what is sent. It is `delegated` if it passes on what a `Send` got.
    /// Only the first `live` registers are in use.
    Yield {
        delegated: bool,
        dst: Reg,
        src: Src,
        live: u16,
    },
    /// Sends `value` to `iter` and puts the answer there. Jumps if that was yielded.
    Send {
        value: Reg,
        iter: Reg,
        to: i32,
    },

    /// An absent `exception` raises the one being handled.
    Raise {
        exception: Src,
        cause: Src,
    },
    /// Goes on unwinding, and adds nothing to the traceback.
    Reraise {
        exception: Src,
    },
    /// Starts handling `exception`, and saves the one handled before in the next register.
    EnterExcept {
        exception: Reg,
    },
    /// Undoes `EnterExcept`, and empties both registers.
    LeaveExcept {
        exception: Reg,
    },
    JumpUnlessMatch {
        exception: Reg,
        class: Src,
        to: i32,
    },
}

const _: () = assert!(size_of::<Op>() == 16);

impl Op {
    /// The most entries of a `BuildRecord`.
    pub const MAX_RECORD: usize = 8;

    /// Whether the next instruction may run after it.
    pub fn falls_through(self) -> bool {
        use Op::{Jump, Loop, Raise, Reraise, Return, ReturnNone};
        !matches!(self, Jump { .. } | Loop { .. } | Return { .. } | ReturnNone | Raise { .. } | Reraise { .. })
    }

    /// The jump offset, if the instruction has one.
    pub fn jump_mut(&mut self) -> Option<&mut i32> {
        match self {
            Self::Jump { to }
            | Self::Loop { to }
            | Self::JumpIf { to, .. }
            | Self::JumpIfNone { to, .. }
            | Self::JumpIfIs { to, .. }
            | Self::JumpIfCompare { to, .. }
            | Self::JumpIfCompareInt { to, .. }
            | Self::ForIter { to, .. }
            | Self::Send { to, .. }
            | Self::JumpUnlessMatch { to, .. } => Some(to),
            _ => None,
        }
    }

    /// The version that guards the inline cache, if the instruction has one.
    pub fn version_mut(&mut self) -> Option<&mut u32> {
        match self {
            Self::LoadGlobal { version, .. }
            | Self::StoreGlobal { version, .. }
            | Self::LoadName { version, .. }
            | Self::StoreName { version, .. }
            | Self::LoadAttr { version, .. }
            | Self::StoreAttr { version, .. }
            | Self::LoadMethod { version, .. }
            | Self::LoadSuper { version, .. } => Some(version),
            _ => None,
        }
    }
}
