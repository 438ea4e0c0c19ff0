//! Listing folders: `listdir`, `scandir` and `DirEntry`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};

use rustix::fs::{self, Dir, FileType, Mode, OFlags};
use tenure_gc::External;

use super::arguments::{Target, link_flags};
use crate::support::descriptor::{Fd, FsPath, decode_name};
use crate::support::warn_unclosed;
use tenure_runtime::prelude::*;

pub static DIR_ENTRY: TypeSpec =
    TypeSpec::new::<DirEntry>("posix.DirEntry").doc("A name in a folder.").defs(&[&ENTRY_METHODS]);
pub static SCANDIR: TypeSpec = TypeSpec::new::<Scandir>("posix.ScandirIterator").defs(&[&SCANDIR_METHODS]);

/// How many entries are read each time that the lock is given up.
const BATCH: usize = 256;
/// About what a batch and the buffer behind it take.
const STREAM_BYTES: usize = 48 << 10;

struct Found {
    name: Vec<u8>,
    inode: u64,
    kind: FileType,
}

/// A folder that is being read.
struct Stream {
    /// Nothing for a folder of the packed library. A thread that reads keeps it open, even if another closes the stream.
    folder: Option<Arc<Mutex<Dir>>>,
    ahead: VecDeque<Found>,
    /// What goes before a name to make its path.
    prefix: Vec<u8>,
    gives_bytes: bool,
    /// The descriptor that paths are relative to.
    base: Option<Fd>,
}

fn read_batch<'h>(vm: &mut Vm<'h>, folder: &Mutex<Dir>) -> Res<'h, VecDeque<Found>> {
    vm.system_call(&[], || {
        let mut folder = folder.lock().unwrap_or_else(PoisonError::into_inner);
        let found =
            |it: fs::DirEntry| Found { name: it.file_name().to_bytes().into(), inode: it.ino(), kind: it.file_type() };
        let is_dots = |entry: &fs::DirEntry| matches!(entry.file_name().to_bytes(), b"." | b"..");
        folder.by_ref().filter(|entry| !entry.as_ref().is_ok_and(is_dots)).take(BATCH).map(|it| it.map(found)).collect()
    })
}

impl Stream {
    fn open<'h>(vm: &mut Vm<'h>, target: Nullable<Target<'h>>) -> Res<'h, Self> {
        let target = Target::or_here(vm, target)?;
        let mut this =
            Self { folder: None, ahead: VecDeque::new(), prefix: Vec::new(), gives_bytes: false, base: None };
        match &target {
            Target::Open(fd) => this.base = Some(*fd),
            Target::Path(path) => {
                let packed = vm.library.children(path.as_str()).into_iter();
                this.ahead.extend(packed.map(|name| Found { name: name.into(), inode: 0, kind: FileType::Unknown }));
                (this.prefix, this.gives_bytes) = (path.bytes.as_bytes().into(), !path.object.is::<Str>());
                this.prefix.extend((!this.prefix.ends_with(b"/")).then_some(b'/'));
            }
        }
        if this.ahead.is_empty() {
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let on_path = |path: &CString| Dir::new(fs::open(path, flags, Mode::empty())?);
            // A descriptor of its own leaves the program's where it was.
            let folder = target.call(vm, on_path, |fd| Dir::new(fs::openat(fd, c".", flags, Mode::empty())?))?;
            this.folder = Some(Arc::new(folder.into()));
        }
        Ok(this)
    }
}

fn show<'h>(vm: &mut Vm<'h>, name: &[u8], as_bytes: bool) -> Res<'h> {
    if as_bytes { vm.new_bytes(name).map(Handle::erase) } else { decode_name(vm, name) }
}

layout! {
    /// What `scandir` returns. It has no stream once it is closed or exhausted.
    pub struct Scandir<'h> { plain: { stream: External<RefCell<Option<Stream>>> } }
}

impl<'h> Scandir<'h> {
    fn state(&self) -> std::cell::RefMut<'_, Option<Stream>> {
        self.stream.get().expect("it is made with a stream").borrow_mut()
    }
}

#[natives(SCANDIR_METHODS)]
impl<'h> Scandir<'h> {
    #[slot]
    fn __iter__(&self, vm: &Vm<'h>) -> Handle<'h> {
        vm.root(self)
    }

    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Option<Handle<'h>>> {
        let unread = this.get(vm).state().as_ref().filter(|it| it.ahead.is_empty()).and_then(|it| it.folder.clone());
        if let Some(folder) = unread {
            let batch = read_batch(vm, &folder).inspect_err(|_| this.get(vm).close(vm))?;
            this.get(vm).state().iter_mut().zip([batch]).for_each(|(stream, batch)| stream.ahead.extend(batch));
        }
        let next = this.get(vm).state().as_mut().and_then(|stream| {
            let found = stream.ahead.pop_front()?;
            Some(([&stream.prefix[..], &found.name].concat(), found, stream.gives_bytes, stream.base))
        });
        let Some((path, found, as_bytes, base)) = next else {
            this.get(vm).close(vm);
            return Ok(None);
        };
        let (name, path) = (show(vm, &found.name, as_bytes)?, show(vm, &path, as_bytes)?);
        let entry = vm.alloc::<DirEntry>(0)?;
        let view = entry.get(vm);
        view.label().set(vm, name);
        view.place().set(vm, path);
        view.number.set(found.inode);
        view.format.set(if found.kind == FileType::Unknown { 0 } else { found.kind.as_raw_mode() });
        view.base.set(base.map_or(-1, |fd| fd.0));
        Ok(Some(entry.erase()))
    }

