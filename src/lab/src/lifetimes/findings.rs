//! What `tenure lifetimes` has found: its file, its tables and its page.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::profiler::Site;
use crate::page::{Axis, Page, Series};
use crate::publish::Document;
use crate::{MIB, format_bytes, format_table};

/// The version of the file. Fields may be added without changing it.
pub const FORMAT: u32 = 1;
/// The rows that a table shows; the JSON has all.
const ROWS: usize = 10;
const CURVES: usize = 6;

/// The garbage that waits for one collector.
#[derive(Serialize, Deserialize)]
pub struct Waiting {
    collector: String,
    /// Bytes allocated, each with the garbage that a collection then found.
    series: Vec<(u64, u64)>,
    peak_bytes: u64,
    is_growing: bool,
}

impl Waiting {
    /// Garbage grows if the second half of the run sees a peak half again as high as the first half's,
    /// and one that a nursery or a threshold would not explain.
    pub(super) fn new(collector: &str, series: Vec<(u64, u64)>) -> Self {
        let end = series.last().map_or(0, |&(allocated, _)| allocated);
        let peak = |late: bool| {
            series
                .iter()
                .filter(|(allocated, _)| (*allocated > end / 2) == late)
                .map(|&(_, garbage)| garbage)
                .max()
                .unwrap_or(0)
        };
        let (early, late) = (peak(false), peak(true));
        Self {
            collector: collector.into(),
            peak_bytes: early.max(late),
            is_growing: late > early + early / 2 && late > 16 << 20,
            series,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub(super) format: u32,
    pub(super) program: String,
    /// The `PYTHONHASHSEED` of every run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hash_seed: Option<u32>,
    pub(super) sites: Vec<Site>,
    pub(super) waiting: Vec<Waiting>,
}

impl Site {
    fn place(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let file = std::path::Path::new(&self.file);
        format!("{}:{}", file.strip_prefix(here).unwrap_or(file).display(), self.line)
    }

    /// The share of the bytes that is still alive at each age.
    fn survival(&self) -> impl Iterator<Item = (u64, f64)> {
        self.died_within.iter().zip(0..u64::BITS).scan(self.bytes, |left, (died, bucket)| {
            *left = left.saturating_sub(*died);
            Some((1 << bucket, *left as f64 / self.bytes as f64))
        })
    }

    fn half_life(&self) -> String {
        self.survival()
            .find(|&(_, share)| share <= 0.5)
            .map_or("outlives the run".into(), |(age, _)| format!("< {}", format_bytes(age)))
    }

    fn absorb(&mut self, other: &Self) {
        (self.objects, self.bytes) = (self.objects + other.objects, self.bytes + other.bytes);
        self.died_within.resize(self.died_within.len().max(other.died_within.len()), 0);
        self.died_within.iter_mut().zip(&other.died_within).for_each(|(sum, died)| *sum += died);
    }
}

type Section = (&'static str, Vec<Vec<String>>);

impl Findings {
    fn summary(&self) -> String {
        let sum = |figure: fn(&Site) -> u64| self.sites.iter().map(figure).sum::<u64>();
        let (bytes, cyclic) = (sum(|site| site.bytes), sum(|site| site.cyclic_bytes));
        let (objects, surviving, percent) =
            (sum(|site| site.objects), format_bytes(sum(|site| site.surviving_bytes)), cyclic * 100 / bytes.max(1));
        format!(
            "{} allocates {} in {objects} objects; {percent}% of that ends as cyclic garbage, and {surviving} survives.",
            self.program,
            format_bytes(bytes)
        )
    }

    fn types(&self) -> Vec<Site> {
        let mut types = BTreeMap::<&str, Site>::new();
        self.sites.iter().for_each(|site| {
            types
                .entry(&site.type_name)
                .or_insert_with(|| Site { type_name: site.type_name.clone(), ..Site::default() })
                .absorb(site)
        });
        let mut types: Vec<_> = types.into_values().collect();
        types.sort_by_key(|site| std::cmp::Reverse(site.bytes));
        types
    }

    /// The sites that weigh most, as rows of the place, the type, and what `cells` gives.
    fn ranking<const N: usize>(
        &self,
        heading: [&str; N],
        weight: fn(&Site) -> u64,
        cells: fn(&Site) -> [String; N],
    ) -> Vec<Vec<String>> {
        let mut sites: Vec<_> = self.sites.iter().filter(|site| weight(site) > 0).collect();
        sites.sort_by_key(|site| std::cmp::Reverse(weight(site)));
        let rows = sites
            .into_iter()
            .take(ROWS)
            .map(|site| [site.place(), site.type_name.clone()].into_iter().chain(cells(site)).collect());
        std::iter::once(["line", "type"].into_iter().chain(heading).map(String::from).collect()).chain(rows).collect()
    }

    fn sections(&self) -> [Section; 6] {
        let table = |heading: &[&str], rows: Vec<Vec<String>>| {
            std::iter::once(heading.iter().map(|&title| title.into()).collect()).chain(rows).collect()
        };
        let amounts = |site: &Site| [site.objects.to_string(), format_bytes(site.bytes), site.half_life()];
        let types = self
            .types()
            .iter()
            .take(ROWS)
            .map(|site| [&[site.type_name.clone()][..], &amounts(site)].concat())
            .collect();
        let waiting = self.waiting.iter().map(|each| {
            vec![
                each.collector.clone(),
                format_bytes(each.peak_bytes),
                if each.is_growing { "growing" } else { "bounded" }.into(),
            ]
        });
        let cyclic = |site: &Site| {
            [
                site.cyclic_objects.to_string(),
                format_bytes(site.cyclic_bytes),
                site.sample_cycle.clone().unwrap_or("held by a cycle".into()),
            ]
        };
        let surviving = |site: &Site| {
            [
                site.surviving_objects.to_string(),
                format_bytes(site.surviving_bytes),
                site.held_by.clone().unwrap_or("the interpreter".into()),
            ]
        };
        let prompt = |site: &Site| {
            [site.prompt.iter().map(|(what, count)| format!("{count} x {what}")).collect::<Vec<_>>().join(", ")]
        };
        [
            ("Allocation by type", table(&["type", "objects", "bytes", "half-life"], types)),
            ("Allocation by line", self.ranking(["objects", "bytes", "half-life"], |site| site.bytes, amounts)),
            ("Cyclic garbage", self.ranking(["objects", "bytes", "sample cycle"], |site| site.cyclic_bytes, cyclic)),
            ("Garbage waiting for a collection", table(&["collector", "peak", "verdict"], waiting.collect())),
            (
                "Largest survivors",
                self.ranking(["objects", "bytes", "held by"], |site| site.surviving_bytes, surviving),
            ),
            (
                "Clean-up that is prompt under counting, and late under tracing",
                self.ranking(["what"], |site| site.prompt.values().sum(), prompt),
            ),
        ]
    }
}

impl Document for Findings {
    fn text(&self) -> String {
        let sections = self.sections().map(|(title, rows)| {
            format!("\n{title}\n{}", if rows.len() > 1 { format_table(&rows) } else { "none\n".into() })
        });
        format!("{}\n{}", self.summary(), sections.concat())
    }

    fn page(&self) -> Page {
        let mut page = Page::new("Lifetimes", &self.summary());
        let curve = |name: String, site: &Site| -> Series {
            (name, site.survival().map(|(age, share)| (age as f64 / 1024.0, share * 100.0)).skip(4).collect())
        };
        let by_type: Vec<_> =
            self.types().iter().take(CURVES).map(|site| curve(site.type_name.clone(), site)).collect();
        let by_line: Vec<_> = self
            .sites
            .iter()
            .take(CURVES)
            .map(|site| curve(format!("{} {}", site.place(), site.type_name), site))
            .collect();
        for (title, curves) in [("Survival by type", by_type), ("Survival by line", by_line)] {
            page.chart(
                title,
                Axis::logarithmic("age (KiB allocated since birth)"),
                Axis::linear("still alive (% of bytes)"),
                &curves,
            );
        }
        let in_mib = |series: &[(u64, u64)]| {
            series.iter().map(|&(allocated, garbage)| (allocated as f64 / MIB, garbage as f64 / MIB)).collect()
        };
        let waiting: Vec<Series> =
            self.waiting.iter().map(|each| (each.collector.clone(), in_mib(&each.series))).collect();
        page.chart(
            "Garbage waiting",
            Axis::linear("allocated (MiB)"),
            Axis::linear("found by a collection (MiB)"),
            &waiting,
        );
        for (title, rows) in &self.sections() {
            page.heading(title);
            if rows.len() > 1 { page.table(rows, true) } else { page.paragraph("None.") }
        }
        page
    }
}
