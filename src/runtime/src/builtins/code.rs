//! Code objects. They describe a function as CPython's do, but hold none of its bytecode.

use std::rc::Rc;

use tenure_compile::{Code, CodeFlags, Node, Position};

use super::buffer::BytesLike;
use super::frame::INSTRUCTION_BYTES;
use crate::import::cache::Seal;
use crate::prelude::*;
use crate::vm::CodeObject;

pub const CODE: TypeSpec = TypeSpec::new::<CodeObject>("code").flags(TypeFlags::WEAKREFABLE).defs(&[&METHODS]);

/// The flags that say nothing of how the code runs, and so may be replaced.
const REPLACEABLE_FLAGS: u32 = CodeFlags::ITERABLE_COROUTINE | CodeFlags::NESTED;

fn names<'a, 'h>(vm: &Vm<'h>, names: impl Iterator<Item = &'a Box<str>>) -> Res<'h, Handle<'h, Tuple<'h>>> {
    vm.new_tuple(names.filter(|name| &***name != ".namespace").map(|name| vm.name(&**name)).collect::<Vec<_>>())
}

fn variable_names(code: &Code) -> impl Iterator<Item = &Box<str>> {
    let starred = [CodeFlags::VARARGS, CodeFlags::VARKEYWORDS].into_iter().filter(|&flag| code.has(flag)).count();
    let parameters = usize::from(code.positional + code.keyword_only) + starred;
    code.locals
        .iter()
        .enumerate()
        .filter(move |(index, local)| *index < parameters || !local.is_cell)
        .map(|(_, local)| &local.name)
}

#[natives(METHODS)]
impl<'h> CodeObject<'h> {
    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        let code = self.source();
        format!(
            "<code object {} at {:#x}, file \"{}\", line {}>",
            code.name,
            vm.identity(self),
            code.source.filename,
            code.first_line
        )
    }

    #[getter]
    fn co_name(&self, _vm: &Vm<'h>) -> &str {
        &self.source().name
    }

    #[getter]
    fn co_qualname(&self, _vm: &Vm<'h>) -> &str {
        &self.source().qualname
    }

    #[getter]
    fn co_filename(&self, _vm: &Vm<'h>) -> &str {
        &self.source().source.filename
    }

    #[getter]
    fn co_firstlineno(&self, _vm: &Vm<'h>) -> u32 {
        self.source().first_line
    }

    #[getter]
    fn co_flags(&self, _vm: &Vm<'h>) -> u32 {
        self.source().flags
    }

    #[getter]
    fn co_argcount(&self, _vm: &Vm<'h>) -> u16 {
        self.source().positional
    }

    #[getter]
    fn co_posonlyargcount(&self, _vm: &Vm<'h>) -> u16 {
        self.source().positional_only
    }

    #[getter]
    fn co_kwonlyargcount(&self, _vm: &Vm<'h>) -> u16 {
        self.source().keyword_only
    }

    #[getter]
    fn co_nlocals(&self, vm: &Vm<'h>) -> Res<'h, usize> {
        Ok(self.co_varnames(vm)?.get(vm).len())
    }

    #[getter]
    fn co_stacksize(&self, _vm: &Vm<'h>) -> usize {
        usize::from(self.source().registers) - self.source().locals.len()
    }

    #[getter]
    fn co_varnames(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        names(vm, variable_names(self.source()))
    }

    #[getter]
    fn co_cellvars(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        names(vm, self.source().locals.iter().filter(|local| local.is_cell).map(|local| &local.name))
    }

    #[getter]
    fn co_freevars(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        names(vm, self.source().free.iter().map(|(name, _)| name))
    }

    #[getter]
    fn co_names(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        names(vm, self.source().names.iter())
    }

    #[getter]
    fn co_consts(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Tuple<'h>>> {
        vm.new_tuple(self.parts(vm)?.collect::<Vec<_>>())
    }

    /// The lines and columns at which each instruction starts and ends.
    fn co_positions(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let code = this.get(vm).source();
        let spans = (0..code.ops.len())
            .map(|index| code.span(index))
            .map(|(start, end)| (start.line, end.line, start.column, end.column));
        vm.iter(&*spans.collect::<Vec<_>>().into_obj(vm)?)
    }

    /// The offsets at which each instruction starts and ends, and its line.
    fn co_lines(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let code = this.get(vm).source();
        let lines = (0..code.ops.len())
            .map(|index| (index * INSTRUCTION_BYTES, (index + 1) * INSTRUCTION_BYTES, code.span(index).0.line));
        vm.iter(&*lines.collect::<Vec<_>>().into_obj(vm)?)
    }

    /// A copy with the positions of a syntax tree. `nodes` has six 32-bit numbers for each: its offsets
    /// in the text that was compiled, then the line and column of its start and of its end.
    fn _relocate(vm: &mut Vm<'h>, this: &Obj<'h, Self>, nodes: BytesLike<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let numbers: Vec<_> = nodes.get(vm).as_chunks().0.iter().map(|&bytes| u32::from_ne_bytes(bytes)).collect();
        let node = |&[from, to, line, column, end_line, end_column]: &[u32; 6]| Node {
            text: (from, to),
            start: Position { line, column },
            end: Position { line: end_line, column: end_column },
        };
        let mut nodes: Vec<_> = numbers.as_chunks().0.iter().map(node).collect();
        vm.new_code(tenure_compile::relocate(this.get(vm).source(), &mut nodes))
    }

    /// The code as bytes, for `marshal`.
    fn _seal(&self, vm: &Vm<'h>) -> Res<'h> {
        vm.new_bytes(&Seal::new(b"").close(self.source())).map(Handle::erase)
    }

    #[classmethod]
    fn _unseal(
        vm: &mut Vm<'h>,
        _cls: &Obj<'h>,
        sealed: BytesLike<'_, 'h>,
        filename: String,
    ) -> Res<'h, Handle<'h, Self>> {
        let code = Seal::new(b"").open(sealed.get(vm), &filename);
        vm.new_code(
            code.ok_or_else(|| vm.value_error("bad marshal data (code that is damaged, or from another build)"))?,
        )
    }

    /// A copy under other names or flags.
    fn replace(
        &self,
        vm: &Vm<'h>,
        #[kw_only] co_name: Option<String>,
        co_qualname: Option<String>,
        co_filename: Option<String>,
        co_firstlineno: Option<u32>,
        co_flags: Option<u32>,
    ) -> Res<'h, Handle<'h, Self>> {
        let mut code = Code::clone(self.source());
        if co_flags.is_some_and(|flags| (flags ^ code.flags) & !REPLACEABLE_FLAGS != 0) {
            return Err(vm.value_error("co_flags can change only in CO_ITERABLE_COROUTINE and CO_NESTED"));
        }
        code.flags = co_flags.unwrap_or(code.flags);
        code.name = co_name.map_or(code.name, String::into_boxed_str);
        code.qualname = co_qualname.map_or(code.qualname, String::into_boxed_str);
        code.first_line = co_firstlineno.unwrap_or(code.first_line);
        co_filename.into_iter().for_each(|filename| Rc::make_mut(&mut code.source).filename = filename);
        vm.new_code(Rc::new(code))
    }
}
