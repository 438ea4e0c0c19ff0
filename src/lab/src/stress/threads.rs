//! Programs with several threads. The seed decides which thread takes each step, so a switch comes while the others
//! wait inside generators, handlers, sorts and finalizers. At the end they all race, with the shortest switch interval.
//!
//! They keep the accounts of [`watching`].

use proptest::prelude::*;

use super::watching::{self, Action};

const PRELUDE: &str = include_str!("threads.py");
const THREADS: u8 = 4;

/// What a thread can go into, and take its next steps from. Each is a function of the prelude.
const PLACES: [&str; 9] =
    ["call", "handler", "generator", "sort", "display", "context", "local", "cascade", "collection"];

#[derive(Clone, Copy, Debug)]
enum Move {
    Enter(usize),
    Leave,
    /// Reads the frames of the other threads.
    Spy,
    /// Puts a new object where the other threads see it, and checks the one before.
    Share,
    Act(Action),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    thread: u8,
    action: Move,
}

pub fn step() -> impl Strategy<Value = Step> {
    let action = prop_oneof![
        4 => (0..PLACES.len()).prop_map(Move::Enter),
        2 => Just(Move::Leave),
        1 => Just(Move::Spy),
        1 => Just(Move::Share),
        5 => watching::action().prop_map(Move::Act),
    ];
    (0..THREADS, action).prop_map(|(thread, action)| Step { thread, action })
}

pub fn source(steps: &[Step]) -> String {
    let line = |step: &Step| {
        let action = match step.action {
            Move::Enter(place) => format!("inside_{}", PLACES[place]),
            Move::Leave => "None".into(),
            Move::Spy => "spy".into(),
            Move::Share => "share".into(),
            // It would wait for a collection that cannot end before this step does.
            Move::Act(action @ Action::Collect(_)) => format!("lambda: collecting or {}", action.call()),
            Move::Act(action) => format!("lambda: {}", action.call()),
        };
        format!("    ({}, {action}),\n", step.thread)
    };
    let steps: String = steps.iter().map(line).collect();
    format!("{}\n{PRELUDE}\n\nrun({THREADS}, [\n{steps}])\nclose_accounts()\n", watching::PRELUDE)
}
