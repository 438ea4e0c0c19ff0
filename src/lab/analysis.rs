//! From runs to figures: means, confidence intervals, and what can be said.

use super::format_bytes;
use super::results::{Cell, Results, Run};

/// An interval must clear 1 by this much before a difference is called one. Below it, the
/// placement of code and data in memory can decide.
const MARGIN: f64 = 1.01;

/// A logarithm's estimate, with the variance of that and its degrees of freedom.
#[derive(Clone, Copy)]
struct Estimate {
    mean: f64,
    variance: f64,
    freedom: f64,
}

impl Estimate {
    fn of(samples: impl Iterator<Item = f64>) -> Self {
        let logs: Vec<_> = samples.map(|sample| sample.max(1e-9).ln()).collect();
        let (count, sum) = (logs.len() as f64, logs.iter().sum::<f64>());
        let squares: f64 = logs.iter().map(|log| (log - sum / count).powi(2)).sum();
        Self { mean: sum / count, variance: squares / (count - 1.0) / count, freedom: count - 1.0 }
    }

    /// Welch's difference.
    fn minus(self, other: Self) -> Self {
        let variance = self.variance + other.variance;
        let freedom =
            variance.powi(2) / (self.variance.powi(2) / self.freedom + other.variance.powi(2) / other.freedom);
        Self { mean: self.mean - other.mean, variance, freedom }
    }
}

/// The 97.5th percentile of Student's t, rounded toward a wider interval.
fn student(freedom: f64) -> f64 {
    let table = [
        (120.0, 1.980),
        (60.0, 2.000),
        (30.0, 2.042),
        (20.0, 2.086),
        (15.0, 2.131),
        (12.0, 2.179),
        (10.0, 2.228),
        (9.0, 2.262),
        (8.0, 2.306),
        (7.0, 2.365),
        (6.0, 2.447),
        (5.0, 2.571),
        (4.0, 2.776),
        (3.0, 3.182),
        (2.0, 4.303),
    ];
    table.into_iter().find(|&(least, _)| freedom >= least).map_or(12.706, |(_, t)| t)
}

/// A ratio of times.
#[derive(Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    /// The 95% confidence interval; `None` with too few runs for one.
    pub interval: Option<(f64, f64)>,
}

impl Ratio {
    fn of(estimate: Estimate) -> Self {
        let reach = student(estimate.freedom) * estimate.variance.sqrt();
        Self {
            value: estimate.mean.exp(),
            interval: reach.is_finite().then(|| ((estimate.mean - reach).exp(), (estimate.mean + reach).exp())),
        }
    }

    pub fn is_significant(self) -> bool {
        self.interval.is_some_and(|(low, high)| low > MARGIN || high < 1.0 / MARGIN)
    }

    fn describe(self) -> String {
        match self.interval {
            None => format!("{:.2} (one run)", self.value),
            Some((low, high)) => {
                format!("{:.2} [{low:.2}, {high:.2}]{}", self.value, if self.is_significant() { "" } else { " noise" })
            }
        }
    }
}

pub struct Figures<'r> {
    time: Estimate,
    /// Against the program's first sound row; `None` in that one.
    pub ratio: Option<Ratio>,
    /// The run whose time is the median, which the other figures come from.
    pub typical: &'r Run,
    /// A lower bound on what memory management adds to the time, as a share.
    pub cost: Option<f64>,
}

impl Figures<'_> {
    /// The geometric mean.
    pub fn seconds(&self) -> f64 {
        self.time.mean.exp()
    }
}

pub struct Row<'r> {
    pub cell: &'r Cell,
    /// A cell with a fault has no figures.
    pub figures: Result<Figures<'r>, String>,
}

pub struct Program<'r> {
    pub name: &'r str,
    pub rows: Vec<Row<'r>>,
}

/// The results by program, in order of appearance.
pub fn programs(results: &Results) -> Vec<Program<'_>> {
    let mut names: Vec<&str> = Vec::new();
    results
        .cells
        .iter()
        .for_each(|cell| names.extend((!names.contains(&cell.program.as_str())).then_some(cell.program.as_str())));
    names
        .into_iter()
        .map(|name| Program::new(name, results.cells.iter().filter(|cell| cell.program == name).collect()))
        .collect()
}

/// The time of a cell less its pauses. The least of these over all cells is more than the program
/// would take with memory for free, so time over that is a lower bound on a collector's whole cost,
/// counts and barriers included (Cai, Blackburn, Bond and Maas).
fn distilled(cell: &Cell) -> Option<f64> {
    let times: Option<Vec<_>> =
        cell.runs.iter().map(|run| Some(run.wall_seconds - run.statistics.as_ref()?.pause_ms.total / 1e3)).collect();
    Some(Estimate::of(times?.into_iter()).mean.exp())
}

