//! From objects, which a program may have put together in any way, to a flat tree that is fit to compile.

use tenure_compile::tree::{Field, Invalid, Kind, Quantity, Sort, Tree, Value};
use tenure_compile::{BYTES_PER_NODE, Constant, MAX_NESTING, Mode, Position, Span};
use tenure_runtime::builtins::buffer;
use tenure_runtime::builtins::complex::Complex;
use tenure_runtime::object::{as_f64, as_i64, is_int, to_bigint};
use tenure_runtime::prelude::*;

use super::{Nodes, POSITION};

/// A tuple or frozenset in a constant counts as so many levels, since the runtime builds those by recursion.
const LEVELS_PER_CONTAINER: usize = 25;
/// Memory is reserved whenever the tree has grown by so much.
const RESERVE_STEP: usize = 1 << 18;

struct Reader<'a, 'h> {
    nodes: &'a Nodes<'h>,
    tree: Tree,
    depth: usize,
    /// What compiling the nodes so far will take. An object that is in several places counts for each.
    bytes: usize,
}

/// The tree under `root`, which must suit `mode`.
pub fn read<'h>(vm: &mut Vm<'h>, root: &Obj<'h>, mode: Mode) -> Res<'h, Tree> {
    let nodes = super::nodes(vm)?;
    let mut reader = Reader { nodes: &nodes, tree: Tree::default(), depth: 0, bytes: 0 };
    let kind = match mode {
        Mode::Exec => Kind::Module,
        Mode::Eval => Kind::Expression,
        Mode::Single => Kind::Interactive,
        Mode::FunctionType => Kind::FunctionType,
    };
    if reader.kind_of(vm, root, Sort::Mod) != Some(kind) {
        return Err(vm.type_error(format!("expected {} node, got {}", kind.name(), vm.type_name(root))));
    }
    reader.value(vm, root, Sort::Mod)?;
    match reader.tree.validate() {
        Ok(()) => Ok(reader.tree),
        Err(Invalid::Value(message)) => Err(vm.value_error(message)),
        Err(Invalid::Type(message)) => Err(vm.type_error(message)),
    }
}

fn integer<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, i32> {
    if !is_int(value) {
        let shown = vm.repr_string(value)?;
        return Err(vm.value_error(format!("invalid integer value: {shown}")));
    }
    let number = as_i64(value.peek(vm)).and_then(|number| number.try_into().ok());
    number.ok_or_else(|| vm.error(Builtin::OverflowError, "Python int too large to convert to C int"))
}

fn missing<'h>(vm: &Vm<'h>, field: &str, owner: &str) -> Raised<'h> {
    vm.type_error(format!("required field \"{field}\" missing from {owner}"))
}

fn span<'h>(vm: &Vm<'h>, [line, column, end_line, end_column]: [i32; 4]) -> Res<'h, Span> {
    let position = |line: i32, column: i32| Position { line: line.max(0) as u32, column: column.max(0) as u32 };
    Err(vm.value_error(if line > end_line {
        format!("AST node line range ({line}, {end_line}) is not valid")
    } else if line < 0 && end_line != line || column < 0 && column != end_column {
        format!("AST node column range ({column}, {end_column}) for line range ({line}, {end_line}) is not valid")
    } else if line == end_line && column > end_column {
        format!("line {line}, column {column}-{end_column} is not a valid range")
    } else {
        return Ok((position(line, column), position(end_line, end_column)));
    }))
}

