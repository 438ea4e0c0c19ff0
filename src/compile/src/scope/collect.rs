//! The walk that opens scopes and records what each binds and uses.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use ruff_python_ast::name::Name;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, ExceptHandler, Expr, ExprContext, Mod, Pattern, Stmt, TypeParam};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::{
    CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS, Scope, ScopeId, ScopeKind, Scopes, Symbol, future, push_new,
};
use crate::lints::{self, Exits};
use crate::origin::Origin;
use crate::{CompileError, MAX_NESTING, Options};

const ASYNC_COMPREHENSION: &str = "asynchronous comprehension outside of an asynchronous function";

type Nonlocal = (ScopeId, Name, TextRange);

/// Fills `scopes`, and returns the `nonlocal` declarations, which can be checked only afterwards.
pub fn collect(
    tree: &Mod,
    scopes: &mut Scopes,
    origin: &Origin<'_>,
    options: Options,
    futures_end: TextSize,
    warnings: &mut Vec<CompileError>,
) -> Result<Vec<Nonlocal>, CompileError> {
    let mut collector = SymbolCollector {
        scopes,
        origin,
        options,
        futures_end,
        warnings,
        current: 0,
        depth: 0,
        conditional: false,
        exits: Exits::default(),
        is_in_iterable: false,
        is_unevaluated: false,
        nonlocals: Vec::new(),
        error: None,
    };
    collector.in_scope(tree.range(), ScopeKind::Module, |collector| match tree {
        Mod::Module(module) => collector.visit_body(&module.body),
        Mod::Expression(expression) => collector.visit_expr(&expression.body),
    });
    collector.error.map_or(Ok(collector.nonlocals), Err)
}

struct SymbolCollector<'s> {
    scopes: &'s mut Scopes,
    origin: &'s Origin<'s>,
    options: Options,
    futures_end: TextSize,
    warnings: &'s mut Vec<CompileError>,
    current: ScopeId,
    depth: usize,
    /// Inside a compound statement of the current scope.
    conditional: bool,
    exits: Exits,
    /// Inside what a comprehension loops over.
    is_in_iterable: bool,
    /// Inside an annotation that never runs, and so uses no names.
    is_unevaluated: bool,
    nonlocals: Vec<Nonlocal>,
    error: Option<CompileError>,
}

