//! From a [`Tree`] that has been validated to Ruff's.

use foldhash::HashMap;
use ruff_python_ast::{self as ast, AtomicNodeIndex, Mod};
use ruff_text_size::{TextRange, TextSize};
use thin_vec::ThinVec;

use super::{Kind, Name, Node, Tree, Value};
use crate::origin::Origin;
use crate::{Constant, Position};

/// Ruff numbers nodes only for its own analyses.
pub(super) const NO_INDEX: fn() -> AtomicNodeIndex = || AtomicNodeIndex::NONE;

/// Gives out ranges as if the nodes stood in a text, so that a node's encloses those of its parts.
pub(super) struct Importer<'t> {
    pub tree: &'t Tree,
    positions: Vec<Position>,
    pub constants: HashMap<TextRange, Constant>,
    /// The innermost node that has a position. Parts that have none take its.
    current: Node,
}

/// A part of Ruff's tree.
pub(super) trait Import: Sized {
    fn import(value: &Value, from: &mut Importer<'_>) -> Self;

    /// Whether `value` stands for an optional one that is left out.
    fn is_absent(value: &Value) -> bool {
        matches!(value, Value::None)
    }
}

pub(crate) fn import(tree: &Tree) -> (Mod, Origin<'static>) {
    let (root, start) = (*tree.nodes.last().expect("a tree has a root"), Position { line: 1, column: 0 });
    let current = Node { span: (start, start), ..root };
    let mut from = Importer { tree, positions: vec![start], constants: HashMap::default(), current };
    let (body, range, node_index) = (&tree.fields(&root)[0], TextRange::default(), NO_INDEX());
    let module = match root.kind {
        Kind::Expression => Mod::Expression(ast::ModExpression { node_index, range, body: from.part(body) }),
        _ => Mod::Module(ast::ModModule { node_index, range, body: from.part(body) }),
    };
    (module, Origin::Tree { positions: from.positions, constants: from.constants })
}

impl<'t> Importer<'t> {
    pub fn part<T: Import>(&mut self, value: &Value) -> T {
        T::import(value, self)
    }

    pub fn node(&self, value: &Value) -> &'t Node {
        self.tree.node(value).expect("validation has found a node here")
    }

    fn offset(&mut self, position: Position) -> TextSize {
        self.positions.push(position);
        TextSize::new(self.positions.len() as u32 - 1)
    }

    /// Has `parts` import the first `N` fields of the node `value`. Returns those, and the range around them.
    pub fn inside<const N: usize, R>(
        &mut self,
        value: &Value,
        parts: impl FnOnce(&mut Self, &'t [Value; N]) -> R,
    ) -> (R, TextRange) {
        let (node, outer) = (self.node(value), self.current);
        if node.kind.sort().has_positions() {
            self.current = *node;
        }
        let start = self.offset(self.current.span.0);
        let parts = parts(self, self.tree.fields(node).first_chunk().expect("the grammar has these fields"));
        let range = TextRange::new(start, self.offset(self.current.span.1));
        self.current = outer;
        (parts, range)
    }

    /// A new range, at the position of the innermost node.
    pub fn range(&mut self) -> TextRange {
        TextRange::new(self.offset(self.current.span.0), self.offset(self.current.span.1))
    }
}

impl<T: Import> Import for Option<T> {
    fn import(value: &Value, from: &mut Importer<'_>) -> Self {
        (!T::is_absent(value)).then(|| from.part(value))
    }
}

impl<T: Import> Import for Box<T> {
    fn import(value: &Value, from: &mut Importer<'_>) -> Self {
        Self::new(from.part(value))
    }

    fn is_absent(value: &Value) -> bool {
        T::is_absent(value)
    }
}

macro_rules! import_lists {
    ($($list:ty),*) => {$(
        impl<T: Import> Import for $list {
            fn import(value: &Value, from: &mut Importer<'_>) -> Self {
                from.tree.items(value).iter().map(|item| from.part::<T>(item)).collect()
            }
        }
    )*};
}

import_lists!(Vec<T>, ThinVec<T>, Box<[T]>);

impl Import for Name {
    fn import(value: &Value, _from: &mut Importer<'_>) -> Self {
        let Value::Identifier(name) = value else { unreachable!("validation has found an identifier here") };
        name.clone()
    }
}

impl Import for ast::Identifier {
    fn import(value: &Value, from: &mut Importer<'_>) -> Self {
        let (id, (mut start, end)): (Name, _) = (from.part(value), from.current.span);
        if from.current.kind == Kind::Attribute {
            start = Position { column: end.column.saturating_sub(id.len() as u32), ..end };
        }
        Self { id, range: TextRange::new(from.offset(start), from.offset(end)), node_index: NO_INDEX() }
    }
}

impl Import for bool {
    fn import(value: &Value, _from: &mut Importer<'_>) -> Self {
        !matches!(value, Value::Int(0))
    }
}

impl Import for u32 {
    fn import(value: &Value, _from: &mut Importer<'_>) -> Self {
        if let &Value::Int(number) = value { number as Self } else { 0 }
    }
}

impl Import for ast::Singleton {
    fn import(value: &Value, _from: &mut Importer<'_>) -> Self {
        match value {
            Value::Constant(constant) if let Constant::Bool(truth) = **constant => truth.into(),
            _ => Self::None,
        }
    }
}
