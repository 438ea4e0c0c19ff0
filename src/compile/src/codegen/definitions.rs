//! Functions, lambdas and classes.

use ruff_python_ast::helpers::is_docstring_stmt;
use ruff_python_ast::{self as ast, Decorator, Parameters, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::Unit;
use super::names::NAMESPACE;
use crate::scope::{CLASS_CELL, CLASS_DICT_CELL, ScopeKind};
use crate::{CodeFlags, Constant, Intrinsic, Op, Reg, Src};

impl<'a> Unit<'a> {
    /// Compiles the scope of `node` with `fill`, and makes a function of it in `dst`.
    pub(super) fn closure(
        &mut self,
        node: TextRange,
        kind: ScopeKind,
        name: &str,
        dst: Reg,
        fill: impl FnOnce(&mut Self),
    ) {
        let scopes = self.module.scopes;
        let id = scopes.of(node, kind);
        let mut unit = Unit::new(self.module, id, name, self.qualify(name, kind), self.range);
        let mut outer = std::iter::successors(Some(self.scope), |&outer| scopes[outer].parent);
        if kind != ScopeKind::Class && outer.any(|outer| scopes[outer].kind == ScopeKind::Function) {
            unit.code.flags |= CodeFlags::NESTED;
        }
        if kind != ScopeKind::Class && scopes[self.scope].kind == ScopeKind::Class {
            unit.code.flags |= CodeFlags::METHOD;
        }
        unit.code.free = scopes[id].free.iter().map(|name| (name.as_str().into(), self.capture(id, name))).collect();
        fill(&mut unit);
        self.code.children.push(unit.finish());
        self.emit(Op::MakeFunction { dst, child: self.code.children.len() as u32 - 1 });
    }

    pub(super) fn qualify(&self, name: &str, kind: ScopeKind) -> String {
        let (scopes, outer) = (self.module.scopes, &self.code.qualname);
        match scopes[scopes.frame_of(self.scope)].kind {
            // The scope of a definition's type parameters adds nothing to its qualified name.
            ScopeKind::TypeParameters if name == &*self.code.name => outer.to_string(),
            ScopeKind::Module => name.into(),
            _ if kind != ScopeKind::Annotations && scopes[self.scope].symbol(name).is_global => name.into(),
            ScopeKind::Function => format!("{outer}.<locals>.{name}"),
            _ => format!("{outer}.{name}"),
        }
    }

    /// Starts a function's code, which in a generator or coroutine begins by suspending.
    pub(super) fn begin_function(&mut self) {
        let scope = &self.module.scopes[self.scope];
        self.code.flags |= match (scope.is_generator, scope.is_async) {
            (false, false) => return,
            (true, false) => CodeFlags::GENERATOR,
            (false, true) => CodeFlags::COROUTINE,
            (true, true) => CodeFlags::ASYNC_GENERATOR,
        };
        self.emit_artificial(Op::MakeGenerator);
    }

    fn declare_parameters(&mut self, parameters: &Parameters) {
        self.code.positional_only = parameters.posonlyargs.len() as u16;
        self.code.positional = (parameters.posonlyargs.len() + parameters.args.len()) as u16;
        self.code.keyword_only = parameters.kwonlyargs.len() as u16;
        self.code.flags |= parameters.vararg.as_ref().map_or(0, |_| CodeFlags::VARARGS);
        self.code.flags |= parameters.kwarg.as_ref().map_or(0, |_| CodeFlags::VARKEYWORDS);
    }

    /// The tuple of positional defaults and the dict of keyword-only ones, where there are any.
    fn defaults(&mut self, parameters: &'a Parameters) -> [Option<Src>; 2] {
        let positional =
            parameters.posonlyargs.iter().chain(&parameters.args).filter_map(|parameter| parameter.default());
        let (first, count) = self.in_temps(positional);
        let tuple = (count > 0).then(|| {
            self.emit(Op::BuildTuple { dst: first, first, count });
            first.take()
        });
        let first = self.top;
        for (parameter, default) in
            parameters.kwonlyargs.iter().filter_map(|parameter| Some((parameter, parameter.default()?)))
        {
            self.constant_in_temp(Constant::Name(self.module.scopes[self.scope].mangle(parameter.name()).into()));
            self.in_temp(default);
        }
        let count = (self.top.0 - first.0) / 2;
        let dict = (count > 0).then(|| {
            self.emit(Op::BuildDict { dst: first, first, count });
            first.take()
        });
        [tuple, dict]
    }

    fn set_defaults(&mut self, function: Reg, defaults: [Option<Src>; 2]) {
        for (which, src) in [Intrinsic::SetDefaults, Intrinsic::SetKeywordDefaults].into_iter().zip(defaults) {
            src.into_iter().for_each(|src| self.intrinsic_for_effect(which, &[function.read(), src]));
        }
    }

    pub(super) fn lambda(&mut self, lambda: &'a ast::ExprLambda, dst: Reg) {
        let defaults = lambda.parameters.as_deref().map_or([None; 2], |parameters| self.defaults(parameters));
        self.closure(lambda.range, ScopeKind::Function, "<lambda>", dst, |unit| {
            lambda.parameters.iter().for_each(|parameters| unit.declare_parameters(parameters));
            unit.begin_function();
            unit.range = lambda.body.range();
            let src = unit.operand(&lambda.body);
            unit.emit(Op::Return { src });
        });
        self.set_defaults(dst, defaults);
    }

    /// Binds `name` to what `define` makes, with the decorators applied.
    fn decorated(&mut self, decorators: &'a [Decorator], name: &ast::Identifier, define: impl FnOnce(&mut Self, Reg)) {
        let (first, count) = self.in_temps(decorators.iter().map(|decorator| &decorator.expression));
        let (dst, range) = (self.temp(), self.module.origin.undecorated(self.range, decorators));
        self.at(range, |this| define(this, dst));
        for (decorator, n) in decorators.iter().zip(0..count).rev() {
            self.range = decorator.expression.range();
            self.call_with(dst, &[dst.take()], |this, callee| this.move_to(callee, first.plus(n).take()));
        }
        self.range = range;
        self.store_name(name, dst.take());
    }

    /// The code of a definition starts on the line of its first decorator.
    fn start_at_decorators(&mut self, decorators: &[Decorator]) {
        if let Some(first) = decorators.first() {
            self.range = TextRange::empty(first.expression.start());
            self.code.first_line = self.module.origin.line(first.expression.start());
        }
    }

    pub(super) fn function_definition(&mut self, def: &'a ast::StmtFunctionDef) {
        self.decorated(&def.decorator_list, &def.name, |this, dst| {
            let defaults = this.defaults(&def.parameters);
            this.generic(def.type_params.as_deref(), &def.name, defaults, dst, |this, defaults, type_params, dst| {
                this.closure(def.range, ScopeKind::Function, &def.name, dst, |unit| {
                    unit.start_at_decorators(&def.decorator_list);
                    unit.declare_parameters(&def.parameters);
                    unit.code.docstring = unit.docstring(&def.body).map(|docstring| unit.constant(docstring));
                    unit.code.flags |= unit.code.docstring.map_or(0, |_| CodeFlags::HAS_DOCSTRING);
                    unit.begin_function();
                    unit.body(&def.body[usize::from(is_docstring_stmt(&def.body[0]))..]);
                    unit.end_body();
                });
                this.set_defaults(dst, defaults);
                this.annotate_function(def, dst);
                type_params
                    .into_iter()
                    .for_each(|src| this.intrinsic_for_effect(Intrinsic::SetTypeParams, &[dst.read(), src]));
            });
        });
    }

    pub(super) fn class_definition(&mut self, def: &'a ast::StmtClassDef) {
        self.decorated(&def.decorator_list, &def.name, |this, dst| {
            this.generic(def.type_params.as_deref(), &def.name, [None; 2], dst, |this, _, type_params, dst| {
                let generic_base = type_params.map(|src| this.intrinsic_in_temp(Intrinsic::GenericBase, &[src]));
                let callee = this.temps(3);
                this.intrinsic(Intrinsic::BuildClass, callee, &[]);
                this.closure(def.range, ScopeKind::Class, &def.name, callee.plus(2), |unit| unit.class_body(def));
                this.constant_in_temp(Constant::Name(def.name.as_str().into()));
                this.finish_call(callee, def.bases(), generic_base, def.keywords(), dst);
            });
        });
    }

    fn define(&mut self, name: &str, constant: Constant) {
        self.scoped(|this| {
            let src = this.constant_in_temp(constant);
            this.store_in_namespace(name, src);
        });
    }

    fn class_body(&mut self, def: &'a ast::StmtClassDef) {
        let scope = &self.module.scopes[self.scope];
        self.start_at_decorators(&def.decorator_list);
        let (dst, name) = (self.temp(), self.name("__name__"));
        self.emit(Op::LoadName { guard: 0, dst, index: 0, name, version: 0 });
        self.store_in_namespace("__module__", dst.take());
        self.define("__qualname__", Constant::Str(self.code.qualname.as_bytes().into()));
        self.define("__firstlineno__", Constant::Int(self.code.first_line.into()));
        if def.type_params.is_some() {
            self.load_name(".type_params", dst);
            self.store_in_namespace("__type_params__", dst.take());
        }
        let class_dict = self.implicit_cell(CLASS_DICT_CELL);
        class_dict.into_iter().for_each(|cell| self.emit(Op::StoreCell { cell, src: NAMESPACE.read() }));

        self.namespace_body(&def.body);
        self.leave_source();

        let mut attributes: Vec<_> = scope.static_attributes.iter().map(|name| name.as_str()).collect();
        attributes.sort_unstable();
        self.define(
            "__static_attributes__",
            Constant::Tuple(attributes.into_iter().map(|name| Constant::Name(name.into())).collect()),
        );
        class_dict.into_iter().for_each(|cell| self.store_in_namespace("__classdictcell__", cell.read()));
        let Some(cell) = self.implicit_cell(CLASS_CELL) else { return self.emit(Op::ReturnNone) };
        self.store_in_namespace("__classcell__", cell.read());
        self.emit(Op::Return { src: cell.read() });
    }

    pub(super) fn implicit_cell(&self, name: &str) -> Option<Reg> {
        self.registers.get(&(self.scope, name.into())).copied()
    }

    /// The statements of a class or module, with its docstring and annotations.
    pub(super) fn namespace_body(&mut self, body: &'a [Stmt]) {
        if self.module.mode != crate::Mode::Single
            && let Some(docstring) = self.docstring(body)
        {
            self.at(body[0].range(), |this| this.define("__doc__", docstring));
        }
        self.with_annotations(|this| this.body(body));
    }
}
