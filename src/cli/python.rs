//! The options and environment variables that `python` has.

use std::ffi::OsString;

use clap::{ArgAction::Count, Args};
use tenure_stdlib::Config;

const DEFAULT_MAX_STR_DIGITS: i32 = 4300;

#[derive(Args)]
#[command(next_help_heading = "Options of python")]
pub(super) struct Options {
    /// Warn of comparing bytes with text; twice, make that an error
    #[arg(short = 'b', action = Count)]
    bytes_warning: u8,
    /// Write no compiled code on import [env: PYTHONDONTWRITEBYTECODE]
    #[arg(short = 'B')]
    dont_write_bytecode: bool,
    #[arg(short = 'd', action = Count, hide = true)]
    debug: u8,
    /// Ignore the PYTHON* environment variables
    #[arg(short = 'E')]
    ignore_environment: bool,
    /// Start a prompt after the program [env: PYTHONINSPECT]
    #[arg(short = 'i', action = Count)]
    inspect: u8,
    /// Isolate the program from the user's environment: -E, -P and -s
    #[arg(short = 'I')]
    isolated: bool,
    /// Leave out asserts; twice, docstrings too [env: PYTHONOPTIMIZE]
    #[arg(short = 'O', action = Count)]
    optimize: u8,
    /// Do not put the program's folder on sys.path [env: PYTHONSAFEPATH]
    #[arg(short = 'P')]
    safe_path: bool,
    /// Start the prompt with no greeting
    #[arg(short = 'q', action = Count)]
    quiet: u8,
    #[arg(short = 'R', hide = true)]
    randomize_hashes: bool,
    /// Leave the user's own packages off sys.path [env: PYTHONNOUSERSITE]
    #[arg(short = 's')]
    no_user_site: bool,
    /// Do not import `site`
    #[arg(short = 'S')]
    no_site: bool,
    /// Do not buffer standard output and error [env: PYTHONUNBUFFERED]
    #[arg(short = 'u')]
    unbuffered: bool,
    #[arg(short = 'v', action = Count, hide = true)]
    verbose: u8,
    /// A filter of warnings, as action:message:category:module:line [env: PYTHONWARNINGS]
    #[arg(short = 'W', value_name = "FILTER")]
    warnings: Vec<String>,
    /// Skip the first line of the program's file
    #[arg(short = 'x')]
    pub skips_first_line: bool,
    /// dev, faulthandler, int_max_str_digits=N, tracemalloc[=N], or any entry for sys._xoptions
    #[arg(short = 'X', value_name = "OPTION")]
    extras: Vec<String>,
}

