//! When to survey the heap, and how long the program has itself been computing.

use std::time::{Duration, Instant};

use crate::stats::usage::own_cpu_seconds;

/// A survey is due when the work has grown by one part in so many, and by so many bytes.
const SURVEY_PARTS: u64 = 6;
const LEAST_SURVEY_WORK: u64 = 16 << 10;
/// It then waits until it has been paid for: by one allocation for so many live objects, or by so many times its length.
const OBJECTS_PER_ALLOCATION: u64 = 2;
const REST_PER_SURVEY: u32 = 8;
/// The processor time is noted when the work has grown by one part in so many.
const MARK_PARTS: u64 = 64;

#[derive(Default)]
pub struct Schedule {
    due_work: u64,
    pub allocations_since: u64,
    rested: Option<Instant>,
    /// Work, each with the program's [seconds](Self::seconds) by then.
    marks: Vec<(u64, f64)>,
    surveying_seconds: f64,
    last_seconds: Option<f64>,
}

impl Schedule {
    #[inline]
    pub fn is_due(&mut self, work: u64, objects: usize) -> bool {
        if self.marks.last().is_none_or(|&(last, _)| work > last + last / MARK_PARTS) {
            self.marks.push((work, self.seconds()));
        }
        work >= self.due_work
            && (self.allocations_since >= objects as u64 / OBJECTS_PER_ALLOCATION
                || self.rested.is_none_or(|rested| Instant::now() >= rested))
    }

    /// Hears of a survey that has just taken so many `seconds` of the processor's.
    pub fn note_survey(&mut self, work: u64, seconds: f64) {
        self.due_work = work + (work / SURVEY_PARTS).max(LEAST_SURVEY_WORK);
        self.rested = Some(Instant::now() + Duration::from_secs_f64(seconds.max(0.0)) * REST_PER_SURVEY);
        (self.allocations_since, self.surveying_seconds) = (0, self.surveying_seconds + seconds);
    }

    /// Hears that the main program has ended.
    pub fn stop(&mut self) {
        self.last_seconds = Some(self.seconds());
    }

    /// The processor's time, less that of the surveys.
    fn seconds(&self) -> f64 {
        self.last_seconds.unwrap_or_else(|| own_cpu_seconds() - self.surveying_seconds)
    }

    /// Whether the program has computed for longer since it had done `work` than before. It may have allocated nothing
    /// meanwhile, and so by the other clock no time would have passed.
    pub fn is_long_ago(&self, work: u64) -> bool {
        let then = self.marks.iter().rfind(|&&(marked, _)| marked <= work);
        then.is_some_and(|&(_, seconds)| seconds * 2.0 < self.seconds())
    }
}
