//! The listing that `tenure dis` prints.

use crate::module;

#[test]
fn a_listing_shows_variables_lines_jumps_handlers_and_nested_code() {
    let source = "\
def f(n):
    while n > 0:
        n -= 1
    try:
        return lambda: n.real
    finally:
        pass
";
    let listing = "\
<module> (line 1, 2 registers)
    r0 = .namespace
    1     0  MakeFunction     dst=r1 f
          1  StoreName        src=r1! name=f
          2  ReturnNone

f (line 1, 4 registers)
    r0 = n (cell)
    1     0  MakeCell         reg=r0
    2     1  LoadCell         dst=r1 cell=r0
          2  JumpIfCompareInt when=false op=Gt a=r1! b=0 to=7
    3     3  LoadCell         dst=r1 cell=r0
          4  SubInt           in_place=true dst=r2 a=r1! b=1
          5  StoreCell        cell=r0 src=r2!
    2     6  Loop             to=1
    5     7  MakeFunction     dst=r1 f.<locals>.<lambda>
          8  Return           src=r1!
    4     9  EnterExcept      exception=r1
         10  Reraise          exception=r1
         11  LeaveExcept      exception=r1
         12  Reraise          exception=r3!
    exceptions in 7..8 go to 9 in r1
    exceptions in 10..11 go to 11 in r3

f.<locals>.<lambda> (line 5, 2 registers)
    cell 0 = n
    5     0  LoadFree         dst=r1 cell=0
          1  LoadAttr         dst=r0 obj=r1! name=real
          2  Return           src=r0!
";
    assert_eq!(module(source).to_string(), listing);
}

#[test]
fn constants_are_shown_much_as_they_are_written() {
    let code = module(r"x = (None, ..., True, -3, 1.0, 2j, 'a b\n', b'\xff', ())");
    assert_eq!(code.constants[0].to_string(), r#"(None, ..., True, -3, 1.0, 2j, "a b\n", b"\xff", ())"#);
}
