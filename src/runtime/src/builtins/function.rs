//! Functions, bound methods and cells.

use tenure_compile::CodeFlags;

use super::descriptors::{CALL, INSTANCE_DICT, get_operands, reduce_to_getattr};
use super::int::slots::comparison_slots;
use crate::object::{CellObject, Function, Method};
use crate::prelude::*;
use crate::vm::CodeObject;

pub const FUNCTION: TypeSpec = TypeSpec::new::<Function>("function")
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
    .defs(&[&FUNCTION_METHODS, &CALL, &INSTANCE_DICT]);
pub const METHOD: TypeSpec =
    TypeSpec::new::<Method>("method").flags(TypeFlags::WEAKREFABLE).defs(&[&METHOD_METHODS, &CALL]);
pub const CELL: TypeSpec =
    TypeSpec::new::<CellObject>("cell").flags(TypeFlags::UNHASHABLE).defs(&[&CELL_METHODS, &CELL_COMPARISONS]);

/// The new value of an `__annotate__`.
pub(super) fn check_annotate<'a, 'h>(vm: &Vm<'h>, value: Option<&'a Obj<'h>>) -> Res<'h, &'a Obj<'h>> {
    let value = value.ok_or_else(|| vm.type_error("__annotate__ cannot be deleted"))?;
    if value.is_none() || vm.is_callable(value) {
        Ok(value)
    } else {
        Err(vm.type_error("__annotate__ must be callable or None"))
    }
}

/// The dict that `annotate` gives, or an empty one if it is `None`.
pub(super) fn evaluate_annotations<'h>(vm: &mut Vm<'h>, annotate: &Obj<'h>) -> Res<'h> {
    if !vm.is_callable(annotate) {
        return vm.new_dict().into_obj(vm);
    }
    let annotations = vm.call(annotate, &[&Handle::small(1)])?;
    if annotations.is::<Dict>() {
        Ok(annotations)
    } else {
        Err(vm.type_error(format!("__annotate__ returned non-dict of type '{}'", vm.type_name(&annotations))))
    }
}

/// The new value of an attribute that must be a `T`.
pub(super) fn typed_value<'a, 'h, T: Layout<'h>>(
    vm: &'a Vm<'h>,
    name: &str,
    noun: &str,
    value: Option<&Obj<'h>>,
) -> Res<'h, &'a T> {
    value
        .and_then(|value| value.view(vm))
        .ok_or_else(|| vm.type_error(format!("{name} must be set to a {noun} object")))
}

/// The same for one that may also be `None`, or be deleted.
fn optional_value<'a, 'h, T: Layout<'h> + 'a>(
    vm: &'a Vm<'h>,
    name: &str,
    noun: &str,
    value: Option<&Obj<'h>>,
) -> Res<'h, Ref<'a, 'h>> {
    value
        .filter(|value| !value.is_none())
        .map_or(Ok(Ref::EMPTY), |value| typed_value::<T>(vm, name, noun, Some(value)).map(T::as_any))
}

