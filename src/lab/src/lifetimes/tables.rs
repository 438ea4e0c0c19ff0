//! The tables of a profile. Each has at most `top` rows.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use super::findings::{Findings, Holding, Origin, Place, Site, Waiting};
use super::growth::LEAST_GROWTH;
use crate::publish::Section;
use crate::{NO_FIGURE, format_bytes, with_heading};

const HALF_LIFE: &str = "Half-life: half of these bytes were dead before the program had allocated so much more. What \
    dies within a nursery's size, 1 MiB by default, costs a generational collector almost nothing.";
const KEEPS: &str = "`keeps` is the share of all that the program allocates that the holder has been keeping.";
const RETAINED: &str = "An object is held by the shortest path to it, and retained if no other holder leads to it.";
/// The heading of the column that has a library's line, where the first has the user's.
const VIA: &str = "via";

impl Place {
    pub(super) fn describe(&self) -> String {
        let (here, file) = (std::env::current_dir().unwrap_or_default(), Path::new(&self.file));
        format!("{}:{}", file.strip_prefix(here).unwrap_or(file).display(), self.line)
    }

    /// With only the last folder of its path.
    pub(super) fn abbreviate(&self) -> String {
        let start = self.file.rmatch_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1);
        format!("{}:{}", &self.file[start..], self.line)
    }
}

impl Origin {
    pub(super) fn has_users_line(&self) -> bool {
        !self.is_library || self.caller.is_some()
    }

    /// The user's own, if there is one.
    pub(super) fn line(&self) -> &Place {
        self.caller.as_ref().unwrap_or(&self.place)
    }

    /// As in `Request from app.py:11, via flask/ctx.py:309`.
    pub(super) fn describe(&self) -> String {
        let via = self.caller.as_ref().map(|_| format!(", via {}", self.place.describe()));
        format!("{} from {}{}", self.type_name, self.line().describe(), via.unwrap_or_default())
    }

    fn via(&self) -> String {
        match &self.caller {
            Some(_) => self.place.abbreviate(),
            None if self.is_import => "imports".into(),
            None => String::new(),
        }
    }
}

impl Site {
    /// The share of the bytes that is still alive at each age.
    pub(super) fn survival(&self) -> impl Iterator<Item = (u64, f64)> {
        self.died_within.iter().zip(0..u64::BITS).scan(self.bytes, |left, (died, bucket)| {
            *left = left.saturating_sub(*died);
            Some((1 << bucket, *left as f64 / self.bytes as f64))
        })
    }

    fn amounts(&self) -> [String; 3] {
        let half_life = self.survival().find(|&(_, share)| share <= 0.5);
        let half_life = half_life.map_or("outlives the run".into(), |(age, _)| format!("< {}", format_bytes(age)));
        [self.objects.to_string(), format_bytes(self.bytes), half_life]
    }

    pub(super) fn describe_prompt(&self) -> String {
        self.prompt.iter().map(|(what, count)| format!("{count} x {what}")).collect::<Vec<_>>().join(", ")
    }

    /// Adds the figures of `other`, and keeps its own examples.
    fn absorb(&mut self, other: &Self) {
        self.objects += other.objects;
        self.bytes += other.bytes;
        self.cyclic_objects += other.cyclic_objects;
        self.cyclic_bytes += other.cyclic_bytes;
        self.surviving_objects += other.surviving_objects;
        self.surviving_bytes += other.surviving_bytes;
        self.died_within.resize(self.died_within.len().max(other.died_within.len()), 0);
        self.died_within.iter_mut().zip(&other.died_within).for_each(|(sum, died)| *sum += died);
        other.prompt.iter().for_each(|(what, count)| *self.prompt.entry(what.clone()).or_default() += count);
    }
}

impl Findings {
    /// The sums of the sites that have one `key`, the heaviest first. Each is named for the heaviest of its sites.
    fn merge<'s, K: Ord>(&'s self, key: fn(&'s Site) -> K, weight: fn(&Site) -> u64) -> Vec<Site> {
        let mut sites: Vec<_> = self.objects.sites.iter().filter(|site| weight(site) > 0).collect();
        sites.sort_by_key(|site| Reverse(weight(site)));
        let mut sums = BTreeMap::<K, Site>::new();
        sites.into_iter().for_each(|site| {
            _ = sums.entry(key(site)).and_modify(|sum| sum.absorb(site)).or_insert_with(|| site.clone())
        });
        let mut sums: Vec<_> = sums.into_values().collect();
        sums.sort_by_key(|site| Reverse(weight(site)));
        sums
    }

    pub(super) fn by_type(&self) -> Vec<Site> {
        self.merge(|site| &site.origin.type_name, |site| site.bytes)
    }

    pub(super) fn by_line(&self, weight: fn(&Site) -> u64) -> Vec<Site> {
        self.merge(|site| (site.origin.line(), &site.origin.type_name), weight)
    }

