//! What a match of a pattern can start with. Most attempts fail on their first character, and
//! this finds that out without entering the engine.

use rustpython_sre_engine::{Request, SreOpcode as Op, State};

/// The analysis gives up after so many operations, and at this depth of alternatives.
const FUEL: u32 = 40_000;
const MAX_DEPTH: u32 = 32;
/// The most words that the variants of one pattern take together.
const MAX_WORDS: usize = 8192;

/// For each ASCII character, a variant of a pattern without the leading alternatives that cannot start with it.
pub struct Opening {
    /// The characters that a match can start with, as bits.
    starts: u128,
    /// Where in `variants` each character's code is; beyond the end for the pattern as it is.
    choices: [u8; 128],
    variants: Vec<Vec<u32>>,
}

impl Opening {
    /// `None` if a match may be empty, or the pattern is too involved to tell.
    pub fn of(code: &[u32]) -> Option<Self> {
        let mut opening =
            Self { starts: Analysis { code, fuel: FUEL }.starts(0, 0)?, choices: [u8::MAX; 128], variants: Vec::new() };
        let Some((branch, alternatives)) = (Analysis { code, fuel: FUEL }).leading_branch() else {
            return Some(opening);
        };
        let mut subsets = Vec::new();
        for (byte, choice) in opening.choices.iter_mut().enumerate() {
            let links: Vec<_> =
                alternatives.iter().filter(|(_, starts)| starts >> byte & 1 != 0).map(|&(link, _)| link).collect();
            if !links.is_empty() && !subsets.contains(&links) && (subsets.len() + 1) * code.len() <= MAX_WORDS {
                opening.variants.push(relinked(code, branch, &links));
                subsets.push(links.clone());
            }
            *choice = subsets.iter().position(|subset| *subset == links).map_or(u8::MAX, |index| index as u8);
        }
        Some(opening)
    }

    /// The code to run where the subject has `byte`; `None` if no match starts with that.
    #[inline]
    pub fn code_for<'a>(&'a self, byte: u8, whole: &'a [u32]) -> Option<&'a [u32]> {
        let Some(&choice) = self.choices.get(usize::from(byte)) else { return Some(whole) };
        (self.starts >> byte & 1 != 0).then(|| self.variants.get(usize::from(choice)).map_or(whole, Vec::as_slice))
    }
}

/// A copy of `code` in which the branch at `branch` has only the alternatives at `links`.
///
/// Each alternative starts with the distance to the next, and a zero ends the chain.
fn relinked(code: &[u32], branch: usize, links: &[usize]) -> Vec<u32> {
    let mut code = code.to_vec();
    let mut end = links[0];
    while code[end] != 0 {
        end += code[end] as usize;
    }
    links.iter().zip(links[1..].iter().chain([&end])).for_each(|(&link, &next)| code[link] = (next - link) as u32);
    // The word before the first link that is left is dead, so the branch can move there.
    code[links[0] - 1] = Op::BRANCH as u32;
    let entry = if links.len() == 1 { links[0] + 1 } else { links[0] - 1 };
    if entry != branch {
        code[branch..branch + 2].copy_from_slice(&[Op::JUMP as u32, (entry - branch - 1) as u32]);
    }
    code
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

    /// Where each alternative of the branch at `branch` is, and what it can start with.
    fn alternatives(&mut self, branch: usize, depth: u32) -> Option<Vec<(usize, u128)>> {
        let (mut link, mut alternatives) = (branch + 1, Vec::new());
        while self.word(link)? != 0 {
            alternatives.push((link, self.starts(link + 1, depth)?));
            link = self.target(link)?;
        }
        Some(alternatives)
    }

    /// The branch that every match passes before it consumes anything, with its alternatives.
    fn leading_branch(&mut self) -> Option<(usize, Vec<(usize, u128)>)> {
        let mut at = 0;
        loop {
            at = match Op::try_from(*self.code.get(at)?).ok()? {
                Op::INFO | Op::ASSERT | Op::ASSERT_NOT => self.target(at + 1)?,
                Op::MARK | Op::AT => at + 2,
                Op::BRANCH => return Some((at, self.alternatives(at, 0)?)),
                _ => return None,
            };
        }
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
                    return Some(
                        self.alternatives(at, depth + 1)?.into_iter().fold(set, |set, (_, starts)| set | starts),
                    );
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
