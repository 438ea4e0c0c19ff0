//! Code objects. They describe a function as CPython's do, but hold none of its bytecode.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;
use tenure_compile::{Code, CodeFlags, Op, Position, to_image};

use super::frame::offset_of;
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

impl<'h> CodeObject<'h> {
    /// The code as bytes, for `marshal`. They leave out the file's name.
    pub fn seal(&self) -> Vec<u8> {
        Seal::new(b"").close(self.source())
    }

    /// The inverse of [`seal`](Self::seal).
    pub fn unseal(vm: &mut Vm<'h>, sealed: &[u8], filename: &str) -> Res<'h, Handle<'h, Self>> {
        let code = Seal::new(b"").open(sealed, filename);
        vm.new_code(
            code.ok_or_else(|| vm.value_error("bad marshal data (code that is damaged, or from another build)"))?,
        )
    }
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

    /// Code objects are equal if they do the same at the same lines, whatever their files.
    #[slot]
    fn __eq__(&self, vm: &Vm<'h>, other: &Obj<'h>) -> Answer<bool> {
        Answer(
            other.view::<Self>(vm).map(|other| other.same(self) || to_image(self.source()) == to_image(other.source())),
        )
    }

    #[slot]
    fn __hash__(&self, _vm: &Vm<'h>) -> i64 {
        let code = self.source();
        (FxBuildHasher.hash_one((&code.qualname, code.first_line, code.ops.len())) >> 2) as i64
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

    /// An outline in CPython's opcodes, by which a tracer can tell a return from a yield. All else is a `NOP`.
    #[getter]
    fn co_code(&self, vm: &Vm<'h>) -> Res<'h> {
        const NOP: u8 = 27;
        const RETURN_VALUE: u8 = 35;
        const YIELD_VALUE: u8 = 120;
        const RESUME: u8 = 128;
        let code = self.source();
        let outline = |index: usize| match (code.ops.get(index), code.ops.get(index.wrapping_sub(1))) {
            (Some(Op::Yield { .. }), _) => [YIELD_VALUE, 1],
            (_, Some(Op::Yield { .. })) => [RESUME, 1],
            (Some(Op::Return { .. } | Op::ReturnNone), _) => [RETURN_VALUE, 0],
            _ => [NOP, 0],
        };
        let rest = (0..code.ops.len() + code.bare_lines().len()).flat_map(outline);
        vm.new_bytes(&Vec::from_iter([RESUME, 0].into_iter().chain(rest))).map(Handle::erase)
    }

    /// The program's text, if that is in no file.
    #[getter]
    fn _unsaved_text(&self, _vm: &Vm<'h>) -> Option<&str> {
        self.source().source.unsaved_text.get().map(String::as_str)
    }

    /// The lines and columns at which each instruction starts and ends.
    fn co_positions(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let options = vm.sys_attribute("_xoptions").and_then(|options| options.downcast::<Dict>().ok());
        let has_columns =
            options.is_none_or(|options| options.get(vm).get_name(vm.name("no_debug_ranges").get(vm)).is_none());
        let code = this.get(vm).source();
        let at_start_of = |line| (Position { line, column: 0 }, Position { line, column: 0 });
        let spans = [at_start_of(code.line_runs()[0].1)].into_iter().chain(code.spans());
        let spans = spans.chain(code.bare_lines().into_iter().map(at_start_of)).map(|(start, end)| {
            (start.line, end.line, has_columns.then_some(start.column), has_columns.then_some(end.column))
        });
        vm.iter(&*spans.collect::<Vec<_>>().into_obj(vm)?)
    }

    /// The offsets at which each run of instructions on one line starts and ends, and that line.
    fn co_lines(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let runs = this
            .get(vm)
            .source()
            .line_runs()
            .iter()
            .scan(0, |start, (ops, line)| Some((std::mem::replace(start, offset_of(ops.end)), *start, *line)));
        vm.iter(&*runs.collect::<Vec<_>>().into_obj(vm)?)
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
        let first_line = co_firstlineno.unwrap_or(code.first_line);
        let lines = first_line.wrapping_sub(std::mem::replace(&mut code.first_line, first_line));
        code.positions.shift(lines);
        co_filename.into_iter().for_each(|filename| Rc::make_mut(&mut code.source).filename = filename);
        vm.new_code(Rc::new(code))
    }
}
