//! Code that runs only on demand: annotations, type parameters and type aliases.

use ruff_python_ast::{self as ast, Expr, TypeParam};
use ruff_python_codegen::{Generator, Indentation, Mode};
use ruff_text_size::{Ranged, TextRange};

use super::Unit;
use crate::scope::{CONDITIONAL_ANNOTATIONS, ScopeKind, body_annotations_key};
use crate::{Comparison, Constant, Intrinsic, Op, Reg, Src};

/// `annotationlib.Format.VALUE_WITH_FAKE_GLOBALS`, the last format that compiled code supports.
const LAST_FORMAT: i32 = 2;

#[derive(Clone, Copy)]
pub(super) struct Annotation<'a> {
    name: &'a str,
    value: &'a Expr,
    /// What stands for it in `__conditional_annotations__`, if `__annotate__` includes it only once its statement
    /// has run.
    key: Option<i64>,
}

/// `expr` as `ast.unparse` would write it.
pub(super) fn source_of(expr: &Expr) -> String {
    let text = Generator::new(&Indentation::default(), Default::default()).with_mode(Mode::AstUnparse).expr(expr);
    if expr.as_tuple_expr().is_some_and(|tuple| !tuple.is_empty()) { format!("({text})") } else { text }
}

impl<'a> Unit<'a> {
    /// Makes a function of one `format` parameter that returns what `compute` gives.
    fn lazy_function(
        &mut self,
        node: TextRange,
        kind: ScopeKind,
        name: &str,
        dst: Reg,
        compute: impl FnOnce(&mut Self, Reg),
    ) {
        self.closure(node, kind, name, dst, |unit| {
            (unit.code.positional, unit.code.positional_only) = (1, 1);
            unit.code.locals[0].name = "format".into();
            let (supported, result) = (unit.label(), unit.temp());
            let to = unit.jump_target(supported);
            unit.emit(Op::JumpIfCompareInt { when: false, op: Comparison::Gt, a: Reg(0).read(), b: LAST_FORMAT, to });
            unit.intrinsic(Intrinsic::NotImplementedError, result, &[]);
            unit.emit(Op::Raise { exception: result.take(), cause: Src::ABSENT });
            unit.bind(supported);
            compute(unit, result);
            unit.emit(Op::Return { src: result.take() });
        });
    }

    fn lazy_value(&mut self, value: &'a Expr, name: &str) -> Src {
        let dst = self.temp();
        self.lazy_function(value.range(), ScopeKind::LazyValue, name, dst, |unit, dst| {
            unit.type_expression(value, dst)
        });
        let defaults = self.constant_in_temp(Constant::Tuple([Constant::Int(1)].into()));
        self.intrinsic_for_effect(Intrinsic::SetDefaults, &[dst.read(), defaults]);
        dst.take()
    }

    /// An expression that may be `*Ts`, which stands for the one item of `Ts`.
    fn type_expression(&mut self, value: &'a Expr, dst: Reg) {
        let Expr::Starred(starred) = value else { return self.expression(value, dst) };
        let src = self.operand(&starred.value);
        self.emit(Op::Unpack { first: dst, count: 1, src });
    }

    fn store_annotation(&mut self, dict: Src, annotation: Annotation<'a>) {
        self.at(annotation.value.range(), |this| {
            let value = this.temp();
            if this.module.scopes.annotations_are_text {
                this.load_constant(value, Constant::Str(source_of(annotation.value).into_bytes().into()));
            } else {
                this.type_expression(annotation.value, value);
            }
            let key =
                this.constant_in_temp(Constant::Name(this.module.scopes[this.scope].mangle(annotation.name).into()));
            this.emit(Op::SetItem { obj: dict, key, src: value.take() });
        });
    }

