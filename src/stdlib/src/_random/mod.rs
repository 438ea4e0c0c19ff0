//! `_random`: the Mersenne Twister, seeded as in CPython so that a seed gives the same numbers.

mod twister;

use std::cell::{RefCell, RefMut};
use std::hash::{BuildHasher, RandomState};

use num_bigint::{BigInt, BigUint};
use tenure_gc::External;

use self::twister::{Twister, WORDS};
use tenure_runtime::builtins::int::big;
use tenure_runtime::object::{Module, is_int};
use tenure_runtime::prelude::*;

pub static RANDOM: TypeSpec =
    TypeSpec::new::<Random>("_random.Random").doc("A generator of random numbers.").subclassable().defs(&[&METHODS]);

pub static MODULE: NativeModule = NativeModule::new("_random", initialize).types(&[&RANDOM]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_types(vm, &[&RANDOM])
}

fn unpredictable() -> Twister {
    Twister::new(&std::array::from_fn::<_, 8, _>(|n| RandomState::new().hash_one(n) as u32))
}

layout! {
    /// A `_random.Random`. Seeding is slow, so it has no stream until it is seeded or used.
    pub struct Random<'h> { plain: { stream: External<RefCell<Option<Twister>>> } }
}

impl Random<'_> {
    #[inline]
    fn place(&self) -> RefMut<'_, Option<Twister>> {
        self.stream.get().expect("`__new__` attaches it").borrow_mut()
    }

    #[inline]
    fn stream(&self) -> RefMut<'_, Twister> {
        #[cold]
        fn seed(place: &mut Option<Twister>) -> &mut Twister {
            place.insert(unpredictable())
        }
        RefMut::map(self.place(), |place| if let Some(stream) = place { stream } else { seed(place) })
    }
}

#[natives(METHODS)]
impl<'h> Random<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let random = vm.instantiate::<Self>(cls, 0)?;
        vm.attach(random.get(vm), &random.get(vm).stream, None.into(), size_of::<Twister>());
        Ok(random)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, seed: Nullable<&Obj<'h>>) -> Res<'h, ()> {
        Self::seed(vm, this, seed)
    }

    fn seed(vm: &mut Vm<'h>, this: &Obj<'h, Self>, n: Nullable<&Obj<'h>>) -> Res<'h, ()> {
        let stream = match n.0 {
            None => unpredictable(),
            Some(n) if is_int(n) => Twister::new(&big(vm, n).magnitude().to_u32_digits()),
            Some(other) => Twister::new(&BigUint::from(vm.hash(other)? as u64).to_u32_digits()),
        };
        *this.get(vm).place() = Some(stream);
        Ok(())
    }

    /// A float from zero up to one.
    fn random(&self, _vm: &Vm<'h>) -> f64 {
        let mut stream = self.stream();
        (u64::from(stream.next() >> 5) << 26 | u64::from(stream.next() >> 6)) as f64 / (1_u64 << 53) as f64
    }

    fn getrandbits(vm: &mut Vm<'h>, this: &Obj<'h, Self>, k: i64) -> Res<'h> {
        let count = usize::try_from(k).map_err(|_| vm.value_error("Cannot convert negative int"))?;
        vm.reserve(count / 8)?;
        let mut stream = this.get(vm).stream();
        let mut words = (0..count).step_by(32).map(|done| stream.next() >> 32_usize.saturating_sub(count - done));
        if count <= 32 {
            words.next().unwrap_or(0).into_obj(vm)
        } else {
            BigInt::from(BigUint::new(words.collect())).into_obj(vm)
        }
    }

    fn getstate(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        let stream = self.stream();
        let words = stream.words.into_iter().chain([stream.used as u32]);
        vm.new_tuple(words.map(|word| Ref::int(word.into())).collect::<Vec<_>>())
    }

    fn setstate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, state: &Obj<'h>) -> Res<'h, ()> {
        match state.view::<Tuple>(vm).map(Tuple::len) {
            None => return Err(vm.type_error("state vector must be a tuple")),
            Some(length) if length != WORDS + 1 => return Err(vm.value_error("state vector is the wrong size")),
            Some(_) => {}
        }
        let words = vm.collect(state)?.iter().map(|word| vm.to_i64(word)).collect::<Res<'h, Vec<_>>>()?;
        let used = usize::try_from(words[WORDS])
            .ok()
            .filter(|&used| used <= WORDS)
            .ok_or_else(|| vm.value_error("invalid state"))?;
        *this.get(vm).place() = Some(Twister { words: std::array::from_fn(|at| words[at] as u32), used });
        Ok(())
    }
}
