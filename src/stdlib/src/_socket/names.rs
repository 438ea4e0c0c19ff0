//! Looking up the names of hosts, services, protocols and interfaces.
#![expect(unsafe_code, reason = "the databases are the C library's")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use libc::{AF_INET, AF_UNSPEC, hostent, servent};
use rustix::io::Errno;

use super::address::{Address, host_name};
use super::numbers::format_ip;
use super::{HOST_ERROR, LOOKUP_ERROR};
use crate::support::CText;
use crate::support::descriptor::{FsBytes, copy_of, decode_name};
use crate::support::system::{OrRaise, c_bytes, c_list, last_errno, with_room};
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::prelude::*;

unsafe extern "C" {
    fn gethostbyname_r(
        name: *const c_char,
        entry: *mut hostent,
        room: *mut c_char,
        size: usize,
        found: *mut *mut hostent,
        error: *mut c_int,
    ) -> c_int;
    fn gethostbyaddr_r(
        address: *const c_void,
        length: libc::socklen_t,
        family: c_int,
        entry: *mut hostent,
        room: *mut c_char,
        size: usize,
        found: *mut *mut hostent,
        error: *mut c_int,
    ) -> c_int;
    fn getservbyname_r(
        name: *const c_char,
        protocol: *const c_char,
        entry: *mut servent,
        room: *mut c_char,
        size: usize,
        found: *mut *mut servent,
    ) -> c_int;
    fn getservbyport_r(
        port: c_int,
        protocol: *const c_char,
        entry: *mut servent,
        room: *mut c_char,
        size: usize,
        found: *mut *mut servent,
    ) -> c_int;
}

/// One way to reach a service.
pub struct Endpoint {
    /// The family, type and protocol of the socket.
    kind: [i32; 3],
    canonical_name: Vec<u8>,
    pub address: Address,
}

/// The result of `getaddrinfo` or `getnameinfo`, and the `errno` that it may refer to.
fn lookup_status(code: c_int) -> Result<(), (c_int, Errno)> {
    if code == 0 { Ok(()) } else { Err((code, last_errno())) }
}

fn lookup_error<'h>(vm: &mut Vm<'h>, (code, errno): (c_int, Errno)) -> Raised<'h> {
    if code == libc::EAI_SYSTEM {
        return vm.os_error(&errno.into(), &[]);
    }
    // SAFETY: it returns a static string for any number.
    LOOKUP_ERROR.raise_numbered(vm, code, &String::from_utf8_lossy(&unsafe { c_bytes(libc::gai_strerror(code)) }))
}

/// `getaddrinfo`. There is at least one result.
pub fn resolve<'h>(
    vm: &mut Vm<'h>,
    host: Option<&CStr>,
    service: Option<&CStr>,
    kind: [i32; 3],
    flags: i32,
) -> Res<'h, Vec<Endpoint>> {
    // SAFETY: zero is a valid `addrinfo`. The list that the call makes is copied before it is freed.
    let found = vm.unlocked(|| unsafe {
        let ([ai_family, ai_socktype, ai_protocol], mut first) = (kind, null_mut());
        let hints = libc::addrinfo { ai_flags: flags, ai_family, ai_socktype, ai_protocol, ..std::mem::zeroed() };
        let [host, service] = [host, service].map(|name| name.map_or(null(), CStr::as_ptr));
        lookup_status(libc::getaddrinfo(host, service, &hints, &mut first))?;
        let endpoints = std::iter::successors(first.as_ref(), |entry| entry.ai_next.as_ref()).map(|entry| Endpoint {
            kind: [entry.ai_family, entry.ai_socktype, entry.ai_protocol],
            canonical_name: c_bytes(entry.ai_canonname),
            address: Address::from_bytes(std::slice::from_raw_parts(entry.ai_addr.cast(), entry.ai_addrlen as usize)),
        });
        let endpoints: Vec<_> = endpoints.collect();
        libc::freeaddrinfo(first);
        if endpoints.is_empty() { Err((libc::EAI_NONAME, Errno::NOENT)) } else { Ok(endpoints) }
    });
    found.map_err(|failure| lookup_error(vm, failure))
}

