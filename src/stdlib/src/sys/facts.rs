//! What `sys` says about the interpreter. The larger facts are made when first asked for, which
//! keeps start-up short.

use super::config::{Config, State, executable, os_string, os_strings, virtual_environment};
use tenure_runtime::Library;
use tenure_runtime::builtins::namespace::{RecordSpec, new_namespace, new_record};
use tenure_runtime::object::Module;
use tenure_runtime::object::hash::{INFINITY_HASH, MODULUS, hash_seed};
use tenure_runtime::prelude::*;

const HEX_VERSION: i32 = 0x030E_00F0;

pub fn add_constants<'h>(vm: &Vm<'h>, sys: &Module<'h>, config: &Config) -> Res<'h, ()> {
    let version = concat!("3.14.0 (main) [Tenure ", env!("CARGO_PKG_VERSION"), "]");
    let texts = [
        ("version", version),
        ("platform", std::env::consts::OS),
        ("byteorder", if cfg!(target_endian = "little") { "little" } else { "big" }),
        ("float_repr_style", "short"),
        ("platlibdir", "lib"),
        ("abiflags", ""),
        (
            "copyright",
            "Copyright (c) the authors of Tenure.\nIts library: Copyright (c) 2001 Python Software Foundation.",
        ),
        ("_framework", ""),
    ];
    let folders = ["base_prefix", "base_exec_prefix", "_stdlib_dir"];
    texts
        .into_iter()
        .chain(folders.map(|name| (name, Library::ROOT)))
        .try_for_each(|(name, text)| sys.add(vm, name, text))?;
    sys.add(vm, "hexversion", HEX_VERSION)?;
    sys.add(vm, "maxsize", i64::MAX)?;
    sys.add(vm, "maxunicode", u32::from(char::MAX))?;
    sys.add(vm, "dont_write_bytecode", config.flag("dont_write_bytecode") != 0)?;
    sys.add(vm, "pycache_prefix", ())?;
    sys.add(vm, "warnoptions", config.warn_options.clone())?;
    let options = vm.new_dict()?;
    for option in &config.x_options {
        let (name, value) = option
            .split_once('=')
            .map_or((&**option, Ok(Handle::bool(true))), |(name, value)| (name, value.into_obj(vm)));
        options.get(vm).set_name(vm, vm.new_str(name)?.get(vm), value?)?;
    }
    sys.add(vm, "_xoptions", options)
}

fn record<'h>(vm: &mut Vm<'h>, name: &'static str, items: &'static str, values: impl IntoObj<'h>) -> Res<'h> {
    let class = RecordSpec { module: "sys", name, items, extras: "" }.create(vm)?;
    new_record(vm, &class, values)
}

fn version<'h>(vm: &mut Vm<'h>, [major, minor, micro]: [i32; 3]) -> Res<'h> {
    record(vm, "version_info", "major minor micro releaselevel serial", (major, minor, micro, "final", 0))
}

fn implementation<'h>(vm: &mut Vm<'h>) -> Res<'h> {
    let numbers = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let numbers = numbers.map(|number| number.parse().unwrap_or(0));
    let values = [
        ("name", "tenure".into_obj(vm)?),
        ("cache_tag", "tenure-314".into_obj(vm)?),
        ("supports_isolated_interpreters", Handle::bool(false)),
        ("version", version(vm, numbers)?),
        ("hexversion", Handle::small(numbers.iter().fold(0, |high, number| high << 8 | number) << 8 | 0xF0)),
    ];
    new_namespace(vm, &values)
}

fn float_info<'h>(vm: &mut Vm<'h>) -> Res<'h> {
    let (float, int) = (|x: f64| x.into_obj(vm), |n: i32| n.into_obj(vm));
    let values = vec![
        float(f64::MAX)?,
        int(f64::MAX_EXP)?,
        int(f64::MAX_10_EXP)?,
        float(f64::MIN_POSITIVE)?,
        int(f64::MIN_EXP)?,
        int(f64::MIN_10_EXP)?,
        int(f64::DIGITS as i32)?,
        int(f64::MANTISSA_DIGITS as i32)?,
        float(f64::EPSILON)?,
        int(2)?,
        int(1)?,
    ];
    record(vm, "float_info", "max max_exp max_10_exp min min_exp min_10_exp dig mant_dig epsilon radix rounds", values)
}

