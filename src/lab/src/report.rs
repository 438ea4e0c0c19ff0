//! `tenure report`: opens stored files, merges those of results, and shows them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::lifetimes::{self, Findings};
use super::output::Claims;
use super::publish::{Destinations, Publisher};
use super::results::{self, Results};
use super::stats::{self, Statistics};
use crate::console;

#[derive(Args)]
pub struct Options {
    /// Any number of files from `tenure compare --json`, or one from `tenure lifetimes --json` or --gc-stats
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    destinations: Destinations,
    #[command(flatten)]
    lifetimes: lifetimes::ViewOptions,
}

enum Stored {
    Results(Results),
    Statistics(Box<Statistics>),
    Lifetimes(Box<Findings>),
}

/// What tells a file's kind and version.
#[derive(Deserialize)]
struct Outline {
    format: u32,
    collector: Option<IgnoredAny>,
    sites: Option<IgnoredAny>,
}

impl Stored {
    fn read(path: &Path) -> Result<Self, String> {
        let bytes = console::read(path)?;
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
        let damaged = |error: serde_json::Error| {
            format!(
                "'{}' is damaged, or is not from `compare --json`, `lifetimes --json` or --gc-stats: {error}",
                path.display()
            )
        };
        let Outline { format, collector, sites } = serde_json::from_slice(bytes).map_err(damaged)?;
        let (newest, stored) = match (collector, sites) {
            (Some(_), _) => (stats::FORMAT, serde_json::from_slice(bytes).map(Self::Statistics)),
            (_, Some(_)) => (lifetimes::FORMAT, serde_json::from_slice(bytes).map(Self::Lifetimes)),
            _ => (results::FORMAT, serde_json::from_slice(bytes).map(Self::Results)),
        };
        if format > newest {
            let path = path.display();
            return Err(format!("'{path}' has format {format}, and this Tenure reads up to {newest}: upgrade Tenure"));
        }
        stored.map_err(damaged)
    }
}

pub(crate) fn read_results(path: &Path) -> Result<Results, String> {
    match Stored::read(path)? {
        Stored::Results(results) => Ok(results),
        _ => Err(format!("'{}' is not from `tenure compare`", path.display())),
    }
}

pub fn run(options: &Options) -> Result<ExitCode, String> {
    let Options { files, destinations: Destinations { outputs, csv }, lifetimes: view } = options;
    // The JSON holds all that was read, so it alone may take the place of an input.
    let json = outputs.json.as_ref().and_then(|json| json.canonicalize().ok());
    let inputs = files.iter().map(PathBuf::as_path).filter(|file| file.canonicalize().ok() != json);
    let publisher = Publisher::new(outputs, csv.as_deref(), Claims::new(inputs))?;

    let mut all = Results::new(Vec::new());
    for file in files {
        match Stored::read(file)? {
            Stored::Results(_) | Stored::Statistics(_) if view.has_checks() => {
                return Err(format!(
                    "--fail-on needs a profile from `tenure lifetimes`, which '{}' is not",
                    file.display()
                ));
            }
            Stored::Results(results) => all.merge(results),
            _ if files.len() > 1 => {
                return Err(format!(
                    "'{}' is not from `tenure compare`, so it cannot be merged: report it alone",
                    file.display()
                ));
            }
            Stored::Statistics(statistics) => return publisher.publish(&*statistics).map(|()| ExitCode::SUCCESS),
            Stored::Lifetimes(findings) => {
                let view = view.view(&findings);
                return publisher.publish(&view).map(|()| view.status());
            }
        }
    }
    publisher.publish(&all).map(|()| all.status())
}
