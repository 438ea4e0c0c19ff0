//! What `pwd` and `grp` share: the C library's two databases work alike.
#![expect(unsafe_code, reason = "the databases are the C library's")]

use std::ffi::{c_char, c_int};

use super::descriptor::{FsBytes, decode_name};
use super::record;
use super::system::with_room;
use crate::posix::Id;
use tenure_runtime::builtins::namespace::RecordSpec;
use tenure_runtime::object::{Def, Module};
use tenure_runtime::prelude::*;

/// An item of an entry, copied out of the C library's memory.
pub enum Item {
    Text(Vec<u8>),
    Number(Id),
    Names(Vec<Vec<u8>>),
}

type Lookup<K, T> = unsafe extern "C" fn(K, *mut T, *mut c_char, usize, *mut *mut T) -> c_int;

/// A database whose entries are a `T`, which is all numbers and pointers.
pub struct Database<T> {
    pub record: RecordSpec,
    /// The function that looks for a number, and what it calls that.
    pub by_number: (Lookup<u32, T>, &'static str, &'static str),
    pub by_name: (Lookup<*const c_char, T>, &'static str),
    /// The functions that start and end a walk through all entries, and the one that takes a step.
    pub walk: ([unsafe extern "C" fn(); 2], unsafe extern "C" fn() -> *mut T),
    /// It is given only entries that the C library has filled.
    pub copy: unsafe fn(&T) -> Vec<Item>,
}

impl<T> Database<T> {
    pub fn initialize<'h>(&self, vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>, defs: &'static [Def]) -> Res<'h, ()> {
        let class = self.record.create(vm)?;
        module.get(vm).add(vm, self.record.name, class)?;
        module.get(vm).add_functions(vm, defs)
    }

    fn show<'h>(&self, vm: &mut Vm<'h>, items: Vec<Item>) -> Res<'h> {
        let show = |item| match item {
            Item::Text(text) => decode_name(vm, &text),
            Item::Number(id) => id.into_obj(vm),
            Item::Names(names) => names.iter().map(|name| decode_name(vm, name)).collect::<Vec<_>>().into_obj(vm),
        };
        let values: Vec<_> = items.into_iter().map(show).collect();
        record(vm, self.record.module, self.record.name, values)
    }

    fn find<K: Copy>(&self, look_up: Lookup<K, T>, key: K) -> Option<Vec<Item>> {
        // SAFETY: zero is a valid entry. What a found one points to lies in the room, and is copied while that lasts.
        with_room(|room| unsafe {
            let (mut entry, mut found) = (std::mem::zeroed(), std::ptr::null_mut());
            let code = look_up(key, &mut entry, room.as_mut_ptr(), room.len(), &mut found);
            (code, found.as_ref().map(|entry| (self.copy)(entry)))
        })
    }

    /// With no `id`, the `number` was out of range.
    pub fn numbered<'h>(&self, vm: &mut Vm<'h>, id: Option<Id>, number: &Obj<'h>) -> Res<'h> {
        let (look_up, function, role) = self.by_number;
        match id.and_then(|id| vm.unlocked(|| self.find(look_up, id.0))) {
            Some(items) => self.show(vm, items),
            None => {
                let message = format!("{function}(): {role} not found: {}", vm.to_string(number)?);
                Err(vm.error(Builtin::KeyError, message))
            }
        }
    }

    pub fn named<'h>(&self, vm: &mut Vm<'h>, name: &Obj<'h, Str<'h>>) -> Res<'h> {
        let ((look_up, function), key) = (self.by_name, FsBytes::new(vm, name)?.0);
        match vm.unlocked(|| self.find(look_up, key.as_ptr())) {
            Some(items) => self.show(vm, items),
            None => {
                let message = format!("{function}(): name not found: {}", vm.repr_string(name)?);
                Err(vm.error(Builtin::KeyError, message))
            }
        }
    }

    pub fn all<'h>(&self, vm: &mut Vm<'h>) -> Res<'h, Vec<Handle<'h>>> {
        let ([start, end], next) = self.walk;
        // SAFETY: each entry is copied before the next step, and the interpreter's lock keeps other walks out.
        let entries = unsafe {
            start();
            let entries: Vec<_> = std::iter::from_fn(|| next().as_ref().map(|entry| (self.copy)(entry))).collect();
            end();
            entries
        };
        entries.into_iter().map(|items| self.show(vm, items)).collect()
    }
}
