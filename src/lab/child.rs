//! One run of a program in a fresh process.

use std::fmt::{self, Display, Formatter};
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::stats::Statistics;

/// A run that ended with status zero.
pub struct Finished {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_rss_bytes: u64,
    pub output: Vec<u8>,
    /// What it wrote to standard error.
    pub complaints: String,
    /// `None` for another interpreter.
    pub statistics: Option<Statistics>,
}

/// A command that runs a program.
pub struct Child {
    words: Vec<String>,
    is_tenure: bool,
    timeout: Option<Duration>,
}

/// Splits a command as a shell would, with nothing expanded.
pub fn split_command(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text)
        .filter(|words| !words.is_empty())
        .ok_or_else(|| format!("'{text}' is not a command: it is empty, or a quote is open"))
}

/// A program and its arguments.
pub struct Invocation {
    pub file: PathBuf,
    pub arguments: Vec<String>,
}

impl Invocation {
    /// `text` is a file or, if there is none of that name, a file and its first arguments.
    pub fn parse(text: &str, more: &[String]) -> Result<Self, String> {
        let mut words = split_command(text)
            .ok()
            .filter(|words| !Path::new(text).exists() && Path::new(&words[0]).exists())
            .unwrap_or(vec![text.into()]);
        let file = PathBuf::from(words.remove(0));
        crate::cli::read(&file)?;
        Ok(Self { file, arguments: [&words, more].concat() })
    }
}

impl Display for Invocation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {argument}"))
    }
}

impl Child {
    /// This very binary, so that collectors registered with it are there too.
    pub fn tenure(options: &[String]) -> Result<Self, String> {
        let binary =
            std::env::current_exe().map_err(|error| format!("cannot find this program's own file: {error}"))?;
        let words = std::iter::once(binary.to_string_lossy().into_owned()).chain(options.iter().cloned()).collect();
        Ok(Self { words, is_tenure: true, timeout: None })
    }

    pub fn other(command: &[String]) -> Self {
        Self { words: command.to_vec(), is_tenure: false, timeout: None }
    }

    pub fn program(mut self, file: &Path, arguments: &[String]) -> Self {
        // With a directory in front, no file's name can pass for an option or a command.
        self.words.push(Path::new(".").join(file).to_string_lossy().into_owned());
        self.words.extend_from_slice(arguments);
        self
    }

    pub fn timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// The outer error is ours. The inner one says what went wrong with the program.
    pub fn run(&self) -> Result<Result<Finished, String>, String> {
        self.try_run().map_err(|error| format!("cannot run {}: {error}", self.words[0]))
    }

    /// As [`run`](Self::run), but a run that had to compile its imports is repeated, so that the
    /// first in a comparison does not pay for the others.
    pub fn run_warm(&self) -> Result<Result<Finished, String>, String> {
        match self.run()? {
            Ok(Finished { statistics: Some(Statistics { modules_cached: 1.., .. }), .. }) => self.run(),
            outcome => Ok(outcome),
        }
    }

    fn try_run(&self) -> std::io::Result<Result<Finished, String>> {
        let (statistics, mut streams) =
            (tempfile::NamedTempFile::new()?, [tempfile::tempfile()?, tempfile::tempfile()?]);
        let mut command = Command::new(&self.words[0]);
        if self.is_tenure {
            command.arg("--gc-stats").arg(statistics.path());
        }
        command
            .args(&self.words[1..])
            .stdin(Stdio::null())
            .stdout(streams[0].try_clone()?)
            .stderr(streams[1].try_clone()?);
        let start = Instant::now();
        let (status, usage, timed_out) = wait(Pid::from_child(&command.spawn()?), self.timeout)?;
        let seconds = start.elapsed().as_secs_f64();

        let mut texts = [Vec::new(), Vec::new()];
        for (stream, text) in streams.iter_mut().zip(&mut texts) {
            stream.rewind().and_then(|()| stream.read_to_end(text))?;
        }
        let [output, complaints] = texts;
        let complaints = String::from_utf8_lossy(&complaints).into_owned();
        let last_words = complaints
            .lines()
            .rfind(|line| !line.starts_with("note: "))
            .map(|line| format!(": {line}"))
            .unwrap_or_default();
        let statistics = serde_json::from_reader(std::io::BufReader::new(statistics)).ok();
        Ok(match status.code() {
            _ if timed_out => Err(format!("timed out after {} s", self.timeout.unwrap_or_default().as_secs_f64())),
            Some(0) if self.is_tenure && statistics.is_none() => Err("ended with no statistics".into()),
            Some(0) => {
                let (cpu_seconds, peak_rss_bytes) =
                    (super::stats::cpu_seconds(&usage), super::stats::resident_bytes(&usage));
                Ok(Finished { seconds, cpu_seconds, peak_rss_bytes, output, complaints, statistics })
            }
            Some(_) if last_words.starts_with(": MemoryError") => Err("ran out of heap".into()),
            Some(code) => Err(format!("failed with status {code}{last_words}")),
            None => Err(format!("crashed with {status}{last_words}")),
        })
    }
}

/// Waits for `child`, and kills it at `timeout`. Returns its status, what it used, and whether it was killed.
#[expect(unsafe_code, reason = "only `wait4` gives one child's use of resources")]
fn wait(child: Pid, timeout: Option<Duration>) -> std::io::Result<(ExitStatus, libc::rusage, bool)> {
    let (alive, ended) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        ended.recv_timeout(timeout.unwrap_or(Duration::MAX)) == Err(mpsc::RecvTimeoutError::Timeout)
            && kill_process(child, Signal::KILL).is_ok()
    });
    // SAFETY: zero is a valid `rusage`, and the call only fills that and the status.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed());
        while libc::wait4(child.as_raw_pid(), &mut status, 0, &mut usage) < 0 {
            let error = std::io::Error::last_os_error();
            if error.kind() != std::io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        (status, usage)
    };
    drop(alive);
    Ok((ExitStatus::from_raw(status), usage, watchdog.join().unwrap_or(false)))
}

/// The command as a shell would take it.
impl Display for Child {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&shlex::try_join(self.words.iter().map(String::as_str)).map_err(|_| fmt::Error)?)
    }
}
