//! The control messages of `sendmsg` and `recvmsg`. Each is a `cmsghdr` and then its data, padded to a word.

use crate::support::Output;
use crate::support::descriptor::{copy_of, grow};
use tenure_runtime::prelude::*;

const WORD: usize = size_of::<usize>();
const HEADER: usize = size_of::<libc::cmsghdr>();

/// The control buffer for an iterable of levels, types and data.
pub fn pack<'h>(vm: &mut Vm<'h>, messages: &Obj<'h>) -> Res<'h, Vec<u8>> {
    if !vm.is_iterable(messages) {
        return Err(vm.type_error("sendmsg() argument 2 must be an iterable"));
    }
    let mut control = Vec::new();
    for message in vm.collect(messages)? {
        let parts = if vm.is_iterable(&message) { vm.collect(&message)? } else { Vec::new() };
        let [level, kind, data] = &parts[..] else {
            return Err(vm.type_error("[sendmsg ancillary data items]() argument must be a sequence of length 3"));
        };
        let [level, kind] = [vm.to_i64(level)?, vm.to_i64(kind)?].map(i32::try_from);
        let (Ok(level), Ok(kind)) = (level, kind) else {
            return Err(vm.error(Builtin::OverflowError, "the level or type of a control message is out of range"));
        };
        let data = copy_of(vm, data)?;
        grow(vm, &mut control, HEADER + data.len() + WORD)?;
        control.extend((HEADER + data.len()).to_ne_bytes());
        control.extend([level, kind].into_iter().flat_map(i32::to_ne_bytes).chain(data));
        control.resize(control.len().next_multiple_of(WORD), 0);
    }
    Ok(control)
}

/// The level, type and data of each message that the system has written. The last may have been cut short.
pub fn unpack(mut control: &[u8]) -> Vec<(i32, i32, Output)> {
    let mut next = || {
        let (length, rest) = control.split_first_chunk()?;
        let (level, rest) = rest.split_first_chunk()?;
        let (kind, rest) = rest.split_first_chunk()?;
        let length = usize::from_ne_bytes(*length).checked_sub(HEADER)?.min(rest.len());
        control = rest.get(length.next_multiple_of(WORD)..).unwrap_or_default();
        Some((i32::from_ne_bytes(*level), i32::from_ne_bytes(*kind), Output(rest[..length].into())))
    };
    std::iter::from_fn(&mut next).collect()
}

fn size_for<'h>(vm: &Vm<'h>, length: i64, alignment: usize, name: &str) -> Res<'h, usize> {
    let size = usize::try_from(length).ok().map(|length| HEADER + length.next_multiple_of(alignment));
    // There must also be room for the padding that any length could need.
    size.filter(|_| HEADER + length as usize + if alignment > 1 { alignment } else { 0 } <= i32::MAX as usize)
        .ok_or_else(|| vm.error(Builtin::OverflowError, format!("{name}() argument out of range")))
}

struct Sizes;

#[natives(FUNCTIONS)]
impl<'h> Sizes {
    /// The size of a control message with so much data, less its padding.
    #[name = "CMSG_LEN"]
    fn length(vm: &Vm<'h>, length: i64) -> Res<'h, usize> {
        size_for(vm, length, 1, "CMSG_LEN")
    }

    /// The room that a control message with so much data needs.
    #[name = "CMSG_SPACE"]
    fn space(vm: &Vm<'h>, length: i64) -> Res<'h, usize> {
        size_for(vm, length, WORD, "CMSG_SPACE")
    }
}
