//! Following holders from one survey to the next, and telling which of them leak.
//!
//! Time here is *work*: the bytes allocated outside imports. A leak is a holder that lasts to the end of the run, and
//! grows all through the second half of it. So a table that is built and then used is none, nor is a cache that has
//! filled, nor a list that is built and dropped again and again.

use rustc_hash::FxHashMap;

use super::holders::Holder;

/// The least that a leak grows by in the second half of the run.
const LEAST_GROWTH: u64 = 64 << 10;
/// What comes after this part of a time is its end.
const END: f64 = 0.85;
/// Both before that end and in it, a leak grows at no less than this part of its mean rate.
const LEAST_PACE: f64 = 0.25;
/// A leak never falls below this part of its size at the survey before.
const DEEPEST_FALL: f64 = 0.9;

/// One holder, in each survey that has found it.
pub struct History {
    /// The shortest that it has had.
    pub path: String,
    /// Work, and the bytes then held.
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
        for holder in holders.into_iter().filter(|holder| !holder.is_temporary) {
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
            history.series.push((work, others + holder.bytes));
            if holder.path.len() < history.path.len() {
                history.path.clone_from(&holder.path);
            }
            if holder.bytes >= others {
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
            let is_current = is_at_end(lasted, *self.times.last()?) && is_at_end(history.latest.newest, last_seen);
            Some((history, steady_rate(&history.series, &self.times).filter(|_| is_current)?))
        })
    }
}

fn is_at_end(time: u64, end: u64) -> bool {
    time as f64 >= end as f64 * END
}

/// The bytes by which `series` grows for each of work in its second half, if it does so steadily. At those of the
/// `times` that it lacks, it is zero.
fn steady_rate(series: &[(u64, u64)], times: &[u64]) -> Option<f64> {
    let &(end, last) = series.last()?;
    let size =
        |time: u64| series.binary_search_by_key(&time, |point| point.0).map_or(0.0, |index| series[index].1 as f64);
    let survey_by = |part: f64| times.iter().copied().rfind(|&time| time as f64 <= end as f64 * part);
    let (half, late) = (survey_by(0.5)?, survey_by(END)?);
    let rate = |from: u64, to: u64| (size(to) - size(from)) / (to - from) as f64;
    let sizes: Vec<_> = times.iter().filter(|time| (half..=end).contains(time)).map(|&time| size(time)).collect();
    let is_steady = half < late
        && last as f64 - size(half) >= LEAST_GROWTH as f64
        && rate(half, late).min(rate(late, end)) >= rate(half, end) * LEAST_PACE
        && sizes.array_windows().all(|[before, after]| *after >= before * DEEPEST_FALL);
    is_steady.then(|| rate(half, end))
}

#[cfg(test)]
mod tests {
    use super::steady_rate;

    fn rate_of(size: impl Fn(u64) -> u64) -> Option<f64> {
        let times: Vec<_> = (1..=20).map(|step| step << 20).collect();
        steady_rate(&Vec::from_iter(times.iter().map(|&time| (time, size(time)))), &times)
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
