//! Following holders from one survey to the next, and telling which of them leak.
//!
//! Time here is *work*: the bytes allocated outside imports and asyncio's shutdown. A leak is a holder that lasts to the
//! end of the run, and grows all through the second half of it, steadily or in regular steps. So a table that is built
//! and then used is none, nor is a cache that has filled, nor a list that is built and dropped again and again.

use rustc_hash::FxHashMap;

use super::holders::{Holder, PERIODS};

/// The least that a leak grows by in the second half of the run.
pub const LEAST_GROWTH: u64 = 64 << 10;
/// What comes after this part of a time is its end.
const END: f64 = 0.85;
/// Both before that end and in it, a leak grows at no less than this part of its mean rate.
const LEAST_PACE: f64 = 0.25;
/// A leak never falls below this part of its size at the survey before.
const DEEPEST_FALL: f64 = 0.9;
/// Growth in steps has at least so many, and no wait for one is longer than so many times the shortest.
const LEAST_STEPS: usize = 3;
const LONGEST_WAIT: f64 = 1.5;

/// One holder, in each survey that has found it.
pub struct History {
    /// The shortest that it has had.
    pub path: String,
    /// Work, and the bytes then in use.
    pub series: Vec<(u64, u64)>,
    pub latest: Holder,
    /// The work at which its head died, if it has not been found since.
    died: Option<u64>,
}

#[derive(Default)]
pub struct Histories {
    all: Vec<History>,
    /// The work at each survey.
    times: Vec<u64>,
    by_path: FxHashMap<String, usize>,
    /// By identity, those whose heads the last survey found.
    by_head: FxHashMap<u64, usize>,
}

impl Histories {
    /// Adds a survey. A holder is the same as before if its head is, since a path may change, or else if its path is.
    pub fn add(&mut self, work: u64, holders: Vec<Holder>) {
        if self.times.last() == Some(&work) {
            self.all.iter_mut().for_each(|history| _ = history.series.pop_if(|(time, _)| *time == work));
            self.times.pop();
        }
        self.times.push(work);
        let heads = std::mem::take(&mut self.by_head);
        for mut holder in holders.into_iter().filter(|holder| !holder.is_temporary) {
            let same_head = holder.head.and_then(|(identity, _)| heads.get(&identity));
            let same_head = same_head.filter(|&&index| self.all[index].latest.head == holder.head);
            let index = same_head.or_else(|| self.by_path.get(&holder.path)).copied().unwrap_or_else(|| {
                self.all.push(History {
                    path: holder.path.clone(),
                    series: Vec::new(),
                    latest: Holder::default(),
                    died: None,
                });
                *self.by_path.entry(holder.path.clone()).or_insert(self.all.len() - 1)
            });
            let history = &mut self.all[index];
            self.by_head.extend(holder.head.map(|(identity, _)| (identity, index)));
            // Several threads, or the levels of a recursion, may have a variable of one name.
            let others = history.series.pop_if(|(time, _)| *time == work).map_or(0, |(_, bytes)| bytes);
            // What goes into spare room needs no new object, but has come since the survey before.
            if let Some(&(time, _)) = history.series.last().filter(|&&(_, bytes)| bytes < holder.used_bytes) {
                holder.newest = holder.newest.max(time);
            }
            history.series.push((work, others + holder.used_bytes));
            if holder.path.len() < history.path.len() {
                history.path.clone_from(&holder.path);
            }
            if holder.used_bytes >= others {
                (history.latest, history.died) = (holder, None);
            }
        }
    }

    /// Hears that the head of a holder has died.
    pub fn note_death(&mut self, identity: u64, work: u64) {
        self.by_head.remove(&identity).into_iter().for_each(|index| self.all[index].died = Some(work));
    }

    /// The leaks as of the last survey, each with its rate of growth.
    pub fn leaks(&self) -> impl Iterator<Item = (&History, f64)> {
        self.all.iter().filter_map(|history| {
            let &(last_seen, _) = history.series.last()?;
            let next_survey = self.times.get(self.times.partition_point(|&time| time <= last_seen));
            let lasted = history.died.or(next_survey.copied()).unwrap_or(last_seen);
            is_at_end(lasted, *self.times.last()?).then_some(())?;
            let curve = Curve { series: &history.series, times: &self.times, end: last_seen };
            let is_steady = is_at_end(history.latest.newest, last_seen) && curve.is_steady()?;
            let rate = curve.growth().filter(|_| is_steady || curve.is_stepped(&history.latest.by_period))?;
            Some((history, rate))
        })
    }
}

