//! All the programs at once: each configuration's geometric means, and the verdict.

use super::analysis::{Figures, Program, Row, Standing};
use super::estimate::{Estimate, Ratio};
use super::text::describe_standing;
use crate::publish::Section;
use crate::{NO_FIGURE, format_bytes, with_heading};

/// The verdict names at most so many of the slower configurations.
const MAX_NAMED: usize = 5;

/// A configuration that has a time for every program.
pub struct Mean<'p> {
    /// Its row for the first program.
    pub row: &'p Row<'p>,
    pub time: Estimate,
    pub memory: Option<Estimate>,
}

pub struct Overall<'p> {
    programs: &'p [Program<'p>],
    pub means: Vec<Mean<'p>>,
}

impl<'p> Overall<'p> {
    pub fn of(programs: &'p [Program<'p>]) -> Self {
        let mean = |row: &'p Row<'p>| {
            let find = |program: &'p Program<'p>| {
                program.sound_rows().find(|(other, figures)| other.label == row.label && figures.is_comparable())
            };
            let all: Vec<&Figures<'_>> = programs.iter().map(|each| Some(find(each)?.1)).collect::<Option<_>>()?;
            let memories: Option<Vec<_>> = all.iter().map(|figures| figures.memory).collect();
            let time = Estimate::mean_of(&Vec::from_iter(all.iter().map(|figures| figures.time)));
            Some(Mean { row, time, memory: memories.map(|memories| Estimate::mean_of(&memories)) })
        };
        Self { programs, means: programs.iter().take(1).flat_map(|program| &program.rows).filter_map(mean).collect() }
    }

    pub fn section(&self) -> Option<Section> {
        let first = self.means.first()?;
        let rows = self.means.iter().map(|mean| {
            let standing = |ours: Estimate, theirs: Estimate| match std::ptr::eq(mean, first) {
                true => describe_standing(Standing::First),
                false => describe_standing(Standing::Ratio(Ratio::of(ours.over(theirs)))),
            };
            vec![
                mean.row.label.clone(),
                format!("{:.3} s", mean.time.value()),
                standing(mean.time, first.time),
                mean.memory.map_or(NO_FIGURE.into(), |memory| format_bytes(memory.value() as u64)),
                mean.memory.zip(first.memory).map_or(NO_FIGURE.into(), |(ours, theirs)| standing(ours, theirs)),
            ]
        });
        let mut left_out: Vec<&str> = Vec::new();
        for label in self.programs.iter().flat_map(|program| &program.rows).map(|row| row.label.as_str()) {
            if !left_out.contains(&label) && self.means.iter().all(|mean| mean.row.label != label) {
                left_out.push(label);
            }
        }
        let count = self.programs.len();
        Some(Section {
            title: format!("Geometric means over {count} program{}", if count == 1 { "" } else { "s" }),
            rows: with_heading(&["", "time", "ratio [95%]", "peak memory", "ratio [95%]"], rows),
            remarks: Vec::from_iter(
                (!left_out.is_empty())
                    .then(|| format!("Left out, for want of a ratio on some program: {}.", left_out.join(", "))),
            ),
        })
    }

    /// The outcome in a sentence: the fastest configuration against the next.
    pub fn verdict(&self) -> String {
        let rows = || self.programs.iter().flat_map(|program| &program.rows);
        let marked = match rows().filter(|row| row.figures.is_err()).count() {
            0 if rows().any(|row| row.cell.varies()) => "Some output varies from run to run.".into(),
            0 => "Every run printed the same.".into(),
            faults => format!("{faults} marked cell{} left out.", if faults == 1 { " is" } else { "s are" }),
        };
        let mut ranking: Vec<_> = self.means.iter().map(|mean| (mean.row.label.as_str(), mean.time)).collect();
        ranking.sort_by(|a, b| a.1.value().total_cmp(&b.1.value()));
        let [(best, best_time), (next, next_time), rest @ ..] = &ranking[..] else {
            return format!("Fewer than two configurations can be compared on every program. {marked}");
        };

        let (ratio, count) = (Ratio::of(next_time.over(*best_time)), self.programs.len());
        let scope = if count > 1 { format!(" over {count} programs") } else { String::new() };
        let outcome = match ratio.interval {
            Some((low, high)) if ratio.is_significant() => {
                format!(
                    "{best} is fastest{scope}: {:.2} times as fast as {next} (95% interval {low:.2} to {high:.2}).",
                    ratio.value
                )
            }
            Some(_) => {
                let loses = |time: &Estimate| {
                    [best_time, next_time].iter().all(|&&ahead| Ratio::of(time.over(ahead)).is_significant())
                };
                let losers: Vec<_> = rest.iter().filter(|(_, time)| loses(time)).map(|(label, _)| *label).collect();
                let behind = match losers.len() {
                    0 => String::new(),
                    1..=MAX_NAMED => format!(" Both are faster than {}.", losers.join(", ")),
                    many => format!(" Both are faster than {many} of the other {}.", rest.len()),
                };
                format!("No winner{scope}: the difference between {best} and {next} is inside the noise.{behind}")
            }
            None => format!("No winner{scope}: one run cannot tell {best} from {next}."),
        };
        format!("{outcome} {marked}")
    }
}
