//! Each fast handler must end by jumping to the next. Rust does not promise that, and a handler that calls
//! the next instead is still right, only slow. So this reads the machine code of an optimized build.
#![cfg(target_arch = "x86_64")]

#[path = "common/binary.rs"]
mod binary;

use std::process::Command;

/// A function's instructions, as `objdump` shows them, each after its address.
struct Function<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Function<'a> {
    fn parse(listing: &'a str) -> Self {
        Self(listing.lines().filter_map(|line| line.trim_start().split_once(":\t")).collect())
    }

    fn jumps_through_a_pointer(&self) -> bool {
        self.0.iter().any(|(_, text)| text.starts_with("jmp") && text.contains('*'))
    }

    /// Whether it returns what one of its calls returns, and so could have jumped there.
    fn has_call_in_tail_position(&self) -> bool {
        (0..self.0.len()).any(|index| self.0[index].1.starts_with("call") && self.only_returns_from(index + 1))
    }

    fn only_returns_from(&self, index: usize) -> bool {
        let Some((_, text)) = self.0.get(index) else { return false };
        match *text.split_whitespace().collect::<Vec<_>>() {
            ["ret"] => true,
            ["pop", register] if register != "%rax" => self.only_returns_from(index + 1),
            ["add", operands] if operands.ends_with(",%rsp") => self.only_returns_from(index + 1),
            ["jmp", target, ..] => {
                self.0.iter().position(|(address, _)| *address == target).is_some_and(|to| self.only_returns_from(to))
            }
            _ => false,
        }
    }
}

#[test]
#[ignore = "needs an optimized build in TENURE_BINARY"]
fn every_handler_jumps_to_the_next() {
    let mut objdump = Command::new("objdump");
    let output = objdump.args(["--disassemble", "--demangle", "--no-show-raw-insn"]).arg(binary::binary()).output();
    let listing = String::from_utf8(output.expect("objdump runs").stdout).unwrap();
    let is_handler = |name: &str| {
        name.contains("Work>::handle") && !name.contains("handle_apart") || name.contains("dispatch::free_and_go_on")
    };
    let functions = listing.split("\n\n").filter_map(|function| function.split_once('\n'));
    let handlers: Vec<_> = functions.filter(|(name, _)| is_handler(name)).collect();
    assert!(handlers.len() > 100, "only {} handlers were found", handlers.len());
    for (name, listing) in handlers {
        let handler = Function::parse(listing);
        assert!(handler.jumps_through_a_pointer() && !handler.has_call_in_tail_position(), "{name}\n{listing}");
    }
}

#[test]
fn a_call_in_place_of_the_jump_is_seen() {
    let jumping = Function::parse("10:\tcall *%rcx\n12:\tmov %rax,(%rbx)\n15:\tpop %rbx\n16:\tjmp *(%rsi)");
    assert!(jumping.jumps_through_a_pointer() && !jumping.has_call_in_tail_position());
    let calling = Function::parse("10:\tcall *(%rsi)\n12:\tjmp 20 <f>\n14:\tjmp *%rax\n20:\tadd $0x8,%rsp\n24:\tret");
    assert!(calling.has_call_in_tail_position());
}
