//! `Unpickler`, `load` and `loads`.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tenure_gc::External;

use super::input::{File, Input};
use super::read::{Dialect, Hooks, Memo, NO_PERSISTENT_LOAD, Reader, find_class};
use super::{HELPER, UNPICKLING_ERROR, memo_contents, overriding};
use tenure_runtime::builtins::buffer::BytesLike;
use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::prelude::*;

pub static UNPICKLER: TypeSpec = TypeSpec::new::<Unpickler>("_pickle.Unpickler")
    .doc("Reads pickles from a binary file.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT)
    .defs(&[&METHODS, &INSTANCE_DICT]);

layout! {
    /// An `Unpickler`: the methods of its file, an iterator of buffers, and the two parts of its [`Memo`].
    pub struct Unpickler<'h> {
        plain: { state: External<Rc<State>> },
        refs: { dict, read, readline, peek_ahead, buffers, dense, sparse },
    }
}

pub struct State {
    dialect: RefCell<Dialect>,
    /// That of the pickle being read.
    protocol: Cell<u8>,
    is_running: Cell<bool>,
}

fn dialect(fix_imports: Option<bool>, encoding: Option<String>, errors: Option<String>) -> Dialect {
    let (encoding, errors) = (encoding.map_or("ASCII".into(), Cow::from), errors.map_or("strict".into(), Cow::from));
    Dialect { fixes_imports: fix_imports != Some(false), encoding, errors }
}

fn load_once<'h>(vm: &mut Vm<'h>, input: Input<'h>, dialect: &Dialect, buffers: Option<&Obj<'h>>) -> Res<'h> {
    let hooks = Hooks { buffers: buffers.map(|buffers| vm.iter(buffers)).transpose()?, ..Hooks::default() };
    Reader::load(vm, input, dialect, hooks, Memo::new(vm)?, &Cell::new(0))
}

impl<'h> Unpickler<'h> {
    fn shared(&self) -> &Rc<State> {
        self.state.get().expect("it is made with a state")
    }

    fn check_idle(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        if self.shared().is_running.get() {
            Err(vm.error(Builtin::RuntimeError, "Unpickler object is already used"))
        } else {
            Ok(())
        }
    }

    fn keep_memo(&self, vm: &Vm<'h>, memo: Memo<'h>) {
        self.dense().set(vm, memo.dense);
        self.sparse().set(vm, memo.sparse);
    }
}

