//! Constant folding, and what else is decided at compile time.

use tenure_compile::{Constant, Mode, Op, Options, compile};

use crate::{assert_has, compiled, definition, find_all, instructions, module};

/// The constant that `expression` compiles to, unless it is computed at run time.
fn folded(expression: &str) -> Option<Constant> {
    let code = compiled(expression, Mode::Eval);
    let [Op::LoadConst { constant, .. }, Op::Return { .. }] = code.ops[..] else { return None };
    Some(code.constants[constant as usize].clone())
}

#[test]
fn arithmetic_on_integers_is_folded() {
    for (expression, value) in [("1 + 2 * 3", 7), ("1 - 2 ** 10", -1023), ("1 << 62", 1 << 62), ("-~5", 6)] {
        assert_eq!(folded(expression), Some(Constant::Int(value)), "{expression}");
    }
}

#[test]
fn what_overflows_raises_or_changes_type_is_left_to_run_time() {
    for expression in ["1 << 63", "2 ** 64", "9223372036854775807 + 1", "1 << -1", "2 ** -1", "1 // 0", "'a' * 9"] {
        assert_eq!(folded(expression), None, "{expression}");
    }
}

#[test]
fn tuples_of_constants_are_folded_and_lists_are_not() {
    assert_eq!(folded("(1, (-2.5, None), 'a' 'b')").unwrap().to_string(), r#"(1, (-2.5, None), "ab")"#);
    assert_eq!(folded("(1, x)"), None);
    assert_eq!(folded("[1, 2]"), None);
}

#[test]
fn long_integers_are_read_in_every_base() {
    for literal in ["18_446_744_073_709_551_616", "0X1_0000_0000_0000_0000", "0o2000000000000000000000"] {
        assert_eq!(folded(literal).unwrap().to_string(), "18446744073709551616", "{literal}");
    }
}

#[test]
fn a_surrogate_is_told_from_a_replacement_character() {
    assert_eq!(folded(r"'\ud800\ufffd'"), Some(Constant::Str(b"\xED\xA0\x80\xEF\xBF\xBD"[..].into())));
}

#[test]
fn constants_are_shared_only_if_their_type_and_sign_agree() {
    let code = module("f(0, 0.0, -0.0, False, 0, 0.0)");
    assert_eq!(code.constants.iter().map(Constant::to_string).collect::<Vec<_>>(), ["0", "0.0", "-0.0", "False"]);
}

#[test]
fn only_identifiers_from_a_real_file_are_interned() {
    assert_eq!(folded("'a_1'"), Some(Constant::Name("a_1".into())));
    assert_eq!(folded("'a 1'"), Some(Constant::Str(b"a 1"[..].into())));
    let generated = compile("'a_1'", "<string>", Mode::Eval.into()).result.unwrap();
    assert_eq!(generated.constants, [Constant::Str(b"a_1"[..].into())]);
}

#[test]
fn an_integer_of_32_bits_is_part_of_its_instruction() {
    assert_has(&definition("def f(a): a += 2 ** 31 - 1"), "AddInt in_place=true dst=r0 a=r0 b=2147483647");
    assert_has(&definition("def f(a): a += 2 ** 31"), "Add in_place=true dst=r0 a=r0 b=r1!");
}

#[test]
fn a_display_that_is_only_searched_is_a_constant() {
    assert_has(&definition("def f(a): a = a in [1, 2]"), "LoadConst dst=r1 (1, 2)");
    assert_has(&definition("def f(a): a = a in {1, 2}"), "LoadConst dst=r1 {1, 2}");
}

#[test]
fn while_true_tests_nothing() {
    assert_eq!(instructions(&definition("def f():\n while True: pass")), ["Loop to=0"]);
}

#[test]
fn a_docstring_loses_its_indentation() {
    let code = definition("def f():\n    '''One.\n\n    Two.\n      Three.'''");
    assert_eq!(code.constants[code.docstring.unwrap() as usize], Constant::Str(b"One.\n\nTwo.\n  Three."[..].into()));
}

#[test]
fn optimizing_drops_assertions_and_then_docstrings() {
    let kept = [0, 1, 2].map(|optimize| {
        let code = &compiled("def f(a):\n 'Doc.'\n assert a", Options { optimize, ..Mode::Exec.into() }).children[0];
        (!find_all(code, "Raise").is_empty(), code.docstring.is_some())
    });
    assert_eq!(kept, [(true, true), (false, true), (false, false)]);
}
