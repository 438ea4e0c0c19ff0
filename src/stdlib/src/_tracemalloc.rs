//! `_tracemalloc`, on the heap's journal.
//!
//! A tracing collector tells of no deaths. There a survey of the heap finds what counting would have freed: before
//! each answer, and whenever the traces have doubled. So only the peak differs, by the garbage between two surveys.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tenure_gc::JournalEntry;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{Event, Observer};

/// No survey is made for less.
const LEAST_SURVEY_BYTES: usize = 1 << 20;

pub static MODULE: NativeModule = NativeModule::new("_tracemalloc", initialize).state::<State>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, FUNCTIONS)
}

/// The innermost frames of a stack, each as a file's number and a line, and how many it had in all.
#[derive(PartialEq, Eq, Hash)]
struct Traceback {
    frames: Vec<(usize, u32)>,
    depth: usize,
}

#[derive(Default)]
struct Traces {
    /// Each object's size and origin, by its identity.
    objects: FxHashMap<u64, (usize, Rc<Traceback>)>,
    tracebacks: FxHashSet<Rc<Traceback>>,
    numbers: FxHashMap<String, usize>,
    files: Vec<String>,
    bytes: usize,
    peak: usize,
    /// What was left after the last survey.
    surveyed_bytes: usize,
}

impl Traces {
    fn capture(&mut self, vm: &Vm<'_>, limit: usize) -> Rc<Traceback> {
        let mut number = |file: &String| {
            self.numbers.get(file).copied().unwrap_or_else(|| {
                self.files.push(file.clone());
                *self.numbers.entry(file.clone()).or_insert(self.files.len() - 1)
            })
        };
        let frames =
            vm.allocation_places().take(limit).map(|(code, index)| (number(&code.source.filename), code.line(index)));
        let traceback = Traceback { frames: frames.collect(), depth: vm.depth() };
        self.tracebacks.get(&traceback).cloned().unwrap_or_else(|| {
            let traceback = Rc::new(traceback);
            self.tracebacks.insert(Rc::clone(&traceback));
            traceback
        })
    }

    fn catch_up(&mut self, vm: &Vm<'_>, limit: usize) {
        let mut origin = None;
        vm.read_journal(|entry| {
            let gone = match entry {
                JournalEntry::Born { identity, size, .. } => {
                    let origin = Rc::clone(origin.get_or_insert_with(|| self.capture(vm, limit)));
                    self.bytes += size;
                    self.objects.insert(identity, (size, origin))
                }
                JournalEntry::Died { identity } => self.objects.remove(&identity),
            };
            self.bytes -= gone.map_or(0, |(size, _)| size);
            self.peak = self.peak.max(self.bytes);
        });
        // A survey takes the whole heap's time, so a large heap has fewer.
        if self.bytes > 2 * self.surveyed_bytes + LEAST_SURVEY_BYTES.max(vm.totals().heap_bytes / 8) {
            self.survey(vm);
        }
    }

    fn survey(&mut self, vm: &Vm<'_>) {
        if !vm.counts()
            && let Ok(alive) = vm.unfreed_objects()
        {
            let mut all = std::mem::take(&mut self.objects);
            self.objects = alive.into_iter().filter_map(|object| all.remove_entry(&vm.identity(object))).collect();
            self.bytes = self.objects.values().map(|(size, _)| size).sum();
        }
        self.surveyed_bytes = self.bytes;
    }

    fn frames<'h>(&self, vm: &Vm<'h>, traceback: &Traceback) -> Res<'h> {
        let frames = traceback.frames.iter().map(|&(file, line)| (self.files[file].as_str(), line).into_obj(vm));
        let unknown = traceback.frames.is_empty().then(|| ("<unknown>", 0).into_obj(vm));
        vm.new_tuple(frames.chain(unknown).collect::<Res<'h, Vec<_>>>()?).into_obj(vm)
    }
}

#[derive(Default)]
struct Tracer {
    /// Unless it is stopped.
    traces: RefCell<Option<Traces>>,
    limit: std::cell::Cell<usize>,
}

