//! The code that `re`'s compiler emits, and the units that its operations take.

use rustpython_sre_engine::SreOpcode as Op;
use rustpython_sre_engine::string::{lower_ascii, lower_unicode, upper_unicode};
use rustpython_unicode::classify;

/// Whether `unit` is in a category. An odd category is the opposite of the one before it.
pub fn in_category(category: usize, unit: u32) -> bool {
    let c = char::from_u32(unit).unwrap_or_default();
    let holds = match category / 2 {
        0 => c.is_ascii_digit(),
        1 => matches!(c, ' ' | '\t'..='\r'),
        3 => c == '\n',
        5 => classify::is_decimal(c),
        6 => classify::is_space(c),
        7 if !c.is_ascii() => classify::is_alnum(c),
        8 => matches!(c, '\n'..='\r' | '\x1C'..='\x1E' | '\u{85}' | '\u{2028}' | '\u{2029}'),
        _ => c.is_ascii_alphanumeric() || c == '_',
    };
    holds != (category % 2 == 1)
}

/// The only locale is C's.
fn upper_ascii(unit: u32) -> u32 {
    u8::try_from(unit).map_or(unit, |byte| byte.to_ascii_uppercase().into())
}

/// Words past the end read as `FAILURE`, so code of any shape is safe to run.
pub struct Code {
    pub words: Vec<u32>,
}

impl Code {
    #[inline(always)]
    pub fn word(&self, at: usize) -> usize {
        self.words.get(at).map_or(0, |&word| word as usize)
    }

    #[inline(always)]
    pub fn op(&self, at: usize) -> Op {
        Op::try_from(self.word(at) as u32).unwrap_or(Op::FAILURE)
    }

    /// Where the distance that is stored at `at` leads.
    #[inline(always)]
    pub fn target(&self, at: usize) -> usize {
        at + self.word(at)
    }

    /// What follows the operation at `at`, if that consumes exactly one unit.
    #[inline]
    pub fn after_single(&self, at: usize) -> Option<usize> {
        match self.op(at) {
            Op::ANY | Op::ANY_ALL => Some(at + 1),
            Op::LITERAL | Op::LITERAL_IGNORE | Op::LITERAL_LOC_IGNORE | Op::LITERAL_UNI_IGNORE => Some(at + 2),
            Op::NOT_LITERAL | Op::NOT_LITERAL_IGNORE | Op::NOT_LITERAL_LOC_IGNORE | Op::NOT_LITERAL_UNI_IGNORE => {
                Some(at + 2)
            }
            Op::IN | Op::IN_IGNORE | Op::IN_LOC_IGNORE | Op::IN_UNI_IGNORE => Some(self.target(at + 1)),
            _ => None,
        }
    }

    /// Whether the operation at `at`, which consumes one unit, takes this one.
    pub fn accepts(&self, at: usize, unit: u32) -> bool {
        let (literal, in_set) = (self.word(at + 1) as u32, |unit| self.in_set(at + 2, unit));
        match self.op(at) {
            Op::ANY => unit != 0x0A,
            Op::ANY_ALL => true,
            Op::LITERAL => unit == literal,
            Op::NOT_LITERAL => unit != literal,
            Op::LITERAL_IGNORE | Op::LITERAL_LOC_IGNORE => lower_ascii(unit) == lower_ascii(literal),
            Op::NOT_LITERAL_IGNORE | Op::NOT_LITERAL_LOC_IGNORE => lower_ascii(unit) != lower_ascii(literal),
            Op::LITERAL_UNI_IGNORE => lower_unicode(unit) == literal,
            Op::NOT_LITERAL_UNI_IGNORE => lower_unicode(unit) != literal,
            Op::IN => in_set(unit),
            Op::IN_IGNORE => in_set(lower_ascii(unit)),
            Op::IN_LOC_IGNORE => in_set(lower_ascii(unit)) || in_set(upper_ascii(unit)),
            Op::IN_UNI_IGNORE => in_set(lower_unicode(unit)),
            _ => false,
        }
    }

    fn in_set(&self, mut at: usize, unit: u32) -> bool {
        let (code, mut is_wanted) = (unit as usize, true);
        let has_bit = |bitmap: usize, bit: usize| self.word(bitmap + bit / 32) >> (bit % 32) & 1 != 0;
        loop {
            let (first, range) = (self.word(at + 1), self.word(at + 1)..=self.word(at + 2));
            let (holds, length) = match self.op(at) {
                Op::NEGATE => {
                    is_wanted = !is_wanted;
                    (false, 1)
                }
                Op::LITERAL => (code == first, 2),
                Op::CATEGORY => (in_category(first, unit), 2),
                Op::RANGE => (range.contains(&code), 3),
                Op::RANGE_UNI_IGNORE => (range.contains(&code) || range.contains(&(upper_unicode(unit) as usize)), 3),
                Op::CHARSET => (code < 0x100 && has_bit(at + 1, code), 9),
                // A byte for each 256 code points says which of the bitmaps after those is theirs.
                Op::BIGCHARSET => {
                    let bitmap = (self.word(at + 2 + code / 1024) as u32).to_ne_bytes()[code / 256 % 4];
                    (code < 0x1_0000 && has_bit(at + 66 + usize::from(bitmap) * 8, code % 256), 66 + first * 8)
                }
                _ => return !is_wanted,
            };
            if holds {
                return is_wanted;
            }
            at += length;
        }
    }

    /// Whether the operation at `at`, which consumes one unit, plainly takes only ASCII.
    pub fn is_only_ascii(&self, at: usize) -> bool {
        let mut member = match self.op(at) {
            Op::IN => at + 2,
            op => return op == Op::LITERAL && self.word(at + 1) < 0x80,
        };
        loop {
            member += match self.op(member) {
                Op::LITERAL if self.word(member + 1) < 0x80 => 2,
                Op::RANGE if self.word(member + 2) < 0x80 => 3,
                Op::CHARSET if (5..9).all(|word| self.word(member + word) == 0) => 9,
                op => return op == Op::FAILURE,
            };
        }
    }
}
