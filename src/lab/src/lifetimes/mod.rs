//! `tenure lifetimes`: what one program allocates, how long that lives, and what keeps it.

mod findings;
mod observer;
mod paths;
mod profiler;

use std::process::ExitCode;

use clap::Args;

use super::child::{Child, Invocation, read_json};
use super::conditions::{self, Conditions};
use super::progress_bar;
use super::publish::{Outputs, Publisher};
use crate::console;
use findings::Waiting;
pub(super) use findings::{FORMAT, Findings};
pub use observer::Profiling;
pub use profiler::Profile;
use tenure_runtime::Engine;

#[derive(Args)]
pub struct Options {
    /// The program
    file: String,
    #[command(flatten)]
    conditions: conditions::Options,
    #[command(flatten)]
    outputs: Outputs,
    /// Arguments for the program
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub fn run(collectors: &[Engine], options: &Options) -> Result<ExitCode, String> {
    let program = Invocation::parse(&options.file, &options.arguments)?;
    let publisher = Publisher::new(&options.outputs, None, options.conditions.claims(std::slice::from_ref(&program)))?;
    let conditions = Conditions::new(&options.conditions)?;
    let entries: Vec<_> = Engine::collecting(collectors).collect();
    let (mut sites, mut waiting, bar) = (Vec::new(), Vec::new(), progress_bar(entries.len() as u64, "collectors"));
    for entry in entries {
        let folder = tempfile::tempdir().map_err(|error| format!("cannot write a temporary file: {error}"))?;
        let file = folder.path().join("profile.json");
        let child = Child::tenure(&[format!("--gc={}", entry.name), format!("--gc-profile={}", file.display())])?;
        if let Err(fault) = conditions.apply(child, &program).run()? {
            bar.finish_and_clear();
            console::complain(&format!("under {}, {program} {fault}", entry.name));
            return Ok(ExitCode::FAILURE);
        }
        let profile: Profile = read_json(&file).ok_or_else(|| format!("{program} left no profile"))?;
        if sites.is_empty() {
            sites = profile.sites;
        }
        waiting.push(Waiting::new(entry.name, profile.waiting));
        bar.inc(1);
    }
    bar.finish_and_clear();

    sites.sort_by_key(|site| std::cmp::Reverse(site.bytes));
    let findings = Findings {
        format: FORMAT,
        program: program.to_string(),
        hash_seed: Some(conditions.hash_seed),
        sites,
        waiting,
    };
    publisher.publish_new(&findings).map(|()| ExitCode::SUCCESS)
}
