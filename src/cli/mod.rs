//! The command line.

mod python;
mod run;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};
use tenure_compile::Mode;
use tenure_gc::Unit;

use crate::Collectors;
use tenure_lab::console::{complain, print, read};
use tenure_lab::{self as lab, format_bytes};
use tenure_runtime::Engine;

/// The exit status for a wrong command line.
const USAGE: u8 = 2;

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (Python 3.14.0)");

/// A Python 3.14 interpreter whose memory manager is a plug-in.
#[derive(Parser)]
#[command(name = "tenure", version = VERSION, args_override_self = true, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(override_usage = "tenure [OPTIONS] [FILE | -c CODE | -m MODULE | -] [ARGS]\n       tenure <COMMAND>")]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Options,
}

#[derive(Subcommand)]
enum Command {
    /// List each collector with its settings and their defaults
    Collectors,
    /// Show a file's bytecode
    Dis { file: PathBuf },
    /// Run programs under several collectors, and show what each costs
    Compare(Box<lab::compare::Options>),
    /// Find the smallest heap limit under which a program runs
    Minheap(lab::minheap::Options),
    /// Find what grows and what holds it, what is allocated where, and how long that lives
    Lifetimes(lab::lifetimes::Options),
    /// Show stored results, statistics or lifetimes; results files are merged
    Report(lab::report::Options),
    /// Check the collectors against each other on generated programs
    Stress(lab::stress::Options),
}

/// Runs the command line of this process, with `collectors` to choose from.
pub fn main(collectors: &Collectors) -> ExitCode {
    let collectors = &*collectors.0;
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let program_arguments = run::split_off_program_arguments(&mut arguments);
    lab::mark_program_arguments(&mut arguments);
    let outcome = match CommandLine::try_parse_from(arguments) {
        Err(error) if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) => {
            print(&error.to_string())
        }
        Err(error) => {
            let text = error.to_string();
            let problem: Vec<_> =
                text.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
            Err(problem.join(" ") + "; see --help")
        }
        Ok(CommandLine { command: None, run }) => run::run(collectors, &run, program_arguments),
        Ok(CommandLine { command: Some(command), .. }) => match command {
            Command::Collectors => print(&describe(collectors)),
            Command::Dis { file } => disassemble(&file),
            Command::Compare(options) => lab::compare::run(collectors, *options),
            Command::Minheap(options) => lab::minheap::run(collectors, &options),
            Command::Lifetimes(options) => lab::lifetimes::run(collectors, &options),
            Command::Report(options) => lab::report::run(&options),
            Command::Stress(options) => lab::stress::run(collectors, &options),
        },
    };
    outcome.unwrap_or_else(|message| {
        complain(&message);
        ExitCode::from(USAGE)
    })
}

fn describe(collectors: &[Engine]) -> String {
    let mut text = String::new();
    for (index, collector) in collectors.iter().enumerate() {
        text +=
            &format!("{:<10} {}{}\n", collector.name, collector.summary, if index == 0 { " (default)" } else { "" });
        for setting in collector.settings {
            let (default, choices) = match setting.unit {
                Unit::Bytes => (format_bytes(setting.default as u64).replace(".0 ", ""), String::new()),
                Unit::Count => (setting.default.to_string(), String::new()),
                Unit::Choice(choices) => {
                    (choices.names[setting.default].into(), format!(": {}", choices.names.join(", ")))
                }
            };
            text += &format!("    {:<20} {}{choices}\n", format!("{}={default}", setting.name), setting.help);
        }
    }
    text
}

fn disassemble(path: &Path) -> Result<ExitCode, String> {
    let source = read(path)?;
    match tenure_compile::compile(
        String::from_utf8_lossy(&source).trim_start_matches('\u{FEFF}'),
        &path.to_string_lossy(),
        Mode::Exec.into(),
    )
    .result
    {
        Ok(code) => print(&code.to_string()),
        Err(error) => {
            eprintln!("{}:{}: SyntaxError: {}", path.display(), error.start.line, error.message);
            Ok(ExitCode::FAILURE)
        }
    }
}
