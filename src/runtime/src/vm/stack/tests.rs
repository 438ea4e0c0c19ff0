//! What is popped cannot be used.

use tenure_collectors::rc::RefCount;
use tenure_compile::Mode;
use tenure_gc::{Config, with_heap};

use super::{Destination, Row};
use crate::prelude::*;
use crate::vm::reference;
use crate::{Library, Python};

fn with_vm(test: impl for<'h> FnOnce(&mut Vm<'h>)) {
    with_heap::<RefCount<Python>, _>(Config::default(), |heap| {
        let mut vm = Vm::new(heap, Library(&[]), reference::run, |_, _| |_, _, _, _| unreachable!(), |_, _, _| false);
        test(vm.as_mut().unwrap());
        Ok::<_, tenure_gc::OutOfMemory>(())
    })
    .unwrap();
}

fn popped_row<'h>(vm: &mut Vm<'h>) -> Row<'h> {
    let (top, row) = (vm.top(), vm.push_registers(2).ok().unwrap());
    row.set(vm, 0, vm.new_dict().ok().unwrap());
    row.clear(vm);
    vm.restore_top(top);
    row
}

#[test]
fn a_popped_register_reads_as_empty() {
    with_vm(|vm| assert!(popped_row(vm).get(vm, 0).filled().is_none()));
}

#[test]
#[should_panic = "the register has been popped"]
fn a_popped_register_takes_no_pointer() {
    with_vm(|vm| popped_row(vm).set(vm, 0, vm.new_dict().ok().unwrap()));
}

#[test]
#[should_panic = "the registers have been popped"]
fn popped_registers_cannot_be_swapped() {
    with_vm(|vm| popped_row(vm).swap(vm, 0, 1));
}

#[test]
#[should_panic = "a popped register holds a pointer"]
fn a_register_that_holds_a_pointer_cannot_be_popped() {
    with_vm(|vm| {
        let (top, row) = (vm.top(), vm.push_registers(1).ok().unwrap());
        row.set(vm, 0, vm.new_dict().ok().unwrap());
        vm.restore_top(top);
    });
}

#[test]
#[should_panic = "the frame has been popped"]
fn a_popped_frame_cannot_be_read() {
    with_vm(|vm| {
        let (code, globals) = (vm.compile("pass", "", Mode::Exec).ok().unwrap(), vm.new_dict().ok().unwrap());
        let function = vm.new_function(code.get(vm), globals.get(vm), []).ok().unwrap();
        let nothing = vm.push_registers(0).ok().unwrap();
        vm.enter(&function, nothing, None, Destination::NATIVE).ok().unwrap();
        let activation = vm.activation();
        assert!(activation.function(vm).same(&function));
        vm.leave_frame();
        activation.function(vm);
    });
}
