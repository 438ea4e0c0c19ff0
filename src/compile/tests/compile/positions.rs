//! The lines and columns that tracebacks show.

use tenure_compile::{Code, Mode, Position, compile_tree, parse};

use crate::{SAMPLE, definition, find, module};

/// The line and column at which the one `instruction` starts, and those at which it ends.
fn span(code: &Code, instruction: &str) -> [(u32, u32); 2] {
    let (start, end) = code.span(find(code, instruction));
    [start, end].map(|Position { line, column }| (line, column))
}

#[test]
fn an_instruction_spans_its_expression() {
    let code = module("\nx = (a +\n     b[0])");
    assert_eq!(span(&code, "Add"), [(2, 5), (3, 9)]);
    assert_eq!(span(&code, "GetItemInt"), [(3, 5), (3, 9)]);
    assert_eq!(span(&code, "StoreName"), [(2, 0), (2, 1)]);
}

#[test]
fn columns_count_bytes() {
    assert_eq!(span(&module("'é' + x"), "name=x"), [(1, 7), (1, 8)]);
}

#[test]
fn every_style_of_line_ending_counts_as_one() {
    let code = module("a\r\nb\rc\nd");
    assert_eq!(["name=a", "name=b", "name=c", "name=d"].map(|load| code.line(find(&code, load))), [1, 2, 3, 4]);
}

#[test]
fn a_call_in_a_chain_is_on_the_line_of_its_method() {
    let code = module("(a\n .b\n .c())");
    assert_eq!(["LoadAttr", "LoadMethod", "CallMethod"].map(|op| code.line(find(&code, op))), [2, 3, 3]);
}

#[test]
fn a_failed_assertion_points_at_its_test() {
    assert_eq!(span(&module("assert a > b, 'why'"), "Raise"), [(1, 7), (1, 12)]);
}

#[test]
fn a_definition_starts_at_its_first_decorator() {
    assert_eq!(definition("\n@a\n@b\ndef f(): pass").first_line, 2);
}

#[test]
fn a_tree_compiles_to_what_its_source_does() {
    let tree = parse(SAMPLE, Mode::Exec.into()).result.unwrap();
    tree.validate().unwrap();
    let code = compile_tree(&tree, "test.py", Mode::Exec.into()).result.unwrap();
    assert_eq!(code.children[1].to_string(), module(SAMPLE).children[1].to_string());
    assert!(code.spans().eq(module(SAMPLE).spans()));
}

#[test]
fn a_line_with_no_instruction_is_passed_between_two() {
    let code = definition("def f():\n try:\n  pass\n  g()\n finally:\n  h()");
    assert_eq!(code.lines_reached(None, 0).collect::<Vec<_>>(), [2, 3, 4]);
    assert_eq!(code.line_runs().iter().map(|&(_, line)| line).collect::<Vec<_>>(), [1, 4, 6, 2, 3]);
}
