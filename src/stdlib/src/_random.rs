//! `_random`: the Mersenne Twister, seeded as in CPython so that a seed gives the same numbers.

use std::cell::{RefCell, RefMut};
use std::hash::{BuildHasher, RandomState};

use num_bigint::{BigInt, BigUint};
use rand_mt::Mt;
use tenure_gc::External;

use tenure_runtime::builtins::int::big;
use tenure_runtime::object::{Module, is_int};
use tenure_runtime::prelude::*;

pub static RANDOM: TypeSpec =
    TypeSpec::new::<Random>("_random.Random").doc("A generator of random numbers.").subclassable().defs(&[&METHODS]);

pub static MODULE: NativeModule = NativeModule::new("_random", initialize).types(&[&RANDOM]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_types(vm, &[&RANDOM])
}

const WORDS: usize = 624;
/// The steps from a word of state to a word of output: a shift to the left, and a mask.
const TEMPERING: [(i32, u32); 4] = [(-11, !0), (7, 0x9D2C_5680), (15, 0xEFC6_0000), (-18, !0)];

fn mixed(word: u32, (shift, mask): (i32, u32)) -> u32 {
    mask & if shift < 0 { word >> -shift } else { word << shift }
}

/// `Mt` hides its state, but a block of its output is the same state, tempered.
struct Stream {
    twister: Mt,
    block: [u32; WORDS],
    used: usize,
}

impl Stream {
    fn new(key: Vec<u32>) -> Self {
        let mut twister = Mt::new_with_key(if key.is_empty() { vec![0] } else { key });
        Self { block: std::array::from_fn(|_| twister.next_u32()), twister, used: 0 }
    }

    fn unpredictable() -> Self {
        Self::new((0..8).map(|n| RandomState::new().hash_one(n) as u32).collect())
    }

    #[inline]
    fn next(&mut self) -> u32 {
        if self.used == WORDS {
            self.block.fill_with(|| self.twister.next_u32());
            self.used = 0;
        }
        self.used += 1;
        self.block[self.used - 1]
    }
}

layout! {
    /// A `_random.Random`. Seeding is slow, so it has no stream until it is seeded or used.
    pub struct Random<'h> { plain: { stream: External<RefCell<Option<Stream>>> } }
}

impl Random<'_> {
    #[inline]
    fn place(&self) -> RefMut<'_, Option<Stream>> {
        self.stream.get().expect("`__new__` attaches it").borrow_mut()
    }

    #[inline]
    fn stream(&self) -> RefMut<'_, Stream> {
        #[cold]
        fn seed(place: &mut Option<Stream>) -> &mut Stream {
            place.insert(Stream::unpredictable())
        }
        RefMut::map(self.place(), |place| if let Some(stream) = place { stream } else { seed(place) })
    }
}

#[natives(METHODS)]
impl<'h> Random<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let random = vm.instantiate::<Self>(cls, 0)?;
        vm.attach(random.get(vm), &random.get(vm).stream, None.into(), size_of::<Stream>());
        Ok(random)
    }

    #[slot]
    fn __init__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, seed: Nullable<&Obj<'h>>) -> Res<'h, ()> {
        Self::seed(vm, this, seed)
    }

    fn seed(vm: &mut Vm<'h>, this: &Obj<'h, Self>, n: Nullable<&Obj<'h>>) -> Res<'h, ()> {
        let stream = match n.0 {
            None => Stream::unpredictable(),
            Some(n) if is_int(n) => Stream::new(big(vm, n).magnitude().to_u32_digits()),
            Some(other) => Stream::new(BigUint::from(vm.hash(other)? as u64).to_u32_digits()),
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
        let undo = |word: u32, &step| (0..5).fold(word, |guess, _| word ^ mixed(guess, step));
        let stream = self.stream();
        let words = stream.block.iter().map(|&word| TEMPERING.iter().rfold(word, undo)).chain([stream.used as u32]);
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
        let block =
            std::array::from_fn(|at| TEMPERING.iter().fold(words[at] as u32, |word, &step| word ^ mixed(word, step)));
        *this.get(vm).stream() = Stream { twister: block.into(), block, used };
        Ok(())
    }
}