impl History {
    pub fn has_died(&self) -> bool {
        self.died.is_some()
    }
}

fn is_at_end(time: u64, end: u64) -> bool {
    time as f64 >= end as f64 * END
}

/// A holder's size up to `end`. At those of the `times` that its `series` lacks, it is zero.
struct Curve<'a> {
    series: &'a [(u64, u64)],
    times: &'a [u64],
    end: u64,
}

impl Curve<'_> {
    fn size(&self, time: u64) -> f64 {
        self.series.binary_search_by_key(&time, |point| point.0).map_or(0.0, |index| self.series[index].1 as f64)
    }

    /// The time of the last survey in this `part` of the whole.
    fn survey_by(&self, part: f64) -> Option<u64> {
        self.times.iter().copied().rfind(|&time| time as f64 <= self.end as f64 * part)
    }

    fn rate(&self, from: u64, to: u64) -> f64 {
        (self.size(to) - self.size(from)) / (to - from) as f64
    }

    /// The bytes that it gains for each of work in its second half, if it gains enough and never falls far.
    fn growth(&self) -> Option<f64> {
        let half = self.survey_by(0.5)?;
        let times = self.times.iter().filter(|time| (half..=self.end).contains(time));
        let sizes: Vec<_> = times.map(|&time| self.size(time)).collect();
        let grows = self.size(self.end) - self.size(half) >= LEAST_GROWTH as f64
            && sizes.array_windows().all(|[before, after]| *after >= before * DEEPEST_FALL);
        grows.then(|| self.rate(half, self.end))
    }

    fn is_steady(&self) -> Option<bool> {
        let (half, late) = (self.survey_by(0.5)?, self.survey_by(END)?);
        let slowest = self.rate(half, late).min(self.rate(late, self.end));
        Some(half < late && slowest >= self.rate(half, self.end) * LEAST_PACE)
    }

    /// Whether its bytes were born in a few bursts at even intervals, of which the last was a gain and the next is not
    /// overdue.
    fn is_stepped(&self, by_period: &[u64; PERIODS]) -> bool {
        let total: u64 = by_period.iter().sum();
        let is_busy = |period: usize| by_period[period] * PERIODS as u64 > total;
        let steps: Vec<_> = (0..PERIODS).filter(|&at| is_busy(at) && (at == 0 || !is_busy(at - 1))).collect();
        let waits = || steps.array_windows().map(|[before, after]| after - before);
        let (Some(shortest), Some(&last)) = (waits().min(), steps.last()) else { return false };
        let before_last = self.survey_by(last as f64 / PERIODS as f64).map_or(0.0, |time| self.size(time));
        steps.len() >= LEAST_STEPS
            // Each step is known only to within a period.
            && waits().chain([PERIODS - last]).all(|wait| (wait - 1) as f64 <= shortest as f64 * LONGEST_WAIT)
            && self.size(self.end) - before_last >= self.size(self.end) / (2 * steps.len()) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::Curve;

    fn rate_of(size: impl Fn(u64) -> u64) -> Option<f64> {
        let times: Vec<_> = (1..=20).map(|step| step << 20).collect();
        let series = Vec::from_iter(times.iter().map(|&time| (time, size(time))));
        let curve = Curve { series: &series, times: &times, end: 20 << 20 };
        curve.growth().filter(|_| curve.is_steady() == Some(true))
    }

    #[test]
    fn only_steady_growth_is_a_leak() {
        assert_eq!(rate_of(|time| time / 8), Some(0.125));
        assert_eq!(rate_of(|time| (50 << 20) + time / 8), Some(0.125));
        assert_eq!(rate_of(|time| time / 1024), None, "too little");
        assert_eq!(rate_of(|time| time.min(15 << 20)), None, "a cache that fills");
        assert_eq!(rate_of(|time| (time >> 20) / 19 * (1 << 20)), None, "a table that is built late");
        assert_eq!(rate_of(|time| time % (7 << 20)), None, "batches");
    }
}
