//! `frame.f_locals`: a view of a function's variables, which holds none of them.

use super::dict;
use crate::prelude::*;
use crate::vm::FrameObject;

pub const FRAME_LOCALS: TypeSpec = TypeSpec::new::<FrameLocals>("FrameLocalsProxy")
    .doc("A view of the variables of a frame, through which they can be set.")
    .flags(TypeFlags::MAPPING.and(TypeFlags::UNHASHABLE))
    .defs(&[&METHODS]);

layout! {
    /// A `FrameLocalsProxy`.
    pub struct FrameLocals<'h> { kind: Builtin::FrameLocals as u8, refs: { frame } }
}

impl<'h> FrameLocals<'h> {
    pub fn of(vm: &Vm<'h>, frame: &FrameObject<'h>) -> Res<'h, Handle<'h, Self>> {
        vm.alloc::<Self>(0).inspect(|view| view.get(vm).frame().set(vm, frame))
    }

    fn owner(&self) -> &FrameObject<'h> {
        self.frame().expect()
    }

    /// The dict for keys that name no variable.
    fn extra(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let field = self.owner().extra_locals();
        if field.filled().is_none() {
            field.set(vm, vm.new_dict()?);
        }
        Ok(field.expect::<Dict>().root(vm))
    }

    fn list(vm: &mut Vm<'h>, this: &Obj<'h, Self>, view: &str) -> Res<'h, Handle<'h, List<'h>>> {
        let view = vm.call_method(&*this.get(vm).copy(vm)?, view, &[])?;
        vm.to_list(&view)
    }

    fn find(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        vm.dict_get(&*this.get(vm).copy(vm)?, key)
    }

    fn remove(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        if key.view::<Str>(vm).is_some_and(|name| this.get(vm).owner().has_variable(vm, name)) {
            return Err(vm.value_error("cannot remove local variables from FrameLocalsProxy"));
        }
        vm.dict_remove(&*this.get(vm).extra(vm)?, key)
    }
}

/// A dict of what `value` holds, if it is a dict or another view.
fn contents<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> Res<'h, Option<Handle<'h, Dict<'h>>>> {
    match value.view::<FrameLocals>(vm) {
        Some(view) => view.copy(vm).map(Some),
        None => value.view::<Dict>(vm).map(|dict| dict.copy(vm)).transpose(),
    }
}

fn union<'h>(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
    let Some((a, b)) = contents(vm, a)?.zip(contents(vm, b)?) else { return vm.not_implemented.into_obj(vm) };
    dict::update(vm, &a, &b).map(|()| a.erase())
}

#[natives(METHODS)]
impl<'h> FrameLocals<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, _cls: &Obj<'h>, frame: &FrameObject<'h>) -> Res<'h, Handle<'h, Self>> {
        Self::of(vm, frame)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let frame = this.get(vm).frame().root(vm);
        Ok(vm.guard_repr(&frame, |vm| dict::repr(vm, &*this.get(vm).copy(vm)?))?.unwrap_or_else(|| "{...}".into()))
    }

    #[slot]
    fn __len__(&self, vm: &Vm<'h>) -> Res<'h, usize> {
        Ok(self.copy(vm)?.get(vm).len())
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let keys = Self::keys(vm, this)?;
        vm.iter(&keys)
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, bool> {
        Ok(Self::find(vm, this, key)?.is_some())
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        if let Some(value) = Self::find(vm, this, key)? {
            return Ok(value);
        }
        let key = vm.repr_string(key)?;
        Err(vm.error(Builtin::KeyError, format!("local variable '{key}' is not defined")))
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if key.view::<Str>(vm).is_some_and(|name| this.get(vm).owner().set_variable(vm, name, value)) {
            return Ok(());
        }
        vm.dict_set(&*this.get(vm).extra(vm)?, key, value)
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, ()> {
        Self::remove(vm, this, key)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    #[slot]
    fn __eq__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h> {
        match other.view::<Self>(vm) {
            Some(other) => Ok(Handle::bool(other.owner().same(this.get(vm).owner()))),
            None if other.is::<Dict>() => vm.compare(Comparison::Eq, &*this.get(vm).copy(vm)?, other),
            None => vm.not_implemented.into_obj(vm),
        }
    }

    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        union(vm, this, other)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h> {
        union(vm, other, this)
    }

    #[slot]
    fn __ior__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h> {
        if !other.is::<Dict>() && !other.is::<Self>() {
            return vm.not_implemented.into_obj(vm);
        }
        Self::update(vm, this, other).map(|()| vm.root(this))
    }

    fn __reversed__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, List<'h>>> {
        Self::keys(vm, this).inspect(|keys| keys.get(vm).items().reverse(vm))
    }

    /// A dict of the variables as they are now.
    fn copy(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        self.owner().snapshot(vm)
    }

    /// A list of the names.
    fn keys(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, List<'h>>> {
        Self::list(vm, this, "keys")
    }

    /// A list of the values.
    fn values(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, List<'h>>> {
        Self::list(vm, this, "values")
    }

    /// A list of the names with their values.
    fn items(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, List<'h>>> {
        Self::list(vm, this, "items")
    }

    /// The value for the key, or else the default.
    fn get(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, default: Nullable<&Obj<'h>>) -> Res<'h> {
        Self::find(vm, this, key)?.map_or_else(|| default.0.into_obj(vm), Ok)
    }

    /// The value for the key, which gets the default if it has none.
    fn setdefault(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, default: Nullable<&Obj<'h>>) -> Res<'h> {
        let default = default.0.into_obj(vm)?;
        Self::find(vm, this, key)?.map_or_else(|| Self::__setitem__(vm, this, key, &default).map(|()| default), Ok)
    }

    /// Removes a key that names no variable, and returns its value, or else the default.
    fn pop(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, default: Option<&Obj<'h>>) -> Res<'h> {
        Self::remove(vm, this, key)?.or_else(|| default.map(|default| default.own(vm))).ok_or_else(|| vm.key_error(key))
    }

    /// Sets each item of a dict, or of another view.
    fn update(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, ()> {
        let items = contents(vm, other)?;
        let items = items.ok_or_else(|| vm.type_error("update() argument must be dict or another FrameLocalsProxy"))?;
        vm.for_each_item(&items, |vm, key, value| Self::__setitem__(vm, this, &key, &value)).map(drop)
    }
}
