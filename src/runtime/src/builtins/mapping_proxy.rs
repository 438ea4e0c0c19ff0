//! `types.MappingProxyType`.

use super::tuple::sequence::{GENERIC, comparisons, push_repr};
use crate::prelude::*;

pub const MAPPING_PROXY: TypeSpec = TypeSpec::new::<MappingProxy>("mappingproxy")
    .doc("A read-only view of a mapping.")
    .flags(TypeFlags::MAPPING)
    .defs(&[&METHODS, &ORDER, &GENERIC]);

layout! {
    /// A `mappingproxy`.
    pub struct MappingProxy<'h> { kind: Builtin::MappingProxy as u8, refs: { mapping } }
}

pub fn new<'h>(vm: &Vm<'h>, mapping: &Obj<'h>) -> Res<'h> {
    let proxy = vm.alloc::<MappingProxy>(0)?;
    proxy.get(vm).mapping().set(vm, mapping);
    Ok(proxy.erase())
}

/// The mapping behind `value` if that is a proxy, and otherwise `value`.
fn unwrapped<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> Res<'h> {
    vm.check_stack("")?;
    Ok(value.view::<MappingProxy>(vm).map_or_else(|| value.own(vm), |proxy| proxy.mapping().root(vm)))
}

fn forward<'h>(vm: &mut Vm<'h>, proxy: &Obj<'h>, method: &str, args: &[&Obj<'h>]) -> Res<'h> {
    vm.call_method(&*unwrapped(vm, proxy)?, method, args)
}

fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
    vm.compare(op, &*unwrapped(vm, this)?, other)
}

comparisons!(ORDER, Order, compare);

#[natives(METHODS)]
impl<'h> MappingProxy<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, #[kw] mapping: &Obj<'h>) -> Res<'h> {
        if vm.slot(mapping, TypeSlot::GetItem).is_none() || mapping.is::<List>() || mapping.is::<Tuple>() {
            let actual = vm.type_name(mapping);
            return Err(vm.type_error(format!("mappingproxy() argument must be a mapping, not {actual}")));
        }
        new(vm, mapping)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Wtf8Buf> {
        let mut text = Wtf8Buf::from("mappingproxy(");
        push_repr(vm, &mut text, &*unwrapped(vm, this)?)?;
        text.push_str(")");
        Ok(text)
    }

    #[slot]
    fn __str__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.str(&*unwrapped(vm, this)?)
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, i64> {
        vm.hash(&*unwrapped(vm, this)?)
    }

    #[slot]
    fn __len__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h, usize> {
        vm.len(&*unwrapped(vm, this)?)
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>) -> Res<'h> {
        vm.get_item(&*unwrapped(vm, this)?, key)
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>) -> Res<'h, bool> {
        vm.contains(&*unwrapped(vm, this)?, key)
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.iter(&*unwrapped(vm, this)?)
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        vm.binary(BinaryOp::Or, &*unwrapped(vm, this)?, &*unwrapped(vm, other)?)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        Self::__or__(vm, other, this)
    }

    #[slot]
    fn __ior__(vm: &Vm<'h>, _this: &Obj<'h>, _other: &Obj<'h>) -> Res<'h> {
        Err(vm.type_error("'|=' is not supported by mappingproxy; use '|' instead"))
    }

    fn __reversed__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        forward(vm, this, "__reversed__", &[])
    }

    /// The value for the key, or else the default.
    fn get(vm: &mut Vm<'h>, this: &Obj<'h>, key: &Obj<'h>, #[default = "None"] default: Option<&Obj<'h>>) -> Res<'h> {
        forward(vm, this, "get", &[key, default.unwrap_or(&Handle::none())])
    }

    /// The keys of the mapping.
    fn keys(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        forward(vm, this, "keys", &[])
    }

    /// The values of the mapping.
    fn values(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        forward(vm, this, "values", &[])
    }

    /// The items of the mapping.
    fn items(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        forward(vm, this, "items", &[])
    }

    /// A copy of the mapping.
    fn copy(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        forward(vm, this, "copy", &[])
    }
}
