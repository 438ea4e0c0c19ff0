//! The nodes of the `ast` module and their fields.

/// How many values a field holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Quantity {
    One,
    Optional,
    List,
    /// A list in which an item may be `None`.
    SparseList,
}

#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub sort: Sort,
    pub quantity: Quantity,
}

macro_rules! field {
    ($name:ident, $sort:ident, $quantity:ident) => {
        Field { name: stringify!($name), sort: Sort::$sort, quantity: Quantity::$quantity }
    };
    ($name:ident, [$sort:ident?]) => {
        field!($name, $sort, SparseList)
    };
    ($name:ident, [$sort:ident]) => {
        field!($name, $sort, List)
    };
    ($name:ident, ($sort:ident?)) => {
        field!($name, $sort, Optional)
    };
    ($name:ident, $sort:ident) => {
        field!($name, $sort, One)
    };
}

macro_rules! grammar {
    ($($sort:ident = $name:literal { $($kind:ident $(($($field:ident: $type:tt),*))?)* })*) => {
        /// What a field may hold: a family of nodes, or a plain value.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Sort { $($sort),* }

        /// A class of nodes.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Kind { $($($kind,)*)* }

        impl Sort {
            pub const ALL: &[Self] = &[$(Self::$sort),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$sort => $name),* }
            }

            /// None, if it is a sort of plain value.
            pub fn kinds(self) -> &'static [Kind] {
                match self { $(Self::$sort => &[$(Kind::$kind),*]),* }
            }
        }

        impl Kind {
            pub const ALL: &[Self] = &[$($(Self::$kind,)*)*];

            pub fn sort(self) -> Sort {
                match self { $($(Self::$kind => Sort::$sort,)*)* }
            }

            /// The name of its class.
            pub fn name(self) -> &'static str {
                match self {
                    _ if self.sort().is_concrete() => self.sort().name(),
                    $($(Self::$kind => stringify!($kind),)*)*
                }
            }

            pub fn fields(self) -> &'static [Field] {
                match self { $($(Self::$kind => &[$($(field!($field, $type)),*)?],)*)* }
            }
        }
    };
}

