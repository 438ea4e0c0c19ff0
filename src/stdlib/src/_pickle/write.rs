//! From objects to opcodes.

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::{HELPER, op};
use crate::support::{Failure, locate};
use tenure_runtime::builtins::bytearray::ByteArray;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::builtins::int;
use tenure_runtime::object::{Function, as_f64, as_i64};
use tenure_runtime::prelude::*;

const ERROR: Failure = Failure { module: HELPER, name: "PicklingError" };
const BATCH: usize = 1000;
/// A frame ends once it is this long, and longer text stands between frames.
const FRAME_BYTES: usize = 64 << 10;

struct Writer<'h> {
    protocol: i32,
    out: Vec<u8>,
    frame: Vec<u8>,
    /// The number of each object written, by identity; `kept` holds them, so that those stay unique.
    memo: FxHashMap<u64, u32>,
    kept: Handle<'h, List<'h>>,
    /// `copyreg.dispatch_table`.
    reducers: Handle<'h>,
}

pub(super) fn pickle<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, protocol: i32) -> Res<'h, Vec<u8>> {
    let copyreg = vm.import("copyreg")?;
    let (reducers, kept) = (vm.get_attr(&copyreg, vm.name("dispatch_table"))?, vm.alloc(0)?);
    let out = vec![op::PROTO, protocol as u8];
    let mut writer = Writer { protocol, out, frame: Vec::new(), memo: FxHashMap::default(), kept, reducers };
    writer.save(vm, value)?;
    writer.frame.push(op::STOP);
    writer.end_frame();
    Ok(writer.out)
}

impl<'h> Writer<'h> {
    fn emit(&mut self, opcode: u8, operand: &[u8]) {
        self.frame.push(opcode);
        self.frame.extend_from_slice(operand);
    }

    fn end_frame(&mut self) {
        if self.frame.len() >= 4 {
            self.out.push(op::FRAME);
            self.out.extend((self.frame.len() as u64).to_le_bytes());
        }
        self.out.append(&mut self.frame);
    }

    /// Writes `content` after its length, with the first of `forms` whose width that fits.
    fn counted(&mut self, forms: &[(u8, usize)], content: &[u8]) {
        let length = content.len() as u64;
        let fitting = forms.iter().find(|&&(_, width)| width == 8 || length >> (8 * width) == 0);
        let (opcode, width) = *fitting.unwrap_or(&forms[forms.len() - 1]);
        let is_long = content.len() >= FRAME_BYTES && opcode != op::LONG4;
        if is_long {
            self.end_frame();
        }
        let target = if is_long { &mut self.out } else { &mut self.frame };
        [&[opcode], &length.to_le_bytes()[..width], content]
            .into_iter()
            .for_each(|part| target.extend_from_slice(part));
    }

    fn remember(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        self.memo.insert(vm.identity(value), self.kept.get(vm).len() as u32);
        self.frame.push(op::MEMOIZE);
        vm.list_append(&self.kept, value)
    }

    /// Writes `before` and a reference to `value`, if that has been written.
    fn recall(&mut self, vm: &Vm<'h>, before: &[u8], value: &Obj<'h>) -> bool {
        let Some(&number) = self.memo.get(&vm.identity(value)) else { return false };
        self.frame.extend_from_slice(before);
        match u8::try_from(number) {
            Ok(number) => self.emit(op::BINGET, &[number]),
            Err(_) => self.emit(op::LONG_BINGET, &number.to_le_bytes()),
        }
        true
    }

    fn save(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if self.frame.len() >= FRAME_BYTES {
            self.end_frame();
            vm.reserve(self.out.len())?;
        }
        let class = vm.type_of(value);
        let builtin = class.nearest_builtin().filter(|_| !class.is_heap_type()).unwrap_or(Builtin::Object);
        match (builtin, as_f64(value.peek(vm))) {
            (Builtin::NoneType, _) => self.frame.push(op::NONE),
            (Builtin::Bool, _) => {
                self.frame.push(if value.as_bool() == Some(true) { op::NEWTRUE } else { op::NEWFALSE })
            }
            (Builtin::Int, _) => self.integer(as_i64(value.peek(vm)), || int::big(vm, value)),
            (Builtin::Float, Some(x)) => self.emit(op::BINFLOAT, &x.to_be_bytes()),
            _ if self.recall(vm, &[], value) => {}
            _ => return vm.check_stack(" while pickling an object").and_then(|()| self.object(vm, builtin, value)),
        }
        Ok(())
    }

