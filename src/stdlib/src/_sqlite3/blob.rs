//! `Blob`.

use std::cell::Cell;
use std::ops::Range;

use libsqlite3_sys as ffi;

use super::connection::Connection;
use super::database::{Raw, new_number};
use super::errors::PROGRAMMING;
use super::session::Session;
use super::values::read_bytes;
use crate::support::descriptor::grow;
use crate::support::{CText, Output};
use tenure_runtime::builtins::slice::{Stride, Subscript, position};
use tenure_runtime::object::is_int;
use tenure_runtime::prelude::*;

pub static BLOB: TypeSpec = TypeSpec::new::<Blob>("sqlite3.Blob")
    .doc("One value in a table, as a stream and a sequence of bytes. Its length is fixed.")
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS]);

layout! {
    /// A `Blob`.
    pub struct Blob<'h> {
        plain: {
            /// What its connection's database knows it by.
            number: Cell<u64>,
            size: Cell<usize>,
            place: Cell<usize>,
        },
        refs: { owner },
    }
}

/// The bytes from the first to the last position of a slice, and the positions within those.
fn hull(stride: Stride) -> (Range<usize>, impl Iterator<Item = usize>) {
    let (first, last) = (stride.positions().next().unwrap_or(0), stride.positions().next_back().unwrap_or(0));
    let start = first.min(last);
    (start..first.max(last) + stride.count.min(1), stride.positions().map(move |position| position - start))
}

impl<'h> Blob<'h> {
    fn link(&self, vm: &Vm<'h>) -> Handle<'h, Connection<'h>> {
        self.owner().expect::<Connection>().root(vm)
    }

    fn with<T>(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        work: impl FnOnce(&mut Vm<'h>, &Session<'_, 'h>, Raw<ffi::sqlite3_blob>) -> Res<'h, T>,
    ) -> Res<'h, T> {
        Session::checked(vm, &this.get(vm).link(vm), |vm, session| {
            let raw = session.database.blobs.borrow().get(&this.get(vm).number.get()).copied();
            let raw = raw.ok_or_else(|| PROGRAMMING.raise(vm, "Cannot operate on a closed blob."))?;
            work(vm, session, raw)
        })
    }

    fn read_part(vm: &mut Vm<'h>, this: &Obj<'h, Self>, part: Range<usize>) -> Res<'h, Vec<u8>> {
        let mut bytes = Vec::new();
        grow(vm, &mut bytes, part.len())?;
        bytes.resize(part.len(), 0);
        Self::with(vm, this, |vm, session, raw| {
            // SAFETY: it is open, and the length is the room's.
            let read = || unsafe {
                ffi::sqlite3_blob_read(raw.get(), bytes.as_mut_ptr().cast(), part.len() as i32, part.start as i32)
            };
            session.check_unrestricted(vm)?;
            session.call(vm, read).and_then(|code| session.check(vm, code))
        })?;
        Ok(bytes)
    }

    fn write_part(vm: &mut Vm<'h>, this: &Obj<'h, Self>, start: usize, bytes: &[u8]) -> Res<'h, ()> {
        Self::with(vm, this, |vm, session, raw| {
            if start + bytes.len() > this.get(vm).size.get() {
                return Err(vm.value_error("data longer than blob length"));
            }
            // SAFETY: it is open, and the length is that of the bytes.
            let write = || unsafe {
                ffi::sqlite3_blob_write(raw.get(), bytes.as_ptr().cast(), bytes.len() as i32, start as i32)
            };
            session.check_unrestricted(vm)?;
            session.call(vm, write).and_then(|code| session.check(vm, code)).map(drop)
        })
    }

    /// The index or the positions that `key` picks.
    fn select(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, Result<usize, Stride>> {
        let size = Self::__len__(vm, this)?;
        match Subscript::read(vm, key)?.ok_or_else(|| vm.type_error("Blob indices must be integers"))? {
            Subscript::Slice(bounds) => Ok(Err(bounds.fit(size))),
            Subscript::Index(index) => {
                position(index, size).map(Ok).ok_or_else(|| vm.error(Builtin::IndexError, "Blob index out of range"))
            }
        }
    }

    fn shut(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Session::enter(vm, &this.get(vm).link(vm), |vm, session| {
            let raw = session.database.blobs.borrow_mut().remove(&this.get(vm).number.get());
            // SAFETY: the database has given it up.
            raw.map_or(Ok(()), |raw| session.call(vm, || _ = unsafe { ffi::sqlite3_blob_close(raw.get()) }))
        })
    }
}

