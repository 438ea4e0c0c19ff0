//! How each of Ruff's nodes corresponds to one of the `ast` module's.
//!
//! Most have the same fields, and one line of a table converts them both ways. The rest follow their table.

use ruff_python_ast::{self as ast, ExceptHandler, Expr, Pattern, Stmt, TypeParam};
use ruff_text_size::{Ranged, TextRange};
use thin_vec::ThinVec;

use super::export::{Export, Exporter};
use super::import::{Import, Importer, NO_INDEX};
use super::{Kind, Value, strings};

/// Enumerations whose variants have the names of their classes.
macro_rules! tags {
    ($($type:ident: $($tag:ident)*;)*) => {$(
        impl Export for ast::$type {
            fn export(&self, _to: &mut Exporter<'_>) -> Value {
                let found = [$((Self::$tag, Kind::$tag)),*].into_iter().find(|(tag, _)| tag == self);
                found.map_or(Value::None, |(_, kind)| Value::Tag(kind))
            }
        }

        impl Import for ast::$type {
            fn import(value: &Value, _from: &mut Importer<'_>) -> Self {
                match value {
                    $(Value::Tag(Kind::$tag) => Self::$tag,)*
                    _ => unreachable!("validation has found a tag of this sort here"),
                }
            }
        }
    )*};
}

tags! {
    ExprContext: Load Store Del;
    BoolOp: And Or;
    Operator: Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv;
    UnaryOp: Invert Not UAdd USub;
    CmpOp: Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn;
}

/// Makes Ruff's `$type` of the node `$value`. The fields are Ruff's, in the order of the `ast` module's.
macro_rules! imported {
    ($from:ident, $value:ident, $type:ident($($field:ident),*) $($other:ident: $fixed:expr),*) => {{
        let (($($field,)*), range) = $from.inside($value, |_from, [$($field),*]| ($(_from.part($field),)*));
        ast::$type { node_index: NO_INDEX(), range, $($field,)* $($other: $fixed,)* }
    }};
}

/// Nodes that belong to no family.
macro_rules! singles {
    ($($kind:ident = $type:ident($($field:ident),*);)*) => {$(
        impl Export for ast::$type {
            fn export(&self, to: &mut Exporter<'_>) -> Value {
                let fields = [$(self.$field.export(to)),*];
                to.node(Kind::$kind, self.range, fields)
            }
        }

        impl Import for ast::$type {
            fn import(value: &Value, from: &mut Importer<'_>) -> Self {
                imported!(from, value, $type($($field),*))
            }
        }
    )*};
}

singles! {
    Comprehension = Comprehension(target, iter, ifs, is_async);
    Arg = Parameter(name, annotation);
    Keyword = Keyword(arg, value);
    Alias = Alias(name, asname);
    WithItem = WithItem(context_expr, optional_vars);
    MatchCase = MatchCase(pattern, guard, body);
}

/// The nodes of one enumeration. A field after `if` tells two kinds apart, and one after `with` has no
/// counterpart. The two functions at the top convert the nodes that are not listed.
macro_rules! family {
    ($family:ident $(else $export:ident, $import:ident)?; $(
        $kind:ident = $variant:ident $type:ident($($field:ident),*)
            $(if $flag:ident = $state:literal)? $(with $extra:ident = $default:literal)?;
    )*) => {
        impl Export for $family {
            fn export(&self, to: &mut Exporter<'_>) -> Value {
                to.nested(self.range(), |to| match self {
                    $(Self::$variant(ast::$type { range, $($field,)* $($flag: $state,)? .. }) => {
                        let fields = [$($field.export(to)),*];
                        to.node(Kind::$kind, *range, fields)
                    })*
                    $(_ => $export(self, to),)?
                })
            }
        }

        impl Import for $family {
            fn import(value: &Value, from: &mut Importer<'_>) -> Self {
                // One function for each kind keeps the frames of this recursion small.
                let import: fn(&Value, &mut Importer<'_>) -> Self = match from.node(value).kind {
                    $(Kind::$kind => |value, from| {
                        let node = imported!(from, value, $type($($field),*) $($flag: $state)? $($extra: $default)?);
                        Self::$variant(node)
                    },)*
                    _ => family!(@otherwise $($import)?),
                };
                import(value, from)
            }
        }
    };
    (@otherwise $import:ident) => { $import };
    (@otherwise) => { unreachable!("validation has found a node of this family here") };
}

