//! Measuring, comparing and stressing collectors.
#![deny(unsafe_code)]

mod agreement;
mod child;
pub mod compare;
mod conditions;
pub mod console;
mod invocation;
pub mod lifetimes;
pub mod measurement;
pub mod minheap;
mod module;
pub mod output;
mod page;
mod publish;
pub mod report;
mod results;
pub mod stats;
mod stop;
pub mod stress;

use indicatif::{ProgressBar, ProgressStyle};
use tenure_runtime::import::Package;

pub use invocation::mark_program_arguments;

/// The module `tenure`, with which a program measures itself.
pub static PACKAGE: Package = Package { modules: &[&module::MODULE], files: &tenure_compile::include_pack!() };

const MIB: f64 = (1 << 20) as f64;
/// What a table has for a figure that was not measured.
const NO_FIGURE: &str = "-";
/// What it has for one that cannot be told from none.
const NOISE: &str = "noise";

/// A bar on standard error, shown only if that is a terminal.
fn progress_bar(total: u64, unit: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{bar:40}} {{pos}}/{{len}} {unit}, {{eta}} left {{msg}}"));
    let bar = ProgressBar::new(total).with_style(style.expect("the template is well formed"));
    bar.tick();
    bar
}

/// A command as a shell would take it.
fn join_command(words: &[String]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).expect("only NUL cannot be quoted")
}

/// A size for people to read.
pub fn format_bytes(bytes: u64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes >> shift > 0);
    unit.map_or(format!("{bytes} B"), |(shift, unit)| format!("{:.1} {unit}", bytes as f64 / (1_u64 << shift) as f64))
}

/// `text` in at most `most` characters, with its middle left out if need be.
fn elide(text: &str, most: usize) -> String {
    let characters: Vec<_> = text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    if characters.len() <= most {
        return characters.into_iter().collect();
    }
    let (head, tail) = (most / 3, most.saturating_sub(most / 3 + 1));
    characters[..head].iter().chain(&['…']).chain(&characters[characters.len() - tail..]).collect()
}

/// A table whose first row is `heading`.
fn with_heading(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    std::iter::once(heading.iter().map(|&title| title.into()).collect()).chain(rows).collect()
}

/// For fields that are left out of a file.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_figure(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit() || "<>+".contains(c)) || [NO_FIGURE, NOISE].contains(&cell)
}

/// Lays `rows` out in columns: those of figures to the right, the others to the left. A cell that
/// starts with `!` marks a fault, and runs on past its column.
pub fn format_table(rows: &[Vec<String>]) -> String {
    let column =
        |index: usize| rows.iter().filter_map(move |row| row.get(index)).filter(|cell| !cell.starts_with("! "));
    let pad = |(index, cell): (usize, &String)| {
        let width = column(index).map(|cell| cell.chars().count()).max().unwrap_or(0);
        let is_figures = index > 0 && column(index).skip(1).all(|cell| is_figure(cell));
        if is_figures { format!("{cell:>width$}") } else { format!("{cell:<width$}") }
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n")
        .collect()
}
