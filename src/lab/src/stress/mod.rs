//! `tenure stress`: generated programs under every collector and on the reference interpreter, with the
//! verifier on.
//!
//! Programs run in child processes, so that a crash or a hang is a finding like any other, and in
//! batches, so that starting those costs little.

mod classes;
mod instructions;
mod lifetimes;
mod threads;
mod watching;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use clap::Args;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::child::Child;
use super::{format_bytes, progress_bar};
use crate::console;
use lifetimes::Manner;
use tenure_runtime::Engine;

const BATCH: u64 = 25;
const SEPARATOR: &str = "-- end of case --\n";
/// A case makes a few thousand allocations.
const STRESS_PERIODS: [u64; 6] = [61, 149, 401, 797, 1499, 3001];

#[derive(Args)]
pub struct Options {
    /// What the programs and schedules follow from [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many programs to try
    #[arg(long, value_name = "N", default_value_t = 1000)]
    cases: u64,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// The collectors, each as NAME or NAME:KEY=VALUE [default: all that collect]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    gc: Vec<String>,
    /// Another interpreter that must agree, such as python3.14
    #[arg(long, value_name = "COMMAND")]
    against: Option<String>,
    /// Seconds after which a batch of programs counts as hanging
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
    /// How many simpler programs to try after a failure
    #[arg(long, value_name = "N", default_value_t = 600)]
    shrinks: usize,
}

#[derive(Clone, Debug)]
enum Case {
    Classes(Vec<classes::Statement>),
    Instructions(Vec<instructions::Function>),
    Lifetimes(Vec<lifetimes::Step>),
    Watching(Vec<watching::Step>),
    Threads(Vec<threads::Step>),
}

impl Case {
    /// Case `number` of `seed`, and the simpler ones that it shrinks to.
    fn generate(seed: u64, number: u64) -> impl ValueTree<Value = Self> {
        let random =
            TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(), number.to_le_bytes()].concat().repeat(2));
        let strategy = prop_oneof![
            4 => proptest::collection::vec(classes::statement(), 0..50).prop_map(Self::Classes),
            2 => proptest::collection::vec(instructions::function(), 0..8).prop_map(Self::Instructions),
            2 => proptest::collection::vec(lifetimes::step(), 0..40).prop_map(Self::Lifetimes),
            1 => proptest::collection::vec(watching::step(), 0..20).prop_map(Self::Watching),
            1 => proptest::collection::vec(threads::step(), 0..30).prop_map(Self::Threads),
        ];
        strategy
            .new_tree(&mut TestRunner::new_with_rng(Config::default(), random))
            .expect("the strategies reject nothing")
    }

    fn source(&self) -> String {
        match self {
            Self::Classes(statements) => classes::source(statements),
            Self::Instructions(functions) => instructions::source(functions),
            Self::Lifetimes(steps) => lifetimes::source(steps),
            Self::Watching(steps) => watching::source(steps),
            Self::Threads(steps) => threads::source(steps),
        }
    }
}

/// What the runs have exercised.
#[derive(Default)]
struct Coverage {
    collections: u64,
    promoted_bytes: u64,
    freed_in_cycles: u64,
    finalizers: u64,
    resurrections: u64,
}

impl std::ops::AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.collections += other.collections;
        self.promoted_bytes += other.promoted_bytes;
        self.freed_in_cycles += other.freed_in_cycles;
        self.finalizers += other.finalizers;
        self.resurrections += other.resurrections;
    }
}

/// An interpreter under test.
struct Subject {
    name: String,
    launch: Launch,
    manner: Manner,
}

enum Launch {
    /// This executable, with these options.
    Ours(Vec<String>),
    Other(Vec<String>),
}

struct Failure {
    subject: usize,
    problem: String,
}

struct Trial<'a> {
    subjects: &'a [Subject],
    period: u64,
    hash_seed: u32,
    timeout: Duration,
    shrinks: usize,
}

