//! Programs that exercise the object model. Nothing that they print depends on when an object dies,
//! so every collector, and CPython, must print the same.

use std::fmt::{self, Display, Formatter};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

const CLASSES: usize = 4;
const OBJECTS: usize = 5;
const ATTRIBUTES: [&str; 3] = ["a", "b", "m"];

/// Accesses go through these few functions, so that their caches see every class and every change.
const PRELUDE: &str = r#"import gc
from _weakref import ref
log, tags, watched = [], {}, {}
def new(cls, tag):
    made = cls()
    tags[id(made)] = tag
    return watch(made, tag)
def initialize(self):
    tags[id(self)] = 'unfinished'
    self.b = 7
def fill(self):
    try: self.a = 5; self.b = 7
    finally: tags[id(self)] = 'unfinished'
def watch(target, tag):
    if type(target).__weakrefoffset__:
        watched[tag] = ref(target, lambda _: log.append('callback ' + tag))
    return target
def show(value):
    if isinstance(value, type): return value.__name__
    if type(value).__name__[0] == 'K': return tags[id(value)]
    return value if type(value) in (int, str, bool) else type(value).__name__
def get_a(o): return o.a
def get_b(o): return o.b
def get_m(o): return o.m
def call_m(o): return 'a class' if isinstance(o.m, type) else o.m()
def set_a(o, v): o.a = v
def set_b(o, v): o.b = v
def set_m(o, v): o.m = v
def add(o): return o + o
def hot(action, targets, *rest):
    results = set()
    for _ in range(20):
        for index, target in enumerate(targets):
            try: results.add((index, str(show(action(target, *rest)))))
            except Exception as error: results.add((index, type(error).__name__))
    print(sorted(results))
def closure(held): return lambda: held
def generator(held, tag):
    def run():
        try: yield held
        finally: log.append('closed ' + tag)
    started = run()
    next(started)
    return started
def failure(held):
    try: raise LookupError
    except LookupError as error: return error
def finalize(self): log.append('finalized ' + tags[id(self)])
class Getter:
    def __get__(self, instance, owner): return 'got from ' + owner.__name__
class Data(Getter):
    def __set__(self, instance, value): print('set', show(value))
class Meta(type):
    def __call__(cls): return super().__call__()
    b = property(lambda cls: 'from the metaclass')
def settle():
    for _ in range(3): gc.collect()
    print(sorted(log), [tag for tag in watched if watched[tag]() is not None])
    log.clear()
c0 = c1 = c2 = c3 = type('K', (), {})
o0 = o1 = o2 = o3 = o4 = None
"#;

#[derive(Clone, Debug)]
pub enum Value {
    Number(u8),
    Object(usize),
    Class(usize),
    Closure(usize),
    Generator(usize),
    Failure(usize),
    List(usize),
    /// Source text with no variables.
    Member(&'static str),
}

#[derive(Clone, Debug)]
pub enum Target {
    Object(usize),
    Class(usize),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Class {
        variable: usize,
        bases: Vec<usize>,
        builtin: Option<&'static str>,
        meta: bool,
        slots: Option<Vec<&'static str>>,
        members: Vec<&'static str>,
    },
    New {
        variable: usize,
        class: usize,
    },
    Use {
        action: &'static str,
        targets: Vec<Target>,
    },
    Set {
        target: Target,
        attribute: &'static str,
        value: Value,
    },
    Delete {
        target: Target,
        attribute: &'static str,
    },
    /// Sets or deletes a special method.
    Special {
        class: usize,
        member: &'static str,
        deletes: bool,
    },
    Vars(usize),
    SetClass {
        object: usize,
        class: usize,
    },
    SetBases {
        class: usize,
        bases: Vec<usize>,
    },
    Drop(Target),
    Settle,
}

const SPECIAL: [&str; 7] = [
    "__del__ = finalize",
    "__len__ = lambda self: 3",
    "__add__ = lambda self, other: 'added'",
    "__getattr__ = lambda self, name: 'no ' + name",
    "__init__ = initialize",
    "__init__ = fill",
    "__call__ = lambda self: 'called'",
];
const PLAIN: [&str; 5] =
    ["a = 1", "a = Data()", "b = Getter()", "b = property(lambda self: 'property')", "m = lambda self: 'method'"];
const VALUES: [&str; 5] = [
    "Data()",
    "Getter()",
    "property(lambda self: 'late property')",
    "lambda *_: 'late method'",
    "classmethod(lambda cls: cls)",
];

fn target() -> impl Strategy<Value = Target> {
    prop_oneof![3 => (0..OBJECTS).prop_map(Target::Object), 1 => (0..CLASSES).prop_map(Target::Class)]
}

fn value() -> impl Strategy<Value = Value> {
    let holders: [fn(usize) -> Value; 7] =
        [Value::Object, Value::Object, Value::Object, Value::Closure, Value::Generator, Value::Failure, Value::List];
    prop_oneof![
        2 => any::<u8>().prop_map(Value::Number),
        6 => (0..holders.len(), 0..OBJECTS).prop_map(move |(holder, object)| holders[holder](object)),
        1 => (0..CLASSES).prop_map(Value::Class),
        2 => select(&VALUES[..]).prop_map(Value::Member),
    ]
}

pub fn statement() -> impl Strategy<Value = Statement> {
    let (class, object, attribute) = (|| 0..CLASSES, || 0..OBJECTS, || select(&ATTRIBUTES[..]));
    let builtin = proptest::option::weighted(
        0.2,
        select(&["list", "dict", "tuple", "int", "str", "set", "float", "KeyError"][..]),
    );
    let slots = proptest::option::weighted(0.35, subsequence(&["a", "b", "__dict__", "__weakref__"][..], 0..=4));
    let members = subsequence([&SPECIAL[..], &PLAIN[..]].concat(), 0..=3);
    let actions = select(&["get_a", "get_b", "get_m", "call_m", "add", "len", "bool"][..]);
    prop_oneof![
        4 => (class(), proptest::collection::vec(class(), 0..3), builtin, proptest::bool::weighted(0.2), slots, members)
            .prop_map(|(variable, bases, builtin, meta, slots, members)| Statement::Class { variable, bases, builtin, meta, slots, members }),
        6 => (object(), class()).prop_map(|(variable, class)| Statement::New { variable, class }),
        5 => (actions, proptest::collection::vec(target(), 1..4)).prop_map(|(action, targets)| Statement::Use { action, targets }),
        8 => (target(), attribute(), value()).prop_map(|(target, attribute, value)| Statement::Set { target, attribute, value }),
        2 => (target(), attribute()).prop_map(|(target, attribute)| Statement::Delete { target, attribute }),
        1 => (class(), select(&SPECIAL[..]), any::<bool>()).prop_map(|(class, member, deletes)| Statement::Special { class, member, deletes }),
        1 => object().prop_map(Statement::Vars),
        1 => (object(), class()).prop_map(|(object, class)| Statement::SetClass { object, class }),
        1 => (class(), proptest::collection::vec(class(), 1..3)).prop_map(|(class, bases)| Statement::SetBases { class, bases }),
        3 => target().prop_map(Statement::Drop),
        1 => Just(Statement::Settle),
    ]
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(index) => write!(f, "o{index}"),
            Self::Class(index) => write!(f, "c{index}"),
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| item + ", ").collect()
}

