//! Results as CSV.

use std::collections::BTreeSet;
use std::io::Write;

use super::analysis::{Program, Row};
use super::explanation::{Explanation, PARTS};
use super::{Configuration, Run};
use crate::stats::counter;

/// Columns, each with its heading and, if there is one, its value.
type Columns = Vec<(String, Option<String>)>;

/// One row for each run, and one for each fault. Only the first 15 columns are there when no row has a value for them.
pub fn write(programs: &[Program<'_>], to: &mut dyn Write) -> csv::Result<()> {
    const ALWAYS: usize = 15;
    let rows = || programs.iter().flat_map(|program| &program.rows);
    let keys: BTreeSet<_> = rows().flat_map(|row| settings(&row.cell.configuration)).map(|(key, _)| key).collect();
    let records: Vec<Columns> = rows()
        .flat_map(|row| match row.figures {
            Ok(_) => row.cell.runs.iter().map(|run| columns(row, Some(run), &keys)).collect(),
            Err(_) => vec![columns(row, None, &keys)],
        })
        .collect();
    let Some(first) = records.first() else { return Ok(()) };
    let is_kept = |&index: &usize| index < ALWAYS || records.iter().any(|record| record[index].1.is_some());
    let kept: Vec<_> = (0..first.len()).filter(is_kept).collect();
    let mut writer = csv::Writer::from_writer(to);
    writer.write_record(kept.iter().map(|&index| &first[index].0))?;
    for record in &records {
        writer.write_record(kept.iter().map(|&index| record[index].1.as_deref().unwrap_or_default()))?;
    }
    Ok(writer.flush()?)
}

fn settings(configuration: &Configuration) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    configuration
        .settings
        .iter()
        .filter_map(|setting| setting.split_once('='))
        .map(|(key, value)| (key.trim(), value.trim()))
}

/// A fault has no `run`.
fn columns(row: &Row<'_>, run: Option<&Run>, keys: &BTreeSet<&str>) -> Columns {
    let number = |name: &str, figure: Option<f64>| (name.to_owned(), figure.map(|figure| figure.to_string()));
    let words = |name: &str, words: Option<&str>| (text(name), words.map(text));
    let (cell, pauses, latency) = (row.cell, run.and_then(Run::pauses), run.and_then(Run::latency));
    let mut columns = vec![
        words("program", Some(&cell.program)),
        words("configuration", Some(&row.label)),
        number("heap_limit_bytes", cell.heap_limit_bytes.map(|limit| limit as f64)),
        words("fault", row.figures.as_ref().err().map(String::as_str)),
        number("wall_seconds", run.map(|run| run.wall_seconds)),
        number("cpu_seconds", run.map(|run| run.cpu_seconds)),
        number("peak_rss_bytes", run.filter(|run| !run.is_peak_upper_bound).map(|run| run.peak_rss_bytes as f64)),
        number("peak_heap_bytes", run.and_then(|run| Some(run.statistics.as_ref()?.peak_heap_bytes as f64))),
        number("collections", pauses.map(|pauses| pauses.collection_count() as f64)),
        number("pause_total_ms", pauses.map(|pauses| pauses.pause_ms.total)),
        number("pause_p50_ms", pauses.map(|pauses| pauses.pause_ms.p50)),
        number("pause_p99_ms", pauses.map(|pauses| pauses.pause_ms.p99)),
        number("pause_max_ms", pauses.map(|pauses| pauses.pause_ms.max)),
        words("collector", Some(&cell.configuration.name)),
        number("heap_multiple", cell.configuration.heap_multiple),
    ];
    let value_of = |key| settings(&cell.configuration).rfind(|(known, _)| *known == key).map(|(_, value)| value);
    columns.extend(keys.iter().map(|&key| words(key, value_of(key))));

    columns.push(number("requests", latency.map(|latency| latency.requests as f64)));
    for (kind, ms) in [("latency", latency.map(|each| each.plain_ms)), ("metered", latency.map(|each| each.metered_ms))]
    {
        let tail = [("p50", ms.map(|ms| ms.p50)), ("p99", ms.map(|ms| ms.p99)), ("p999", ms.map(|ms| ms.p999))];
        columns.extend(tail.map(|(name, ms)| number(&format!("{kind}_{name}_ms"), ms)));
    }

    let explanation = Explanation::of(row);
    let explanation = explanation.as_ref();
    for (index, part) in PARTS.iter().enumerate() {
        columns.push(number(
            &format!("{}_seconds", part.replace(' ', "_")),
            explanation.map(|each| each.parts[index].value),
        ));
    }
    let counted = explanation.map(|each| each.counted);
    columns.push(number("visited_objects", counted.map(|counted| counted.visited_objects as f64)));
    columns.push(number("collected_objects", counted.map(|counted| counted.collected_objects as f64)));
    for name in
        [counter::RETAINS, counter::RELEASES, counter::BARRIER_HITS, counter::REMEMBERED_SLOTS, counter::COPIED_BYTES]
    {
        columns.push(number(name, counted.and_then(|counted| Some(*counted.counters.get(name)? as f64))));
    }
    columns
        .extend(counter::EVENTS.map(|name| number(name, explanation.and_then(|each| Some(each.events(name)?.value)))));
    columns
}

/// Keeps a spreadsheet from taking `text` for a formula.
fn text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
}
