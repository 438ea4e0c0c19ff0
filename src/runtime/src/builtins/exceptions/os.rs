//! `OSError`.

use super::plain;
use crate::object::Exception;
use crate::prelude::*;

pub const OS_ERROR: TypeSpec =
    plain("OSError", Builtin::Exception).members(&["errno", "strerror", "filename", "filename2"]).defs(&[&METHODS]);

fn subclass_for(errno: i32) -> Builtin {
    match errno {
        libc::EAGAIN | libc::EALREADY | libc::EINPROGRESS => Builtin::BlockingIOError,
        libc::ECHILD => Builtin::ChildProcessError,
        libc::EPIPE | libc::ESHUTDOWN => Builtin::BrokenPipeError,
        libc::ECONNABORTED => Builtin::ConnectionAbortedError,
        libc::ECONNREFUSED => Builtin::ConnectionRefusedError,
        libc::ECONNRESET => Builtin::ConnectionResetError,
        libc::EEXIST => Builtin::FileExistsError,
        libc::ENOENT => Builtin::FileNotFoundError,
        libc::EINTR => Builtin::InterruptedError,
        libc::EISDIR => Builtin::IsADirectoryError,
        libc::ENOTDIR => Builtin::NotADirectoryError,
        libc::EACCES | libc::EPERM => Builtin::PermissionError,
        libc::ESRCH => Builtin::ProcessLookupError,
        libc::ETIMEDOUT => Builtin::TimeoutError,
        _ => Builtin::OSError,
    }
}

impl<'h> Vm<'h> {
    /// The `OSError`, or subclass, for `error`, naming up to two files.
    pub fn os_error(&mut self, error: &std::io::Error, filenames: &[&Obj<'h>]) -> Raised<'h> {
        let text = error.to_string();
        let Some(errno) = error.raw_os_error().map(Handle::small) else { return self.error(Builtin::OSError, text) };
        let (message, nothing) = match self.new_str(text.split(" (os error").next().unwrap_or_default()) {
            Ok(message) => (message, Handle::none()),
            Err(failure) => return failure,
        };
        let mut args: Vec<&Obj<'h>> = vec![&errno, &message];
        args.extend(filenames.first().copied());
        args.extend(filenames.get(1).into_iter().flat_map(|&second| [&*nothing, second]));
        self.construct_error(self.class(Builtin::OSError), &args)
    }
}

#[natives(METHODS)]
impl<'h> Exception<'h> {
    #[slot(New)]
    #[name = "__new__"]
    fn new_os_error(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let errno = args.positional().first().and_then(|errno| crate::object::as_i64(errno.peek(vm))?.try_into().ok());
        let errno = errno.filter(|_| matches!(args.positional().len(), 2..=5) && cls.same(vm.class(Builtin::OSError)));
        Self::__new__(vm, errno.map_or(cls, |errno| vm.class(subclass_for(errno))), args)
    }

    #[slot(Init)]
    #[name = "__init__"]
    fn init_os_error(&self, vm: &Vm<'h>, args: &[Obj<'h>]) -> Res<'h, ()> {
        let part = |index: usize| args.get(index).filter(|_| matches!(args.len(), 2..=5));
        let mut filename = part(2).filter(|filename| !filename.is_none());
        if let Some(written) =
            filename.take_if(|written| vm.is_exact(self, Builtin::BlockingIOError) && crate::object::is_int(*written))
        {
            vm.instance_dict(self.as_any())?
                .map_or(Ok(()), |dict| dict.set_name(vm, vm.name("characters_written").get(vm), written))?;
        }
        let members =
            [("errno", part(0)), ("strerror", part(1)), ("filename", filename), ("filename2", filename.and(part(4)))];
        self.store(vm, if filename.is_some() { &args[..2] } else { args }, &members)
    }

    #[slot(Str)]
    fn show_os_error(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Str<'h>>> {
        let [errno, message, first, second] =
            ["errno", "strerror", "filename", "filename2"].map(|name| this.get(vm).known(vm, name));
        if first.is_none() && (errno.is_none() || message.is_none()) {
            return Self::__str__(vm, this);
        }
        let mut text =
            format!("[Errno {}] {}", vm.to_string(&*errno.into_obj(vm)?)?, vm.to_string(&*message.into_obj(vm)?)?);
        for (separator, filename) in
            [": ", " -> "].into_iter().zip([first, second].into_iter().map_while(|filename| filename))
        {
            text = text + separator + &vm.repr_string(&filename)?;
        }
        vm.new_str(text)
    }

    #[name = "__reduce__"]
    fn reduce_os_error(&self, vm: &Vm<'h>) -> Res<'h> {
        let mut args: Vec<_> = self.arguments().iter().map(|arg| arg.root(vm)).collect();
        if args.len() == 2 {
            args.extend(self.known(vm, "filename"));
            args.extend(self.known(vm, "filename2").into_iter().flat_map(|second| [Handle::none(), second]));
        }
        self.reduce_with(vm, vm.new_tuple(args)?.erase(), &[])
    }
}
