//! Measuring and comparing collectors.

pub mod compare;
pub mod stats;

/// A size for people to read.
pub fn format_bytes(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    units
        .into_iter()
        .find(|(shift, _)| bytes >> shift > 0)
        .map_or(format!("{bytes} B"), |(shift, unit)| format!("{:.1} {unit}", bytes as f64 / (1_u64 << shift) as f64))
}

/// Lays `rows` out in columns: the first to the left, the others to the right.
pub fn format_table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let pad = |(column, cell): (usize, &String)| {
        if column == 0 { format!("{cell:<0$}", width(0)) } else { format!("{cell:>0$}", width(column)) }
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(pad).collect::<Vec<_>>().join("   ").trim_end().to_owned() + "\n")
        .collect()
}