#[natives(METHODS)]
impl<'h> Blob<'h> {
    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        if this.get(vm).link(vm).get(vm).is_open() { Self::shut(vm, this) } else { Ok(()) }
    }

    #[slot]
    fn __len__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, usize> {
        Self::with(vm, this, |vm, _, _| Ok(this.get(vm).size.get()))
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        match Self::select(vm, this, key)?.map_err(hull) {
            Ok(index) => Self::read_part(vm, this, index..index + 1)?[0].into_obj(vm),
            Err((part, positions)) => {
                let bytes = Self::read_part(vm, this, part)?;
                Output(positions.map(|position| bytes[position]).collect()).into_obj(vm)
            }
        }
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let stride = match Self::select(vm, this, key)? {
            Ok(_) if !is_int(value) => {
                return Err(
                    vm.type_error(format!("'{}' object cannot be interpreted as an integer", vm.type_name(value)))
                );
            }
            Ok(index) => {
                let byte = vm
                    .to_i64_clamped(value)?
                    .try_into()
                    .map_err(|_| vm.value_error("byte must be in range(0, 256)"))?;
                return Self::write_part(vm, this, index, &[byte]);
            }
            Err(stride) => stride,
        };
        let (new, (part, positions)) = (read_bytes(vm, value)?, hull(stride));
        if new.len() != stride.count {
            return Err(vm.error(Builtin::IndexError, "Blob slice assignment is wrong size"));
        }
        let mut bytes = Self::read_part(vm, this, part.clone())?;
        positions.zip(new).for_each(|(position, byte)| bytes[position] = byte);
        Self::write_part(vm, this, part.start, &bytes)
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, ()> {
        let kind = if Self::select(vm, this, key)?.is_ok() { "item" } else { "slice" };
        Err(vm.type_error(format!("Blob doesn't support {kind} deletion")))
    }

    /// It is no iterable, although it can be indexed.
    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Res<'h> {
        Err(vm.type_error("'sqlite3.Blob' object is not iterable"))
    }

    fn __enter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        Self::__len__(vm, this).map(|_| vm.root(this))
    }

    fn __exit__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, _exception: &[Obj<'h>]) -> Res<'h, bool> {
        Self::__len__(vm, this)?;
        Self::shut(vm, this).map(|()| false)
    }

    fn close(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        Connection::check_thread(vm, &this.get(vm).link(vm))?;
        Self::shut(vm, this)
    }

    /// Up to so many bytes from the position, by default all.
    fn read(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[default = "-1"] length: Option<i32>) -> Res<'h, Output> {
        let (start, size) = (this.get(vm).place.get(), this.get(vm).size.get());
        let end =
            length.and_then(|length| usize::try_from(length).ok()).map_or(size, |length| size.min(start + length));
        let bytes = Self::read_part(vm, this, start..end)?;
        this.get(vm).place.set(end);
        Ok(Output(bytes))
    }

    /// Writes at the position, where all of the bytes must fit.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, Self>, data: &Obj<'h>) -> Res<'h, ()> {
        let (bytes, start) = (read_bytes(vm, data)?, this.get(vm).place.get());
        Self::write_part(vm, this, start, &bytes).map(|()| this.get(vm).place.set(start + bytes.len()))
    }

    fn seek(vm: &mut Vm<'h>, this: &Obj<'h, Self>, offset: i32, #[default = "0"] origin: Option<i32>) -> Res<'h, ()> {
        let size = Self::__len__(vm, this)?;
        let origin = [0, this.get(vm).place.get(), size].get(origin.unwrap_or(0) as usize).copied();
        let origin =
            origin.ok_or_else(|| vm.value_error("'origin' should be os.SEEK_SET, os.SEEK_CUR, or os.SEEK_END"))?;
        let target = offset.checked_add(origin as i32);
        let target = target.ok_or_else(|| vm.error(Builtin::OverflowError, "seek offset results in overflow"))?;
        let target = usize::try_from(target).ok().filter(|&target| target <= size);
        target.map(|target| this.get(vm).place.set(target)).ok_or_else(|| vm.value_error("offset out of blob range"))
    }

    fn tell(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, usize> {
        Self::__len__(vm, this).map(|_| this.get(vm).place.get())
    }
}

struct Opener;

#[natives(OPEN)]
impl<'h> Opener {
    /// Opens the value in a column of a row.
    fn blobopen(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Connection<'h>>,
        table: CText,
        column: CText,
        rowid: i64,
        #[kw_only]
        #[default = "False"]
        readonly: Option<bool>,
        #[default = "'main'"] name: Option<CText>,
    ) -> Res<'h, Handle<'h, Blob<'h>>> {
        let (name, writes) = (name.as_ref().map_or(c"main", |name| &name.0), i32::from(readonly != Some(true)));
        Session::checked(vm, this, |vm, session| {
            let (blob, database, mut raw) = (vm.instantiate::<Blob>(vm.class(&BLOB), 0)?, session.raw(), Raw::NULL);
            blob.get(vm).owner().set(vm, this);
            blob.get(vm).number.set(new_number());
            // SAFETY: the database is open, and the names are only read. The result is null if it fails.
            let opened = session.run(vm, || unsafe {
                ffi::sqlite3_blob_open(
                    database.get(),
                    name.as_ptr(),
                    table.0.as_ptr(),
                    column.0.as_ptr(),
                    rowid,
                    writes,
                    raw.place(),
                )
            });
            session.database.blobs.borrow_mut().insert(blob.get(vm).number.get(), raw);
            // SAFETY: it is null or open.
            blob.get(vm).size.set(unsafe { ffi::sqlite3_blob_bytes(raw.get()) } as usize);
            opened.map(|_| blob)
        })
    }
}
