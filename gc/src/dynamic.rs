//! [`Collector`] for code that is compiled once.

use std::ops::Range;

use crate::{Collector, Context, Depth, Descriptor, Language, Object, Outcome, Request, Settings, Slot, Value};

/// Declares the methods, and has each call the collector's own of that name.
macro_rules! dyn_collector {
    (
        exclusive { $(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)* }
        shared { $(fn $query:ident($($operand:ident: $operand_type:ty),*) $(-> $answer:ty)?;)* }
    ) => {
        pub(crate) trait DynCollector {
            $(fn $name(&mut self, $($argument: $type),*) $(-> $result)?;)*
            $(fn $query(&self, $($operand: $operand_type),*) $(-> $answer)?;)*
            fn traverse(&self, object: Object, visit: &mut dyn FnMut(Slot));
            fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value);
            fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>);
        }

        impl<C: Collector> DynCollector for C {
            $(fn $name(&mut self, $($argument: $type),*) $(-> $result)? { Collector::$name(self, $($argument),*) })*
            $(fn $query(&self, $($operand: $operand_type),*) $(-> $answer)? { Collector::$query(self, $($operand),*) })*

            fn traverse(&self, object: Object, visit: &mut dyn FnMut(Slot)) {
                C::Language::traverse(object, visit);
            }

            fn barrier(&mut self, cx: &mut Context, holder: Object, slot: Slot, new: Value) {
                // SAFETY: the heap stores only live values, in live objects.
                unsafe { crate::direct::run_barrier(self, cx, holder, slot, new) }
            }

            fn bulk_barrier(&mut self, cx: &mut Context, holder: Object, words: Range<usize>) {
                crate::direct::run_bulk_barrier(self, cx, holder, words);
            }
        }
    };
}

dyn_collector! {
    exclusive {
        fn allocate(cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object>;
        fn weak_barrier(object: Object);
        fn reclaim(cx: &mut Context, object: Object);
        fn note_external(cx: &mut Context, bytes: usize);
        fn choose_depth(cx: &Context, request: Request) -> Option<Depth>;
        fn collect(cx: &mut Context, request: Request) -> Option<Outcome>;
        fn conclude(cx: &mut Context, request: Request) -> Option<Outcome>;
        fn identity(cx: &mut Context, object: Object) -> usize;
        fn configure(settings: &Settings);
        fn before_fork();
        fn after_fork();
        fn set_frozen(frozen: bool) -> bool;
    }
    shared {
        fn allows_address_limit() -> bool;
        fn period_bytes() -> Option<u64>;
        fn generation(object: Object) -> Option<Depth>;
        fn garbage() -> &[Object];
        fn walk(visit: &mut dyn FnMut(Object));
        fn verify() -> Result<(), String>;
        fn verify_roots(roots: &[Slot]) -> Result<(), String>;
        fn progress() -> [usize; 3];
        fn is_frozen(object: Object) -> bool;
    }
}
