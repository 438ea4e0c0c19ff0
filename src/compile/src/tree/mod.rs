//! Syntax trees in the shape of the `ast` module, and their conversion from and to Ruff's.
//!
//! A [`Tree`] is flat, with every node after those inside it. So whoever makes objects of one, checks it or
//! drops it needs no recursion.

mod comments;
mod export;
mod grammar;
mod import;
mod nodes;
mod strings;
mod validate;

pub(crate) use comments::function_type;
pub(crate) use export::export;
pub use grammar::{Field, Kind, Quantity, Sort};
pub(crate) use import::import;
pub use ruff_python_ast::name::Name;
pub use validate::Invalid;

use ruff_python_ast::Operator;

use crate::{Constant, Span};

/// What a field of a node holds.
#[derive(Clone, Debug)]
pub enum Value {
    None,
    /// The index of a node.
    Node(u32),
    /// An operator or a context, which has no fields and no position.
    Tag(Kind),
    /// The index of the first item among the tree's values, and how many there are.
    List(u32, u32),
    Identifier(Name),
    Int(i32),
    /// A literal, or any string that is no identifier.
    Constant(Box<Constant>),
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Self::Constant(Box::new(constant))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub kind: Kind,
    /// Meaningless unless the sort of `kind` has positions.
    pub span: Span,
    first_field: u32,
}

/// A syntax tree, whose last node is its root. Whoever builds one gives each field what its [`Field`] says,
/// and nests nodes no deeper than [`MAX_NESTING`](crate::MAX_NESTING).
#[derive(Default, Debug)]
pub struct Tree {
    nodes: Vec<Node>,
    values: Vec<Value>,
}

impl Tree {
    /// Adds a node. The fields that `fields` does not reach are `None`.
    pub fn add(&mut self, kind: Kind, span: Span, fields: impl IntoIterator<Item = Value>) -> Value {
        let first_field = self.values.len();
        self.values.extend(fields);
        self.values.resize(first_field + kind.fields().len(), Value::None);
        self.nodes.push(Node { kind, span, first_field: first_field as u32 });
        Value::Node(self.nodes.len() as u32 - 1)
    }

    pub fn add_list(&mut self, items: impl IntoIterator<Item = Value>) -> Value {
        let first = self.values.len();
        self.values.extend(items);
        Value::List(first as u32, (self.values.len() - first) as u32)
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The values of the fields of `node`, in the order of [`Kind::fields`].
    pub fn fields(&self, node: &Node) -> &[Value] {
        &self.values[node.first_field as usize..][..node.kind.fields().len()]
    }

    /// The items of a list, or none for any other value.
    pub fn items(&self, list: &Value) -> &[Value] {
        if let &Value::List(first, count) = list { &self.values[first as usize..][..count as usize] } else { &[] }
    }

    fn node(&self, value: &Value) -> Option<&Node> {
        if let &Value::Node(index) = value { Some(&self.nodes[index as usize]) } else { None }
    }

    fn kind(&self, value: &Value) -> Option<Kind> {
        self.node(value).map(|node| node.kind)
    }

    fn field_index(node: &Node, name: &str) -> Option<usize> {
        Some(node.first_field as usize + node.kind.fields().iter().position(|field| field.name == name)?)
    }

    /// The field `name` of `node`, or `None` if it has no such field.
    fn field(&self, node: &Node, name: &str) -> &Value {
        Self::field_index(node, name).map_or(&Value::None, |index| &self.values[index])
    }

    /// The value of `value`, if it is a `Constant` node.
    fn constant(&self, value: &Value) -> Option<&Constant> {
        match self.fields(self.node(value).filter(|node| node.kind == Kind::Constant)?) {
            [Value::Constant(constant), _] => Some(constant),
            _ => None,
        }
    }

    /// Does what `optimize` means for a tree: `__debug__` and the numbers in patterns become constants, and
    /// at 2 docstrings go.
    pub fn optimize(&mut self, level: u8) {
        for index in 0..self.nodes.len() {
            let node = self.nodes[index];
            match (node.kind, self.fields(&node)) {
                (Kind::Name, [Value::Identifier(name), Value::Tag(Kind::Load)]) if name == "__debug__" => {
                    self.make_constant(index, Constant::Bool(level == 0));
                }
                (Kind::MatchValue | Kind::MatchMapping, [value, ..]) => {
                    for value in [self.items(value), std::slice::from_ref(value)].concat() {
                        if let (&Value::Node(index), Some(number)) = (&value, self.computed(&value)) {
                            self.make_constant(index as usize, number);
                        }
                    }
                }
                (Kind::Module | Kind::ClassDef | Kind::FunctionDef | Kind::AsyncFunctionDef, _) if level > 1 => {
                    _ = self.remove_docstring(&node);
                }
                _ => {}
            }
        }
    }

    /// The value of a negated number, or of a complex one that is written as a sum.
    fn computed(&self, value: &Value) -> Option<Constant> {
        let part = |part| self.constant(part).cloned().or_else(|| self.computed(part));
        match self.fields(self.node(value)?) {
            [Value::Tag(Kind::USub), operand] => part(operand)?.negated(),
            [real, Value::Tag(Kind::Add), imaginary] => part(real)?.combined(Operator::Add, &part(imaginary)?),
            [real, Value::Tag(Kind::Sub), imaginary] => part(real)?.combined(Operator::Sub, &part(imaginary)?),
            _ => None,
        }
    }

    /// Replaces a node that has at least as many fields as a `Constant`.
    fn make_constant(&mut self, index: usize, constant: Constant) {
        self.nodes[index].kind = Kind::Constant;
        self.values[self.nodes[index].first_field as usize..][..2].clone_from_slice(&[constant.into(), Value::None]);
    }

    fn remove_docstring(&mut self, owner: &Node) -> Option<()> {
        let body = Self::field_index(owner, "body")?;
        let (&Value::List(first, count), &[Value::Node(index), ..]) =
            (&self.values[body], self.items(&self.values[body]))
        else {
            return None;
        };
        let statement = Some(self.nodes[index as usize]).filter(|node| node.kind == Kind::Expr)?;
        let Constant::Str(_) = self.constant(&self.fields(&statement)[0])? else { return None };
        if count > 1 {
            self.values[body] = Value::List(first + 1, count - 1);
        } else {
            let (start, _) = statement.span;
            let end = crate::Position { column: start.column + "pass".len() as u32, ..start };
            self.nodes[index as usize] = Node { kind: Kind::Pass, span: (start, end), ..statement };
        }
        Some(())
    }
}
