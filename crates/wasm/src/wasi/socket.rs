//! The socket calls. No descriptor is ever a socket.

use super::Guest;
use super::abi::FdFlags;
use super::descriptor::Fd;
use super::error::{Errno, Result};
use super::memory::Span;

pub fn sock_accept(guest: &mut Guest, fd: Fd, _: FdFlags) -> Result<Fd> {
    refuse(guest, fd)
}

pub fn sock_recv(guest: &mut Guest, fd: Fd, _iovecs: Span, _flags: u32) -> Result<(u32, [u8; 2])> {
    refuse(guest, fd)
}

pub fn sock_send(guest: &mut Guest, fd: Fd, _iovecs: Span, _flags: u32) -> Result<u32> {
    refuse(guest, fd)
}

pub fn sock_shutdown(guest: &mut Guest, fd: Fd, _how: u32) -> Result<()> {
    refuse(guest, fd)
}

fn refuse<T>(guest: &Guest, fd: Fd) -> Result<T> {
    guest.wasi.descriptors.get(fd)?;
    Err(Errno::NOTSOCK.into())
}
