//! The keys of the dicts that were lately decoded. Data repeats its keys, so this spares most a string and a hash.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Array;
use tenure_runtime::prelude::*;

/// How many keys are remembered, and how long one may be.
const RECENT: usize = 512;
const LONGEST: usize = 48;

/// Names the array that all decoders share.
pub struct RecentKeys;

impl ModuleState for RecentKeys {
    type Data<'h> = Option<Handle<'h, Array<'h>>>;
}

pub fn cache<'h>(vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Array<'h>>> {
    let cache = vm.state::<RecentKeys>().clone().map_or_else(|| vm.new_array(RECENT), Ok)?;
    Ok(vm.state_mut::<RecentKeys>().insert(cache).clone())
}

/// The string that is stored as `bytes`, from the cache or else from `make`. Texts that collide only miss, so the
/// hash needs no secret.
#[inline(always)]
pub fn recall<'h>(
    vm: &Vm<'h>,
    cache: &Array<'h>,
    bytes: &[u8],
    make: impl FnOnce() -> Res<'h, Handle<'h, Str<'h>>>,
) -> Res<'h, Handle<'h, Str<'h>>> {
    if bytes.len() > LONGEST {
        return make();
    }
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    // Each text has two places. The later comer takes the first.
    let pair = cache.items().slice(hasher.finish() as usize % (RECENT / 2) * 2..).slice(..2);
    for place in 0..2 {
        if let Some(known) = pair.at(place).view::<Str>().filter(|key| key.as_bytes() == bytes) {
            return Ok(known.root(vm));
        }
    }
    let key = make()?;
    pair.at(1).set(vm, pair.at(0).get());
    pair.at(0).set(vm, &key);
    Ok(key)
}
