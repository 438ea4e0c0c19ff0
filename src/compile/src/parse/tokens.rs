//! The tokens of source that does not parse, and the questions that a diagnosis asks of them.

use ruff_python_ast::token::{Token, TokenKind as T};
use ruff_python_ast::{Expr, Mod};
use ruff_python_parser::{Mode, parse_unchecked};
use ruff_text_size::{Ranged, TextRange, TextSize};

use crate::origin::Origin;

/// Without comments, and without the line ends that the parser has put inside brackets in order to recover.
/// Past its end, every token is `EndOfFile`.
pub(super) struct Tokens<'a> {
    pub origin: &'a Origin<'a>,
    all: Vec<Token>,
}

pub(super) fn is_opener(kind: T) -> bool {
    matches!(kind, T::Lpar | T::Lsqb | T::Lbrace)
}

pub(super) fn is_closer(kind: T) -> bool {
    matches!(kind, T::Rpar | T::Rsqb | T::Rbrace)
}

fn is_atom(kind: T) -> bool {
    matches!(kind, T::Name | T::Int | T::Float | T::Complex | T::String | T::None | T::True | T::False | T::Ellipsis)
        || kind.is_soft_keyword()
}

pub(super) fn starts_operand(kind: T) -> bool {
    is_atom(kind) || matches!(kind, T::Lbrace | T::FStringStart | T::TStringStart | T::Lambda | T::Tilde | T::Await)
}

pub(super) fn ends_operand(kind: T) -> bool {
    is_atom(kind) || is_closer(kind) || matches!(kind, T::FStringEnd | T::TStringEnd)
}

fn ends_statement(kind: T) -> bool {
    matches!(kind, T::Newline | T::Indent | T::Dedent | T::Semi | T::EndOfFile)
}

/// Whether a token of `kind` cannot be inside an expression, unless it is in brackets there.
fn separates(kind: T) -> bool {
    let is_inner_keyword = is_atom(kind) || matches!(kind, T::And | T::Or | T::Not | T::In | T::Is | T::Await);
    ends_statement(kind)
        || matches!(kind, T::Comma | T::Colon | T::Equal | T::ColonEqual)
        || kind.is_keyword() && !is_inner_keyword
}

impl<'a> Tokens<'a> {
    pub fn new(tokens: &[Token], origin: &'a Origin<'a>) -> Self {
        let mut depth = 0_usize;
        let is_kept = |token: &&Token| {
            depth = (depth + usize::from(is_opener(token.kind()))).saturating_sub(is_closer(token.kind()).into());
            !token.kind().is_trivia() && (depth == 0 || !matches!(token.kind(), T::Newline | T::Indent | T::Dedent))
        };
        Self { origin, all: tokens.iter().filter(is_kept).copied().collect() }
    }

    pub fn get(&self, index: usize) -> Option<&Token> {
        self.all.get(index)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn kind(&self, index: usize) -> T {
        self.all.get(index).map_or(T::EndOfFile, Token::kind)
    }

    /// The kind of the token before `index`.
    pub fn before(&self, index: usize) -> T {
        index.checked_sub(1).map_or(T::Newline, |index| self.kind(index))
    }

    pub fn range(&self, index: usize) -> TextRange {
        self.all.get(index).map_or(TextRange::empty(TextSize::of(self.origin.text())), Ranged::range)
    }

    /// From the start of one token to the end of another.
    pub fn cover(&self, first: usize, last: usize) -> TextRange {
        self.range(first).cover(self.range(last))
    }

    pub fn text(&self, index: usize) -> &'a str {
        &self.origin.text()[self.range(index)]
    }

    pub fn line(&self, index: usize) -> u32 {
        self.origin.line(self.range(index).start())
    }

    /// The first token that is not wholly before `offset`.
    pub fn at(&self, offset: TextSize) -> usize {
        self.all.partition_point(|token| token.start() < offset && token.end() <= offset)
    }

    /// Whether nothing but the end of the text is left at `index`, not even a line end.
    pub fn is_exhausted(&self, index: usize) -> bool {
        self.all.iter().skip(index).all(|token| token.range().is_empty())
    }

