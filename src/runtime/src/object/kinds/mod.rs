//! The list of built-in types. Each file here adds its own to the list, and passes that on.

#[macro_use]
mod containers;
#[macro_use]
mod data;
#[macro_use]
mod errors;
#[macro_use]
mod model;

use super::{NativeType, TypeSpec};
use crate::builtins::*;

macro_rules! builtins {
    ({ $($name:ident => $spec:expr,)* }) => {
        /// A built-in type. Its number is also the kind of the layout of the same name.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(u8)]
        pub enum Builtin {
            $($name,)*
            // Parts of objects, which have a layout and no type.
            Array,
            DictEntries,
            DictIndex,
            TextBuffer,
        }

        impl Builtin {
            /// Every type, each after its base.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        impl NativeType for Builtin {
            /// # Panics
            /// For the layouts that are only parts of objects, and have no type.
            #[inline]
            fn spec(self) -> &'static TypeSpec {
                static SPECS: [TypeSpec; Builtin::ALL.len()] = [$($spec.numbered(Builtin::$name)),*];
                &SPECS[self as usize]
            }

            #[inline(always)]
            fn builtin(self) -> Option<Builtin> {
                Some(self)
            }
        }
    };
}

model! { data containers errors builtins {} }
