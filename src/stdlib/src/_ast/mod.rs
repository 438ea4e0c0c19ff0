//! `_ast`: syntax trees as objects. The compiler describes the nodes, and deals in flat trees of them.

mod read;
mod write;

pub use read::read;
pub use write::write;

use tenure_compile::tree::{Field, Kind, Quantity, Sort};
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_ast", initialize).state::<Classes>();

/// The attributes of a node that has a position.
const POSITION: [&str; 4] = ["lineno", "col_offset", "end_lineno", "end_col_offset"];

/// The flags of `compile` that are not those of future statements.
pub mod flags {
    pub const DONT_IMPLY_DEDENT: u32 = 0x200;
    pub const ONLY_AST: u32 = 0x400;
    pub const TYPE_COMMENTS: u32 = 0x1000;
    pub const ALLOW_TOP_LEVEL_AWAIT: u32 = 0x2000;
    pub const ALLOW_INCOMPLETE_INPUT: u32 = 0x4000;
    pub const OPTIMIZED_AST: u32 = 0x8000 | ONLY_AST;
}

/// The classes are made once, whatever becomes of the module.
struct Classes;

impl ModuleState for Classes {
    type Data<'h> = Option<std::rc::Rc<Nodes<'h>>>;
}

struct Nodes<'h> {
    /// Every class, `AST` first.
    all: Vec<Handle<'h, Type<'h>>>,
    by_kind: Vec<Class<'h>>,
    position: [Name<'h>; 4],
}

struct Class<'h> {
    class: Handle<'h, Type<'h>>,
    fields: Vec<Name<'h>>,
    /// The instance that all parsed trees share, if it is an operator or a context.
    shared: Option<Handle<'h>>,
}

impl<'h> Nodes<'h> {
    fn of(&self, kind: Kind) -> &Class<'h> {
        &self.by_kind[kind as usize]
    }
}

fn nodes<'h>(vm: &mut Vm<'h>) -> Res<'h, std::rc::Rc<Nodes<'h>>> {
    if let Some(nodes) = vm.state::<Classes>() {
        return Ok(nodes.clone());
    }
    let field = |field: &Field| {
        let mark = match field.quantity {
            Quantity::One => "",
            Quantity::Optional => "?",
            Quantity::List => "*",
            Quantity::SparseList => "?*",
        };
        (field.name, field.sort.name(), mark)
    };
    let kind = |kind: &Kind| (kind.name(), Vec::from_iter(kind.fields().iter().map(field)));
    let sort = |sort: &Sort| (sort.name(), sort.has_positions(), Vec::from_iter(sort.kinds().iter().map(kind)));
    let grammar = Vec::from_iter(Sort::ALL.iter().filter(|sort| !sort.kinds().is_empty()).map(sort)).into_obj(vm)?;
    let defined = vm.call_library("_tenure_nodes", "define", &[&grammar])?;
    let all: Vec<_> = vm.collect(&defined)?.iter().filter_map(|class| Some(class.cast::<Type>()?.own(vm))).collect();
    let mut by_kind = Vec::new();
    for &kind in Kind::ALL {
        let class =
            all.iter().find(|class| class.get(vm).qualname().expect::<Str>().as_bytes() == kind.name().as_bytes());
        let class =
            class.ok_or_else(|| vm.error(Builtin::SystemError, "a class of syntax tree nodes is missing"))?.clone();
        let shared = kind
            .sort()
            .is_tag()
            .then(|| vm.get_attr(&class, vm.name("__new__")).and_then(|new| vm.call(&new, &[&class])))
            .transpose()?;
        by_kind.push(Class { class, fields: kind.fields().iter().map(|field| vm.name(field.name)).collect(), shared });
    }
    let nodes = Nodes { all, by_kind, position: POSITION.map(|name| vm.name(name)) };
    Ok(vm.state_mut::<Classes>().get_or_insert(nodes.into()).clone())
}

/// Whether `value` is a node.
pub fn is_tree<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> bool {
    vm.state::<Classes>().as_ref().is_some_and(|nodes| vm.type_of(value).is_subtype(nodes.all[0].get(vm)))
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let nodes = nodes(vm)?;
    let module = module.get(vm);
    for class in &nodes.all {
        module.add(vm, &class.get(vm).qualname().expect::<Str>().to_string(), class)?;
    }
    module.add(vm, "PyCF_ONLY_AST", flags::ONLY_AST)?;
    module.add(vm, "PyCF_TYPE_COMMENTS", flags::TYPE_COMMENTS)?;
    module.add(vm, "PyCF_ALLOW_TOP_LEVEL_AWAIT", flags::ALLOW_TOP_LEVEL_AWAIT)?;
    module.add(vm, "PyCF_OPTIMIZED_AST", flags::OPTIMIZED_AST)
}
