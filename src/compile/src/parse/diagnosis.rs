//! Turns the parser's first complaint into the error that CPython gives for the same source. Whatever has no
//! rule here is "invalid syntax" at the token that the parser stopped at.

use ruff_python_ast::token::TokenKind as T;
use ruff_python_parser::{
    InterpolatedStringErrorType as InString, LexicalErrorType as Lexical, ParseError, ParseErrorType as Fault,
    UnsupportedSyntaxError, UnsupportedSyntaxErrorKind as Novelty,
};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::tokens::{Tokens, ends_operand, is_closer, is_opener, starts_operand};
use super::{escapes, lexical};
use crate::{CompileError, ErrorKind, Options};

const MIXED_TABS: &str = "inconsistent use of tabs and spaces in indentation";
const MEANT_EQUALITY: &str = " here. Maybe you meant '==' instead of '='?";

/// How some of the parser's messages start, and CPython's for the same fault at the same place.
const TRANSLATIONS: &[(&str, &str)] = &[
    ("'/' parameter must appear", "/ must be ahead of *"),
    ("Bytes literal cannot be mixed", "cannot mix bytes and nonbytes literals"),
    ("Cannot mix t-string", "cannot mix t-string literals with string or bytes literals"),
    ("Expected `except` or `finally`", "expected 'except' or 'finally' block"),
    ("Expected a real number", "real number required in complex literal"),
    ("Expected an imaginary number", "imaginary number required in complex literal"),
    ("Expected one or more exception types", "expected one or more exception types"),
    ("Expected one or more keyword parameter", "named arguments must follow bare *"),
    ("Expected one or more symbol names", "Expected one or more names after 'import'"),
    ("Iterable argument unpacking", "iterable argument unpacking follows keyword argument unpacking"),
    ("Iterable unpacking", "iterable unpacking cannot be used in comprehension"),
    ("Keyword-only parameter separator", "* argument may appear only once"),
    ("Multiple exception types", "multiple exception types must be parenthesized when using 'as'"),
    ("Only one '*' ", "* argument may appear only once"),
    ("Only one '**' ", "arguments cannot follow var-keyword argument"),
    ("Only one '/' ", "/ may appear only once"),
    ("Only single target (not list)", "only single target (not list) can be annotated"),
    ("Only single target (not tuple)", "only single target (not tuple) can be annotated"),
    ("Invalid annotated assignment", "illegal target for annotation"),
    ("Parameter cannot follow var-keyword", "arguments cannot follow var-keyword argument"),
    ("Parameter without a default", "parameter without a default follows parameter with a default"),
    ("Position-only parameter separator", "at least one argument must precede /"),
    ("Positional patterns cannot", "positional patterns follow keyword patterns"),
    ("Trailing comma not allowed", "trailing comma not allowed without surrounding parentheses"),
    ("Type parameter list cannot", "Type parameter list cannot be empty"),
    ("Unparenthesized generator", "Generator expression must be parenthesized"),
    ("cannot use '_' as a target", "cannot use '_' as a target"),
];

pub(super) fn kind_of(message: &str) -> ErrorKind {
    match message {
        MIXED_TABS => ErrorKind::Tab,
        _ if message.contains("indent") => ErrorKind::Indentation,
        _ => ErrorKind::Syntax,
    }
}

