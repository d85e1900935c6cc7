//! Finds which user owns the client's end of a connection. Linux reports the owner of any local
//! socket through `sock_diag(7)`.

use std::net::{SocketAddr, TcpStream};

use nix::unistd::geteuid;

/// Whether the client's end of a connection is held by a process of our own user.
pub fn is_ours(client: SocketAddr, server: SocketAddr) -> bool {
    kernel::owner(client, server) == Some(geteuid().as_raw())
}

/// Whether a connection's owner can be determined on this system. It tests that by connecting to
/// `server`.
pub fn is_detectable(server: SocketAddr) -> bool {
    let Ok(connection) = TcpStream::connect(server) else {
        return false;
    };
    let client = connection.local_addr();
    client.is_ok_and(|client| is_ours(client, server))
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use std::net::SocketAddr;

    pub fn owner(_: SocketAddr, _: SocketAddr) -> Option<u32> {
        None
    }
}

/// Looks up a socket's owner over netlink. `/proc/net/tcp` has the same data, but reading it takes
/// longer than serving a page, and may skip a socket.
#[cfg(target_os = "linux")]
mod kernel {
    use std::net::{IpAddr, SocketAddr};
    use std::os::fd::AsRawFd;

    use nix::libc::{AF_INET, AF_INET6, IPPROTO_TCP, NLM_F_REQUEST};
    use nix::sys::socket::{
        AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType, recv, send, socket,
    };

    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const REQUEST_BYTES: u32 = 72;

    /// This constant and the next three are byte offsets in a reply, which is an `nlmsghdr`
    /// followed by an `inet_diag_msg`.
    const TYPE: usize = 4;
    const REMOTE_PORT: usize = 22;
    const UID: usize = 80;
    const INODE: usize = 84;

    pub fn owner(client: SocketAddr, server: SocketAddr) -> Option<u32> {
        let netlink = socket(
            AddressFamily::Netlink,
            SockType::Datagram,
            SockFlag::SOCK_CLOEXEC,
            SockProtocol::NetlinkSockDiag,
        );
        let netlink = netlink.ok()?;
        send(
            netlink.as_raw_fd(),
            &request(client, server),
            MsgFlags::empty(),
        )
        .ok()?;
        let mut reply = [0; 512];
        // The kernel has answered by the time that `send` returns, so `recv` need not block.
        let length = recv(netlink.as_raw_fd(), &mut reply, MsgFlags::MSG_DONTWAIT).ok()?;
        let reply = &reply[..length];

        let is_that_socket = field(reply, TYPE)? == SOCK_DIAG_BY_FAMILY.to_ne_bytes()
            && field(reply, REMOTE_PORT)? == server.port().to_be_bytes();
        // A socket that its process has closed has no inode, and would appear to belong to root.
        let is_open = field(reply, INODE)? != [0; 4];
        (is_that_socket && is_open).then_some(u32::from_ne_bytes(field(reply, UID)?))
    }

    fn field<const N: usize>(reply: &[u8], offset: usize) -> Option<[u8; N]> {
        reply.get(offset..)?.first_chunk().copied()
    }

    /// Builds the netlink request, an `nlmsghdr` and an `inet_diag_req_v2`, for the one socket with
    /// these two addresses.
    fn request(local: SocketAddr, remote: SocketAddr) -> Vec<u8> {
        let family = if local.is_ipv4() { AF_INET } else { AF_INET6 };
        let mut bytes = Vec::new();
        bytes.extend(REQUEST_BYTES.to_ne_bytes());
        bytes.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        bytes.extend((NLM_F_REQUEST as u16).to_ne_bytes());
        bytes.extend([0; 8]); // No sequence number, and no sender.
        bytes.extend([family as u8, IPPROTO_TCP as u8, 0, 0]);
        bytes.extend([0xff; 4]); // In any state.
        bytes.extend(local.port().to_be_bytes());
        bytes.extend(remote.port().to_be_bytes());
        bytes.extend(padded(local.ip()));
        bytes.extend(padded(remote.ip()));
        bytes.extend([0; 4]); // On any interface.
        bytes.extend([0xff; 8]); // With any cookie.
        bytes
    }

    fn padded(address: IpAddr) -> [u8; 16] {
        let mut bytes = [0; 16];
        match address {
            IpAddr::V4(short) => bytes[..4].copy_from_slice(&short.octets()),
            IpAddr::V6(long) => bytes = long.octets(),
        }
        bytes
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_connection_is_ours_only_while_we_hold_it() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let connection = TcpStream::connect(server).unwrap();
        let (_accepted, client) = listener.accept().unwrap();
        assert!(is_ours(client, server));
        // If no connection matches, the kernel returns the listening socket, which must not count.
        assert!(!is_ours(server, SocketAddr::new(server.ip(), 1)));
        drop(connection);
        // Another test's child process may hold a copy of the socket between fork and exec.
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(30);
        while is_ours(client, server) {
            assert!(std::time::Instant::now() < deadline);
        }
    }
}
