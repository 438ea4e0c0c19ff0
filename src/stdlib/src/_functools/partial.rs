//! `functools.partial`.

use std::cell::Cell;

use smallvec::SmallVec;

use crate::support::spread::call_spread;
use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::builtins::dict;
use tenure_runtime::builtins::namespace::field_getters;
use tenure_runtime::builtins::tuple::sequence::{GENERIC, items_of, push_repr, repr_once};
use tenure_runtime::prelude::*;

pub static PARTIAL: TypeSpec = TypeSpec::new::<Partial>("functools.partial")
    .doc("A function with some of its arguments given in advance.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
    .defs(&[&METHODS, &PARTS, &INSTANCE_DICT, &GENERIC]);
pub static PLACEHOLDER: TypeSpec = TypeSpec::derived("functools._PlaceholderType", Builtin::Object)
    .doc("The type of Placeholder, which keeps a place among the arguments of a partial.")
    .defs(&[&PLACEHOLDING]);

layout! {
    /// A `partial`: a callable, a tuple and a dict.
    pub struct Partial<'h> { plain: { placeholders: Cell<usize> }, refs: { dict, func, args, keywords } }
}

field_getters!(PARTS, Partial { func, args, keywords });

fn is_placeholder<'h>(vm: &Vm<'h>, value: impl AsValue<'h>) -> bool {
    value.value().is_object() && vm.type_of(value).nearest_native() == &PLACEHOLDER
}

impl<'h> Partial<'h> {
    /// Its own arguments, with `more` in the places kept and then at the end.
    #[inline]
    fn merge(&self, vm: &Vm<'h>, more: &[Obj<'h>]) -> SmallVec<[Handle<'h>; 8]> {
        let mut more = more.iter().map(|value| value.own(vm));
        let fill = |own| is_placeholder(vm, own).then(|| more.next()).flatten().unwrap_or_else(|| vm.root(own));
        let mut merged: SmallVec<_> = self.args().expect::<Tuple>().items().iter().map(fill).collect();
        merged.extend(more);
        merged
    }

    /// Its own keywords, and then those of `more`.
    fn merge_keywords(&self, vm: &Vm<'h>, more: Args<'_, 'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let keywords = self.keywords().expect::<Dict>().copy(vm)?;
        more.keywords(vm).try_for_each(|(name, value)| keywords.get(vm).set_name(vm, name, value)).map(|()| keywords)
    }

    fn fill(
        &self,
        vm: &Vm<'h>,
        function: &Obj<'h>,
        args: &Obj<'h, Tuple<'h>>,
        keywords: &Obj<'h, Dict<'h>>,
    ) -> Res<'h, ()> {
        if items_of(vm, args).iter().next_back().is_some_and(|last| is_placeholder(vm, last)) {
            return Err(vm.type_error("trailing Placeholders are not allowed"));
        }
        self.placeholders.set(items_of(vm, args).iter().filter(|&own| is_placeholder(vm, own)).count());
        self.func().set(vm, function);
        self.args().set(vm, args);
        self.keywords().set(vm, keywords);
        Ok(())
    }
}

