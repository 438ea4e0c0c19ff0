//! `Pickler`, `dump` and `dumps`.

use std::cell::RefCell;

use tenure_gc::External;

use super::output::Sink;
use super::write::{Hooks, Numbers, Settings, Writer};
use super::{HELPER, HIGHEST_PROTOCOL, PICKLING_ERROR, memo_contents, overriding};
use crate::support::Output;
use tenure_runtime::builtins::descriptors::INSTANCE_DICT;
use tenure_runtime::import::ModuleState;
use tenure_runtime::prelude::*;

pub static PICKLER: TypeSpec = TypeSpec::new::<Pickler>("_pickle.Pickler")
    .doc("Writes pickles to a binary file.")
    .subclassable()
    .flags(TypeFlags::DECLARES_DICT)
    .defs(&[&METHODS, &INSTANCE_DICT]);

/// What an entry of [`Numbers`] takes.
const ENTRY_BYTES: usize = 17;

/// The empty memo that the last `dump` or `dumps` left, so that a small pickle need not grow one.
pub struct SpareMemo;

impl ModuleState for SpareMemo {
    type Data<'h> = Option<(Numbers, Handle<'h, List<'h>>)>;
}

/// A memo with room for more takes too long to clear.
const SPARE_ENTRIES: usize = 2048;

layout! {
    /// A `Pickler`. `kept` is a list of the objects in its memo.
    pub struct Pickler<'h> {
        plain: { state: External<RefCell<State>> },
        refs: { dict, write, buffer_callback, kept },
    }
}

#[derive(Default)]
pub struct State {
    settings: Settings,
    numbers: Numbers,
    is_running: bool,
}

/// The arguments that all ways to pickle share, checked.
fn settings<'h>(
    vm: &mut Vm<'h>,
    protocol: Option<&Obj<'h>>,
    fix_imports: Option<bool>,
    has_callback: bool,
) -> Res<'h, Settings> {
    let protocol = match protocol.map_or(Ok(-1), |protocol| vm.to_i64(protocol))? {
        ..0 => HIGHEST_PROTOCOL,
        given if given <= HIGHEST_PROTOCOL.into() => given as u8,
        _ => return Err(vm.value_error(format!("pickle protocol must be <= {HIGHEST_PROTOCOL}"))),
    };
    if has_callback && protocol < 5 {
        return Err(vm.value_error("buffer_callback needs protocol >= 5"));
    }
    Ok(Settings { protocol, fixes_imports: fix_imports != Some(false), bin: (protocol > 0).into(), fast: 0 })
}

fn write_method<'h>(vm: &mut Vm<'h>, file: &Obj<'h>) -> Res<'h> {
    vm.get_optional_attr(file, vm.name("write"))?.ok_or_else(|| vm.type_error("file must have a 'write' attribute"))
}

fn dump_once<'h>(
    vm: &mut Vm<'h>,
    value: &Obj<'h>,
    settings: Settings,
    callback: Option<&Obj<'h>>,
    write: Option<Handle<'h>>,
) -> Res<'h, Vec<u8>> {
    let hooks = Hooks { buffer_callback: callback.map(|callback| callback.own(vm)), ..Hooks::default() };
    let spare = vm.state_mut::<SpareMemo>().take();
    let (numbers, kept) = spare.map_or_else(|| vm.alloc_part().map(|kept| (Numbers::default(), kept)), Ok)?;
    let out = Sink::new(settings.protocol, write);
    let mut writer = Writer { settings, hooks, out, numbers, kept, plain_classes: Default::default() };
    let (dumped, Writer { mut numbers, kept, .. }) = (writer.dump(vm, value), writer);
    if numbers.capacity() <= SPARE_ENTRIES {
        numbers.clear();
        kept.get(vm).retain(vm, |_| false);
        *vm.state_mut::<SpareMemo>() = Some((numbers, kept));
    }
    dumped
}

fn number_attribute<'h>(vm: &mut Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, i64> {
    vm.to_i64(value.ok_or_else(|| vm.type_error("can't delete numeric/char attribute"))?)
}

impl<'h> Pickler<'h> {
    fn shared(&self) -> std::cell::RefMut<'_, State> {
        self.state.get().expect("it is made with a state").borrow_mut()
    }

    fn check_idle(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        if self.shared().is_running {
            Err(vm.error(Builtin::RuntimeError, "Pickler object is already used"))
        } else {
            Ok(())
        }
    }

    fn keep_memo(&self, vm: &Vm<'h>, numbers: Numbers, kept: &Obj<'h, List<'h>>) {
        vm.recharge(&self.state, numbers.capacity() * ENTRY_BYTES);
        self.shared().numbers = numbers;
        self.kept().set(vm, kept);
    }
}