family! {
    Stmt else export_statement, import_statement;
    Return = Return StmtReturn(value);
    Delete = Delete StmtDelete(targets);
    Assign = Assign StmtAssign(targets, value);
    TypeAlias = TypeAlias StmtTypeAlias(name, type_params, value);
    AugAssign = AugAssign StmtAugAssign(target, op, value);
    AnnAssign = AnnAssign StmtAnnAssign(target, annotation, value, simple);
    For = For StmtFor(target, iter, body, orelse) if is_async = false;
    AsyncFor = For StmtFor(target, iter, body, orelse) if is_async = true;
    While = While StmtWhile(test, body, orelse);
    With = With StmtWith(items, body) if is_async = false;
    AsyncWith = With StmtWith(items, body) if is_async = true;
    Match = Match StmtMatch(subject, cases);
    Raise = Raise StmtRaise(exc, cause);
    Try = Try StmtTry(body, handlers, orelse, finalbody) if is_star = false;
    TryStar = Try StmtTry(body, handlers, orelse, finalbody) if is_star = true;
    Assert = Assert StmtAssert(test, msg);
    Import = Import StmtImport(names) with is_lazy = false;
    ImportFrom = ImportFrom StmtImportFrom(module, names, level) with is_lazy = false;
    Global = Global StmtGlobal(names);
    Nonlocal = Nonlocal StmtNonlocal(names);
    Expr = Expr StmtExpr(value);
    Pass = Pass StmtPass();
    Break = Break StmtBreak();
    Continue = Continue StmtContinue();
}

family! {
    Expr else export_expression, import_expression;
    BoolOp = BoolOp ExprBoolOp(op, values);
    NamedExpr = Named ExprNamed(target, value);
    BinOp = BinOp ExprBinOp(left, op, right);
    UnaryOp = UnaryOp ExprUnaryOp(op, operand);
    Lambda = Lambda ExprLambda(parameters, body);
    IfExp = If ExprIf(test, body, orelse);
    Set = Set ExprSet(elts);
    ListComp = ListComp ExprListComp(elt, generators);
    SetComp = SetComp ExprSetComp(elt, generators);
    DictComp = DictComp ExprDictComp(key, value, generators);
    Await = Await ExprAwait(value);
    Yield = Yield ExprYield(value);
    YieldFrom = YieldFrom ExprYieldFrom(value);
    Compare = Compare ExprCompare(left, ops, comparators);
    Attribute = Attribute ExprAttribute(value, attr, ctx);
    Subscript = Subscript ExprSubscript(value, slice, ctx);
    Starred = Starred ExprStarred(value, ctx);
    Name = Name ExprName(id, ctx);
    List = List ExprList(elts, ctx);
    Tuple = Tuple ExprTuple(elts, ctx) with parenthesized = true;
    Slice = Slice ExprSlice(lower, upper, step);
}

family! {
    Pattern else export_class_pattern, import_class_pattern;
    MatchValue = MatchValue PatternMatchValue(value);
    MatchSingleton = MatchSingleton PatternMatchSingleton(value);
    MatchSequence = MatchSequence PatternMatchSequence(patterns);
    MatchMapping = MatchMapping PatternMatchMapping(keys, patterns, rest);
    MatchStar = MatchStar PatternMatchStar(name);
    MatchAs = MatchAs PatternMatchAs(pattern, name);
    MatchOr = MatchOr PatternMatchOr(patterns);
}

