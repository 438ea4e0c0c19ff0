//! Whether runs print the same, apart from the lines that vary from one run of a configuration to the next.

use std::io;

use crate::child::Printed;

/// The most characters of a line that are quoted, and how many of those come before the first that differs.
const QUOTED: usize = 60;
const CONTEXT: usize = 20;

/// The output of one program, in configurations that have a number each.
#[derive(Default)]
pub struct Agreement {
    /// What each printed first, and how often it has run.
    firsts: Vec<Option<(Printed, usize)>>,
    /// By line.
    varies: Vec<bool>,
}

impl Agreement {
    /// Adds a run of `configuration`. If that printed something else before, describes the first such line.
    pub fn note(&mut self, configuration: usize, output: Printed) -> Result<Option<String>, String> {
        self.firsts.resize_with(self.firsts.len().max(configuration + 1), || None);
        let Some((first, runs)) = &mut self.firsts[configuration] else {
            self.firsts[configuration] = Some((output, 1));
            return Ok(None);
        };
        *runs += 1;
        let mut example = None;
        for_each_difference(first, &output, |index, before, now| {
            self.varies.resize(self.varies.len().max(index + 1), false);
            self.varies[index] = true;
            example.get_or_insert_with(|| {
                let [before, now] = quote([before, now]);
                format!("line {} was {before}, and then {now}", index + 1)
            });
        })?;
        Ok(example)
    }

    /// How many runs of `configuration` it has seen.
    pub fn runs(&self, configuration: usize) -> usize {
        self.first(configuration).map_or(0, |(_, runs)| *runs)
    }

    fn first(&self, configuration: usize) -> Option<&(Printed, usize)> {
        self.firsts.get(configuration)?.as_ref()
    }

    /// Describes the first line of `output` that is not what `reference` printed, and has not been seen to vary.
    pub fn difference(&self, reference: usize, output: &Printed) -> Result<Option<String>, String> {
        let Some((expected, _)) = self.first(reference) else { return Ok(None) };
        let mut example = None;
        for_each_difference(expected, output, |index, expected, found| {
            if example.is_none() && self.varies.get(index) != Some(&true) {
                let [expected, found] = quote([expected, found]);
                example = Some(format!("line {} is {found}, not {expected}", index + 1));
            }
        })?;
        Ok(example)
    }

    /// The same, for what `configuration` printed first.
    pub fn difference_of(&self, reference: usize, configuration: usize) -> Result<Option<String>, String> {
        self.first(configuration).map_or(Ok(None), |(output, _)| self.difference(reference, output))
    }
}

/// Visits the index of each line that differs, with both versions. One that is missing is empty, since it has no end.
fn for_each_difference(a: &Printed, b: &Printed, mut visit: impl FnMut(usize, &[u8], &[u8])) -> Result<(), String> {
    let mut compare = || {
        let (mut readers, mut lines) = ([a.reader()?, b.reader()?], [Vec::new(), Vec::new()]);
        for index in 0.. {
            for (reader, line) in readers.iter_mut().zip(&mut lines) {
                line.clear();
                io::BufRead::read_until(reader, b'\n', line)?;
            }
            match &lines {
                [a, b] if a != b => visit(index, a, b),
                [both, _] if both.is_empty() => break,
                _ => {}
            }
        }
        Ok::<_, io::Error>(())
    };
    if a.digest == b.digest {
        Ok(())
    } else {
        compare().map_err(|error| format!("cannot read a run's output: {error}"))
    }
}

/// Two versions of a line, each from shortly before they part.
fn quote(lines: [&[u8]; 2]) -> [String; 2] {
    let texts = lines.map(String::from_utf8_lossy);
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let skipped = if shared < QUOTED - CONTEXT { 0 } else { shared - CONTEXT };
    let has_ends = lines.iter().all(|line| line.is_empty() || line.ends_with(b"\n"));
    texts.map(|text| {
        let mut rest = text.strip_suffix('\n').filter(|_| has_ends).unwrap_or(&text).chars().skip(skipped);
        let shown: String = rest.by_ref().take(QUOTED).collect();
        let [before, after] = [skipped > 0, rest.next().is_some()].map(|is_cut| if is_cut { "…" } else { "" });
        if text.is_empty() { "missing".into() } else { format!("{before}{shown:?}{after}") }
    })
}
