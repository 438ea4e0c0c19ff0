//! Programs that take the fast handlers to their edges: numbers at the limits of an immediate, and sites
//! that meet one type and then another. Every interpreter must print the same.

use proptest::prelude::*;
use proptest::sample::select;

const PRELUDE: &str = include_str!("instructions.py");

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "-1",
    "2",
    "3",
    "-7",
    "255",
    "2147483647",
    "-2147483648",
    "4294967296",
    "9007199254740993",
    "4611686018427387903",
    "4611686018427387904",
    "-4611686018427387904",
    "-4611686018427387905",
    "True",
    "0.0",
    "-0.0",
    "1.5",
    "-2.25",
    "1e308",
    "5e-324",
    "9007199254740992.0",
];
const OTHERS: &[&str] = &[
    "None",
    "''",
    "'k'",
    "'text'",
    "'é€'",
    "()",
    "(1, 2)",
    "(3, 'k', 5)",
    "[]",
    "[4, 5]",
    "[6, (7, 8), 9]",
    "{}",
    "{'k': 1, 2: 3}",
    "range(3)",
    "range(7, -2, -3)",
    "Pair(1, 2)",
    "Triple(3, 4)",
    "Slotted(5, 6)",
    "Defaulted(7, 8)",
    "Exposed(9, 0)",
    "Labelled('label')",
    "{1, 2}",
    "b'k2'",
];
const SMALL: &[&str] = &["0", "1", "-1", "2", "3", "-3", "5"];
const OPERATORS: &[&str] = &["+", "-", "/", "//", "%", "&", "|", "^", "<", "<=", "==", "!=", ">", ">=", "and", "or"];
/// These can make a huge result, so they get a small right operand.
const GROWING_OPERATORS: &[&str] = &["*", "<<", ">>"];

/// In these, `$` and `@` stand for expressions.
const EXPRESSIONS: &[&str] = &[
    "-$",
    // Inverting a bool would warn.
    "~+$",
    "not $",
    "$ is None",
    "len($)",
    "abs($)",
    "min($, @)",
    "max($, @)",
    "isinstance($, int)",
    "str($)",
    "f'{$}:{@!r}'",
    "($, @)",
    "[$, @]",
    "{'k': $, 'j': @}",
    "$[@]",
    "$[0]",
    "$[-1]",
    "$[1:]",
    "$[:@]",
    "$[@::-1]",
    "{$: @}",
    "len({$, @})",
    "len({n for n in bounded($)})",
    "sum(n == @ for n in bounded($))",
    "any(n for n in bounded($))",
    "$.bit_length()",
    "$.imag",
    "dict(key=$, **@)",
    "max(*$, @)",
    "$ in @",
    "$ if @ else c",
    "$ < @ < c",
    "$.first",
    "$.second",
    "$.swapped()",
    "$.get(@)",
    "Pair($, @)",
    "Triple($, @)",
    "Slotted($, @)",
    "pack($)",
    "pack($, @)",
    "pack($, third=@)",
    "pack(*$)",
    "gather($, @, key=c)",
    "product($, @)",
    "(lambda n=$: (n, a))()",
    "[n for n in bounded($)]",
    "list(relay($))",
    "drain($)",
    "classify($)",
    "$.of(@, c)",
];
const STATEMENTS: &[&str] = &[
    "a = $",
    "b += $",
    "c -= $",
    "a, b = $",
    "a, *c = $",
    "a, b = b, $",
    "a[1] = str($)",
    "a['k'] = str($)",
    "a[1:2] = str($)",
    "del a[0]",
    "del a.first",
    "for b in a.keys(): del a[b]",
    "for b in range($ % 4): log.append(b)",
    "a.first = str($)",
    "log.append($)",
    "add = log.append; add($)",
    "if $: a = @",
    "if a < $: b = @",
    "if a == 2: b = $",
    "for c in bounded($): log.append(@)",
    "for b, c in enumerate(bounded($)): log.append((b, c))",
    "shared = $",
    "log.append(shared)",
    "for b, c in a.items(): log.append((b, c, $))",
    "while len(log) < 3: log.append($)",
];

/// A function's body, and the arguments of each call of it.
#[derive(Clone, Debug)]
pub struct Function {
    statements: Vec<String>,
    calls: Vec<[&'static str; 3]>,
    /// How often all the calls are made. A site takes another form only after several misses.
    rounds: usize,
}

fn fill(templates: &'static [&str], operand: impl Strategy<Value = String> + Clone) -> impl Strategy<Value = String> {
    (select(templates), operand.clone(), operand)
        .prop_map(|(template, a, b)| template.replace('$', &format!("({a})")).replace('@', &format!("({b})")))
}

fn expression() -> BoxedStrategy<String> {
    select(&["a", "b", "c"][..])
        .prop_map(String::from)
        .prop_recursive(2, 6, 2, |inner| {
            prop_oneof![
                2 => (inner.clone(), select(OPERATORS), inner.clone()).prop_map(|(a, op, b)| format!("({a}) {op} ({b})")),
                2 => (inner.clone(), prop_oneof![select(OPERATORS), select(GROWING_OPERATORS)], select(SMALL))
                    .prop_map(|(a, op, b)| format!("({a}) {op} {b}")),
                3 => fill(EXPRESSIONS, inner),
            ]
        })
        .boxed()
}

pub fn function() -> impl Strategy<Value = Function> {
    let value = || prop_oneof![3 => select(NUMBERS), 2 => select(OTHERS)];
    let statements = proptest::collection::vec(fill(STATEMENTS, expression()), 1..5);
    (statements, proptest::collection::vec([value(), value(), value()], 1..6), select(&[1, 12][..]))
        .prop_map(|(statements, calls, rounds)| Function { statements, calls, rounds })
}

pub fn source(functions: &[Function]) -> String {
    let mut source = String::from(PRELUDE);
    for Function { statements, calls, rounds } in functions {
        source += "\ndef function(a, b, c):\n    global shared\n    log = []\n";
        for statement in statements {
            source += &format!("    try:\n        {statement}\n    except Exception as error:\n");
            source += "        log.append(type(error).__name__)\n";
        }
        source += "    print(a, b, c, log)\n";
        source += &format!("for _ in range({rounds}):\n");
        // The first call fills the caches that the second uses.
        calls.iter().for_each(|call| source += &format!("    function({})\n", call.join(", ")).repeat(2));
    }
    source
}
