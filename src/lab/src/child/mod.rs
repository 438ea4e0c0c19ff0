//! One run of a program in a fresh process.

mod cause;
mod foreign;
mod process;

use std::ffi::OsString;
use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::invocation::Invocation;
use super::stats::{Statistics, usage};
use super::{join_command, stop};
pub use foreign::Shim;
use process::Ended;

/// Only so much of the end of standard error is read.
const MAX_COMPLAINT_BYTES: u64 = 1 << 20;
/// Two readings of one resident size may differ, since the kernel counts pages in batches.
const RSS_TOLERANCE: u64 = 1 << 20;

/// A run that ended with status zero.
pub struct Finished {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// How long it was ready to run and had no processor, if that is known.
    pub queued_seconds: Option<f64>,
    pub peak_rss_bytes: u64,
    /// The process did not tell its peak, and the system's figure may be our own.
    pub is_peak_upper_bound: bool,
    pub output: Printed,
    /// What it wrote to standard error.
    pub complaints: String,
    /// `None` for another interpreter.
    pub statistics: Option<Statistics>,
    /// From another interpreter, if it loaded the [`Shim`].
    pub report: Option<foreign::Report>,
}

/// What a run wrote to standard output. It stays on disk, since it may be of any size.
pub struct Printed {
    file: File,
    /// The SHA-256, in hexadecimal.
    pub digest: String,
}

impl Printed {
    fn new(mut file: File) -> io::Result<Self> {
        file.rewind()?;
        let (mut reader, mut hasher) = (BufReader::new(&file), Sha256::new());
        while let bytes @ [_, ..] = reader.fill_buf()? {
            hasher.update(bytes);
            let length = bytes.len();
            reader.consume(length);
        }
        Ok(Self { digest: hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect(), file })
    }

    /// Reads it from the start. There can be only one reader at a time.
    pub fn reader(&self) -> io::Result<BufReader<&File>> {
        (&self.file).rewind().map(|()| BufReader::new(&self.file))
    }

    pub fn text(&self) -> Result<String, String> {
        read_end(&self.file, u64::MAX).map_err(|error| format!("its output cannot be read: {error}"))
    }
}

/// A command that runs a program.
#[derive(Default)]
pub struct Child {
    words: Vec<String>,
    is_tenure: bool,
    timeout: Option<Duration>,
    is_interruptible: bool,
    hash_seed: Option<u32>,
    input: Option<PathBuf>,
    /// The `PYTHONPATH` that leads another interpreter to the [`Shim`].
    shim_path: Option<OsString>,
}

/// Splits a command as a shell would, with nothing expanded.
pub fn split_command(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text)
        .filter(|words| !words.is_empty())
        .ok_or_else(|| format!("'{text}' is not a command: it is empty, or a quote is open"))
}

impl Child {
    /// This very binary, so that collectors registered with it are there too.
    pub fn tenure(options: &[String]) -> Result<Self, String> {
        let binary =
            std::env::current_exe().map_err(|error| format!("cannot find this program's own file: {error}"))?;
        let words = std::iter::once(binary.to_string_lossy().into_owned()).chain(options.iter().cloned()).collect();
        Ok(Self { words, is_tenure: true, ..Self::default() })
    }

    pub fn other(command: &[String]) -> Self {
        Self { words: command.to_vec(), ..Self::default() }
    }

    pub fn program(mut self, program: &Invocation) -> Self {
        self.words.extend(program.words());
        self
    }

    /// When we are asked to stop, it gets Ctrl-C and time to end, and is not just killed.
    pub fn interruptible(self) -> Self {
        Self { is_interruptible: true, ..self }
    }

    pub fn timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    pub fn hash_seed(self, seed: u32) -> Self {
        Self { hash_seed: Some(seed), ..self }
    }

    /// The file for its standard input, which is otherwise empty.
    pub fn input(self, file: Option<&Path>) -> Self {
        Self { input: file.map(Path::to_owned), ..self }
    }

    pub fn shim(self, shim: &Shim) -> Self {
        Self { shim_path: Some(shim.search_path.clone()), ..self }
    }

    /// Has this other interpreter compile `shim`, so that no timed run must, even if it writes no bytecode itself.
    pub fn compile(mut self, shim: &Shim) -> Result<(), String> {
        self.words.extend(["-m", "py_compile"].map(String::from));
        self.program(&Invocation::of_file(&shim.file, &[])).run().map(drop)
    }

