//! MT19937, as Matsumoto and Nishimura describe it.
//!
//! `getstate` and `setstate` show its words, which the crates for it hide. They also read no more than 624 words of a key.

pub const WORDS: usize = 624;
/// How far ahead the word is that each new one is mixed with.
const REACH: usize = 397;

/// The state that a key is mixed into.
const UNKEYED: [u32; WORDS] = {
    let (mut words, mut at) = ([19_650_218_u32; WORDS], 1);
    while at < WORDS {
        words[at] = scramble(words[at - 1], 1_812_433_253).wrapping_add(at as u32);
        at += 1;
    }
    words
};

#[inline(always)]
const fn scramble(word: u32, factor: u32) -> u32 {
    (word ^ word >> 30).wrapping_mul(factor)
}

pub struct Twister {
    pub words: [u32; WORDS],
    /// How many of them have been given out.
    pub used: usize,
}

impl Twister {
    /// An empty `key` counts as a zero.
    pub fn new(key: &[u32]) -> Self {
        let (mut words, key) = (UNKEYED, if key.is_empty() { &[0] } else { key });
        // Both passes go round all the words but the first, and carry the last result to the next.
        let (mut last, mut at) = (words[0], 0);
        let mut stir = |factor, addend: &dyn Fn(usize) -> u32| {
            at = if at + 1 < WORDS { at + 1 } else { 1 };
            last = (words[at] ^ scramble(last, factor)).wrapping_add(addend(at));
            words[at] = last;
        };
        for (place, word) in key.iter().enumerate().cycle().take(key.len().max(WORDS)) {
            stir(1_664_525, &|_| word.wrapping_add(place as u32));
        }
        for _ in 1..WORDS {
            stir(1_566_083_941, &|at| (at as u32).wrapping_neg());
        }
        words[0] = 1 << 31;
        Self { words, used: WORDS }
    }

    #[inline(always)]
    pub fn next(&mut self) -> u32 {
        if self.used >= WORDS {
            self.twist();
            self.used = 0;
        }
        let mut word = self.words[self.used];
        self.used += 1;
        word ^= word >> 11;
        word ^= word << 7 & 0x9D2C_5680;
        word ^= word << 15 & 0xEFC6_0000;
        word ^ word >> 18
    }

    /// Replaces every word. The stretches keep the indices free of remainders, so that several are done at once.
    #[inline(never)]
    fn twist(&mut self) {
        let words = &mut self.words;
        let mut replace = |at: usize, next: usize, far: usize| {
            let joined = words[at] & 1 << 31 | words[next] & u32::MAX >> 1;
            words[at] = words[far] ^ joined >> 1 ^ (joined & 1).wrapping_neg() & 0x9908_B0DF;
        };
        (0..WORDS - REACH).for_each(|at| replace(at, at + 1, at + REACH));
        (WORDS - REACH..WORDS - 1).for_each(|at| replace(at, at + 1, at + REACH - WORDS));
        replace(WORDS - 1, 0, REACH - 1);
    }
}
