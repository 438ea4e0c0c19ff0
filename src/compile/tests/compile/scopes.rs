//! Where each name lives: register, cell, closure, namespace or globals.

use tenure_compile::{Capture, Code, CodeFlags, Reg};

use crate::{all_code, assert_has, definition, find, instructions, module};

fn locals(code: &Code) -> Vec<&str> {
    code.locals.iter().map(|local| &*local.name).collect()
}

fn cells(code: &Code) -> Vec<&str> {
    code.locals.iter().filter(|local| local.is_cell).map(|local| &*local.name).collect()
}

fn free(code: &Code) -> Vec<&str> {
    code.free.iter().map(|(name, _)| &**name).collect()
}

#[test]
fn parameters_come_first_in_the_order_of_co_varnames() {
    let code = definition("def f(a, /, b, *args, c, **kwargs):\n x = 1");
    assert_eq!(locals(&code), ["a", "b", "c", "args", "kwargs", "x"]);
    assert_eq!((code.positional_only, code.positional, code.keyword_only), (1, 2, 1));
    assert!(code.has(CodeFlags::VARARGS) && code.has(CodeFlags::VARKEYWORDS));
}

#[test]
fn cells_come_last_and_by_name_unless_they_are_parameters() {
    let code = definition("def f(p):\n z = y = x = 1\n return lambda: (z, y, p)");
    assert_eq!(locals(&code), ["p", "x", "y", "z"]);
    assert_eq!(cells(&code), ["p", "y", "z"]);
    assert_eq!(instructions(&code)[..3], ["MakeCell reg=r0", "MakeCell reg=r2", "MakeCell reg=r3"]);
    assert_eq!(free(&code.children[0]), ["p", "y", "z"]);
}

#[test]
fn a_cell_passes_through_a_function_that_does_not_use_it() {
    let outer = definition("def f(a, x):\n def g():\n  def h():\n   nonlocal x\n   x = 1");
    let (middle, inner) = (&outer.children[0], &outer.children[0].children[0]);
    assert!(matches!(middle.free[..], [(_, Capture::Register(Reg(1)))]));
    assert!(matches!(inner.free[..], [(_, Capture::Free(0))]));
    assert_has(inner, "StoreFree cell=0 src=r0!");
}

#[test]
fn a_module_uses_its_namespace_and_a_function_the_globals() {
    let code = module("x = y\ndef f():\n return x");
    assert_eq!(instructions(&code)[..2], ["LoadName dst=r1 name=y", "StoreName src=r1! name=x"]);
    assert_has(&code.children[0], "LoadGlobal dst=r0 name=x");
}

#[test]
fn a_global_declaration_hides_an_enclosing_variable() {
    let outer = definition("def f(x):\n def g():\n  global x\n  x = 1");
    assert!(cells(&outer).is_empty());
    assert_has(&outer.children[0], "StoreGlobal src=r0! name=x");
}

#[test]
fn a_method_does_not_see_the_names_of_its_class() {
    let class = definition("class C:\n x = 1\n def f(self):\n  return x");
    assert_has(&class.children[0], "LoadGlobal dst=r1 name=x");
}

#[test]
fn only_a_class_whose_methods_need_it_has_a_class_cell() {
    let class = definition("class C:\n def f(self):\n  return super().f()");
    assert_eq!(cells(&class), ["__class__"]);
    assert_eq!(free(&class.children[0]), ["__class__"]);
    assert!(cells(&definition("class C:\n def f(self): pass")).is_empty());
}

#[test]
fn private_names_are_mangled_inside_a_class() {
    let class = definition("class _C:\n def f(self, __a):\n  return self.__b, self.__c__");
    assert_eq!(locals(&class.children[0]), ["self", "_C__a"]);
    assert_eq!(class.children[0].names, ["_C__b".into(), "__c__".into()]);
}

#[test]
fn a_comprehension_runs_inline_with_a_variable_of_its_own() {
    let code = definition("def f(x):\n return [x for x in x]");
    let ([inlined], []) = (&code.inlined_locals[..], &code.children[..]) else { panic!("{code}") };
    assert_eq!((locals(&code), &*inlined.variable.name), (vec!["x"], "x"));
    assert_has(&code, "GetIter iter=r3 src=r0");
    assert_has(&code, &format!("ListAppend list=r2 src={:?}", inlined.register));
    assert!(code.variable(inlined.register, find(&code, "ListAppend") as u32).is_some());
    assert!(code.variable(inlined.register, find(&code, "Return ") as u32).is_none());
}

#[test]
fn a_walrus_in_a_generator_expression_binds_in_the_function() {
    let code = definition("def f(a):\n return ((last := x) for x in a)");
    assert_eq!(cells(&code), ["last"]);
    assert_eq!((locals(&code.children[0]), free(&code.children[0])), (vec![".0", "x"], vec!["last"]));
}

#[test]
fn annotations_are_compiled_into_a_function_of_their_own() {
    let code = module("def f(a: Missing): pass");
    assert!(!code.names.contains(&"Missing".into()));
    assert_eq!((&*code.children[1].name, &*code.children[1].names), ("__annotate__", &["Missing".into()][..]));
}

#[test]
fn qualified_names_follow_the_nesting() {
    let code = module("class C:\n def f[T](self):\n  def g(): pass\n  global h\n  def h(): pass");
    let definitions = all_code(&code).into_iter().filter(|code| !code.name.starts_with('<'));
    assert_eq!(definitions.map(|code| &*code.qualname).collect::<Vec<_>>(), ["C", "C.f", "C.f.<locals>.g", "h"]);
}

#[test]
fn flags_tell_the_kinds_of_function_apart() {
    let kinds = CodeFlags::GENERATOR | CodeFlags::COROUTINE | CodeFlags::ASYNC_GENERATOR;
    for (source, kind) in [
        ("def f(): return lambda: (yield)", 0),
        ("def f(): yield", CodeFlags::GENERATOR),
        ("async def f(): pass", CodeFlags::COROUTINE),
        ("async def f(): yield", CodeFlags::ASYNC_GENERATOR),
    ] {
        assert_eq!(definition(source).flags & kinds, kind, "{source}");
    }
}

#[test]
fn parameters_are_kept_unless_rebound_deleted_or_captured() {
    assert!(definition("def f(a): b = a").keeps_parameters);
    for body in ["a = 1", "del a", "lambda: a"] {
        assert!(!definition(&format!("def f(a): {body}")).keeps_parameters, "{body}");
    }
}
