//! From a flat tree to objects.

use tenure_compile::tree::{Tree, Value};
use tenure_runtime::object::Instance;
use tenure_runtime::prelude::*;

use super::Nodes;

/// About what a node takes in the heap, with its lists.
const NODE_BYTES: usize = 128;

struct Writer<'a, 'h> {
    tree: &'a Tree,
    nodes: &'a Nodes<'h>,
    /// The object of each node so far, until the node around it takes it.
    objects: Vec<Handle<'h>>,
}

impl<'h> Writer<'_, 'h> {
    fn value(&mut self, vm: &Vm<'h>, value: &Value) -> Res<'h> {
        match value {
            Value::None => Ok(Handle::none()),
            Value::Node(index) => Ok(std::mem::replace(&mut self.objects[*index as usize], Handle::none())),
            Value::Tag(kind) => self.nodes.of(*kind).shared.as_ref().into_obj(vm),
            Value::List(..) => {
                let items = self.tree.items(value);
                let list = vm.alloc::<List>(0)?;
                list.get(vm).reserve(vm, items.len())?;
                items.iter().try_for_each(|item| list.get(vm).push(vm, self.value(vm, item)?))?;
                Ok(list.erase())
            }
            Value::Identifier(name) => vm.name(name.as_str()).into_obj(vm),
            Value::Int(number) => Ok(Handle::small(*number)),
            Value::Constant(constant) => vm.new_constant(constant),
        }
    }
}

/// The root of `tree`, as an instance of a class of `ast`.
pub fn write<'h>(vm: &mut Vm<'h>, tree: &Tree) -> Res<'h> {
    let nodes = super::nodes(vm)?;
    vm.reserve(tree.nodes().len() * NODE_BYTES)?;
    let mut writer = Writer { tree, nodes: &nodes, objects: Vec::with_capacity(tree.nodes().len()) };
    for node in tree.nodes() {
        vm.poll()?;
        let class = nodes.of(node.kind);
        let object = vm.instantiate::<Instance>(&class.class, 0)?.erase();
        for (name, value) in class.fields.iter().zip(tree.fields(node)) {
            let value = writer.value(vm, value)?;
            vm.generic_setattr(&object, name, Some(&value))?;
        }
        if node.kind.sort().has_positions() {
            let (start, end) = node.span;
            for (name, number) in nodes.position.iter().zip([start.line, start.column, end.line, end.column]) {
                vm.generic_setattr(&object, name, Some(&*number.into_obj(vm)?))?;
            }
        }
        writer.objects.push(object);
    }
    writer.objects.pop().into_obj(vm)
}
