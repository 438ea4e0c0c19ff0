//! `tenure compare`: programs across collectors, settings and heap sizes.

mod runner;
mod sweep;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use tenure_runtime::Engine;

use crate::conditions::{self, Conditions};
use crate::publish::{Destinations, Publisher};
use crate::results::{Origin, Results};
use crate::{invocation, report, stop};
use runner::Runner;

#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Options {
    /// The programs. Quote one to give it arguments: "sort.py 1000"
    #[arg(group = "program")]
    files: Vec<String>,
    /// The collectors
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "rc,gen", requires = "program")]
    gc: Vec<String>,
    /// How often to run each configuration
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..), requires = "program")]
    runs: u32,
    /// Try each value of a setting, for the collectors that have it; may be repeated
    #[arg(long, value_name = "KEY=V,V", requires = "program")]
    sweep: Vec<String>,
    /// Heap sizes to fill, as multiples of the smallest heap in which any of the collectors runs the program
    #[arg(long, value_name = "1.5x,3x", value_delimiter = ',', value_parser = parse_multiple, requires = "program")]
    heap: Vec<f64>,
    /// Another interpreter to time, such as python3.14; may be repeated
    #[arg(long, value_name = "COMMAND", requires = "program")]
    against: Vec<String>,
    /// Also show where each row's time goes, and count its work, in runs of their own
    #[arg(long, requires = "program")]
    explain: bool,
    /// Make only the runs that this results file lacks, and add them to it. With no program, as its command said
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// Seconds after which a run is stopped and marked
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..), requires = "program")]
    timeout: u64,
    #[command(flatten)]
    conditions: conditions::Options,
    #[command(flatten)]
    destinations: Destinations,
    #[command(flatten)]
    invocation: invocation::Options,
}

fn parse_multiple(text: &str) -> Result<f64, String> {
    let multiple =
        text.trim().trim_end_matches(['x', 'X', '×']).parse().ok().filter(|multiple| (0.01..=1e4).contains(multiple));
    multiple.ok_or_else(|| "write a multiple from 0.01x to 10000x, as in 1.5x".into())
}

impl Options {
    fn has_program(&self) -> bool {
        !self.files.is_empty() || self.invocation.has_program()
    }

    /// Those of the last command in `results` that named its programs.
    fn stored(results: &Results) -> Option<Self> {
        results.origins.iter().rev().find_map(|origin| {
            let mut words = origin.command.iter().map(OsString::from).collect();
            invocation::mark_program_arguments(&mut words);
            Self::try_parse_from(words.get(1..)?).ok().filter(Self::has_program)
        })
    }

    /// What `file` holds, and the options that complete it. A sweep that has yet to write its file starts afresh.
    fn resume(self, file: &Path) -> Result<(Self, Results), String> {
        let is_new = self.has_program() && !file.exists();
        let results = if is_new { Results::new(Vec::new()) } else { report::read_results(file)? };
        let mut options = match self.has_program() {
            true => self,
            false => {
                let no_command = || format!("'{}' has no command to resume: name the programs", file.display());
                let stored = Self::stored(&results).ok_or_else(no_command)?;
                Self { destinations: self.destinations.or_views_of(stored.destinations), ..stored }
            }
        };
        options.destinations.outputs.json.get_or_insert_with(|| file.into());
        Ok((options, results))
    }
}

pub fn run(collectors: &[Engine], options: Options) -> Result<ExitCode, String> {
    let (options, mut results) = match options.resume.clone() {
        Some(file) => options.resume(&file)?,
        None => (options, Results::new(Vec::new())),
    };
    let configurations = sweep::configurations(collectors, &options)?;
    let programs = options.invocation.invocations(&options.files)?;
    let Destinations { outputs, csv } = &options.destinations;
    let publisher = Publisher::new(outputs, csv.as_deref(), options.conditions.claims(&programs))?;
    let mut conditions = Conditions::new(&options.conditions)?;
    conditions.hash_seed = results.origins.last().and_then(|origin| origin.hash_seed).unwrap_or(conditions.hash_seed);
    results.origins.push(Origin::here(conditions.hash_seed));
    stop::listen()?;

    let measured = Runner::new(&options, configurations, conditions, &publisher)?.measure(&programs, &mut results);
    // What has been measured is kept, whatever ended the work. With nothing, older files stay as they are.
    if results.cells.iter().any(|cell| !cell.runs.is_empty() || cell.fault.is_some()) {
        publisher.publish_new(&results)?;
    }
    stop::exit_status(measured, results.status())
}