    /// The tokens before `index`, nearest first, less those in brackets. The last is the bracket that is open there.
    pub fn leftwards(&self, index: usize) -> impl Iterator<Item = usize> {
        let steps = (0..index.min(self.len())).rev().scan(0, |depth, index| {
            let outer = Some(*depth).filter(|&depth| depth >= 0)?;
            *depth += i32::from(is_closer(self.kind(index))) - i32::from(is_opener(self.kind(index)));
            Some((index, outer))
        });
        steps.filter_map(|(index, depth)| (depth == 0).then_some(index))
    }

    /// The innermost bracket that is open at `index`.
    pub fn opener(&self, index: usize) -> Option<usize> {
        self.leftwards(index).take_while(|&at| !ends_statement(self.kind(at))).find(|&at| is_opener(self.kind(at)))
    }

    /// The first token of the statement or clause that `index` is in, less any `async`.
    pub fn statement_start(&self, index: usize) -> usize {
        let first = (0..index.min(self.len())).rfind(|&at| ends_statement(self.kind(at))).map_or(0, |end| end + 1);
        first + usize::from(self.kind(first) == T::Async)
    }

    /// The first token of the expression that ends just before `index`.
    pub fn expression_start(&self, index: usize) -> usize {
        let bound = self.leftwards(index).find(|&at| separates(self.kind(at)) || is_opener(self.kind(at)));
        bound.map_or(0, |bound| bound + 1)
    }

    /// The last token of the expression that starts at `first`.
    pub fn expression_end(&self, first: usize) -> usize {
        let mut depth = 0;
        let is_past = |&at: &usize| {
            let (kind, outer) = (self.kind(at), depth);
            depth += i32::from(is_opener(kind)) - i32::from(is_closer(kind));
            let is_adjacent = ends_operand(self.before(at)) && starts_operand(kind) && kind != T::String;
            outer == 0 && at > first && (separates(kind) || is_closer(kind) || is_adjacent)
        };
        (first..self.len()).find(is_past).unwrap_or(self.len()).max(first + 1) - 1
    }

    /// What the expression at `range` is called in messages, if that is one.
    pub fn describe(&self, range: TextRange) -> Option<&'static str> {
        let parsed = parse_unchecked(&format!("({}\n)", &self.origin.text()[range]), Mode::Expression.into());
        let name = if let Mod::Expression(tree) = parsed.syntax() { Some(noun(&tree.body)) } else { None };
        let name = name.filter(|&name| parsed.has_valid_syntax() || name == "starred");
        super::drop_deep(parsed);
        name
    }
}

fn noun(expr: &Expr) -> &'static str {
    match expr {
        Expr::Attribute(_) => "attribute",
        Expr::Subscript(_) => "subscript",
        Expr::Starred(_) => "starred",
        Expr::Name(_) => "name",
        Expr::List(_) => "list",
        Expr::Tuple(_) => "tuple",
        Expr::Lambda(_) => "lambda",
        Expr::Call(_) => "function call",
        Expr::Generator(_) => "generator expression",
        Expr::Yield(_) | Expr::YieldFrom(_) => "yield expression",
        Expr::Await(_) => "await expression",
        Expr::ListComp(_) => "list comprehension",
        Expr::SetComp(_) => "set comprehension",
        Expr::DictComp(_) => "dict comprehension",
        Expr::Dict(_) => "dict literal",
        Expr::Set(_) => "set display",
        Expr::FString(_) => "f-string expression",
        Expr::TString(_) => "t-string expression",
        Expr::NoneLiteral(_) => "None",
        Expr::BooleanLiteral(literal) if literal.value => "True",
        Expr::BooleanLiteral(_) => "False",
        Expr::EllipsisLiteral(_) => "ellipsis",
        Expr::StringLiteral(_) | Expr::BytesLiteral(_) | Expr::NumberLiteral(_) => "literal",
        Expr::Compare(_) => "comparison",
        Expr::If(_) => "conditional expression",
        Expr::Named(_) => "named expression",
        _ => "expression",
    }
}
