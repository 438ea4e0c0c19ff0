//! What a match of a pattern can start with. Most attempts fail on their first character, and
//! this finds that out without entering the engine.

use rustpython_sre_engine::{Request, SreOpcode as Op, State};

/// The analysis gives up after so many operations, and at this depth of alternatives.
const FUEL: u32 = 20_000;
const MAX_DEPTH: u32 = 32;

/// The ASCII characters that a match can start with. Any other may too.
#[derive(Clone, Copy)]
pub struct Opening(u128);

impl Opening {
    /// `None` if a match may be empty, or the pattern is too involved to tell.
    pub fn of(code: &[u32]) -> Option<Self> {
        Analysis { code, fuel: FUEL }.starts(0, 0).map(Self)
    }

    #[inline]
    pub fn admits(self, byte: u8) -> bool {
        !byte.is_ascii() || self.0 >> byte & 1 != 0
    }
}

struct Analysis<'a> {
    code: &'a [u32],
    fuel: u32,
}

impl Analysis<'_> {
    fn word(&self, at: usize) -> Option<usize> {
        self.code.get(at).map(|&word| word as usize)
    }

    /// Where the jump that is stored at `at` leads.
    fn target(&self, at: usize) -> Option<usize> {
        Some(at + self.word(at)?)
    }

    /// The characters that the code from `at` on can consume first.
    fn starts(&mut self, mut at: usize, depth: u32) -> Option<u128> {
        let mut set = 0;
        loop {
            self.fuel = self.fuel.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
            let op = Op::try_from(*self.code.get(at)?).ok()?;
            at = match op {
                // Assertions consume nothing, and can only rule matches out.
                Op::INFO | Op::JUMP | Op::ASSERT | Op::ASSERT_NOT => self.target(at + 1)?,
                Op::MARK | Op::AT | Op::ATOMIC_GROUP => at + 2,
                Op::FAILURE => return Some(set),
                Op::LITERAL => return Some(set | 1_u128.checked_shl(*self.code.get(at + 1)?).unwrap_or(0)),
                Op::ANY | Op::ANY_ALL => return Some(u128::MAX),
                Op::NOT_LITERAL | Op::LITERAL_IGNORE | Op::LITERAL_UNI_IGNORE => {
                    return Some(set | self.accepted(at, at + 2)?);
                }
                Op::IN | Op::IN_IGNORE | Op::IN_UNI_IGNORE => {
                    return Some(set | self.accepted(at, self.target(at + 1)?)?);
                }
                Op::BRANCH => {
                    let mut link = at + 1;
                    while self.word(link)? != 0 {
                        set |= self.starts(link + 1, depth + 1)?;
                        link = self.target(link)?;
                    }
                    return Some(set);
                }
                Op::REPEAT_ONE
                | Op::MIN_REPEAT_ONE
                | Op::POSSESSIVE_REPEAT_ONE
                | Op::REPEAT
                | Op::POSSESSIVE_REPEAT => {
                    set |= self.starts(at + 4, depth + 1)?;
                    if self.word(at + 2)? > 0 {
                        return Some(set);
                    }
                    self.target(at + 1)? + usize::from(matches!(op, Op::REPEAT | Op::POSSESSIVE_REPEAT))
                }
                _ => return None,
            };
        }
    }

    /// The characters that one operation accepts, as the engine itself answers.
    fn accepted(&mut self, start: usize, end: usize) -> Option<u128> {
        self.fuel = self.fuel.checked_sub(128)?;
        let (code, mut state) = ([self.code.get(start..end)?, &[Op::SUCCESS as u32]].concat(), State::default());
        let accepts = |&byte: &u8| state.py_match(&Request::new(&[byte][..], 0, 1, &code, false));
        Some((0..128).filter(accepts).fold(0, |set, byte| set | 1 << byte))
    }
}