impl Trial<'_> {
    fn child(&self, subject: &Subject, file: &Path) -> Result<Child, String> {
        let child = match &subject.launch {
            Launch::Ours(options) => {
                let stress = ["--gc-verify", "--gc-stress", &self.period.to_string()].map(String::from);
                Child::tenure(&Vec::from_iter(options.iter().cloned().chain(stress)))?
            }
            Launch::Other(command) => Child::other(command),
        };
        Ok(child
            .program(&crate::invocation::Invocation::of_file(file, &[]))
            .hash_seed(self.hash_seed)
            .timeout(Some(self.timeout)))
    }

    fn source(cases: &[Case]) -> String {
        match cases {
            [case] => case.source(),
            _ => cases
                .iter()
                .map(|case| {
                    format!(
                        "exec(r'''{}''', {{'__name__': '__main__'}})\nprint({SEPARATOR:?}, end='')\n",
                        case.source()
                    )
                })
                .collect(),
        }
    }

    /// The outer error is ours, and the inner one a subject's.
    fn run(&self, cases: &[Case]) -> Result<Result<Coverage, Failure>, String> {
        let unwritable = |error| format!("cannot write a temporary file: {error}");
        let file = tempfile::Builder::new().suffix(".py").tempfile().map_err(unwritable)?;
        std::fs::write(&file, Self::source(cases)).map_err(unwritable)?;
        let (mut coverage, mut first) = (Coverage::default(), None);
        for (index, subject) in self.subjects.iter().enumerate() {
            let judged = self.child(subject, file.path())?.run()?.and_then(|run| {
                let output = run.output.text()?;
                if let Some(statistics) = run.statistics {
                    coverage.collections += statistics.pauses.collection_count();
                    coverage.promoted_bytes += statistics.promoted_bytes;
                    coverage.freed_in_cycles += if subject.manner.is_prompt { statistics.collected_objects } else { 0 };
                }
                coverage.finalizers += (output.matches("'finalized ").count()
                    + output.split_whitespace().filter(|word| word.starts_with('F')).count())
                    as u64;
                match run.complaints.lines().next_back() {
                    Some(complaint) => Err(format!("it complained: {complaint}")),
                    None => self.judge(cases, subject, &output, first.get_or_insert_with(|| output.clone())),
                }
            });
            match judged {
                Ok(resurrections) => coverage.resurrections += resurrections as u64,
                Err(problem) => return Ok(Err(Failure { subject: index, problem })),
            }
        }
        Ok(Ok(coverage))
    }

    /// Returns how many objects were revived.
    fn judge(&self, cases: &[Case], subject: &Subject, output: &str, expected: &str) -> Result<usize, String> {
        let outputs = output.split(SEPARATOR).chain(std::iter::repeat("")).zip(expected.split(SEPARATOR));
        let verdicts = cases.iter().zip(outputs).map(|(case, (output, expected))| match case {
            Case::Lifetimes(steps) => lifetimes::judge(steps, output, subject.manner),
            Case::Watching(_) | Case::Threads(_) => watching::judge(output).map(|()| 0),
            Case::Classes(_) | Case::Instructions(_) if output == expected => Ok(0),
            Case::Classes(_) | Case::Instructions(_) => {
                let (ours, theirs) = output
                    .lines()
                    .chain([""])
                    .zip(expected.lines().chain([""]))
                    .find(|(a, b)| a != b)
                    .unwrap_or_default();
                Err(format!("it printed '{ours}' where {} printed '{theirs}'", self.subjects[0].name))
            }
        });
        verdicts.sum()
    }

    /// The shortest program found that fails, out of a batch that has failed with `failure`.
    fn shrink(
        &mut self,
        seed: u64,
        numbers: std::ops::Range<u64>,
        failure: Failure,
    ) -> Result<(Vec<Case>, Failure), String> {
        // Alone, a case meets the collections at other places than in its batch.
        for period in [self.period, 7, 1] {
            let batch_period = std::mem::replace(&mut self.period, period);
            for mut tree in numbers.clone().map(|number| Case::generate(seed, number)) {
                let Err(failure) = self.run(&[tree.current()])? else { continue };
                let (mut smallest, mut has_next) = ((vec![tree.current()], failure), tree.simplify());
                for _ in 0..self.shrinks {
                    if !has_next {
                        break;
                    }
                    has_next = match self.run(&[tree.current()])? {
                        Ok(_) => tree.complicate(),
                        Err(failure) => {
                            smallest = (vec![tree.current()], failure);
                            tree.simplify()
                        }
                    };
                }
                return Ok(smallest);
            }
            self.period = batch_period;
        }
        Ok((numbers.map(|number| Case::generate(seed, number).current()).collect(), failure))
    }

    fn report(&mut self, seed: u64, numbers: std::ops::Range<u64>, failure: Failure) -> Result<String, String> {
        let path = PathBuf::from(format!("stress-{seed}-{}.py", numbers.start));
        let (cases, Failure { subject, problem }) = self.shrink(seed, numbers, failure)?;
        std::fs::write(&path, Self::source(&cases))
            .map_err(|error| format!("cannot write '{}': {error}", path.display()))?;
        let subject = &self.subjects[subject];
        Ok(format!(
            "{} failed: {problem}\nThe program is in {}. To replay it:\n    {}\n",
            subject.name,
            path.display(),
            self.child(subject, &path)?
        ))
    }
}

