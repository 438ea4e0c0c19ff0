//! The compiler on its own: what code it makes of a source, with no interpreter to run that.

mod disassembly;
mod errors;
mod folding;
mod handlers;
mod images;
mod positions;
mod prompt;
mod registers;
mod scopes;
mod sizes;

use std::rc::Rc;

use tenure_compile::{Code, Mode, Options, compile};

/// A program with every kind of constant, scope and handler.
const SAMPLE: &str = r#"
"Doc."
import os.path as path
limit: int = 2 ** 10
class Box[T: int = bool](Base, flag=True):
    size: float = -1.5
    def get(self, *args, key=(1, ..., None), **more) -> T:
        return super().get([lambda: n for n in args if n in {2j, b"\xff"}])
async def serve(source):
    async with source as stream:
        async for line in stream:
            try:
                yield f"{line!r:>{limit}}"
            except* OSError as group:
                print(group, 123456789012345678901234567890, "\ud800")
            finally:
                await stream.flush()
def classify(value):
    while value:
        match value:
            case [first, *rest] | {"key": first, **rest} if rest:
                continue
            case Box(size=0):
                break
"#;

fn compiled(source: &str, options: impl Into<Options>) -> Rc<Code> {
    compile(source, "test.py", options.into()).result.unwrap_or_else(|error| panic!("{error:?} in:\n{source}"))
}

fn module(source: &str) -> Rc<Code> {
    compiled(source, Mode::Exec)
}

/// The first function or class that `source` defines.
fn definition(source: &str) -> Rc<Code> {
    Rc::clone(&module(source).children[0])
}

/// `code` and all the code nested in it.
fn all_code(code: &Code) -> Vec<&Code> {
    std::iter::once(code).chain(code.children.iter().flat_map(|child| all_code(child))).collect()
}

/// The disassembly of each instruction, without line numbers, indices or padding.
fn instructions(code: &Code) -> Vec<String> {
    let listing = code.to_string();
    let lines = listing.lines().skip(1 + code.locals.len() + code.free.len()).take(code.ops.len());
    lines.map(|line| line[13..].split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// The indices of the instructions whose disassembly contains `text`.
fn find_all(code: &Code, text: &str) -> Vec<usize> {
    instructions(code).iter().enumerate().filter(|(_, line)| line.contains(text)).map(|(index, _)| index).collect()
}

/// The index of the one instruction whose disassembly contains `text`.
#[track_caller]
fn find(code: &Code, text: &str) -> usize {
    let [index] = find_all(code, text)[..] else { panic!("not exactly one `{text}` in:\n{code}") };
    index
}

/// Checks that exactly one instruction is `expected`.
#[track_caller]
fn assert_has(code: &Code, expected: &str) {
    let count = instructions(code).iter().filter(|line| *line == expected).count();
    assert_eq!(count, 1, "`{expected}` in:\n{code}");
}
