//! The built-in functions that are one protocol each.

use tenure_runtime::builtins::iterators::CallableIterator;
use tenure_runtime::prelude::*;

fn attribute_name<'a, 'h>(vm: &Vm<'h>, name: &'a Obj<'h>) -> Res<'h, &'a Obj<'h, Str<'h>>> {
    name.cast().ok_or_else(|| vm.type_error(format!("attribute name must be string, not '{}'", vm.type_name(name))))
}

struct Objects;

#[natives(FUNCTIONS)]
impl<'h> Objects {
    /// The number of items in a container.
    fn len(vm: &mut Vm<'h>, obj: &Obj<'h>) -> Res<'h, usize> {
        vm.quick_len(obj.peek(vm)).map_or_else(|| vm.len(obj), Ok)
    }

    /// Whether the object belongs to the class, or to any of a tuple or union of classes.
    fn isinstance(vm: &mut Vm<'h>, obj: &Obj<'h>, class_or_tuple: &Obj<'h>) -> Res<'h, bool> {
        vm.is_instance(obj, class_or_tuple)
    }

    /// Whether the class derives from the other, or from any of a tuple or union of classes.
    fn issubclass(vm: &mut Vm<'h>, class: &Obj<'h>, class_or_tuple: &Obj<'h>) -> Res<'h, bool> {
        vm.is_subclass(class, class_or_tuple)
    }

    /// The attribute of this name, or else the default.
    fn getattr(vm: &mut Vm<'h>, object: &Obj<'h>, name: &Obj<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        let name = attribute_name(vm, name)?;
        match default {
            Some(default) => Ok(vm.get_optional_attr(object, name)?.unwrap_or_else(|| default.own(vm))),
            None => vm.get_attr(object, name),
        }
    }

    /// Whether getting the attribute of this name succeeds.
    fn hasattr(vm: &mut Vm<'h>, obj: &Obj<'h>, name: &Obj<'h>) -> Res<'h, bool> {
        Ok(vm.get_optional_attr(obj, attribute_name(vm, name)?)?.is_some())
    }

    /// Assigns to the attribute of this name.
    fn setattr(vm: &mut Vm<'h>, obj: &Obj<'h>, name: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.set_attr(obj, attribute_name(vm, name)?, value)
    }

    /// Deletes the attribute of this name.
    fn delattr(vm: &mut Vm<'h>, obj: &Obj<'h>, name: &Obj<'h>) -> Res<'h, ()> {
        vm.delete_attr(obj, attribute_name(vm, name)?)
    }

    /// Whether the object can be called.
    fn callable(vm: &Vm<'h>, obj: &Obj<'h>) -> bool {
        vm.is_callable(obj)
    }

    /// A number that the object keeps for life, and that no other has meanwhile.
    fn id(vm: &Vm<'h>, obj: &Obj<'h>) -> u64 {
        vm.identity(obj)
    }

    /// A number that equal objects share.
    fn hash(vm: &mut Vm<'h>, obj: &Obj<'h>) -> Res<'h, i64> {
        vm.hash(obj)
    }

    /// The object as text for a programmer.
    fn repr(vm: &mut Vm<'h>, obj: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.repr(obj)
    }

    /// As repr(), with escapes for what is not ASCII.
    fn ascii(vm: &mut Vm<'h>, obj: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.ascii(obj)
    }

    /// The value as text, laid out as the specification says.
    fn format(
        vm: &mut Vm<'h>,
        value: &Obj<'h>,
        #[default = "''"] format_spec: Option<&Obj<'h, Str<'h>>>,
    ) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.format(value, format_spec.unwrap_or(vm.names.empty))
    }

    /// An iterator over the object, or over what calling it gives until that is the sentinel.
    fn iter(vm: &mut Vm<'h>, object: &Obj<'h>, sentinel: Option<&Obj<'h>>) -> Res<'h> {
        let Some(sentinel) = sentinel else { return vm.iter(object) };
        if !vm.is_callable(object) {
            return Err(vm.type_error("iter(v, w): v must be callable"));
        }
        let iterator = vm.alloc::<CallableIterator>(0)?;
        iterator.get(vm).function().set(vm, object);
        iterator.get(vm).sentinel().set(vm, sentinel);
        Ok(iterator.erase())
    }

    /// The next item of an iterator, or at its end the default.
    fn next(vm: &mut Vm<'h>, iterator: &Obj<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        if let Some(default) = default {
            return Ok(vm.next(iterator)?.unwrap_or_else(|| default.own(vm)));
        }
        // The `StopIteration` that an iterator raises itself may carry a value.
        match vm.slot(iterator, TypeSlot::Next).map(|def| def.body) {
            Some(tenure_runtime::object::Body::Next(next)) => {
                next(vm, iterator)?.ok_or_else(|| vm.error_with(Builtin::StopIteration, &[]))
            }
            Some(_) => vm.dispatch(TypeSlot::Next, iterator, &[]),
            None => Err(vm.type_error(format!("'{}' object is not an iterator", vm.type_name(iterator)))),
        }
    }

    /// An asynchronous iterator over the object.
    fn aiter(vm: &mut Vm<'h>, async_iterable: &Obj<'h>) -> Res<'h> {
        match vm.try_unary(TypeSlot::AIter, async_iterable)? {
            Some(iterator) if vm.slot(&iterator, TypeSlot::ANext).is_some() => Ok(iterator),
            Some(other) => {
                Err(vm.type_error(format!("aiter() returned not an async iterator of type '{}'", vm.type_name(&other))))
            }
            None => Err(vm.type_error(format!("'{}' object is not an async iterable", vm.type_name(async_iterable)))),
        }
    }

    /// An awaitable for the next item of an asynchronous iterator, or at its end the default.
    fn anext(vm: &mut Vm<'h>, async_iterator: &Obj<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        let next = vm.try_unary(TypeSlot::ANext, async_iterator)?;
        let next = next.ok_or_else(|| {
            vm.type_error(format!("'{}' object is not an async iterator", vm.type_name(async_iterator)))
        })?;
        match default {
            Some(default) => vm.call_library("_tenure_builtins", "next_or_default", &[&next, default]),
            None => Ok(next),
        }
    }
}
