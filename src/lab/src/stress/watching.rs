//! Programs that watch the collector while it works. Each step does something, such as making cycles,
//! freezing the heap or walking the stack, at a place where the collector runs Python code.
//!
//! When those places come is for each collector to decide. So a program keeps accounts, and prints only
//! whether they balance.

use proptest::prelude::*;

pub const PRELUDE: &str = include_str!("watching.py");

/// What the program prints if all is well.
const BALANCED: &str = "the accounts balance\n";

/// Where an action is taken. Each is a function of the prelude.
const PLACES: [&str; 7] =
    ["now", "at_start", "at_stop", "in_finalizer", "in_prompt_finalizer", "in_weak_callback", "in_abandoned_generator"];

#[derive(Clone, Copy, Debug)]
pub enum Action {
    MakeCycles(u16),
    Allocate(u16),
    Collect(u8),
    SetThreshold(u16),
    Freeze,
    Unfreeze,
    SaveGarbage(bool),
    ListObjects(Option<u8>),
    FindReferrers,
    FollowReferents,
    ReadFrames,
    /// Writes to a variable of a frame that is so far down.
    WriteFrame(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    place: usize,
    action: Action,
}

pub fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        5 => (1..40_u16).prop_map(Action::MakeCycles),
        3 => (1..400_u16).prop_map(Action::Allocate),
        2 => (0..3_u8).prop_map(Action::Collect),
        1 => prop_oneof![Just(2000), Just(200), Just(50)].prop_map(Action::SetThreshold),
        1 => Just(Action::Freeze),
        1 => Just(Action::Unfreeze),
        1 => any::<bool>().prop_map(Action::SaveGarbage),
        1 => proptest::option::of(0..3_u8).prop_map(Action::ListObjects),
        1 => Just(Action::FindReferrers),
        1 => Just(Action::FollowReferents),
        1 => Just(Action::ReadFrames),
        2 => (0..20_u8).prop_map(Action::WriteFrame),
    ]
}

pub fn step() -> impl Strategy<Value = Step> {
    (0..PLACES.len(), action()).prop_map(|(place, action)| Step { place, action })
}

impl Action {
    pub fn call(self) -> String {
        match self {
            Action::MakeCycles(count) => format!("make_cycles({count})"),
            Action::Allocate(count) => format!("allocate({count})"),
            Action::Collect(generation) => format!("gc.collect({generation})"),
            Action::SetThreshold(threshold) => format!("gc.set_threshold({threshold})"),
            Action::Freeze => "gc.freeze()".into(),
            Action::Unfreeze => "gc.unfreeze()".into(),
            Action::SaveGarbage(true) => "gc.set_debug(gc.DEBUG_SAVEALL)".into(),
            Action::SaveGarbage(false) => "gc.set_debug(0)".into(),
            Action::ListObjects(Some(generation)) => format!("use(gc.get_objects({generation}))"),
            Action::ListObjects(None) => "use(gc.get_objects())".into(),
            Action::FindReferrers => "find_referrers()".into(),
            Action::FollowReferents => "follow_referents()".into(),
            Action::ReadFrames => "read_frames()".into(),
            Action::WriteFrame(depth) => format!("write_frame({depth})"),
        }
    }
}

pub fn source(steps: &[Step]) -> String {
    let line = |step: &Step| format!("{}(lambda: {})\n", PLACES[step.place], step.action.call());
    format!("{PRELUDE}\n\n{}close_accounts()\n", steps.iter().map(line).collect::<String>())
}

pub fn judge(output: &str) -> Result<(), String> {
    if output == BALANCED { Ok(()) } else { Err(format!("it printed '{}'", output.lines().next().unwrap_or_default())) }
}
