//! The walk that opens scopes and records what each binds and uses.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use ruff_python_ast::name::Name;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, ExceptHandler, Expr, ExprContext, Mod, Pattern, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::{
    CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS, Scope, ScopeId, ScopeKind, Scopes, Symbol, push_new,
};
use crate::{CompileError, MAX_NESTING};

const FUTURES: &str = "nested_scopes generators division absolute_import with_statement print_function \
    unicode_literals barry_as_FLUFL generator_stop annotations";

type Nonlocal = (ScopeId, Name, TextRange);

/// Fills `scopes`, and returns the `nonlocal` declarations, which can be checked only afterwards.
pub fn collect(tree: &Mod, scopes: &mut Scopes) -> Result<Vec<Nonlocal>, CompileError> {
    let mut collector =
        SymbolCollector { scopes, current: 0, depth: 0, conditional: false, nonlocals: Vec::new(), error: None };
    collector.in_scope(tree.range(), ScopeKind::Module, |collector| match tree {
        Mod::Module(module) => collector.visit_body(&module.body),
        Mod::Expression(expression) => collector.visit_expr(&expression.body),
    });
    collector.error.map_or(Ok(collector.nonlocals), Err)
}

struct SymbolCollector<'s> {
    scopes: &'s mut Scopes,
    current: ScopeId,
    depth: usize,
    /// Inside a compound statement of the current scope.
    conditional: bool,
    nonlocals: Vec<Nonlocal>,
    error: Option<CompileError>,
}