family! {
    TypeParam;
    TypeVar = TypeVar TypeParamTypeVar(name, bound, default);
    ParamSpec = ParamSpec TypeParamParamSpec(name, default);
    TypeVarTuple = TypeVarTuple TypeParamTypeVarTuple(name, default);
}

family! {
    ExceptHandler;
    ExceptHandler = ExceptHandler ExceptHandlerExceptHandler(type_, name, body);
}

fn export_statement(stmt: &Stmt, to: &mut Exporter<'_>) -> Value {
    match stmt {
        Stmt::FunctionDef(def) => {
            let fields = [
                def.name.export(to),
                def.parameters.export(to),
                def.body.export(to),
                def.decorator_list.export(to),
                def.returns.export(to),
                Value::None,
                def.type_params.export(to),
            ];
            let kind = if def.is_async { Kind::AsyncFunctionDef } else { Kind::FunctionDef };
            to.node(kind, to.origin.undecorated(def.range, &def.decorator_list), fields)
        }
        Stmt::ClassDef(def) => {
            let fields = [
                def.name.export(to),
                to.list(def.bases(), Expr::export),
                to.list(def.keywords(), ast::Keyword::export),
                def.body.export(to),
                def.decorator_list.export(to),
                def.type_params.export(to),
            ];
            to.node(Kind::ClassDef, to.origin.undecorated(def.range, &def.decorator_list), fields)
        }
        Stmt::If(stmt) => {
            // Each `elif` is an `If` inside the one before, and ends where the whole statement does.
            let mut orelse = to.tree.add_list([]);
            for clause in stmt.elif_else_clauses.iter().rev() {
                let body = clause.body.export(to);
                orelse = match &clause.test {
                    None => body,
                    Some(test) => {
                        let fields = [test.export(to), body, orelse];
                        let inner = to.node(Kind::If, TextRange::new(clause.start(), stmt.end()), fields);
                        to.tree.add_list([inner])
                    }
                };
            }
            let fields = [stmt.test.export(to), stmt.body.export(to), orelse];
            to.node(Kind::If, stmt.range, fields)
        }
        _ => unreachable!("only IPython has other statements"),
    }
}

fn import_statement(value: &Value, from: &mut Importer<'_>) -> Stmt {
    let (kind, node_index) = (from.node(value).kind, NO_INDEX());
    match kind {
        Kind::ClassDef => {
            let ((name, arguments, body, decorator_list, type_params), range) =
                from.inside(value, |from, [name, bases, keywords, body, decorators, type_params]| {
                    let arguments = Some(Box::new(import_arguments(bases, keywords, from)));
                    (from.part(name), arguments, from.part(body), from.part(decorators), from.part(type_params))
                });
            ast::StmtClassDef { node_index, range, decorator_list, name, type_params, arguments, body }.into()
        }
        Kind::If => {
            let ((test, body, elif_else_clauses), range) = from.inside(value, |from, [test, body, orelse]| {
                (from.part(test), from.part(body), import_else_clauses(orelse, from.node(value).span.0.column, from))
            });
            ast::StmtIf { node_index, range, test, body, elif_else_clauses }.into()
        }
        _ => {
            let ((name, parameters, body, decorator_list, returns, type_params), range) =
                from.inside(value, |from, [a, b, c, d, e, _, f]| {
                    (from.part(a), from.part(b), from.part(c), from.part(d), from.part(e), from.part(f))
                });
            let is_async = kind == Kind::AsyncFunctionDef;
            ast::StmtFunctionDef {
                node_index,
                range,
                is_async,
                decorator_list,
                name,
                type_params,
                parameters,
                returns,
                body,
            }
            .into()
        }
    }
}

