//! Running a program, as `python` does.

use std::ffi::OsString;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory};
use tenure_gc::{Config, MAX_HEAP_BYTES, parse_size};

use crate::session::{self, Ending, Program};
use tenure_lab::measurement::{self, Measurement};
use tenure_runtime::vm::Dispatch;
use tenure_runtime::vm::signals::{self, Disposition, Listener};
use tenure_runtime::{Engine, MIN_HEAP_BYTES};

#[derive(Args)]
#[group(skip)]
pub(super) struct Options {
    /// The collector, as NAME or NAME:KEY=VALUE:KEY=VALUE; `tenure collectors` lists them [env: TENURE_GC]
    #[arg(long, value_name = "NAME")]
    gc: Option<String>,
    /// A setting of the collector, such as nursery=1M; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    gc_set: Vec<String>,
    /// The most that the heap may take: 64M, 1.5G, 512MiB
    #[arg(long, value_name = "SIZE")]
    heap_limit: Option<String>,
    /// As --heap-limit, and the collector fills that heap before each full collection
    #[arg(long, value_name = "SIZE", conflicts_with = "heap_limit")]
    heap_size: Option<String>,
    /// Collect after every N allocations: young ones, every 1000th full
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    gc_stress: Option<u64>,
    /// Check the heap around each collection, and poison freed memory
    #[arg(long)]
    gc_verify: bool,
    /// Run on the reference interpreter alone, with no fast path or cache
    #[arg(long)]
    reference: bool,
    #[command(flatten)]
    measurement: measurement::Options,
    /// Run CODE
    #[arg(short = 'c', value_name = "CODE", allow_hyphen_values = true)]
    code: Option<OsString>,
    /// Run a module as a script
    #[arg(short = 'm', value_name = "MODULE")]
    module: Option<String>,
    /// The program; `-` reads it from standard input. With none, a prompt starts
    file: Option<PathBuf>,
    #[command(flatten)]
    python: super::python::Options,
}

/// Removes, and returns, all that follows the program: it is the program's own, options or not.
pub(super) fn split_off_program_arguments(arguments: &mut Vec<OsString>) -> Vec<OsString> {
    let command = super::CommandLine::command();
    if arguments.get(1).is_some_and(|first| command.find_subcommand(first).is_some()) {
        return Vec::new();
    }
    let with_values = || command.get_arguments().filter(|option| option.get_action().takes_values());
    let mut end = 1;
    while let Some(argument) = arguments.get(end).map(|argument| argument.to_string_lossy()) {
        end += 1;
        if let Some(long) = argument.strip_prefix("--") {
            end += usize::from(long.is_empty() || with_values().any(|option| option.get_long() == Some(long)));
            if long.is_empty() {
                break;
            }
            continue;
        }
        let Some(letters) = argument.strip_prefix('-').filter(|letters| !letters.is_empty()) else { break };
        // In a run of letters, the first that takes a value has the rest for it, or else the next argument.
        let valued =
            letters.char_indices().find(|&(_, letter)| with_values().any(|option| option.get_short() == Some(letter)));
        end += usize::from(valued.is_some_and(|(at, _)| at + 1 == letters.len()));
        if matches!(valued, Some((_, 'c' | 'm'))) {
            break;
        }
    }
    arguments.split_off(end.min(arguments.len()))
}

impl Options {
    /// The program, and the name that `sys.argv` starts with.
    fn program(&self, is_interactive: bool) -> Result<(Program, OsString), String> {
        Ok(match (&self.code, &self.module, &self.file) {
            (Some(code), ..) => {
                (Program::Command(code.to_str().ok_or("the code after -c is not UTF-8")?.into()), "-c".into())
            }
            (_, Some(module), _) => (Program::Module(module.clone()), "-m".into()),
            (.., Some(path)) if path.as_os_str() != "-" => (self.program_at(path)?, path.into()),
            (.., dash) => {
                let name = dash.clone().unwrap_or_default().into();
                if is_interactive || std::io::stdin().is_terminal() {
                    return Ok((Program::Prompt, name));
                }
                let mut source = Vec::new();
                std::io::stdin()
                    .read_to_end(&mut source)
                    .map_err(|error| format!("cannot read standard input: {error}"))?;
                (Program::Piped(source), name)
            }
        })
    }

    fn program_at(&self, path: &Path) -> Result<Program, String> {
        /// What opens the last record of a Zip archive. No source has its control characters.
        const END_OF_ARCHIVE: &[u8] = b"PK\x05\x06";
        let mut source = if path.is_dir() { END_OF_ARCHIVE.into() } else { super::read(path)? };
        if source.windows(END_OF_ARCHIVE.len()).rev().take(1 << 16).any(|bytes| bytes == END_OF_ARCHIVE) {
            return Ok(Program::Package(path.into()));
        }
        if self.python.skips_first_line {
            source.drain(..source.iter().position(|&byte| byte == b'\n').unwrap_or(source.len()));
        }
        Ok(Program::File { source, path: path.into() })
    }
}

/// Reads the value of `--heap-limit` or `--heap-size`.
fn heap_limit(text: &str) -> Result<usize, String> {
    let bytes = parse_size(text)?;
    let range = format!("from {}M to {}G", MIN_HEAP_BYTES >> 20, MAX_HEAP_BYTES >> 30);
    if (MIN_HEAP_BYTES..=MAX_HEAP_BYTES).contains(&bytes) {
        Ok(bytes)
    } else {
        Err(format!("the heap limit must be {range}, not '{text}'"))
    }
}

pub(super) fn run(collectors: &[Engine], options: &Options, arguments: Vec<OsString>) -> Result<ExitCode, String> {
    let name = options.gc.clone().or_else(|| std::env::var("TENURE_GC").ok().filter(|name| !name.is_empty()));
    let (collector, mut settings) =
        Engine::configure(collectors, name.as_deref().unwrap_or(collectors[0].name), &options.gc_set)?;
    settings.is_heap_fixed = options.heap_size.is_some();
    let limit = options.heap_limit.as_deref().or(options.heap_size.as_deref()).map(heap_limit).transpose()?;
    let mut python = options.python.config(arguments)?;
    let (program, name) = options.program(python.flag("interactive") > 0)?;
    python.argv.insert(0, name);
    let measurement = Measurement::new(&options.measurement, options.file.as_deref())?;

    let observer = measurement.heap_observer();
    let config =
        Config { settings: Some(settings), limit, stress: options.gc_stress, verify: options.gc_verify, observer };
    let dispatch = if options.reference { Dispatch::Reference } else { Dispatch::Fast };
    let mut outcome = Ok(Ending::Status(1));
    let launched = (collector.launch)(config, crate::LIBRARY, dispatch, &mut |vm| {
        outcome =
            Listener::new(vm).map_err(|error| format!("cannot listen for signals: {error}")).and_then(|_listener| {
                measurement.start(vm);
                let mut inspected = Ok(());
                let ending = session::run(vm, &program, &python, |vm| inspected = measurement.inspect(vm));
                inspected.and(measurement.finish(vm)).map(|()| ending)
            });
    });
    launched.map_err(|_| "there is not enough memory to start")?;
    match outcome? {
        Ending::Status(status) => Ok(status.into()),
        Ending::Interrupted => {
            // A shell stops a script only if its child died of the signal.
            _ = signals::set_disposition(libc::SIGINT, Disposition::Default);
            _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::INT);
            Ok((128 + libc::SIGINT as u8).into())
        }
    }
}
