//! The hash of text and bytes: SipHash-1-3, under a key that nobody outside the process can predict.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use siphasher::sip::SipHasher13;

static IGNORES_SEED: AtomicBool = AtomicBool::new(false);
static HASHER: LazyLock<SipHasher13> = LazyLock::new(|| SipHasher13::new_with_key(&key()));

/// Zero for no bytes, and never otherwise. It is the low half of CPython's, for bytes and ASCII under one seed.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    if bytes.is_empty() { 0 } else { (HASHER.hash(bytes) as u32).max(1) }
}

/// Has the key be random whatever the environment says. Call it before anything is hashed.
pub fn ignore_hash_seed() {
    IGNORES_SEED.store(true, Relaxed);
}

/// The number that `PYTHONHASHSEED` gives, or `None` for a random key.
pub fn hash_seed() -> Result<Option<u32>, &'static str> {
    const COMPLAINT: &str = "PYTHONHASHSEED must be \"random\" or an integer in range [0; 4294967295]";
    match std::env::var_os("PYTHONHASHSEED")
        .filter(|_| !IGNORES_SEED.load(Relaxed))
        .unwrap_or_default()
        .to_string_lossy()
        .as_ref()
    {
        "" | "random" => Ok(None),
        text => {
            text.trim_ascii_start().parse::<i64>().ok().and_then(|seed| seed.try_into().ok()).map(Some).ok_or(COMPLAINT)
        }
    }
}

fn key() -> [u8; 16] {
    match hash_seed() {
        Ok(Some(0)) => [0; 16],
        // The linear congruential generator that CPython stretches its seed with.
        Ok(Some(mut state)) => std::array::from_fn(|_| {
            state = state.wrapping_mul(214_013).wrapping_add(2_531_011);
            (state >> 16) as u8
        }),
        _ => {
            let random = std::hash::RandomState::new();
            let half = |half: u8| u128::from(std::hash::BuildHasher::hash_one(&random, half));
            (half(0) << 64 | half(1)).to_le_bytes()
        }
    }
}
