//! A profile as its reader asked to see it: the conclusions, the page, and the exit status.

use std::cmp::Reverse;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::findings::{Cycle, Findings, Origin, Site, UNCLOSED_FILE, Waiting};
use crate::page::{Axis, Frame, Key, Page, Series};
use crate::publish::{Document, Section};
use crate::{MIB, console, elide, format_bytes};

const CURVES: usize = 6;
/// What a library does fewer times than this, as in parsing arguments, fails no check.
const OFTEN: u64 = 100;
const SURVIVAL: &str = "Age is the bytes that the program has allocated since an object's birth. Where a curve crosses \
    50% is its half-life.";

#[derive(Args)]
#[group(skip)]
pub struct ViewOptions {
    /// The most rows in each table of a profile of lifetimes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Exit with status 1 if the profile has any of these
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fail_on: Vec<Check>,
    /// Do not fail for a finding whose message has this text, such as a library's folder; may be repeated
    #[arg(long, value_name = "TEXT", requires = "fail_on", value_parser = NonEmptyStringValueParser::new())]
    allow: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Check {
    /// A holder that is still growing at the end
    Leak,
    /// Cyclic garbage
    Cycles,
    /// Clean-up that only counting runs at once
    Prompt,
}

impl ViewOptions {
    pub fn has_checks(&self) -> bool {
        !self.fail_on.is_empty()
    }

    pub fn view<'f>(&'f self, findings: &'f Findings) -> View<'f> {
        View { findings, options: self }
    }
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct View<'f> {
    findings: &'f Findings,
    #[serde(skip)]
    options: &'f ViewOptions,
}

/// Whether the user can be held to account for something that has happened so many `times` to objects of `origin`.
fn is_users(origin: &Origin, times: u64) -> bool {
    !origin.is_import && times >= if origin.is_library { OFTEN } else { 1 }
}

impl Findings {
    fn users_cycles(&self) -> impl Iterator<Item = Cycle> {
        let of_site =
            |site: &Site| Cycle { origin: site.origin.clone(), count: site.cyclic_objects, ..Cycle::default() };
        // A file from before cycles were grouped has only its sites.
        let ungrouped = self.objects.sites.iter().filter(|_| self.objects.peak.is_none()).map(of_site);
        self.objects.cycles.iter().cloned().chain(ungrouped).filter(|cycle| is_users(&cycle.origin, cycle.count))
    }

    fn users_clean_up(&self) -> Vec<&Site> {
        let times = |site: &Site| site.prompt.values().sum();
        let is_unclosed = |site: &Site| site.prompt.contains_key(UNCLOSED_FILE) && !site.origin.is_import;
        let mut sites: Vec<_> =
            self.objects.sites.iter().filter(|site| is_users(&site.origin, times(site)) || is_unclosed(site)).collect();
        sites.sort_by_key(|site| (site.origin.is_library, Reverse(times(site))));
        sites
    }

    /// What makes `check` fail, the worst first.
    fn offences(&self, check: Check) -> Vec<String> {
        match check {
            Check::Leak if self.objects.peak.is_none() => {
                vec!["this profile has no surveys, so run `lifetimes` again".into()]
            }
            Check::Leak => self.objects.leaks.iter().map(|leak| format!("{} grows", leak.holding.path)).collect(),
            Check::Cycles => self
                .users_cycles()
                .map(|cycle| format!("{} x a cycle of the {}", cycle.count, cycle.origin.describe()))
                .collect(),
            Check::Prompt => (self.users_clean_up().iter())
                .map(|site| format!("{}, of the {}", site.describe_prompt(), site.origin.describe()))
                .collect(),
        }
    }

    fn unclosed_files(&self) -> Option<String> {
        let sites = self
            .by_line(|site| site.prompt.get(UNCLOSED_FILE).copied().filter(|_| !site.origin.is_import).unwrap_or(0));
        let count: u64 = sites.iter().map(|site| site.prompt[UNCLOSED_FILE]).sum();
        Some(format!("Files dropped unclosed: {count}, mostly from {}.", sites.first()?.origin.line().describe()))
    }

    fn totals(&self) -> String {
        let sum = |figure: fn(&Site) -> u64| self.objects.sites.iter().map(figure).sum::<u64>();
        let (bytes, cyclic) = (sum(|site| site.bytes), sum(|site| site.cyclic_bytes));
        format!(
            "{} allocates {} in {} objects; {}% of that ends as cyclic garbage, and {} is left at the end.",
            elide(&self.program, 200),
            format_bytes(bytes),
            sum(|site| site.objects),
            cyclic * 100 / bytes.max(1),
            format_bytes(sum(|site| site.surviving_bytes))
        )
    }

    fn leak(&self) -> Option<String> {
        self.objects.peak.as_ref()?;
        let Some((leak, others)) = self.objects.leaks.split_first() else {
            let has_run = self.objects.sites.iter().any(|site| site.origin.has_users_line());
            let has_failed = self.waiting.first().is_some_and(|run| run.fault.is_some());
            return (has_run || !has_failed).then(|| "No leak: nothing is still growing at the end.".into());
        };
        let holding = &leak.holding;
        let made = holding.origin.as_ref().map(Origin::line);
        let added = leak.added_at.as_ref().map(Origin::line).filter(|&line| Some(line) != made);
        let places = [("added at", added), ("mostly from", made)].into_iter();
        let places: String = places.filter_map(|(how, line)| Some(format!(", {how} {}", line?.describe()))).collect();
        let names: Vec<_> =
            self.waiting.iter().filter(|run| run.has_live_growth()).map(|run| &*run.collector).collect();
        let scope = match names.len() {
            0 => String::new(),
            count if count > 1 && count == self.waiting.len() => " under every collector".into(),
            _ => format!(" under {}", names.join(", ")),
        };
        let more = (!others.is_empty()).then(|| format!(" So are {} more.", others.len()).replace("are 1 ", "is 1 "));
        Some(format!(
            "Leak: {} holds {}{places}, and is growing{scope}.{}",
            holding.path,
            format_bytes(holding.bytes),
            more.unwrap_or_default()
        ))
    }

