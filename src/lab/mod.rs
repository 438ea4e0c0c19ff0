//! Measuring, comparing and stressing collectors.

mod analysis;
mod child;
pub mod compare;
pub mod lifetimes;
pub mod minheap;
mod page;
pub mod report;
mod results;
pub mod stats;
pub mod stress;

use indicatif::{ProgressBar, ProgressStyle};

const MIB: f64 = (1 << 20) as f64;

/// A bar on standard error, shown only if that is a terminal.
fn progress_bar(total: u64, unit: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{bar:40}} {{pos}}/{{len}} {unit}, {{eta}} left {{msg}}"));
    let bar = ProgressBar::new(total).with_style(style.expect("the template is well formed"));
    bar.tick();
    bar
}

/// A size for people to read.
pub fn format_bytes(bytes: u64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes >> shift > 0);
    unit.map_or(format!("{bytes} B"), |(shift, unit)| format!("{:.1} {unit}", bytes as f64 / (1_u64 << shift) as f64))
}

/// Lays `rows` out in columns: those of figures to the right, the others to the left. A cell that
/// starts with `!` marks a fault, and runs on past its column.
pub fn format_table(rows: &[Vec<String>]) -> String {
    let column =
        |index: usize| rows.iter().filter_map(move |row| row.get(index)).filter(|cell| !cell.starts_with("! "));
    let pad = |(index, cell): (usize, &String)| {
        let width = column(index).map(|cell| cell.chars().count()).max().unwrap_or(0);
        let is_figures = index > 0
            && column(index).skip(1).all(|cell| cell.starts_with(|c: char| c.is_ascii_digit() || "<>".contains(c)));
        if is_figures { format!("{cell:>width$}") } else { format!("{cell:<width$}") }
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n")
        .collect()
}
