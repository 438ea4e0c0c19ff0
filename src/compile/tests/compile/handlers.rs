//! The table of exception handlers, and the code that leaves a block early.

use tenure_compile::{Code, Handler, Op};

use crate::{SAMPLE, all_code, definition, find, find_all, instructions, module};

/// The handler of the instruction that loads the global `name`.
fn handler_of<'c>(code: &'c Code, name: &str) -> Option<&'c Handler> {
    code.handler_at(find(code, &format!("name={name}")) as u32)
}

#[test]
fn an_except_clause_covers_only_the_body() {
    let code = definition("def f():\n before\n try: body\n except E: clause\n else: otherwise\n after");
    let handler = handler_of(&code, "body").unwrap();
    assert_eq!(code.ops[handler.target as usize], Op::EnterExcept { exception: handler.exception });
    for name in ["before", "otherwise", "after"] {
        assert!(handler_of(&code, name).is_none(), "{name}");
    }
}

#[test]
fn entering_a_try_takes_no_instruction() {
    let code = definition("def f():\n try: body\n except: pass");
    assert_eq!(find(&code, "name=body"), 0);
}

#[test]
fn an_exception_in_a_clause_ends_the_handling_of_the_first() {
    let code = definition("def f():\n try: body\n except E: clause");
    let (first, second) = (handler_of(&code, "body").unwrap(), handler_of(&code, "clause").unwrap());
    let expected = [Op::LeaveExcept { exception: first.exception }, Op::Reraise { exception: second.exception.take() }];
    assert_eq!(code.ops[second.target as usize..][..2], expected);
}

#[test]
fn an_outer_handler_resumes_after_an_inner_one() {
    let code = definition("def f():\n try:\n  before\n  try: inner\n  except A: pass\n  after\n except B: pass");
    let [before, inner, after] = ["before", "inner", "after"].map(|name| handler_of(&code, name).unwrap().target);
    assert_eq!(before, after);
    assert_ne!(before, inner);
}

#[test]
fn a_handler_keeps_the_iterator_of_an_enclosing_loop() {
    let code = definition("def f(a):\n for x in a:\n  try: body\n  except: pass");
    let Op::GetIter { iter, .. } = code.ops[0] else { panic!("{code}") };
    assert_eq!(handler_of(&code, "body").unwrap().exception, iter.plus(3));
}

#[test]
fn the_name_of_an_exception_is_unbound_however_its_clause_ends() {
    let code = definition("def f():\n try: body\n except E as e: clause");
    let failure = handler_of(&code, "clause").unwrap().target as usize;
    let [normal, exceptional] = find_all(&code, "Clear reg=r0")[..] else { panic!("{code}") };
    assert!(normal < failure && failure < exceptional);
}

#[test]
fn a_finally_body_is_copied_to_each_way_out_and_does_not_cover_itself() {
    let code = definition("def f(a):\n try:\n  if body: return\n finally: cleanup");
    let [on_return, on_success, on_failure] = find_all(&code, "name=cleanup")[..] else { panic!("{code}") };
    assert!(code.handler_at(on_return as u32).is_none() && code.handler_at(on_success as u32).is_none());
    assert_eq!(handler_of(&code, "body").unwrap().target as usize + 1, on_failure);
}

#[test]
fn a_returned_variable_is_copied_before_a_finally_body_can_change_it() {
    let code = definition("def f(a):\n try: return a\n finally: a = 0");
    assert_eq!(instructions(&code)[..3], ["Move dst=r1 src=r0", "LoadConst dst=r0 0", "Return src=r1!"]);
}

#[test]
fn a_with_statement_covers_its_target_but_not_enter() {
    let code = definition("def f(a):\n with a as a.target: body");
    assert!(code.handler_at(find_all(&code, "CallMethod")[0] as u32).is_none());
    assert_eq!(handler_of(&code, "target").unwrap().target, handler_of(&code, "body").unwrap().target);
}

#[test]
fn handlers_are_ordered_and_disjoint_and_all_targets_exist() {
    let sample = module(SAMPLE);
    assert!(all_code(&sample).iter().any(|code| code.handlers.len() > 5));
    for code in all_code(&sample) {
        assert!(code.handlers.is_sorted_by(|a, b| a.ops.end <= b.ops.start), "{code}");
        for handler in &code.handlers {
            assert!((handler.target as usize) < code.ops.len() && handler.exception.0 < code.registers, "{code}");
        }
        for (index, mut op) in code.ops.iter().copied().enumerate() {
            let target = op.jump_mut().map_or(0, |to| index as i32 + 1 + *to);
            assert!((0..code.ops.len() as i32).contains(&target), "{index} in {code}");
        }
    }
}
