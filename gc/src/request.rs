//! Which collection is to run, and what it did.

use crate::Object;

/// How much of the heap a collection is to examine.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Depth {
    /// The youngest objects.
    Young,
    /// All but the oldest generation.
    Middle,
    /// Everything.
    Full,
}

/// Why a collection runs.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    /// The collector's own policy asked for it.
    Policy,
    /// The heap is at its limit.
    Limit,
    /// The program called for it. All garbage must be dealt with, and counted.
    Explicit,
    /// [`Config::stress`](crate::Config::stress) asked for it.
    Stress,
}

/// A collection to run.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The least to examine.
    pub depth: Depth,
    /// The reason.
    pub cause: Cause,
}

impl Request {
    /// Whether garbage that finalizers kept must be gone by the end, not left for next time.
    pub fn is_thorough(self) -> bool {
        self.depth == Depth::Full && matches!(self.cause, Cause::Explicit | Cause::Limit)
    }
}

/// What a collection did.
#[derive(Clone, Copy, Default, Debug)]
pub struct Outcome {
    /// The collector's name for this kind of collection; the statistics count it if it is one of
    /// [`Collector::KINDS`](crate::Collector::KINDS), and otherwise only as a pause.
    pub kind: &'static str,
    /// The objects examined.
    pub visited: usize,
    /// The objects that could have been found dead, if the collector counts them.
    pub candidates: Option<usize>,
    /// The objects found dead.
    pub dead: usize,
    /// From [`conclude`](crate::Collector::conclude): those counted as dead that finalizers have revived.
    pub revived: usize,
    /// The bytes of objects found dead.
    pub freed_bytes: usize,
    /// The bytes of objects that moved to an older generation.
    pub promoted_bytes: usize,
}

/// A number of objects, and their bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Volume {
    /// How many objects.
    pub objects: usize,
    /// The sum of their sizes.
    pub bytes: usize,
}

impl Volume {
    /// That of one object.
    #[inline(always)]
    pub fn of(object: Object) -> Self {
        Self { objects: 1, bytes: object.size() }
    }

    /// What is left without `other`, or nothing.
    #[must_use]
    pub fn less(self, other: Self) -> Self {
        Self { objects: self.objects.saturating_sub(other.objects), bytes: self.bytes.saturating_sub(other.bytes) }
    }
}

impl std::ops::Add for Volume {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { objects: self.objects + other.objects, bytes: self.bytes + other.bytes }
    }
}

impl std::ops::AddAssign for Volume {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
