//! What the interactive prompt asks of the compiler.

use tenure_compile::{Mode, is_unfinished};

use crate::{compiled, find_all};

#[test]
fn only_top_level_expressions_are_displayed() {
    let code = compiled("if x:\n y; 1\n def f(): z", Mode::Single);
    assert_eq!((find_all(&code, "Display").len(), find_all(&code.children[0], "Display").len()), (2, 0));
}

#[test]
fn open_brackets_strings_and_blocks_ask_for_another_line() {
    for text in ["f(1,\n", "'''one\n", "x = 1 + \\\n", "if x:\n", "if x:\n  y\n", "@decorator\n"] {
        assert!(is_unfinished(text), "{text:?}");
    }
}

#[test]
fn whole_statements_and_plain_errors_do_not() {
    for text in ["x = 1\n", "if x:\n  y\n\n", "x = = 1\n", "'one\n"] {
        assert!(!is_unfinished(text), "{text:?}");
    }
}
