//! `mmap`.
//!
//! An `mmap` has the layout of a `bytearray`, whose storage is a [`Region`] that a [`Mapping`] keeps.
#![expect(unsafe_code, reason = "it maps memory")]

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null_mut, slice_from_raw_parts_mut};

use rustix::fs::FileType;
use rustix::io::Errno;
use rustix::mm::{self, MapFlags, MremapFlags, MsyncFlags, ProtFlags};
use tenure_gc::External;

use crate::_io::DroppedWriters;
use crate::support::descriptor::{Fd, Owner, copy_of};
use crate::support::system::{Constants, OrRaise, check, constants};
use tenure_runtime::builtins::buffer::region::Region;
use tenure_runtime::builtins::buffer::{self, BytesLike};
use tenure_runtime::builtins::bytearray::ByteArray;
use tenure_runtime::builtins::slice::{Subscript, position};
use tenure_runtime::builtins::str::string_like;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

static MMAP: TypeSpec = TypeSpec::new::<ByteArray>("mmap.mmap")
    .doc("A file, or new memory, that can be used both as a bytearray and as a stream.")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&METHODS, &buffer::EXPORT, &buffer::RELEASE]);

const ACCESSES: [&str; 4] = ["ACCESS_DEFAULT", "ACCESS_READ", "ACCESS_WRITE", "ACCESS_COPY"];
const DEFAULT: i32 = 0;
const READ: i32 = 1;
const WRITE: i32 = 2;
const COPY: i32 = 3;
const READ_AND_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const CONSTANTS: Constants = constants!(libc:
    PROT_READ PROT_WRITE PROT_EXEC MAP_SHARED MAP_PRIVATE MAP_ANON MAP_ANONYMOUS MAP_DENYWRITE MAP_EXECUTABLE
    MAP_NORESERVE MAP_POPULATE MAP_STACK MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL MADV_WILLNEED MADV_DONTNEED MADV_FREE
    MADV_REMOVE MADV_DONTFORK MADV_DOFORK MADV_MERGEABLE MADV_UNMERGEABLE MADV_HUGEPAGE MADV_NOHUGEPAGE MADV_DONTDUMP
    MADV_DODUMP
);

pub static MODULE: NativeModule = NativeModule::new("mmap", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&MMAP])?;
    CONSTANTS.add_to(vm, module)?;
    let (module, page) = (module.get(vm), rustix::param::page_size());
    ACCESSES.into_iter().zip(DEFAULT..).try_for_each(|(name, number)| module.add(vm, name, number))?;
    ["PAGESIZE", "ALLOCATIONGRANULARITY"].into_iter().try_for_each(|name| module.add(vm, name, page))?;
    module.add(vm, "error", vm.class(Builtin::OSError))?;
    module.add_types(vm, &[&MMAP])
}

/// Pages that are mapped until it is dropped.
struct Pages {
    /// Null once they have been unmapped.
    start: Cell<*mut c_void>,
    length: Cell<usize>,
    /// A copy of the file's descriptor, unless there is no file or the program wants none.
    file: Option<Owner>,
    offset: u64,
    access: i32,
    flags: i32,
    tracks_file: bool,
}

impl Pages {
    fn unmap(&self) {
        if let start = self.start.replace(null_mut())
            && !start.is_null()
        {
            // SAFETY: they are ours, and their region has been withdrawn or is dead.
            _ = unsafe { mm::munmap(start, self.length.replace(0)) };
        }
        _ = self.file.as_ref().map(Owner::close);
    }

    /// Pages that a file stands behind are the system's to evict, so only the others count against the heap limit.
    fn cost(&self, length: usize) -> usize {
        if self.flags & libc::MAP_ANONYMOUS != 0 { length } else { 0 }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.unmap();
    }
}

layout! {
    /// What an `mmap` has besides its bytes.
    pub struct Mapping<'h> { plain: { pages: External<Pages>, place: Cell<usize> } }
}

