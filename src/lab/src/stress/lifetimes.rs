//! Programs that reach the differences which the lifetime contract allows: resurrection, and weak
//! references that are read or dropped before a collection. Collectors need not agree on these, so
//! each one's output is held to a model of what that kind of collector may do.

use std::collections::BTreeSet;

use proptest::prelude::*;

const VARIABLES: usize = 4;
const FIELDS: usize = 2;
const REFERENCES: usize = 3;

/// After each step the program prints what has happened: `F` and `C` with a step's number for a
/// finalizer and a callback, and `alive` or `dead` for a weak reference that it has read.
const PRELUDE: &str = r"import gc
from _weakref import ref
events, revived = [], []
class Plain:
    def __init__(self, n): self.n, self.f0, self.f1 = n, None, None
class Mortal(Plain):
    def __del__(self): events.append(f'F{self.n}')
class Phoenix(Plain):
    def __del__(self): events.append(f'F{self.n}'); revived.append(self)
def callback(n): return lambda _: events.append(f'C{n}')
def linger(reference):
    for _ in range(8):
        held = None
        for _ in range(70): []
        held = reference()
        for _ in range(70): []
    events.append('dead' if held is None else 'alive')
def report():
    count = len(events)
    print(*events[:count]); del events[:count]
v0 = v1 = v2 = v3 = w0 = w1 = w2 = None
";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Plain,
    Mortal,
    Phoenix,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    New {
        variable: usize,
        kind: Kind,
    },
    Link {
        holder: usize,
        field: usize,
        value: usize,
    },
    Drop {
        variable: usize,
    },
    Weak {
        reference: usize,
        target: usize,
        has_callback: bool,
    },
    /// If it `lingers`, it reads many times, with collections between the reads and while it holds the target.
    Read {
        reference: usize,
        lingers: bool,
    },
    DropWeak {
        reference: usize,
    },
    /// Collects, then lets go of the revived.
    ForgetRevived,
    Collect,
}

pub fn step() -> impl Strategy<Value = Step> {
    let (variable, reference) = (|| 0..VARIABLES, || 0..REFERENCES);
    let kind = prop_oneof![Just(Kind::Plain), Just(Kind::Mortal), Just(Kind::Phoenix)];
    prop_oneof![
        5 => (variable(), kind).prop_map(|(variable, kind)| Step::New { variable, kind }),
        5 => (variable(), 0..FIELDS, variable()).prop_map(|(holder, field, value)| Step::Link { holder, field, value }),
        3 => variable().prop_map(|variable| Step::Drop { variable }),
        3 => (reference(), variable(), any::<bool>()).prop_map(|(reference, target, has_callback)| Step::Weak { reference, target, has_callback }),
        4 => (reference(), any::<bool>()).prop_map(|(reference, lingers)| Step::Read { reference, lingers }),
        1 => reference().prop_map(|reference| Step::DropWeak { reference }),
        1 => Just(Step::ForgetRevived),
        1 => Just(Step::Collect),
    ]
}

pub fn source(steps: &[Step]) -> String {
    let line = |(n, step): (usize, &Step)| match *step {
        Step::New { variable, kind } => format!("v{variable} = {kind:?}({n})"),
        Step::Link { holder, field, value } => format!("if v{holder}: v{holder}.f{field} = v{value}"),
        Step::Drop { variable } => format!("v{variable} = None"),
        Step::Weak { reference, target, has_callback: true } => {
            format!("if v{target}: w{reference} = ref(v{target}, callback({n}))")
        }
        Step::Weak { reference, target, has_callback: false } => format!("if v{target}: w{reference} = ref(v{target})"),
        Step::Read { reference, lingers: true } => format!("if w{reference}: linger(w{reference})"),
        Step::Read { reference, lingers: false } => {
            format!("if w{reference}: events.append('dead' if w{reference}() is None else 'alive')")
        }
        Step::DropWeak { reference } => format!("w{reference} = None"),
        Step::ForgetRevived => "gc.collect(); events.append('forget'); revived = []".into(),
        Step::Collect => "gc.collect()".into(),
    };
    steps.iter().enumerate().map(line).fold(PRELUDE.into(), |source, line| source + &line + "\nreport()\n")
}

/// What the model assumes of a collector.
#[derive(Clone, Copy)]
pub struct Manner {
    /// It frees an object at the step at which its last reference goes.
    pub is_prompt: bool,
    /// It clears weak references without callbacks before finalizers run, as CPython 3.14 does.
    pub clears_early: bool,
}

#[derive(Clone, Default)]
struct Node {
    kind: Option<Kind>,
    fields: [Option<usize>; FIELDS],
    is_finalized: bool,
    was_garbage: bool,
    /// The contract requires it to be gone by now.
    is_gone: bool,
}

#[derive(Clone, Copy)]
struct Reference {
    step: usize,
    target: usize,
    has_callback: bool,
}

/// Objects and weak references go by the number of the step that made them.
#[derive(Default)]
struct Model {
    nodes: Vec<Node>,
    variables: [Option<usize>; VARIABLES],
    revived: Vec<usize>,
    held: [Option<Reference>; REFERENCES],
    /// Every weak reference made, those dropped since included.
    references: Vec<Reference>,
    called_back: BTreeSet<usize>,
}

