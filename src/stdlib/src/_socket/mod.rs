//! `_socket`.

mod address;
mod ancillary;
mod names;
mod numbers;
mod socket;
mod stall;
mod transfer;

use std::cell::Cell;
use std::time::Instant;

use crate::support::Failure;
use crate::support::descriptor::Fd;
use crate::support::system::{Constants, OrRaise, SECOND, constants, nanoseconds};
use socket::{SOCKET, Socket};
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const HOST_ERROR: Failure = Failure { module: "_socket", name: "herror" };
const LOOKUP_ERROR: Failure = Failure { module: "_socket", name: "gaierror" };

const CONSTANTS: Constants = constants!(libc:
    AF_UNSPEC AF_UNIX AF_INET AF_INET6 AF_NETLINK AF_ROUTE AF_PACKET PF_PACKET
    SOCK_STREAM SOCK_DGRAM SOCK_RAW SOCK_SEQPACKET SOCK_RDM SOCK_CLOEXEC SOCK_NONBLOCK SOMAXCONN
    SHUT_RD SHUT_WR SHUT_RDWR SCM_RIGHTS SCM_CREDENTIALS SOL_SOCKET SOL_IP SOL_TCP SOL_UDP
    SO_ACCEPTCONN SO_BINDTODEVICE SO_BINDTOIFINDEX SO_BROADCAST SO_DEBUG SO_DOMAIN SO_DONTROUTE SO_ERROR
    SO_INCOMING_CPU SO_INCOMING_NAPI_ID SO_KEEPALIVE SO_LINGER SO_MARK SO_OOBINLINE SO_ORIGINAL_DST SO_PASSCRED
    SO_PASSSEC SO_PEERCRED SO_PEERSEC SO_PRIORITY SO_PROTOCOL SO_RCVBUF SO_RCVLOWAT SO_RCVTIMEO SO_REUSEADDR
    SO_REUSEPORT SO_SNDBUF SO_SNDLOWAT SO_SNDTIMEO SO_TYPE
    MSG_CMSG_CLOEXEC MSG_CONFIRM MSG_CTRUNC MSG_DONTROUTE MSG_DONTWAIT MSG_EOR MSG_ERRQUEUE MSG_FASTOPEN MSG_MORE
    MSG_NOSIGNAL MSG_OOB MSG_PEEK MSG_TRUNC MSG_WAITALL
    AI_ADDRCONFIG AI_ALL AI_CANONNAME AI_NUMERICHOST AI_NUMERICSERV AI_PASSIVE AI_V4MAPPED
    EAI_ADDRFAMILY = -9 EAI_AGAIN EAI_BADFLAGS EAI_FAIL EAI_FAMILY EAI_MEMORY EAI_NODATA EAI_NONAME EAI_OVERFLOW
    EAI_SERVICE EAI_SOCKTYPE EAI_SYSTEM
    NI_DGRAM NI_IDN NI_MAXHOST NI_MAXSERV = 32 NI_NAMEREQD NI_NOFQDN NI_NUMERICHOST NI_NUMERICSERV
    INADDR_ANY INADDR_BROADCAST INADDR_LOOPBACK INADDR_NONE INADDR_UNSPEC_GROUP = 0xe000_0000
    INADDR_ALLHOSTS_GROUP = 0xe000_0001 INADDR_MAX_LOCAL_GROUP = 0xe000_00ff
    IPPORT_RESERVED = 1024 IPPORT_USERRESERVED = 5000
    IPPROTO_AH IPPROTO_DSTOPTS IPPROTO_EGP IPPROTO_ESP IPPROTO_FRAGMENT IPPROTO_GRE IPPROTO_HOPOPTS IPPROTO_ICMP
    IPPROTO_ICMPV6 IPPROTO_IDP IPPROTO_IGMP IPPROTO_IP IPPROTO_IPIP IPPROTO_IPV6 IPPROTO_MPTCP IPPROTO_NONE IPPROTO_PIM
    IPPROTO_PUP IPPROTO_RAW IPPROTO_ROUTING IPPROTO_RSVP IPPROTO_SCTP IPPROTO_TCP IPPROTO_TP IPPROTO_UDP
    IPPROTO_UDPLITE UDPLITE_SEND_CSCOV = 10 UDPLITE_RECV_CSCOV = 11
    IP_ADD_MEMBERSHIP IP_ADD_SOURCE_MEMBERSHIP IP_BIND_ADDRESS_NO_PORT IP_BLOCK_SOURCE IP_DEFAULT_MULTICAST_LOOP
    IP_DEFAULT_MULTICAST_TTL IP_DROP_MEMBERSHIP IP_DROP_SOURCE_MEMBERSHIP IP_FREEBIND IP_HDRINCL
    IP_MAX_MEMBERSHIPS = 20 IP_MULTICAST_IF IP_MULTICAST_LOOP IP_MULTICAST_TTL IP_OPTIONS IP_PKTINFO IP_RECVERR
    IP_RECVOPTS IP_RECVORIGDSTADDR IP_RECVRETOPTS = 7 IP_RECVTOS IP_RECVTTL IP_RETOPTS IP_TOS IP_TRANSPARENT IP_TTL
    IP_UNBLOCK_SOURCE
    IPV6_CHECKSUM IPV6_DONTFRAG IPV6_DSTOPTS IPV6_HOPLIMIT IPV6_HOPOPTS IPV6_JOIN_GROUP = 20 IPV6_LEAVE_GROUP = 21
    IPV6_MULTICAST_HOPS IPV6_MULTICAST_IF IPV6_MULTICAST_LOOP IPV6_NEXTHOP IPV6_PATHMTU IPV6_PKTINFO IPV6_RECVDSTOPTS
    IPV6_RECVERR IPV6_RECVHOPLIMIT IPV6_RECVHOPOPTS IPV6_RECVPATHMTU IPV6_RECVPKTINFO IPV6_RECVRTHDR IPV6_RECVTCLASS
    IPV6_RTHDR IPV6_RTHDRDSTOPTS IPV6_RTHDR_TYPE_0 = 0 IPV6_TCLASS IPV6_UNICAST_HOPS IPV6_V6ONLY
    TCP_CC_INFO TCP_CONGESTION TCP_CORK TCP_DEFER_ACCEPT TCP_FASTOPEN TCP_FASTOPEN_CONNECT TCP_INFO TCP_INQ TCP_KEEPCNT
    TCP_KEEPIDLE TCP_KEEPINTVL TCP_LINGER2 TCP_MAXSEG TCP_MD5SIG TCP_NODELAY TCP_NOTSENT_LOWAT TCP_QUEUE_SEQ
    TCP_QUICKACK TCP_REPAIR TCP_REPAIR_OPTIONS TCP_REPAIR_QUEUE TCP_SYNCNT TCP_THIN_DUPACK TCP_THIN_LINEAR_TIMEOUTS
    TCP_TIMESTAMP TCP_USER_TIMEOUT TCP_WINDOW_CLAMP
    NETLINK_CRYPTO NETLINK_DNRTMSG NETLINK_FIREWALL NETLINK_IP6_FW NETLINK_NFLOG NETLINK_ROUTE NETLINK_USERSOCK
    NETLINK_XFRM PACKET_BROADCAST PACKET_FASTROUTE = 6 PACKET_HOST PACKET_LOOPBACK PACKET_MULTICAST PACKET_OTHERHOST
    PACKET_OUTGOING ETH_P_ALL ETHERTYPE_IP = 0x800 ETHERTYPE_ARP = 0x806 ETHERTYPE_IPV6 = 0x86dd ETHERTYPE_VLAN = 0x8100
);

