//! Which scope each name belongs to.

mod collect;
mod future;

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use ruff_python_ast::Mod;
use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use crate::origin::Origin;
use crate::{CompileError, Options};

pub type ScopeId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ScopeKind {
    Module,
    Class,
    Function,
    GeneratorExpression,
    /// A list, set or dict comprehension. It has names of its own, but no frame.
    Comprehension,
    /// The scope that holds a definition's type parameters.
    TypeParameters,
    /// An `__annotate__` function.
    Annotations,
    /// A bound, a default or an alias's value.
    LazyValue,
}

impl ScopeKind {
    /// Whether its code sees the names of a class whose body it is directly in, as a method does not.
    fn sees_class(self) -> bool {
        matches!(self, Self::TypeParameters | Self::Annotations | Self::LazyValue)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Symbol {
    pub is_bound: bool,
    /// It is bound in more places than one.
    pub is_rebound: bool,
    pub is_used: bool,
    pub is_annotated: bool,
    pub is_parameter: bool,
    pub is_global: bool,
    pub is_nonlocal: bool,
    /// An inner function refers to it, so it lives in a cell.
    pub is_cell: bool,
    /// It may be unbound again after being bound.
    pub is_deleted: bool,
    /// A `:=` may change it in the middle of an expression.
    pub is_walrus_target: bool,
    /// It is used here, and bound neither here nor in an enclosing function.
    pub is_implicit_global: bool,
}

impl Symbol {
    pub fn is_local(self) -> bool {
        self.is_bound && !self.is_global && !self.is_nonlocal
    }
}

pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    /// In order of appearance, parameters first.
    pub symbols: IndexMap<Name, Symbol, RandomState>,
    /// The cells that it takes from the frames around it, sorted, as `__closure__` shows them.
    pub free: Vec<Name>,
    /// For a class or module: the cells that the compiler adds, such as `__class__`.
    pub implicit_cells: Vec<Name>,
    /// The class whose private names it mangles.
    class_name: Option<Name>,
    /// Among a class's type parameters and bases, only the names of those parameters are mangled.
    mangled_only: Option<Rc<[Name]>>,
    /// For a scope in which `yield`, `await` and `:=` make no sense: what messages call it.
    role: Option<&'static str>,
    pub is_generator: bool,
    pub is_async: bool,
    /// For a class: the names that its methods assign on `self`.
    pub static_attributes: Vec<Name>,
    /// For a class: whether an annotation is inside a compound statement, and so may not run.
    pub has_conditional_annotations: bool,
    /// For a class or module: whether it has annotations, and they are kept as text.
    pub has_text_annotations: bool,
}

impl Scope {
    pub fn symbol(&self, name: &str) -> Symbol {
        self.symbols.get(name).copied().unwrap_or_default()
    }

    fn symbol_mut(&mut self, name: &str) -> &mut Symbol {
        let index = self.symbols.get_index_of(name);
        let index = index.unwrap_or_else(|| self.symbols.insert_full(Name::new(name), Symbol::default()).0);
        &mut self.symbols[index]
    }

    /// `__name` inside the class `C` is `_C__name`.
    #[inline]
    pub fn mangle<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if name.starts_with("__") && !name.ends_with("__") { self.mangle_private(name) } else { name.into() }
    }

    fn mangle_private<'n>(&self, name: &'n str) -> Cow<'n, str> {
        match self.class_name.as_ref().map(|class| class.trim_start_matches('_')) {
            _ if self.mangled_only.as_ref().is_some_and(|only| !only.iter().any(|own| own == name)) => name.into(),
            Some(class) if !name.contains('.') && !class.is_empty() => format!("_{class}{name}").into(),
            _ => name.into(),
        }
    }
}

pub const CLASS_CELL: &str = "__class__";
pub const CLASS_DICT_CELL: &str = "__classdict__";
/// The set of the keys of the annotations whose statements have run.
pub const CONDITIONAL_ANNOTATIONS: &str = "__conditional_annotations__";

pub struct Scopes {
    all: Vec<Scope>,
    /// By the source range of the node that opens the scope.
    by_node: HashMap<(TextRange, ScopeKind), ScopeId>,
    /// `from __future__ import annotations` is in force.
    pub annotations_are_text: bool,
}

impl std::ops::Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.all[id]
    }
}

