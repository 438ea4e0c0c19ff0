//! Source that does not compile, because it is wrong or is past a limit.

use tenure_compile::{MAX_NESTING, Mode, Position, SyntaxError, compile};

use crate::{definition, module};

#[track_caller]
fn error(source: &str) -> SyntaxError {
    compile(source, "test.py", Mode::Exec.into())
        .result
        .err()
        .unwrap_or_else(|| panic!("this compiles:\n{source:.200}"))
}

#[track_caller]
fn assert_messages(cases: &[(&str, &str)]) {
    for (source, message) in cases {
        assert_eq!(error(source).message, *message, "{source}");
    }
}

#[test]
fn an_error_has_its_position_and_its_line() {
    let SyntaxError { start, end, lines, .. } = error("x = 1\nif x: break\ny = 2");
    assert_eq!((start, end), (Position { line: 2, column: 6 }, Position { line: 2, column: 11 }));
    assert_eq!(lines.unwrap()[0], "if x: break");
}

#[test]
fn the_parser_can_fail_at_the_very_end() {
    let SyntaxError { start, lines, .. } = error("x = 1\ny = (");
    assert_eq!((start.line, &*lines.unwrap()[0]), (2, "y = ("));
}

#[test]
fn the_first_error_is_reported() {
    assert_eq!(error("break\nreturn").start.line, 1);
}

#[test]
fn names_are_checked() {
    assert_messages(&[
        ("def f(a, a): pass", "duplicate argument 'a' in function definition"),
        ("def f():\n nonlocal x", "no binding for nonlocal 'x' found"),
        ("nonlocal x", "nonlocal declaration not allowed at module level"),
        ("def f(x):\n global x", "name 'x' is parameter and global"),
        ("def f():\n x = 1\n global x", "name 'x' is assigned to before global declaration"),
        ("[x := 1 for x in y]", "assignment expression cannot rebind comprehension iteration variable 'x'"),
        ("def f():\n from m import *", "import * only allowed at module level"),
        ("__debug__ = 1", "cannot assign to __debug__"),
    ]);
}

#[test]
fn control_flow_is_checked() {
    assert_messages(&[
        ("class C: return", "'return' outside function"),
        ("class C: yield", "'yield' outside function"),
        ("def f(): await x", "'await' outside async function"),
        ("async def f():\n yield\n return 1", "'return' with value in async generator"),
        ("while x:\n def f(): break", "'break' outside loop"),
        ("while x: pass\nelse: continue", "'continue' not properly in loop"),
        ("try: pass\nexcept: pass\nexcept E: pass", "default 'except:' must be last"),
        (
            "while x:\n try: pass\n except* E: break",
            "'break', 'continue' and 'return' cannot appear in an except* block",
        ),
    ]);
}

#[test]
fn targets_and_patterns_are_checked() {
    assert_messages(&[
        ("*a, *b = c", "multiple starred expressions in assignment"),
        ("match x:\n case [a, a]: pass", "multiple assignments to name 'a' in pattern"),
        ("match x:\n case [a] | [b]: pass", "alternative patterns bind different names"),
        ("match x:\n case {1: a, 1: b}: pass", "mapping pattern checks duplicate key (1)"),
        ("match x:\n case a: pass\n case 1: pass", "name capture 'a' makes remaining patterns unreachable"),
    ]);
}

#[test]
fn mixed_indentation_is_named_as_the_cause() {
    assert_messages(&[("if x:\n        a\n\tb", "inconsistent use of tabs and spaces in indentation")]);
}

#[test]
fn chains_compile_up_to_the_limit() {
    let chain = |attributes| format!("x{}", ".a".repeat(attributes));
    // The statement and the name are a level each.
    assert!(module(&chain(MAX_NESTING - 2)).ops.len() >= MAX_NESTING - 2);
    for attributes in [MAX_NESTING - 1, 200_000] {
        assert_eq!(error(&chain(attributes)).message, "too complex to compile: nested or chained more than 5000 deep");
    }
}

#[test]
fn brackets_are_limited_but_not_those_in_a_string() {
    let brackets = "(".repeat(MAX_NESTING + 1);
    let SyntaxError { message, start, .. } = error(&brackets);
    assert_eq!((&*message, start.column as usize), ("brackets are nested more than 5000 deep", MAX_NESTING));
    assert_eq!(module(&format!("x = '{brackets}'")).constants.len(), 1);
}

#[test]
fn registers_are_limited() {
    let function = |count| (0..count).fold("def f():\n".to_owned(), |source, n| source + &format!(" v{n} = 0\n"));
    assert_eq!(definition(&function(32_000)).registers, 32_000);
    let message = "too complex to compile: a function has at most 32000 variables and temporaries";
    assert_eq!(error(&function(32_001)).message, message);
}

#[test]
fn nested_blocks_are_limited() {
    assert_eq!(error(&format!("with {}a: pass", "a, ".repeat(1000))).message, "too many statically nested blocks");
}
