//! Internet addresses and integers, to and from the form that they have on the wire.

use std::ffi::{c_char, c_int};
use std::net::{Ipv4Addr, Ipv6Addr};

use rustix::io::Errno;

use crate::support::descriptor::copy_of;
use crate::support::{CText, Output, unsigned};
use tenure_runtime::prelude::*;

#[expect(unsafe_code, reason = "the `libc` crate lacks it")]
unsafe extern "C" {
    fn inet_aton(text: *const c_char, address: *mut u32) -> c_int;
}

/// The text of an address of 4 or 16 bytes.
pub fn format_ip(packed: &[u8]) -> String {
    let short = |bytes: &[u8]| Ipv4Addr::new(bytes[0], bytes[1], bytes[2], bytes[3]);
    match <[u8; 16]>::try_from(packed).map(Ipv6Addr::from) {
        // The C library writes the old form of an embedded IPv4 address with dots too.
        Ok(ip) if (1 << 16..1 << 32).contains(&ip.to_bits()) => format!("::{}", short(&packed[12..])),
        Ok(ip) => ip.to_string(),
        Err(_) => short(packed).to_string(),
    }
}

struct Numbers;

#[natives(FUNCTIONS)]
impl<'h> Numbers {
    /// A number of 16 bits, from the machine's byte order to the network's.
    fn htons(vm: &mut Vm<'h>, integer: &Obj<'h>) -> Res<'h, u16> {
        unsigned(vm, integer).map(u16::to_be)
    }

    /// A number of 32 bits, from the machine's byte order to the network's.
    fn htonl(vm: &mut Vm<'h>, integer: &Obj<'h>) -> Res<'h, u32> {
        unsigned(vm, integer).map(u32::to_be)
    }

    /// The inverse of htons().
    fn ntohs(vm: &mut Vm<'h>, integer: &Obj<'h>) -> Res<'h, u16> {
        unsigned(vm, integer).map(u16::from_be)
    }

    /// The inverse of htonl().
    fn ntohl(vm: &mut Vm<'h>, integer: &Obj<'h>) -> Res<'h, u32> {
        unsigned(vm, integer).map(u32::from_be)
    }

    /// The four bytes of an IPv4 address, which may be in any of the old notations.
    #[expect(unsafe_code, reason = "only the C library knows those notations")]
    fn inet_aton(vm: &Vm<'h>, ip_addr: CText) -> Res<'h, Output> {
        let mut address = 0;
        // SAFETY: it reads a C string, and writes four bytes.
        if unsafe { inet_aton(ip_addr.0.as_ptr(), &mut address) } == 0 {
            return Err(vm.error(Builtin::OSError, "illegal IP address string passed to inet_aton"));
        }
        Ok(Output(address.to_ne_bytes().into()))
    }

    /// The text of an IPv4 address.
    fn inet_ntoa(vm: &mut Vm<'h>, packed_ip: &Obj<'h>) -> Res<'h, String> {
        match copy_of(vm, packed_ip)? {
            packed if packed.len() == 4 => Ok(format_ip(&packed)),
            _ => Err(vm.error(Builtin::OSError, "packed IP wrong length")),
        }
    }

    /// The bytes of an address of a family.
    fn inet_pton(vm: &mut Vm<'h>, af: i32, ip: CText) -> Res<'h, Output> {
        let text = ip.0.to_string_lossy();
        let packed = match af {
            libc::AF_INET => text.parse().map(|ip: Ipv4Addr| ip.octets().into()),
            libc::AF_INET6 => text.parse().map(|ip: Ipv6Addr| ip.octets().into()),
            _ => return Err(vm.os_error(&Errno::AFNOSUPPORT.into(), &[])),
        };
        packed.map(Output).map_err(|_| vm.error(Builtin::OSError, "illegal IP address string passed to inet_pton"))
    }

    /// The text of an address of a family.
    fn inet_ntop(vm: &mut Vm<'h>, af: i32, packed_ip: &Obj<'h>) -> Res<'h, String> {
        let packed = copy_of(vm, packed_ip)?;
        match (af, packed.len()) {
            (libc::AF_INET, 4) | (libc::AF_INET6, 16) => Ok(format_ip(&packed)),
            (libc::AF_INET | libc::AF_INET6, _) => Err(vm.value_error("invalid length of packed IP address string")),
            _ => Err(vm.value_error(format!("unknown address family {af}"))),
        }
    }
}
