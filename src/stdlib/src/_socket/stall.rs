//! Waiting for a socket whose other end may have been dropped.
//!
//! A tracing collector closes a dropped socket late, and a process that only waits never collects. So a long wait for
//! a peer in this same process starts collections, ever more rarely.

use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::net::sockopt;

use super::Shared;
use super::socket::{name_of, wait_for};
use crate::support::descriptor::Fd;
use crate::support::system::Deadline;
use tenure_runtime::prelude::*;

const FIRST_PAUSE: Duration = Duration::from_millis(100);

fn has_peer_here(fd: Fd) -> Option<bool> {
    let (own, peer) = (name_of(fd, libc::getsockname).ok()?, name_of(fd, libc::getpeername).ok()?);
    if own.family() == libc::AF_UNIX {
        return Some(sockopt::socket_peercred(fd.borrow().ok()?).ok()?.pid == rustix::process::getpid());
    }
    let open = std::fs::read_dir("/proc/self/fd").ok().filter(|_| own.packed_ip() == peer.packed_ip())?;
    let mut open = open.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok().map(Fd));
    Some(open.any(|other| name_of(other, libc::getsockname).is_ok_and(|name| name == peer)))
}

/// Whether the system, and not our timeout, is to end a wait.
fn has_own_timeout(fd: Fd) -> bool {
    fd.borrow().and_then(|fd| sockopt::socket_timeout(fd, sockopt::Timeout::Recv)) != Ok(None)
}

/// Waits for `fd` to be readable while a collection could make it so, and returns whether it is.
pub fn outwait_dropped_peer<'h>(vm: &mut Vm<'h>, fd: Fd, deadline: Deadline) -> Res<'h, bool> {
    let mut pause = FIRST_PAUSE;
    loop {
        if wait_for(vm, fd, PollFlags::IN, deadline.within(pause))? {
            return Ok(true);
        }
        if deadline.has_passed() || has_own_timeout(fd) || has_peer_here(fd) != Some(true) {
            return Ok(false);
        }
        // One collection serves all the threads that are waiting.
        if vm.state::<Shared>().last_collection.get().is_none_or(|last| last.elapsed() >= pause) {
            vm.finalize_dropped();
            vm.state::<Shared>().last_collection.set(Some(Instant::now()));
        }
        pause *= 2;
    }
}