/// An `If` that is all of an `else` part is an `elif`, if it is in the `column` of the whole statement.
fn import_else_clauses<'t>(mut orelse: &'t Value, column: u32, from: &mut Importer<'t>) -> Vec<ast::ElifElseClause> {
    let mut clauses = Vec::new();
    while let [only] = from.tree.items(orelse)
        && from.tree.node(only).is_some_and(|inner| inner.kind == Kind::If && inner.span.0.column == column)
    {
        let ((test, body, rest), range) =
            from.inside(only, |from, [test, body, rest]| (from.part(test), from.part(body), rest));
        clauses.push(ast::ElifElseClause { range, node_index: NO_INDEX(), test, body });
        orelse = rest;
    }
    if !from.tree.items(orelse).is_empty() {
        clauses.push(ast::ElifElseClause {
            range: from.range(),
            node_index: NO_INDEX(),
            test: None,
            body: from.part(orelse),
        });
    }
    clauses
}

fn import_arguments(args: &Value, keywords: &Value, from: &mut Importer<'_>) -> ast::Arguments {
    ast::Arguments { range: from.range(), node_index: NO_INDEX(), args: from.part(args), keywords: from.part(keywords) }
}

fn export_expression(expr: &Expr, to: &mut Exporter<'_>) -> Value {
    match expr {
        Expr::Dict(dict) => {
            let fields = [to.list(dict, |item, to| item.key.export(to)), to.list(dict.iter_values(), Expr::export)];
            to.node(Kind::Dict, dict.range, fields)
        }
        Expr::Call(call) => {
            let fields = [call.func.export(to), call.arguments.args.export(to), call.arguments.keywords.export(to)];
            to.node(Kind::Call, call.range(), fields)
        }
        Expr::Generator(generator) => {
            let fields = [generator.elt.export(to), generator.generators.export(to)];
            to.node(Kind::GeneratorExp, to.origin.parenthesized(generator), fields)
        }
        _ => strings::export(expr, to),
    }
}

fn import_expression(value: &Value, from: &mut Importer<'_>) -> Expr {
    let node_index = NO_INDEX();
    match from.node(value).kind {
        Kind::Dict => {
            let (items, range) = from.inside(value, |from, [keys, values]| {
                let pairs = from.tree.items(keys).iter().zip(from.tree.items(values));
                pairs.map(|(key, value)| ast::DictItem { key: from.part(key), value: from.part(value) }).collect()
            });
            ast::ExprDict { node_index, range, items }.into()
        }
        Kind::Call => {
            let ((func, arguments), range) = from.inside(value, |from, [func, args, keywords]| {
                (from.part(func), import_arguments(args, keywords, from))
            });
            ast::ExprCall {
                node_index,
                range_start: range.start(),
                func,
                arguments: ast::Arguments { range, ..arguments },
            }
            .into()
        }
        Kind::GeneratorExp => imported!(from, value, ExprGenerator(elt, generators) parenthesized: true).into(),
        _ => strings::import(value, from),
    }
}

fn export_class_pattern(pattern: &Pattern, to: &mut Exporter<'_>) -> Value {
    let Pattern::MatchClass(class) = pattern else { unreachable!("the table has the other patterns") };
    let fields = [
        class.cls.export(to),
        class.arguments.patterns.export(to),
        to.list(&class.arguments.keywords, |keyword, to| keyword.attr.export(to)),
        to.list(&class.arguments.keywords, |keyword, to| keyword.pattern.export(to)),
    ];
    to.node(Kind::MatchClass, class.range, fields)
}

fn import_class_pattern(value: &Value, from: &mut Importer<'_>) -> Pattern {
    let ((cls, patterns, keywords), range) = from.inside(value, |from, [class, positional, names, patterns]| {
        let keywords = from.tree.items(names).iter().zip(from.tree.items(patterns)).map(|(name, pattern)| {
            let (range, node_index) = (from.range(), NO_INDEX());
            ast::PatternKeyword { range, node_index, attr: from.part(name), pattern: from.part(pattern) }
        });
        let keywords = keywords.collect();
        (from.part(class), from.part(positional), keywords)
    });
    let arguments = ast::PatternArguments { range, node_index: NO_INDEX(), patterns, keywords };
    ast::PatternMatchClass { node_index: NO_INDEX(), range, cls, arguments }.into()
}

