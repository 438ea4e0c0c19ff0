//! What an instruction remembers of the classes that it has met: an index for each of two versions.

use tenure_compile::{Holder, Op};

use super::Instruction;
use crate::prelude::*;
use crate::vm::code::UNFILLED;

/// A site that knows two classes takes on another at one miss in so many.
const PATIENCE: u8 = 8;

/// What a site knows of one version of a class.
#[derive(Clone, Copy)]
pub(super) struct Remembered {
    pub version: u32,
    pub index: u16,
    pub guard: u8,
    /// How often a class has missed both cache entries. It wraps around.
    misses: u8,
}

impl Remembered {
    pub fn version(version: u32) -> Self {
        Self { version, index: 0, guard: 0, misses: 0 }
    }
}

impl Default for Remembered {
    fn default() -> Self {
        Self::version(UNFILLED)
    }
}

/// Has `site` expect a value at `index` of `holder`, unless it has come to expect something else.
pub(super) fn hold(vm: &Vm<'_>, site: &Instruction, holder: Holder, index: u16, versions: [u32; 2]) {
    let for_call = match holder {
        Holder::Class => Some(Holder::ClassForCall),
        Holder::Dict => Some(Holder::DictForCall),
        _ => None,
    };
    let held = |holder, dst, obj, name| Op::LoadHeld { holder, dst, obj, index, name, version: versions[0] };
    match site.op.get() {
        _ if versions.contains(&0) => return,
        Op::LoadAttr { dst, obj, name, version: UNFILLED, .. } => site.rewrite(vm, held(holder, dst, obj, name)),
        Op::LoadMethod { dst, obj, name, version: UNFILLED, .. } if let Some(for_call) = for_call => {
            site.rewrite(vm, held(for_call, dst, obj, name))
        }
        Op::LoadHeld { holder: kept, dst, obj, name, .. } if kept == holder || Some(kept) == for_call => {
            site.op.set(held(kept, dst, obj, name))
        }
        _ => return,
    }
    site.second.set(Remembered::version(versions[1]));
}

/// Whether `site`, which has missed, is to remember `class`. One that meets many classes would gain
/// nothing by changing its mind each time.
#[inline(always)]
pub(super) fn is_receptive(site: &Instruction, class: &Type<'_>) -> bool {
    let mut second = site.second.get();
    if second.version != UNFILLED {
        second.misses = second.misses.wrapping_add(1);
        site.second.set(second);
    }
    second.misses.is_multiple_of(PATIENCE) && class.version.get() != 0
}

/// Has a [receptive](is_receptive) `site` remember `class`.
#[inline(never)]
pub(super) fn fill(vm: &Vm<'_>, site: &Instruction, class: &Type<'_>, new_guard: u8, new_index: u16) {
    let (mut op, mut no_guard) = (site.op.get(), 0);
    if let Op::LoadHeld { holder: Holder::Dict, dst, obj, name, .. } = op {
        // A class's first instance often has a real dict, and the later ones none.
        op = Op::LoadAttr { dst, obj, index: 0, name, version: UNFILLED };
    }
    let (version, index, guard) = match &mut op {
        Op::LoadAttr { version, index, .. } | Op::LoadSuper { version, index, .. } => (version, index, &mut no_guard),
        Op::StoreAttr { version, index, guard, .. } | Op::LoadMethod { version, index, guard, .. } => {
            (version, index, guard)
        }
        _ => return,
    };
    if class.version.get() != *version {
        let was_empty = *version == UNFILLED;
        site.second.set(Remembered { version: *version, index: *index, guard: *guard, misses: 0 });
        (*version, *index, *guard) = (class.version.get(), new_index, new_guard);
        if was_empty { site.rewrite(vm, op) } else { site.op.set(op) }
    }
}