/// The error for source with `errors`, and perhaps a bad number. It is of the kind `Incomplete` if the source
/// only breaks off.
pub(super) fn explain(
    tokens: &Tokens<'_>,
    first: &ParseError,
    errors: &[ParseError],
    number: Option<CompileError>,
) -> CompileError {
    let at = tokens.at(first.start());
    let place = Place { tokens, at, range: first.range(), head: tokens.statement_start(at), opener: tokens.opener(at) };
    let error = place.diagnose(&first.error).unwrap_or_else(|| place.here("invalid syntax"));
    let kind = kind_of(&error.message);

    // A fault in a token counts for more than one of grammar, even if it comes later.
    let refused = errors.iter().find_map(|error| match &error.error {
        Fault::Lexical(Lexical::FStringError(_) | Lexical::TStringError(_)) if error != first => None,
        Fault::Lexical(fault) => lexical::explain(tokens, fault, error.range()),
        _ => None,
    });
    let worst = [number, refused, lexical::first_mismatch(tokens)]
        .into_iter()
        .flatten()
        .min_by_key(|error| error.range.start());
    let stands = kind != ErrorKind::Syntax
        || error.message.get(1..9) == Some("-string:")
        || error.message.contains("continuation");
    if let Some(worst) = worst.filter(|worst| !stands || worst.range.start() <= first.start()) {
        return worst;
    }
    let kind = if error.kind == ErrorKind::Incomplete
        || tokens.is_exhausted(at)
        || first.error == Fault::Lexical(Lexical::Eof)
    {
        ErrorKind::Incomplete
    } else {
        kind
    };
    match tokens.leftwards(tokens.len()).find(|&index| is_opener(tokens.kind(index))) {
        Some(opener) if !stands && (kind == ErrorKind::Incomplete || tokens.line(opener) < tokens.line(at)) => {
            CompileError::new(format!("'{}' was never closed", tokens.text(opener)), tokens.range(opener)).of_kind(kind)
        }
        _ => error.of_kind(kind),
    }
}

/// The error for syntax that the version asked for does not have, unless CPython lets that pass.
pub(super) fn too_new(error: &UnsupportedSyntaxError, options: Options) -> Option<CompileError> {
    let (subject, minor) = match error.kind {
        Novelty::LazyImportStatement => return Some(CompileError::new("invalid syntax", error.range)),
        Novelty::UnpackingInComprehension(_) => {
            let noun = if error.to_string().contains("dictionary unpacking") { "dict" } else { "iterable" };
            let place = if noun == "dict" { "dict comprehension" } else { "comprehension" };
            return Some(CompileError::new(format!("{noun} unpacking cannot be used in {place}"), error.range));
        }
        Novelty::ParenthesizedKeywordArgumentName => {
            return Some(CompileError::new(
                "expression cannot contain assignment, perhaps you meant \"==\"?",
                error.range,
            ));
        }
        Novelty::Walrus => ("Assignment expressions are", 8),
        Novelty::PositionalOnlyParameter => ("Positional-only parameters are", 8),
        Novelty::Match => ("Pattern matching is", 10),
        Novelty::ExceptStar => ("Except* expressions are", 11),
        Novelty::TypeParameterList => ("Type parameter lists are", 12),
        Novelty::TypeAliasStatement => ("Type statement is", 12),
        Novelty::TypeParamDefault => ("Type parameter defaults are", 13),
        Novelty::UnparenthesizedExceptionTypes => ("except expressions without parentheses are", 14),
        Novelty::TemplateStrings => ("t-strings are", 14),
        _ => return None,
    };
    let message = format!("{subject} only supported in Python 3.{minor} and greater");
    (options.minor_version < minor).then(|| CompileError::new(message, error.range))
}

/// Where the parser first complained.
struct Place<'a> {
    tokens: &'a Tokens<'a>,
    /// The first token of `range`.
    at: usize,
    range: TextRange,
    /// The first token of the statement.
    head: usize,
    opener: Option<usize>,
}

