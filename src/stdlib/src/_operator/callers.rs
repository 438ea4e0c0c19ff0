//! `itemgetter`, `attrgetter` and `methodcaller`.

use smallvec::SmallVec;

use crate::support::spread::call_spread;
use tenure_runtime::builtins::iterators::Callback;
use tenure_runtime::builtins::tuple::sequence::{items_of, join_reprs, push_repr, repr_once};
use tenure_runtime::prelude::*;

pub static ITEM_GETTER: TypeSpec = TypeSpec::new::<Getter>("operator.itemgetter")
    .doc("A function that gets one item of its argument, or a tuple of several.")
    .applies(|vm, this, obj| Items::__call__(vm, own_kind(this), obj))
    .defs(&[&GETTER, &ITEMS]);
pub static ATTRIBUTE_GETTER: TypeSpec = TypeSpec::new::<Getter>("operator.attrgetter")
    .doc("A function that gets one attribute of its argument, or a tuple of several.")
    .applies(|vm, this, obj| Attributes::__call__(vm, own_kind(this), obj))
    .defs(&[&GETTER, &ATTRIBUTES]);
pub static METHOD_CALLER: TypeSpec = TypeSpec::new::<MethodCaller>("operator.methodcaller")
    .doc("A function that calls a method of its argument.")
    .applies(|vm, this, obj| MethodCaller::__call__(vm, own_kind(this), obj))
    .defs(&[&CALLER]);

layout! {
    /// `keys` is the tuple that it was given. For each, `steps` has the key of an item, the name of an attribute, or
    /// a list of the parts of a dotted name.
    pub struct Getter<'h> { refs: { keys, steps } }
}

layout! {
    /// The dict of keywords is absent if there are none.
    pub struct MethodCaller<'h> { refs: { name, args, keywords } }
}

#[inline(always)]
fn own_kind<'a, 'h, T: Layout<'h>>(this: &'a Obj<'h>) -> &'a Obj<'h, T> {
    this.cast().expect("a type applies only its own instances")
}

impl<'h> Getter<'h> {
    fn new(vm: &Vm<'h>, class: &Obj<'h, Type<'h>>, keys: &[Obj<'h>]) -> Res<'h, Handle<'h, Self>> {
        if keys.is_empty() {
            let name = class.get(vm).nearest_native().short_name();
            return Err(vm.type_error(format!("{name} expected 1 argument, got 0")));
        }
        let (this, keys) = (vm.instantiate::<Self>(class, 0)?, vm.new_tuple(keys)?);
        this.get(vm).keys().set(vm, &keys);
        this.get(vm).steps().set(vm, keys);
        Ok(this)
    }

    /// What `fetch` gives for the only step, or a tuple of what it gives for each.
    #[inline(always)]
    fn gather(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fetch: impl Fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>) -> Res<'h> {
        let steps = this.get(vm).steps().expect::<Tuple>();
        if steps.len() == 1 { fetch(vm, &steps.items().at(0).root(vm)) } else { Self::gather_all(vm, this, fetch) }
    }

    #[inline(never)]
    fn gather_all(vm: &mut Vm<'h>, this: &Obj<'h, Self>, fetch: impl Fn(&mut Vm<'h>, &Obj<'h>) -> Res<'h>) -> Res<'h> {
        let mut values = SmallVec::<[_; 4]>::new();
        while let Some(step) = this.get(vm).steps().expect::<Tuple>().items().get(values.len()) {
            values.push(fetch(vm, &step.root(vm))?);
        }
        vm.new_tuple(&values).map(Handle::erase)
    }
}

#[natives(GETTER)]
impl<'h> Getter<'h> {
    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        join_reprs(vm, &this.get(vm).keys().root(vm), [&(vm.type_name(this) + "("), ")"])
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class_of(self), self.keys()).into_obj(vm)
    }

    #[getter]
    fn __text_signature__(&self, _vm: &Vm<'h>) -> &'static str {
        "(obj, /)"
    }
}

struct Items;

#[natives(ITEMS)]
impl<'h> Items {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, keys: &[Obj<'h>]) -> Res<'h, Handle<'h, Getter<'h>>> {
        Getter::new(vm, cls, keys)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Getter<'h>>, obj: &Obj<'h>) -> Res<'h> {
        Getter::gather(
            vm,
            this,
            #[inline(always)]
            |vm, key| match key.as_int().and_then(|at| vm.exact_items(obj)?.get(at as usize)) {
                Some(item) => Ok(item.root(vm)),
                None => vm.get_item(obj, key),
            },
        )
    }
}

/// The interned string that equals `name` if there is one, since lookups by that are quicker.
fn known_name<'h>(vm: &Vm<'h>, name: &Str<'h>) -> Handle<'h> {
    vm.interned(name).map_or_else(|| vm.root(name), |name| vm.root(name))
}