/// Checks the `output` of the program for `steps`. Returns how many objects were revived.
pub fn judge(steps: &[Step], output: &str, manner: Manner) -> Result<usize, String> {
    let mut model = Model { nodes: vec![Node::default(); steps.len()], ..Model::default() };
    if output.lines().count() != steps.len() {
        return Err(format!("it printed {} lines for {} steps", output.lines().count(), steps.len()));
    }
    for (n, (&step, events)) in steps.iter().zip(output.lines()).enumerate() {
        model
            .advance(n, step, events, manner)
            .map_err(|fault| format!("at step {n}, which printed '{events}', {fault}"))?;
    }
    Ok(model.nodes.iter().filter(|node| node.is_finalized && node.kind == Some(Kind::Phoenix)).count())
}

impl Model {
    fn closure(&self, from: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(from));
        while let Some(id) = waiting.pop() {
            waiting.extend(self.nodes[id].fields.into_iter().flatten().filter(|_| !found.contains(&id)));
            found.insert(id);
        }
        found
    }

    fn reachable(&self) -> BTreeSet<usize> {
        self.closure(self.variables.into_iter().flatten().chain(self.revived.iter().copied()))
    }

    fn present(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&id| self.nodes[id].kind.is_some() && !self.nodes[id].is_gone)
    }

    /// Notes what is garbage now, and returns it.
    fn garbage(&mut self) -> Vec<usize> {
        let reachable = self.reachable();
        let garbage: Vec<_> = self.present().filter(|id| !reachable.contains(id)).collect();
        garbage.iter().for_each(|&id| self.nodes[id].was_garbage = true);
        garbage
    }

    fn advance(&mut self, n: usize, step: Step, events: &str, manner: Manner) -> Result<(), String> {
        match step {
            Step::New { variable, kind } => (self.nodes[n].kind, self.variables[variable]) = (Some(kind), Some(n)),
            Step::Link { holder, field, value } => {
                self.variables[holder].into_iter().for_each(|id| self.nodes[id].fields[field] = self.variables[value])
            }
            Step::Drop { variable } => self.variables[variable] = None,
            Step::Weak { reference, target, has_callback } if let Some(target) = self.variables[target] => {
                self.held[reference] = Some(Reference { step: n, target, has_callback });
                self.references.extend(self.held[reference]);
            }
            Step::DropWeak { reference } => self.held[reference] = None,
            _ => {}
        }
        let garbage = self.garbage();
        for event in events.split_whitespace() {
            match (event, step) {
                ("alive" | "dead", Step::Read { reference, .. }) => {
                    self.check_read(self.held[reference], event == "alive", manner)?
                }
                ("forget", _) => {
                    self.check_collected(&garbage)?;
                    self.revived.clear();
                    self.garbage();
                }
                _ => self.note(event)?,
            }
        }
        if let Step::Collect = step {
            self.check_collected(&garbage)?;
        }
        if manner.is_prompt { self.check_prompt() } else { Ok(()) }
    }

    fn note(&mut self, event: &str) -> Result<(), String> {
        let number =
            event.get(1..).and_then(|number| number.parse::<usize>().ok()).filter(|&number| number < self.nodes.len());
        match (event.as_bytes()[0], number) {
            (b'F', Some(id)) if self.nodes[id].was_garbage && !self.nodes[id].is_finalized => {
                self.nodes[id].is_finalized = true;
                self.revived.extend((self.nodes[id].kind == Some(Kind::Phoenix)).then_some(id));
                Ok(())
            }
            (b'F', _) => Err(format!("{event} finalized a reachable object, or one for the second time")),
            (_, step) => match self.references.iter().find(|reference| Some(reference.step) == step) {
                Some(reference)
                    if self.nodes[reference.target].was_garbage && self.called_back.insert(reference.step) =>
                {
                    Ok(())
                }
                _ => Err(format!("{event} is a callback for a reachable object, or for the second time")),
            },
        }
    }

    fn check_read(&self, reference: Option<Reference>, is_alive: bool, manner: Manner) -> Result<(), String> {
        let Reference { step, target, has_callback } =
            reference.ok_or("a weak reference was read that is not there")?;
        let was_revived = self.nodes[target].was_garbage && self.reachable().contains(&target);
        match is_alive {
            true if self.nodes[target].is_gone || self.called_back.contains(&step) => {
                Err(format!("object {target} outlived its death"))
            }
            false if !self.nodes[target].was_garbage || was_revived && !has_callback && !manner.clears_early => {
                Err(format!("a weak reference was cut from object {target}, which is reachable"))
            }
            _ => Ok(()),
        }
    }

    /// Requires that `id` has been dealt with.
    fn bury(&mut self, id: usize) -> Result<(), String> {
        if self.nodes[id].kind != Some(Kind::Plain) && !self.nodes[id].is_finalized {
            return Err(format!("object {id} should have been finalized"));
        }
        let is_owed = |reference: &&Reference| {
            reference.target == id && reference.has_callback && !self.called_back.contains(&reference.step)
        };
        if let Some(reference) = self.held.iter().flatten().find(is_owed) {
            return Err(format!("weak reference {} should have been called back", reference.step));
        }
        self.nodes[id].is_gone = true;
        Ok(())
    }

    /// All of `garbage` must be gone, but for what finalizers have revived.
    fn check_collected(&mut self, garbage: &[usize]) -> Result<(), String> {
        let reachable = self.reachable();
        garbage.iter().filter(|id| !reachable.contains(id)).try_for_each(|&id| self.bury(id))
    }

    /// Whatever has no reference left must be gone.
    fn check_prompt(&mut self) -> Result<(), String> {
        loop {
            let held = self.present().flat_map(|id| self.nodes[id].fields).chain(self.variables).flatten();
            let referenced: BTreeSet<_> = held.chain(self.revived.iter().copied()).collect();
            let Some(id) = self.present().find(|id| !referenced.contains(id)) else { return Ok(()) };
            self.bury(id)?;
        }
    }
}
