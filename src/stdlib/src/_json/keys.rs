//! The keys of objects. Equal ones share a string, which is then hashed only once.

use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::FxHasher;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Array;
use tenure_runtime::prelude::*;

/// How many keys are remembered from one document to the next, and how long one may be.
const RECENT: usize = 512;
const LONGEST: usize = 48;

/// The cache that all decoders share.
pub struct Recent;

impl ModuleState for Recent {
    type Data<'h> = Option<Handle<'h, Array<'h>>>;
}

pub fn cache<'h>(vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Array<'h>>> {
    let cache = vm.state::<Recent>().clone().map_or_else(|| vm.new_array(RECENT), Ok)?;
    Ok(vm.state_mut::<Recent>().insert(cache).clone())
}

/// The keys of one document that were not in the cache.
#[derive(Default)]
pub struct Keys<'h>(HashTable<Handle<'h, Str<'h>>>);

impl<'h> Keys<'h> {
    /// Texts that collide in `cache` only miss, so its hash needs no secret.
    #[inline]
    pub fn get(&mut self, vm: &Vm<'h>, cache: Fields<'_, 'h>, text: &Wtf8) -> Res<'h, Handle<'h, Str<'h>>> {
        if text.len() > LONGEST {
            return self.share(vm, text);
        }
        let mut hasher = FxHasher::default();
        hasher.write(text.as_bytes());
        // Each text has two places. The later comer takes the first.
        let pair = cache.slice(hasher.finish() as usize % (RECENT / 2) * 2..).slice(..2);
        if let Some(known) = pair.iter().filter_map(Ref::view::<Str>).find(|key| key.as_bytes() == text.as_bytes()) {
            return Ok(known.root(vm));
        }
        let key = self.share(vm, text)?;
        pair.at(1).set(vm, pair.at(0).get());
        pair.at(0).set(vm, &key);
        Ok(key)
    }

    fn share(&mut self, vm: &Vm<'h>, text: &Wtf8) -> Res<'h, Handle<'h, Str<'h>>> {
        let key = vm.new_str(text)?;
        let hash = |key: &Handle<'h, Str<'h>>| u64::from(key.get(vm).hash()) * 0x1_0000_0001;
        let is_same = |other: &Handle<'h, Str<'h>>| other.get(vm).as_bytes() == text.as_bytes();
        Ok(self.0.entry(hash(&key), is_same, hash).or_insert_with(|| key.clone()).get().clone())
    }
}
