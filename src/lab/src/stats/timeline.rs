//! The heap's size over time, in bounded space.

/// The most stretches of time that are kept.
const MAX_STRETCHES: u64 = 256;

/// Seconds, and the heap's bytes then.
type Sample = (f64, u64);

/// The samples that outline a stretch of time. A line through them has every peak and trough of
/// the line through all (M4 aggregation).
#[derive(Clone, Copy)]
struct Stretch {
    index: u64,
    first: Sample,
    lowest: Sample,
    highest: Sample,
    last: Sample,
}

pub(super) struct Timeline {
    /// The length of a stretch, which doubles as the run goes on.
    stretch_seconds: f64,
    stretches: Vec<Stretch>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { stretch_seconds: 1e-5, stretches: Vec::new() }
    }
}

impl Timeline {
    /// Samples come in order of time.
    pub(super) fn add(&mut self, seconds: f64, bytes: u64) {
        while seconds >= self.stretch_seconds * MAX_STRETCHES as f64 {
            self.stretch_seconds *= 2.0;
            for stretch in std::mem::take(&mut self.stretches) {
                self.push(Stretch { index: stretch.index / 2, ..stretch });
            }
        }
        let (index, sample) = ((seconds / self.stretch_seconds) as u64, (seconds, bytes));
        self.push(Stretch { index, first: sample, lowest: sample, highest: sample, last: sample });
    }

    fn push(&mut self, next: Stretch) {
        match self.stretches.last_mut().filter(|stretch| stretch.index == next.index) {
            Some(stretch) => {
                stretch.lowest = std::cmp::min_by_key(stretch.lowest, next.lowest, |sample| sample.1);
                stretch.highest = std::cmp::max_by_key(stretch.highest, next.highest, |sample| sample.1);
                stretch.last = next.last;
            }
            None => self.stretches.push(next),
        }
    }

    pub(super) fn points(&self) -> impl Iterator<Item = Sample> {
        self.stretches.iter().flat_map(|stretch| {
            let mut samples = vec![stretch.first, stretch.lowest, stretch.highest, stretch.last];
            samples.sort_by(|a, b| a.0.total_cmp(&b.0));
            samples.dedup();
            samples
        })
    }
}
