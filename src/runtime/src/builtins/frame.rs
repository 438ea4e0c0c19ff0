//! Frames and tracebacks.

use tenure_compile::CodeFlags;

use super::frame_locals::FrameLocals;
use crate::object::Function;
use crate::prelude::*;
use crate::vm::{CodeObject, FrameObject, GeneratorState, Traceback};

pub const FRAME: TypeSpec = TypeSpec::new::<FrameObject>("frame").defs(&[&FRAME_METHODS]);
pub const TRACEBACK: TypeSpec = TypeSpec::new::<Traceback>("traceback").defs(&[&TRACEBACK_METHODS]);

/// The offset that programs see for an instruction. It counts two bytes to each, which is what the library divides
/// it by. Offset zero stands for the definition, as CPython's `RESUME` does.
pub fn offset_of(index: usize) -> usize {
    (index + 1) * 2
}

fn switch<'h>(vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, bool> {
    let value = value.ok_or_else(|| vm.type_error("can't delete numeric/char attribute"))?;
    value.as_bool().ok_or_else(|| vm.type_error("attribute value type must be bool"))
}

#[natives(FRAME_METHODS)]
impl<'h> FrameObject<'h> {
    #[slot]
    fn __repr__(&self, vm: &Vm<'h>) -> String {
        let source = self.code().expect::<CodeObject>().source();
        format!(
            "<frame at {:#x}, file '{}', line {}, code {}>",
            vm.identity(self),
            source.source.filename,
            self.line_number(vm),
            source.name
        )
    }

    #[getter]
    fn f_back(&self, vm: &Vm<'h>) -> Res<'h, Option<Handle<'h, Self>>> {
        self.caller(vm)
    }

    #[getter]
    fn f_code(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.code()
    }

    #[getter]
    pub fn f_globals(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.function().expect::<Function>().globals()
    }

    #[getter]
    fn f_builtins(&self, vm: &Vm<'h>) -> Handle<'h> {
        vm.builtins_of(self.f_globals(vm).view())
    }

    #[getter]
    fn f_locals(&self, vm: &Vm<'h>) -> Res<'h> {
        match self.code().expect::<CodeObject>().source().has(CodeFlags::OPTIMIZED) {
            true => FrameLocals::of(vm, self).map(Handle::erase),
            false => self.locals(vm),
        }
    }

    #[getter]
    fn f_lineno(&self, vm: &Vm<'h>) -> u32 {
        self.line_number(vm)
    }

    #[setter]
    fn set_f_lineno(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        value.ok_or_else(|| vm.error(Builtin::AttributeError, "cannot delete attribute"))?;
        Err(vm.value_error("Tenure cannot jump to another line"))
    }

    #[getter]
    fn f_lasti(&self, vm: &Vm<'h>) -> usize {
        if self.is_starting.get() { 0 } else { offset_of(self.apparent_instruction(vm)) }
    }

    #[getter]
    fn f_generator(&self, vm: &Vm<'h>) -> Option<Handle<'h>> {
        self.generator(vm).map(|generator| vm.root(generator))
    }

    #[getter]
    fn f_trace_lines(&self, _vm: &Vm<'h>) -> bool {
        !self.skips_lines.get()
    }

    #[setter]
    fn set_f_trace_lines(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        switch(vm, value).map(|is_on| self.skips_lines.set(!is_on))
    }

    #[getter]
    fn f_trace_opcodes(&self, _vm: &Vm<'h>) -> bool {
        self.traces_opcodes.get()
    }

    #[setter]
    fn set_f_trace_opcodes(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        switch(vm, value).map(|is_on| self.traces_opcodes.set(is_on))
    }

    #[getter]
    fn f_trace(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.trace()
    }

    #[setter]
    fn set_f_trace(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) {
        self.trace().set(vm, value.unwrap_or(&Handle::none()));
    }

    /// Lets go of the frame's variables.
    fn clear(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        let generator = self.generator(vm);
        // A generator is off the stack, and yet running, while its delegate handles a `throw`.
        let state = generator.map(|generator| generator.current_state());
        if self.is_running() || state == Some(GeneratorState::Running) {
            return Err(vm.error(Builtin::RuntimeError, "cannot clear an executing frame"));
        }
        if state == Some(GeneratorState::Suspended) {
            return Err(vm.error(Builtin::RuntimeError, "cannot clear a suspended frame"));
        }
        generator.into_iter().for_each(|generator| generator.finish(vm));
        self.variables().clear(vm);
        self.extra_locals().clear(vm);
        self.trace().clear(vm);
        Ok(())
    }
}

#[natives(TRACEBACK_METHODS)]
impl<'h> Traceback<'h> {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        _cls: &Obj<'h>,
        #[kw] tb_next: &Obj<'h>,
        tb_frame: &FrameObject<'h>,
        tb_lasti: i32,
        tb_lineno: i32,
    ) -> Res<'h, Handle<'h, Self>> {
        let traceback = vm.alloc::<Self>(0)?;
        let view = traceback.get(vm);
        view.frame().set(vm, tb_frame);
        let (offset, line) = (tb_lasti.max(0) as u32, tb_lineno.max(0) as u32);
        view.index.set(if line == 0 { (offset / 2).saturating_sub(1) } else { offset });
        view.line.set(line);
        view.set_tb_next(vm, Some(tb_next))?;
        Ok(traceback)
    }

    #[getter]
    fn tb_next(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.next()
    }

    #[setter]
    fn set_tb_next(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let value = value.ok_or_else(|| vm.type_error("can't delete tb_next attribute"))?;
        if !value.is_none() && !value.is::<Self>() {
            return Err(vm.type_error(format!("expected traceback object or None, got '{}'", vm.type_name(value))));
        }
        if std::iter::successors(value.view::<Self>(vm), |link| link.next().view()).any(|link| link.same(self)) {
            return Err(vm.value_error("traceback loop detected"));
        }
        self.next().set(vm, value);
        Ok(())
    }

    #[getter]
    fn tb_frame(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.frame()
    }

    #[getter]
    fn tb_lineno(&self, _vm: &Vm<'h>) -> u32 {
        self.line_number()
    }

    #[getter]
    fn tb_lasti(&self, _vm: &Vm<'h>) -> usize {
        let index = self.index.get() as usize;
        if self.line.get() == 0 { offset_of(index) } else { index }
    }
}
