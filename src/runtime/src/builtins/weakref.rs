//! Weak references and proxies.

use tenure_compile::UnaryOp;

use crate::object::{Body, Def, WeakRef};
use crate::prelude::*;

pub const REFERENCE: TypeSpec = TypeSpec::new::<WeakRef>("weakref.ReferenceType").subclassable().defs(&[&METHODS]);
pub const PROXY: TypeSpec = proxy("weakref.ProxyType").defs(&[&FORWARDED, &OPERATORS]);
pub const CALLABLE_PROXY: TypeSpec = proxy("weakref.CallableProxyType").defs(&[&FORWARDED, &OPERATORS, &CALLED]);

const fn proxy(name: &'static str) -> TypeSpec {
    TypeSpec::new::<WeakRef>(name).flags(TypeFlags::UNHASHABLE)
}

/// The weak references to `target`: the shared one, the shared proxy, then the rest, newest first.
pub fn references_to<'a, 'h>(vm: &'a Vm<'h>, target: Ref<'_, 'h>) -> Vec<Ref<'a, 'h>> {
    let mut references: Vec<_> = vm.weak_references(target).filter_map(Ref::view::<WeakRef>).collect();
    let is_shared =
        |reference: &WeakRef<'h>| reference.callback().filled().is_none() && !vm.type_of(reference).is_heap_type();
    references.sort_by_key(|&reference| {
        (!is_shared(reference), is_shared(reference) && !vm.is_exact(reference, Builtin::WeakRef))
    });
    references.into_iter().map(WeakRef::as_any).collect()
}

/// A weak reference or proxy, as `class` says, if the type of `target` allows one.
pub fn refer<'h>(
    vm: &Vm<'h>,
    class: &Obj<'h, Type<'h>>,
    target: &Obj<'h>,
    callback: Option<&Obj<'h>>,
) -> Res<'h, Handle<'h, WeakRef<'h>>> {
    if !vm.type_of(target).has(TypeFlags::WEAKREFABLE) {
        return Err(vm.type_error(format!("cannot create weak reference to '{}' object", vm.type_name(target))));
    }
    vm.weak_reference_of(class, target.peek(vm), callback)
}

#[natives(METHODS)]
impl<'h> WeakRef<'h> {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        target: &Obj<'h>,
        callback: Nullable<&Obj<'h>>,
        rest: Args<'_, 'h>,
    ) -> Res<'h, Handle<'h, Self>> {
        if !rest.positional().is_empty() {
            return Err(
                vm.type_error(format!("__new__ expected at most 2 arguments, got {}", rest.positional().len() + 2))
            );
        }
        if rest.has_keywords() && !cls.get(vm).is_heap_type() {
            return Err(vm.type_error("ref() takes no keyword arguments"));
        }
        refer(vm, cls, target, callback.0)
    }

    #[slot]
    fn __init__(_vm: &Vm<'h>, _this: &Obj<'h>, _target: &Obj<'h>, _callback: Option<&Obj<'h>>) {}

    #[slot]
    fn __call__(&self, vm: &Vm<'h>) -> Option<Handle<'h>> {
        self.target(vm).map(|target| target.root(vm))
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        if !this.get(vm).is_hashed.get() {
            let hash =
                vm.hash(&*this.get(vm).__call__(vm).ok_or_else(|| vm.type_error("weak object has gone away"))?)?;
            this.get(vm).hash.set(hash);
            this.get(vm).is_hashed.set(true);
        }
        Ok(this.get(vm).hash.get())
    }

    #[slot]
    fn __eq__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h> {
        let Some(other) = other.view::<Self>(vm).filter(|&other| vm.is_a(other, Builtin::WeakRef)) else {
            return vm.not_implemented.into_obj(vm);
        };
        match this.get(vm).__call__(vm).zip(other.__call__(vm)) {
            Some((a, b)) => vm.compare(Comparison::Eq, &a, &b),
            None => Ok(Handle::bool(this.same(other))),
        }
    }

    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        let noun = if vm.is_a(self, Builtin::WeakRef) { "weakref" } else { "weakproxy" };
        let target = self
            .target(vm)
            .map(|target| format!("to '{}' at {:#x}", vm.type_of(target).full_name(vm), vm.identity(target)));
        format!("<{noun} at {:#x}; {}>", vm.identity(self), target.as_deref().unwrap_or("dead"))
    }

    #[getter]
    fn __callback__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.callback()
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, arguments)
    }
}

/// The target of `value` if it is a proxy, or else `value`.
fn unwrap<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> Res<'h> {
    match value.view::<WeakRef>(vm).filter(|_| !vm.is_a(value, Builtin::WeakRef)) {
        Some(proxy) => proxy
            .__call__(vm)
            .ok_or_else(|| vm.error(Builtin::ReferenceError, "weakly-referenced object no longer exists")),
        None => Ok(value.own(vm)),
    }
}

