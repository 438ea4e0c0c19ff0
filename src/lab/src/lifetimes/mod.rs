//! `tenure lifetimes`: what one program allocates, how long that lives, and what keeps it.
//!
//! The command runs the program under each collector, and [`Profiling`] runs inside it. Under counting, that follows
//! every object; under the others it only watches the collections.

mod cycles;
mod findings;
mod growth;
mod holders;
mod observer;
mod paths;
mod peak;
mod places;
mod profiler;
mod schedule;
mod stacks;
mod tables;
mod view;

use std::process::ExitCode;

use clap::Args;
use tenure_runtime::Engine;

use super::child::{Child, read_json};
use super::conditions::{self, Conditions};
use super::invocation::{self, Invocation};
use super::publish::{Outputs, Publisher};
use super::{progress_bar, stop};
pub(super) use findings::{FORMAT, Findings};
use findings::{Profile, Waiting};
pub(super) use observer::Profiling;
pub(super) use view::ViewOptions;

#[derive(Args)]
pub struct Options {
    /// The program. Its arguments follow `--`
    #[arg(group = "program")]
    file: Vec<String>,
    /// The collectors to run it under, besides one that counts [default: all that collect]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    gc: Vec<String>,
    #[command(flatten)]
    view: ViewOptions,
    #[command(flatten)]
    conditions: conditions::Options,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    invocation: invocation::Options,
}

/// Those to run under. The first counts, so that it sees each death.
fn configurations(collectors: &[Engine], asked: &[String]) -> Result<Vec<String>, String> {
    let mut all: Vec<_> = match asked {
        [] => Engine::collecting(collectors).map(|engine| (engine.counts, engine.name.into())).collect(),
        _ => asked
            .iter()
            .map(|name| Engine::configure(collectors, name, &[]).map(|(engine, _)| (engine.counts, name.trim().into())))
            .collect::<Result<_, _>>()?,
    };
    if !all.iter().any(|&(counts, _)| counts) {
        let counting = collectors.iter().find(|engine| engine.counts).ok_or("there is no collector that counts")?;
        all.push((true, counting.name.into()));
    }
    all.sort_by_key(|&(counts, _)| !counts);
    Ok(all.into_iter().map(|(_, name)| name).collect())
}

pub fn run(collectors: &[Engine], options: &Options) -> Result<ExitCode, String> {
    let configurations = configurations(collectors, &options.gc)?;
    let program = options.invocation.invocation(&options.file)?;
    let publisher = Publisher::new(&options.outputs, None, options.conditions.claims(std::slice::from_ref(&program)))?;
    let conditions = Conditions::new(&options.conditions)?;
    stop::listen()?;

    let mut findings = Findings::new(program.to_string(), conditions.hash_seed);
    let bar = progress_bar(configurations.len() as u64, "collectors");
    let measured = configurations.iter().try_for_each(|name| {
        bar.set_message(name.clone());
        profile(&program, &conditions, name, &mut findings).inspect(|()| bar.inc(1))
    });
    bar.finish_and_clear();
    let view = options.view.view(&findings);
    if !findings.waiting.is_empty() {
        publisher.publish_new(&view)?;
    }
    stop::exit_status(measured, view.status())
}

/// Adds to `findings` what a run under `collector` leaves, however it ends.
fn profile(
    program: &Invocation,
    conditions: &Conditions,
    collector: &str,
    findings: &mut Findings,
) -> Result<(), String> {
    let folder = tempfile::tempdir().map_err(|error| format!("cannot write a temporary file: {error}"))?;
    let file = folder.path().join("profile.json");
    let child = Child::tenure(&[format!("--gc={collector}"), format!("--gc-profile={}", file.display())])?;
    let outcome = conditions.apply(child, program).interruptible().run();
    let profile: Option<Profile> = read_json(&file);
    let is_first = findings.waiting.is_empty();
    // A run that was cut short is worth having only if there is no other.
    if outcome.is_ok() || is_first && profile.is_some() {
        let Profile { objects, collections } = profile.unwrap_or_default();
        let fault = outcome.as_ref().ok().and_then(|outcome| outcome.as_ref().err().cloned());
        findings.waiting.push(Waiting::new(collector, collections, fault));
        if is_first {
            (findings.objects, findings.is_interrupted) = (objects, outcome.is_err());
        }
    }
    outcome.map(drop)
}
