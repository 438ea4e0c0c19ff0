//! The prompt's line editor. It reads on a thread of its own, so that the program's threads go on meanwhile, and asks
//! the interpreter only for completions.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Helper};
use tenure_runtime::prelude::*;

pub(super) const INDENT: &str = "    ";

enum Message {
    /// A request for the names that start so.
    Complete(String, Sender<Vec<String>>),
    Line(rustyline::Result<String>),
}

struct Names(Sender<Message>);

impl Completer for Names {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_' || c == '.').len();
        if start == cursor {
            return Ok((cursor, vec![INDENT.into()]));
        }
        let (reply, names) = channel();
        _ = self.0.send(Message::Complete(line[start..cursor].into(), reply));
        Ok((start, names.recv().unwrap_or_default()))
    }
}

impl rustyline::hint::Hinter for Names {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Names {}
impl rustyline::validate::Validator for Names {}
impl Helper for Names {}

pub(super) struct Editor {
    inner: rustyline::Editor<Names, FileHistory>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    history: Option<PathBuf>,
}

impl Editor {
    pub fn new() -> rustyline::Result<Self> {
        let mut inner =
            rustyline::Editor::with_config(Config::builder().completion_type(CompletionType::List).build())?;
        let ((sender, messages), history) = (channel(), std::env::home_dir().map(|home| home.join(".tenure_history")));
        inner.set_helper(Some(Names(Sender::clone(&sender))));
        // A prompt is of use even with no history to read or write.
        history.iter().for_each(|path| _ = inner.load_history(path));
        Ok(Self { inner, sender, messages, history })
    }

    /// A line that starts as `indentation`.
    pub fn read(&mut self, vm: &mut Vm<'_>, prompt: &str, indentation: &str) -> rustyline::Result<String> {
        let Self { inner, sender, messages, .. } = self;
        let line = std::thread::scope(|scope| {
            scope.spawn(|| sender.send(Message::Line(inner.readline_with_initial(prompt, (indentation, "")))));
            loop {
                let messages = &mut *messages;
                match vm.unlocked(move || messages.recv()).map_err(|_| ReadlineError::Eof)? {
                    Message::Complete(start, reply) => _ = reply.send(complete(vm, &start).unwrap_or_default()),
                    Message::Line(line) => return line,
                }
            }
        })?;
        if !line.trim().is_empty() {
            _ = self.inner.add_history_entry(&line);
            self.history.iter().for_each(|path| _ = self.inner.append_history(path));
        }
        Ok(line)
    }
}

fn complete<'h>(vm: &mut Vm<'h>, start: &str) -> Res<'h, Vec<String>> {
    let names = vm.call_library("_tenure_startup", "complete", &[&*vm.new_str(start)?])?;
    vm.collect(&names)?.iter().map(|name| vm.to_string(name)).collect()
}