impl SymbolCollector<'_> {
    fn fail(&mut self, message: impl Into<String>, range: TextRange) {
        self.error.get_or_insert(CompileError::new(message, range));
    }

    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes.all[self.current]
    }

    fn symbol(&mut self, name: &str) -> &mut Symbol {
        let name = self.scope().mangle(name);
        self.scope().symbol_mut(&name)
    }

    fn check_assignable(&mut self, name: &str, range: TextRange) {
        if name == "__debug__" {
            self.fail("cannot assign to __debug__", range);
        }
    }

    fn bind(&mut self, name: &str, range: TextRange) -> &mut Symbol {
        self.check_assignable(name, range);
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
                mangled_only: parent.and_then(|parent| all[parent].mangled_only.clone()),
                role: None,
                is_generator: false,
                is_async: false,
                static_attributes: Vec::new(),
                has_conditional_annotations: false,
                has_text_annotations: false,
            });
            all.len() - 1
        });
        let outer = (
            std::mem::replace(&mut self.current, id),
            std::mem::take(&mut self.conditional),
            std::mem::take(&mut self.exits),
        );
        if self.scopes.visible_class(id).is_some() && !self.is_unevaluated {
            self.symbol(CLASS_DICT_CELL).is_used = true;
        }
        visit(self);
        (self.current, self.conditional, self.exits) = outer;
    }

    fn nested(&mut self, range: TextRange, visit: impl FnOnce(&mut Self)) {
        if self.depth == MAX_NESTING {
            self.error.get_or_insert(CompileError::too_deep(range));
        }
        if self.error.is_none() {
            self.depth += 1;
            visit(self);
            self.depth -= 1;
        }
    }

    fn in_lazy_scope(&mut self, node: TextRange, kind: ScopeKind, role: &'static str, visit: impl FnOnce(&mut Self)) {
        self.in_scope(node, kind, |this| {
            this.scope().role = Some(role);
            let format = this.scope().symbol_mut(".format");
            (format.is_bound, format.is_parameter) = (true, true);
            visit(this);
        });
    }

    fn lazy_value(&mut self, value: &Expr, role: &'static str) {
        self.in_lazy_scope(value.range(), ScopeKind::LazyValue, role, |this| this.visit_expr(value));
    }

    /// Visits `annotation` in the `__annotate__` function of `owner`. It is checked even if it will never run.
    fn annotation(&mut self, owner: TextRange, annotation: &Expr, is_evaluated: bool) {
        let outer = self.is_unevaluated;
        self.is_unevaluated |= !is_evaluated;
        self.in_lazy_scope(owner, ScopeKind::Annotations, "an annotation", |this| this.visit_expr(annotation));
        self.is_unevaluated = outer;
    }

    /// Runs `visit` in the scope of the type parameters, if there are any. They may be those of a `class`.
    fn generic(&mut self, parameters: Option<&ast::TypeParams>, class: Option<&Name>, visit: impl FnOnce(&mut Self)) {
        let Some(parameters) = parameters else { return visit(self) };
        self.in_scope(parameters.range, ScopeKind::TypeParameters, |this| {
            this.scope().role = Some("the definition of a generic");
            if let Some(class) = class {
                this.scope().class_name = Some(class.clone());
                this.scope().mangled_only =
                    Some(parameters.iter().map(|parameter| parameter.name().id.clone()).collect());
            }
            this.bind_parameter(".defaults", parameters.range);
            this.bind_parameter(".keyword_defaults", parameters.range);
            this.bind(".type_params", parameters.range);
            let mut follows_default = false;
            for parameter in parameters {
                this.type_parameter(parameter, follows_default);
                follows_default |= parameter.default().is_some();
            }
            visit(this);
        });
    }

    fn type_parameter(&mut self, parameter: &TypeParam, follows_default: bool) {
        let (name, range) = (parameter.name(), parameter.range());
        if self.symbol(name).is_bound {
            self.fail(format!("duplicate type parameter '{name}'"), range);
        } else if name == CLASS_DICT_CELL {
            self.fail(format!("reserved name '{name}' cannot be used for type parameter"), range);
        } else if follows_default && parameter.default().is_none() {
            self.fail(format!("non-default type parameter '{name}' follows default type parameter"), range);
        }
        self.bind(name, range);
        if let Some(bound) = parameter.as_type_var().and_then(|variable| variable.bound.as_deref()) {
            self.lazy_value(bound, if bound.is_tuple_expr() { "a TypeVar constraint" } else { "a TypeVar bound" });
        }
        let role = match parameter {
            TypeParam::TypeVar(_) => "a TypeVar default",
            TypeParam::ParamSpec(_) => "a ParamSpec default",
            TypeParam::TypeVarTuple(_) => "a TypeVarTuple default",
        };
        parameter.default().into_iter().for_each(|default| self.lazy_value(default, role));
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
        self.bind(&def.name, self.origin.undecorated(def.range, &def.decorator_list));
        self.generic(def.type_params.as_deref(), None, |this| {
            for annotation in
                def.parameters.iter().filter_map(|parameter| parameter.annotation()).chain(def.returns.as_deref())
            {
                this.annotation(def.range, annotation, !this.scopes.annotations_are_text);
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
        self.bind(&def.name, self.origin.undecorated(def.range, &def.decorator_list));
        self.generic(def.type_params.as_deref(), Some(&def.name.id), |this| {
            def.arguments.iter().for_each(|arguments| this.visit_arguments(arguments));
            this.in_scope(def.range, ScopeKind::Class, |this| {
                (this.scope().class_name, this.scope().mangled_only) = (Some(def.name.id.clone()), None);
                if def.type_params.is_some() {
                    this.symbol(".type_params").is_used = true;
                }
                this.visit_body(&def.body);
            });
        });
    }

    fn annotated_assignment(&mut self, assign: &ast::StmtAnnAssign) {
        let (owner, kind) = (self.current, self.scope().kind);
        if let Some(name) = assign.target.as_name_expr() {
            self.check_assignable(&name.id, name.range);
            let mangled = self.scope().mangle(&name.id);
            let symbol = self.scope().symbol(&mangled);
            if assign.simple && kind != ScopeKind::Module && (symbol.is_global || symbol.is_nonlocal) {
                let word = if symbol.is_global { "global" } else { "nonlocal" };
                self.fail(format!("annotated name '{}' can't be {word}", name.id), assign.range);
            }
        }
        assign.value.iter().for_each(|value| self.visit_expr(value));
        if assign.simple || assign.value.is_some() || !assign.target.is_name_expr() {
            self.visit_expr(&assign.target);
        }
        if let Some(name) = assign.target.as_name_expr().filter(|_| assign.simple && kind != ScopeKind::Module) {
            self.symbol(&name.id).is_annotated = true;
        }
        self.scope().has_text_annotations = self.scopes.annotations_are_text;
        if !assign.simple || !matches!(kind, ScopeKind::Class | ScopeKind::Module) || self.scopes.annotations_are_text {
            return self.annotation(assign.range, &assign.annotation, false);
        }
        let key = super::body_annotations_key(owner);
        self.annotation(key, &assign.annotation, true);
        if self.conditional || kind == ScopeKind::Module {
            self.scope().has_conditional_annotations = true;
            self.in_scope(key, ScopeKind::Annotations, |this| this.symbol(CONDITIONAL_ANNOTATIONS).is_used = true);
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
            } else if symbol.is_annotated {
                self.fail(format!("annotated name '{name}' can't be {word}"), range);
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

    fn iterable(&mut self, iterable: &Expr) {
        let outer = std::mem::replace(&mut self.is_in_iterable, true);
        self.visit_expr(iterable);
        self.is_in_iterable = outer;
    }

    fn comprehension(&mut self, expr: &Expr, clauses: &[ast::Comprehension], results: &[Option<&Expr>]) {
        let (range, kind) = (
            expr.range(),
            if expr.is_generator_expr() { ScopeKind::GeneratorExpression } else { ScopeKind::Comprehension },
        );
        self.iterable(&clauses[0].iter);
        self.in_scope(range, kind, |this| {
            this.scope().role = Some(match expr {
                Expr::ListComp(_) => "list comprehension",
                Expr::SetComp(_) => "set comprehension",
                Expr::DictComp(_) => "dict comprehension",
                _ => "generator expression",
            });
            if kind == ScopeKind::GeneratorExpression {
                this.bind_parameter(".0", range);
                this.scope().is_generator = true;
            }
            for (index, clause) in clauses.iter().enumerate() {
                if clause.is_async {
                    this.note_await(ASYNC_COMPREHENSION, range);
                }
                if index > 0 {
                    this.iterable(&clause.iter);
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
        frame.is_async |= frame.kind == ScopeKind::GeneratorExpression
            || frame.kind == ScopeKind::Module && self.options.allows_top_level_await;
        if !frame.is_async {
            self.fail(message, range);
        }
    }

    /// Fails in an annotation or the like, where an expression of the sort `word` would act on the wrong frame.
    fn check_not_lazy(&mut self, word: &str, range: TextRange) {
        if let (true, Some(role)) = (self.scope().kind.sees_class(), self.scope().role) {
            self.fail(format!("{word} expression cannot be used within {role}"), range);
        }
    }

    fn note_yield(&mut self, word: &str, range: TextRange) {
        self.check_not_lazy("yield", range);
        match (self.scope().kind, self.scope().role) {
            (ScopeKind::Function, _) => self.scope().is_generator = true,
            (_, Some(role)) => self.fail(format!("'yield' inside {role}"), range),
            _ => self.fail(format!("'{word}' outside function"), range),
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
            let is_innermost = self.current == start;
            let symbol = self.symbol(name);
            (symbol.is_used, symbol.is_walrus_target) = (true, symbol.is_walrus_target || is_innermost);
            self.current = parent;
        }
        let place = match (self.scope().kind, self.scope().role) {
            (ScopeKind::Class, _) => Some("in a class body".into()),
            (ScopeKind::TypeParameters, _) => Some("within the definition of a generic".into()),
            (_, role) => role.map(|role| format!("in {role}")),
        };
        if let Some(place) = place.filter(|_| self.current != start) {
            self.fail(format!("assignment expression within a comprehension cannot be used {place}"), range);
        }
        self.bind(name, range).is_walrus_target = true;
        self.current = start;
    }

    fn target(&mut self, name: &ast::ExprName) {
        let is_deleted = name.ctx == ExprContext::Del;
        if is_deleted && name.id == "__debug__" {
            self.fail("cannot delete __debug__", name.range);
        }
        let is_in_comprehension =
            matches!(self.scope().kind, ScopeKind::Comprehension | ScopeKind::GeneratorExpression);
        let symbol = self.bind(&name.id, name.range);
        symbol.is_deleted |= is_deleted;
        if symbol.is_walrus_target && is_in_comprehension {
            self.fail(
                format!("comprehension inner loop cannot rebind assignment expression target '{}'", name.id),
                name.range,
            );
        }
    }

    fn note_static_attribute(&mut self, name: &Name) {
        let mut outer = std::iter::successors(self.scopes[self.current].parent, |&id| self.scopes[id].parent);
        if let Some(class) = outer.find(|&id| self.scopes[id].kind == ScopeKind::Class) {
            push_new(&mut self.scopes.all[class].static_attributes, name);
        }
    }

    fn body_with_exits(&mut self, body: &[Stmt], exits: Exits) {
        let outer = std::mem::replace(&mut self.exits, exits);
        self.visit_body(body);
        self.exits = outer;
    }

    fn compound_statement(&mut self, stmt: &Stmt) {
        let (body, orelse) = match stmt {
            Stmt::Try(stmt) => {
                self.visit_body(&stmt.body);
                stmt.handlers.iter().for_each(|handler| self.visit_except_handler(handler));
                self.visit_body(&stmt.orelse);
                return self.body_with_exits(&stmt.finalbody, Exits { by_return: true, by_loop_jump: true });
            }
            Stmt::For(stmt) => {
                [&stmt.iter, &stmt.target].into_iter().for_each(|part| self.visit_expr(part));
                (&stmt.body, &stmt.orelse)
            }
            Stmt::While(stmt) => {
                self.visit_expr(&stmt.test);
                (&stmt.body, &stmt.orelse)
            }
            _ => return visitor::walk_stmt(self, stmt),
        };
        self.body_with_exits(body, Exits::default());
        self.visit_body(orelse);
    }

    fn statement(&mut self, stmt: &Stmt) {
        self.warnings.extend(lints::of_statement(stmt, self.exits));
        match stmt {
            Stmt::FunctionDef(def) => self.function(def),
            Stmt::ClassDef(def) => self.class(def),
            Stmt::AnnAssign(assign) => self.annotated_assignment(assign),
            Stmt::TypeAlias(alias) => {
                self.visit_expr(&alias.name);
                self.generic(alias.type_params.as_deref(), None, |this| this.lazy_value(&alias.value, "a type alias"));
            }
            _ if future::as_future(stmt).is_some() && stmt.end() > self.futures_end => {
                self.fail("from __future__ imports must occur at the beginning of the file", stmt.range());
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
                self.compound_statement(stmt);
                self.conditional = outer;
            }
        }
    }

    fn expression(&mut self, expr: &Expr) {
        let range = expr.range();
        match expr {
            Expr::Name(name) if name.ctx == ExprContext::Load && self.is_unevaluated => {}
            Expr::Name(name) if name.ctx == ExprContext::Load => {
                self.symbol(&name.id).is_used = true;
                let frame = self.scopes.frame_of(self.current);
                if name.id == "super" && !matches!(self.scopes[frame].kind, ScopeKind::Class | ScopeKind::Module) {
                    self.symbol(CLASS_CELL).is_used = true;
                }
            }
            Expr::Name(name) => self.target(name),
            Expr::Named(named) => {
                self.check_not_lazy("named", range);
                if self.is_in_iterable {
                    self.fail("assignment expression cannot be used in a comprehension iterable expression", range);
                }
                self.visit_expr(&named.value);
                named.target.as_name_expr().into_iter().for_each(|name| self.named_expression(&name.id, name.range));
            }
            Expr::Lambda(lambda) => {
                lambda.parameters.iter().for_each(|parameters| self.defaults(parameters));
                self.in_scope(range, ScopeKind::Function, |this| {
                    lambda.parameters.iter().for_each(|parameters| this.parameters(parameters));
                    this.visit_expr(&lambda.body);
                });
            }
            Expr::ListComp(comp) => self.comprehension(expr, &comp.generators, &[Some(&comp.elt)]),
            Expr::SetComp(comp) => self.comprehension(expr, &comp.generators, &[Some(&comp.elt)]),
            Expr::DictComp(comp) => {
                self.comprehension(expr, &comp.generators, &[comp.key.as_deref(), Some(&comp.value)])
            }
            Expr::Generator(comp) => self.comprehension(expr, &comp.generators, &[Some(&comp.elt)]),
            _ => {
                match expr {
                    Expr::Yield(_) => self.note_yield("yield", range),
                    Expr::YieldFrom(_) if self.scope().is_async && self.scope().kind == ScopeKind::Function => {
                        self.fail("'yield from' inside async function", range)
                    }
                    Expr::YieldFrom(_) => self.note_yield("yield from", range),
                    Expr::Await(_) => {
                        self.check_not_lazy("await", range);
                        let message = match self.scope().kind {
                            ScopeKind::Module | ScopeKind::Class => "'await' outside function",
                            ScopeKind::Comprehension => ASYNC_COMPREHENSION,
                            _ => "'await' outside async function",
                        };
                        self.note_await(message, range);
                    }
                    Expr::Attribute(target) if target.ctx == ExprContext::Store => {
                        self.check_assignable(&target.attr, range);
                        if target.value.as_name_expr().is_some_and(|name| name.id == "self") {
                            self.note_static_attribute(&target.attr.id);
                        }
                    }
                    _ if self.is_unevaluated => {}
                    // A tree may have any constant where the node is an ellipsis.
                    Expr::Subscript(item) if self.origin.constant(item.value.range()).is_some() => {}
                    _ => self.warnings.extend(lints::of_expression(expr)),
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
        for (name, range) in
            arguments.keywords.iter().filter_map(|keyword| Some((keyword.arg.as_ref()?, keyword.range)))
        {
            self.check_assignable(name, range);
            if !seen.insert(&name.id) {
                self.fail(format!("keyword argument repeated: {name}"), range);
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
            Pattern::MatchClass(class) => {
                class.arguments.keywords.iter().for_each(|keyword| self.check_assignable(&keyword.attr, keyword.range));
                None
            }
            _ => None,
        };
        name.into_iter().for_each(|name| _ = self.bind(name, name.range));
        self.nested(pattern.range(), |this| visitor::walk_pattern(this, pattern));
    }
}