    fn annotate(&mut self, node: TextRange, function: Option<&str>, annotations: &[Annotation<'a>]) -> Src {
        let dst = self.temp();
        let qualname = function.map(|name| self.qualify(name, ScopeKind::Function) + ".__annotate__");
        self.lazy_function(node, ScopeKind::Annotations, "__annotate__", dst, |unit, dict| {
            qualname.into_iter().for_each(|qualname| unit.code.qualname = qualname.into());
            unit.emit(Op::BuildDict { dst: dict, first: dict, count: 0 });
            for &annotation in annotations {
                let skip = unit.label();
                if let Some(key) = annotation.key {
                    unit.scoped(|unit| {
                        let (item, container) =
                            (unit.constant_in_temp(Constant::Int(key)), unit.name_in_temp(CONDITIONAL_ANNOTATIONS));
                        unit.emit(Op::Contains { negate: false, dst: item.reg(), item, container });
                        unit.jump_if(item, false, skip);
                    });
                }
                unit.store_annotation(dict.read(), annotation);
                unit.bind(skip);
            }
        });
        dst.take()
    }

    pub(super) fn annotate_function(&mut self, def: &'a ast::StmtFunctionDef, function: Reg) {
        let parameters =
            def.parameters.iter().filter_map(|parameter| Some((parameter.name().as_str(), parameter.annotation()?)));
        let named = parameters.chain(def.returns.as_deref().map(|value| ("return", value)));
        let annotations: Vec<_> = named.map(|(name, value)| Annotation { name, value, key: None }).collect();
        if !annotations.is_empty() {
            let annotate = self.annotate(def.range, Some(&def.name), &annotations);
            self.intrinsic_for_effect(Intrinsic::SetAnnotate, &[function.read(), annotate]);
        }
    }

    /// Evaluates as much of `target` as can be without assigning to it.
    fn evaluate_parts(&mut self, target: &'a Expr) {
        let parts = match target {
            Expr::Attribute(attribute) => [Some(&attribute.value), None],
            Expr::Subscript(subscript) => [Some(&subscript.value), Some(&subscript.slice)],
            _ => return,
        };
        for part in parts.into_iter().flatten() {
            let value = self.operand(part);
            self.discard(value);
        }
    }

    pub(super) fn annotated_assignment(&mut self, assign: &'a ast::StmtAnnAssign) {
        if let Some(value) = &assign.value {
            self.scoped(|this| this.assignment(std::slice::from_ref(&assign.target), value));
        } else {
            self.evaluate_parts(&assign.target);
        }
        let scope = &self.module.scopes[self.scope];
        let Some(name) = assign.target.as_name_expr().filter(|_| assign.simple) else { return };
        if !matches!(scope.kind, ScopeKind::Class | ScopeKind::Module) {
            return;
        }
        let annotation = Annotation {
            name: &name.id,
            value: &assign.annotation,
            key: scope.has_conditional_annotations.then_some(self.annotations.len() as i64),
        };
        if self.module.scopes.annotations_are_text {
            let dict = self.intrinsic_in_temp(Intrinsic::SetUpAnnotations, &[]);
            return self.store_annotation(dict, annotation);
        }
        self.mark_line();
        self.annotations.push(annotation);
        if let Some(key) = annotation.key {
            let set = self.temp();
            match self.implicit_cell(CONDITIONAL_ANNOTATIONS) {
                Some(cell) => self.emit(Op::LoadCell { dst: set, cell }),
                None => self.load_name(CONDITIONAL_ANNOTATIONS, set),
            }
            let src = self.constant_in_temp(Constant::Int(key));
            self.intrinsic_for_effect(Intrinsic::NoteAnnotation, &[set.take(), src]);
        }
    }

    /// Runs `body`, a class's or module's, and gives the namespace a function for its annotations.
    pub(super) fn with_annotations(&mut self, body: impl FnOnce(&mut Self)) {
        let scope = &self.module.scopes[self.scope];
        let (start, define, end) = (self.label(), self.label(), self.label());
        // A module's `__annotate__` must exist while the module runs, but can be compiled only after the
        // body. So the module starts with a jump to its definition at the end, which jumps back.
        let early = scope.kind == ScopeKind::Module && scope.has_conditional_annotations;
        self.is_artificial = true;
        if scope.has_conditional_annotations {
            let set = self.temp();
            self.emit(Op::BuildSet { dst: set, first: set, count: 0 });
            match self.implicit_cell(CONDITIONAL_ANNOTATIONS) {
                Some(cell) => self.emit(Op::StoreCell { cell, src: set.take() }),
                None => self.store_in_namespace(CONDITIONAL_ANNOTATIONS, set.take()),
            }
        }
        // As in CPython, the dict exists before the first annotation runs.
        if scope.has_text_annotations {
            self.scoped(|this| {
                let dict = this.intrinsic_in_temp(Intrinsic::SetUpAnnotations, &[]);
                this.discard(dict);
            });
        }
        if early {
            self.jump_target(start);
            self.jump(define);
        }
        self.bind(start);
        body(self);
        if early {
            self.jump(end);
        }
        self.bind(define);
        let annotations = std::mem::take(&mut self.annotations);
        if !annotations.is_empty() {
            let annotate = self.annotate(body_annotations_key(self.scope), None, &annotations);
            self.store_in_namespace(if early { "__annotate__" } else { "__annotate_func__" }, annotate);
        }
        if early {
            self.jump(start);
        }
        self.bind(end);
    }

    /// Has `define` make a definition, inside the scope of its type parameters if it has any. It
    /// gets the `defaults`, which are evaluated outside, and the tuple of type parameters.
    pub(super) fn generic(
        &mut self,
        parameters: Option<&'a ast::TypeParams>,
        name: &str,
        defaults: [Option<Src>; 2],
        dst: Reg,
        define: impl FnOnce(&mut Self, [Option<Src>; 2], Option<Src>, Reg),
    ) {
        let Some(parameters) = parameters else { return define(self, defaults, None, dst) };
        let arguments = defaults.map(|src| src.unwrap_or_else(|| self.constant_in_temp(Constant::None)));
        self.call_with(dst, &arguments, |this, callee| {
            this.closure(parameters.range, ScopeKind::TypeParameters, name, callee, |unit| {
                unit.code.positional = 2;
                let first = unit.temps(parameters.len());
                for (parameter, n) in parameters.iter().zip(0..u16::MAX) {
                    unit.scoped(|unit| unit.type_parameter(parameter, first.plus(n)));
                }
                unit.emit(Op::BuildTuple { dst: first, first, count: parameters.len() as u16 });
                unit.store_name(".type_params", first.read());
                let result = unit.temp();
                define(
                    unit,
                    [0, 1].map(|n| defaults[usize::from(n)].map(|_| Reg(n).read())),
                    Some(first.take()),
                    result,
                );
                unit.emit(Op::Return { src: result.take() });
                unit.code.name = format!("<generic parameters of {name}>").into();
            });
        });
    }

    fn type_parameter(&mut self, parameter: &'a TypeParam, dst: Reg) {
        let name = parameter.name();
        let mut operands = vec![self.constant_in_temp(Constant::Name(name.as_str().into()))];
        if let Some(bound) = parameter.as_type_var().and_then(|variable| variable.bound.as_deref()) {
            operands
                .extend([self.lazy_value(bound, name), self.constant_in_temp(Constant::Bool(bound.is_tuple_expr()))]);
        }
        let which = match parameter {
            TypeParam::TypeVar(_) => Intrinsic::TypeVar,
            TypeParam::ParamSpec(_) => Intrinsic::ParamSpec,
            TypeParam::TypeVarTuple(_) => Intrinsic::TypeVarTuple,
        };
        self.intrinsic(which, dst, &operands);
        if let Some(default) = parameter.default() {
            let default = self.lazy_value(default, name);
            self.intrinsic_for_effect(Intrinsic::SetTypeParamDefault, &[dst.read(), default]);
        }
        self.store_name(name, dst.read());
    }

    pub(super) fn type_alias(&mut self, alias: &'a ast::StmtTypeAlias) {
        let (name, dst) = (alias.name.as_name_expr().map_or("", |name| &name.id), self.temp());
        self.generic(alias.type_params.as_deref(), name, [None; 2], dst, |this, _, type_params, dst| {
            let type_params = type_params.unwrap_or_else(|| this.constant_in_temp(Constant::Tuple(Box::default())));
            let operands =
                [this.constant_in_temp(Constant::Name(name.into())), type_params, this.lazy_value(&alias.value, name)];
            this.intrinsic(Intrinsic::TypeAlias, dst, &operands);
        });
        self.store(&alias.name, dst.take());
    }
}