impl<'h> Mapping<'h> {
    fn of<'a>(this: &'a ByteArray<'h>) -> Option<(&'a Self, &'a Pages)> {
        let mapping = this.region()?.keeper().view::<Self>()?;
        Some((mapping, mapping.pages.get().filter(|pages| !pages.start.get().is_null())?))
    }

    fn open<'a>(vm: &'a Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, (&'a Self, &'a Pages)> {
        Self::of(this.get(vm)).ok_or_else(|| vm.value_error("mmap closed or invalid"))
    }

    /// Shows the pages as they now are, through `this`, which has no views.
    fn publish(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, mapping: &Obj<'h, Self>) -> Res<'h, ()> {
        let pages = mapping.get(vm).pages.get().expect("it is made with pages");
        let (memory, access) = (slice_from_raw_parts_mut(pages.start.get().cast(), pages.length.get()), pages.access);
        vm.recharge(&mapping.get(vm).pages, pages.cost(memory.len()));
        // SAFETY: the pages are readable, and writable but for this access. Whoever moves or unmaps them calls this next.
        unsafe { Region::lend(vm, this, memory, access != READ, mapping) }
    }
}

#[inline]
fn contents<'a, 'h>(vm: &'a Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, &'a [u8]> {
    Mapping::open(vm, this).map(|_| this.get(vm).contents())
}

fn contents_mut<'a, 'h>(vm: &'a mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, &'a mut [u8]> {
    if Mapping::open(vm, this)?.1.access == READ {
        return Err(vm.type_error("mmap can't modify a readonly memory map."));
    }
    Ok(ByteArray::contents_mut(vm, this))
}

fn require_no_views<'h>(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, complaint: &str) -> Res<'h, ()> {
    let checked = ByteArray::require_no_views(vm, this);
    vm.catch(checked, Builtin::BufferError)?.ok_or_else(|| vm.error(Builtin::BufferError, complaint))
}

/// The `count` bytes from `start`, if there are that many in `size`.
fn span(start: i64, count: i64, size: usize) -> Option<Range<usize>> {
    let start = usize::try_from(start).ok()?;
    Some(start..start.checked_add(count.try_into().ok()?).filter(|&end| end <= size)?)
}

/// Reads on from the position, as many bytes as `measure` picks of the rest.
fn take<'h>(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, measure: impl Fn(&[u8]) -> usize) -> Res<'h> {
    fn rest<'a, 'h>(vm: &'a Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, &'a [u8]> {
        Ok(contents(vm, this)?.get(Mapping::open(vm, this)?.0.place.get()..).unwrap_or_default())
    }
    vm.reserve_in_heap(measure(rest(vm, this)?))?;
    let taken = rest(vm, this).map(|rest| &rest[..measure(rest)])?;
    let bytes = vm.new_bytes(taken)?;
    Mapping::open(vm, this)?.0.place.update(|place| place + taken.len());
    Ok(bytes.erase())
}

fn put<'h>(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, bytes: &[u8], complaint: &str) -> Res<'h, usize> {
    let place = Mapping::open(vm, this)?.0.place.get();
    match contents_mut(vm, this)?.get_mut(place..place + bytes.len()) {
        Some(room) => room.copy_from_slice(bytes),
        None => return Err(vm.value_error(complaint)),
    }
    Mapping::open(vm, this)?.0.place.set(place + bytes.len());
    Ok(bytes.len())
}

fn search<'h>(
    vm: &Vm<'h>,
    this: &Obj<'h, ByteArray<'h>>,
    ends: [Option<i64>; 2],
    find: impl FnOnce(&[u8]) -> Option<usize>,
) -> Res<'h, i64> {
    let (bytes, place) = (contents(vm, this)?, Mapping::open(vm, this)?.0.place.get());
    let size = bytes.len() as i64;
    let fit = |end: i64| if end < 0 { end + size } else { end }.clamp(0, size) as usize;
    let (start, end) = (fit(ends[0].unwrap_or(place as i64)), fit(ends[1].unwrap_or(size)));
    Ok(bytes.get(start..end).and_then(find).map_or(-1, |found| (start + found) as i64))
}

/// The access that the arguments amount to, and the flags and protection that give it.
fn read_access<'h>(vm: &Vm<'h>, access: i32, flags: i32, protection: i32) -> Res<'h, (i32, i32, i32)> {
    match access {
        DEFAULT if flags & (libc::MAP_FIXED | libc::MAP_FIXED_NOREPLACE) != 0 => {
            Err(vm.value_error("mmap can't map at a fixed address"))
        }
        // Python code could not help reading it.
        DEFAULT if protection & READ_AND_WRITE == libc::PROT_WRITE => Ok((WRITE, flags, protection | libc::PROT_READ)),
        DEFAULT if protection & libc::PROT_WRITE == 0 => Ok((READ, flags, protection | libc::PROT_READ)),
        DEFAULT => Ok((DEFAULT, flags, protection)),
        _ if (flags, protection) != (libc::MAP_SHARED, READ_AND_WRITE) => {
            Err(vm.value_error("mmap can't specify both access and flags, prot."))
        }
        READ => Ok((READ, flags, libc::PROT_READ)),
        WRITE => Ok((WRITE, flags, protection)),
        COPY => Ok((COPY, libc::MAP_PRIVATE, protection)),
        _ => Err(vm.value_error("mmap invalid access parameter.")),
    }
}

