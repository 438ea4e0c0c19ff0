//! The `# type:` comments of PEP 484, and the signatures that they may hold.

use std::collections::BTreeMap;

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::{Expr, Mod};
use ruff_text_size::{Ranged, TextRange};

use super::export::{Export, Exporter};
use super::{Kind, Node, Sort, Tree, Value};
use crate::origin::Origin;
use crate::{CompileError, Constant, Mode, Options, Position, Span, parse};

/// A comment's text after `type:`, and the last token of code before it.
struct Comment<'a> {
    text: &'a str,
    range: TextRange,
    follows: TokenKind,
}

pub(super) struct TypeComments<'a> {
    /// By the line and column at which the code before them ends, less any comma.
    comments: BTreeMap<(u32, u32), Comment<'a>>,
    ignores: Vec<(u32, &'a str)>,
    /// A comment that follows another.
    surplus: Option<TextRange>,
}

fn key(position: Position) -> (u32, u32) {
    (position.line, position.column)
}

fn string(text: &str) -> Value {
    Constant::Str(text.as_bytes().into()).into()
}

impl<'a> TypeComments<'a> {
    pub fn new(tokens: &[Token], origin: &Origin<'a>) -> Self {
        let mut found = Self { comments: BTreeMap::new(), ignores: Vec::new(), surplus: None };
        let mut before = (TokenKind::Newline, 0.into());
        for token in tokens {
            match token.kind() {
                TokenKind::Comment => {}
                TokenKind::Comma | TokenKind::NonLogicalNewline | TokenKind::Indent => continue,
                TokenKind::Newline if before.0 == TokenKind::Colon => continue,
                kind => {
                    before = (kind, token.end());
                    continue;
                }
            }
            let Some(text) = origin.text()[token.range()][1..].trim_start().strip_prefix("type:") else { continue };
            let (text, range) = (text.trim_start(), token.range());
            match text
                .strip_prefix("ignore")
                .filter(|tag| !tag.starts_with(|c: char| c.is_alphanumeric() || !c.is_ascii()))
            {
                Some(tag) => found.ignores.push((origin.line(range.start()), tag)),
                None => {
                    let earlier = found
                        .comments
                        .insert(key(origin.position(before.1)), Comment { text, range, follows: before.0 });
                    found.surplus = found.surplus.or(earlier.map(|_| range));
                }
            }
        }
        found
    }

    /// Puts each comment in the node that it belongs to, and returns the `TypeIgnore` nodes.
    pub fn attach(mut self, tree: &mut Tree) -> Result<Vec<Value>, CompileError> {
        // Statements come first, because a parameter takes any comment that is left between it and the next.
        for sort in [Sort::Stmt, Sort::Arguments] {
            for index in
                (0..tree.nodes.len()).filter(|&index| tree.nodes[index].kind.sort() == sort).collect::<Vec<_>>()
            {
                let node = tree.nodes[index];
                if sort == Sort::Stmt {
                    self.attach_to_statement(tree, &node)
                } else {
                    self.attach_to_parameters(tree, &node)
                }
            }
        }
        if let Some(range) = self.comments.values().map(|comment| comment.range).next().or(self.surplus) {
            return Err(CompileError::new("invalid syntax", range));
        }
        let node = |(line, tag)| tree.add(Kind::TypeIgnore, Span::default(), [Value::Int(line as i32), string(tag)]);
        Ok(self.ignores.into_iter().map(node).collect())
    }

    fn give(&mut self, tree: &mut Tree, node: &Node, place: Option<(u32, u32)>) {
        if let Some(field) = Tree::field_index(node, "type_comment")
            && let Some(comment) = place.and_then(|place| self.comments.remove(&place))
        {
            tree.values[field] = string(comment.text);
        }
    }

    fn attach_to_statement(&mut self, tree: &mut Tree, node: &Node) {
        let (start, end) = (key(node.span.0), key(node.span.1));
        let place = match tree.items(tree.field(node, "body")).first().and_then(|first| tree.node(first)) {
            Some(first) => {
                self.comments.range(start..key(first.span.0)).rfind(|(_, comment)| comment.follows == TokenKind::Colon)
            }
            // The end of a tuple may be a comma, which a comment's place leaves out.
            None => self.comments.range(start..=end).next_back().filter(|(place, _)| place.0 == end.0),
        };
        self.give(tree, node, place.map(|(&place, _)| place));
    }

    fn attach_to_parameters(&mut self, tree: &mut Tree, node: &Node) {
        let parts = tree.fields(node).iter().flat_map(|field| tree.items(field).iter().chain([field]));
        let mut parts: Vec<Node> = parts.filter_map(|part| tree.node(part)).copied().collect();
        parts.sort_by_key(|part| key(part.span.0));
        for run in parts.chunk_by(|_, default| default.kind != Kind::Arg) {
            let end = key(run[run.len() - 1].span.1);
            self.give(tree, &run[0], Some(end));
        }
    }
}

/// The tree of `(int, *str) -> bool`. It is parsed as `[int,  str] ,  bool`, in which all is where it was.
pub(crate) fn function_type(origin: &Origin<'_>, options: Options) -> Result<Tree, CompileError> {
    let invalid = || CompileError::new("invalid syntax", TextRange::default());
    let (mut text, mut depth, mut stars, mut is_closed) = (origin.text().to_owned(), 0, 0, false);
    let tokens = parse::tokens(origin.text())?;
    for (index, token) in tokens.iter().enumerate() {
        let (kind, starts_item) =
            (token.kind(), index > 0 && matches!(tokens[index - 1].kind(), TokenKind::Lpar | TokenKind::Comma));
        depth -= i32::from(matches!(kind, TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace));
        let replacement = match kind {
            TokenKind::Lpar if index == 0 => "[",
            TokenKind::Rpar if depth == 0 && !is_closed => "]",
            TokenKind::Rarrow if depth == 0 && !std::mem::replace(&mut is_closed, true) => ", ",
            _ if depth != 1 || is_closed || !starts_item => "",
            TokenKind::Star if stars == 0 => " ",
            TokenKind::DoubleStar if stars < 2 => "  ",
            _ if stars > 0 => return Err(invalid()),
            _ => "",
        };
        depth += i32::from(matches!(kind, TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace));
        if !replacement.is_empty() {
            text.replace_range(std::ops::Range::<usize>::from(token.range()), replacement);
            stars = if replacement.starts_with(' ') { replacement.len() } else { stars };
        }
    }
    let origin = Origin::of_text(&text);
    parse::with_tree(&origin, Options { mode: Mode::Eval, ..options }, &mut Vec::new(), |parsed, _| {
        let Mod::Expression(expression) = parsed.syntax() else { return Err(invalid()) };
        let pair = expression.body.as_tuple_expr().filter(|_| is_closed).map(|tuple| &tuple.elts[..]);
        let Some([Expr::List(arguments), returns]) = pair else { return Err(invalid()) };
        let mut to = Exporter::new(&origin);
        let fields = [arguments.elts.export(&mut to), returns.export(&mut to)];
        to.node(Kind::FunctionType, expression.range, fields);
        to.finish()
    })
}
