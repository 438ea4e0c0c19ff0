//! The addresses of sockets, as the system and as programs write them.

use std::ffi::CString;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_PACKET, AF_UNIX};

use super::names::{interface_index, interface_name, resolve};
use crate::support::Output;
use crate::support::descriptor::{copy_of, decode_name};
use tenure_runtime::builtins::bytearray::ByteArray;
use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::prelude::*;

const ROOM: usize = size_of::<libc::sockaddr_storage>();
const LONGEST_PATH: usize = 108;
const LARGEST_FLOW: i64 = 0xf_ffff;

/// A `sockaddr` of any family. Its fields are read and written by their offsets in Linux's structures.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, align(8))]
pub struct Address {
    bytes: [u8; ROOM],
    pub length: libc::socklen_t,
}

impl Address {
    /// Room for the system to fill.
    pub const BLANK: Self = Self { bytes: [0; ROOM], length: ROOM as libc::socklen_t };

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (mut this, length) = (Self::BLANK, bytes.len().min(ROOM));
        this.bytes[..length].copy_from_slice(&bytes[..length]);
        Self { length: length as libc::socklen_t, ..this }
    }

    fn new(family: i32, fields: &[&[u8]]) -> Self {
        let mut bytes = smallvec::SmallVec::<[u8; ROOM]>::from_slice(&(family as u16).to_ne_bytes());
        fields.iter().for_each(|field| bytes.extend_from_slice(field));
        Self::from_bytes(&bytes)
    }

    pub fn of_ip(ip: IpAddr) -> Self {
        match ip {
            IpAddr::V4(ip) => Self::new(AF_INET, &[&[0; 2], &ip.octets(), &[0; 8]]),
            IpAddr::V6(ip) => Self::new(AF_INET6, &[&[0; 6], &ip.octets(), &[0; 4]]),
        }
    }

    pub fn as_ptr(&self) -> *const libc::sockaddr {
        self.bytes.as_ptr().cast()
    }

    /// Has `call` write an address, given the room and its size.
    pub fn fill<T>(&mut self, call: impl FnOnce(*mut libc::sockaddr, &mut libc::socklen_t) -> T) -> T {
        self.length = Self::BLANK.length;
        let result = call(self.bytes.as_mut_ptr().cast(), &mut self.length);
        self.length = self.length.min(Self::BLANK.length);
        result
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.bytes[offset + index])
    }

    pub fn family(&self) -> i32 {
        u16::from_ne_bytes(self.field(0)).into()
    }

    /// The host's part of an Internet address.
    pub fn packed_ip(&self) -> &[u8] {
        if self.family() == AF_INET { &self.bytes[4..8] } else { &self.bytes[8..24] }
    }

    pub fn ip_text(&self) -> String {
        super::numbers::format_ip(self.packed_ip())
    }

    /// Sets the flow label and the scope of an IPv6 address.
    pub fn set_flow_and_scope<'h>(&mut self, vm: &Vm<'h>, flow: i64, scope: i64, caller: &str) -> Res<'h, ()> {
        if !(0..=LARGEST_FLOW).contains(&flow) {
            return Err(vm.error(Builtin::OverflowError, format!("{caller}(): flowinfo must be 0-{LARGEST_FLOW}.")));
        }
        if self.family() == AF_INET6 {
            self.bytes[4..8].copy_from_slice(&(flow as u32).to_be_bytes());
            self.bytes[24..28].copy_from_slice(&(scope as u32).to_ne_bytes());
        }
        Ok(())
    }

    /// The address that `value` stands for, in a call of `caller` on a socket of `family`.
    pub fn read<'h>(vm: &mut Vm<'h>, family: i32, value: &Obj<'h>, caller: &str) -> Res<'h, Self> {
        let items = |vm: &mut Vm<'h>, name: &str, most: usize, form: &str| match value.view::<Tuple>(vm) {
            Some(tuple) if (2..=most).contains(&tuple.len()) => vm.collect(value),
            Some(_) => Err(vm.type_error(format!("{name} address must be a {form}"))),
            None => {
                Err(vm.type_error(format!("{caller}(): {name} address must be tuple, not {}", vm.type_name(value))))
            }
        };
        match family {
            AF_UNIX => Self::read_path(vm, value),
            AF_INET => {
                items(vm, "AF_INET", 2, "pair (host, port)").and_then(|it| Self::read_ip(vm, family, &it, caller))
            }
            AF_INET6 => items(vm, "AF_INET6", 4, "tuple (host, port[, flowinfo[, scopeid]])")
                .and_then(|items| Self::read_ip(vm, family, &items, caller)),
            AF_NETLINK => {
                let items = items(vm, "AF_NETLINK", 2, "pair (pid, groups)")?;
                let [pid, groups] = [vm.to_i64(&items[0])?, vm.to_i64(&items[1])?].map(|n| (n as u32).to_ne_bytes());
                Ok(Self::new(family, &[&[0; 2], &pid, &groups]))
            }
            AF_PACKET => items(vm, "AF_PACKET", 5, "tuple of two to five elements")
                .and_then(|items| Self::read_link(vm, &items, caller)),
            _ => Err(vm.error(Builtin::OSError, format!("{caller}(): bad family"))),
        }
    }

    fn read_path<'h>(vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, Self> {
        let encoded = value.cast().map(|text| vm.encode(text, "utf-8", "surrogateescape")).transpose()?;
        let mut path = copy_of(vm, encoded.as_deref().map_or(value, Obj::any))?;
        // A name that starts with a zero byte is abstract: it is no file's, and has no terminator.
        path.extend(path.first().is_some_and(|&first| first != 0).then_some(0));
        if path.len() > LONGEST_PATH {
            return Err(vm.error(Builtin::OSError, "AF_UNIX path too long"));
        }
        Ok(Self::new(AF_UNIX, &[&path]))
    }

    fn read_ip<'h>(vm: &mut Vm<'h>, family: i32, items: &[Handle<'h>], caller: &str) -> Res<'h, Self> {
        let (host, port) = (host_name(vm, &items[0])?, read_u16(vm, &items[1], caller, "port")?);
        let [flow, scope] = [2, 3].map(|index| items.get(index).map_or(Ok(0), |item| vm.to_i64_clamped(item)));
        let (flow, scope, mut this) = (flow?, scope?, Self::of_host(vm, family, &host)?);
        this.bytes[2..4].copy_from_slice(&port.to_be_bytes());
        this.set_flow_and_scope(vm, flow, scope, caller).map(|()| this)
    }

    fn read_link<'h>(vm: &mut Vm<'h>, items: &[Handle<'h>], caller: &str) -> Res<'h, Self> {
        let name = host_name(vm, &items[0])?;
        let index = if name.is_empty() { 0 } else { interface_index(vm, &name)? };
        let protocol = read_u16(vm, &items[1], caller, "proto")?;
        let [packet, hardware] = [2, 3].map(|index| items.get(index).map_or(Ok(0), |item| vm.to_i64(item)));
        let (packet, hardware) = (packet? as u8, hardware? as u16);
        let mut link = items.get(4).map_or(Ok(Vec::new()), |link| copy_of(vm, link))?;
        let length @ ..=8 = link.len() else { return Err(vm.value_error("Hardware address must be 8 bytes or less")) };
        link.resize(8, 0);
        let (protocol, index, hardware) = (protocol.to_be_bytes(), index.to_ne_bytes(), hardware.to_ne_bytes());
        Ok(Self::new(AF_PACKET, &[&protocol, &index, &hardware, &[packet, length as u8], &link]))
    }

    /// The first address of `host` in `family`, which may be `AF_UNSPEC`. The empty name stands for any interface.
    pub fn of_host<'h>(vm: &mut Vm<'h>, family: i32, host: &CString) -> Res<'h, Self> {
        let literal = match host.to_str().unwrap_or("?") {
            "" if family == AF_INET6 => Some(Ipv6Addr::UNSPECIFIED.into()),
            "" => Some(Ipv4Addr::UNSPECIFIED.into()),
            "<broadcast>" | "255.255.255.255" if family == AF_INET6 => {
                return Err(vm.error(Builtin::OSError, "address family mismatched"));
            }
            "<broadcast>" => Some(Ipv4Addr::BROADCAST.into()),
            text => text.parse().ok(),
        };
        match literal.map(Self::of_ip).filter(|address| family == libc::AF_UNSPEC || family == address.family()) {
            Some(address) => Ok(address),
            None => Ok(resolve(vm, Some(host), None, [family, 0, 0], 0)?.swap_remove(0).address),
        }
    }

    /// The address as programs see it.
    pub fn show<'h>(&self, vm: &mut Vm<'h>) -> Res<'h> {
        let (port, word) = (u16::from_be_bytes(self.field(2)), |offset| u32::from_ne_bytes(self.field(offset)));
        let rest = self.bytes.get(2..self.length as usize).unwrap_or_default();
        match self.family() {
            _ if self.length == 0 => Ok(Handle::none()),
            AF_INET => (self.ip_text(), port).into_obj(vm),
            AF_INET6 => (self.ip_text(), port, u32::from_be_bytes(self.field(4)), word(24)).into_obj(vm),
            AF_UNIX if rest.first() == Some(&0) => vm.new_bytes(rest).into_obj(vm),
            AF_UNIX => decode_name(vm, rest.split(|&byte| byte == 0).next().unwrap_or_default()),
            AF_NETLINK => (word(4), word(8)).into_obj(vm),
            AF_PACKET => {
                let name = decode_name(vm, &interface_name(word(4)).unwrap_or_default())?;
                let link = Output(self.bytes[12..][..usize::from(self.bytes[11]).min(ROOM - 12)].into());
                (name, port, self.bytes[10], u16::from_ne_bytes(self.field(8)), link).into_obj(vm)
            }
            family => (family, vm.new_bytes(&self.bytes[2..16])).into_obj(vm),
        }
    }
}

fn read_u16<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, caller: &str, role: &str) -> Res<'h, u16> {
    let number = vm.to_i64_clamped(value)?.try_into();
    number.map_err(|_| vm.error(Builtin::OverflowError, format!("{caller}(): {role} must be 0-65535.")))
}

/// The name of a host, in ASCII if it was given as text.
pub fn host_name<'h>(vm: &mut Vm<'h>, host: &Obj<'h>) -> Res<'h, CString> {
    let bytes = match host.cast::<Str>() {
        Some(text) if text.get(vm).is_ascii() => text.get(vm).as_bytes().into(),
        Some(text) => {
            let encoded = vm.encode(text, "idna", "strict");
            let encoded = vm.catch(encoded, Builtin::UnicodeError)?;
            encoded.ok_or_else(|| vm.type_error("encoding of hostname failed"))?.get(vm).bytes().into()
        }
        None if host.is::<Bytes>() || host.is::<ByteArray>() => copy_of(vm, host)?,
        None => return Err(vm.type_error(format!("str, bytes or bytearray expected, not {}", vm.type_name(host)))),
    };
    CString::new(bytes).map_err(|_| vm.type_error("host name must not contain null character"))
}