#[natives(METHODS)]
impl<'h> Unpickler<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(cls, 0)?;
        let state = State { dialect: dialect(None, None, None).into(), protocol: 0.into(), is_running: false.into() };
        vm.attach(this.get(vm), &this.get(vm).state, Rc::new(state), size_of::<State>());
        this.get(vm).keep_memo(vm, Memo::new(vm)?);
        Ok(this)
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] file: &Obj<'h>,
        #[kw_only]
        #[default = "True"]
        fix_imports: Option<bool>,
        #[default = "'ASCII'"] encoding: Option<String>,
        #[default = "'strict'"] errors: Option<String>,
        buffers: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let (file, buffers) = (File::of(vm, file)?, buffers.0.map(|buffers| vm.iter(buffers)).transpose()?);
        let this = this.get(vm);
        this.check_idle(vm)?;
        this.shared().dialect.replace(dialect(fix_imports, encoding, errors));
        this.read().set(vm, file.read);
        this.readline().set(vm, file.readline);
        this.peek_ahead().set(vm, file.peek.into_obj(vm)?);
        this.buffers().set(vm, buffers.into_obj(vm)?);
        Memo::new(vm).map(|memo| this.keep_memo(vm, memo))
    }

    /// Reads the next pickle from the file, and returns its object.
    fn load(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        let (find_class, persistent_load) =
            (overriding(vm, this, "find_class")?, overriding(vm, this, "persistent_load")?);
        let view = this.get(vm);
        let Some(read) = view.read().load(vm) else {
            let message = format!("Unpickler.__init__() was not called by {}.__init__()", vm.type_name(this));
            return Err(UNPICKLING_ERROR.raise(vm, message));
        };
        view.check_idle(vm)?;
        let [peek, buffers] =
            [view.peek_ahead(), view.buffers()].map(|field| field.load(vm).filter(|value| !value.is_none()));
        let input = Input::new(Vec::new(), Some(File { read, readline: view.readline().root(vm), peek }));
        let memo =
            Memo { dense: view.dense().expect::<List>().root(vm), sparse: view.sparse().expect::<Dict>().root(vm) };
        let (state, hooks) = (Rc::clone(view.shared()), Hooks { find_class, persistent_load, buffers });
        let dialect = state.dialect.borrow().clone();
        state.is_running.set(true);
        let loaded = Reader::load(vm, input, &dialect, hooks, memo, &state.protocol);
        state.is_running.set(false);
        loaded
    }

    /// The class or function that a pickle names. Override it to limit what a pickle can reach.
    fn find_class(vm: &mut Vm<'h>, this: &Obj<'h, Self>, module_name: &Obj<'h>, global_name: &Obj<'h>) -> Res<'h> {
        let state = this.get(vm).shared();
        let (protocol, fixes_imports) = (state.protocol.get(), state.dialect.borrow().fixes_imports);
        find_class(vm, [module_name, global_name], protocol, fixes_imports)
    }

    /// The object that is kept outside the pickle under this id. Unless it is overridden, there is none.
    fn persistent_load(vm: &mut Vm<'h>, _this: &Obj<'h, Self>, _pid: &Obj<'h>) -> Res<'h> {
        Err(UNPICKLING_ERROR.raise(vm, NO_PERSISTENT_LOAD))
    }

    #[getter]
    fn memo(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.call_library(HELPER, "MemoProxy", &[this])
    }

    #[setter]
    fn set_memo(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let entries = memo_contents(vm, value, "an Unpickler")?;
        Self::_replace_memo(vm, this, &entries)
    }

    /// Takes a dict of objects by their numbers.
    fn _replace_memo(vm: &mut Vm<'h>, this: &Obj<'h, Self>, entries: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
        let memo = Memo::new(vm)?;
        vm.for_each_item(entries, |vm, number, value| {
            let number = usize::try_from(vm.to_i64(&number)?)
                .map_err(|_| vm.value_error("memo key must be positive integers."))?;
            memo.put(vm, number, &value)
        })?;
        this.get(vm).keep_memo(vm, memo);
        Ok(())
    }

    fn _copy_memo(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let (entries, dense) = (this.get(vm).sparse().expect::<Dict>().copy(vm)?, this.get(vm).dense().root(vm));
        for (number, value) in vm.collect(&dense)?.iter().enumerate() {
            vm.dict_set(&entries, &*number.into_obj(vm)?, value)?;
        }
        Ok(entries)
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Reads a pickle from a binary file, and returns its object.
    fn load(
        vm: &mut Vm<'h>,
        #[kw] file: &Obj<'h>,
        #[kw_only]
        #[default = "True"]
        fix_imports: Option<bool>,
        #[default = "'ASCII'"] encoding: Option<String>,
        #[default = "'strict'"] errors: Option<String>,
        buffers: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let input = Input::new(Vec::new(), Some(File::of(vm, file)?));
        load_once(vm, input, &dialect(fix_imports, encoding, errors), buffers.0)
    }

    /// The object that the bytes are a pickle of.
    fn loads(
        vm: &mut Vm<'h>,
        data: BytesLike<'_, 'h>,
        #[kw_only]
        #[default = "True"]
        fix_imports: Option<bool>,
        #[default = "'ASCII'"] encoding: Option<String>,
        #[default = "'strict'"] errors: Option<String>,
        buffers: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        vm.reserve(data.get(vm).len())?;
        let input = Input::new(data.get(vm).to_vec(), None);
        load_once(vm, input, &dialect(fix_imports, encoding, errors), buffers.0)
    }
}
