//! Gives code that was compiled from the text of a syntax tree the positions and names that the tree has.

use std::rc::Rc;

use crate::{Code, Constant, Position, Source};

/// Lines and columns are clamped to these, so that an offset fits in 32 bits.
const LAST: Position = Position { line: 1 << 21, column: 1023 };

/// A node of the tree: its bytes in the text, and where it says that it starts and ends.
#[derive(Clone, Copy)]
pub struct Node {
    pub text: (u32, u32),
    pub start: Position,
    pub end: Position,
}

/// The offset of `position` in a file whose lines are all of the greatest length.
fn offset(position: Position) -> u32 {
    (position.line.clamp(1, LAST.line) - 1) * (LAST.column + 1) + position.column.min(LAST.column)
}

/// A tree may have names that no source could, such as `@x`. In its text, each of their code points is
/// in hexadecimal between two of this letter.
const ESCAPE: char = '\u{1C3}';

fn unescape(name: &mut Box<str>) {
    if name.contains(ESCAPE) {
        let decode = |(index, part): (usize, &str)| {
            let escaped = u32::from_str_radix(part, 16).ok().and_then(char::from_u32).filter(|_| index % 2 == 1);
            escaped.map_or_else(|| part.to_owned(), String::from)
        };
        *name = name.split(ESCAPE).enumerate().map(decode).collect();
    }
}

fn unescape_constant(constant: &mut Constant) {
    match constant {
        Constant::Name(name) => unescape(name),
        Constant::Tuple(items) => items.iter_mut().for_each(unescape_constant),
        _ => {}
    }
}

fn unescape_names(code: &mut Code) {
    let variables = code.locals.iter_mut().chain(code.inlined_locals.iter_mut().map(|local| &mut local.variable));
    (variables.map(|variable| &mut variable.name))
        .chain(code.free.iter_mut().map(|(name, _)| name))
        .chain(&mut code.names)
        .chain([&mut code.name, &mut code.qualname])
        .for_each(unescape);
    code.constants.iter_mut().for_each(unescape_constant);
}

struct Tree<'a> {
    /// By their starts in the text, each before those inside it.
    nodes: &'a [Node],
    parents: Vec<Option<usize>>,
    source: Rc<Source>,
}

impl Tree<'_> {
    /// The span of the innermost node around `text`, or else of the nearest before it.
    fn span(&self, text: (u32, u32)) -> (u32, u32) {
        let nearest = self.nodes.partition_point(|node| node.text.0 <= text.0).saturating_sub(1);
        let mut outward = std::iter::successors(Some(nearest), |&index| self.parents[index]);
        let node = self.nodes[outward.find(|&index| self.nodes[index].text.1 >= text.1).unwrap_or(nearest)];
        (offset(node.start), offset(node.end).max(offset(node.start)))
    }

    fn relocate(&self, code: &mut Code) {
        unescape_names(code);
        code.spans.iter_mut().for_each(|span| *span = self.span(*span));
        for child in code.children.iter_mut().map(Rc::make_mut) {
            let line_of = |node: &Node| child.source.position(node.text.0).line;
            let from = self.nodes.partition_point(|node| line_of(node) < child.first_line);
            // A definition starts with its first decorator, which is the node after its own.
            let first = self.nodes[from..].iter().take(2).filter(|node| line_of(node) == child.first_line);
            child.first_line = first.map(|node| node.start.line).min().unwrap_or(1);
            self.relocate(child);
        }
        code.source = Rc::clone(&self.source);
    }
}

/// `code`, with the positions of `nodes`.
pub fn relocate(code: &Code, nodes: &mut [Node]) -> Rc<Code> {
    nodes.sort_by_key(|node| (node.text.0, std::cmp::Reverse(node.text.1)));
    let mut parents: Vec<Option<usize>> = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        let mut outward = std::iter::successors(index.checked_sub(1), |&before| parents[before]);
        let parent = outward.find(|&before| nodes[before].text.1 >= node.text.1);
        parents.push(parent);
    }
    let mut code = code.clone();
    if let Some(lines) = nodes.iter().map(|node| node.start.line.max(node.end.line).max(1)).max() {
        let line_starts = (1..=lines.min(LAST.line)).map(|line| offset(Position { line, column: 0 })).collect();
        let source = Rc::new(Source { filename: code.source.filename.clone(), line_starts });
        crate::with_stack(|| Tree { nodes, parents, source }.relocate(&mut code));
    }
    Rc::new(code)
}
