//! `functools.cmp_to_key`.

use tenure_runtime::builtins::iterators::Callback;
use tenure_runtime::builtins::tuple::sequence::comparisons;
use tenure_runtime::prelude::*;

pub static KEY: TypeSpec = TypeSpec::new::<Key>("functools.KeyWrapper")
    .flags(TypeFlags::UNHASHABLE)
    .applies(|vm, this, obj| this.peek(vm).expect::<Key>().__call__(vm, obj).map(Handle::erase))
    .defs(&[&METHODS, &ORDER]);

layout! {
    /// A comparison function, and once that has been called on a value, the value.
    pub struct Key<'h> { refs: { function, wrapped } }
}

fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    let keys = this.view::<Key>(vm).zip(other.view::<Key>(vm));
    let (this, other) = keys.ok_or_else(|| vm.type_error("other argument must be K instance"))?;
    let values = this.wrapped().load(vm).zip(other.wrapped().load(vm));
    let (a, b) = values.ok_or_else(|| vm.error(Builtin::AttributeError, "object"))?;
    let function = this.function().root(vm);
    let order = Callback::new(vm, &function).call_with_two(vm, &a, &b)?;
    if let Some(order) = order.as_int() {
        return Ok(Answer(Some(Handle::bool(op.holds(order.cmp(&0))))));
    }
    vm.compare(op, &order, &Handle::small(0)).map(|answer| Answer(Some(answer)))
}

comparisons!(ORDER, Order, compare);

#[natives(METHODS)]
impl<'h> Key<'h> {
    #[slot]
    fn __call__(&self, vm: &Vm<'h>, #[kw] obj: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let key = vm.allocate::<Self>(vm.type_of(self), 0, 0)?;
        key.get(vm).function().set(vm, self.function().get());
        key.get(vm).wrapped().set(vm, obj);
        Ok(key)
    }

    /// The value that is compared.
    #[getter]
    fn obj(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.wrapped()
    }

    #[getter]
    fn __text_signature__(&self, _vm: &Vm<'h>) -> &'static str {
        "(obj)"
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// A key for sorting, from a function that compares two values and gives a negative number, zero or a positive one.
    fn cmp_to_key(vm: &Vm<'h>, #[kw] mycmp: &Obj<'h>) -> Res<'h, Handle<'h, Key<'h>>> {
        vm.alloc::<Key>(0).inspect(|key| key.get(vm).function().set(vm, mycmp))
    }
}