    /// Whether memory grows in `run`.
    fn verdict(&self, run: &Waiting) -> &'static str {
        if !self.objects.leaks.is_empty() && run.has_live_growth() {
            "growing"
        } else if run.is_growing {
            "growing garbage"
        } else {
            "bounded"
        }
    }

    pub(super) fn sections(&self, top: usize) -> Vec<Section> {
        let ranking = |title: &str, heading: &[&str], weight: fn(&Site) -> u64, cells: fn(&Site) -> Vec<String>| {
            let sites = self.by_line(weight);
            by_origin(title, heading, sites.iter().take(top).map(|site| (&site.origin, cells(site))))
        };
        let types = self.by_type().into_iter().take(top);
        let types = types.map(|site| [&[site.origin.type_name.clone()][..], &site.amounts()].concat());
        let types = section("Allocation by type", with_heading(&["type", "objects", "bytes", "half-life"], types));
        let lines = ranking(
            "Allocation by line",
            &["objects", "bytes", "half-life"],
            |site| site.bytes,
            |site| site.amounts().into(),
        );

        let cycles = match self.objects.peak {
            Some(_) => {
                let rows = self.objects.cycles.iter().take(top).map(|cycle| {
                    let amounts = [cycle.count.to_string(), cycle.objects.to_string(), format_bytes(cycle.bytes)];
                    (&cycle.origin, amounts.into_iter().chain([cycle.sample.clone().unwrap_or_default()]).collect())
                });
                by_origin("Cyclic garbage", &["cycles", "objects", "bytes", "cycle"], rows)
            }
            None => ranking(
                "Cyclic garbage",
                &["objects", "bytes", "sample cycle"],
                |site| site.cyclic_bytes,
                |site| {
                    let sample = site.sample_cycle.clone().unwrap_or("held by a cycle".into());
                    vec![site.cyclic_objects.to_string(), format_bytes(site.cyclic_bytes), sample]
                },
            ),
        };
        let survivors = ranking(
            "Largest survivors",
            &["objects", "bytes", "mostly held by"],
            |site| site.surviving_bytes,
            |site| {
                let holder = site.held_by.clone().unwrap_or("the interpreter".into());
                vec![site.surviving_objects.to_string(), format_bytes(site.surviving_bytes), holder]
            },
        );
        let prompt = ranking(
            "Clean-up that is prompt under counting, and late under tracing",
            &["what"],
            |site| site.prompt.values().sum(),
            |site| vec![site.describe_prompt()],
        );
        let runs = self.waiting.iter().map(|run| {
            let live = run.live.iter().map(|&(_, bytes)| bytes).max().map_or(NO_FIGURE.into(), format_bytes);
            let fault = run.fault.as_ref().map(|fault| format!("! {fault}"));
            [run.collector.clone(), format_bytes(run.peak_bytes), self.verdict(run).into(), live]
                .into_iter()
                .chain(fault)
                .collect()
        });
        let runs = section(
            "Under each collector",
            with_heading(&["collector", "most garbage waiting", "memory", "most seen live"], runs),
        );

        let with_half_life = |section: Section| Section { remarks: vec![HALF_LIFE.into()], ..section };
        let rest = [types, with_half_life(lines), cycles, runs, survivors, prompt];
        self.holder_sections(top).into_iter().flatten().chain(rest).collect()
    }

    fn holder_sections(&self, top: usize) -> Option<[Section; 2]> {
        let peak = self.objects.peak.as_ref()?;
        let leaks = self.objects.leaks.iter().take(top);
        let leaks = leaks.map(|leak| {
            let added_at = leak.added_at.as_ref().map(|origin| origin.line().describe());
            holding_row(&leak.holding, &[format!("{:.2}%", leak.kept_share * 100.0), added_at.unwrap_or_default()])
        });
        let heading = ["holder", "type", "held", "retained", "keeps", "added at", "mostly from", "line", VIA];
        let mut leaks = section("Growing at the end", with_heading(&heading, leaks));
        leaks.remarks.push(match self.objects.leaks.len() {
            0 => format!("A leak shows if it grows by {} in the second half of the run.", format_bytes(LEAST_GROWTH)),
            _ => KEEPS.into(),
        });
        let holdings = peak.holdings.iter().take(top).map(|holding| holding_row(holding, &[]));
        let heading = ["holder", "type", "held", "retained", "mostly from", "line", VIA];
        let peak =
            section(&format!("Live at the peak of {}", format_bytes(peak.bytes)), with_heading(&heading, holdings));
        Some([leaks, Section { remarks: vec![RETAINED.into()], ..peak }])
    }
}

fn holding_row(holding: &Holding, more: &[String]) -> Vec<String> {
    let Holding { path, type_name, bytes, retained_bytes, origin } = holding;
    let origin = origin.as_ref().map(|origin| [origin.type_name.clone(), origin.line().describe(), origin.via()]);
    let first = [path.clone(), type_name.clone(), format_bytes(*bytes), format_bytes(*retained_bytes)];
    first.into_iter().chain(more.iter().cloned()).chain(origin.unwrap_or_default()).collect()
}

/// A table whose rows have a line, a type, and then what `heading` names.
fn by_origin<'o>(title: &str, heading: &[&str], rows: impl Iterator<Item = (&'o Origin, Vec<String>)>) -> Section {
    let rows = rows.map(|(origin, cells)| {
        [vec![origin.line().describe(), origin.type_name.clone()], cells, vec![origin.via()]].concat()
    });
    section(title, with_heading(&[&["line", "type"], heading, &[VIA]].concat(), rows))
}

/// It loses a last column of [`VIA`] that has nothing in it.
fn section(title: &str, mut rows: Vec<Vec<String>>) -> Section {
    if rows.iter().all(|row| row.last().is_some_and(|cell| cell.is_empty() || cell == VIA)) {
        rows.iter_mut().for_each(|row| _ = row.pop());
    }
    Section { title: title.into(), rows, remarks: Vec::new() }
}