/// A host's name, aliases and addresses. `look_up` takes the last five arguments of `gethostbyname_r`.
fn host_entry<'h>(
    vm: &mut Vm<'h>,
    look_up: impl Fn(*mut hostent, *mut c_char, usize, *mut *mut hostent, *mut c_int) -> c_int + Sync,
) -> Res<'h> {
    let mut error = 0;
    // SAFETY: zero is a valid `hostent`. What it points to lies in the room, and is copied while that lasts.
    let search = |room: &mut [c_char]| unsafe {
        let (mut entry, mut found) = (std::mem::zeroed(), null_mut());
        let code = look_up(&mut entry, room.as_mut_ptr(), room.len(), &mut found, &mut error);
        let copy = found.as_ref().map(|entry: &hostent| {
            let ip =
                |packed: *mut c_char| format_ip(std::slice::from_raw_parts(packed.cast(), entry.h_length as usize));
            let aliases: Vec<_> = c_list(entry.h_aliases).map(|alias| c_bytes(alias)).collect();
            (c_bytes(entry.h_name), aliases, c_list(entry.h_addr_list).map(ip).collect::<Vec<_>>())
        });
        (code, copy)
    };
    let Some((name, aliases, addresses)) = vm.unlocked(|| with_room(search)) else {
        // SAFETY: it returns a static string for any number.
        let message = unsafe { c_bytes(libc::hstrerror(error)) };
        return Err(HOST_ERROR.raise_numbered(vm, error, &String::from_utf8_lossy(&message)));
    };
    let aliases: Vec<_> = aliases.iter().map(|alias| decode_name(vm, alias)).collect();
    (decode_name(vm, &name), aliases, addresses).into_obj(vm)
}

/// A service's name and port. `look_up` takes the last four arguments of `getservbyname_r`.
fn service_entry(
    vm: &mut Vm<'_>,
    look_up: impl Fn(*mut servent, *mut c_char, usize, *mut *mut servent) -> c_int + Sync,
) -> Option<(Vec<u8>, u16)> {
    // SAFETY: as in `host_entry`.
    let search = |room: &mut [c_char]| unsafe {
        let (mut entry, mut found) = (std::mem::zeroed(), null_mut());
        let code = look_up(&mut entry, room.as_mut_ptr(), room.len(), &mut found);
        (code, found.as_ref().map(|entry: &servent| (c_bytes(entry.s_name), u16::from_be(entry.s_port as u16))))
    };
    vm.unlocked(|| with_room(search))
}

pub fn interface_index<'h>(vm: &mut Vm<'h>, name: &CStr) -> Res<'h, u32> {
    // SAFETY: it only reads the string.
    let look_up = || unsafe { libc::if_nametoindex(name.as_ptr()) };
    vm.system_call(&[], || Some(look_up()).filter(|&index| index != 0).ok_or_else(last_errno))
}

pub fn interface_name(index: u32) -> rustix::io::Result<Vec<u8>> {
    let mut room = [0; libc::IF_NAMESIZE];
    // SAFETY: that is the room that it needs for a name, which it ends with a zero.
    unsafe {
        let name = libc::if_indextoname(index, room.as_mut_ptr());
        if name.is_null() { Err(last_errno()) } else { Ok(c_bytes(name)) }
    }
}

fn c_text(text: &Option<CText>) -> *const c_char {
    text.as_ref().map_or(null(), |text| text.0.as_ptr())
}

fn read_service<'h>(vm: &mut Vm<'h>, port: &Obj<'h>) -> Res<'h, CString> {
    let text = if vm.slot(port, TypeSlot::Index).is_some() {
        let number = vm.index(port)?;
        tenure_runtime::object::to_bigint(number.peek(vm)).unwrap_or_default().to_string().into()
    } else if let Some(text) = port.cast() {
        vm.encode(text, "utf-8", "strict")?.get(vm).bytes().into()
    } else if port.is::<Bytes>() {
        copy_of(vm, port)?
    } else {
        return Err(vm.error(Builtin::OSError, "Int or String expected"));
    };
    CString::new(text).map_err(|_| vm.value_error("embedded null character"))
}

struct Names;