fn call_builtin<'h>(vm: &mut Vm<'h>, name: &str, proxy: &Obj<'h>) -> Res<'h> {
    vm.call_library("builtins", name, &[&*unwrap(vm, proxy)?])
}

/// The slots that unwrap each operand and apply an operator.
macro_rules! operators {
    (binary: $($op:ident $reflected:ident $in_place:ident),*; compare: $($comparison:ident),*; unary: $($unary:ident),*) => {
        &[
            $(operators!(@slot $op Binary |vm, a, b| vm.binary(BinaryOp::$op, &a, &b)),)*
            $(operators!(@slot $reflected Binary |vm, a, b| vm.binary(BinaryOp::$op, &b, &a)),)*
            $(operators!(@slot $in_place Binary |vm, a, b| vm.in_place(BinaryOp::$op, &a, &b)),)*
            $(operators!(@slot $comparison Binary |vm, a, b| vm.compare(Comparison::$comparison, &a, &b)),)*
            $(operators!(@slot $unary Unary |vm, a| vm.unary(UnaryOp::$unary, &a)),)*
        ]
    };
    (@slot $slot:ident $shape:ident |$vm:ident, $($operand:ident),*| $forward:expr) => {
        Def {
            parameters: "*args",
            name: TypeSlot::$slot.name(),
            doc: "",
            slot: Some(TypeSlot::$slot),
            body: Body::$shape(|$vm, $($operand),*| {
                $(let $operand = unwrap($vm, $operand)?;)*
                $forward
            }),
        }
    };
}

const OPERATORS: &[Def] = operators! {
    binary: Add RAdd IAdd, Sub RSub ISub, Mul RMul IMul, MatMul RMatMul IMatMul, TrueDiv RTrueDiv ITrueDiv,
        FloorDiv RFloorDiv IFloorDiv, Mod RMod IMod, Pow RPow IPow, LShift RLShift ILShift, RShift RRShift IRShift,
        And RAnd IAnd, Or ROr IOr, Xor RXor IXor;
    compare: Lt, Le, Eq, Ne, Gt, Ge;
    unary: Neg, Pos, Invert
};

struct Proxy;

#[natives(FORWARDED)]
impl<'h> Proxy {
    #[slot]
    fn __repr__(vm: &Vm<'h>, this: &WeakRef<'h>) -> String {
        this.__repr__(vm)
    }

    #[slot]
    fn __getattribute__(vm: &mut Vm<'h>, this: &Obj<'h>, name: &Obj<'h>) -> Res<'h> {
        vm.get_attr(&*unwrap(vm, this)?, vm.attribute_name(name)?)
    }

    #[slot]
    fn __setattr__(vm: &mut Vm<'h>, this: &Obj<'h>, name: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.set_attr(&*unwrap(vm, this)?, vm.attribute_name(name)?, value)
    }

    #[slot]
    fn __delattr__(vm: &mut Vm<'h>, this: &Obj<'h>, name: &Obj<'h>) -> Res<'h, ()> {
        vm.delete_attr(&*unwrap(vm, this)?, vm.attribute_name(name)?)
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>) -> Res<'h> {
        vm.get_item(&*unwrap(vm, this)?, key)
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.set_item(&*unwrap(vm, this)?, key, value)
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>) -> Res<'h, ()> {
        vm.delete_item(&*unwrap(vm, this)?, key)
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h>, item: &Obj<'h>) -> Res<'h, bool> {
        vm.contains(&*unwrap(vm, this)?, item)
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        let target = unwrap(vm, this)?;
        if vm.slot(&target, TypeSlot::Next).is_none() {
            return Err(
                vm.type_error(format!("Weakref proxy referenced a non-iterator '{}' object", vm.type_name(&target)))
            );
        }
        vm.next(&target)
    }

    #[slot]
    fn __index__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.index(&*unwrap(vm, this)?)
    }

    #[slot]
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "str", this)
    }

    #[slot]
    fn __bool__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "bool", this)
    }

    #[slot]
    fn __len__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "len", this)
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "iter", this)
    }

    #[slot]
    fn __abs__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "abs", this)
    }

    #[slot]
    fn __int__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "int", this)
    }

    #[slot]
    fn __float__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "float", this)
    }

    fn __bytes__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "bytes", this)
    }

    fn __reversed__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        call_builtin(vm, "reversed", this)
    }
}

#[natives(CALLED)]
impl<'h> Proxy {
    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h> {
        vm.call_args(&*unwrap(vm, this)?, args)
    }
}
