//! `_csv`.

mod dialect;
mod reader;
mod writer;

use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

use crate::support::Failure;
use dialect::{DIALECT, Dialect};
use reader::{READER, Reader};
use writer::{WRITER, Writer};

const ERROR: Failure = Failure { module: "_csv", name: "Error" };
const QUOTINGS: [&str; 6] =
    ["QUOTE_MINIMAL", "QUOTE_ALL", "QUOTE_NONNUMERIC", "QUOTE_NONE", "QUOTE_STRINGS", "QUOTE_NOTNULL"];
const DEFAULT_FIELD_LIMIT: i64 = 128 * 1024;

pub static MODULE: NativeModule = NativeModule::new("_csv", initialize).state::<Settings>();

struct Settings;

#[derive(Default)]
struct SettingsData<'h> {
    /// By name.
    dialects: Option<Handle<'h, Dict<'h>>>,
    field_limit: i64,
}

impl ModuleState for Settings {
    type Data<'h> = SettingsData<'h>;
}

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&DIALECT, &READER, &WRITER])?;
    ERROR.define(vm, module, Builtin::Exception, "_csv")?;
    if vm.state::<Settings>().dialects.is_none() {
        *vm.state_mut::<Settings>() = SettingsData { dialects: Some(vm.new_dict()?), field_limit: DEFAULT_FIELD_LIMIT };
    }
    let module = module.get(vm);
    QUOTINGS.into_iter().zip(0..).try_for_each(|(name, number)| module.add(vm, name, number))?;
    for (name, class) in [("Dialect", &DIALECT), ("Reader", &READER), ("Writer", &WRITER)] {
        module.add(vm, name, vm.class(class))?;
    }
    module.add(vm, "_dialects", dialects(vm))?;
    module.add_functions(vm, FUNCTIONS)
}

fn dialects<'h>(vm: &Vm<'h>) -> Handle<'h, Dict<'h>> {
    vm.state::<Settings>().dialects.clone().expect("the module has been initialized")
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// An iterator over the rows in some lines.
    fn reader(vm: &mut Vm<'h>, iterable: &Obj<'h>, options: Args<'_, 'h>) -> Res<'h, Handle<'h, Reader<'h>>> {
        let (lines, dialect) = (vm.iter(iterable)?, Dialect::from_options(vm, options)?);
        let reader = vm.alloc::<Reader>(0)?;
        reader.get(vm).lines().set(vm, lines);
        reader.get(vm).options().set(vm, dialect);
        Ok(reader)
    }

    /// An object that writes rows to a file.
    fn writer(vm: &mut Vm<'h>, fileobj: &Obj<'h>, options: Args<'_, 'h>) -> Res<'h, Handle<'h, Writer<'h>>> {
        let write = vm.get_optional_attr(fileobj, vm.name("write"))?.filter(|write| vm.is_callable(write));
        let write = write.ok_or_else(|| vm.type_error("argument 1 must have a \"write\" method"))?;
        let (dialect, writer) = (Dialect::from_options(vm, options)?, vm.alloc::<Writer>(0)?);
        writer.get(vm).write().set(vm, write);
        writer.get(vm).options().set(vm, dialect);
        Ok(writer)
    }

    /// Gives a name to a dialect.
    fn register_dialect(vm: &mut Vm<'h>, name: &Obj<'h>, options: Args<'_, 'h>) -> Res<'h, ()> {
        if !name.is::<Str>() {
            return Err(vm.type_error("dialect name must be a string"));
        }
        let dialect = Dialect::from_options(vm, options)?;
        vm.dict_set(&dialects(vm), name, &dialect)
    }

    /// The dialect of this name.
    fn get_dialect(vm: &mut Vm<'h>, #[kw] name: &Obj<'h>) -> Res<'h> {
        vm.dict_get(&dialects(vm), name)?.ok_or_else(|| ERROR.raise(vm, "unknown dialect"))
    }

    /// Forgets the dialect of this name.
    fn unregister_dialect(vm: &mut Vm<'h>, #[kw] name: &Obj<'h>) -> Res<'h, ()> {
        vm.dict_remove(&dialects(vm), name)?.map(drop).ok_or_else(|| ERROR.raise(vm, "unknown dialect"))
    }

    /// The names of the dialects.
    fn list_dialects(vm: &mut Vm<'h>) -> Res<'h, Handle<'h, List<'h>>> {
        vm.to_list(&dialects(vm))
    }

    /// The length of the longest field that a reader accepts, which a new limit then replaces.
    fn field_size_limit(vm: &mut Vm<'h>, #[kw] new_limit: Option<&Obj<'h>>) -> Res<'h, i64> {
        let old = vm.state::<Settings>().field_limit;
        if let Some(limit) = new_limit {
            if !vm.is_exact(limit, Builtin::Int) {
                return Err(vm.type_error("limit must be an integer"));
            }
            vm.state_mut::<Settings>().field_limit = vm.to_i64(limit)?;
        }
        Ok(old)
    }
}