impl Export for ast::Decorator {
    fn export(&self, to: &mut Exporter<'_>) -> Value {
        self.expression.export(to)
    }
}

impl Import for ast::Decorator {
    fn import(value: &Value, from: &mut Importer<'_>) -> Self {
        let expression: Expr = from.part(value);
        Self { range: expression.range(), node_index: NO_INDEX(), expression }
    }
}

impl Export for ast::TypeParams {
    fn export(&self, to: &mut Exporter<'_>) -> Value {
        self.type_params.export(to)
    }

    fn export_absent(to: &mut Exporter<'_>) -> Value {
        to.tree.add_list([])
    }
}

impl Import for ast::TypeParams {
    fn import(value: &Value, from: &mut Importer<'_>) -> Self {
        Self { range: from.range(), node_index: NO_INDEX(), type_params: from.part(value) }
    }

    fn is_absent(value: &Value) -> bool {
        matches!(value, Value::List(_, 0))
    }
}

impl Export for ast::Parameters {
    fn export(&self, to: &mut Exporter<'_>) -> Value {
        let named = |to: &mut Exporter<'_>, list: &[ast::ParameterWithDefault]| {
            to.list(list, |named, to| named.parameter.export(to))
        };
        // The range of a variadic parameter leaves out its stars.
        let variadic = |to: &mut Exporter<'_>, parameter: Option<&ast::Parameter>| {
            parameter.map_or(Value::None, |ast::Parameter { range, name, annotation, .. }| {
                let fields = [name.export(to), annotation.export(to)];
                to.node(Kind::Arg, TextRange::new(name.start(), range.end()), fields)
            })
        };
        let fields = [
            named(to, &self.posonlyargs),
            named(to, &self.args),
            variadic(to, self.vararg.as_deref()),
            named(to, &self.kwonlyargs),
            to.list(&self.kwonlyargs, |named, to| named.default.export(to)),
            variadic(to, self.kwarg.as_deref()),
            to.list(self.posonlyargs.iter().chain(&self.args).filter_map(|named| named.default()), Expr::export),
        ];
        to.node(Kind::Arguments, self.range, fields)
    }

    fn export_absent(to: &mut Exporter<'_>) -> Value {
        Self::default().export(to)
    }
}

impl Import for ast::Parameters {
    fn import(value: &Value, from: &mut Importer<'_>) -> Self {
        fn named<'t>(
            list: &Value,
            defaults: &mut impl Iterator<Item = &'t Value>,
            from: &mut Importer<'t>,
        ) -> ThinVec<ast::ParameterWithDefault> {
            let tree = from.tree;
            let with_default = |(parameter, default)| {
                let (range, node_index) = (from.range(), NO_INDEX());
                ast::ParameterWithDefault {
                    range,
                    node_index,
                    parameter: from.part(parameter),
                    default: from.part(default),
                }
            };
            tree.items(list).iter().zip(defaults).map(with_default).collect()
        }
        let (parameters, range) =
            from.inside(value, |from, [only, args, vararg, keyword, keyword_defaults, kwarg, defaults]| {
                let tree = from.tree;
                let required = tree.items(only).len() + tree.items(args).len() - tree.items(defaults).len();
                let defaults = &mut std::iter::repeat_n(&Value::None, required).chain(tree.items(defaults));
                Self {
                    posonlyargs: named(only, defaults, from),
                    args: named(args, defaults, from),
                    vararg: from.part(vararg),
                    kwonlyargs: named(keyword, &mut tree.items(keyword_defaults).iter(), from),
                    kwarg: from.part(kwarg),
                    ..Self::default()
                }
            });
        Self { range, ..parameters }
    }
}
