//! Functions written in Python.

use std::cell::Cell;

use crate::prelude::*;
use crate::vm::CodeObject;

layout! {
    /// A function. Its items are the cells of its closure.
    pub struct Function<'h> {
        kind: Builtin::Function as u8,
        items: values,
        plain: {
            /// The interpreter's shortcut to the linked form of `code`; zero until the first call.
            pub linked: Cell<usize>,
        },
        refs: {
            dict,
            code,
            globals,
            defaults,
            keyword_defaults,
            /// A dict of `__name__`, `__doc__` and their kin, for those that have been set.
            details,
        },
    }
}

impl<'h> Function<'h> {
    #[inline(always)]
    pub fn code_object(&self) -> &CodeObject<'h> {
        self.code().expect()
    }

    #[inline(always)]
    pub fn namespace(&self) -> &Dict<'h> {
        self.globals().expect()
    }

    pub fn detail(&self, vm: &Vm<'h>, name: &str) -> Option<Ref<'_, 'h>> {
        self.details().view::<Dict>()?.get_name(vm.name(name).get(vm))
    }

    pub fn set_detail(&self, vm: &Vm<'h>, name: &str, value: impl AsValue<'h>) -> Res<'h, ()> {
        if self.details().filled().is_none() {
            self.details().set(vm, vm.alloc_part::<Dict>()?);
            self.details().expect::<Dict>().reserve(vm, 2)?;
        }
        self.details().expect::<Dict>().set_name(vm, vm.name(name).get(vm), value)
    }

    pub fn qualname(&self, vm: &Vm<'h>) -> String {
        let set = self.detail(vm, "__qualname__").and_then(Ref::view::<Str>);
        set.map_or_else(|| self.code_object().source().qualname.to_string(), Str::to_string)
    }
}

impl<'h> Vm<'h> {
    /// A function with one of `cells` for each free variable of `code`.
    pub fn new_function<'a>(
        &self,
        code: &CodeObject<'h>,
        globals: &Dict<'h>,
        cells: impl IntoIterator<Item = &'a super::CellObject<'h>>,
    ) -> Res<'h, Handle<'h, Function<'h>>>
    where
        'h: 'a,
    {
        let (cells, count) = (cells.into_iter().collect::<smallvec::SmallVec<[_; 8]>>(), code.source().free.len());
        if cells.len() != count {
            return Err(self.value_error(format!(
                "{} requires closure of length {count}, not {}",
                code.source().name,
                cells.len()
            )));
        }
        let function = self.alloc::<Function>(count)?;
        let view = function.get(self);
        view.code().set(self, code);
        view.globals().set(self, globals);
        cells.into_iter().enumerate().for_each(|(index, cell)| view.items().at(index).set(self, cell));
        Ok(function)
    }
}