    fn failure(&self) -> Option<String> {
        let (failed, sound): (Vec<&Waiting>, Vec<_>) = self.waiting.iter().partition(|run| run.fault.is_some());
        let names = |runs: &[&Waiting]| Vec::from_iter(runs.iter().map(|run| &*run.collector)).join(", ");
        let fault = failed.first()?.fault.as_ref()?;
        if sound.is_empty() {
            return Some(format!("The program {fault}."));
        }
        let prompt = self.offences(Check::Prompt).into_iter().next().filter(|_| self.waiting[0].fault.is_none());
        let cause = prompt.map(|prompt| format!(" It may rely on clean-up that only counting runs at once: {prompt}."));
        let (failed, sound) = (names(&failed), names(&sound));
        Some(format!("It runs under {sound}, but under {failed} it {fault}.{}", cause.unwrap_or_default()))
    }

    /// The most pressing first.
    fn conclusions(&self) -> Vec<String> {
        let interrupted =
            self.is_interrupted.then(|| "The run was interrupted, and this is what it had done by then.".into());
        [self.failure(), self.leak(), self.unclosed_files(), interrupted, Some(self.totals())]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl View<'_> {
    /// Failure if a run failed, or a check does. It says which of those do.
    pub fn status(&self) -> ExitCode {
        let mut is_sound = self.findings.waiting.iter().all(|run| run.fault.is_none());
        for &check in Check::value_variants().iter().filter(|check| self.options.fail_on.contains(check)) {
            let name = check.to_possible_value().unwrap_or_default();
            let is_allowed = |offence: &String| self.options.allow.iter().any(|text| offence.contains(text));
            let offences = self.findings.offences(check).into_iter().filter(|offence| !is_allowed(offence));
            for offence in offences.take(self.options.top as usize) {
                console::complain(&format!("--fail-on {}: {offence}", name.get_name()));
                is_sound = false;
            }
        }
        if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn sections(&self) -> Vec<Section> {
        self.findings.sections(self.options.top as usize)
    }

    fn draw_growth(&self, page: &mut Page) {
        let line = |name: &str, family: &str, series: &[(u64, u64)]| {
            let key = Key { name: name.into(), family: family.into() };
            Series::exact(key, series.iter().map(|&(allocated, bytes)| (allocated as f64 / MIB, bytes as f64 / MIB)))
        };
        let leaks = self.findings.objects.leaks.iter().take(CURVES);
        let leaks = Vec::from_iter(leaks.map(|leak| line(&leak.holding.path, &leak.holding.path, &leak.series)));
        page.lines(
            "Growing at the end",
            Axis::linear("allocated outside imports (MiB)"),
            Axis::linear("held (MiB)"),
            &leaks,
        );
        let runs = |series: fn(&Waiting) -> &[(u64, u64)]| {
            let family = |run: &'_ Waiting| tenure_runtime::Engine::split(&run.collector).0.to_owned();
            Vec::from_iter(self.findings.waiting.iter().map(|run| line(&run.collector, &family(run), series(run))))
        };
        let allocated = Axis::linear("allocated (MiB)");
        page.lines("Live data", allocated, Axis::linear("reachable (MiB)"), &runs(|run| &run.live));
        page.lines("Garbage waiting", allocated, Axis::linear("found by a collection (MiB)"), &runs(|run| &run.series));
    }

    fn draw_survival(&self, page: &mut Page) {
        let curves = |sites: Vec<Site>, name: fn(&Origin) -> String| {
            let curve = |site: &Site| {
                let points = site.survival().map(|(age, share)| (age as f64 / 1024.0, share * 100.0)).skip(4);
                Series::exact(Key::alone(&name(&site.origin)), points)
            };
            Vec::from_iter(sites.iter().take(CURVES).map(curve))
        };
        let by_type = curves(self.findings.by_type(), |origin| origin.type_name.clone());
        let by_line = curves(self.findings.by_line(|site| site.bytes), |origin| {
            format!("{} {}", origin.line().describe(), origin.type_name)
        });
        let (x, y) = (Axis::logarithmic("age (KiB allocated since birth)"), Axis::linear("still alive (% of bytes)"));
        page.lines("Survival by type", x, y, &by_type);
        page.lines("Survival by line", x, y, &by_line);
        page.paragraph(SURVIVAL);
    }
}

impl Document for View<'_> {
    fn text(&self) -> String {
        let sections: String = self.sections().iter().map(Section::text).collect();
        format!("{}\n\n{}\n", self.findings.conclusions().join("\n"), sections.trim_end())
    }

    fn page(&self) -> Page {
        let mut page = Page::new("Lifetimes", &self.findings.conclusions().join(" "));
        self.draw_growth(&mut page);
        self.sections().iter().for_each(|section| page.section(section));
        let frames = self.findings.objects.stacks.iter().map(|call| Frame {
            depth: call.depth,
            label: format!("{} {}", call.function, call.place.abbreviate()),
            detail: format!("{} at {}", call.function, call.place.describe()),
            bytes: call.bytes,
            is_users: !call.is_library,
        });
        page.heading("Where it is allocated, and how long it lives");
        page.flame_graph("Bytes allocated by stack, with your own lines in orange", &Vec::from_iter(frames));
        self.draw_survival(&mut page);
        page
    }
}