#[natives(FUNCTION_METHODS)]
impl<'h> Function<'h> {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        _cls: &Obj<'h>,
        #[kw] code: &CodeObject<'h>,
        globals: &Dict<'h>,
        name: Nullable<&Obj<'h, Str<'h>>>,
        argdefs: Nullable<&Obj<'h, Tuple<'h>>>,
        closure: Nullable<&Obj<'h, Tuple<'h>>>,
        kwdefaults: Nullable<&Obj<'h, Dict<'h>>>,
    ) -> Res<'h> {
        let cells = closure.0.map_or(Fields::NONE, |closure| closure.get(vm).items()).iter();
        let cells = cells.map(|cell| {
            cell.view()
                .ok_or_else(|| vm.type_error(format!("arg 5 (closure) expected cell, found {}", vm.type_name(cell))))
        });
        let function = vm.new_function(code, globals, cells.collect::<Res<'h, Vec<_>>>()?)?;
        let view = function.get(vm);
        argdefs.0.into_iter().for_each(|defaults| view.defaults().set(vm, defaults));
        kwdefaults.0.into_iter().for_each(|defaults| view.keyword_defaults().set(vm, defaults));
        name.0.map_or(Ok(()), |name| view.set_detail(vm, "__name__", name))?;
        Ok(function.erase())
    }

    #[slot]
    fn __get__(vm: &Vm<'h>, this: &Obj<'h>, instance: &Obj<'h>, class: &Obj<'h>) -> Res<'h> {
        get_operands(vm, instance, class)?
            .0
            .map_or(Ok(this.own(vm)), |instance| vm.new_method(this, instance).into_obj(vm))
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        format!("<function {} at {:#x}>", self.qualname(vm), vm.identity(self))
    }

    #[getter]
    fn __name__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.detail(vm, "__name__")
            .map_or_else(|| vm.name(&*self.code_object().source().name).into_obj(vm), |name| name.into_obj(vm))
    }

    #[setter]
    #[name = "__name__"]
    fn set_name(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.set_detail(vm, "__name__", typed_value::<Str>(vm, "__name__", "string", value)?)
    }

    #[getter]
    fn __qualname__(&self, vm: &Vm<'h>) -> Res<'h> {
        self.detail(vm, "__qualname__")
            .map_or_else(|| vm.name(self.qualname(vm)).into_obj(vm), |name| name.into_obj(vm))
    }

    #[setter]
    #[name = "__qualname__"]
    fn set_qualname(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.set_detail(vm, "__qualname__", typed_value::<Str>(vm, "__qualname__", "string", value)?)
    }

    #[getter]
    fn __doc__(&self, vm: &Vm<'h>) -> Res<'h> {
        let source = self.code_object().source();
        match (self.detail(vm, "__doc__"), source.docstring) {
            (None, Some(index)) => {
                let doc = vm.new_constant(&source.constants[index as usize])?;
                self.set_detail(vm, "__doc__", &doc).map(|()| doc)
            }
            (doc, _) => doc.into_obj(vm),
        }
    }

    #[setter]
    #[name = "__doc__"]
    fn set_doc(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.set_detail(vm, "__doc__", value.unwrap_or(&Handle::none()))
    }

    #[getter]
    fn __module__(&self, vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        self.detail(vm, "__module__").or_else(|| self.namespace().get_name(vm.names.name.get(vm)))
    }

    #[setter]
    #[name = "__module__"]
    fn set_module(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.set_detail(vm, "__module__", value.unwrap_or(&Handle::none()))
    }

    #[getter]
    fn __code__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.code()
    }

    #[setter]
    #[name = "__code__"]
    fn set_code(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let kind = |code: &CodeObject<'h>| {
            code.source().flags & (CodeFlags::GENERATOR | CodeFlags::COROUTINE | CodeFlags::ASYNC_GENERATOR)
        };
        if kind(typed_value(vm, "__code__", "code", value)?) != kind(this.get(vm).code_object()) {
            let message = "Assigning a code object of non-matching type is deprecated (e.g., from a generator to a plain function)";
            vm.warn(Builtin::DeprecationWarning, message)?;
        }
        this.get(vm).replace_code(vm, typed_value(vm, "__code__", "code", value)?)
    }

    #[getter]
    fn __defaults__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.defaults()
    }

    #[setter]
    #[name = "__defaults__"]
    fn set_defaults(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        optional_value::<Tuple>(vm, "__defaults__", "tuple", value).map(|value| self.defaults().set(vm, value))
    }

    #[getter]
    fn __kwdefaults__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.keyword_defaults()
    }

    #[setter]
    #[name = "__kwdefaults__"]
    fn set_keyword_defaults(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        optional_value::<Dict>(vm, "__kwdefaults__", "dict", value).map(|value| self.keyword_defaults().set(vm, value))
    }

    #[getter]
    fn __globals__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.globals()
    }

    #[getter]
    fn __builtins__(&self, vm: &Vm<'h>) -> Handle<'h> {
        vm.builtins_of(Some(self.namespace()))
    }

    #[getter]
    fn __closure__(&self, vm: &Vm<'h>) -> Option<Res<'h, Handle<'h, Tuple<'h>>>> {
        (!self.items().is_empty()).then(|| vm.new_tuple(self.items().iter()))
    }

    #[getter]
    fn __type_params__(&self, vm: &Vm<'h>) -> Handle<'h> {
        vm.root(self.detail(vm, "__type_params__").unwrap_or(vm.empty_tuple.peek(vm)))
    }

    #[setter]
    #[name = "__type_params__"]
    fn set_type_params(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.set_detail(vm, "__type_params__", typed_value::<Tuple>(vm, "__type_params__", "tuple", value)?)
    }

    #[getter]
    fn __annotate__(&self, vm: &Vm<'h>) -> Option<Ref<'_, 'h>> {
        self.detail(vm, "__annotate__")
    }

    #[setter]
    #[name = "__annotate__"]
    fn set_annotate(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let annotate = check_annotate(vm, value)?;
        self.set_detail(vm, "__annotate__", annotate)?;
        if annotate.is_none() { Ok(()) } else { self.set_detail(vm, "__annotations__", Ref::NONE) }
    }

    #[getter]
    fn __annotations__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        if let Some(known) = this.get(vm).detail(vm, "__annotations__").filter(|known| !known.is_none()) {
            return Ok(known.root(vm));
        }
        let annotations = evaluate_annotations(vm, &*this.get(vm).detail(vm, "__annotate__").into_obj(vm)?)?;
        this.get(vm).set_detail(vm, "__annotations__", &annotations).map(|()| annotations)
    }

    #[setter]
    #[name = "__annotations__"]
    fn set_annotations(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        self.set_detail(
            vm,
            "__annotations__",
            optional_value::<Dict>(vm, "__annotations__", "dict", value)?.filled().unwrap_or(Ref::NONE),
        )?;
        self.set_detail(vm, "__annotate__", Ref::NONE)
    }
}

#[natives(METHOD_METHODS)]
impl<'h> Method<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, function: &Obj<'h>, instance: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        if !vm.is_callable(function) {
            return Err(vm.type_error("first argument must be callable"));
        }
        if instance.is_none() {
            Err(vm.type_error("instance must not be None"))
        } else {
            vm.new_method(function, instance)
        }
    }

    /// It is bound already, so it stays as it is.
    fn __get__(&self, _vm: &Vm<'h>, _instance: &Obj<'h>, _owner: Option<&Obj<'h>>) -> Ref<'_, 'h> {
        self.as_any()
    }

    /// What the method itself lacks comes from its function.
    #[slot]
    fn __getattribute__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>) -> Res<'h> {
        let name = vm.attribute_name(name)?;
        vm.generic_getattr(this, name)?.map_or_else(|| vm.get_attr(&this.get(vm).function().root(vm), name), Ok)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let (function, receiver) = (this.get(vm).function().root(vm), this.get(vm).receiver().root(vm));
        let name = vm
            .get_optional_attr(&function, vm.names.qualname)?
            .map_or_else(|| vm.get_optional_attr(&function, vm.names.name), |name| Ok(Some(name)))?;
        let name = name.and_then(|name| name.view::<Str>(vm)).map_or("?".into(), Str::to_string);
        Ok(format!("<bound method {name} of {}>", vm.repr_string(&receiver)?))
    }

    #[slot]
    fn __eq__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
        let (this, Some(other)) = (this.get(vm), other.view::<Self>(vm)) else { return Ok(Answer(None)) };
        let (same_receiver, functions) = (
            this.receiver().get().same(other.receiver().get()),
            [this, other].map(|method| method.function().root(vm)),
        );
        Ok(Answer(Some(same_receiver && vm.equals(&functions[0], &functions[1])?)))
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        Ok(vm.identity_hash(this.get(vm).receiver().get()) ^ vm.hash(&this.get(vm).function().root(vm))?)
    }

    #[getter]
    fn __func__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.function()
    }

    #[getter]
    fn __self__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.receiver()
    }

    #[getter]
    fn __doc__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.get_attr(&this.get(vm).function().root(vm), vm.names.doc)
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let name = vm.get_attr(this, vm.names.name)?;
        reduce_to_getattr(vm, this.get(vm).receiver().get(), name)
    }
}

