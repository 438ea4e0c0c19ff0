//! Minimum mutator utilization (Cheng and Blelloch).

use std::ops::Range;

/// The least share of any `window` of seconds that is not paused. A worst window can be slid until
/// it starts where a pause does.
pub fn minimum_utilization(pauses: &[Range<f64>], window: f64) -> f64 {
    let (mut worst, mut next, mut inside) = (0.0_f64, 0, 0.0);
    for first in pauses {
        while let Some(pause) = pauses.get(next).filter(|pause| pause.start < first.start + window) {
            (next, inside) = (next + 1, inside + (pause.end - pause.start));
        }
        worst = worst.max(inside - (pauses[next - 1].end - (first.start + window)).max(0.0));
        inside -= first.end - first.start;
    }
    (1.0 - worst / window).clamp(0.0, 1.0)
}

#[test]
fn utilization_is_that_of_the_worst_window() {
    let shares = [2.0, 4.0, 8.0, 20.0].map(|window| minimum_utilization(&[0.0..1.0, 10.0..12.0, 13.0..15.0], window));
    assert_eq!(shares, [0.0, 0.25, 0.5, 0.75]);
}
