//! From runs to figures: which rows are sound, and what can be said of each.

use super::estimate::{Estimate, Ratio};
use super::{Cell, Results, Run};
use crate::page::{Key, MAX_NAME};

/// How a row stands to its program's first sound one.
#[derive(Clone, Copy)]
pub enum Standing {
    First,
    Ratio(Ratio),
    /// One was timed in its regions, and the other as a whole process.
    Incomparable,
}

pub struct Figures<'r> {
    pub time: Estimate,
    /// The peak of resident bytes, unless it is only an upper bound.
    pub memory: Option<Estimate>,
    pub standing: Standing,
    /// The run whose time is the median, which the other figures come from.
    pub typical: &'r Run,
    /// See [`cost`].
    pub cost: Option<Ratio>,
}

pub struct Row<'r> {
    pub cell: &'r Cell,
    pub label: String,
    /// A cell with a fault has no figures.
    pub figures: Result<Figures<'r>, String>,
}

pub struct Program<'r> {
    pub name: &'r str,
    pub rows: Vec<Row<'r>>,
}

/// The results by program, in order of appearance.
pub fn programs(results: &Results) -> Vec<Program<'_>> {
    let mut seen = std::collections::HashSet::new();
    let names = results.cells.iter().map(|cell| cell.program.as_str()).filter(|name| seen.insert(*name));
    names
        .map(|name| Program::new(name, &Vec::from_iter(results.cells.iter().filter(|cell| cell.program == name))))
        .collect()
}

fn time(cell: &Cell) -> Estimate {
    Estimate::of(cell.runs.iter().map(|run| run.wall_seconds))
}

/// The time of each run less its pauses; `None` for another interpreter.
fn distilled(cell: &Cell) -> Option<Vec<f64>> {
    cell.runs.iter().map(|run| Some(run.wall_seconds - run.statistics.as_ref()?.pauses.pause_ms.total / 1e3)).collect()
}

/// The time of `cell`, over the least distilled time of `peers`. That is no less than the program
/// would take with memory for free, so the ratio is a lower bound on a collector's whole cost, counts
/// and barriers included (Cai, Blackburn, Bond and Maas). With no collection there is nothing to distil.
fn cost(cell: &Cell, peers: &[&Cell]) -> Option<Ratio> {
    let mut statistics = peers.iter().flat_map(|peer| &peer.runs).filter_map(|run| run.statistics.as_ref());
    if cell.configuration.is_foreign || statistics.all(|statistics| statistics.pauses.collection_count() == 0) {
        return None;
    }
    let ratios = peers.iter().filter_map(|&peer| {
        let ideals = distilled(peer)?.into_iter();
        Some(match std::ptr::eq(peer, cell) {
            // Both times come from the same runs, so they are paired, and not independent.
            true => Estimate::of(cell.runs.iter().zip(ideals).map(|(run, ideal)| run.wall_seconds / ideal)),
            false => time(cell).over(Estimate::of(ideals)),
        })
    });
    Ratio::largest(&ratios.collect::<Vec<_>>())
}

/// Comparisons that were merged may have found different smallest heaps, and so differ in what `2x` is.
fn label(cell: &Cell, cells: &[&Cell]) -> String {
    let has_namesake = cells
        .iter()
        .any(|other| other.configuration == cell.configuration && other.heap_limit_bytes != cell.heap_limit_bytes);
    let size = cell.heap_limit_bytes.filter(|_| has_namesake).map(|bytes| format!(" = {bytes} B"));
    cell.configuration.label() + &size.unwrap_or_default()
}

impl Row<'_> {
    /// How charts show it.
    pub fn key(&self) -> Key {
        self.key_named(&self.label)
    }

    /// A long command loses the folder of its executable, and not its name.
    pub fn key_named(&self, name: &str) -> Key {
        let folder = name.split(' ').next().and_then(|word| word.rfind('/')).filter(|_| name.len() > MAX_NAME);
        let name = folder.map_or(name.into(), |slash| format!("…{}", &name[slash..]));
        Key { name, family: self.cell.configuration.name.clone() }
    }
}

impl<'r> Program<'r> {
    fn new(name: &'r str, cells: &[&'r Cell]) -> Self {
        let first = cells
            .iter()
            .filter(|cell| cell.fault.is_none())
            .find_map(|cell| Some((label(cell, cells), &cell.runs.first()?.output)));
        let varies = cells.iter().any(|cell| cell.fault.is_none() && cell.varies());
        let fault = |cell: &Cell| match (&cell.fault, &first) {
            (Some(fault), _) => Some(fault.clone()),
            _ if cell.runs.is_empty() => Some("did not get to run".into()),
            (_, Some((label, _))) if let Some(line) = &cell.differing_line => {
                Some(format!("printed something else than {label}: {line}"))
            }
            (_, Some((label, output))) if !varies && cell.runs[0].output != **output => {
                Some(format!("printed something else than {label}"))
            }
            _ => None,
        };
        let sound: Vec<_> = cells.iter().copied().filter(|cell| fault(cell).is_none()).collect();
        let row = |&cell: &&'r Cell| Row {
            cell,
            label: label(cell, cells),
            figures: fault(cell).map_or_else(|| Ok(Figures::new(cell, &sound)), Err),
        };
        Self { name, rows: cells.iter().map(row).collect() }
    }

    pub fn sound_rows(&self) -> impl Iterator<Item = (&Row<'r>, &Figures<'r>)> {
        self.rows.iter().filter_map(|row| Some((row, row.figures.as_ref().ok()?)))
    }
}

impl<'r> Figures<'r> {
    /// `cell` is one of `sound`.
    fn new(cell: &'r Cell, sound: &[&Cell]) -> Self {
        let mut runs: Vec<_> = cell.runs.iter().collect();
        runs.sort_by(|a, b| a.wall_seconds.total_cmp(&b.wall_seconds));
        let peers: Vec<_> = sound.iter().copied().filter(|peer| peer.is_region() == cell.is_region()).collect();
        let standing = match sound[0] {
            first if std::ptr::eq(first, cell) => Standing::First,
            first if first.is_region() != cell.is_region() => Standing::Incomparable,
            first => Standing::Ratio(Ratio::of(time(cell).over(time(first)))),
        };
        let peaks = cell.runs.iter().map(|run| run.peak_rss_bytes as f64);
        let memory = cell.runs.iter().all(|run| !run.is_peak_upper_bound).then(|| Estimate::of(peaks));
        Self { time: time(cell), memory, standing, typical: runs[runs.len() / 2], cost: cost(cell, &peers) }
    }

    pub fn is_comparable(&self) -> bool {
        !matches!(self.standing, Standing::Incomparable)
    }
}
