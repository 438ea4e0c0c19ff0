//! From Ruff's tree to a [`Tree`].

use ruff_python_ast::{self as ast, Mod};
use ruff_python_parser::Parsed;
use ruff_text_size::TextRange;
use thin_vec::ThinVec;

use super::comments::TypeComments;
use super::{Kind, Name, Sort, Tree, Value};
use crate::origin::Origin;
use crate::{CompileError, Constant, MAX_NESTING, Mode, Options, Span};

pub(super) struct Exporter<'a> {
    pub origin: &'a Origin<'a>,
    pub tree: Tree,
    /// The items of the lists in the making.
    pending: Vec<Value>,
    depth: usize,
    too_deep: Option<TextRange>,
}

/// A part of Ruff's tree.
pub(super) trait Export {
    fn export(&self, to: &mut Exporter<'_>) -> Value;

    /// What stands for an optional one that is left out.
    fn export_absent(_to: &mut Exporter<'_>) -> Value
    where
        Self: Sized,
    {
        Value::None
    }
}

pub(crate) fn export(parsed: &Parsed<Mod>, origin: &Origin<'_>, options: Options) -> Result<Tree, CompileError> {
    let mut to = Exporter::new(origin);
    to.tree.nodes.reserve(parsed.tokens().len() / 2);
    to.tree.values.reserve(parsed.tokens().len() * 2);
    let (kind, body) = match parsed.syntax() {
        Mod::Expression(tree) => (Kind::Expression, tree.body.export(&mut to)),
        Mod::Module(tree) if options.mode == Mode::Single => (Kind::Interactive, tree.body.export(&mut to)),
        Mod::Module(tree) => (Kind::Module, tree.body.export(&mut to)),
    };
    let mut tree = to.finish()?;
    let ignores = match options.keeps_type_comments {
        true => TypeComments::new(parsed.tokens(), origin).attach(&mut tree)?,
        false => Vec::new(),
    };
    let ignores = tree.add_list(ignores);
    tree.add(kind, Span::default(), [body, ignores]);
    Ok(tree)
}

impl<'a> Exporter<'a> {
    pub fn new(origin: &'a Origin<'a>) -> Self {
        Self { origin, tree: Tree::default(), pending: Vec::new(), depth: 0, too_deep: None }
    }

    pub fn finish(self) -> Result<Tree, CompileError> {
        self.too_deep.map_or(Ok(self.tree), |range| Err(CompileError::too_deep(range)))
    }

    pub fn node<const N: usize>(&mut self, kind: Kind, range: TextRange, fields: [Value; N]) -> Value {
        let is_compound = matches!(kind.sort(), Sort::Stmt | Sort::ExceptHandler)
            && kind.fields().iter().any(|field| matches!(field.sort, Sort::Stmt | Sort::MatchCase));
        let range = if is_compound { self.origin.compound(range) } else { range };
        self.tree.add(kind, self.origin.span(range), fields)
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut export: impl FnMut(T, &mut Self) -> Value,
    ) -> Value {
        let first = self.pending.len();
        for item in items {
            let value = export(item, self);
            self.pending.push(value);
        }
        self.tree.add_list(self.pending.drain(first..))
    }

    /// Runs `export` one level further down, unless that is too deep.
    pub fn nested(&mut self, range: TextRange, export: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.depth == MAX_NESTING {
            self.too_deep.get_or_insert(range);
            return Value::None;
        }
        self.depth += 1;
        let value = export(self);
        self.depth -= 1;
        value
    }
}

impl<T: Export> Export for Option<T> {
    fn export(&self, to: &mut Exporter<'_>) -> Value {
        match self {
            Some(part) => part.export(to),
            None => T::export_absent(to),
        }
    }
}

impl<T: Export> Export for Box<T> {
    fn export(&self, to: &mut Exporter<'_>) -> Value {
        T::export(self, to)
    }

    fn export_absent(to: &mut Exporter<'_>) -> Value {
        T::export_absent(to)
    }
}

macro_rules! export_lists {
    ($($list:ty),*) => {$(
        impl<T: Export> Export for $list {
            fn export(&self, to: &mut Exporter<'_>) -> Value {
                to.list(self.iter(), T::export)
            }
        }
    )*};
}

export_lists!(Vec<T>, ThinVec<T>, Box<[T]>);

impl Export for Name {
    fn export(&self, _to: &mut Exporter<'_>) -> Value {
        Value::Identifier(self.clone())
    }
}

impl Export for ast::Identifier {
    fn export(&self, to: &mut Exporter<'_>) -> Value {
        self.id.export(to)
    }
}

impl Export for bool {
    fn export(&self, _to: &mut Exporter<'_>) -> Value {
        Value::Int((*self).into())
    }
}

impl Export for u32 {
    fn export(&self, _to: &mut Exporter<'_>) -> Value {
        Value::Int(*self as i32)
    }
}

impl Export for ast::Singleton {
    fn export(&self, _to: &mut Exporter<'_>) -> Value {
        if *self == Self::None { Constant::None } else { Constant::Bool(*self == Self::True) }.into()
    }
}
