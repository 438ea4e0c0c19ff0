//! `_operator`. What it leaves out, the library's `operator` has in Python.

use tenure_compile::UnaryOp;

use tenure_runtime::builtins::tuple::sequence::{items_of, join_reprs};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static ITEM_GETTER: TypeSpec = TypeSpec::new::<Getter>("operator.itemgetter")
    .doc("A function that gets one item of its argument, or a tuple of several.")
    .defs(&[&GETTER]);
pub static ATTRIBUTE_GETTER: TypeSpec = TypeSpec::new::<Getter>("operator.attrgetter")
    .doc("A function that gets one attribute of its argument, or a tuple of several.")
    .defs(&[&GETTER]);

layout! {
    /// `paths` is absent from an `itemgetter`. Otherwise it has a list of the dotted parts of each key, or
    /// the key itself if it has no dots.
    pub struct Getter<'h> { refs: { keys, paths } }
}

pub static MODULE: NativeModule = NativeModule::new("_operator", initialize).types(&[&ITEM_GETTER, &ATTRIBUTE_GETTER]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let module = module.get(vm);
    module.add_types(vm, &[&ITEM_GETTER, &ATTRIBUTE_GETTER])?;
    [OPERATORS, FUNCTIONS].into_iter().try_for_each(|functions| module.add_functions(vm, functions))
}

impl<'h> Getter<'h> {
    #[inline(never)]
    fn fetch(vm: &mut Vm<'h>, this: &Obj<'h, Self>, index: usize, object: &Obj<'h>) -> Res<'h> {
        let Some(paths) = this.get(vm).paths().view::<Tuple>() else {
            let key = this.get(vm).keys().expect::<Tuple>().items().at(index).root(vm);
            let known = key.as_int().and_then(|at| vm.exact_items(object)?.get(at as usize)).map(|item| item.root(vm));
            return known.map_or_else(|| vm.get_item(object, &key), Ok);
        };
        if let Some(name) = paths.items().at(index).view::<Str>() {
            return vm.get_attr(object, &name.root(vm));
        }
        let (path, mut value, mut depth) = (paths.items().at(index).root(vm), object.own(vm), 0);
        while let Some(name) = items_of(vm, &path).get(depth).and_then(Ref::view::<Str>).map(|name| name.root(vm)) {
            (value, depth) = (vm.get_attr(&value, &name)?, depth + 1);
        }
        Ok(value)
    }

    #[inline(never)]
    fn fetch_all(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: usize, object: &Obj<'h>) -> Res<'h> {
        let values = (0..count).map(|index| Self::fetch(vm, this, index, object)).collect::<Res<'h, Vec<_>>>()?;
        vm.new_tuple(values).map(Handle::erase)
    }
}

#[natives(GETTER)]
impl<'h> Getter<'h> {
    #[slot]
    fn __new__(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, keys: &[Obj<'h>]) -> Res<'h, Handle<'h, Self>> {
        let (this, class) = (vm.instantiate::<Self>(cls, 0)?, cls.get(vm).nearest_native());
        if keys.is_empty() {
            return Err(vm.type_error(format!("{} expected 1 argument, got 0", class.spec().short_name())));
        }
        this.get(vm).keys().set(vm, vm.new_tuple(keys)?);
        if class == &ATTRIBUTE_GETTER {
            let split = |key: &Obj<'h>| match key.view::<Str>(vm) {
                Some(name) if vm.is_exact(key, Builtin::Str) && !name.as_bytes().contains(&b'.') => Ok(key.own(vm)),
                Some(_) => vm.call_method(key, "split", &[vm.name(".")]),
                None => Err(vm.type_error("attribute name must be a string")),
            };
            let paths = keys.iter().map(split).collect::<Res<'h, Vec<_>>>()?;
            this.get(vm).paths().set(vm, vm.new_tuple(paths)?);
        }
        Ok(this)
    }

    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, obj: &Obj<'h>) -> Res<'h> {
        let keys = this.get(vm).keys().expect::<Tuple>().items();
        if keys.len() > 1 {
            return Self::fetch_all(vm, this, keys.len(), obj);
        }
        // The keys of an `attrgetter` are strings.
        let known =
            keys.get(0).and_then(|key| vm.exact_items(obj)?.get(key.as_int()? as usize)).map(|item| item.root(vm));
        known.map_or_else(|| Self::fetch(vm, this, 0, obj), Ok)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        join_reprs(vm, &this.get(vm).keys().root(vm), [&(vm.type_name(this) + "("), ")"])
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        (vm.class_of(self), self.keys()).into_obj(vm)
    }
}

macro_rules! operators {
    (
        arithmetic: $($plain:ident $in_place:ident $op:ident,)*;
        comparisons: $($comparison:ident $relation:ident,)*;
        unary: $($unary:ident $unary_op:ident,)*
    ) => {
        struct Operators;

        #[natives(OPERATORS)]
        impl<'h> Operators {
            $(fn $plain(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
                vm.binary(BinaryOp::$op, a, b)
            }

            fn $in_place(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
                vm.in_place(BinaryOp::$op, a, b)
            })*

            $(fn $comparison(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
                vm.compare(Comparison::$relation, a, b)
            })*

            $(fn $unary(vm: &mut Vm<'h>, a: &Obj<'h>) -> Res<'h> {
                vm.unary(UnaryOp::$unary_op, a)
            })*
        }
    };
}

