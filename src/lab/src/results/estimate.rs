//! Geometric means of times, and their ratios, with confidence intervals.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::page::Span;

/// The chance that an interval misses the truth.
const ALPHA: f64 = 0.05;
/// An interval must clear 1 by this much before a difference is called one. Below it, the
/// placement of code and data in memory can decide.
const MARGIN: f64 = 1.01;

/// A logarithm's estimate, with the variance of that and its degrees of freedom.
#[derive(Clone, Copy)]
pub struct Estimate {
    mean: f64,
    /// Not a number, after a single sample.
    variance: f64,
    freedom: f64,
}

impl Estimate {
    pub fn of(samples: impl Iterator<Item = f64>) -> Self {
        let logs: Vec<_> = samples.map(|sample| sample.max(1e-9).ln()).collect();
        let count = logs.len() as f64;
        Self { mean: logs.iter().mean(), variance: logs.iter().variance() / count, freedom: count - 1.0 }
    }

    /// The geometric mean of the samples.
    pub fn value(self) -> f64 {
        self.mean.exp()
    }

    /// The same, with its interval.
    pub fn span(self) -> Span {
        Span { value: self.value(), interval: self.interval(ALPHA) }
    }

    /// The ratio to an independent estimate.
    pub fn over(self, other: Self) -> Self {
        Self::combine(&[(1.0, self), (-1.0, other)])
    }

    /// The geometric mean of independent estimates.
    pub fn mean_of(all: &[Self]) -> Self {
        Self::combine(&all.iter().map(|&each| (1.0 / all.len() as f64, each)).collect::<Vec<_>>())
    }

    /// A weighted sum, with the degrees of freedom of Welch and Satterthwaite.
    fn combine(terms: &[(f64, Self)]) -> Self {
        let variances = || terms.iter().map(|(weight, term)| (weight.powi(2) * term.variance, term.freedom));
        let variance: f64 = variances().map(|(variance, _)| variance).sum();
        Self {
            mean: terms.iter().map(|(weight, term)| weight * term.mean).sum(),
            variance,
            freedom: variance.powi(2) / variances().map(|(variance, freedom)| variance.powi(2) / freedom).sum::<f64>(),
        }
    }

    /// The interval that misses with the chance `alpha`. Degrees of freedom are rounded down, which widens it.
    fn interval(self, alpha: f64) -> Option<(f64, f64)> {
        reach(self.variance, self.freedom, alpha).map(|reach| ((self.mean - reach).exp(), (self.mean + reach).exp()))
    }
}

/// Half of Student's interval for an estimate with this `variance`.
fn reach(variance: f64, freedom: f64, alpha: f64) -> Option<f64> {
    // Equal variances give a whole number, which an error in the last digit must not lower by one.
    let student = StudentsT::new(0.0, 1.0, (freedom + 1e-9).floor().max(1.0)).ok()?;
    Some(student.inverse_cdf(1.0 - alpha / 2.0) * variance.sqrt()).filter(|reach| reach.is_finite())
}

/// The arithmetic mean of `samples` with its interval, for figures that must add up.
pub fn mean(samples: impl Iterator<Item = f64>) -> Span {
    let samples: Vec<_> = samples.collect();
    let (value, count) = (samples.iter().mean(), samples.len() as f64);
    let reach = reach(samples.iter().variance() / count, count - 1.0, ALPHA);
    Span { value, interval: reach.map(|reach| (value - reach, value + reach)) }
}

/// A ratio of times.
#[derive(Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    /// The 95% confidence interval; `None` with too few runs for one.
    pub interval: Option<(f64, f64)>,
}

impl Ratio {
    pub fn of(estimate: Estimate) -> Self {
        Self { value: estimate.value(), interval: estimate.interval(ALPHA) }
    }

    /// The largest of `ratios`. Noise alone makes one of them the largest, so their intervals are
    /// widened to hold all at once (Bonferroni).
    pub fn largest(ratios: &[Estimate]) -> Option<Self> {
        let intervals: Option<Vec<_>> =
            ratios.iter().map(|ratio| ratio.interval(ALPHA / ratios.len() as f64)).collect();
        Some(Self {
            value: ratios.iter().map(|ratio| ratio.value()).reduce(f64::max)?,
            interval: intervals.and_then(|all| all.into_iter().reduce(|a, b| (f64::max(a.0, b.0), f64::max(a.1, b.1)))),
        })
    }

    pub fn span(self) -> Span {
        Span { value: self.value, interval: self.interval }
    }

    pub fn is_significant(self) -> bool {
        self.interval.is_some_and(|(low, high)| low > MARGIN || high < 1.0 / MARGIN)
    }
}
