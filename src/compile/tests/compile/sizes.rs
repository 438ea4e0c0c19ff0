//! The estimates of memory that the heap limit relies on.

use tenure_compile::{max_working_bytes, working_bytes};

use crate::{SAMPLE, definition, module};

#[test]
fn working_bytes_lies_between_the_result_and_the_quick_bound() {
    for source in [SAMPLE, &"x=y;".repeat(1000), &format!("x = '{}'", "a".repeat(10_000))] {
        assert!((module(source).bytes()..=max_working_bytes(source)).contains(&working_bytes(source)), "{source:.20}");
    }
}

#[test]
fn working_bytes_follows_the_tokens_more_than_the_length() {
    let (dense, sparse) = ("a,".repeat(500), format!("'{}'", "a".repeat(998)));
    assert_eq!(dense.len(), sparse.len());
    assert!(working_bytes(&dense) > 10 * working_bytes(&sparse));
}

#[test]
fn text_that_does_not_lex_gets_the_quick_bound() {
    let text = "some words $ and more words";
    assert_eq!(working_bytes(text), max_working_bytes(text));
}

#[test]
fn the_bytes_of_code_include_its_constants_and_its_children() {
    let source = format!("def f(): return '{}'", "a".repeat(10_000));
    let (outer, inner) = (module(&source), definition(&source));
    assert!(outer.own_bytes() < 10_000 && inner.own_bytes() > 10_000);
    assert_eq!(outer.bytes(), outer.own_bytes() + inner.own_bytes());
}
