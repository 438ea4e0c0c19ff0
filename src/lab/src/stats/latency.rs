//! The latency of the requests that a program marks, in our runs and in another interpreter's.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Past so many requests, the figures come from a random part of them, which is at least half as many.
const MAX_KEPT: usize = 1 << 20;

/// Milliseconds, each the least that so large a share of the requests did not exceed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

impl Percentiles {
    /// There is at least one of `seconds`.
    fn of(seconds: impl Iterator<Item = f64>) -> Self {
        let mut sorted: Vec<_> = seconds.collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let [p50, p90, p99, p999, max] =
            [500, 900, 990, 999, 1000].map(|per_mille| sorted[(sorted.len() * per_mille).div_ceil(1000) - 1] * 1e3);
        Self { p50, p90, p99, p999, max }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Latency {
    pub requests: u64,
    /// From a request's start to its end.
    pub plain_ms: Percentiles,
    /// From when it would have arrived, were arrivals evenly spaced, if that is before its start. So a pause delays
    /// the requests that queue behind it too (Blackburn and others, DaCapo's metered latency with full smoothing).
    pub metered_ms: Percentiles,
}

#[derive(Clone, Copy)]
struct Request {
    /// Its place in the order of starting.
    number: u64,
    start: f64,
    end: f64,
}

/// Times are in seconds.
#[derive(Default)]
pub struct RequestLog {
    next_number: u64,
    /// The start of each request that has not ended.
    open: FxHashMap<u64, f64>,
    ended: u64,
    kept: Vec<Request>,
    /// One request in two to this power is kept.
    thinning: u32,
}

impl RequestLog {
    /// A log with no requests, in which those of this one cannot be ended.
    pub fn successor(&self) -> Self {
        Self { next_number: self.next_number, ..Self::default() }
    }

    /// Returns the request's number.
    pub fn begin(&mut self, start: f64) -> u64 {
        self.open.insert(self.next_number, start);
        self.next_number += 1;
        self.next_number - 1
    }

    pub fn end(&mut self, number: u64, end: f64) {
        let Some(start) = self.open.remove(&number) else { return };
        self.ended += 1;
        // Fibonacci hashing, so that no period of the program's is kept or dropped whole.
        let is_kept = |number: u64, thinning| number.wrapping_mul(0x9E37_79B9_7F4A_7C15).leading_zeros() >= thinning;
        self.kept.extend(is_kept(number, self.thinning).then_some(Request { number, start, end }));
        if self.kept.len() >= MAX_KEPT {
            self.thinning += 1;
            self.kept.retain(|request| is_kept(request.number, self.thinning));
        }
    }

    pub fn summarize(&self) -> Option<Latency> {
        let first = self.kept.iter().min_by_key(|request| request.number)?;
        let last = self.kept.iter().max_by_key(|request| request.number)?;
        let spacing = (last.start - first.start) / (last.number - first.number).max(1) as f64;
        let arrival = |request: &Request| first.start + (request.number - first.number) as f64 * spacing;
        Some(Latency {
            requests: self.ended,
            plain_ms: Percentiles::of(self.kept.iter().map(|request| request.end - request.start)),
            metered_ms: Percentiles::of(self.kept.iter().map(|each| each.end - each.start.min(arrival(each)))),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Latency, MAX_KEPT, Percentiles, RequestLog};

    /// That of requests that follow each other with no gap, and take these milliseconds.
    fn latency(lengths: impl Iterator<Item = f64>) -> Latency {
        let (mut log, mut now) = (RequestLog::default(), 0.0);
        for length in lengths {
            let number = log.begin(now);
            now += length / 1e3;
            log.end(number, now);
        }
        log.summarize().unwrap()
    }

    fn rounded(Percentiles { p50, p90, p99, p999, max }: Percentiles) -> [f64; 5] {
        [p50, p90, p99, p999, max].map(f64::round)
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let latency = latency((1..=2000).map(f64::from));
        assert_eq!(rounded(latency.plain_ms), [1000.0, 1800.0, 1980.0, 1998.0, 2000.0]);
    }

    /// Arrivals are 2 ms apart. Request `n` ends at 1001 + `n`, so it has waited 1001 - `n`.
    #[test]
    fn a_pause_delays_the_requests_that_queue_behind_it() {
        let latency = latency(std::iter::once(1001.0).chain([1.0; 1000]));
        assert_eq!(rounded(latency.plain_ms), [1.0, 1.0, 1.0, 1.0, 1001.0]);
        assert_eq!(rounded(latency.metered_ms), [501.0, 901.0, 991.0, 1000.0, 1001.0]);
    }

    #[test]
    fn thinning_keeps_the_share_of_slow_requests() {
        let latency = latency((0..3 * MAX_KEPT).map(|number| if number % 64 == 1 { 9.0 } else { 1.0 }));
        assert_eq!((latency.requests, rounded(latency.plain_ms)), (3 << 20, [1.0, 1.0, 9.0, 9.0, 9.0]));
    }
}