#[natives(METHODS)]
impl<'h> Partial<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, func: &Obj<'h>, args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        if !vm.is_callable(func) {
            return Err(vm.type_error("the first argument must be callable"));
        }
        if args.keywords(vm).any(|(_, value)| is_placeholder(vm, value)) {
            return Err(vm.type_error("Placeholder cannot be passed as a keyword argument"));
        }
        let (function, positional, keywords) =
            match vm.exact::<Self>(func).filter(|inner| inner.dict().filled().is_none()) {
                Some(inner) => (
                    inner.func().root(vm),
                    vm.new_tuple(inner.merge(vm, args.positional()))?,
                    inner.merge_keywords(vm, args)?,
                ),
                None => (func.own(vm), vm.new_tuple(args.positional())?, args.keyword_dict(vm)?),
            };
        let this = vm.instantiate::<Self>(cls, 0)?;
        this.get(vm).fill(vm, &function, &positional, &keywords).map(|()| this)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        let (view, given) = (this.get(vm), args.positional().len());
        let wanted = view.placeholders.get();
        if given < wanted {
            return Err(vm.type_error(format!(
                "missing positional arguments in 'partial' call; expected at least {wanted}, got {given}"
            )));
        }
        let (function, own, keywords) =
            (view.func().root(vm), view.args().expect::<Tuple>(), view.keywords().expect::<Dict>());
        if wanted == 0 && keywords.is_empty() {
            match own.items().get(0) {
                None => return vm.call_args(&function, args),
                Some(first) if own.len() == 1 => return vm.call_args_on(&function, &first.root(vm), args),
                _ if !args.has_keywords() => return call_spread(vm, &function, &own.root(vm), args.values),
                _ => {}
            }
        }
        let positional = if own.is_empty() {
            vm.new_tuple(args.positional())
        } else {
            vm.new_tuple(view.merge(vm, args.positional()))
        }?;
        let keywords = if args.has_keywords() { view.merge_keywords(vm, args)? } else { keywords.root(vm) };
        vm.call_unpacked(&function, &positional, Some(&keywords))
    }

    #[slot]
    fn __get__(vm: &Vm<'h>, this: &Obj<'h>, instance: &Obj<'h>, _class: &Obj<'h>) -> Res<'h> {
        super::bind(vm, this, instance)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let (view, class) = (this.get(vm), vm.type_of(this));
        let start = format!("{}.{}(", class.module_name(vm).unwrap_or_default(), class.qualname().expect::<Str>());
        let positional = std::iter::once(view.func().get()).chain(view.args().expect::<Tuple>().items().iter());
        let keywords =
            view.keywords().expect::<Dict>().iter().map(|entry| (Some(entry.key.root(vm)), entry.value.root(vm)));
        let parts: Vec<_> = positional.map(|value| (None, value.root(vm))).chain(keywords).collect();
        repr_once(vm, this, "...", |vm| {
            let mut text = Wtf8Buf::from(start);
            for (index, (name, value)) in parts.into_iter().enumerate() {
                text.push_str(if index == 0 { "" } else { ", " });
                text.push_str(
                    &name.map(|name| vm.to_string(&name)).transpose()?.map_or(String::new(), |name| name + "="),
                );
                push_repr(vm, &mut text, &value)?;
            }
            text.push_str(")");
            Ok(text)
        })
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        let attributes = vm.instance_dict(self.as_any())?.filter(|dict| !dict.is_empty()).map(Layout::as_any);
        (vm.class_of(self), (self.func(),), (self.func(), self.args(), self.keywords(), attributes)).into_obj(vm)
    }

    fn __setstate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, state: &Obj<'h, Tuple<'h>>) -> Res<'h, ()> {
        let is_dict = |value: &Obj<'h>| value.is_none() || value.is::<Dict>();
        let state = <[_; 4]>::try_from(vm.collect(state)?).ok().filter(|[function, args, keywords, attributes]| {
            vm.is_callable(function) && args.is::<Tuple>() && is_dict(keywords) && is_dict(attributes)
        });
        let [function, args, keywords, attributes] = state.ok_or_else(|| vm.type_error("invalid partial state"))?;
        let (args, own_keywords) = (vm.to_tuple(&args)?, vm.new_dict()?);
        if !keywords.is_none() {
            dict::update(vm, &own_keywords, &keywords)?;
        }
        vm.replace_instance_dict(this.peek(vm), attributes.view::<Dict>(vm).map_or(Ref::EMPTY, Layout::as_any));
        this.get(vm).fill(vm, &function, &args, &own_keywords)
    }
}

struct Placeholder;

#[natives(PLACEHOLDING)]
impl<'h> Placeholder {
    #[slot]
    fn __repr__(_vm: &Vm<'h>, _this: &Obj<'h>) -> &'static str {
        "Placeholder"
    }

    fn __reduce__(_vm: &Vm<'h>, _this: &Obj<'h>) -> &'static str {
        "Placeholder"
    }
}