grammar! {
    Identifier = "identifier" {}
    String = "string" {}
    Int = "int" {}
    Constant = "constant" {}
    Mod = "mod" {
        Module(body: [Stmt], type_ignores: [TypeIgnore])
        Interactive(body: [Stmt])
        Expression(body: Expr)
        FunctionType(argtypes: [Expr], returns: Expr)
    }
    Stmt = "stmt" {
        FunctionDef(name: Identifier, args: Arguments, body: [Stmt], decorator_list: [Expr], returns: (Expr?),
            type_comment: (String?), type_params: [TypeParam])
        AsyncFunctionDef(name: Identifier, args: Arguments, body: [Stmt], decorator_list: [Expr], returns: (Expr?),
            type_comment: (String?), type_params: [TypeParam])
        ClassDef(name: Identifier, bases: [Expr], keywords: [Keyword], body: [Stmt], decorator_list: [Expr],
            type_params: [TypeParam])
        Return(value: (Expr?))
        Delete(targets: [Expr])
        Assign(targets: [Expr], value: Expr, type_comment: (String?))
        TypeAlias(name: Expr, type_params: [TypeParam], value: Expr)
        AugAssign(target: Expr, op: Operator, value: Expr)
        AnnAssign(target: Expr, annotation: Expr, value: (Expr?), simple: Int)
        For(target: Expr, iter: Expr, body: [Stmt], orelse: [Stmt], type_comment: (String?))
        AsyncFor(target: Expr, iter: Expr, body: [Stmt], orelse: [Stmt], type_comment: (String?))
        While(test: Expr, body: [Stmt], orelse: [Stmt])
        If(test: Expr, body: [Stmt], orelse: [Stmt])
        With(items: [WithItem], body: [Stmt], type_comment: (String?))
        AsyncWith(items: [WithItem], body: [Stmt], type_comment: (String?))
        Match(subject: Expr, cases: [MatchCase])
        Raise(exc: (Expr?), cause: (Expr?))
        Try(body: [Stmt], handlers: [ExceptHandler], orelse: [Stmt], finalbody: [Stmt])
        TryStar(body: [Stmt], handlers: [ExceptHandler], orelse: [Stmt], finalbody: [Stmt])
        Assert(test: Expr, msg: (Expr?))
        Import(names: [Alias])
        ImportFrom(module: (Identifier?), names: [Alias], level: (Int?))
        Global(names: [Identifier])
        Nonlocal(names: [Identifier])
        Expr(value: Expr)
        Pass Break Continue
    }
    Expr = "expr" {
        BoolOp(op: BoolOp, values: [Expr])
        NamedExpr(target: Expr, value: Expr)
        BinOp(left: Expr, op: Operator, right: Expr)
        UnaryOp(op: UnaryOp, operand: Expr)
        Lambda(args: Arguments, body: Expr)
        IfExp(test: Expr, body: Expr, orelse: Expr)
        Dict(keys: [Expr?], values: [Expr])
        Set(elts: [Expr])
        ListComp(elt: Expr, generators: [Comprehension])
        SetComp(elt: Expr, generators: [Comprehension])
        DictComp(key: Expr, value: Expr, generators: [Comprehension])
        GeneratorExp(elt: Expr, generators: [Comprehension])
        Await(value: Expr)
        Yield(value: (Expr?))
        YieldFrom(value: Expr)
        Compare(left: Expr, ops: [CmpOp], comparators: [Expr])
        Call(func: Expr, args: [Expr], keywords: [Keyword])
        FormattedValue(value: Expr, conversion: Int, format_spec: (Expr?))
        Interpolation(value: Expr, str: Constant, conversion: Int, format_spec: (Expr?))
        JoinedStr(values: [Expr])
        TemplateStr(values: [Expr])
        Constant(value: Constant, kind: (String?))
        Attribute(value: Expr, attr: Identifier, ctx: Context)
        Subscript(value: Expr, slice: Expr, ctx: Context)
        Starred(value: Expr, ctx: Context)
        Name(id: Identifier, ctx: Context)
        List(elts: [Expr], ctx: Context)
        Tuple(elts: [Expr], ctx: Context)
        Slice(lower: (Expr?), upper: (Expr?), step: (Expr?))
    }
    Context = "expr_context" { Load Store Del }
    BoolOp = "boolop" { And Or }
    Operator = "operator" { Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv }
    UnaryOp = "unaryop" { Invert Not UAdd USub }
    CmpOp = "cmpop" { Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn }
    Comprehension = "comprehension" { Comprehension(target: Expr, iter: Expr, ifs: [Expr], is_async: Int) }
    ExceptHandler = "excepthandler" { ExceptHandler(type: (Expr?), name: (Identifier?), body: [Stmt]) }
    Arguments = "arguments" {
        Arguments(posonlyargs: [Arg], args: [Arg], vararg: (Arg?), kwonlyargs: [Arg], kw_defaults: [Expr?],
            kwarg: (Arg?), defaults: [Expr])
    }
    Arg = "arg" { Arg(arg: Identifier, annotation: (Expr?), type_comment: (String?)) }
    Keyword = "keyword" { Keyword(arg: (Identifier?), value: Expr) }
    Alias = "alias" { Alias(name: Identifier, asname: (Identifier?)) }
    WithItem = "withitem" { WithItem(context_expr: Expr, optional_vars: (Expr?)) }
    MatchCase = "match_case" { MatchCase(pattern: Pattern, guard: (Expr?), body: [Stmt]) }
    Pattern = "pattern" {
        MatchValue(value: Expr)
        MatchSingleton(value: Constant)
        MatchSequence(patterns: [Pattern])
        MatchMapping(keys: [Expr], patterns: [Pattern], rest: (Identifier?))
        MatchClass(cls: Expr, patterns: [Pattern], kwd_attrs: [Identifier], kwd_patterns: [Pattern])
        MatchStar(name: (Identifier?))
        MatchAs(pattern: (Pattern?), name: (Identifier?))
        MatchOr(patterns: [Pattern])
    }
    TypeIgnore = "type_ignore" { TypeIgnore(lineno: Int, tag: String) }
    TypeParam = "type_param" {
        TypeVar(name: Identifier, bound: (Expr?), default_value: (Expr?))
        ParamSpec(name: Identifier, default_value: (Expr?))
        TypeVarTuple(name: Identifier, default_value: (Expr?))
    }
}

impl Sort {
    /// Whether it is one class of nodes, and not the base of a family.
    pub fn is_concrete(self) -> bool {
        use Sort::{Alias, Arg, Arguments, Comprehension, Keyword, MatchCase, WithItem};
        matches!(self, Comprehension | Arguments | Arg | Keyword | Alias | WithItem | MatchCase)
    }

    /// Whether its nodes are [`Value::Tag`](super::Value::Tag)s.
    pub fn is_tag(self) -> bool {
        matches!(self, Self::Context | Self::BoolOp | Self::Operator | Self::UnaryOp | Self::CmpOp)
    }

    /// Whether its nodes have `lineno` and the like.
    pub fn has_positions(self) -> bool {
        use Sort::{Alias, Arg, ExceptHandler, Expr, Keyword, Pattern, Stmt, TypeParam};
        matches!(self, Stmt | Expr | ExceptHandler | Arg | Keyword | Alias | Pattern | TypeParam)
    }
}
