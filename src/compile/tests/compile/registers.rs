//! Which registers instructions use, and which operands they take (`!`).

use crate::{assert_has, definition, find, find_all, instructions};

/// The instructions of `body` in a function whose parameters `a` and `b` are `r0` and `r1`.
fn body(body: &str) -> Vec<String> {
    let mut instructions = instructions(&definition(&format!("def f(a, b):\n {body}")));
    instructions.pop_if(|last| last == "ReturnNone");
    instructions
}

#[test]
fn variables_are_borrowed_and_temporaries_taken() {
    assert_eq!(body("return a + a * b"), ["Mul dst=r3 a=r0 b=r1", "Add dst=r2 a=r0 b=r3!", "Return src=r2!"]);
}

#[test]
fn a_result_goes_straight_into_its_variable() {
    assert_eq!(body("a = a - b"), ["Sub dst=r0 a=r0 b=r1"]);
}

#[test]
fn a_variable_never_holds_an_unfinished_value() {
    let expected = [
        "Move dst=r2 src=r1",
        "JumpIf when=false src=r2 to=4",
        "Clear reg=r2",
        "Move dst=r2 src=r0",
        "Move dst=r0 src=r2!",
    ];
    assert_eq!(body("a = b and a"), expected);
}

#[test]
fn a_variable_is_copied_if_a_walrus_may_change_it() {
    assert_eq!(body("b = a + (a := b)"), ["MovePair dst=r2 a=r0 b=r1", "Move dst=r0 src=r3", "Add dst=r1 a=r2! b=r3!"]);
}

#[test]
fn arguments_follow_the_callee_and_a_spare_register() {
    let expected = ["LoadGlobal dst=r2 name=g", "MovePair dst=r4 a=r1 b=r0", "Call dst=r0 callee=r2 count=2"];
    assert_eq!(body("a = g(b, a)"), expected);
}

#[test]
fn an_unused_result_is_cleared() {
    assert_eq!(body("a.x"), ["LoadAttr dst=r2 obj=r0 name=x", "Clear reg=r2"]);
}

#[test]
fn only_the_last_target_of_an_assignment_takes_the_value() {
    let expected = ["Unary op=Neg dst=r2 src=r1", "StoreAttr obj=r0 src=r2 name=x", "StoreAttr obj=r0 src=r2! name=y"];
    assert_eq!(body("a.x = a.y = -b"), expected);
}

#[test]
fn a_swap_builds_no_tuple() {
    assert_eq!(body("a, b = b, a"), ["MovePair dst=r2 a=r1 b=r0", "MovePair dst=r0 a=r2! b=r3!"]);
}

#[test]
fn moves_are_not_merged_across_a_jump_target() {
    assert_eq!(body("if a: a = b\n b = a")[1..], ["Move dst=r0 src=r1", "Move dst=r1 src=r0"]);
}

#[test]
fn both_ways_out_of_a_loop_clear_its_iterator() {
    let expected = [
        "GetIter iter=r2 src=r0",
        "Jump to=4",
        "Clear reg=r2",
        "Jump to=6",
        "ForIter dst=r1 iter=r2 to=2",
        "Clear reg=r2",
    ];
    assert_eq!(body("for b in a: break"), expected);
}

#[test]
fn statements_reuse_their_temporaries() {
    let registers = |count| definition(&format!("def f(a):\n{}", " g(a, a)\n".repeat(count))).registers;
    assert_eq!(registers(100), registers(1));
}

#[test]
fn a_long_display_does_not_make_a_large_frame() {
    let registers = |count| definition(&format!("def f(a): return [{}]", "a, ".repeat(count))).registers;
    assert_eq!(registers(5000), registers(100));
}

#[test]
fn a_yield_saves_the_temporaries_in_use() {
    assert_has(&definition("def f(a):\n a = g(a, (yield a))"), "Yield dst=r4 src=r0 live=5");
}

#[test]
fn a_variable_is_checked_only_where_it_may_be_unbound() {
    for (body, checks) in [
        ("x = 1\n return x", 0),
        ("if a: x = 1\n else: x = 2\n return x", 0),
        ("if a: x = 1\n else: return\n return x", 0),
        ("if a: x = 1\n return x + x", 1),
        ("for x in a: pass\n return x", 1),
        ("try: x = a()\n except: pass\n return x", 1),
    ] {
        assert_eq!(find_all(&definition(&format!("def f(a):\n {body}")), "CheckBound").len(), checks, "{body}");
    }
}

#[test]
fn a_variable_that_a_loop_deletes_is_checked_in_each_iteration() {
    let code = definition("def f(a):\n while g:\n  a.x\n  del a");
    assert_eq!(instructions(&code)[find(&code, "LoadAttr") - 1], "CheckBound reg=r0");
}