impl Observer for Tracer {
    fn on_event<'h>(&self, vm: &mut Vm<'h>, event: Event<'_, 'h>) {
        if let (Event::Progress { .. }, Some(traces)) = (event, &mut *self.traces.borrow_mut()) {
            traces.catch_up(vm, self.limit.get());
        }
    }
}

struct State;

impl ModuleState for State {
    type Data<'h> = Rc<Tracer>;
}

/// What `answer` makes of the traces as they are now, unless tracing is stopped. What it allocates is not traced.
fn ask<T>(vm: &Vm<'_>, answer: impl FnOnce(&mut Traces) -> T) -> Option<T> {
    let tracer = vm.state::<State>();
    let mut traces = tracer.traces.borrow_mut();
    let traces = traces.as_mut()?;
    traces.catch_up(vm, tracer.limit.get());
    traces.survey(vm);
    let answer = answer(traces);
    vm.read_journal(|_| {});
    Some(answer)
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Starts to note where each object is allocated, with up to so many frames.
    fn start(vm: &mut Vm<'h>, #[default = "1"] nframe: Option<i32>) -> Res<'h, ()> {
        let limit @ 1..=0xFFFF = nframe.unwrap_or(1) else {
            return Err(vm.value_error("the number of frames must be in range [1; 65535]"));
        };
        if Self::is_tracing(vm) {
            return Ok(());
        }
        if vm.is_following_objects() {
            return Err(vm.error(Builtin::RuntimeError, "tracemalloc cannot run under `tenure lifetimes`"));
        }
        let tracer = Rc::clone(vm.state::<State>());
        *tracer.traces.borrow_mut() = Some(Traces::default());
        if tracer.limit.replace(limit as usize) == 0 {
            vm.add_observer(tracer);
        }
        vm.follow_objects(true);
        Ok(())
    }

    /// Stops tracing, and forgets the traces.
    fn stop(vm: &mut Vm<'h>) {
        if vm.state::<State>().traces.take().is_some() {
            vm.follow_objects(false);
        }
    }

    /// Whether allocations are being traced.
    fn is_tracing(vm: &Vm<'h>) -> bool {
        vm.state::<State>().traces.borrow().is_some()
    }

    /// Forgets the traces.
    fn clear_traces(vm: &Vm<'h>) {
        ask(vm, std::mem::take);
    }

    /// The most frames that a traceback keeps.
    fn get_traceback_limit(vm: &Vm<'h>) -> usize {
        vm.state::<State>().limit.get().max(1)
    }

    /// The bytes of the traced objects, now and at their peak.
    fn get_traced_memory(vm: &Vm<'h>) -> (usize, usize) {
        ask(vm, |traces| (traces.bytes, traces.peak)).unwrap_or_default()
    }

    /// Makes the present size the peak.
    fn reset_peak(vm: &Vm<'h>) {
        ask(vm, |traces| traces.peak = traces.bytes);
    }

    /// About how many bytes the traces themselves take.
    fn get_tracemalloc_memory(vm: &Vm<'h>) -> usize {
        let tracebacks = |traces: &Traces| -> usize {
            traces.tracebacks.iter().map(|each| size_of::<Traceback>() + size_of_val(&*each.frames)).sum()
        };
        let objects = |traces: &Traces| traces.objects.capacity() * size_of::<(u64, usize, Rc<Traceback>)>();
        ask(vm, |traces| objects(traces) + tracebacks(traces)).unwrap_or_default()
    }

    fn _get_object_traceback(vm: &Vm<'h>, obj: &Obj<'h>) -> Option<Res<'h>> {
        ask(vm, |traces| Some(traces.frames(vm, &traces.objects.get(&vm.identity(obj))?.1))).flatten()
    }

    fn _get_traces(vm: &Vm<'h>) -> Res<'h> {
        let list = ask(vm, |traces| {
            let (list, mut shared) = (vm.alloc::<List>(0)?, FxHashMap::default());
            for (size, origin) in traces.objects.values() {
                if !shared.contains_key(origin) {
                    shared.insert(origin, traces.frames(vm, origin)?);
                }
                list.get(vm).push(vm, (0, *size, &shared[origin], origin.depth.max(1)).into_obj(vm)?)?;
            }
            Ok(list)
        });
        list.unwrap_or_else(|| vm.alloc(0)).into_obj(vm)
    }
}
