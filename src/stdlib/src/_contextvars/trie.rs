//! The values of a context: a trie that is never changed, so that copies share it.
//!
//! A node is empty, a leaf that holds a variable and its value, or a branch whose child is chosen by the next digit
//! of the variable's serial number.

use super::Variable;
use tenure_runtime::object::Array;
use tenure_runtime::prelude::*;

const WIDTH: u64 = 8;

enum Node<'a, 'h> {
    Empty,
    Leaf(&'a Variable<'h>, Ref<'a, 'h>),
    Branch(Fields<'a, 'h>),
}

impl<'a, 'h> Node<'a, 'h> {
    #[inline]
    fn of(node: Ref<'a, 'h>) -> Self {
        match node.view::<Array>().map(Array::items) {
            None => Self::Empty,
            Some(pair) if pair.len() == 2 => Self::Leaf(pair.at(0).expect(), pair.at(1).get()),
            Some(children) => Self::Branch(children),
        }
    }
}

#[inline]
pub fn find<'a, 'h>(mut node: Ref<'a, 'h>, variable: &Variable<'h>) -> Option<Ref<'a, 'h>> {
    let mut digits = variable.serial.get();
    loop {
        match Node::of(node) {
            Node::Empty => return None,
            Node::Leaf(its, value) => return its.same(variable).then_some(value),
            Node::Branch(children) => (node, digits) = (children.at((digits % WIDTH) as usize).get(), digits / WIDTH),
        }
    }
}

/// A trie like `root` in which `variable` has `value`, or none.
pub fn with<'h>(vm: &Vm<'h>, root: Ref<'_, 'h>, variable: &Variable<'h>, value: Option<Ref<'_, 'h>>) -> Res<'h> {
    let leaf = value.map(|value| {
        let leaf = vm.new_array(2)?;
        leaf.get(vm).items().at(0).set(vm, variable);
        leaf.get(vm).items().at(1).set(vm, value);
        Ok(leaf)
    });
    replace(vm, root, variable, leaf.into_obj(vm)?, 1)
}

fn replace<'h>(vm: &Vm<'h>, node: Ref<'_, 'h>, variable: &Variable<'h>, leaf: Handle<'h>, unit: u64) -> Res<'h> {
    let index = |variable: &Variable<'h>| (variable.serial.get() / unit % WIDTH) as usize;
    let children: [_; WIDTH as usize] = match Node::of(node) {
        Node::Leaf(other, _) if !other.same(variable) => {
            std::array::from_fn(|at| if at == index(other) { node } else { Ref::NONE })
        }
        Node::Empty | Node::Leaf(..) => return Ok(leaf),
        Node::Branch(children) => std::array::from_fn(|at| children.at(at).get()),
    };
    let (child, branch) = (
        replace(vm, children[index(variable)], variable, leaf, unit.wrapping_mul(WIDTH))?,
        vm.new_array(children.len())?,
    );
    let fields = branch.get(vm).items();
    children.into_iter().enumerate().for_each(|(at, child)| fields.at(at).set(vm, child));
    fields.at(index(variable)).set(vm, child);
    Ok(if fields.iter().all(|child| child.is_none()) { Handle::none() } else { branch.erase() })
}

/// Every variable that has a value, with that.
pub fn entries<'a, 'h>(root: Ref<'a, 'h>) -> Vec<(Ref<'a, 'h>, Ref<'a, 'h>)> {
    match Node::of(root) {
        Node::Empty => Vec::new(),
        Node::Leaf(variable, value) => vec![(variable.as_any(), value)],
        Node::Branch(children) => children.iter().flat_map(entries).collect(),
    }
}