#[natives(CELL_METHODS)]
impl<'h> CellObject<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, contents: Option<&Obj<'h>>) -> Res<'h, Handle<'h, Self>> {
        vm.alloc::<Self>(0).inspect(|cell| cell.get(vm).set_cell_contents(vm, contents))
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        let contents = self
            .contents()
            .filled()
            .map(|value| format!("{} object at {:#x}", vm.type_name(value), vm.identity(value)));
        format!("<cell at {:#x}: {}>", vm.identity(self), contents.as_deref().unwrap_or("empty"))
    }

    #[getter]
    fn cell_contents(&self, vm: &Vm<'h>) -> Res<'h> {
        self.contents().load(vm).ok_or_else(|| vm.value_error("Cell is empty"))
    }

    #[setter]
    fn set_cell_contents(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) {
        self.contents().set(vm, value.map_or(Ref::EMPTY, |value| value.peek(vm)));
    }
}

comparison_slots!(CELL_COMPARISONS, compare_cells);

/// Cells compare as their contents do, and an empty one comes first.
fn compare_cells<'h>(vm: &mut Vm<'h>, op: Comparison, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, Option<bool>> {
    match [a, b].map(|cell| cell.view::<CellObject>(vm).map(|cell| cell.contents().load(vm))) {
        [Some(Some(a)), Some(Some(b))] => vm.compare_bool(op, &a, &b).map(Some),
        [a, b] => Ok(a.zip(b).map(|(a, b)| op.holds(a.is_some().cmp(&b.is_some())))),
    }
}