    #[slot]
    fn __del__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let was_open = this.get(vm).state().take().is_some();
        if was_open { warn_unclosed(vm, "scandir iterator ", this) } else { Ok(()) }
    }

    fn close(&self, vm: &Vm<'h>) {
        *self.state() = None;
        vm.recharge(&self.stream, 0);
    }

    fn __enter__(&self, vm: &Vm<'h>) -> Handle<'h> {
        vm.root(self)
    }

    fn __exit__(&self, vm: &Vm<'h>, _exception: &[Obj<'h>]) {
        self.close(vm);
    }
}

layout! {
    /// A `DirEntry`.
    pub struct DirEntry<'h> {
        plain: {
            number: Cell<u64>,
            /// The bits of the mode that give the kind of file; zero if the folder did not say.
            format: Cell<u32>,
            /// The descriptor that the path is relative to, or -1.
            base: Cell<i32>,
        },
        refs: {
            label,
            place,
            /// The results of `stat` and `lstat`, once they have been asked for.
            status,
            link_status,
        },
    }
}

impl<'h> DirEntry<'h> {
    fn remembered(&self, follows: bool) -> Field<'_, 'h> {
        if follows { self.status() } else { self.link_status() }
    }

    fn is_kind(vm: &mut Vm<'h>, this: &Obj<'h, Self>, wanted: u32, follow_symlinks: Option<bool>) -> Res<'h, bool> {
        let format = this.get(vm).format.get();
        if format != 0 && (format != libc::S_IFLNK || follow_symlinks == Some(false)) {
            return Ok(format == wanted);
        }
        let status = Self::stat(vm, this, follow_symlinks);
        let Some(status) = vm.catch(status, Builtin::FileNotFoundError)? else { return Ok(false) };
        let mode = vm.get_attr(&status, vm.name("st_mode"))?;
        Ok(vm.to_i64(&mode)? as u32 & libc::S_IFMT == wanted)
    }
}

#[natives(ENTRY_METHODS)]
impl<'h> DirEntry<'h> {
    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        Ok(format!("<DirEntry {}>", vm.repr_string(&this.get(vm).label().root(vm))?))
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, item: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, item)
    }

    fn __fspath__(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.path(vm)
    }

    #[getter]
    fn name(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.label().root(vm)
    }

    #[getter]
    fn path(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.place().root(vm)
    }

    fn inode(&self, _vm: &Vm<'h>) -> u64 {
        self.number.get()
    }

    /// The file's status, as it was when first asked for.
    fn stat(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw_only]
        #[default = "True"]
        follow_symlinks: Option<bool>,
    ) -> Res<'h> {
        let follows = follow_symlinks != Some(false) && Self::is_symlink(vm, this)?;
        if let Some(known) = this.get(vm).remembered(follows).load(vm) {
            return Ok(known);
        }
        let base = Nullable(Some(Fd(this.get(vm).base.get())).filter(|fd| fd.0 >= 0));
        let path = Target::Path(FsPath::new(vm, this.get(vm).path(vm))?);
        let flags = link_flags(Some(follows));
        super::status::stat(vm, &path, &base, flags).inspect(|status| this.get(vm).remembered(follows).set(vm, status))
    }

    fn is_dir(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw_only]
        #[default = "True"]
        follow_symlinks: Option<bool>,
    ) -> Res<'h, bool> {
        Self::is_kind(vm, this, libc::S_IFDIR, follow_symlinks)
    }

    fn is_file(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw_only]
        #[default = "True"]
        follow_symlinks: Option<bool>,
    ) -> Res<'h, bool> {
        Self::is_kind(vm, this, libc::S_IFREG, follow_symlinks)
    }

    fn is_symlink(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        Self::is_kind(vm, this, libc::S_IFLNK, Some(false))
    }

    /// False: only Windows has junctions.
    fn is_junction(&self, _vm: &Vm<'h>) -> bool {
        false
    }
}

struct Folders;

#[natives(FUNCTIONS)]
impl<'h> Folders {
    /// The names in a folder, by default the current one.
    fn listdir(vm: &mut Vm<'h>, #[kw] path: Nullable<Target<'h>>) -> Res<'h, Handle<'h, List<'h>>> {
        let (Stream { folder, mut ahead, gives_bytes, .. }, names) = (Stream::open(vm, path)?, vm.alloc::<List>(0)?);
        loop {
            for found in ahead {
                let name = show(vm, &found.name, gives_bytes)?;
                vm.list_append(&names, &name)?;
            }
            ahead = folder.as_deref().map_or(Ok(VecDeque::new()), |folder| read_batch(vm, folder))?;
            if ahead.is_empty() {
                return Ok(names);
            }
        }
    }

    /// An iterator of the entries of a folder, by default the current one.
    fn scandir(vm: &mut Vm<'h>, #[kw] path: Nullable<Target<'h>>) -> Res<'h, Handle<'h, Scandir<'h>>> {
        let stream = Stream::open(vm, path)?;
        let this = vm.instantiate::<Scandir>(vm.class(&SCANDIR), 0)?;
        vm.attach(this.get(vm), &this.get(vm).stream, Some(stream).into(), STREAM_BYTES);
        Ok(this)
    }
}