fn flags<'h>(vm: &mut Vm<'h>) -> Res<'h> {
    const ITEMS: &str = "debug inspect interactive optimize dont_write_bytecode no_user_site no_site \
        ignore_environment verbose bytes_warning quiet hash_randomization isolated dev_mode utf8_mode \
        warn_default_encoding safe_path int_max_str_digits";
    const EXTRAS: &str = "gil thread_inherit_context context_aware_warnings";
    let config = vm.state::<State>();
    let values = ITEMS.split(' ').chain(EXTRAS.split(' ')).map(|flag| match flag {
        "hash_randomization" => Handle::small((hash_seed() != Ok(Some(0))).into()),
        "gil" => Handle::small(1),
        "dev_mode" | "safe_path" => Handle::bool(config.flag(flag) != 0),
        _ => Handle::small(config.flag(flag)),
    });
    let values: Vec<_> = values.collect();
    let class = RecordSpec { module: "sys", name: "flags", items: ITEMS, extras: EXTRAS }.create(vm)?;
    new_record(vm, &class, values)
}

fn make<'h>(vm: &mut Vm<'h>, name: &str) -> Res<'h, Option<Handle<'h>>> {
    Ok(Some(match name {
        "version_info" => version(vm, [3, 14, 0])?,
        "implementation" => implementation(vm)?,
        "float_info" => float_info(vm)?,
        "flags" => flags(vm)?,
        // A `.pyc` file of any other compiler is out of date.
        "_pyc_magic" => vm.new_bytes(&tenure_compile::DIGEST[..4])?.erase(),
        "asyncgen_hooks" => super::threads::HOOKS.create(vm)?,
        "thread_info" => record(vm, "thread_info", "name lock version", ("pthread", "semaphore", "NPTL"))?,
        "int_info" => {
            let items = "bits_per_digit sizeof_digit default_max_str_digits str_digits_check_threshold";
            record(vm, "int_info", items, (64, 8, 4300, 640))?
        }
        "hash_info" => {
            let numbers = [64, MODULUS as i64, INFINITY_HASH, 0, 1_000_003, 32, 128, 0];
            let mut values: Vec<_> = numbers.into_iter().map(|n| n.into_obj(vm)).collect();
            values.insert(5, "siphash13".into_obj(vm));
            record(vm, "hash_info", "width modulus inf nan imag algorithm hash_bits seed_bits cutoff", values)?
        }
        "executable" => os_string(vm, executable())?,
        "_base_executable" if virtual_environment().is_none() => os_string(vm, executable())?,
        "_base_executable" => os_string(vm, std::env::current_exe().unwrap_or_default())?,
        "orig_argv" => os_strings(vm, std::env::args_os())?,
        "builtin_module_names" => {
            let mut names: Vec<_> = vm.library.native_names().collect();
            names.sort_unstable();
            vm.new_tuple(names.into_iter().map(|name| vm.name(name)))?.erase()
        }
        "stdlib_module_names" => {
            let packed = vm.library.children(Library::ROOT).into_iter().map(|name| name.trim_end_matches(".py"));
            let names = packed.chain(vm.library.native_names());
            vm.call(vm.class(Builtin::FrozenSet), &[&*names.collect::<Vec<_>>().into_obj(vm)?])?
        }
        "_jit"
        | "_is_gil_enabled"
        | "api_version"
        | "_git"
        | "_clear_internal_caches"
        | "_clear_type_cache"
        | "is_remote_debug_enabled"
        | "is_stack_trampoline_active"
        | "get_coroutine_origin_tracking_depth"
        | "set_coroutine_origin_tracking_depth" => {
            vm.import("_tenure_sys").and_then(|rest| vm.get_attr(&rest, vm.name(name)))?
        }
        "monitoring" => vm.import("_tenure_monitoring")?,
        "meta_path" | "path_hooks" | "path_importer_cache" => {
            vm.import("importlib")?;
            return Ok(vm.sys_attribute(name));
        }
        _ => return Ok(None),
    }))
}

struct Facts;

#[natives(FUNCTIONS)]
impl<'h> Facts {
    fn __getattr__(vm: &mut Vm<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h> {
        let text = name.get(vm).to_string();
        let Some(value) = make(vm, &text)? else {
            let sys = vm.import("sys")?;
            return Err(vm.no_attribute(&sys, name));
        };
        vm.sys.get(vm).set_name(vm, vm.name(text).get(vm), &value).map(|()| value)
    }
}
