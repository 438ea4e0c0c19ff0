//! The program that a command of the lab runs: a file, a module or some code, with its arguments.

use std::ffi::OsString;
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use clap::Args;

use crate::child::split_command;
use crate::join_command;

const ARGUMENTS_HINT: &str = "; a program's arguments follow `--`";

/// The options that take the place of a file. A command that has these also has a group `program`, with its files.
#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// Run a module as a script. All that follows is its arguments
    #[arg(short = 'm', value_name = "MODULE", group = "program")]
    module: Option<String>,
    /// Run CODE. All that follows is its arguments
    #[arg(short = 'c', value_name = "CODE", group = "program", allow_hyphen_values = true)]
    code: Option<String>,
    /// Arguments for the program
    #[arg(last = true)]
    arguments: Vec<String>,
}

/// In the command line of one of the lab's commands, puts `--` after `-m MODULE` or `-c CODE`, where Python's own
/// options would end too.
pub fn mark_program_arguments(words: &mut Vec<OsString>) {
    let is_subcommand =
        words.get(1).is_some_and(|word| ["compare", "minheap", "lifetimes"].map(OsString::from).contains(word));
    let options = words.iter().map(|word| word.as_encoded_bytes()).take_while(|word| *word != b"--");
    let last = options.enumerate().find(|(_, word)| word.starts_with(b"-m") || word.starts_with(b"-c"));
    if let Some(end) = last.map(|(at, word)| at + 1 + usize::from(word.len() == 2))
        && is_subcommand
        && words.get(end).is_some_and(|next| next != "--")
    {
        words.insert(end, "--".into());
    }
}

enum Target {
    File(PathBuf),
    Module(String),
    Code(String),
}

pub struct Invocation {
    target: Target,
    arguments: Vec<String>,
}

impl Options {
    pub fn has_program(&self) -> bool {
        self.module.is_some() || self.code.is_some()
    }

    /// The programs: each of `files`, or else the module or the code.
    pub fn invocations(&self, files: &[String]) -> Result<Vec<Invocation>, String> {
        match self.module.clone().map(Target::Module).or(self.code.clone().map(Target::Code)) {
            Some(target) => Ok(vec![Invocation { target, arguments: self.arguments.clone() }]),
            None if files.is_empty() => Err("there is no program: give a file, -m MODULE or -c CODE".into()),
            None => (files.iter().enumerate())
                .map(|(index, text)| {
                    let hint = if index > 0 { ARGUMENTS_HINT } else { "" };
                    Invocation::parse(text, &self.arguments).map_err(|error| error + hint)
                })
                .collect(),
        }
    }

    /// The same, for a command that takes one.
    pub fn invocation(&self, files: &[String]) -> Result<Invocation, String> {
        match files {
            [_, extra, ..] => Err(format!("unexpected '{extra}' after the program{ARGUMENTS_HINT}")),
            _ => Ok(self.invocations(files)?.remove(0)),
        }
    }
}

impl Invocation {
    pub fn of_file(file: &Path, arguments: &[String]) -> Self {
        Self { target: Target::File(file.into()), arguments: arguments.into() }
    }

    /// `text` is a file or, if there is none of that name, a file and its first arguments.
    fn parse(text: &str, more: &[String]) -> Result<Self, String> {
        let words = split_command(text)
            .ok()
            .filter(|words| !Path::new(text).exists() && Path::new(&words[0]).exists())
            .unwrap_or(vec![text.into()]);
        crate::console::read(words[0].as_ref())?;
        Ok(Self::of_file(words[0].as_ref(), &[&words[1..], more].concat()))
    }

    pub fn file(&self) -> Option<&Path> {
        if let Target::File(file) = &self.target { Some(file) } else { None }
    }

    /// What follows an interpreter's own options.
    pub fn words(&self) -> Vec<String> {
        let target = match &self.target {
            // With a directory in front, no file's name can pass for an option or a command.
            Target::File(file) => vec![Path::new(".").join(file).to_string_lossy().into_owned()],
            Target::Module(name) => vec!["-m".into(), name.clone()],
            Target::Code(code) => vec!["-c".into(), code.clone()],
        };
        [target, self.arguments.clone()].concat()
    }
}

impl Display for Invocation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // This names the program in results, where `a.py "1 2"` must not pass for `a.py 1 2`.
        let quoted = |word: &String| match word.is_empty() || word.contains(char::is_whitespace) {
            true => join_command(std::slice::from_ref(word)),
            false => word.clone(),
        };
        match &self.target {
            Target::File(file) => write!(f, "{}", file.display()),
            Target::Module(name) => write!(f, "-m {name}"),
            Target::Code(code) => write!(f, "-c {}", quoted(code)),
        }?;
        self.arguments.iter().try_for_each(|argument| write!(f, " {}", quoted(argument)))
    }
}
