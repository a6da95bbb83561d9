//! Reading and writing: one system call each, straight between guest memory and the host's descriptor.

use std::os::fd::BorrowedFd;

use rustix::event::PollFd;
use rustix::io::{preadv, pwritev, readv, retry_on_intr, writev};

use super::Guest;
use super::abi::Rights;
use super::descriptor::{Descriptor, Fd};
use super::error::{Errno, Result};
use super::memory::Span;
use super::poll::readiness;

pub fn fd_read(guest: &mut Guest, fd: Fd, iovecs: Span) -> Result<u32> {
    let mut buffers = guest.memory.scatter(iovecs)?;
    transfer(guest.wasi.descriptors.get(fd)?, Rights::FD_READ, |host| readv(host, &mut buffers))
}

pub fn fd_write(guest: &mut Guest, fd: Fd, iovecs: Span) -> Result<u32> {
    let buffers = guest.memory.gather(iovecs)?;
    transfer(guest.wasi.descriptors.get(fd)?, Rights::FD_WRITE, |host| writev(host, &buffers))
}

pub fn fd_pread(guest: &mut Guest, fd: Fd, iovecs: Span, offset: u64) -> Result<u32> {
    let mut buffers = guest.memory.scatter(iovecs)?;
    transfer_at(guest.wasi.descriptors.get(fd)?, Rights::FD_READ, |host| preadv(host, &mut buffers, offset))
}

pub fn fd_pwrite(guest: &mut Guest, fd: Fd, iovecs: Span, offset: u64) -> Result<u32> {
    let buffers = guest.memory.gather(iovecs)?;
    transfer_at(guest.wasi.descriptors.get(fd)?, Rights::FD_WRITE, |host| pwritev(host, &buffers, offset))
}

fn transfer(
    descriptor: &Descriptor,
    direction: Rights,
    mut attempt: impl FnMut(BorrowedFd) -> rustix::io::Result<usize>,
) -> Result<u32> {
    let host = descriptor.channel(direction)?;
    loop {
        match retry_on_intr(|| attempt(host)) {
            // The guest was told that streams block, but whoever shares one may have made it non-blocking.
            Err(Errno::AGAIN) if matches!(descriptor, Descriptor::Stream(_)) => {
                retry_on_intr(|| rustix::event::poll(&mut [PollFd::new(&host, readiness(direction))], None))?;
            }
            result => return Ok(result?.try_into()?),
        }
    }
}

fn transfer_at(
    descriptor: &Descriptor,
    direction: Rights,
    mut attempt: impl FnMut(BorrowedFd) -> rustix::io::Result<usize>,
) -> Result<u32> {
    transfer(descriptor, direction, |host| match descriptor {
        Descriptor::Stream(_) => Err(Errno::SPIPE),
        _ => attempt(host),
    })
}
