//! Weak references.

use std::cell::Cell;

use tenure_gc::{WeakKind, WeakLink};

use crate::prelude::*;

/// A reference, a proxy and a callable proxy.
const SHARED_CLASSES: usize = 3;

layout! {
    /// A weak reference or proxy.
    pub struct WeakRef<'h> {
        kind: Builtin::WeakRef as u8,
        plain: { pub link: WeakLink, pub hash: Cell<i64>, pub is_hashed: Cell<bool> },
        refs: { callback },
    }
}

impl<'h> WeakRef<'h> {
    #[inline]
    pub fn target<'a>(&self, vm: &'a Vm<'h>) -> Option<Ref<'a, 'h>> {
        vm.load_weak(&self.link)
    }
}

impl<'h> Vm<'h> {
    /// The `weakref.ref` to `target` that has no callback.
    pub fn new_weak_reference(&self, target: Ref<'_, 'h>) -> Res<'h, Handle<'h, WeakRef<'h>>> {
        self.weak_reference_of(self.class(Builtin::WeakRef), target, None)
    }

    /// A weak reference or proxy of `class`. Those of a built-in type with no callback are shared.
    pub fn weak_reference_of(
        &self,
        class: &Obj<'h, Type<'h>>,
        target: Ref<'_, 'h>,
        callback: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, WeakRef<'h>>> {
        let kind = match callback {
            Some(_) => WeakKind::Callback,
            None if class.get(self).is_heap_type() => WeakKind::Plain,
            None => WeakKind::Shared,
        };
        if kind == WeakKind::Shared {
            let mut shared = self
                .weak_references(target)
                .take(SHARED_CLASSES)
                .filter(|found| found.class_word().same(class))
                .filter_map(Ref::view::<WeakRef>);
            if let Some(found) = shared.find(|found| found.callback().filled().is_none()) {
                return Ok(found.root(self));
            }
        }
        let reference = self.instantiate::<WeakRef>(class, 0)?;
        let view = reference.get(self);
        callback.into_iter().for_each(|callback| view.callback().set(self, callback));
        self.link_weak(view, &view.link, target, kind);
        Ok(reference)
    }
}