impl SymbolCollector<'_> {
    fn fail(&mut self, message: impl Into<String>, range: TextRange) {
        self.error.get_or_insert(CompileError(message.into(), range));
    }

    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes.all[self.current]
    }

    fn symbol(&mut self, name: &str) -> &mut Symbol {
        let name = self.scope().mangle(name);
        self.scope().symbol_mut(&name)
    }

    fn bind(&mut self, name: &str, range: TextRange) -> &mut Symbol {
        if name == "__debug__" {
            self.fail("cannot assign to __debug__", range);
        }
        let symbol = self.symbol(name);
        symbol.is_rebound = std::mem::replace(&mut symbol.is_bound, true);
        symbol
    }

    fn bind_parameter(&mut self, name: &str, range: TextRange) {
        if std::mem::replace(&mut self.bind(name, range).is_parameter, true) {
            self.fail(format!("duplicate argument '{name}' in function definition"), range);
        }
    }

    /// Runs `visit` in the scope of `node`, which is opened on first use.
    fn in_scope(&mut self, node: TextRange, kind: ScopeKind, visit: impl FnOnce(&mut Self)) {
        let Scopes { all, by_node, .. } = &mut *self.scopes;
        let parent = (!all.is_empty()).then_some(self.current);
        let id = *by_node.entry((node, kind)).or_insert_with(|| {
            all.push(Scope {
                kind,
                parent,
                symbols: IndexMap::with_capacity_and_hasher(7, RandomState::default()),
                free: Vec::new(),
                implicit_cells: Vec::new(),
                class_name: parent.and_then(|parent| all[parent].class_name.clone()),
                is_generator: false,
                is_async: false,
                static_attributes: Vec::new(),
                has_conditional_annotations: false,
            });
            all.len() - 1
        });
        let outer = (std::mem::replace(&mut self.current, id), std::mem::take(&mut self.conditional));
        if self.scopes.visible_class(id).is_some() {
            self.symbol(CLASS_DICT_CELL).is_used = true;
        }
        visit(self);
        (self.current, self.conditional) = outer;
    }

    fn nested(&mut self, range: TextRange, visit: impl FnOnce(&mut Self)) {
        if self.depth == MAX_NESTING {
            self.fail(format!("too complex to compile: nested or chained more than {MAX_NESTING} deep"), range);
        }
        if self.error.is_none() {
            self.depth += 1;
            visit(self);
            self.depth -= 1;
        }
    }

    fn in_lazy_scope(&mut self, node: TextRange, kind: ScopeKind, visit: impl FnOnce(&mut Self)) {
        self.in_scope(node, kind, |this| {
            let format = this.scope().symbol_mut(".format");
            (format.is_bound, format.is_parameter) = (true, true);
            visit(this);
        });
    }

    fn annotation(&mut self, annotation: &Expr) {
        if !self.scopes.annotations_are_text {
            self.visit_expr(annotation);
        }
    }

    /// Runs `visit` in the scope of the type parameters, if there are any.
    fn generic(&mut self, parameters: Option<&ast::TypeParams>, visit: impl FnOnce(&mut Self)) {
        let Some(parameters) = parameters else { return visit(self) };
        self.in_scope(parameters.range, ScopeKind::TypeParameters, |this| {
            this.bind_parameter(".defaults", parameters.range);
            this.bind_parameter(".keyword_defaults", parameters.range);
            this.bind(".type_params", parameters.range);
            for parameter in parameters {
                if this.symbol(parameter.name()).is_bound {
                    this.fail(format!("duplicate type parameter '{}'", parameter.name()), parameter.range());
                }
                this.bind(parameter.name(), parameter.range());
                let bound = parameter.as_type_var().and_then(|variable| variable.bound.as_deref());
                for value in bound.into_iter().chain(parameter.default()) {
                    this.in_lazy_scope(value.range(), ScopeKind::LazyValue, |this| this.visit_expr(value));
                }
            }
            visit(this);
        });
    }

    fn defaults(&mut self, parameters: &ast::Parameters) {
        parameters
            .iter_non_variadic_params()
            .filter_map(|parameter| parameter.default())
            .for_each(|default| self.visit_expr(default));
    }

    fn parameters(&mut self, parameters: &ast::Parameters) {
        let named = parameters.iter_non_variadic_params().map(|parameter| &parameter.parameter);
        for parameter in named.chain(parameters.vararg.as_deref()).chain(parameters.kwarg.as_deref()) {
            self.bind_parameter(&parameter.name, parameter.range);
        }
    }

    fn function(&mut self, def: &ast::StmtFunctionDef) {
        def.decorator_list.iter().for_each(|decorator| self.visit_expr(&decorator.expression));
        self.defaults(&def.parameters);
        self.bind(&def.name, def.range);
        self.generic(def.type_params.as_deref(), |this| {
            for annotation in
                def.parameters.iter().filter_map(|parameter| parameter.annotation()).chain(def.returns.as_deref())
            {
                this.in_lazy_scope(def.range, ScopeKind::Annotations, |this| this.annotation(annotation));
            }
            this.in_scope(def.range, ScopeKind::Function, |this| {
                this.scope().is_async = def.is_async;
                this.parameters(&def.parameters);
                this.visit_body(&def.body);
            });
        });
    }

    fn class(&mut self, def: &ast::StmtClassDef) {
        def.decorator_list.iter().for_each(|decorator| self.visit_expr(&decorator.expression));
        self.bind(&def.name, def.range);
        self.generic(def.type_params.as_deref(), |this| {
            def.arguments.iter().for_each(|arguments| this.visit_arguments(arguments));
            this.in_scope(def.range, ScopeKind::Class, |this| {
                this.scope().class_name = Some(def.name.id.clone());
                if def.type_params.is_some() {
                    this.symbol(".type_params").is_used = true;
                }
                this.visit_body(&def.body);
            });
        });
    }

    fn annotated_assignment(&mut self, assign: &ast::StmtAnnAssign) {
        assign.value.iter().for_each(|value| self.visit_expr(value));
        if assign.simple || assign.value.is_some() || !assign.target.is_name_expr() {
            self.visit_expr(&assign.target);
        }
        let (owner, kind) = (self.current, self.scope().kind);
        if assign.simple && matches!(kind, ScopeKind::Class | ScopeKind::Module) && !self.scopes.annotations_are_text {
            let conditional = self.conditional || kind == ScopeKind::Module;
            self.scope().has_conditional_annotations |= conditional;
            self.in_lazy_scope(super::body_annotations_key(owner), ScopeKind::Annotations, |this| {
                if conditional {
                    this.symbol(CONDITIONAL_ANNOTATIONS).is_used = true;
                }
                this.visit_expr(&assign.annotation);
            });
        }
    }

    fn declare(&mut self, names: &[ast::Identifier], global: bool, range: TextRange) {
        let word = if global { "global" } else { "nonlocal" };
        if !global && self.scope().kind == ScopeKind::Module {
            self.fail("nonlocal declaration not allowed at module level", range);
        }
        for name in names {
            let symbol = *self.symbol(name);
            let is_redeclared = symbol.is_global || symbol.is_nonlocal;
            if symbol.is_parameter {
                self.fail(format!("name '{name}' is parameter and {word}"), range);
            } else if is_redeclared && symbol.is_global != global {
                self.fail(format!("name '{name}' is nonlocal and global"), range);
            } else if symbol.is_used && !is_redeclared {
                self.fail(format!("name '{name}' is used prior to {word} declaration"), range);
            } else if symbol.is_bound && !is_redeclared {
                self.fail(format!("name '{name}' is assigned to before {word} declaration"), range);
            }
            let symbol = self.symbol(name);
            (symbol.is_global, symbol.is_nonlocal) = (global, !global);
            if !global {
                let name = Name::new(self.scope().mangle(name));
                self.nonlocals.push((self.current, name, range));
            }
        }
    }

    fn comprehension(
        &mut self,
        range: TextRange,
        kind: ScopeKind,
        clauses: &[ast::Comprehension],
        results: &[Option<&Expr>],
    ) {
        self.visit_expr(&clauses[0].iter);
        self.in_scope(range, kind, |this| {
            if kind == ScopeKind::GeneratorExpression {
                this.bind_parameter(".0", range);
                this.scope().is_generator = true;
            }
            for (index, clause) in clauses.iter().enumerate() {
                if clause.is_async {
                    this.note_await("asynchronous comprehension outside of an asynchronous function", range);
                }
                if index > 0 {
                    this.visit_expr(&clause.iter);
                }
                this.visit_expr(&clause.target);
                clause.ifs.iter().for_each(|condition| this.visit_expr(condition));
            }
            results.iter().flatten().for_each(|result| this.visit_expr(result));
        });
    }

    fn note_await(&mut self, message: &str, range: TextRange) {
        let frame = self.scopes.frame_of(self.current);
        let frame = &mut self.scopes.all[frame];
        frame.is_async |= frame.kind == ScopeKind::GeneratorExpression;
        if !frame.is_async {
            self.fail(message, range);
        }
    }

    fn note_yield(&mut self, range: TextRange) {
        match self.scope().kind {
            ScopeKind::Function => self.scope().is_generator = true,
            ScopeKind::Module | ScopeKind::Class => self.fail("'yield' outside function", range),
            ScopeKind::Comprehension | ScopeKind::GeneratorExpression => {
                self.fail("'yield' inside comprehension", range)
            }
            _ => self.fail("yield expression cannot be used within an annotation or type parameter", range),
        }
    }

    /// `name := ...` binds in the nearest scope that is not a comprehension.
    fn named_expression(&mut self, name: &str, range: TextRange) {
        let start = self.current;
        while let (ScopeKind::Comprehension | ScopeKind::GeneratorExpression, Some(parent)) =
            (self.scope().kind, self.scope().parent)
        {
            if self.symbol(name).is_bound {
                self.fail(
                    format!("assignment expression cannot rebind comprehension iteration variable '{name}'"),
                    range,
                );
            }
            self.symbol(name).is_used = true;
            self.current = parent;
        }
        if self.current != start && self.scope().kind == ScopeKind::Class {
            self.fail("assignment expression within a comprehension cannot be used in a class body", range);
        }
        self.bind(name, range).is_walrus_target = true;
        self.current = start;
    }

    fn note_static_attribute(&mut self, name: &Name) {
        let mut outer = std::iter::successors(self.scopes[self.current].parent, |&id| self.scopes[id].parent);
        if let Some(class) = outer.find(|&id| self.scopes[id].kind == ScopeKind::Class) {
            push_new(&mut self.scopes.all[class].static_attributes, name);
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::FunctionDef(def) => self.function(def),
            Stmt::ClassDef(def) => self.class(def),
            Stmt::AnnAssign(assign) => self.annotated_assignment(assign),
            Stmt::TypeAlias(alias) => {
                self.visit_expr(&alias.name);
                self.generic(alias.type_params.as_deref(), |this| {
                    this.in_lazy_scope(alias.value.range(), ScopeKind::LazyValue, |this| this.visit_expr(&alias.value));
                });
            }
            Stmt::ImportFrom(import) if import.level == 0 && import.module.as_deref() == Some("__future__") => {
                for alias in &import.names {
                    if !FUTURES.split(' ').any(|feature| alias.name.as_str() == feature) {
                        self.fail(format!("future feature {} is not defined", alias.name), alias.range);
                    }
                    self.visit_alias(alias);
                }
            }
            Stmt::Global(global) => self.declare(&global.names, true, global.range),
            Stmt::Nonlocal(nonlocal) => self.declare(&nonlocal.names, false, nonlocal.range),
            _ => {
                let message = match stmt {
                    Stmt::For(stmt) if stmt.is_async => Some("'async for' outside async function"),
                    Stmt::With(stmt) if stmt.is_async => Some("'async with' outside async function"),
                    _ => None,
                };
                message.into_iter().for_each(|message| self.note_await(message, stmt.range()));
                let outer = std::mem::replace(&mut self.conditional, true);
                visitor::walk_stmt(self, stmt);
                self.conditional = outer;
            }
        }
    }

    fn expression(&mut self, expr: &Expr) {
        use ScopeKind::{Comprehension, GeneratorExpression};
        let range = expr.range();
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Load => {
                self.symbol(&name.id).is_used = true;
                let frame = self.scopes.frame_of(self.current);
                if name.id == "super" && !matches!(self.scopes[frame].kind, ScopeKind::Class | ScopeKind::Module) {
                    self.symbol(CLASS_CELL).is_used = true;
                }
            }
            Expr::Name(name) => self.bind(&name.id, range).is_deleted |= name.ctx == ExprContext::Del,
            Expr::Named(named) => {
                self.visit_expr(&named.value);
                named.target.as_name_expr().into_iter().for_each(|name| self.named_expression(&name.id, range));
            }
            Expr::Lambda(lambda) => {
                lambda.parameters.iter().for_each(|parameters| self.defaults(parameters));
                self.in_scope(range, ScopeKind::Function, |this| {
                    lambda.parameters.iter().for_each(|parameters| this.parameters(parameters));
                    this.visit_expr(&lambda.body);
                });
            }
            Expr::ListComp(comp) => self.comprehension(range, Comprehension, &comp.generators, &[Some(&comp.elt)]),
            Expr::SetComp(comp) => self.comprehension(range, Comprehension, &comp.generators, &[Some(&comp.elt)]),
            Expr::DictComp(comp) => {
                self.comprehension(range, Comprehension, &comp.generators, &[comp.key.as_deref(), Some(&comp.value)])
            }
            Expr::Generator(comp) => {
                self.comprehension(range, GeneratorExpression, &comp.generators, &[Some(&comp.elt)])
            }
            _ => {
                match expr {
                    Expr::Yield(_) => self.note_yield(range),
                    Expr::YieldFrom(_) if self.scope().is_async => {
                        self.fail("'yield from' inside async function", range)
                    }
                    Expr::YieldFrom(_) => self.note_yield(range),
                    Expr::Await(_) if self.scope().kind == ScopeKind::Module => {
                        self.fail("'await' outside function", range)
                    }
                    Expr::Await(_) => self.note_await("'await' outside async function", range),
                    Expr::Attribute(target)
                        if target.ctx == ExprContext::Store
                            && target.value.as_name_expr().is_some_and(|name| name.id == "self") =>
                    {
                        self.note_static_attribute(&target.attr.id);
                    }
                    _ => {}
                }
                visitor::walk_expr(self, expr);
            }
        }
    }
}

