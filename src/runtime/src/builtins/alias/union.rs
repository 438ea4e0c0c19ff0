//! `typing.Union`, which `int | str` makes.

use std::cell::Cell;

use smallvec::SmallVec;

use super::{GenericAlias, cached_parameters, push_types, substitute};
use crate::builtins::tuple::sequence::comparisons;
use crate::object::hash::TupleHasher;
use crate::prelude::*;

pub const UNION: TypeSpec = TypeSpec::new::<Union>("typing.Union")
    .doc("A choice of types, such as int | str.")
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS, &EQUALITY, &OPERATORS]);

layout! {
    /// Two or more `args`, none of them a union. `unhashable` counts those that had no hash when it was made.
    pub struct Union<'h> {
        kind: Builtin::Union as u8,
        plain: { unhashable: Cell<usize> },
        refs: { args, parameters },
    }
}

/// Distinct members, each with its hash if it has one. Only those whose hashes agree are compared.
#[derive(Default)]
struct Members<'h>(SmallVec<[(Handle<'h>, Option<i64>); 4]>);

impl<'h> Members<'h> {
    fn hash_of(vm: &mut Vm<'h>, member: &Obj<'h>) -> Option<i64> {
        if vm.is_exact(member, Builtin::Type) { Some(vm.identity_hash(member)) } else { vm.hash(member).ok() }
    }

    fn contains(&self, vm: &mut Vm<'h>, member: &Obj<'h>, hash: Option<i64>) -> Res<'h, bool> {
        for (known, _) in self.0.iter().filter(|known| known.1 == hash) {
            if vm.equals(known, member)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn insert(&mut self, vm: &mut Vm<'h>, member: Handle<'h>) -> Res<'h, ()> {
        let hash = Self::hash_of(vm, &member);
        if !self.contains(vm, &member, hash)? {
            self.0.push((member, hash));
        }
        Ok(())
    }

    /// Adds `arg`, or the members of it. It must pass for a type.
    fn add(&mut self, vm: &mut Vm<'h>, arg: &Obj<'h>) -> Res<'h, ()> {
        if let Some(union) = arg.view::<Union>(vm) {
            return vm.for_each(&union.args().root(vm), |vm, member| self.insert(vm, member));
        }
        let member = if arg.is_none() {
            vm.root(vm.class(Builtin::NoneType))
        } else if is_type(vm, arg) {
            arg.own(vm)
        } else {
            let complaint = vm.name("Union[arg, ...]: each arg must be a type.");
            vm.call_library("typing", "_type_check", &[arg, complaint])?
        };
        self.insert(vm, member)
    }

    fn of(vm: &mut Vm<'h>, args: &Obj<'h>) -> Res<'h, Self> {
        let mut members = Self::default();
        vm.for_each(args, |vm, arg| members.add(vm, &arg)).map(|()| members)
    }

    fn into_union(self, vm: &Vm<'h>) -> Res<'h> {
        match &*self.0 {
            [] => Err(vm.type_error("Cannot take a Union of no types.")),
            [(only, _)] => Ok(only.clone()),
            members => {
                let union = vm.alloc::<Union>(0)?;
                union.get(vm).args().set(vm, vm.new_tuple(members.iter().map(|(member, _)| member))?);
                union.get(vm).unhashable.set(members.iter().filter(|(_, hash)| hash.is_none()).count());
                Ok(union.erase())
            }
        }
    }
}

/// Whether `value` is plainly a type, with no need to ask `typing`.
fn is_type<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> bool {
    let is_type_alias = |class: &Type<'h>| {
        class.name().expect::<Str>().as_bytes() == b"TypeAliasType" && class.full_name(vm) == "typing.TypeAliasType"
    };
    value.is_none() || value.is::<Type>() || value.is::<GenericAlias>() || is_type_alias(vm.type_of(value))
}

/// `a | b`, for types.
pub fn union_of<'h>(vm: &mut Vm<'h>, a: &Obj<'h>, b: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
    if !(a.is::<Union>() || b.is::<Union>() || is_type(vm, a) && is_type(vm, b)) {
        return Ok(Answer(None));
    }
    let mut members = Members::default();
    members.add(vm, a)?;
    members.add(vm, b)?;
    members.into_union(vm).map(|union| Answer(Some(union)))
}

struct Operators;

#[natives(OPERATORS)]
impl<'h> Operators {
    #[slot]
    fn __or__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union_of(vm, this, other)
    }

    #[slot]
    fn __ror__(vm: &mut Vm<'h>, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<Handle<'h>>> {
        union_of(vm, other, this)
    }
}

fn equality<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
    let Some((a, b)) = this.view::<Union>(vm).zip(other.view::<Union>(vm)) else { return Ok(Answer(None)) };
    let (is_alike, a, b) = (a.unhashable.get() == b.unhashable.get(), a.args().root(vm), b.args().root(vm));
    let mut is_equal = is_alike && vm.len(&a)? == vm.len(&b)?;
    if is_equal {
        let mut members = Members::default();
        vm.for_each(&a, |vm, member| members.insert(vm, member))?;
        vm.for_each(&b, |vm, member| {
            let hash = Members::hash_of(vm, &member);
            is_equal = is_equal && members.contains(vm, &member, hash)?;
            Ok(())
        })?;
    }
    Ok(Answer(Some(is_equal == (op == Comparison::Eq))))
}

comparisons!(EQUALITY, Equality, equality, __eq__ Eq __ne__ Ne);

#[natives(METHODS)]
impl<'h> Union<'h> {
    /// The union of the arguments.
    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, _cls: &Obj<'h>, args: &Obj<'h>) -> Res<'h> {
        let args = if vm.is_exact(args, Builtin::Tuple) { args.own(vm) } else { (args,).into_obj(vm)? };
        Members::of(vm, &args)?.into_union(vm)
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h>, item: &Obj<'h>) -> Res<'h> {
        let args = substitute(vm, this, item)?;
        Members::of(vm, &args)?.into_union(vm)
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Wtf8Buf> {
        let mut text = Wtf8Buf::new();
        push_types(vm, &mut text, &this.get(vm).args().root(vm), " | ").map(|()| text)
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        let mut sum = 0_i64;
        vm.for_each(&this.get(vm).args().root(vm), |vm, member| {
            let mut hasher = TupleHasher::default();
            hasher.add(vm.hash(&member)?);
            sum = sum.wrapping_add(hasher.finish());
            Ok(())
        })?;
        match this.get(vm).unhashable.get() {
            0 => Ok(sum >> 1),
            count => Err(vm.type_error(format!("union contains {count} unhashable elements"))),
        }
    }

    fn __mro_entries__(vm: &mut Vm<'h>, this: &Obj<'h>, _bases: &Obj<'h>) -> Res<'h> {
        let text = vm.repr_string(this)?;
        Err(vm.type_error(format!("Cannot subclass {text}")))
    }

    #[getter]
    fn __args__(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.args()
    }

    /// The type variables in the members.
    #[getter]
    fn __parameters__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        cached_parameters(vm, this, |union| [union.args(), union.parameters()])
    }

    #[getter]
    fn __origin__(&self, vm: &Vm<'h>) -> Handle<'h, Type<'h>> {
        vm.class_of(self)
    }

    #[getter]
    fn __name__(&self, _vm: &Vm<'h>) -> &'static str {
        "Union"
    }

    #[getter]
    fn __qualname__(&self, vm: &Vm<'h>) -> &'static str {
        self.__name__(vm)
    }

    #[getter]
    fn __module__(&self, _vm: &Vm<'h>) -> &'static str {
        "typing"
    }
}
