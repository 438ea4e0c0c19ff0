//! From the syntax tree to bytecode. One [`Unit`] compiles one function, class body or module.

mod annotations;
mod builder;
mod calls;
mod conditions;
mod definitions;
mod displays;
mod exceptions;
mod expressions;
mod lines;
mod literals;
mod loops;
mod names;
mod patterns;
mod statements;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use ruff_python_ast::name::Name;
use ruff_python_ast::{Mod, Stmt};
use ruff_text_size::{Ranged, TextRange};

use crate::origin::Origin;
use crate::scope::{ScopeId, Scopes};
use crate::{Code, CompileError, Constant, Mode, Op, Options, Reg, Source};
use annotations::Annotation;
use builder::{Flow, HandlerId, Label};
use lines::Lines;

/// What all the units of a file share.
struct Module<'a> {
    scopes: &'a Scopes,
    origin: &'a Origin<'a>,
    source: &'a Rc<Source>,
    mode: Mode,
    optimize: u8,
    /// The first error. Generation goes on after one, and its output is dropped.
    error: RefCell<Option<CompileError>>,
}

/// Something that `break`, `continue` and `return` must undo on their way out: CPython's frame block.
#[derive(Clone, Copy)]
enum Block<'a> {
    Loop {
        next: Label,
        exit: Label,
        iter: Option<Reg>,
    },
    /// A temporary to clear, such as the value that a `return` holds while a `finally` body runs.
    Temporary(Reg),
    /// Code under a handler; `outer` is the handler around it.
    Try {
        outer: Option<HandlerId>,
    },
    Finally(&'a [Stmt]),
    /// An `except` clause, with the name that it binds.
    Handling {
        exception: Reg,
        name: Option<&'a str>,
    },
    /// An `except*` clause, which nothing may jump out of.
    HandlingGroup,
    With {
        exit: Reg,
        is_async: bool,
        range: TextRange,
    },
}

struct Unit<'a> {
    module: &'a Module<'a>,
    code: Code,
    /// The innermost scope, which may be a comprehension's.
    scope: ScopeId,
    /// The register of each variable of the frame and of the comprehensions in progress.
    registers: HashMap<(ScopeId, Name), Reg>,
    constants: IndexSet<Constant, RandomState>,
    names: IndexSet<Box<str>, RandomState>,
    /// The first unused temporary.
    top: Reg,
    /// The source range that new instructions get.
    range: TextRange,
    /// Whether new instructions stand for nothing in the source, and so begin no line for a tracer.
    is_artificial: bool,
    lines: Lines,
    flow: Flow,
    blocks: Vec<Block<'a>>,
    /// For a class or module: the annotations met so far.
    annotations: Vec<Annotation<'a>>,
}

pub(crate) fn generate(
    tree: &Mod,
    scopes: &Scopes,
    origin: &Origin<'_>,
    source: &Rc<Source>,
    Options { mode, optimize, .. }: Options,
) -> Result<Rc<Code>, CompileError> {
    let module = Module { scopes, origin, source, mode, optimize, error: RefCell::new(None) };
    let mut unit = Unit::new(&module, 0, "<module>", "<module>".into(), TextRange::empty(tree.start()));
    unit.begin_function();
    match tree {
        Mod::Module(tree) => {
            unit.namespace_body(&tree.body);
            unit.end_body();
        }
        Mod::Expression(tree) => {
            unit.range = tree.body.range();
            let src = unit.operand(&tree.body);
            unit.emit(Op::Return { src });
        }
    }
    let code = unit.finish();
    module.error.take().map_or(Ok(code), Err)
}

impl Unit<'_> {
    fn fail(&self, message: impl Into<String>) {
        self.module.error.borrow_mut().get_or_insert(CompileError::new(message, self.range));
    }

    fn has_failed(&self) -> bool {
        self.module.error.borrow().is_some()
    }

    /// Runs `emit` with `range` as the source range, and then frees the temporaries that it allocated.
    fn at<R>(&mut self, range: TextRange, emit: impl FnOnce(&mut Self) -> R) -> R {
        self.scoped(|this| {
            (this.range, this.is_artificial) = (range, false);
            emit(this)
        })
    }

    /// Runs `emit`, and then frees the temporaries that it allocated.
    fn scoped<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> R {
        let outer = (self.range, self.is_artificial, self.top);
        let result = emit(self);
        (self.range, self.is_artificial, self.top) = outer;
        result
    }
}
