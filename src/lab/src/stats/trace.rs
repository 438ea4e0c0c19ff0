//! `--gc-trace`: a timeline in Chrome's trace format, written as the run goes.
//!
//! It must open however the run ends. So a file is closed after every write, and the next one starts
//! over the closing brackets. A stream cannot be, and gets the format's bare array, which may lack its end.

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use tenure_gc::{Event, Outcome};

use crate::output::Output;

const FIRST_ENTRY: &str = r#"{"ph":"M","pid":1,"tid":1,"name":"thread_name","args":{"name":"collector"}}"#;
const FILE_END: &str = "\n]}\n";
/// A pause is written at once. The heap's sizes come too fast for that, and are written at most this often.
const SIZE_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Trace {
    output: Output,
    file: File,
    /// Where the written entries end.
    end: u64,
    /// Whole entries that are yet to be written.
    entries: String,
    start: Instant,
    last_write: Instant,
    /// The first failure to write, kept for the end of the run.
    outcome: io::Result<()>,
}

/// A time as the format has it.
struct Microseconds(Duration);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0.as_micros(), self.0.subsec_nanos() % 1000)
    }
}

impl Trace {
    pub(super) fn new(output: Output) -> Result<Self, String> {
        let (opening, closing) = if output.is_stream() { ("[", "") } else { (r#"{"traceEvents":["#, FILE_END) };
        let file = output.start(|to| write!(to, "{opening}{FIRST_ENTRY}{closing}"))?;
        let (end, start) = ((opening.len() + FIRST_ENTRY.len()) as u64, Instant::now());
        Ok(Self { output, file, end, entries: String::new(), start, last_write: start, outcome: Ok(()) })
    }

    pub(super) fn note(&mut self, event: &Event<'_>) {
        let Event { cause, start, pause, heap_before, heap_after, .. } = *event;
        let Outcome { kind, visited, dead, freed_bytes, promoted_bytes, .. } = event.outcome;
        let figures = format_args!(
            "\"cause\":\"{cause:?}\",\"visited\":{visited},\"dead\":{dead},\"freed_bytes\":{freed_bytes},\
             \"promoted_bytes\":{promoted_bytes},\"heap_before\":{heap_before},\"heap_after\":{heap_after}"
        );
        self.add('X', kind, start, pause, figures);
        event.phases().for_each(|(name, start, duration)| self.add('X', name, start, duration, format_args!("")));
        self.add_size(start + pause, heap_after);
        self.write();
    }

    pub(super) fn note_size(&mut self, at: Instant, bytes: usize) {
        self.add_size(at, bytes);
        if at - self.last_write >= SIZE_INTERVAL {
            self.write();
        }
    }

    fn add_size(&mut self, at: Instant, bytes: usize) {
        self.add('C', "heap", at, Duration::ZERO, format_args!(r#""bytes":{bytes}"#));
    }

    /// Kinds and phases are plain words.
    fn add(&mut self, phase: char, name: &str, at: Instant, duration: Duration, arguments: fmt::Arguments<'_>) {
        let (at, duration) = (Microseconds(at - self.start), Microseconds(duration));
        _ = write!(
            self.entries,
            ",\n{{\"ph\":\"{phase}\",\"pid\":1,\"tid\":1,\"name\":{name:?},\"ts\":{at},\"dur\":{duration},\"args\":{{{arguments}}}}}"
        );
    }

    fn write(&mut self) {
        if self.outcome.is_ok() {
            self.outcome =
                if self.output.is_stream() { self.file.write_all(self.entries.as_bytes()) } else { self.extend_file() };
        }
        self.entries.clear();
        self.last_write = Instant::now();
    }

    fn extend_file(&mut self) -> io::Result<()> {
        let length = self.entries.len() as u64;
        self.entries += FILE_END;
        if let Err(error) = self.file.write_all_at(self.entries.as_bytes(), self.end) {
            // The disk may be full, but it has room for the file as it was.
            self.file.set_len(self.end + FILE_END.len() as u64)?;
            self.file.write_all_at(FILE_END.as_bytes(), self.end)?;
            return Err(error);
        }
        self.end += length;
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<(), String> {
        if self.output.is_stream() {
            self.entries += "\n]\n";
        }
        self.write();
        std::mem::replace(&mut self.outcome, Ok(())).map_err(|error| self.output.describe(error))
    }
}
