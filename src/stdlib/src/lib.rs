//! The modules that CPython writes in C.
//!
//! Each is a file or folder under its Python name. A folder holds the Rust and the Python that completes it;
//! a module that is all Python is just its file. The rest of the standard library is CPython's own.
#![deny(unsafe_code)]

mod _abc;
mod _ast;
mod _asyncio;
mod _bisect;
mod _bz2;
mod _codecs;
mod _collections;
mod _contextvars;
mod _csv;
mod _datetime;
mod _elementtree;
mod _functools;
mod _heapq;
mod _io;
mod _json;
mod _locale;
mod _lzma;
mod _multibytecodec;
mod _multiprocessing;
mod _operator;
mod _pickle;
mod _posixshmem;
mod _posixsubprocess;
mod _queue;
mod _random;
mod _signal;
mod _socket;
mod _sqlite3;
mod _sre;
mod _string;
mod _struct;
mod _thread;
mod _tracemalloc;
mod _types;
mod _typing;
mod _warnings;
mod _weakref;
mod _zstd;
mod array;
mod atexit;
mod binascii;
mod builtins;
mod cmath;
mod decimal;
mod errno;
mod fcntl;
mod gc;
mod grp;
mod hashlib;
mod itertools;
mod marshal;
mod math;
mod mmap;
mod posix;
mod pwd;
mod pyexpat;
mod resource;
mod select;
mod support;
mod sys;
mod termios;
mod time;
mod unicodedata;
mod zlib;

use tenure_runtime::import::Package;
use tenure_runtime::prelude::*;

pub use _io::flush_all;
pub use builtins::start;
pub use sys::config::Config;
pub use sys::prepare;

/// The native modules and the Python beside them. It goes before [`CPYTHON`], some of whose files it replaces.
pub static NATIVE: Package = Package {
    modules: &[
        &_abc::MODULE,
        &_asyncio::MODULE,
        &_ast::MODULE,
        &_bisect::MODULE,
        &_bz2::MODULE,
        &_codecs::MODULE,
        &_collections::MODULE,
        &_contextvars::MODULE,
        &_csv::MODULE,
        &_datetime::MODULE,
        &_elementtree::MODULE,
        &_functools::MODULE,
        &_heapq::MODULE,
        &_io::MODULE,
        &_json::MODULE,
        &_locale::MODULE,
        &_lzma::MODULE,
        &_multiprocessing::MODULE,
        &_multibytecodec::MODULE,
        &_operator::MODULE,
        &_pickle::MODULE,
        &_posixshmem::MODULE,
        &_posixsubprocess::MODULE,
        &_queue::MODULE,
        &_random::MODULE,
        &_signal::MODULE,
        &_socket::MODULE,
        &_sqlite3::MODULE,
        &_sre::MODULE,
        &_string::MODULE,
        &_struct::MODULE,
        &_thread::MODULE,
        &_tracemalloc::MODULE,
        &_types::MODULE,
        &_typing::MODULE,
        &_warnings::MODULE,
        &_weakref::MODULE,
        &_zstd::MODULE,
        &array::MODULE,
        &atexit::MODULE,
        &binascii::MODULE,
        &builtins::MODULE,
        &cmath::MODULE,
        &decimal::MODULE,
        &errno::MODULE,
        &fcntl::MODULE,
        &gc::MODULE,
        &grp::MODULE,
        &hashlib::MODULE,
        &hashlib::keys::MODULE,
        &itertools::MODULE,
        &marshal::MODULE,
        &math::MODULE,
        &mmap::MODULE,
        &posix::MODULE,
        &pwd::MODULE,
        &pyexpat::MODULE,
        &resource::MODULE,
        &select::MODULE,
        &sys::config::MODULE,
        &sys::monitoring::MODULE,
        &termios::MODULE,
        &time::MODULE,
        &unicodedata::MODULE,
        &zlib::MODULE,
    ],
    files: &tenure_compile::include_pack!(),
};

/// The modules that CPython writes in Python.
pub static CPYTHON: Package = Package { modules: &[], files: &tenure_pylib::FILES };

/// Waits for the threads that are no daemons.
pub fn await_threads(vm: &mut Vm<'_>) {
    let module = vm.modules.get(vm).get_name(vm.name("threading").get(vm));
    if module.is_some_and(|module| !module.is_none())
        && let Err(error) = vm.call_library("threading", "_shutdown", &[])
    {
        vm.report_unraisable(error, "on threading shutdown", &Handle::none());
    }
}

/// Runs the callbacks that the program has registered with `atexit`. No other thread runs after that.
pub fn run_exit_callbacks(vm: &mut Vm<'_>) {
    atexit::run(vm);
    vm.begin_finalizing();
}
