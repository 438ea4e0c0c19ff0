//! Functions written in Python.

use std::cell::Cell;

use crate::prelude::*;
use crate::vm::{CodeObject, Linked};

layout! {
    /// A function. Its items are the cells of its closure.
    ///
    /// The handlers trust its code, so no other crate can change that behind its back:
    ///
    /// ```
    /// fn read(function: &tenure_runtime::object::Function<'_>) { function.defaults(); }
    /// ```
    /// ```compile_fail,E0624
    /// fn read(function: &tenure_runtime::object::Function<'_>) { function.code(); }
    /// ```
    /// ```compile_fail,E0616
    /// fn forge(function: &tenure_runtime::object::Function<'_>) { function.linked.set(8); }
    /// ```
    pub struct Function<'h> {
        kind: Builtin::Function as u8,
        items: values,
        plain: {
            /// The interpreter's shortcut to the linked form of `code`; zero until the first call.
            linked: Cell<usize>,
        },
        refs: {
            dict,
            /// Only [`change_code`](Self::change_code) may change it.
            code in crate,
            globals in crate,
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

    /// The linked form of its code, once it has been called.
    #[inline(always)]
    #[expect(unsafe_code, reason = "spares each call two loads")]
    pub(crate) fn linked(&self) -> Option<&Linked> {
        // SAFETY: the word is zero, or points into the code that the function keeps alive.
        unsafe { (self.linked.get() as *const Linked).as_ref() }
    }

    /// Has [`linked`](Self::linked) give what the code object now has.
    #[inline(always)]
    pub(crate) fn remember_linked(&self) {
        self.linked.set(self.code_object().if_linked().map_or(0, |linked| std::ptr::from_ref(linked) as usize));
    }

    /// # Safety
    /// `linked` belongs to the code that the function has before it is next used.
    #[inline(always)]
    #[expect(unsafe_code, reason = "for the handler that makes functions")]
    pub(crate) unsafe fn set_linked(&self, linked: &Linked) {
        self.linked.set(std::ptr::from_ref(linked) as usize);
    }

    pub(crate) fn change_code(&self, vm: &Vm<'h>, code: &CodeObject<'h>) {
        self.linked.set(0);
        self.code().set(vm, code);
    }

    /// `__defaults__`, which are for the last of the positional parameters.
    #[inline(always)]
    pub fn positional_defaults(&self) -> Fields<'_, 'h> {
        self.defaults().view::<Tuple>().map_or(Fields::NONE, Tuple::items)
    }

    /// The defaults that complete a call with `count` positional arguments, if nothing else is needed.
    #[inline(always)]
    pub(crate) fn defaults_after(&self, linked: &Linked, count: usize) -> Option<Fields<'_, 'h>> {
        match (linked.arity as usize).wrapping_sub(count) {
            0 => Some(Fields::NONE),
            missing => {
                let defaults = self.positional_defaults();
                Some(defaults.slice(defaults.len().checked_sub(missing)?..))
            }
        }
    }

    /// The default of the parameter at `index`.
    #[inline(always)]
    pub(crate) fn default_of<'a>(&'a self, vm: &'a Vm<'h>, linked: &Linked, index: usize) -> Option<Ref<'a, 'h>> {
        match usize::from(linked.source.positional).checked_sub(index + 1) {
            Some(from_end) => self.positional_defaults().iter().nth_back(from_end),
            None => self.keyword_defaults().view::<Dict>()?.get_name(linked.parameter(index).get(vm)),
        }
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