impl Place<'_> {
    fn here(&self, message: impl Into<String>) -> CompileError {
        self.over(self.at, self.at, message)
    }

    fn over(&self, first: usize, last: usize, message: impl Into<String>) -> CompileError {
        let (mut range, text) = (self.tokens.cover(first, last), self.tokens.origin.text());
        // A line end has no width to speak of, and the end of the text is that of its last line.
        if matches!(self.tokens.kind(first), T::Newline | T::Dedent | T::EndOfFile) {
            range = TextRange::empty(range.start().min(TextSize::of(text.strip_suffix('\n').unwrap_or(text))));
        }
        CompileError::new(message, range)
    }

    fn whole(&self, message: impl Into<String>) -> CompileError {
        CompileError::new(message, self.range)
    }

    fn diagnose(&self, fault: &Fault) -> Option<CompileError> {
        let (tokens, message) = (self.tokens, fault.to_string());
        if let Some((_, translation)) = TRANSLATIONS.iter().find(|(start, _)| message.starts_with(start)) {
            return Some(if tokens.is_exhausted(self.at) { self.here(*translation) } else { self.whole(*translation) });
        }
        let noun = || tokens.describe(self.range).unwrap_or("expression");
        let after = tokens.at(self.range.end());
        Some(match fault {
            Fault::Lexical(Lexical::UnrecognizedToken { .. }) => return self.in_field(fault),
            Fault::Lexical(fault) => return self.in_token(fault),
            Fault::ExpectedExpression if tokens.kind(self.at) == T::Indent => {
                return self.diagnose(&Fault::UnexpectedIndentation);
            }
            Fault::UnexpectedIndentation if self.mixes_tabs() => self.whole(MIXED_TABS),
            Fault::UnexpectedIndentation => CompileError::new(
                "unexpected indent",
                TextRange::empty(self.range.end().max(self.range.start() + TextSize::new(1)) - TextSize::new(1)),
            ),
            _ if message.starts_with("Expected an indented block") => return self.missing_block(),
            Fault::InvalidAssignmentTarget => {
                let is_sole =
                    tokens.kind(after) == T::Equal && tokens.kind(tokens.expression_end(after + 1) + 1) != T::Equal;
                let is_operand = !matches!(
                    noun(),
                    "True"
                        | "False"
                        | "None"
                        | "generator expression"
                        | "comparison"
                        | "conditional expression"
                        | "lambda"
                ) && !(self.at..after).any(|at| matches!(tokens.kind(at), T::And | T::Or | T::Not));
                match tokens.kind(self.at) {
                    T::Yield if is_sole => self.whole("assignment to yield expression not possible"),
                    _ if is_sole && is_operand && tokens.before(self.at) != T::Equal => {
                        self.whole(format!("cannot assign to {}{MEANT_EQUALITY}", noun()))
                    }
                    _ => self.whole(format!("cannot assign to {}", noun())),
                }
            }
            Fault::InvalidAugmentedAssignmentTarget => {
                self.whole(format!("'{}' is an illegal expression for augmented assignment", noun()))
            }
            Fault::InvalidNamedAssignmentTarget => {
                self.whole(format!("cannot use assignment expressions with {}", noun()))
            }
            Fault::InvalidDeleteTarget => self.whole(format!("cannot delete {}", noun())),
            Fault::PositionalAfterKeywordArgument | Fault::PositionalAfterKeywordUnpacking => {
                let tail = if *fault == Fault::PositionalAfterKeywordArgument { "" } else { " unpacking" };
                let closer = self.opener.map_or(self.at, |opener| tokens.expression_end(opener));
                self.over(closer, closer, format!("positional argument follows keyword argument{tail}"))
            }
            Fault::VarParameterWithDefault => {
                let is_keyword = tokens
                    .leftwards(self.at)
                    .map(|at| tokens.kind(at))
                    .find(|kind| matches!(kind, T::Star | T::DoubleStar))
                    == Some(T::DoubleStar);
                self.here(format!(
                    "var-{} argument cannot have default value",
                    if is_keyword { "keyword" } else { "positional" }
                ))
            }
            Fault::InvalidStarredExpressionUsage
                if tokens.before(self.at) == T::Lpar && tokens.kind(after) == T::Rpar =>
            {
                self.whole("cannot use starred expression here")
            }
            _ if message.starts_with("Cannot have both") => {
                let last = self.at + usize::from(tokens.kind(self.at + 1) == T::Star);
                self.over(self.at, last, "cannot have both 'except' and 'except*' on the same 'try'")
            }
            _ if tokens.before(self.at) == T::Less
                && &tokens.origin.text()[tokens.cover(self.at - 1, self.at)] == "<>" =>
            {
                self.over(self.at - 1, self.at, "invalid syntax.  Maybe you meant '!=' instead of '<>'?")
            }
            _ if message.starts_with("Boolean 'not'") => self.whole("'not' after an operator must be parenthesized"),
            _ if message == "Expected a parameter name" => match noun() {
                name @ ("True" | "False" | "None") => self.over(self.at, after, format!("cannot assign to {name}")),
                _ => self.over(self.at, after, "expression cannot contain assignment, perhaps you meant \"==\"?"),
            },
            _ => {
                return self.in_field(fault).or_else(|| self.in_statement(fault)).or_else(|| self.in_expression(fault));
            }
        })
    }

    fn in_token(&self, fault: &Lexical) -> Option<CompileError> {
        let (tokens, text) = (self.tokens, self.tokens.origin.text());
        Some(match fault {
            Lexical::IndentationError if self.mixes_tabs() => self.whole(MIXED_TABS),
            Lexical::IndentationError => {
                let rest = text[self.range.end().to_usize()..].split('\n').next().unwrap_or_default();
                let end = TextRange::empty(self.range.end() + TextSize::of(rest));
                CompileError::new("unindent does not match any outer indentation level", end)
            }
            Lexical::LineContinuationError if self.range.end() < TextSize::of(text) => CompileError::new(
                "unexpected character after line continuation character",
                TextRange::empty(self.range.end()),
            ),
            Lexical::Eof | Lexical::LineContinuationError => {
                CompileError::new("unexpected EOF while parsing", TextRange::empty(TextSize::of(text.trim_end())))
            }
            Lexical::InvalidByteLiteral => self.here("bytes can only contain ASCII literal characters"),
            Lexical::UnicodeError
            | Lexical::MissingUnicodeLbrace
            | Lexical::MissingUnicodeRbrace
            | Lexical::StringError => {
                let token = (self.at.saturating_sub(1)..=self.at).rfind(|&at| tokens.text(at).contains('\\'))?;
                self.over(token, token, escapes::explain(tokens.get(token)?, text, self.range.start())?)
            }
            _ => return None,
        })
    }

    /// Whether this line's indentation and that of the line of code before can be compared only by knowing
    /// how wide a tab is.
    fn mixes_tabs(&self) -> bool {
        let origin = self.tokens.origin;
        let indent = |line: u32| {
            let text = origin.line_text(line).unwrap_or_default();
            &text.as_bytes()[..text.len() - text.trim_start_matches([' ', '\t']).len()]
        };
        let earlier = self.tokens.statement_start(self.at.saturating_sub(1));
        indent(self.tokens.line(earlier)).iter().zip(indent(origin.line(self.range.start()))).any(|(a, b)| a != b)
    }

    /// Whether the clause before this one, at the same indentation, is an `else`.
    fn follows_else(&self) -> bool {
        let column = |at| self.tokens.origin.position(self.tokens.range(at).start()).column;
        let earlier = (0..self.at).rfind(|&at| column(at) == column(self.at) && self.tokens.kind(at).is_keyword());
        earlier.is_some_and(|at| self.tokens.kind(at) == T::Else)
    }

    fn missing_block(&self) -> Option<CompileError> {
        let tokens = self.tokens;
        let colon =
            (0..=self.at).rfind(|&at| tokens.kind(at) == T::Colon && tokens.range(at).end() <= self.range.start())?;
        let head = tokens.statement_start(colon);
        let clause = match tokens.kind(head) {
            T::Def => "function definition".into(),
            T::Class => "class definition".into(),
            T::Except if tokens.kind(head + 1) == T::Star => "'except*' statement".into(),
            _ => format!("'{}' statement", tokens.text(head)),
        };
        let next = (colon + 1..).find(|&at| !matches!(tokens.kind(at), T::Newline | T::Dedent))?;
        let error =
            self.over(next, next, format!("expected an indented block after {clause} on line {}", tokens.line(head)));
        Some(if tokens.is_exhausted(next) { error.of_kind(ErrorKind::Incomplete) } else { error })
    }

    /// A fault right inside the braces of an f-string or t-string.
    fn in_field(&self, fault: &Fault) -> Option<CompileError> {
        let (tokens, at) = (self.tokens, self.at);
        // Brackets count as part of the field as long as no operand has ended in them.
        let mut outwards = std::iter::successors(self.opener, |&inner| {
            tokens.opener(inner).filter(|&outer| !(outer + 1..at).any(|before| ends_operand(tokens.kind(before))))
        });
        let (opener, letter) = outwards.find_map(|opener| Some((opener, lexical::field_letter(tokens, opener)?)))?;
        let has_bare_lambda = tokens.leftwards(at + 1).any(|before| {
            tokens.kind(before) == T::Lambda && (before == opener + 1 || tokens.before(before) == T::Comma)
        });
        let has_passed = |kind| tokens.leftwards(at).any(|before| tokens.kind(before) == kind);
        let follows_bang = tokens.before(at) == T::Exclamation;
        let problem = match (fault, tokens.kind(at)) {
            _ if tokens.is_exhausted(at) => return None,
            _ if has_bare_lambda => "lambda expressions are not allowed without parentheses".into(),
            (_, T::FStringEnd | T::TStringEnd | T::String | T::Unknown)
                if at == opener + 1 && tokens.text(at).starts_with(['"', '\'']) =>
            {
                "expecting '}'".into()
            }
            (_, T::Rbrace | T::Exclamation | T::Colon | T::Equal) if at == opener + 1 => {
                format!("valid expression required before '{}'", tokens.text(at))
            }
            (_, T::Rbrace | T::Colon) if follows_bang => "missing conversion character".into(),
            (Fault::FStringError(inner) | Fault::TStringError(inner), _)
                if *inner == InString::ConversionFlagNotImmediatelyAfterExclamation =>
            {
                "conversion type must come right after the exclamation mark".into()
            }
            (_, T::Name) if follows_bang => {
                format!("invalid conversion character '{}': expected 's', 'r', or 'a'", tokens.text(at))
            }
            _ if follows_bang => "invalid conversion character".into(),
            _ if !(opener + 1..at).any(|before| ends_operand(tokens.kind(before))) => {
                "expecting a valid expression after '{'".into()
            }
            _ if has_passed(T::Colon) => "expecting '}', or format specs".into(),
            (_, T::FStringEnd | T::TStringEnd | T::EndOfFile) => "expecting '}'".into(),
            _ if has_passed(T::Exclamation) => "expecting ':' or '}'".into(),
            _ if has_passed(T::Equal) => "expecting '!', or ':', or '}'".into(),
            (_, kind) if starts_operand(kind) && ends_operand(tokens.before(at)) => return None,
            _ => "expecting '=', or '!', or ':', or '}'".into(),
        };
        Some(self.here(format!("{letter}-string: {problem}")))
    }

    /// A fault that has to do with the kind of statement that it is in.
    fn in_statement(&self, fault: &Fault) -> Option<CompileError> {
        let (tokens, at, head) = (self.tokens, self.at, self.head);
        let (kind, keyword) = (tokens.kind(at), tokens.kind(head));
        let expected = if let Fault::ExpectedToken { expected, .. } = fault { Some(*expected) } else { None };
        let is_in_header = self.opener == Some(head + 2) && matches!(keyword, T::Def | T::Class | T::Type);
        let alias = tokens
            .leftwards(at)
            .take_while(|&before| before > head && tokens.kind(before) != T::Comma)
            .find(|&before| tokens.kind(before) == T::As);
        Some(match (keyword, kind) {
            _ if let Some(alias) = alias
                && !matches!(keyword, T::With)
                && (kind != T::Newline || matches!(keyword, T::Import | T::From)) =>
            {
                let end = tokens.expression_end(alias + 1);
                let noun = tokens.describe(tokens.cover(alias + 1, end)).filter(|&noun| noun != "name")?;
                self.over(
                    alias + 1,
                    end,
                    match keyword {
                        T::Except if tokens.kind(head + 1) == T::Star => {
                            format!("cannot use except* statement with {noun}")
                        }
                        T::Except => format!("cannot use except statement with {noun}"),
                        T::Import | T::From => format!("cannot use {noun} as import target"),
                        _ => format!("cannot use {noun} as pattern target"),
                    },
                )
            }
            (T::Def, _) if expected == Some(T::Lpar) => self.here("expected '('"),
            (T::Def | T::Try | T::Else | T::Finally, _) | (_, T::Newline) if expected == Some(T::Colon) => {
                self.here("expected ':'")
            }
            (T::Import, T::From) => {
                self.over(head, tokens.expression_end(at + 1), "Did you mean to use 'from ... import ...' instead?")
            }
            (T::Elif, _) if at == head && self.follows_else() => self.here("'elif' block follows an 'else' block"),
            (_, kind)
                if kind.as_augmented_assign_operator().is_some()
                    && tokens.describe(tokens.cover(head, at.checked_sub(1)?)) == Some("tuple") =>
            {
                self.over(head, at - 1, "'tuple' is an illegal expression for augmented assignment")
            }
            (_, T::Colon) if is_in_header && tokens.kind(head + 2) == T::Lsqb => {
                let owner = match tokens.before(at - 1) {
                    T::Star => "TypeVarTuple",
                    T::DoubleStar => "ParamSpec",
                    _ => return None,
                };
                let end = tokens.expression_end(at + 1);
                let limit =
                    if tokens.describe(tokens.cover(at + 1, end)) == Some("tuple") { "constraints" } else { "bound" };
                self.over(at, end, format!("cannot use {limit} with {owner}"))
            }
            (T::Def, T::Lpar) if is_in_header && matches!(tokens.before(at), T::Lpar | T::Comma) => {
                self.over(at, tokens.expression_end(at), "Function parameters cannot be parenthesized")
            }
            (T::Def, T::Comma | T::Rpar) if is_in_header && tokens.before(at) == T::Equal => {
                self.over(at - 1, at - 1, "expected default value expression")
            }
            (T::Def, _) if is_in_header => self.here("invalid syntax"),
            _ if at == head + 1 && starts_operand(kind) && matches!(tokens.text(head), "print" | "exec") => {
                let name = tokens.text(head);
                self.over(
                    head,
                    tokens.expression_end(at),
                    format!("Missing parentheses in call to '{name}'. Did you mean {name}(...)?"),
                )
            }
            (T::Match | T::Name, T::Newline) if tokens.text(head) == "match" && ends_operand(tokens.before(at)) => {
                self.here("expected ':'")
            }
            _ => return None,
        })
    }

    fn in_expression(&self, fault: &Fault) -> Option<CompileError> {
        let (tokens, at) = (self.tokens, self.at);
        let (kind, before, start) = (tokens.kind(at), tokens.before(at), tokens.expression_start(at));
        let expected = if let Fault::ExpectedToken { expected, .. } = fault { Some(*expected) } else { None };
        let bracket = self.opener.map(|opener| tokens.kind(opener));
        let is_statement = |kind| {
            matches!(
                kind,
                T::Pass
                    | T::Break
                    | T::Continue
                    | T::Return
                    | T::Raise
                    | T::Del
                    | T::Yield
                    | T::Assert
                    | T::Import
                    | T::From
                    | T::Global
                    | T::Nonlocal
            )
        };
        Some(match kind {
            _ if expected == Some(T::Else) && kind != T::Colon => {
                let condition = tokens.leftwards(at).find(|&before| tokens.kind(before) == T::If)?;
                match tokens
                    .leftwards(condition)
                    .map(|before| tokens.kind(before))
                    .find(|kind| matches!(kind, T::For | T::In))
                {
                    Some(T::For) => self.over(condition, condition, "'in' expected after for-loop variables"),
                    _ => self.over(tokens.expression_start(condition), at - 1, "expected 'else' after 'if' expression"),
                }
            }
            _ if before == T::Else && is_statement(kind) => {
                self.here("expected expression after 'else', but statement is given")
            }
            _ if matches!(kind, T::Pass | T::Break | T::Continue) && tokens.kind(at + 1) == T::If => {
                self.here("expected expression before 'if', but statement is given")
            }
            T::If if matches!(before, T::Pass | T::Break | T::Continue) => {
                self.over(at - 1, at - 1, "expected expression before 'if', but statement is given")
            }
            _ if expected == Some(T::In) && bracket.is_some() => self.here("'in' expected after for-loop variables"),
            T::Equal
                if start < at && (bracket.is_some() || matches!(tokens.before(start), T::If | T::Elif | T::While)) =>
            {
                match tokens.describe(tokens.cover(start, at - 1))? {
                    _ if tokens.before(start) == T::Equal => return None,
                    "name" => self.over(
                        start,
                        tokens.expression_end(at + 1),
                        "invalid syntax. Maybe you meant '==' or ':=' instead of '='?",
                    ),
                    "list" | "tuple" | "True" | "False" | "None" => return None,
                    noun => self.over(start, at - 1, format!("cannot assign to {noun}{MEANT_EQUALITY}")),
                }
            }
            T::Comma | T::Rpar if before == T::Equal && bracket == Some(T::Lpar) => {
                self.over(at.checked_sub(2)?, at - 1, "expected argument value expression")
            }
            T::Comma | T::Rbrace if bracket == Some(T::Lbrace) && before == T::Colon => {
                self.over(at - 1, at - 1, "expression expected after dictionary key and ':'")
            }
            _ if bracket == Some(T::Lbrace) && expected == Some(T::Colon) => {
                let last = tokens.origin.text().floor_char_boundary(tokens.range(at - 1).end().to_usize() - 1);
                CompileError::new("':' expected after dictionary key", TextRange::empty(TextSize::new(last as u32)))
            }
            T::Star if bracket == Some(T::Lbrace) && before == T::Colon => {
                self.whole("cannot use a starred expression in a dictionary value")
            }
            T::DoubleStar if before == T::Lpar => self.here("cannot use double starred expression here"),
            T::For
                if matches!(bracket, Some(T::Lsqb | T::Lbrace))
                    && tokens.leftwards(at).any(|before| tokens.kind(before) == T::Comma) =>
            {
                self.over(self.opener? + 1, at - 1, "did you forget parentheses around the comprehension target?")
            }
            T::For if bracket == Some(T::Lpar) && tokens.before(start) == T::Equal => self.over(
                start.checked_sub(2)?,
                start - 1,
                "invalid syntax. Maybe you meant '==' or ':=' instead of '='?",
            ),
            _ if before == T::Star
                && (is_closer(kind) || matches!(kind, T::Comma | T::Colon))
                && start == at - 1
                && bracket.is_some() =>
            {
                self.here("Invalid star expression")
            }
            _ if before == T::String
                && tokens.kind((at..).find(|&next| tokens.kind(next) != T::Name)?) == T::String
                && kind == T::Name =>
            {
                self.here("invalid syntax. Is this intended to be part of the string?")
            }
            _ if bracket.is_some()
                && ends_operand(before)
                && starts_operand(kind)
                && (before, kind) != (T::Name, T::String) =>
            {
                self.over(start, tokens.expression_end(at), "invalid syntax. Perhaps you forgot a comma?")
            }
            _ => return None,
        })
    }
}
