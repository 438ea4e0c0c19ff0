//! Identities that move with their objects.

use tenure_gc::Object;

/// The low bits of an object's state are MMTk's forwarding bits. The rest is a serial number, or zero.
const SHIFT: u32 = 2;
const LAST_SERIAL: u32 = u32::MAX >> SHIFT;

/// Hands out serial numbers. When they run out it starts again, and skips those in use.
#[derive(Default)]
pub(crate) struct Identities {
    last: u32,
    /// The numbers above `last` that were in use when it started again, the highest first.
    taken: Vec<u32>,
}

impl Identities {
    /// The identity of `object`, far below the addresses that immortals go by. `walk` visits every object.
    #[inline]
    pub(crate) fn of(&mut self, object: Object, walk: impl Fn(&mut dyn FnMut(Object))) -> usize {
        if object.state() >> SHIFT == 0 {
            let serial = self.next(|taken| {
                walk(&mut |object| taken.extend(Some(object.state() >> SHIFT).filter(|&serial| serial != 0)))
            });
            object.set_state(object.state() | serial << SHIFT);
        }
        (object.state() >> SHIFT) as usize * 8
    }

    fn next(&mut self, list_taken: impl Fn(&mut Vec<u32>)) -> u32 {
        loop {
            if self.last == LAST_SERIAL {
                self.last = 0;
                list_taken(&mut self.taken);
                self.taken.sort_unstable_by(|a, b| b.cmp(a));
            }
            self.last += 1;
            if self.taken.pop_if(|taken| *taken == self.last).is_none() {
                return self.last;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Identities, LAST_SERIAL};

    #[test]
    fn numbers_in_use_are_skipped_the_second_time_round() {
        let mut identities = Identities { last: LAST_SERIAL - 1, taken: Vec::new() };
        let serials = [(); 4].map(|()| identities.next(|taken| taken.extend([4, LAST_SERIAL, 1, 2])));
        assert_eq!(serials, [LAST_SERIAL, 3, 5, 6]);
    }
}