fn subjects(collectors: &[Engine], options: &Options) -> Result<Vec<Subject>, String> {
    let all: Vec<_> = Engine::collecting(collectors).map(|engine| engine.name.to_owned()).collect();
    let chosen = if options.gc.is_empty() { &all } else { &options.gc };
    let subject = |name: &str, configuration: &str, flags: &[&str]| {
        let (engine, _) = Engine::configure(collectors, configuration, &[])?;
        let launch = Launch::Ours(["--gc", configuration].iter().chain(flags).map(ToString::to_string).collect());
        match engine.collects {
            true => Ok(Subject {
                name: name.into(),
                launch,
                manner: Manner { is_prompt: engine.counts, clears_early: false },
            }),
            false => Err(format!("{} never collects, so there is nothing to stress", engine.name)),
        }
    };
    let reference = chosen.first().map(|first| subject("the reference interpreter", first, &["--reference"]));
    let ours =
        reference.into_iter().chain(chosen.iter().map(|configuration| subject(configuration, configuration, &[])));
    let judge = options.against.as_deref().map(|text| {
        let manner = Manner { is_prompt: true, clears_early: true };
        super::child::split_command(text).map(|command| Subject {
            name: text.into(),
            launch: Launch::Other(command),
            manner,
        })
    });
    judge.into_iter().chain(ours).collect()
}

pub fn run(collectors: &[Engine], options: &Options) -> Result<ExitCode, String> {
    let subjects = subjects(collectors, options)?;
    let seed =
        options.seed.unwrap_or_else(|| std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) % 1_000_000);
    let jobs = options.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let (next, is_over, bar) = (AtomicU64::new(0), AtomicBool::new(false), progress_bar(options.cases, "cases"));

    let work = || -> Result<Result<Coverage, String>, String> {
        let mut coverage = Coverage::default();
        while let start = next.fetch_add(BATCH, Ordering::Relaxed)
            && start < options.cases
            && !is_over.load(Ordering::Relaxed)
        {
            let numbers = start..options.cases.min(start + BATCH);
            let mut schedule = StdRng::seed_from_u64(seed ^ start.rotate_left(32));
            let period = STRESS_PERIODS.choose(&mut schedule).copied().unwrap_or(1);
            let mut trial = Trial {
                subjects: &subjects,
                period,
                hash_seed: schedule.random(),
                timeout: Duration::from_secs(options.timeout),
                shrinks: options.shrinks,
            };
            let cases: Vec<_> = numbers.clone().map(|number| Case::generate(seed, number).current()).collect();
            match trial.run(&cases).inspect_err(|_| is_over.store(true, Ordering::Relaxed))? {
                Ok(batch) => coverage += batch,
                Err(failure) if !is_over.swap(true, Ordering::Relaxed) => {
                    return trial.report(seed, numbers, failure).map(Err);
                }
                Err(_) => {}
            }
            bar.inc(cases.len() as u64);
        }
        Ok(Ok(coverage))
    };
    let outcomes = crossbeam::scope(|scope| {
        (0..jobs)
            .map(|_| scope.spawn(|_| work()))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|worker| worker.join())
            .collect::<Vec<_>>()
    });
    bar.finish_and_clear();

    let mut total = Coverage::default();
    for outcome in outcomes.into_iter().flatten() {
        match outcome.map_err(|_| "a worker failed")?? {
            Ok(coverage) => total += coverage,
            Err(report) => return console::print(&report).map(|_| ExitCode::FAILURE),
        }
    }
    let names: Vec<_> = subjects.iter().map(|subject| subject.name.as_str()).collect();
    let Coverage { collections, promoted_bytes, freed_in_cycles, finalizers, resurrections } = total;
    console::print(&format!(
        "{} cases of seed {seed} are clean under {}.\nThey took {collections} collections, which promoted {} and freed \
         {freed_in_cycles} objects in cycles; {finalizers} finalizers ran, and revived {resurrections} objects.\n",
        options.cases,
        names.join(", "),
        format_bytes(promoted_bytes),
    ))
}