    fn integer(&mut self, small: Option<i64>, big: impl FnOnce() -> BigInt) {
        match small.and_then(|n| i32::try_from(n).ok()) {
            Some(n @ 0..0x100) => self.emit(op::BININT1, &[n as u8]),
            Some(n @ 0..0x1_0000) => self.emit(op::BININT2, &(n as u16).to_le_bytes()),
            Some(n) => self.emit(op::BININT, &n.to_le_bytes()),
            None => self.counted(&[(op::LONG1, 1), (op::LONG4, 4)], &big().to_signed_bytes_le()),
        }
    }

    fn object(&mut self, vm: &mut Vm<'h>, builtin: Builtin, value: &Obj<'h>) -> Res<'h, ()> {
        const TEXT: [(u8, usize); 3] = [(op::SHORT_BINUNICODE, 1), (op::BINUNICODE, 4), (op::BINUNICODE8, 8)];
        const BYTES: [(u8, usize); 3] = [(op::SHORT_BINBYTES, 1), (op::BINBYTES, 4), (op::BINBYTES8, 8)];
        match builtin {
            Builtin::Str => self.counted(&TEXT, value.peek(vm).expect::<Str>().as_bytes()),
            Builtin::Bytes => self.counted(&BYTES, value.peek(vm).expect::<Bytes>().bytes()),
            Builtin::ByteArray if self.protocol >= 5 => {
                self.counted(&[(op::BYTEARRAY8, 8)], value.peek(vm).expect::<ByteArray>().contents());
            }
            Builtin::Tuple | Builtin::FrozenSet => return self.immutable(vm, builtin, value),
            Builtin::List | Builtin::Dict | Builtin::Set => return self.container(vm, builtin, value),
            _ => return self.instance(vm, value),
        }
        self.remember(vm, value)
    }

    /// It may turn out, once its items are written, that one of them has led back to it.
    fn immutable(&mut self, vm: &mut Vm<'h>, builtin: Builtin, value: &Obj<'h>) -> Res<'h, ()> {
        let items = vm.collect(value)?;
        let (opcode, undo): (_, &[u8]) = match (builtin, items.len()) {
            (Builtin::Tuple, 0) => {
                self.frame.push(op::EMPTY_TUPLE);
                return Ok(());
            }
            (Builtin::Tuple, count @ 1..=3) => (op::TUPLE1 + count as u8 - 1, &[op::POP; 3][..count]),
            (Builtin::Tuple, _) => (op::TUPLE, &[op::POP_MARK]),
            _ => (op::FROZENSET, &[op::POP_MARK]),
        };
        self.frame.extend((undo == [op::POP_MARK]).then_some(op::MARK));
        for (item, index) in items.iter().zip(0..) {
            self.save(vm, item).map_err(|error| locate(vm, error, value, Some(&Handle::small(index))))?;
        }
        if self.recall(vm, undo, value) {
            return Ok(());
        }
        self.frame.push(opcode);
        self.remember(vm, value)
    }

    fn container(&mut self, vm: &mut Vm<'h>, builtin: Builtin, value: &Obj<'h>) -> Res<'h, ()> {
        let (empty, one, many) = match builtin {
            Builtin::List => (op::EMPTY_LIST, Some(op::APPEND), op::APPENDS),
            Builtin::Dict => (op::EMPTY_DICT, Some(op::SETITEM), op::SETITEMS),
            _ => (op::EMPTY_SET, None, op::ADDITEMS),
        };
        self.frame.push(empty);
        self.remember(vm, value)?;
        let parts = match value.view::<Dict>(vm) {
            Some(dict) => dict.iter().flat_map(|entry| [entry.key.root(vm), entry.value.root(vm)]).collect(),
            None => vm.collect(value)?,
        };
        let is_single = parts.len() == 1 + usize::from(builtin == Builtin::Dict);
        self.fill(vm, value, &parts, one.filter(|_| is_single), many)
    }

    /// Adds `parts` to the container on the stack, in batches. A batch of `one` may have an opcode.
    fn fill(
        &mut self,
        vm: &mut Vm<'h>,
        container: &Obj<'h>,
        parts: &[Handle<'h>],
        one: Option<u8>,
        many: u8,
    ) -> Res<'h, ()> {
        let (width, mut index) = (1 + usize::from(many == op::SETITEMS), 0);
        for batch in parts.chunks(BATCH * width) {
            let one = one.filter(|_| batch.len() == width);
            self.frame.extend(one.is_none().then_some(op::MARK));
            for item in batch.chunks(width) {
                let key = if width == 2 { item[0].clone() } else { Handle::small(index) };
                item.iter()
                    .try_for_each(|part| self.save(vm, part))
                    .map_err(|error| locate(vm, error, container, Some(&key)))?;
                index = index.saturating_add(1);
            }
            self.frame.push(one.unwrap_or(many));
            vm.poll()?;
        }
        Ok(())
    }

    fn instance(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let reducer = match self.reducers.cast::<Dict>() {
            Some(reducers) => vm.dict_get(reducers, &vm.class_of(value))?,
            None => None,
        };
        let recipe = match reducer {
            Some(reducer) => vm.call(&reducer, &[value])?,
            None if value.is::<Type>() || value.is::<Function>() => {
                vm.call_library(HELPER, "_reduce_global", &[value])?
            }
            None => vm.call_method(value, "__reduce_ex__", &[&Handle::small(self.protocol)])?,
        };
        if recipe.is::<Str>() {
            let place = vm.call_library(HELPER, "_locate", &[value, &recipe])?;
            vm.for_each(&place, |vm, name| self.save(vm, &name))?;
            self.frame.push(op::STACK_GLOBAL);
            return self.remember(vm, value);
        }
        self.follow(vm, value, &recipe).map_err(|error| locate(vm, error, value, None))
    }

    /// Writes what `__reduce__` has said of `value`.
    fn follow(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>, recipe: &Obj<'h>) -> Res<'h, ()> {
        let steps = match recipe.view::<Tuple>(vm).map(Tuple::items) {
            Some(steps) if matches!(steps.len(), 2..=6) => {
                std::array::from_fn(|index| steps.get(index).filter(|step| !step.is_none()).map(|step| step.root(vm)))
            }
            Some(_) => return Err(ERROR.raise(vm, "tuple returned by __reduce__ must contain 2 through 6 elements")),
            None => {
                let message = format!("__reduce__ must return a string or tuple, not {}", vm.type_name(recipe));
                return Err(ERROR.raise(vm, message));
            }
        };
        let [maker, arguments, state, items, pairs, setter] = steps;
        self.make(vm, value, &maker.unwrap_or(Handle::none()), &arguments.unwrap_or(Handle::none()))?;
        if !self.recall(vm, &[op::POP], value) {
            self.remember(vm, value)?;
        }
        if let Some(items) = items {
            let items = vm.collect(&items)?;
            self.fill(vm, value, &items, Some(op::APPEND), op::APPENDS)?;
        }
        if let Some(pairs) = pairs {
            let mut parts = Vec::new();
            vm.for_each(&pairs, |vm, pair| {
                let pair = pair.view::<Tuple>(vm).filter(|pair| pair.len() == 2);
                let pair = pair.ok_or_else(|| vm.type_error("dict items iterator must return 2-tuples"))?;
                parts.extend(pair.items().iter().map(|part| part.root(vm)));
                Ok(())
            })?;
            self.fill(vm, value, &parts, Some(op::SETITEM), op::SETITEMS)?;
        }
        match (state, setter) {
            (Some(state), None) => self.save_all(vm, &[&state], &[op::BUILD]),
            (Some(state), Some(setter)) => {
                self.save_all(vm, &[&setter, value, &state], &[op::TUPLE1 + 1, op::REDUCE, op::POP])
            }
            (None, _) => Ok(()),
        }
    }

    fn save_all(&mut self, vm: &mut Vm<'h>, values: &[&Obj<'h>], then: &[u8]) -> Res<'h, ()> {
        values.iter().try_for_each(|value| self.save(vm, value)).map(|()| self.frame.extend_from_slice(then))
    }

    /// Writes the call that makes `value`.
    fn make(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>, maker: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h, ()> {
        let wrong = |vm: &mut Vm<'h>, place: &str, wanted: &str, part: &Obj<'h>| {
            let actual = vm.type_name(part);
            Err(ERROR
                .raise(vm, format!("{place} item of the tuple returned by __reduce__ must be {wanted}, not {actual}")))
        };
        if !vm.is_callable(maker) {
            return wrong(vm, "first", "callable", maker);
        }
        if !arguments.is::<Tuple>() {
            return wrong(vm, "second", "a tuple", arguments);
        }
        let name = maker.view::<Function>(vm).map_or("", |function| &function.code_object().source().name);
        let opcode = match name {
            "__newobj__" => op::NEWOBJ,
            "__newobj_ex__" => op::NEWOBJ_EX,
            _ => return self.save_all(vm, &[maker, arguments], &[op::REDUCE]),
        };
        let (parts, claimed) = (vm.collect(arguments)?, vm.get_attr(value, vm.names.class)?);
        match (opcode, &parts[..]) {
            (op::NEWOBJ, [class, rest @ ..]) if class.same(&claimed) => {
                self.save_all(vm, &[class, &*vm.new_tuple(rest)?], &[opcode])
            }
            (op::NEWOBJ_EX, [class, rest, keywords])
                if class.same(&claimed) && rest.is::<Tuple>() && keywords.is::<Dict>() =>
            {
                self.save_all(vm, &[class, rest, keywords], &[opcode])
            }
            _ => Err(ERROR.raise(vm, "the arguments of __newobj__() must start with the object's own class")),
        }
    }
}