#[natives(METHODS)]
impl<'h> Pickler<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let this = vm.instantiate::<Self>(cls, 0)?;
        vm.attach(this.get(vm), &this.get(vm).state, RefCell::default(), 0);
        this.get(vm).clear_memo(vm).map(|()| this)
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] file: &Obj<'h>,
        protocol: Nullable<&Obj<'h>>,
        #[default = "True"] fix_imports: Option<bool>,
        buffer_callback: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let (settings, write) =
            (settings(vm, protocol.0, fix_imports, buffer_callback.0.is_some())?, write_method(vm, file)?);
        let this = this.get(vm);
        this.check_idle(vm)?;
        this.shared().settings = settings;
        this.write().set(vm, write);
        this.buffer_callback().set(vm, buffer_callback.0.unwrap_or(&Handle::none()));
        this.clear_memo(vm)
    }

    /// Writes the pickle of an object to the file.
    fn dump(vm: &mut Vm<'h>, this: &Obj<'h, Self>, obj: &Obj<'h>) -> Res<'h, ()> {
        let Some(write) = this.get(vm).write().load(vm) else {
            return Err(PICKLING_ERROR
                .raise(vm, format!("Pickler.__init__() was not called by {}.__init__()", vm.type_name(this))));
        };
        let hooks = Hooks {
            persistent_id: overriding(vm, this, "persistent_id")?,
            reducer_override: vm.get_optional_attr(this, vm.name("reducer_override"))?,
            dispatch_table: vm.get_optional_attr(this, vm.name("dispatch_table"))?,
            buffer_callback: this.get(vm).buffer_callback().load(vm),
        };
        let view = this.get(vm);
        view.check_idle(vm)?;
        let settings = view.shared().settings;
        let State { numbers, .. } =
            std::mem::replace(&mut *view.shared(), State { settings, is_running: true, ..State::default() });
        let (out, kept) = (Sink::new(settings.protocol, Some(write)), view.kept().expect::<List>().root(vm));
        let mut writer = Writer { settings, hooks, out, numbers, kept, plain_classes: Default::default() };
        let dumped = writer.dump(vm, obj);
        this.get(vm).shared().is_running = false;
        this.get(vm).keep_memo(vm, writer.numbers, &writer.kept);
        dumped.map(drop)
    }

    /// Forgets the objects that have been written, so that they are written in full again.
    fn clear_memo(&self, vm: &Vm<'h>) -> Res<'h, ()> {
        vm.alloc(0).map(|kept| self.keep_memo(vm, Numbers::default(), &kept))
    }

    /// What stands for an object that is kept outside the pickle. Unless it is overridden, none is.
    fn persistent_id(&self, _vm: &Vm<'h>, _obj: &Obj<'h>) {}

    #[getter]
    fn memo(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.call_library(HELPER, "MemoProxy", &[this])
    }

    #[setter]
    fn set_memo(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        let entries = memo_contents(vm, value, "a Pickler")?;
        this.get(vm)._replace_memo(vm, entries.get(vm))
    }

    /// Takes a dict whose values are pairs of a number and an object.
    fn _replace_memo(&self, vm: &Vm<'h>, entries: &Dict<'h>) -> Res<'h, ()> {
        let (mut numbers, kept) = (Numbers::default(), vm.alloc::<List>(0)?);
        for entry in entries.iter() {
            let pair = entry.value.view::<Tuple>().map(Tuple::items).filter(|pair| pair.len() == 2);
            let pair = pair.and_then(|pair| Some((u32::try_from(pair.at(0).get().as_int()?).ok()?, pair.at(1).get())));
            let (number, object) = pair.ok_or_else(|| vm.type_error("'memo' values must be 2-item tuples"))?;
            numbers.insert(vm.identity(object), number);
            kept.get(vm).push(vm, object)?;
        }
        self.keep_memo(vm, numbers, &kept);
        Ok(())
    }

    fn _copy_memo(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let (entries, kept) = (vm.new_dict()?, this.get(vm).kept().root(vm));
        vm.for_each(&kept, |vm, object| {
            let identity = vm.identity(&object);
            let Some(number) = this.get(vm).shared().numbers.get(&identity).copied() else { return Ok(()) };
            vm.dict_set(&entries, &*identity.into_obj(vm)?, &*(number, object).into_obj(vm)?)
        })?;
        Ok(entries)
    }

    #[getter]
    fn bin(&self, _vm: &Vm<'h>) -> i64 {
        self.shared().settings.bin
    }

    #[setter]
    fn set_bin(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        number_attribute(vm, value).map(|number| this.get(vm).shared().settings.bin = number)
    }

    #[getter]
    fn fast(&self, _vm: &Vm<'h>) -> i64 {
        self.shared().settings.fast
    }

    #[setter]
    fn set_fast(vm: &mut Vm<'h>, this: &Obj<'h, Self>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        number_attribute(vm, value).map(|number| this.get(vm).shared().settings.fast = number)
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// Writes the pickle of an object to a binary file.
    fn dump(
        vm: &mut Vm<'h>,
        #[kw] obj: &Obj<'h>,
        file: &Obj<'h>,
        protocol: Nullable<&Obj<'h>>,
        #[kw_only]
        #[default = "True"]
        fix_imports: Option<bool>,
        buffer_callback: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        let (settings, write) =
            (settings(vm, protocol.0, fix_imports, buffer_callback.0.is_some())?, write_method(vm, file)?);
        dump_once(vm, obj, settings, buffer_callback.0, Some(write)).map(drop)
    }

    /// The pickle of an object, as bytes.
    fn dumps(
        vm: &mut Vm<'h>,
        #[kw] obj: &Obj<'h>,
        protocol: Nullable<&Obj<'h>>,
        #[kw_only]
        #[default = "True"]
        fix_imports: Option<bool>,
        buffer_callback: Nullable<&Obj<'h>>,
    ) -> Res<'h, Output> {
        let settings = settings(vm, protocol.0, fix_imports, buffer_callback.0.is_some())?;
        dump_once(vm, obj, settings, buffer_callback.0, None).map(Output)
    }
}