impl Options {
    fn ignores_environment(&self) -> bool {
        self.ignore_environment || self.isolated
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty() && !self.ignores_environment())
    }

    /// The greater of an option's count and its variable's number. Any other text counts as one.
    fn level(&self, count: impl Into<i32>, variable: &str) -> i32 {
        let number = |text: OsString| text.to_string_lossy().parse::<u16>().map_or(1, i32::from);
        self.variable(variable).map_or(0, number).max(count.into())
    }

    /// The text after `-X name=`, or else that of the variable.
    fn extra(&self, name: &str, variable: &str) -> Option<String> {
        let mut given = self.extras.iter().map(|option| option.split_once('=').unwrap_or((option, "")));
        let value = given.find(|(key, _)| *key == name).map(|(_, value)| value.into());
        value.or_else(|| Some(self.variable(variable)?.to_string_lossy().into_owned()))
    }

    /// The same as a number, which is one if it is left out.
    fn number(&self, name: &str, variable: &str, rule: &str, is_valid: fn(i32) -> bool) -> Result<Option<i32>, String> {
        let parse = |text: String| {
            let number = if text.is_empty() { Some(1) } else { text.parse().ok() };
            number
                .filter(|&number| is_valid(number))
                .ok_or_else(|| format!("-X {name} and {variable} must be {rule}, not '{text}'"))
        };
        self.extra(name, variable).map(parse).transpose()
    }

    /// The error is a message for the user.
    pub fn config(&self, argv: Vec<OsString>) -> Result<Config, String> {
        if self.randomize_hashes || self.ignores_environment() {
            tenure_runtime::object::hash::ignore_hash_seed();
        }
        let switch = |name, variable| self.number(name, variable, "0 or 1", |n| n == 0 || n == 1);
        let is_dev = self.extra("dev", "PYTHONDEVMODE").is_some();
        let digits =
            self.number("int_max_str_digits", "PYTHONINTMAXSTRDIGITS", "0, or 640 or more", |n| n == 0 || n >= 640)?;
        let flags = vec![
            ("debug", self.level(self.debug, "PYTHONDEBUG")),
            ("inspect", self.level(self.inspect, "PYTHONINSPECT")),
            ("interactive", self.inspect.into()),
            ("optimize", self.level(self.optimize, "PYTHONOPTIMIZE")),
            ("dont_write_bytecode", self.level(self.dont_write_bytecode, "PYTHONDONTWRITEBYTECODE").min(1)),
            ("no_user_site", self.level(self.no_user_site || self.isolated, "PYTHONNOUSERSITE").min(1)),
            ("no_site", self.no_site.into()),
            ("ignore_environment", self.ignores_environment().into()),
            ("verbose", self.level(self.verbose, "PYTHONVERBOSE")),
            ("bytes_warning", self.bytes_warning.into()),
            ("quiet", self.quiet.into()),
            ("isolated", self.isolated.into()),
            ("dev_mode", is_dev.into()),
            ("utf8_mode", switch("utf8", "PYTHONUTF8")?.unwrap_or(1)),
            (
                "warn_default_encoding",
                self.extra("warn_default_encoding", "PYTHONWARNDEFAULTENCODING").is_some().into(),
            ),
            ("safe_path", (self.safe_path || self.isolated || self.variable("PYTHONSAFEPATH").is_some()).into()),
            ("int_max_str_digits", digits.unwrap_or(DEFAULT_MAX_STR_DIGITS)),
            ("thread_inherit_context", switch("thread_inherit_context", "PYTHON_THREAD_INHERIT_CONTEXT")?.unwrap_or(0)),
            ("context_aware_warnings", switch("context_aware_warnings", "PYTHON_CONTEXT_AWARE_WARNINGS")?.unwrap_or(0)),
        ];
        let frames =
            self.number("tracemalloc", "PYTHONTRACEMALLOC", "from 0 to 65535", |n| (0..=0xFFFF).contains(&n))?;
        let handles_faults = is_dev || self.extra("faulthandler", "PYTHONFAULTHANDLER").is_some();
        let first_calls = [
            handles_faults.then_some(("faulthandler", "enable", None)),
            frames.filter(|&frames| frames > 0).map(|frames| ("_tracemalloc", "start", Some(frames))),
        ];
        let path = self.variable("PYTHONPATH");
        let absolute =
            |folder: std::path::PathBuf| std::path::absolute(std::path::Path::new(".").join(&folder)).unwrap_or(folder);
        Ok(Config {
            argv,
            path: path.iter().flat_map(std::env::split_paths).map(absolute).collect(),
            flags,
            warn_options: self.warn_options(is_dev),
            x_options: self.extras.clone(),
            is_unbuffered: self.level(self.unbuffered, "PYTHONUNBUFFERED") > 0,
            io_encoding: self.variable("PYTHONIOENCODING").unwrap_or_default().to_string_lossy().into_owned(),
            startup_file: self.variable("PYTHONSTARTUP").map(Into::into),
            first_calls: first_calls.into_iter().flatten().collect(),
        })
    }

    /// From the weakest to the strongest, each once.
    fn warn_options(&self, is_dev: bool) -> Vec<String> {
        let listed = self.variable("PYTHONWARNINGS").unwrap_or_default().to_string_lossy().into_owned();
        let for_bytes =
            [None, Some("default::BytesWarning"), Some("error::BytesWarning")][self.bytes_warning.min(2) as usize];
        let all = is_dev.then_some("default").into_iter().chain(listed.split(',').filter(|filter| !filter.is_empty()));
        let mut options = Vec::<String>::new();
        for filter in all.chain(self.warnings.iter().map(String::as_str)).chain(for_bytes) {
            options.extend((!options.iter().any(|known| known == filter)).then(|| filter.into()));
        }
        options
    }
}
