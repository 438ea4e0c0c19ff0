//! `threading.local`.
//!
//! The object holds every thread's attributes, so they die with it, in a cycle too. A thread knows such objects only
//! weakly, and takes its attributes out of them when it ends.

use std::cell::Cell;

use tenure_runtime::prelude::*;

pub static LOCAL: TypeSpec = TypeSpec::new::<Local>("_thread._local")
    .doc("An object whose attributes each thread has for itself.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
    .defs(&[&METHODS]);

layout! {
    /// A `_local`.
    pub struct Local<'h> {
        plain: {
            /// The thread that `dict` belongs to.
            user: Cell<u64>,
        },
        refs: {
            dict,
            /// Each thread's dict, by the thread's number.
            dicts,
            /// What `__init__` is called with in each thread.
            args,
            keywords,
        },
    }
}

impl<'h> Local<'h> {
    fn entry(&self, vm: &Vm<'h>) -> (&Dict<'h>, Option<usize>) {
        let (dicts, key) = (self.dicts().expect::<Dict>(), vm.thread.id().0 as i64);
        (dicts, dicts.find_identical(key, Ref::int(key)))
    }

    /// Makes the running thread's dict the object's own. Returns whether that is new.
    fn bring_forward(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        let (view, id) = (this.get(vm), vm.thread.id().0);
        if let (dicts, Some(entry)) = view.entry(vm) {
            view.dict().set(vm, dicts.value_at(entry).get());
            view.user.set(id);
            return Ok(false);
        }
        let (dict, reference) = (vm.new_dict()?, vm.new_weak_reference(view.as_any())?);
        view.entry(vm).0.put(vm, None, id as i64, Ref::int(id as i64), dict.peek(vm))?;
        view.dict().set(vm, dict);
        view.user.set(id);
        let mut locals = std::mem::take(&mut vm.thread.locals);
        if locals.len() == locals.capacity() {
            locals.retain(|local| local.get(vm).target(vm).is_some());
            locals.reserve(locals.len());
        }
        locals.push(reference);
        vm.thread.locals = locals;
        Ok(true)
    }

    #[inline]
    fn enter(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        // `__init__` may let another thread in.
        while this.get(vm).user.get() != vm.thread.id().0 {
            if Self::bring_forward(vm, this)? && !vm.inherits_slot(vm.type_of(this), TypeSlot::Init, Builtin::Object) {
                let (args, keywords) =
                    (this.get(vm).args().root(vm), this.get(vm).keywords().expect::<Dict>().root(vm));
                let init = vm.lookup_special(this, vm.name("__init__")).into_obj(vm);
                init.and_then(|init| vm.call_unpacked(&init, &args, Some(&keywords)))
                    .inspect_err(|_| this.get(vm).forget(vm))?;
            }
        }
        Ok(())
    }

    /// Lets go of the running thread's attributes.
    fn forget(&self, vm: &Vm<'h>) {
        if let (dicts, Some(entry)) = self.entry(vm) {
            dicts.remove_at(vm, entry);
        }
        if self.user.get() == vm.thread.id().0 {
            self.user.set(0);
            self.dict().clear(vm);
        }
    }

    fn change(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let name = vm.attribute_name(name)?;
        if name.get(vm).as_bytes() == b"__dict__" {
            let message = format!("'{}' object attribute '__dict__' is read-only", vm.type_name(this));
            return Err(vm.attribute_error(this, name, message));
        }
        Self::enter(vm, this)?;
        vm.generic_setattr(this, name, value)
    }
}

/// Lets go of all that the running thread, which is ending, has kept for itself. Finalizers may add to that.
pub fn clear_thread(vm: &mut Vm<'_>) {
    loop {
        (vm.thread.context, vm.thread.async_generator_hooks) = Default::default();
        vm.release_pending();
        let Some(local) = vm.thread.locals.pop() else { return };
        local.get(vm).target(vm).into_iter().for_each(|local| local.expect::<Local>().forget(vm));
    }
}

#[natives(METHODS)]
impl<'h> Local<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        if !args.is_empty() && vm.inherits_slot(cls.get(vm), TypeSlot::Init, Builtin::Object) {
            return Err(vm.type_error("Initialization arguments are not supported"));
        }
        let (dicts, positional, keywords) = (vm.new_dict()?, vm.new_tuple(args.positional())?, args.keyword_dict(vm)?);
        let this = vm.instantiate::<Self>(cls, 0)?;
        this.get(vm).dicts().set(vm, dicts);
        this.get(vm).args().set(vm, positional);
        this.get(vm).keywords().set(vm, keywords);
        Self::bring_forward(vm, &this).map(|_| this)
    }

    #[getter]
    fn __dict__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::enter(vm, this).map(|()| this.get(vm).dict().root(vm))
    }

    #[slot]
    fn __getattribute__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>) -> Res<'h> {
        let name = vm.attribute_name(name)?;
        Self::enter(vm, this)?;
        vm.generic_getattr(this, name)?.ok_or_else(|| vm.no_attribute(this, name))
    }

    #[slot]
    fn __setattr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        Self::change(vm, this, name, Some(value))
    }

    #[slot]
    fn __delattr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h>) -> Res<'h, ()> {
        Self::change(vm, this, name, None)
    }
}
