//! `_functools`: `reduce`, `partial`, and the cache of `lru_cache`. The library has the rest in Python.

mod key;
mod partial;

use std::cell::Cell;

use smallvec::SmallVec;

use partial::{PARTIAL, PLACEHOLDER};
use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::object::{Instance, Module};
use tenure_runtime::prelude::*;

pub static LRU_CACHE: TypeSpec = TypeSpec::new::<LruCache>("functools._lru_cache_wrapper")
    .flags(TypeFlags::DECLARES_DICT.and(TypeFlags::WEAKREFABLE))
    .defs(&[&CACHING, &INSTANCE_DICT]);

layout! {
    /// A function with a cache. The dict of results keeps them from the least recently used on.
    pub struct LruCache<'h> {
        plain: {
            /// `usize::MAX` for no limit.
            limit: Cell<usize>,
            hits: Cell<u64>,
            misses: Cell<u64>,
            is_typed: Cell<bool>,
        },
        refs: { dict, function, results, info_class },
    }
}

pub static MODULE: NativeModule =
    NativeModule::new("_functools", initialize).types(&[&LRU_CACHE, &PARTIAL, &PLACEHOLDER]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&key::KEY])?;
    module.get(vm).add_functions(vm, key::FUNCTIONS)?;
    module.get(vm).add_types(vm, &[&LRU_CACHE, &PARTIAL, &PLACEHOLDER])?;
    module.get(vm).add(vm, "Placeholder", vm.instantiate::<Instance>(vm.class(&PLACEHOLDER), 0))?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// `__get__`, for a callable that becomes a method as a function does.
fn bind<'h>(vm: &Vm<'h>, callable: &Obj<'h>, instance: &Obj<'h>) -> Res<'h> {
    if instance.is_none() { Ok(callable.own(vm)) } else { vm.new_method(callable, instance).map(Handle::erase) }
}

impl<'h> LruCache<'h> {
    fn key(&self, vm: &Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        if let ([only], false) = (args.values, args.has_keywords() || self.is_typed.get())
            && (only.as_int().is_some() || vm.is_exact(only, Builtin::Str))
        {
            return Ok(only.own(vm));
        }
        if !args.has_keywords() && !self.is_typed.get() {
            return vm.new_tuple(args.values).map(Handle::erase);
        }
        let mut parts: SmallVec<[Ref<'_, 'h>; 8]> = args.values.iter().map(|value| value.peek(vm)).collect();
        if let Some(names) = args.names {
            // No call can pass the class of its own cache by chance, so that marks the keywords.
            parts.extend([vm.class(&LRU_CACHE).peek(vm), names.peek(vm)]);
        }
        if self.is_typed.get() {
            parts.extend(args.values.iter().map(|value| vm.type_of(value).as_any()));
        }
        vm.new_tuple(parts).map(Handle::erase)
    }
}

#[natives(CACHING)]
impl<'h> LruCache<'h> {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] user_function: &Obj<'h>,
        maxsize: Nullable<i64>,
        typed: Option<bool>,
        cache_info_type: Option<&Obj<'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        if !vm.is_callable(user_function) {
            return Err(vm.type_error("the first argument must be callable"));
        }
        let this = vm.instantiate::<Self>(cls, 0)?;
        let view = this.get(vm);
        view.function().set(vm, user_function);
        view.results().set(vm, vm.alloc_part::<Dict>()?);
        view.info_class().set(vm, cache_info_type.into_obj(vm)?);
        view.limit.set(maxsize.0.map_or(usize::MAX, |size| size.max(0) as usize));
        view.is_typed.set(typed == Some(true));
        Ok(this)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, args: Args<'_, 'h>) -> Res<'h> {
        let view = this.get(vm);
        let (key, limit, results) = (view.key(vm, args)?, view.limit.get(), view.results().expect::<Dict>().root(vm));
        let hash = if limit == 0 { 0 } else { vm.hash(&key)? };
        if let Some(number) = vm.dict_find_hashed(&results, hash, &key)? {
            let (results, result) = (results.get(vm), results.get(vm).value_at(number).root(vm));
            this.get(vm).hits.update(|hits| hits + 1);
            if limit != usize::MAX {
                results.move_to_end(vm, number)?;
            }
            return Ok(result);
        }
        this.get(vm).misses.update(|misses| misses + 1);
        let result = vm.call_args(&this.get(vm).function().root(vm), args)?;
        vm.dict_set_hashed(&results, hash, &key, &result)?;
        if results.get(vm).len() > limit {
            results.get(vm).remove_at(vm, results.get(vm).first(vm));
        }
        Ok(result)
    }

    #[slot]
    fn __get__(vm: &Vm<'h>, this: &Obj<'h>, instance: &Obj<'h>, _class: &Obj<'h>) -> Res<'h> {
        bind(vm, this, instance)
    }

    /// The hits, the misses, the limit and the size of the cache.
    fn cache_info(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let view = this.get(vm);
        let limit = Some(view.limit.get()).filter(|&limit| limit != usize::MAX);
        let figures =
            (view.hits.get(), view.misses.get(), limit, view.results().expect::<Dict>().len()).into_obj(vm)?;
        vm.call_unpacked(&view.info_class().root(vm), &figures, None)
    }

    /// Forgets the results and the figures.
    fn cache_clear(&self, vm: &Vm<'h>) {
        self.results().expect::<Dict>().clear(vm);
        self.hits.set(0);
        self.misses.set(0);
    }

    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h>) -> Res<'h> {
        vm.get_attr(this, vm.names.qualname)
    }

    fn __copy__(vm: &Vm<'h>, this: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }

    fn __deepcopy__(vm: &Vm<'h>, this: &Obj<'h>, _memo: &Obj<'h>) -> Handle<'h> {
        this.own(vm)
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Folds the items into one value, from the left.
    fn reduce(vm: &mut Vm<'h>, function: &Obj<'h>, iterable: &Obj<'h>, #[kw] initial: Option<&Obj<'h>>) -> Res<'h> {
        if !vm.is_iterable(iterable) {
            return Err(vm.type_error("reduce() arg 2 must support iteration"));
        }
        let mut total = initial.map(|initial| initial.own(vm));
        vm.for_each(iterable, |vm, item| {
            total = Some(if let Some(total) = &total { vm.call(function, &[total, &item])? } else { item });
            Ok(())
        })?;
        total.ok_or_else(|| vm.type_error("reduce() of empty iterable with no initial value"))
    }
}