    /// The outer error is ours, or a request to stop. The inner one says what went wrong with the program.
    pub fn run(&self) -> Result<Result<Finished, String>, String> {
        let outcome = self.try_run().map_err(|error| format!("cannot run {}: {error}", self.words[0]));
        // A run that met the signal is no measure of the program, however it ended.
        if stop::requested().is_some() { Err("interrupted".into()) } else { outcome }
    }

    /// As [`run`](Self::run), but a run that had to compile its imports is repeated, so that the
    /// first in a comparison does not pay for the others. Another interpreter does not tell whether
    /// it had to, so its run is repeated if it `is_first`.
    pub fn run_warm(&self, is_first: bool) -> Result<Result<Finished, String>, String> {
        match self.run()? {
            Ok(Finished { statistics: Some(Statistics { modules_cached: 1.., .. }), .. }) => self.run(),
            Ok(_) if is_first && !self.is_tenure => self.run(),
            outcome => Ok(outcome),
        }
    }

    /// The command, with the figures that it takes of itself going to `figures`.
    fn command(&self, figures: &Path) -> io::Result<Command> {
        let mut command = Command::new(&self.words[0]);
        if self.is_tenure {
            command.arg("--gc-stats").arg(figures);
        }
        if let Some(path) = &self.shim_path {
            command.env("PYTHONPATH", path).env(foreign::REPORT_VARIABLE, figures);
        }
        let input = self.input.as_ref().map(File::open).transpose()?;
        command
            .args(&self.words[1..])
            .envs(self.hash_seed.map(|seed| ("PYTHONHASHSEED", seed.to_string())))
            // Tracebacks are read by us, and not on a terminal.
            .env("PYTHON_COLORS", "0")
            .stdin(input.map_or_else(Stdio::null, Stdio::from));
        Ok(command)
    }

    fn try_run(&self) -> io::Result<Result<Finished, String>> {
        let (folder, output, errors) = (tempfile::tempdir()?, tempfile::tempfile()?, tempfile::tempfile()?);
        let figures = folder.path().join("figures.json");
        let mut command = self.command(&figures)?;
        command.stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let ended = process::run(&mut command, self.timeout, self.is_interruptible)?;
        ended.status.signal().into_iter().for_each(stop::expect_after);

        let complaints = read_end(&errors, MAX_COMPLAINT_BYTES)?;
        if let Some(fault) = self.fault(&ended, &complaints) {
            return Ok(Err(fault));
        }
        let (statistics, report): (Option<Statistics>, Option<foreign::Report>) =
            if self.is_tenure { (read_json(&figures), None) } else { (None, read_json(&figures)) };
        if self.is_tenure && statistics.is_none() {
            return Ok(Err("ended with no statistics".into()));
        }
        let told =
            statistics.as_ref().map(|ours| ours.peak_rss_bytes).or(report.as_ref().map(|theirs| theirs.peak_rss_bytes));
        Ok(Ok(Finished {
            seconds: ended.seconds,
            cpu_seconds: ended.cpu_seconds,
            queued_seconds: ended.queued_seconds,
            peak_rss_bytes: told.unwrap_or(ended.max_rss_bytes),
            is_peak_upper_bound: told.is_none() && ended.max_rss_bytes <= usage::resident()?.peak + RSS_TOLERANCE,
            output: Printed::new(output)?,
            complaints,
            statistics,
            report,
        }))
    }

    fn fault(&self, ended: &Ended, complaints: &str) -> Option<String> {
        let cause = cause::cause(complaints, ended.status.code()).map(|line| format!(": {line}")).unwrap_or_default();
        Some(match ended.status.code() {
            _ if ended.timed_out => format!("timed out after {} s", self.timeout.unwrap_or_default().as_secs_f64()),
            Some(0) => return None,
            Some(_) if cause.starts_with(": MemoryError") => "ran out of heap".into(),
            Some(code) => format!("failed with status {code}{cause}"),
            None => format!("crashed with {}{cause}", ended.status),
        })
    }
}

/// The text in the last `most` bytes of `file`.
fn read_end(mut file: &File, most: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// What a child was to leave at `path`, if it did.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

/// The command as a shell would take it.
impl Display for Child {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.hash_seed.iter().try_for_each(|seed| write!(f, "PYTHONHASHSEED={seed} "))?;
        f.write_str(&join_command(&self.words))
    }
}
