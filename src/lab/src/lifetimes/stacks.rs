//! A tree of the calls that lead to allocation, from samples.

use rustc_hash::FxHashMap;
use tenure_runtime::prelude::*;

use super::findings::Call;
use super::places::{Line, MAX_FRAMES, Places};

/// A sample is taken each time that the bytes allocated have grown by one part in so many, and by the least interval.
const SAMPLES_PER_RUN: u64 = 4096;
const LEAST_INTERVAL: u64 = 256;
/// Calls with less than one part in so many of the bytes are left out.
const PRECISION: u64 = 2000;

struct Node {
    function: Box<str>,
    line: Line,
    bytes: u64,
    children: Vec<usize>,
}

#[derive(Default)]
pub struct Stacks {
    nodes: Vec<Node>,
    tops: Vec<usize>,
    by_parent: FxHashMap<(Option<usize>, Line), usize>,
    /// The bytes that had been allocated at the last sample, and at which the next is due.
    sampled: u64,
    due: u64,
}

impl Stacks {
    /// Hears that the running line has brought the bytes allocated to `clock`. An import is charged to the line that asks for it.
    #[inline]
    pub fn note(&mut self, vm: &Vm<'_>, places: &mut Places, clock: u64, is_import: bool) {
        if clock >= self.due {
            self.sample(vm, places, clock, is_import);
        }
    }

    fn sample(&mut self, vm: &Vm<'_>, places: &mut Places, clock: u64, is_import: bool) {
        let bytes = clock - std::mem::replace(&mut self.sampled, clock);
        // With a steady interval, a loop whose period divides it would always be met at one line.
        let jitter = clock.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let interval = (clock / SAMPLES_PER_RUN).max(LEAST_INTERVAL);
        self.due = clock + interval / 2 + jitter % interval;

        let frames = vm.allocation_places().take(MAX_FRAMES).map(|(code, index)| (code, places.line(code, index)));
        let mut frames: Vec<_> = frames.collect();
        let importer = frames.iter().position(|(_, line)| is_import && !line.is_library);
        frames.drain(..importer.unwrap_or(0));
        let mut parent = None;
        for (code, line) in frames.into_iter().rev() {
            let index = *self.by_parent.entry((parent, line)).or_insert_with(|| {
                let index = self.nodes.len();
                parent.map_or(&mut self.tops, |parent| &mut self.nodes[parent].children).push(index);
                self.nodes.push(Node { function: code.qualname.clone(), line, bytes: 0, children: Vec::new() });
                index
            });
            self.nodes[index].bytes += bytes;
            parent = Some(index);
        }
    }

    /// In the order of a walk from the top, the largest first.
    pub fn calls(&self, places: &Places) -> Vec<Call> {
        let smallest_first = |indices: &[usize], depth: usize| {
            let nodes = indices.iter().map(|&index| (&self.nodes[index], depth));
            let mut nodes: Vec<_> = nodes.filter(|(node, _)| node.bytes >= self.sampled / PRECISION).collect();
            nodes.sort_by_key(|(node, _)| node.bytes);
            nodes
        };
        let (mut waiting, mut calls) = (smallest_first(&self.tops, 0), Vec::new());
        while let Some((Node { function, line, bytes, children }, depth)) = waiting.pop() {
            let (function, place) = (function.to_string(), places.place(*line));
            calls.push(Call { depth, function, place, is_library: line.is_library, bytes: *bytes });
            waiting.extend(smallest_first(children, depth + 1));
        }
        calls
    }
}
