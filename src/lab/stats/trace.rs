//! `--gc-trace`: a timeline in Chrome's trace format, written as the run goes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use tenure_gc::{Event, Outcome};

pub(super) struct Trace {
    writer: BufWriter<File>,
    start: Instant,
    /// The first failure to write, kept for the end of the run.
    outcome: io::Result<()>,
}

impl Trace {
    pub(super) fn new(file: File) -> Self {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        let outcome = write!(
            writer,
            r#"{{"traceEvents":[{{"ph":"M","pid":1,"tid":1,"name":"thread_name","args":{{"name":"collector"}}}}"#
        );
        Self { writer, start: Instant::now(), outcome }
    }

    pub(super) fn note(&mut self, event: &Event<'_>) {
        if self.outcome.is_ok() {
            self.outcome = self.write(event);
        }
    }

    /// Starts an entry, with times in microseconds. Kinds and phases are plain words.
    fn open(&mut self, phase: char, name: &str, at: Instant, duration: Duration) -> io::Result<()> {
        let (at, duration) = ((at - self.start).as_nanos(), duration.as_nanos());
        write!(
            self.writer,
            ",\n{{\"ph\":\"{phase}\",\"pid\":1,\"tid\":1,\"name\":{name:?},\"ts\":{}.{:03}",
            at / 1000,
            at % 1000
        )?;
        write!(self.writer, ",\"dur\":{}.{:03}", duration / 1000, duration % 1000)
    }

    fn write(&mut self, event: &Event<'_>) -> io::Result<()> {
        let Outcome { kind, visited, dead, freed_bytes, promoted_bytes, .. } = event.outcome;
        self.open('X', kind, event.start, event.pause)?;
        write!(self.writer, r#","args":{{"cause":"{:?}","visited":{visited},"dead":{dead},"#, event.cause)?;
        write!(self.writer, r#""freed_bytes":{freed_bytes},"promoted_bytes":{promoted_bytes},"#)?;
        write!(self.writer, r#""heap_before":{},"heap_after":{}}}}}"#, event.heap_before, event.heap_after)?;
        for (name, start, duration) in event.phases() {
            self.open('X', name, start, duration).and_then(|()| write!(self.writer, "}}"))?;
        }
        self.write_size(event.start + event.pause, event.heap_after)
    }

    pub(super) fn note_size(&mut self, at: Instant, bytes: usize) {
        if self.outcome.is_ok() {
            self.outcome = self.write_size(at, bytes);
        }
    }

    fn write_size(&mut self, at: Instant, bytes: usize) -> io::Result<()> {
        self.open('C', "heap", at, Duration::ZERO)?;
        write!(self.writer, r#","args":{{"bytes":{bytes}}}}}"#)
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        std::mem::replace(&mut self.outcome, Ok(()))?;
        writeln!(self.writer, "\n]}}").and_then(|()| self.writer.flush())
    }
}