/// The key of the `__annotate__` scope of the class or module `owner`.
pub fn body_annotations_key(owner: ScopeId) -> TextRange {
    TextRange::empty(TextSize::new(owner as u32))
}

pub fn analyze(
    tree: &Mod,
    origin: &Origin<'_>,
    options: Options,
    warnings: &mut Vec<CompileError>,
) -> Result<Scopes, CompileError> {
    let futures = future::find(tree)?;
    let annotations_are_text = options.annotations_are_text || futures.has_annotations;
    let mut scopes = Scopes { all: Vec::new(), by_node: HashMap::default(), annotations_are_text };
    for (id, name, range) in collect::collect(tree, &mut scopes, origin, options, futures.end, warnings)? {
        let message = match scopes.owner(id, &name).map(|owner| scopes[owner].kind) {
            None => format!("no binding for nonlocal '{name}' found"),
            Some(ScopeKind::TypeParameters) => format!("nonlocal binding not allowed for type parameter '{name}'"),
            Some(_) => continue,
        };
        return Err(CompileError::new(message, range));
    }
    // A name that any scope declares global is global at module level too. That matters when `exec` is given
    // separate globals and locals.
    let declared = scopes.all.iter().flat_map(|scope| &scope.symbols).filter(|(_, symbol)| symbol.is_global);
    for name in declared.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        scopes.all[0].symbol_mut(&name).is_global = true;
    }
    (0..scopes.all.len()).for_each(|id| scopes.capture_free_names(id));
    scopes.all.iter_mut().for_each(|scope| scope.free.sort_unstable());
    Ok(scopes)
}

impl Scopes {
    pub fn of(&self, node: TextRange, kind: ScopeKind) -> ScopeId {
        self.by_node[&(node, kind)]
    }

    /// The scope whose frame the code of `id` runs in.
    pub fn frame_of(&self, mut id: ScopeId) -> ScopeId {
        while let (ScopeKind::Comprehension, Some(parent)) = (self[id].kind, self[id].parent) {
            id = parent;
        }
        id
    }

    /// For an annotation or type-parameter scope in a class body: that class, whose namespace it searches first.
    pub fn visible_class(&self, mut id: ScopeId) -> Option<ScopeId> {
        while self[id].kind.sees_class() {
            id = self[id].parent?;
            if self[id].kind == ScopeKind::Class {
                return Some(id);
            }
        }
        None
    }

    /// The enclosing scope that binds `name` for the code of `id`; `None` if the name is global.
    pub fn owner(&self, id: ScopeId, name: &str) -> Option<ScopeId> {
        for outer in std::iter::successors(self[id].parent, |&outer| self[outer].parent) {
            match self[outer].kind {
                ScopeKind::Class if [CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS].contains(&name) => {
                    // A comprehension in the class body runs before the class has filled these cells.
                    return Some(outer).filter(|_| self.frame_of(id) != outer);
                }
                ScopeKind::Class | ScopeKind::Module => {}
                _ => match self[outer].symbol(name) {
                    symbol if symbol.is_global => return None,
                    symbol if symbol.is_local() => return Some(outer),
                    _ => {}
                },
            }
        }
        None
    }

    /// Makes a cell of each outer variable that `id` uses, and passes it down the frames between.
    fn capture_free_names(&mut self, id: ScopeId) {
        for index in 0..self[id].symbols.len() {
            let outer = self[id].symbols.get_index(index).filter(|(_, symbol)| !symbol.is_local() && !symbol.is_global);
            let Some((name, _)) = outer else { continue };
            let Some(owner) = self.owner(id, name) else {
                self.all[id].symbols[index].is_implicit_global = true;
                continue;
            };
            let (name, home) = (name.clone(), self.frame_of(owner));
            let mut frame = self.frame_of(id);
            if self[owner].kind == ScopeKind::Class {
                push_new(&mut self.all[owner].implicit_cells, &name);
            } else if frame != home {
                self.all[owner].symbol_mut(&name).is_cell = true;
            }
            while let Some(parent) = self[frame].parent.filter(|_| frame != home) {
                push_new(&mut self.all[frame].free, &name);
                frame = self.frame_of(parent);
            }
        }
    }
}

fn push_new(names: &mut Vec<Name>, name: &Name) {
    if !names.contains(name) {
        names.push(name.clone());
    }
}