operators! {
    arithmetic: add iadd Add, sub isub Sub, mul imul Mul, matmul imatmul MatMul, truediv itruediv TrueDiv,
        floordiv ifloordiv FloorDiv, r#mod imod Mod, pow ipow Pow, lshift ilshift LShift, rshift irshift RShift,
        and_ iand And, or_ ior Or, xor ixor Xor,;
    comparisons: lt Lt, le Le, eq Eq, ne Ne, gt Gt, ge Ge,;
    unary: neg Neg, pos Pos, inv Invert, invert Invert,
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    fn truth(_vm: &Vm<'h>, a: bool) -> bool {
        a
    }

    fn not_(_vm: &Vm<'h>, a: bool) -> bool {
        !a
    }

    fn is_(_vm: &Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> bool {
        a.same(b)
    }

    fn is_not(_vm: &Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> bool {
        !a.same(b)
    }

    fn abs(vm: &mut Vm<'h>, a: &Obj<'h>) -> Res<'h> {
        vm.call_library("builtins", "abs", &[a])
    }

    /// The argument as a plain int, if it can stand for one without loss.
    fn index(vm: &mut Vm<'h>, a: &Obj<'h>) -> Res<'h> {
        vm.index(a).and_then(|index| tenure_runtime::builtins::int::plain(vm, &index))
    }

    fn contains(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, bool> {
        vm.contains(a, b)
    }

    fn getitem(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h> {
        vm.get_item(a, b)
    }

    fn setitem(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>, c: &Obj<'h>) -> Res<'h, ()> {
        vm.set_item(a, b, c)
    }

    fn delitem(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, ()> {
        vm.delete_item(a, b)
    }

    /// Whether two ASCII strings or buffers are equal, in a time that does not depend on where they differ.
    fn _compare_digest(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, bool> {
        let [a, b] = match a.view::<Str>(vm).zip(b.view::<Str>(vm)) {
            Some((a, b)) if a.is_ascii() && b.is_ascii() => [a, b].map(|text| text.as_bytes().to_vec()),
            Some(_) => return Err(vm.type_error("comparing strings with non-ASCII characters is not supported")),
            None => [vm.with_buffer(a, |_, bytes| bytes.to_vec())?, vm.with_buffer(b, |_, bytes| bytes.to_vec())?],
        };
        let difference = a.iter().zip(&b).fold(0, |difference, (a, b)| std::hint::black_box(difference | a ^ b));
        Ok(a.len() == b.len() && difference == 0)
    }
}
