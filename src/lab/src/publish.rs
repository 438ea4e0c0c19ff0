//! Handing over what a command has found, in each form that was asked for.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::output::{Claims, Output};
use super::page::Page;
use crate::console;

/// Results, statistics or a profile of lifetimes. It serializes as its stored file.
pub trait Document: Serialize {
    fn text(&self) -> String;

    fn page(&self) -> Page;

    fn write_csv(&self, _writer: &mut dyn Write) -> io::Result<()> {
        Err(io::Error::other("only the results of `tenure compare` have a CSV form"))
    }
}

/// A table, with what its reader must also know.
pub struct Section {
    /// Empty if what comes before says enough.
    pub title: String,
    /// The first is the heading.
    pub rows: Vec<Vec<String>>,
    pub remarks: Vec<String>,
}

impl Section {
    /// It ends with an empty line.
    pub fn text(&self) -> String {
        let title = (!self.title.is_empty()).then(|| format!("{}\n", self.title));
        let table = if self.rows.len() > 1 { crate::format_table(&self.rows) } else { "none\n".into() };
        let remarks = self.remarks.iter().map(|remark| format!("{remark}\n"));
        title.into_iter().chain([table]).chain(remarks).chain(["\n".into()]).collect()
    }
}

/// The files to write.
#[derive(Args)]
pub struct Outputs {
    /// Write everything as JSON
    #[arg(long, value_name = "OUT")]
    pub json: Option<PathBuf>,
    /// Write a report that opens in a browser, offline
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
}

/// The files to write, for a command that has runs to list.
#[derive(Args)]
pub struct Destinations {
    #[command(flatten)]
    pub outputs: Outputs,
    /// Write every run as a row of CSV
    #[arg(long, value_name = "OUT")]
    pub csv: Option<PathBuf>,
}

impl Destinations {
    /// These, with the page and the spreadsheet of `others` where they have none.
    pub fn or_views_of(self, others: Self) -> Self {
        let outputs = Outputs { json: self.outputs.json, html: self.outputs.html.or(others.outputs.html) };
        Self { outputs, csv: self.csv.or(others.csv) }
    }
}

pub struct Publisher {
    json: Option<Output>,
    html: Option<Output>,
    csv: Option<Output>,
}

impl Publisher {
    /// Checks each file now, so that long work does not end with nowhere to write.
    pub fn new(outputs: &Outputs, csv: Option<&Path>, mut claims: Claims) -> Result<Self, String> {
        let mut claim = |name: Option<&Path>, extension| name.map(|name| claims.output(name, extension)).transpose();
        Ok(Self {
            json: claim(outputs.json.as_deref(), "json")?,
            html: claim(outputs.html.as_deref(), "html")?,
            csv: claim(csv, "csv")?,
        })
    }

    /// Stores unfinished work, in case we are killed. A failure will show when it is published.
    pub fn checkpoint(&self, document: &impl Document) {
        self.json.iter().filter(|json| !json.is_stream()).for_each(|json| _ = json.write_json(document));
    }

    /// Writes each file and prints the text. The failure of one stops no other.
    pub fn publish(&self, document: &impl Document) -> Result<(), String> {
        let stored = self.json.as_ref().map(|json| json.write_json(document));
        all_of(stored.into_iter().chain([self.show(document)]))
    }

    /// As [`publish`](Self::publish), for a document that is stored nowhere else. After a failure
    /// that leaves it so, it goes to a temporary file.
    pub fn publish_new(&self, document: &impl Document) -> Result<(), String> {
        let stored = self.json.as_ref().map(|json| json.write_json(document));
        let is_stored = stored == Some(Ok(()));
        all_of(stored.into_iter().chain([self.show(document)])).map_err(|problem| match is_stored {
            true => problem,
            false => match rescue(document) {
                Ok(path) => format!("{problem}; all is saved in {}, which `tenure report` opens", path.display()),
                Err(error) => format!("{problem}; cannot write a temporary file either: {error}"),
            },
        })
    }

    /// Standard output comes last, since it may block.
    fn show(&self, document: &impl Document) -> Result<(), String> {
        let html = self.html.as_ref().map(|html| html.write(|to| to.write_all(document.page().finish().as_bytes())));
        let csv = self.csv.as_ref().map(|csv| csv.write(|to| document.write_csv(to)));
        all_of(html.into_iter().chain(csv).chain([console::print(&document.text()).map(drop)]))
    }
}

/// Succeeds if all of `outcomes` do, and otherwise tells of every failure.
pub fn all_of(outcomes: impl IntoIterator<Item = Result<(), String>>) -> Result<(), String> {
    let problems: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
}

fn rescue(document: &impl Document) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("tenure-").suffix(".json").tempfile()?;
    file.write_all(&serde_json::to_vec(document)?)?;
    Ok(file.keep()?.1)
}