impl<'r> Program<'r> {
    fn new(name: &'r str, cells: Vec<&'r Cell>) -> Self {
        let first = cells
            .iter()
            .filter(|cell| cell.fault.is_none())
            .find_map(|cell| Some((cell.configuration.label(), &cell.runs.first()?.output)));
        let fault = |cell: &Cell| match (&cell.fault, &first) {
            (Some(fault), _) => Some(fault.clone()),
            _ if cell.runs.is_empty() => Some("did not get to run".into()),
            (_, Some((label, output))) if cell.runs.iter().any(|run| run.output != **output) => {
                Some(format!("printed something else than {label} first did"))
            }
            _ => None,
        };
        let sound = || cells.iter().filter(|cell| fault(cell).is_none());
        let time = |cell: &Cell| Estimate::of(cell.runs.iter().map(|run| run.wall_seconds));
        let (baseline, cheapest) = (sound().next(), sound().filter_map(|cell| distilled(cell)).reduce(f64::min));
        let figures = |cell: &'r Cell| {
            let mut runs: Vec<_> = cell.runs.iter().collect();
            runs.sort_by(|a, b| a.wall_seconds.total_cmp(&b.wall_seconds));
            let ratio = baseline
                .filter(|baseline| !std::ptr::eq(**baseline, cell))
                .map(|baseline| Ratio::of(time(cell).minus(time(baseline))));
            let cost = distilled(cell).and(cheapest).map(|cheapest| time(cell).mean.exp() / cheapest - 1.0);
            Figures { time: time(cell), ratio, typical: runs[runs.len() / 2], cost }
        };
        Self {
            name,
            rows: cells
                .iter()
                .map(|&cell| Row { cell, figures: fault(cell).map_or_else(|| Ok(figures(cell)), Err) })
                .collect(),
        }
    }

    pub fn sound_rows(&self) -> impl Iterator<Item = (&'r Cell, &Figures<'r>)> {
        self.rows.iter().filter_map(|row| Some((row.cell, row.figures.as_ref().ok()?)))
    }

    /// A heading, then a row for each configuration. That of a fault has only two cells.
    pub fn table(&self) -> Vec<Vec<String>> {
        let heading = [
            "",
            "time",
            "ratio [95%]",
            "cpu",
            "peak memory",
            "collections",
            "pause p50",
            "p99",
            "longest pause",
            "cost",
        ];
        let rows = self.rows.iter().map(|row| {
            let cells = row.figures.as_ref().map_or_else(
                |fault| vec![format!("! {fault}")],
                |figures| {
                    let run = figures.typical;
                    let heap = run.statistics.iter().flat_map(|statistics| {
                        let pauses = [statistics.pause_ms.p50, statistics.pause_ms.p99, statistics.pause_ms.max]
                            .map(|ms| format!("{ms:.2} ms"));
                        std::iter::once(statistics.describe_collections()).chain(pauses)
                    });
                    let ratio = figures.ratio.map_or("1".into(), Ratio::describe);
                    let always = [
                        format!("{:.3} s", figures.seconds()),
                        ratio,
                        format!("{:.3} s", run.cpu_seconds),
                        format_bytes(run.peak_rss_bytes),
                    ];
                    always
                        .into_iter()
                        .chain(heap)
                        .chain(figures.cost.map(|cost| format!(">= {:.0}%", cost * 100.0)))
                        .collect()
                },
            );
            std::iter::once(row.cell.configuration.label()).chain(cells).collect()
        });
        std::iter::once(heading.map(String::from).into()).chain(rows).collect()
    }
}

/// The outcome in a sentence: the configuration that is fastest over the programs that all have
/// run, against the next.
pub fn verdict(programs: &[Program<'_>]) -> String {
    let faults = programs.iter().flat_map(|program| &program.rows).filter(|row| row.figures.is_err()).count();
    let marked = match faults {
        0 => "Every run printed the same.".into(),
        _ => format!("{faults} marked cell{} left out.", if faults == 1 { " is" } else { "s are" }),
    };
    let time = |program: &Program<'_>, label: &str| {
        program.sound_rows().find(|(cell, _)| cell.configuration.label() == label).map(|(_, figures)| figures.time)
    };
    let labels = programs
        .first()
        .into_iter()
        .flat_map(|program| program.sound_rows().map(|(cell, _)| cell.configuration.label()));
    let complete = labels.filter_map(|label| {
        Some((programs.iter().map(|program| time(program, &label)).collect::<Option<Vec<_>>>()?, label))
    });
    let mut ranking: Vec<_> = complete.collect();
    ranking.sort_by(|a, b| {
        a.0.iter().map(|time| time.mean).sum::<f64>().total_cmp(&b.0.iter().map(|time| time.mean).sum())
    });
    let [(best_times, best), (next_times, next), rest @ ..] = &ranking[..] else {
        return format!("Fewer than two configurations ran every program. {marked}");
    };

    let ratio = overall_ratio(next_times, best_times);
    let scope = if programs.len() > 1 { format!(" over {} programs", programs.len()) } else { String::new() };
    let outcome = match ratio.interval {
        Some((low, high)) if ratio.is_significant() => {
            format!(
                "{best} is fastest{scope}: {:.2} times as fast as {next} (95% interval {low:.2} to {high:.2}).",
                ratio.value
            )
        }
        Some(_) => {
            let loses = |times: &[Estimate]| {
                [best_times, next_times].iter().all(|ahead| overall_ratio(times, ahead).is_significant())
            };
            let losers: Vec<_> =
                rest.iter().filter(|(times, _)| loses(times)).map(|(_, label)| label.as_str()).collect();
            let behind =
                if losers.is_empty() { String::new() } else { format!(" Both are faster than {}.", losers.join(", ")) };
            format!("No winner{scope}: the difference between {best} and {next} is inside the noise.{behind}")
        }
        None => format!("No winner{scope}: one run cannot tell {best} from {next}."),
    };
    format!("{outcome} {marked}")
}

/// The geometric mean, over the programs, of one configuration's times against another's.
fn overall_ratio(times: &[Estimate], others: &[Estimate]) -> Ratio {
    let (count, differences) =
        (times.len() as f64, || times.iter().zip(others).map(|(time, other)| time.minus(*other)));
    let variance: f64 = differences().map(|each| each.variance).sum();
    let freedom = variance.powi(2) / differences().map(|each| each.variance.powi(2) / each.freedom).sum::<f64>();
    let mean = differences().map(|each| each.mean).sum::<f64>() / count;
    Ratio::of(Estimate { mean, variance: variance / count.powi(2), freedom })
}