pub static MODULE: NativeModule = NativeModule::new("_socket", initialize).state::<Shared>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.make_types(&[&SOCKET])?;
    CONSTANTS.add_to(vm, module)?;
    [HOST_ERROR, LOOKUP_ERROR].iter().try_for_each(|error| error.define(vm, module, Builtin::OSError, "socket"))?;
    let module = module.get(vm);
    module.add(vm, "error", vm.class(Builtin::OSError))?;
    module.add(vm, "timeout", vm.class(Builtin::TimeoutError))?;
    module.add(vm, "has_ipv6", true)?;
    ["socket", "SocketType"].into_iter().try_for_each(|name| module.add(vm, name, vm.class(&SOCKET)))?;
    [FUNCTIONS, ancillary::FUNCTIONS, names::FUNCTIONS, numbers::FUNCTIONS]
        .into_iter()
        .try_for_each(|defs| module.add_functions(vm, defs))
}

/// What the sockets of an interpreter share.
#[derive(Default)]
struct Shared {
    /// The timeout that new sockets get.
    timeout: Cell<Timeout>,
    /// When a [stalled](stall) wait last started a collection.
    last_collection: Cell<Option<Instant>>,
}

impl ModuleState for Shared {
    type Data<'h> = Self;
}

/// How many nanoseconds an operation may wait. With any timeout, the descriptor is non-blocking.
type Timeout = Option<i64>;

fn read_timeout<'h>(vm: &mut Vm<'h>, seconds: &Obj<'h>) -> Res<'h, Timeout> {
    match (!seconds.is_none()).then(|| nanoseconds(vm, seconds, SECOND)).transpose()? {
        Some(..0) => Err(vm.value_error("Timeout value out of range")),
        timeout => Ok(timeout),
    }
}

fn in_seconds(timeout: Timeout) -> Option<f64> {
    timeout.map(|nanoseconds| nanoseconds as f64 / SECOND as f64)
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// The timeout that new sockets get, in seconds; None if they block.
    fn getdefaulttimeout(vm: &Vm<'h>) -> Option<f64> {
        in_seconds(vm.state::<Shared>().timeout.get())
    }

    fn setdefaulttimeout(vm: &mut Vm<'h>, timeout: &Obj<'h>) -> Res<'h, ()> {
        read_timeout(vm, timeout).map(|timeout| vm.state::<Shared>().timeout.set(timeout))
    }

    /// Two sockets that are connected to each other.
    #[expect(unsafe_code, reason = "the system is to judge the numbers")]
    fn socketpair(vm: &mut Vm<'h>, family: Option<i32>, r#type: Option<i32>, proto: Option<i32>) -> Res<'h> {
        let kind = [family.unwrap_or(libc::AF_UNIX), r#type.unwrap_or(libc::SOCK_STREAM), proto.unwrap_or(0)];
        let mut pair = [0; 2];
        vm.system_call(&[], || {
            // SAFETY: there is room for the two descriptors.
            let made = unsafe { libc::socketpair(kind[0], kind[1] | libc::SOCK_CLOEXEC, kind[2], pair.as_mut_ptr()) };
            crate::support::system::check(made)
        })?;
        let [first, second] = pair.map(|fd| {
            let socket = Socket::blank(vm, vm.class(&SOCKET)).inspect_err(|_| _ = Fd(fd).close())?;
            Socket::adopt(vm, &socket, Fd(fd), kind).map(|()| socket)
        });
        (first, second).into_obj(vm)
    }

    /// Closes the descriptor of a socket.
    fn close(vm: &mut Vm<'h>, integer: Fd) -> Res<'h, ()> {
        socket::close(vm, integer).or_raise(vm)
    }

    /// A copy of the descriptor of a socket.
    fn dup(vm: &mut Vm<'h>, integer: Fd) -> Res<'h, i32> {
        Ok(integer.duplicate(vm)?.0)
    }
}