fn follow_path<'h>(vm: &mut Vm<'h>, object: &Obj<'h>, path: &Obj<'h>) -> Res<'h> {
    let (mut value, mut depth) = (object.own(vm), 0);
    while let Some(name) = items_of(vm, path).get(depth).and_then(Ref::view::<Str>).map(|name| name.root(vm)) {
        (value, depth) = (vm.get_attr(&value, &name)?, depth + 1);
    }
    Ok(value)
}

struct Attributes;

#[natives(ATTRIBUTES)]
impl<'h> Attributes {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, keys: &[Obj<'h>]) -> Res<'h, Handle<'h, Getter<'h>>> {
        let (this, mut steps) = (Getter::new(vm, cls, keys)?, SmallVec::<[_; 4]>::new());
        for key in keys {
            let name = key.view::<Str>(vm).ok_or_else(|| vm.type_error("attribute name must be a string"))?;
            steps.push(if name.as_bytes().contains(&b'.') {
                let part = |part| vm.new_str(part).map(|part| known_name(vm, part.get(vm)));
                name.text().split(".".as_ref()).map(part).collect::<Vec<_>>().into_obj(vm)?
            } else {
                known_name(vm, name)
            });
        }
        if !steps.iter().zip(keys).all(|(step, key)| step.same(key)) {
            this.get(vm).steps().set(vm, vm.new_tuple(&steps)?);
        }
        Ok(this)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Getter<'h>>, obj: &Obj<'h>) -> Res<'h> {
        Getter::gather(
            vm,
            this,
            #[inline(always)]
            |vm, step| match step.cast() {
                Some(name) => vm.get_attr(obj, name),
                None => follow_path(vm, obj, step),
            },
        )
    }
}

#[natives(CALLER)]
impl<'h> MethodCaller<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let Some((name, positional)) = args.positional().split_first() else {
            return Err(vm.type_error("methodcaller needs at least one argument, the method name"));
        };
        let name = name.view::<Str>(vm).ok_or_else(|| vm.type_error("method name must be a string"))?;
        let this = vm.instantiate::<Self>(cls, 0)?;
        this.get(vm).name().set(vm, known_name(vm, name));
        this.get(vm).args().set(vm, vm.new_tuple(positional)?);
        if args.has_keywords() {
            this.get(vm).keywords().set(vm, args.keyword_dict(vm)?);
        }
        Ok(this)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, obj: &Obj<'h>) -> Res<'h> {
        let view = this.get(vm);
        let (name, args) = (view.name().expect::<Str>(), view.args().expect::<Tuple>());
        if let Some(name) = vm.interned(name).filter(|_| args.len() <= 1 && view.keywords().filled().is_none()) {
            let argument = args.items().get(0).map(|argument| argument.root(vm));
            return match vm.get_method(obj, name)? {
                (method, true) if argument.is_none() => Callback::new(vm, &method).call(vm, obj),
                (method, true) => vm.call_on(&method, obj, argument.as_deref().as_slice()),
                (method, false) => vm.call(&method, argument.as_deref().as_slice()),
            };
        }
        let (args, keywords) = (args.root(vm), view.keywords().view::<Dict>().map(|keywords| keywords.root(vm)));
        let method = vm.get_attr(obj, &name.root(vm))?;
        match keywords {
            Some(keywords) => vm.call_unpacked(&method, &args, Some(&keywords)),
            None => call_spread(vm, &method, &args, &[]),
        }
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let (view, start) = (this.get(vm), vm.type_name(this) + "(");
        let positional = view.args().expect::<Tuple>().items().iter().map(|value| (", ".into(), value.root(vm)));
        let keywords = view.keywords().view::<Dict>().into_iter().flat_map(Dict::iter);
        let keywords = keywords.filter_map(|it| Some((format!(", {}=", it.key.view::<Str>()?), it.value.root(vm))));
        let parts: Vec<_> =
            [(start.clone(), view.name().root(vm))].into_iter().chain(positional).chain(keywords).collect();
        repr_once(vm, this, &(start + "...)"), |vm| {
            let mut text = Wtf8Buf::new();
            for (prefix, value) in parts {
                text.push_str(&prefix);
                push_repr(vm, &mut text, &value)?;
            }
            text.push_str(")");
            Ok(text)
        })
    }

    /// Keywords can only be pickled as part of the callable.
    fn __reduce__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let (class, view) = (vm.class_of(this), this.get(vm));
        let Some(keywords) = view.keywords().view::<Dict>().map(|keywords| keywords.root(vm)) else {
            let all: Vec<_> =
                [view.name().get()].into_iter().chain(view.args().expect::<Tuple>().items().iter()).collect();
            return (class, vm.new_tuple(all)).into_obj(vm);
        };
        let leading = (class, view.name()).into_obj(vm)?;
        let partial = vm.import("functools").and_then(|module| vm.get_attr(&module, vm.name("partial")))?;
        (vm.call_unpacked(&partial, &leading, Some(&keywords))?, this.get(vm).args()).into_obj(vm)
    }

    #[getter]
    fn __text_signature__(&self, _vm: &Vm<'h>) -> &'static str {
        "(obj, /)"
    }
}
