//! What was live at the peak.
//!
//! The peak is known only once it has passed, when its objects can no longer be surveyed. But each site's bytes at that
//! moment are exact, and a survey is taken whenever a new peak has much that the last one did not see. Each site's bytes
//! are then shared among the holders as they were in the survey that is most like it.

use super::findings::{Holding, Origin, Peak};
use super::holders::Holder;

/// A survey is due when one part in so many of the live bytes, and at least so many, are newer than the last.
const UNSEEN_PARTS: u64 = 5;
const LEAST_UNSEEN: u64 = 64 << 10;
/// It is not due until the peak has risen by one part in so many, so that a steady turnover calls for none.
const RISE_PARTS: u64 = 50;

#[derive(Clone, Copy, Default)]
struct Level {
    live: u64,
    /// What `live` was at the last peak before it last changed, and how many peaks there had then been.
    at_peak: u64,
    peaks: u64,
}

#[derive(Default)]
struct Survey {
    /// The bytes that had been allocated, and that were live.
    clock: u64,
    live: u64,
    /// By site.
    levels: Vec<u64>,
    holders: Vec<Holder>,
}

#[derive(Default)]
pub struct PeakFinder {
    /// By site.
    levels: Vec<Level>,
    live: u64,
    peak: u64,
    peaks: u64,
    survey: Option<Survey>,
    /// The live bytes that are newer than that.
    unseen: u64,
}

impl PeakFinder {
    #[inline]
    fn level(&mut self, site: u32) -> &mut u64 {
        if site as usize >= self.levels.len() {
            self.levels.resize(site as usize + 1, Level::default());
        }
        let level = &mut self.levels[site as usize];
        if level.peaks != self.peaks {
            (level.at_peak, level.peaks) = (level.live, self.peaks);
        }
        &mut level.live
    }

    #[inline]
    pub fn note_birth(&mut self, site: u32, size: u64) {
        *self.level(site) += size;
        (self.live, self.unseen) = (self.live + size, self.unseen + size);
        if self.live > self.peak {
            (self.peak, self.peaks) = (self.live, self.peaks + 1);
        }
    }

    /// The object was born at `clock`.
    #[inline]
    pub fn note_death(&mut self, site: u32, size: u64, clock: u64) {
        *self.level(site) -= size;
        self.live -= size;
        self.unseen -= if self.survey.as_ref().is_none_or(|survey| clock > survey.clock) { size } else { 0 };
    }

    #[inline]
    pub fn wants_survey(&self) -> bool {
        self.live == self.peak
            && self.unseen > (self.live / UNSEEN_PARTS).max(LEAST_UNSEEN)
            && self.survey.as_ref().is_none_or(|survey| self.live > survey.live + survey.live / RISE_PARTS)
    }

    /// By site, the bytes at the peak so far.
    fn at_peak(&self) -> impl Iterator<Item = u64> {
        self.levels.iter().map(|level| if level.peaks == self.peaks { level.at_peak } else { level.live })
    }

    /// Keeps a survey, unless the one before has seen more of what was live at the peak.
    pub fn offer(&mut self, clock: u64, holders: &[Holder]) {
        let levels: Vec<_> = self.levels.iter().map(|level| level.live).collect();
        let seen = |levels: &[u64]| self.at_peak().zip(levels).map(|(at_peak, &level)| at_peak.min(level)).sum::<u64>();
        if self.survey.as_ref().is_none_or(|survey| seen(&levels) >= seen(&survey.levels)) {
            (self.survey, self.unseen) = (Some(Survey { clock, live: self.live, levels, holders: holders.into() }), 0);
        }
    }

    pub fn peak(&self, origin: impl Fn(u32) -> Origin) -> Peak {
        let (at_peak, survey): (Vec<_>, _) = (self.at_peak().collect(), self.survey.as_ref());
        let surveyed = |site: usize| survey.and_then(|survey| survey.levels.get(site)).copied().unwrap_or(0);
        let scale = |site: usize, bytes: u64| {
            (u128::from(bytes) * u128::from(at_peak[site]) / u128::from(surveyed(site).max(1))) as u64
        };
        let mut unheld: Vec<_> = (0..at_peak.len()).map(surveyed).collect();
        let mut holdings = Vec::new();
        for holder in survey.iter().flat_map(|survey| &survey.holders) {
            let mut bytes = 0;
            for (&site, &(_, held)) in &holder.sites {
                bytes += scale(site as usize, held);
                unheld[site as usize] -= held;
            }
            let retained_bytes = (holder.retained_bytes as f64 / holder.bytes as f64 * bytes as f64) as u64;
            holdings.push(Holding {
                bytes,
                retained_bytes,
                origin: holder.main_site().map(&origin),
                ..holder.holding()
            });
        }
        let garbage: Vec<_> = unheld.into_iter().enumerate().map(|(site, bytes)| scale(site, bytes)).collect();
        let unseen =
            at_peak.iter().enumerate().map(|(site, &bytes)| if surveyed(site) == 0 { bytes } else { 0 }).collect();
        for (path, by_site) in
            [("(dead cycles, waiting for a collection)", garbage), ("(too new for any survey)", unseen)]
        {
            let sites = || by_site.iter().copied().enumerate();
            let bytes = sites().map(|(_, bytes)| bytes).sum();
            let origin = sites().max_by_key(|&(_, bytes)| bytes).map(|(site, _)| origin(site as u32));
            holdings.push(Holding { path: path.into(), bytes, retained_bytes: bytes, origin, ..Holding::default() });
        }
        holdings.retain(|holding| holding.bytes > 0);
        holdings.sort_by_key(|holding| std::cmp::Reverse(holding.bytes));
        Peak { bytes: self.peak, holdings }
    }
}