impl Statement {
    /// The statement as Python, on one line or indented under its first. `n` names what it makes.
    fn source(&self, n: usize) -> String {
        let classes = |indices: &[usize]| list(indices.iter().map(|index| format!("c{index}")));
        match self {
            Self::Class { variable, bases, builtin, meta, slots, members } => {
                let header = classes(bases)
                    + &list(builtin.iter().chain(meta.then_some(&"metaclass=Meta")).map(|&base| base.into()));
                let slots = slots.iter().map(|slots| format!("__slots__ = {slots:?}"));
                let body: String = slots
                    .chain(members.iter().map(|&member| member.into()))
                    .map(|line| format!("\n        {line}"))
                    .collect();
                format!(
                    "class K{n}({header}):\n        pass{body}\n    c{variable} = watch(K{n}, 'K{n}')\n    del K{n}"
                )
            }
            Self::New { variable, class } => format!("o{variable} = new(c{class}, 'x{n}')"),
            Self::Use { action, targets } => {
                format!("hot({action}, [{}])", list(targets.iter().map(Target::to_string)))
            }
            Self::Set { target, attribute, value } => {
                let value = match value {
                    Value::Number(number) => number.to_string(),
                    Value::Object(index) => format!("o{index}"),
                    Value::Class(index) => format!("c{index}"),
                    Value::Closure(index) => format!("closure(o{index})"),
                    Value::Generator(index) => format!("generator(o{index}, 'g{n}')"),
                    Value::Failure(index) => format!("failure(o{index})"),
                    Value::List(index) => format!("[{{1: (o{index},)}}]"),
                    Value::Member(source) => (*source).into(),
                };
                format!("set_{attribute}({target}, {value})")
            }
            Self::Delete { target, attribute } => format!("del {target}.{attribute}"),
            // Garbage that is still waiting would feel a change of finalizer or of bases.
            Self::Special { class, member, deletes: false } => format!("settle(); c{class}.{member}"),
            Self::Special { class, member, deletes: true } => {
                format!("settle(); del c{class}.{}", member.split(' ').next().unwrap_or_default())
            }
            Self::SetBases { class, bases } => format!("settle(); c{class}.__bases__ = {}", classes(bases)),
            Self::SetClass { object, class } => format!("o{object}.__class__ = c{class}"),
            Self::Vars(object) => format!("print([(name, show(value)) for name, value in vars(o{object}).items()])"),
            Self::Drop(target @ Target::Object(_)) => format!("{target} = None"),
            Self::Drop(target) => format!("{target} = type('K', (), {{}})"),
            Self::Settle => "settle()".into(),
        }
    }
}

pub fn source(statements: &[Statement]) -> String {
    let guard = |(n, statement): (usize, &Statement)| {
        format!("try:\n    {}\nexcept Exception as error:\n    print({n}, type(error).__name__)\n", statement.source(n))
    };
    let body: String = statements.iter().enumerate().map(guard).collect();
    format!("{PRELUDE}\n{body}settle()\no0 = o1 = o2 = o3 = o4 = c0 = c1 = c2 = c3 = None\nsettle()\n")
}