impl<'a> Visitor<'a> for SymbolCollector<'_> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.nested(stmt.range(), |this| this.statement(stmt));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.nested(expr.range(), |this| this.expression(expr));
    }

    fn visit_arguments(&mut self, arguments: &'a ast::Arguments) {
        let mut seen = HashSet::default();
        for name in arguments.keywords.iter().filter_map(|keyword| keyword.arg.as_ref()) {
            if !seen.insert(&name.id) {
                self.fail(format!("keyword argument repeated: {name}"), name.range);
            }
        }
        visitor::walk_arguments(self, arguments);
    }

    fn visit_alias(&mut self, alias: &'a ast::Alias) {
        let name = alias.asname.as_ref().unwrap_or(&alias.name);
        if name != "*" {
            self.bind(name.split('.').next().unwrap_or(name), alias.range);
        } else if self.scope().kind != ScopeKind::Module {
            self.fail("import * only allowed at module level", alias.range);
        }
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        clause.name.iter().for_each(|name| self.bind(name, name.range).is_deleted = true);
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        let name = match pattern {
            Pattern::MatchAs(pattern) => pattern.name.as_ref(),
            Pattern::MatchStar(pattern) => pattern.name.as_ref(),
            Pattern::MatchMapping(pattern) => pattern.rest.as_ref(),
            _ => None,
        };
        name.into_iter().for_each(|name| _ = self.bind(name, name.range));
        self.nested(pattern.range(), |this| visitor::walk_pattern(this, pattern));
    }
}