/// How many bytes of a file to map, where zero stands for all after `offset`.
fn fit_to_file<'h>(vm: &mut Vm<'h>, fd: Fd, length: i64, offset: i64) -> Res<'h, i64> {
    vm.flush_dropped_on(fd)?;
    let status = fd.borrow().and_then(rustix::fs::fstat).ok();
    let status = status.filter(|status| FileType::from_raw_mode(status.st_mode) == FileType::RegularFile);
    match status.map(|status| status.st_size) {
        Some(0) if length == 0 => Err(vm.value_error("cannot mmap an empty file")),
        Some(size) if length == 0 && offset >= size => Err(vm.value_error("mmap offset is greater than file size")),
        Some(size) if length == 0 => Ok(size - offset),
        Some(size) if size - offset < length => Err(vm.value_error("mmap length is greater than file size")),
        _ => Ok(length),
    }
}

struct Mmap;

#[natives(METHODS)]
impl<'h> Mmap {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] fileno: Fd,
        length: i64,
        flags: Option<i32>,
        prot: Option<i32>,
        access: Option<i32>,
        offset: Option<i64>,
        #[kw_only] trackfd: Option<bool>,
    ) -> Res<'h, Handle<'h, ByteArray<'h>>> {
        let (offset, tracks_file) = (offset.unwrap_or(0), trackfd != Some(false));
        if let Some((name, _)) = [("length", length), ("offset", offset)].iter().find(|(_, number)| *number < 0) {
            return Err(vm.error(Builtin::OverflowError, format!("memory mapped {name} must be positive")));
        }
        let (access, flags, protection) = read_access(
            vm,
            access.unwrap_or(DEFAULT),
            flags.unwrap_or(libc::MAP_SHARED),
            prot.unwrap_or(READ_AND_WRITE),
        )?;
        let fd = Some(fileno).filter(|fd| fd.0 != -1);
        let length = fd.map_or(Ok(length), |fd| fit_to_file(vm, fd, length, offset))? as usize;
        let file = fd.filter(|_| tracks_file).map(|fd| fd.duplicate(vm).map(Owner::new)).transpose()?;
        let (offset, flags) = (offset as u64, flags | if fd.is_none() { libc::MAP_ANONYMOUS } else { 0 });
        let pages = Pages {
            start: null_mut::<c_void>().into(),
            length: length.into(),
            file,
            offset,
            access,
            flags,
            tracks_file,
        };
        vm.reserve_in_heap(pages.cost(length))?;
        let (protection, flags) =
            (ProtFlags::from_bits_retain(protection as u32), MapFlags::from_bits_retain(flags as u32));
        // SAFETY: the system chooses the address, so nothing is replaced.
        let start = vm.system_call(&[], || unsafe {
            let start = match fd {
                Some(fd) => mm::mmap(null_mut(), length, protection, flags, fd.borrow()?, offset),
                None => mm::mmap_anonymous(null_mut(), length, protection, flags),
            };
            start.map(|start| start.expose_provenance())
        })?;
        pages.start.set(std::ptr::with_exposed_provenance_mut(start));
        let (this, mapping) = (vm.instantiate::<ByteArray>(cls, 0)?, vm.alloc_part::<Mapping>()?);
        vm.attach(mapping.get(vm), &mapping.get(vm).pages, pages, 0);
        Mapping::publish(vm, &this, &mapping).map(|()| this)
    }

    #[slot]
    fn __repr__(vm: &Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> String {
        let details = Mapping::of(this.get(vm)).map_or("True".into(), |(mapping, pages)| {
            let (access, length, place) = (ACCESSES[pages.access as usize], pages.length.get(), mapping.place.get());
            format!("False, access={access}, length={length}, pos={place}, offset={}", pages.offset)
        });
        format!("<{} closed={details}>", vm.type_name(this))
    }

    #[slot]
    fn __len__(vm: &Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, usize> {
        contents(vm, this).map(<[u8]>::len)
    }

    /// Unlike indexing, it gives bytes.
    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h> {
        let size = contents(vm, this)?.len();
        let [starts, ends] = [0_usize, 1]
            .map(|first| vm.call(vm.class(Builtin::Range), &[&*first.into_obj(vm)?, &*(size + first).into_obj(vm)?]));
        let slices = vm.call(vm.class(Builtin::Map), &[vm.class(Builtin::Slice), &*starts?, &*ends?])?;
        let cut = vm.get_attr(this, vm.name("__getitem__"))?;
        vm.call(vm.class(Builtin::Map), &[&cut, &slices])
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, key: &Obj<'h>) -> Res<'h> {
        contents(vm, this)?;
        match Subscript::read(vm, key)?.ok_or_else(|| vm.type_error("mmap indices must be integers"))? {
            Subscript::Index(index) => {
                let byte = contents(vm, this).map(|bytes| position(index, bytes.len()).map(|index| bytes[index]))?;
                byte.ok_or_else(|| vm.error(Builtin::IndexError, "mmap index out of range")).into_obj(vm)
            }
            Subscript::Slice(bounds) => {
                vm.reserve(bounds.fit(this.get(vm).size()).count)?;
                let (bytes, stride) = contents(vm, this).map(|bytes| (bytes, bounds.fit(bytes.len())))?;
                match stride.range() {
                    Some(range) => vm.new_bytes(&bytes[range]),
                    None => vm.new_bytes(&stride.positions().map(|index| bytes[index]).collect::<Vec<_>>()),
                }
                .map(Handle::erase)
            }
        }
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        contents_mut(vm, this)?;
        match Subscript::read(vm, key)?.ok_or_else(|| vm.type_error("mmap indices must be integer"))? {
            Subscript::Index(index) => {
                let byte = vm.to_i64_clamped(value)?.try_into();
                let index = position(index, contents(vm, this)?.len());
                let index = index.ok_or_else(|| vm.error(Builtin::IndexError, "mmap index out of range"))?;
                let byte = byte.map_err(|_| vm.value_error("mmap item value must be in range(0, 256)"))?;
                contents_mut(vm, this)?[index] = byte;
            }
            Subscript::Slice(bounds) => {
                let (bytes, stride) = (copy_of(vm, value)?, bounds.fit(contents(vm, this)?.len()));
                if bytes.len() != stride.count {
                    return Err(vm.error(Builtin::IndexError, "mmap slice assignment is wrong size"));
                }
                let room = contents_mut(vm, this)?;
                match stride.range() {
                    Some(range) => room[range].copy_from_slice(&bytes),
                    None => stride.positions().zip(bytes).for_each(|(index, byte)| room[index] = byte),
                }
            }
        }
        Ok(())
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, _key: &Obj<'h>) -> Res<'h, ()> {
        contents_mut(vm, this)?;
        Err(vm.type_error("mmap doesn't support item deletion"))
    }

    fn __enter__(vm: &Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h> {
        contents(vm, this).map(|_| vm.root(this))
    }

    fn __exit__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, _exception: &[Obj<'h>]) -> Res<'h, ()> {
        Self::close(vm, this)
    }

    fn close(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, ()> {
        require_no_views(vm, this, "cannot close exported pointers exist")?;
        let Some((mapping, pages)) = Mapping::of(this.get(vm)) else { return Ok(()) };
        pages.unmap();
        Mapping::publish(vm, this, &mapping.root(vm))
    }

    #[getter]
    fn closed(vm: &Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> bool {
        Mapping::of(this.get(vm)).is_none()
    }

    /// Up to so many bytes from the position, by default all.
    fn read(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, n: Nullable<i64>) -> Res<'h> {
        take(vm, this, |rest| rest.len().min(n.0.and_then(|n| n.try_into().ok()).unwrap_or(usize::MAX)))
    }

    fn readline(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h> {
        take(vm, this, |rest| memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1))
    }

    fn read_byte(vm: &Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, u8> {
        let place = &Mapping::open(vm, this)?.0.place;
        let byte = contents(vm, this)?.get(place.get()).ok_or_else(|| vm.value_error("read byte out of range"))?;
        place.update(|place| place + 1);
        Ok(*byte)
    }

    /// Writes at the position, where all of the bytes must fit, and returns how many they are.
    fn write(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, bytes: &Obj<'h>) -> Res<'h, usize> {
        copy_of(vm, bytes).and_then(|bytes| put(vm, this, &bytes, "data out of range"))
    }

    fn write_byte(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, byte: i64) -> Res<'h, ()> {
        let byte = byte.try_into().map_err(|_| vm.error(Builtin::OverflowError, "byte must be in range(0, 256)"))?;
        put(vm, this, &[byte], "write byte out of range").map(drop)
    }

    /// The first index of some bytes, by default from the position on; -1 if they are not there.
    fn find(
        vm: &Vm<'h>,
        this: &Obj<'h, ByteArray<'h>>,
        sub: BytesLike<'_, 'h>,
        start: Option<i64>,
        end: Option<i64>,
    ) -> Res<'h, i64> {
        search(vm, this, [start, end], |bytes| string_like::find(bytes, sub.get(vm)))
    }

    /// As find(), but the last.
    fn rfind(
        vm: &Vm<'h>,
        this: &Obj<'h, ByteArray<'h>>,
        sub: BytesLike<'_, 'h>,
        start: Option<i64>,
        end: Option<i64>,
    ) -> Res<'h, i64> {
        search(vm, this, [start, end], |bytes| string_like::rfind(bytes, sub.get(vm)))
    }

    /// Copies so many bytes from one index to another.
    fn r#move(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, dest: i64, src: i64, count: i64) -> Res<'h, ()> {
        let bytes = contents_mut(vm, this)?;
        let spans = span(src, count, bytes.len()).zip(span(dest, count, bytes.len()));
        let moved = spans.map(|(from, to)| bytes.copy_within(from, to.start));
        moved.ok_or_else(|| vm.value_error("source, destination, or count out of range"))
    }

    /// Moves to a position, and returns it.
    fn seek(
        vm: &Vm<'h>,
        this: &Obj<'h, ByteArray<'h>>,
        pos: i64,
        #[default = "0"] whence: Option<i32>,
    ) -> Res<'h, usize> {
        let (place, size) = (&Mapping::open(vm, this)?.0.place, this.get(vm).size());
        let origin = [0, place.get(), size].get(whence.unwrap_or(0) as usize).copied();
        let target = origin.ok_or_else(|| vm.value_error("unknown seek type"))?.checked_add_signed(pos as isize);
        let target = target.filter(|&target| target <= size).ok_or_else(|| vm.value_error("seek out of range"))?;
        place.set(target);
        Ok(target)
    }

    fn seekable(_vm: &Vm<'h>, _this: &Obj<'h, ByteArray<'h>>) -> bool {
        true
    }

    fn tell(vm: &Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, usize> {
        Ok(Mapping::open(vm, this)?.0.place.get())
    }

    /// The size of the file, which may be more than is mapped.
    fn size(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, i64> {
        let fd = Mapping::open(vm, this)?.1.file.as_ref().and_then(Owner::get).unwrap_or(Fd(-1));
        Ok(fd.call(vm, |fd| rustix::fs::fstat(fd))?.st_size)
    }

    /// Changes the size of the map, and of its file.
    fn resize(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, newsize: i64) -> Res<'h, ()> {
        let growth = (newsize.max(0) as usize).saturating_sub(this.get(vm).size());
        vm.reserve_in_heap(Mapping::open(vm, this)?.1.cost(growth))?;
        require_no_views(vm, this, "mmap can't resize with extant buffers exported.")?;
        let (mapping, pages) = Mapping::open(vm, this)?;
        let end = newsize.checked_add(pages.offset as i64).filter(|_| newsize >= 0);
        let is_shared_memory = pages.flags & (libc::MAP_ANONYMOUS | libc::MAP_PRIVATE) == libc::MAP_ANONYMOUS;
        let end = match end {
            _ if !pages.tracks_file => Err(vm.value_error("mmap can't resize with trackfd=False.")),
            _ if matches!(pages.access, READ | COPY) => {
                Err(vm.type_error("mmap can't resize a readonly or copy-on-write memory map."))
            }
            None => Err(vm.value_error("new size out of range")),
            // The kernel would agree, and then fault on the new pages.
            _ if is_shared_memory && newsize as usize > pages.length.get() => {
                Err(vm.value_error("mmap: can't expand a shared anonymous mapping on Linux"))
            }
            Some(end) => Ok(end as u64),
        }?;
        let file = pages.file.as_ref().and_then(Owner::get);
        let resize = || {
            // Pages past the end of a file fault, so it is not cut unless they are sure to go.
            (newsize > 0).then_some(()).ok_or(Errno::INVAL)?;
            file.map_or(Ok(()), |fd| rustix::fs::ftruncate(fd.borrow()?, end))?;
            // SAFETY: the pages are ours, there are no views, and their new place is published at once.
            pages.start.set(unsafe {
                mm::mremap(pages.start.get(), pages.length.get(), newsize as usize, MremapFlags::MAYMOVE)
            }?);
            pages.length.set(newsize as usize);
            Ok(())
        };
        let (resized, mapping) = (resize(), mapping.root(vm));
        Mapping::publish(vm, this, &mapping)?;
        resized.or_raise(vm)
    }

    /// Has changes written to the disk: all, or so many bytes from the start of a page.
    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, offset: Option<i64>, size: Option<i64>) -> Res<'h, ()> {
        let (pages, length) = (Mapping::open(vm, this)?.1, this.get(vm).size());
        let part = span(offset.unwrap_or(0), size.unwrap_or(length as i64), length);
        let part = part.ok_or_else(|| vm.value_error("flush values out of range"))?;
        if matches!(pages.access, READ | COPY) {
            return Ok(());
        }
        let start = pages.start.get().addr() + part.start;
        // SAFETY: it changes no memory, and fails if another thread has unmapped the pages.
        vm.system_call(&[], || unsafe {
            mm::msync(std::ptr::without_provenance_mut(start), part.len(), MsyncFlags::SYNC)
        })
    }

    /// Tells the system how the map, or so many bytes from the start of a page, will be used.
    fn madvise(
        vm: &mut Vm<'h>,
        this: &Obj<'h, ByteArray<'h>>,
        option: i32,
        start: Option<i64>,
        length: Option<i64>,
    ) -> Res<'h, ()> {
        let (pages, size) = (Mapping::open(vm, this)?.1, this.get(vm).size() as i64);
        let (start, length) = (start.unwrap_or(0), length.unwrap_or(size));
        if !(0..size).contains(&start) {
            return Err(vm.value_error("madvise start out of bounds"));
        } else if length < 0 {
            return Err(vm.value_error("madvise length invalid"));
        } else if option >= libc::MADV_HWPOISON {
            // From there on, the options make pages fault.
            return Err(vm.os_error(&Errno::INVAL.into(), &[]));
        }
        let end =
            start.checked_add(length).ok_or_else(|| vm.error(Builtin::OverflowError, "madvise length too large"))?;
        // SAFETY: the range is within our pages, and no reference to them is alive.
        let advised = unsafe {
            libc::madvise(pages.start.get().byte_add(start as usize), (end.min(size) - start) as usize, option)
        };
        check(advised).map(drop).or_raise(vm)
    }
}
