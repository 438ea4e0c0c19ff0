//! Results as a page.

use super::analysis::Program;
use super::{Origin, text};
use crate::page::{Axis, Page, Series};
use crate::stats::charts;
use crate::{MIB, NO_FIGURE, join_command};

const METHOD: &str = "Each run is a fresh process. Time is a geometric mean, and its ratio to the first row has a 95% \
    confidence interval. Cost is a lower bound on what memory management adds: the share by which a row's time exceeds \
    the least time less pauses of any of Tenure's rows. The other figures come from the run with the median time.";

pub fn page(origins: &[Origin], programs: &[Program<'_>]) -> Page {
    let mut page = Page::new("Collectors compared", &text::verdict(programs));
    for program in programs {
        page.heading(program.name);
        page.table(&text::table(program), false);
        text::remarks(program).iter().for_each(|remark| page.paragraph(remark));
        page.chart(
            "Time against heap size",
            Axis::linear("heap given, or else peak heap (MiB)"),
            Axis::linear("time (s)"),
            &time_against_heap(program),
        );
        let runs = || program.sound_rows().map(|(row, figures)| (row.label.as_str(), figures.typical));
        charts::heap(
            &mut page,
            &Vec::from_iter(runs().filter_map(|(label, run)| Some((label, run.statistics.as_ref()?)))),
        );
        charts::pauses(&mut page, &Vec::from_iter(runs().filter_map(|(label, run)| Some((label, run.pauses()?)))));
    }
    page.heading("Method");
    page.paragraph(METHOD);
    let heading = ["command", "PYTHONHASHSEED", "build", "machine"].map(String::from).into();
    let origins = origins.iter().map(|origin| {
        let seed = origin.hash_seed.map_or(NO_FIGURE.into(), |seed| seed.to_string());
        vec![join_command(&origin.command), seed, origin.build.clone(), origin.machine.clone()]
    });
    page.table(&std::iter::once(heading).chain(origins).collect::<Vec<_>>(), true);
    page
}

fn time_against_heap(program: &Program<'_>) -> Vec<Series> {
    let mut series: Vec<Series> = Vec::new();
    for (row, figures) in program.sound_rows() {
        let configuration = &row.cell.configuration;
        // A limit that was only a cap says nothing of the heap's size.
        let given = row.cell.heap_limit_bytes.filter(|_| configuration.is_heap_fixed);
        let Some(bytes) = given.or(figures.typical.statistics.as_ref().map(|statistics| statistics.peak_heap_bytes))
        else {
            continue;
        };
        let (name, point) = (configuration.series(), (bytes as f64 / MIB, figures.time.value()));
        match series.iter_mut().find(|(known, _)| *known == name) {
            Some((_, points)) => points.push(point),
            None => series.push((name, vec![point])),
        }
    }
    series.iter_mut().for_each(|(_, points)| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    series
}