#[natives(FUNCTIONS)]
impl<'h> Names {
    /// The ways to reach a service: each has a socket's family, type and protocol, a canonical name and an address.
    fn getaddrinfo(
        vm: &mut Vm<'h>,
        #[kw] host: &Obj<'h>,
        port: &Obj<'h>,
        #[default = "0"] family: Option<i32>,
        #[default = "0"] r#type: Option<i32>,
        #[default = "0"] proto: Option<i32>,
        #[default = "0"] flags: Option<i32>,
    ) -> Res<'h, Vec<Handle<'h>>> {
        let host = match host.cast::<Str>() {
            Some(text) => Some(vm.encode(text, "idna", "strict")?.erase()),
            None if host.is_none() || host.is::<Bytes>() => Some(host.own(vm)).filter(|host| !host.is_none()),
            None => return Err(vm.type_error("getaddrinfo() argument 1 must be string or None")),
        };
        let host = host.map(|host| host_name(vm, &host)).transpose()?;
        let port = (!port.is_none()).then(|| read_service(vm, port)).transpose()?;
        let kind = [family, r#type, proto].map(Option::unwrap_or_default);
        let endpoints = resolve(vm, host.as_deref(), port.as_deref(), kind, flags.unwrap_or(0))?;
        let show = |Endpoint { kind, canonical_name, address }| {
            (kind[0], kind[1], kind[2], decode_name(vm, &canonical_name), address.show(vm)).into_obj(vm)
        };
        endpoints.into_iter().map(show).collect()
    }

    /// The names of the host and the service in an address.
    fn getnameinfo(vm: &mut Vm<'h>, sockaddr: &Obj<'h>, flags: i32) -> Res<'h> {
        if !sockaddr.is::<Tuple>() {
            return Err(vm.type_error("getnameinfo() argument 1 must be a tuple"));
        }
        let items = vm.collect(sockaddr)?;
        if !(2..=4).contains(&items.len()) || !items[0].is::<Str>() {
            return Err(vm.type_error("getnameinfo(): illegal sockaddr argument"));
        }
        let [port, flow, scope] = [1, 2, 3].map(|index| items.get(index).map_or(Ok(0), |item| vm.to_i64(item)));
        let (port, flow, scope) = (CString::new(port?.to_string()).ok(), flow?, scope?);
        { Address::BLANK }.set_flow_and_scope(vm, flow, scope, "getnameinfo")?;
        let (host, kind) = (CText::new(vm, &items[0])?.0, [AF_UNSPEC, libc::SOCK_DGRAM, 0]);
        let mut address = resolve(vm, Some(&host), port.as_deref(), kind, libc::AI_NUMERICHOST)?[0].address;
        if address.family() == AF_INET && items.len() != 2 {
            return Err(vm.error(Builtin::OSError, "IPv4 sockaddr must be 2 tuple"));
        }
        address.set_flow_and_scope(vm, flow, scope, "getnameinfo")?;
        // SAFETY: each size is that of its buffer, in which a call that succeeds leaves a C string.
        let names = vm.unlocked(|| unsafe {
            let (mut names, size) = ([[0; libc::NI_MAXHOST as usize]; 2], libc::NI_MAXHOST);
            let [host, service] = names.each_mut().map(|name| name.as_mut_ptr());
            lookup_status(libc::getnameinfo(address.as_ptr(), address.length, host, size, service, size, flags))?;
            Ok([c_bytes(host), c_bytes(service)])
        });
        let [host, service] = names.map_err(|failure| lookup_error(vm, failure))?;
        (decode_name(vm, &host), decode_name(vm, &service)).into_obj(vm)
    }

    fn gethostname(vm: &mut Vm<'h>) -> Res<'h> {
        decode_name(vm, rustix::system::uname().nodename().to_bytes())
    }

    fn sethostname(vm: &mut Vm<'h>, name: FsBytes) -> Res<'h, ()> {
        rustix::system::sethostname(name.0.as_bytes()).or_raise(vm)
    }

    /// The IPv4 address of a host.
    fn gethostbyname(vm: &mut Vm<'h>, host: &Obj<'h>) -> Res<'h, String> {
        let host = host_name(vm, host)?;
        Ok(Address::of_host(vm, AF_INET, &host)?.ip_text())
    }

    /// The true name of a host, its aliases and its IPv4 addresses.
    fn gethostbyname_ex(vm: &mut Vm<'h>, host: &Obj<'h>) -> Res<'h> {
        let host = host_name(vm, host)?;
        Address::of_host(vm, AF_INET, &host)?;
        // SAFETY: the name is a C string, and `host_entry` gives the rest.
        host_entry(vm, |entry, room, size, found, error| unsafe {
            gethostbyname_r(host.as_ptr(), entry, room, size, found, error)
        })
    }

    /// The true name of the host that has an address, its aliases and its addresses.
    fn gethostbyaddr(vm: &mut Vm<'h>, host: &Obj<'h>) -> Res<'h> {
        let host = host_name(vm, host)?;
        let address = Address::of_host(vm, AF_UNSPEC, &host)?;
        let (ip, family) = (address.packed_ip(), address.family());
        // SAFETY: the length is the address's, and `host_entry` gives the rest.
        host_entry(vm, |entry, room, size, found, error| unsafe {
            gethostbyaddr_r(ip.as_ptr().cast(), ip.len() as u32, family, entry, room, size, found, error)
        })
    }

    /// The port of a service, for the protocol 'tcp', 'udp' or any.
    fn getservbyname(vm: &mut Vm<'h>, servicename: CText, protocolname: Option<CText>) -> Res<'h, u16> {
        // SAFETY: the names are C strings or null, and `service_entry` gives the rest.
        let found = service_entry(vm, |entry, room, size, found| unsafe {
            getservbyname_r(servicename.0.as_ptr(), c_text(&protocolname), entry, room, size, found)
        });
        Ok(found.ok_or_else(|| vm.error(Builtin::OSError, "service/proto not found"))?.1)
    }

    /// The service on a port, for the protocol 'tcp', 'udp' or any.
    fn getservbyport(vm: &mut Vm<'h>, port: i32, protocolname: Option<CText>) -> Res<'h> {
        let port = u16::try_from(port);
        let port = port.map_err(|_| vm.error(Builtin::OverflowError, "getservbyport: port must be 0-65535."))?;
        // SAFETY: as in `getservbyname`.
        let found = service_entry(vm, |entry, room, size, found| unsafe {
            getservbyport_r(port.to_be().into(), c_text(&protocolname), entry, room, size, found)
        });
        let (name, _) = found.ok_or_else(|| vm.error(Builtin::OSError, "port/proto not found"))?;
        decode_name(vm, &name)
    }

    /// The number of a protocol.
    fn getprotobyname(vm: &Vm<'h>, name: CText) -> Res<'h, i32> {
        // SAFETY: the result is null or static, and the interpreter's lock keeps other threads from overwriting it.
        let number = unsafe { libc::getprotobyname(name.0.as_ptr()).as_ref() }.map(|entry| entry.p_proto);
        number.ok_or_else(|| vm.error(Builtin::OSError, "protocol not found"))
    }

    /// The index and the name of each network interface.
    fn if_nameindex(vm: &mut Vm<'h>) -> Res<'h, Vec<(u32, Res<'h>)>> {
        // SAFETY: the array ends with an index of zero, and is copied before it is freed.
        let interfaces = vm.system_call(&[], || unsafe {
            let first = Some(libc::if_nameindex()).filter(|first| !first.is_null()).ok_or_else(last_errno)?;
            let entries = (0..).map(|index| &*first.add(index)).take_while(|entry| entry.if_index != 0);
            let copy: Vec<_> = entries.map(|entry| (entry.if_index, c_bytes(entry.if_name))).collect();
            libc::if_freenameindex(first);
            Ok(copy)
        })?;
        Ok(interfaces.into_iter().map(|(index, name)| (index, decode_name(vm, &name))).collect())
    }

    fn if_nametoindex(vm: &mut Vm<'h>, oname: FsBytes) -> Res<'h, u32> {
        interface_index(vm, &oname.0)
    }

    fn if_indextoname(vm: &mut Vm<'h>, if_index: &Obj<'h>) -> Res<'h> {
        let index = crate::support::unsigned(vm, if_index)?;
        let name = vm.system_call(&[], || interface_name(index))?;
        decode_name(vm, &name)
    }
}