impl<'h> Reader<'_, 'h> {
    fn kind_of(&self, vm: &Vm<'h>, value: &Obj<'h>, sort: Sort) -> Option<Kind> {
        let (class, mut kinds) = (vm.type_of(value), sort.kinds().iter().copied());
        let of = |kind: Kind| self.nodes.of(kind).class.get(vm);
        (kinds.clone().find(|&kind| class.same(of(kind))))
            .or_else(|| kinds.find(|&kind| sort.is_concrete() || class.is_subtype(of(kind))))
    }

    fn charge(&mut self, vm: &mut Vm<'h>, bytes: usize) -> Res<'h, ()> {
        let before = self.bytes;
        self.bytes += bytes;
        if self.bytes / RESERVE_STEP == before / RESERVE_STEP {
            return Ok(());
        }
        if self.bytes / BYTES_PER_NODE > i32::MAX as usize / 8 {
            return Err(vm.error(Builtin::MemoryError, "the syntax tree is too large"));
        }
        vm.poll().and_then(|()| vm.reserve(self.bytes))
    }

    /// Runs `read` so many `levels` further down.
    fn nested<T>(
        &mut self,
        vm: &mut Vm<'h>,
        levels: usize,
        read: impl FnOnce(&mut Self, &mut Vm<'h>) -> Res<'h, T>,
    ) -> Res<'h, T> {
        const ACTIVITY: &str = " while traversing a syntax tree";
        vm.check_stack(ACTIVITY)?;
        if self.depth + levels > MAX_NESTING {
            return Err(vm.error(Builtin::RecursionError, format!("maximum recursion depth exceeded{ACTIVITY}")));
        }
        self.depth += levels;
        let result = read(self, vm);
        self.depth -= levels;
        result
    }

    fn value(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>, sort: Sort) -> Res<'h, Value> {
        self.charge(vm, BYTES_PER_NODE + value.view::<Str>(vm).map_or(0, |text| text.as_bytes().len()))?;
        match sort {
            Sort::Constant => self.constant(vm, value).map(Value::from),
            Sort::Int => integer(vm, value).map(Value::Int),
            _ if value.is_none() && !sort.is_tag() && !sort.is_concrete() => Ok(Value::None),
            Sort::Identifier => match value.view::<Str>(vm).filter(|_| vm.is_exact(value, Builtin::Str)) {
                Some(name) => Ok(Value::Identifier(name.as_str().map_or_else(|| name.to_string().into(), Into::into))),
                None => Err(vm.type_error("AST identifier must be of type str")),
            },
            Sort::String if vm.is_exact(value, Builtin::Str) || vm.is_exact(value, Builtin::Bytes) => {
                self.constant(vm, value).map(Value::from)
            }
            Sort::String => Err(vm.type_error("AST string must be of type str")),
            _ => match self.kind_of(vm, value, sort) {
                Some(kind) if sort.is_tag() => Ok(Value::Tag(kind)),
                Some(kind) => self.nested(vm, 1, |this, vm| this.node(vm, value, kind)),
                None => {
                    let shown = vm.repr_string(value)?;
                    Err(vm.type_error(format!("expected some sort of {}, but got {shown}", sort.name())))
                }
            },
        }
    }

    fn node(&mut self, vm: &mut Vm<'h>, node: &Obj<'h>, kind: Kind) -> Res<'h, Value> {
        let place = kind.sort().has_positions().then(|| self.place(vm, node, kind)).transpose()?;
        let mut fields = smallvec::SmallVec::<[Value; 4]>::new();
        for (field, name) in kind.fields().iter().zip(&self.nodes.of(kind).fields) {
            let value = vm.get_optional_attr(node, name)?;
            fields.push(self.field(vm, value, kind, field)?);
        }
        Ok(self.tree.add(kind, place.map_or(Ok(Span::default()), |place| span(vm, place))?, fields))
    }

    /// The attributes of [`POSITION`]. A node that does not say where it ends does so where it starts.
    fn place(&self, vm: &mut Vm<'h>, node: &Obj<'h>, kind: Kind) -> Res<'h, [i32; 4]> {
        let mut place = [0; 4];
        for (index, name) in self.nodes.position.iter().enumerate() {
            place[index] = match (vm.get_optional_attr(node, name)?, index.checked_sub(2)) {
                (None, None) => return Err(missing(vm, POSITION[index], kind.sort().name())),
                (Some(number), start) if start.is_none() || !number.is_none() => integer(vm, &number)?,
                (_, start) => place[start.unwrap_or(0)],
            };
        }
        Ok(place)
    }

    fn field(&mut self, vm: &mut Vm<'h>, value: Option<Handle<'h>>, kind: Kind, field: &Field) -> Res<'h, Value> {
        let (owner, name) = (kind.name(), field.name);
        match (field.quantity, value) {
            (Quantity::One, None) => Err(missing(vm, name, owner)),
            (Quantity::One, Some(value)) => match self.value(vm, &value, field.sort)? {
                Value::None => Err(vm.value_error(format!("field '{name}' is required for {owner}"))),
                value => Ok(value),
            },
            (Quantity::Optional, value) => value
                .filter(|value| !value.is_none())
                .map_or(Ok(Value::None), |value| self.value(vm, &value, field.sort)),
            (_, None) => Ok(self.tree.add_list([])),
            (_, Some(list)) => {
                let Some(items) = list.view::<List>(vm) else {
                    let found = vm.type_name(&list);
                    return Err(vm.type_error(format!("{owner} field \"{name}\" must be a list, not a {found}")));
                };
                let items: Vec<_> = items.items().iter().map(|item| item.root(vm)).collect();
                let values = items.iter().map(|item| self.value(vm, item, field.sort)).collect::<Res<'h, Vec<_>>>()?;
                Ok(self.tree.add_list(values))
            }
        }
    }

    fn constant(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Constant> {
        let (view, is) = (value.peek(vm), |class| vm.is_exact(value, class));
        let constant = match view {
            _ if value.is_none() => Constant::None,
            _ if value.same(vm.ellipsis) => Constant::Ellipsis,
            _ if let Some(truth) = value.as_bool() => Constant::Bool(truth),
            _ if is(Builtin::Int) => {
                as_i64(view).map_or_else(|| Constant::BigInt(to_bigint(view).unwrap_or_default().into()), Constant::Int)
            }
            _ if is(Builtin::Float) => Constant::Float(as_f64(view).unwrap_or_default().to_bits()),
            _ if is(Builtin::Complex) => {
                let pair = view.expect::<Complex>().pair();
                Constant::Complex(pair.0.to_bits(), pair.1.to_bits())
            }
            _ if is(Builtin::Str) => Constant::Str(view.expect::<Str>().as_bytes().into()),
            _ if is(Builtin::Bytes) => Constant::Bytes(buffer::contents(view).unwrap_or_default().into()),
            _ if is(Builtin::Tuple) || is(Builtin::FrozenSet) => {
                let container = if is(Builtin::Tuple) { Constant::Tuple } else { Constant::FrozenSet };
                let items = vm.collect(value)?;
                return self.nested(vm, LEVELS_PER_CONTAINER, |this, vm| {
                    items.iter().map(|item| this.constant(vm, item)).collect::<Res<'h, _>>().map(container)
                });
            }
            _ => return Err(vm.type_error(format!("got an invalid type in Constant: {}", vm.type_name(value)))),
        };
        self.charge(vm, constant.bytes()).map(|()| constant)
    }
}
