//! The properties that every collector must have, as one call: [`check`].
//!
//! Random steps run on a heap of a mock language, and on a [model](model) that is a plain graph.
//! After each step the two must agree: nothing reachable is lost or changed, a full collection
//! leaves exactly what the model keeps, and counting frees acyclic garbage at that very step.

mod driver;
mod model;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::{Collector, Settings, Unit};

/// How many roots the mock program has.
const ROOTS: usize = 8;

/// One thing that the mock program does. Numbers that name an object or a field are taken modulo
/// how many there are.
#[derive(Clone, Copy, Debug)]
enum Step {
    /// Puts a new object in a root, with another root's object as its class.
    Allocate {
        root: usize,
        fields: usize,
        bytes: usize,
        class: Option<usize>,
    },
    /// Stores one root's object, or nothing, in a field of another's.
    Store {
        holder: usize,
        field: usize,
        value: Option<usize>,
    },
    /// Copies a stretch of fields.
    Copy {
        to: usize,
        from: usize,
        start: usize,
        count: usize,
    },
    /// Roots what a field holds.
    Load {
        root: usize,
        holder: usize,
        field: usize,
    },
    Unroot {
        root: usize,
    },
    /// Puts in a root a weak reference to another root's object.
    Weak {
        root: usize,
        target: usize,
        has_callback: bool,
    },
    /// Roots the target of a weak reference.
    Strengthen {
        root: usize,
        weak: usize,
    },
    /// Gives an object a finalizer, which may revive it into a root.
    Finalize {
        root: usize,
        revives_into: Option<usize>,
    },
    Identify {
        root: usize,
    },
    Young,
    Full,
}

fn step() -> impl Strategy<Value = Step> {
    let (root, index, maybe) = (|| 0..ROOTS, || 0..4096_usize, || proptest::option::of(0..ROOTS));
    let fields = prop_oneof![12 => 0..5_usize, 2 => 5..80_usize, 1 => 2040..2200_usize];
    let bytes = prop_oneof![8 => Just(0), 2 => 1..300_usize, 1 => 16_000..40_000_usize];
    prop_oneof![
        8 => (root(), fields, bytes, maybe()).prop_map(|(root, fields, bytes, class)| Step::Allocate { root, fields, bytes, class }),
        10 => (root(), index(), maybe()).prop_map(|(holder, field, value)| Step::Store { holder, field, value }),
        2 => (root(), root(), index(), index()).prop_map(|(to, from, start, count)| Step::Copy { to, from, start, count }),
        3 => (root(), root(), index()).prop_map(|(root, holder, field)| Step::Load { root, holder, field }),
        4 => root().prop_map(|root| Step::Unroot { root }),
        3 => (root(), root(), any::<bool>()).prop_map(|(root, target, has_callback)| Step::Weak { root, target, has_callback }),
        1 => (root(), root()).prop_map(|(root, weak)| Step::Strengthen { root, weak }),
        3 => (root(), maybe()).prop_map(|(root, revives_into)| Step::Finalize { root, revives_into }),
        2 => root().prop_map(|root| Step::Identify { root }),
        3 => Just(Step::Young),
        2 => Just(Step::Full),
    ]
}

/// A heap's set-up, and what is done to it.
#[derive(Clone, Debug)]
struct Case {
    /// For each setting: zero for its default, or else how far above its least value it is.
    tuning: Vec<usize>,
    fixed: Vec<(&'static str, &'static str)>,
    limit: Option<usize>,
    stress: Option<u64>,
    steps: Vec<Step>,
}

impl Case {
    fn settings<C: Collector>(&self) -> Settings {
        let mut settings = Settings::new(C::SETTINGS);
        for (setting, &tuning) in C::SETTINGS.iter().zip(&self.tuning).filter(|(_, tuning)| **tuning > 0) {
            let value = match setting.unit {
                Unit::Bytes => (setting.least + (tuning - 1) * 64).to_string(),
                Unit::Count => (setting.least + tuning - 1).to_string(),
                Unit::Choice(choices) => choices.names[tuning % choices.names.len()].into(),
            };
            settings.set(setting.name, &value).expect("the value is in range");
        }
        for (name, value) in &self.fixed {
            settings.set(name, value).unwrap_or_else(|problem| panic!("{problem}"));
        }
        settings
    }
}

/// Checks the collector `C` on so many `cases`, which follow from `seed`. The error shows the
/// shortest sequence of steps found that fails.
pub fn check<C: Collector>(cases: u32, seed: u64) -> Result<(), String> {
    check_with::<C>(&[], cases, seed)
}

/// As [`check`], with some settings `fixed` by name and value.
pub fn check_with<C: Collector>(fixed: &[(&'static str, &'static str)], cases: u32, seed: u64) -> Result<(), String> {
    let tuning = proptest::collection::vec(0..12_usize, C::SETTINGS.len());
    let (limit, stress) = (proptest::option::of(512_usize << 10..2 << 20), proptest::option::weighted(0.2, 1..6_u64));
    let case = (tuning, limit, stress, proptest::collection::vec(step(), 0..120));
    let case =
        case.prop_map(|(tuning, limit, stress, steps)| Case { tuning, fixed: fixed.to_vec(), limit, stress, steps });
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut runner = TestRunner::new_with_rng(Config { cases, failure_persistence: None, ..Config::default() }, random);
    runner
        .run(&case, |case| driver::run::<C>(&case).map_err(TestCaseError::fail))
        .map_err(|failure| failure.to_string())
}
