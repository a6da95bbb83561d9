//! Reading and writing, straight between guest memory and the host's descriptor. All but the longest transfers are
//! one system call.

use std::mem;
use std::ops::Range;
use std::os::fd::BorrowedFd;

use rustix::event::PollFd;
use rustix::io::{self, preadv, pwritev, readv, writev};

use super::Guest;
use super::abi::Rights;
use super::descriptor::{Descriptor, Fd};
use super::error::{Errno, Failure, Result};
use super::memory::{Memory, Span};
use super::poll::readiness;
use crate::layout::BYTES_AT_ONCE;

/// What Linux moves in one call at most, roughly. A guest may take the count for signed.
const MOST_BYTES: usize = i32::MAX as usize;

pub fn fd_read(guest: &mut Guest, fd: Fd, iovecs: Span) -> Result<u32> {
    transfer(guest, fd, Rights::FD_READ, iovecs, |host, memory, part, _| readv(host, &mut memory.scatter(part)))
}

pub fn fd_write(guest: &mut Guest, fd: Fd, iovecs: Span) -> Result<u32> {
    transfer(guest, fd, Rights::FD_WRITE, iovecs, |host, memory, part, _| writev(host, &memory.gather(part)))
}

pub fn fd_pread(guest: &mut Guest, fd: Fd, iovecs: Span, offset: u64) -> Result<u32> {
    let start = position(guest, fd, offset);
    transfer(guest, fd, Rights::FD_READ, iovecs, |host, memory, part, done| {
        preadv(host, &mut memory.scatter(part), start?.saturating_add(done))
    })
}

pub fn fd_pwrite(guest: &mut Guest, fd: Fd, iovecs: Span, offset: u64) -> Result<u32> {
    let start = position(guest, fd, offset);
    transfer(guest, fd, Rights::FD_WRITE, iovecs, |host, memory, part, done| {
        pwritev(host, &memory.gather(part), start?.saturating_add(done))
    })
}

/// A stream has no positions, even if it is a file.
fn position(guest: &Guest, fd: Fd, offset: u64) -> io::Result<u64> {
    if let Ok(Descriptor::Stream(_)) = guest.wasi.descriptors.get(fd) { Err(Errno::SPIPE) } else { Ok(offset) }
}

/// Moves the buffers in parts, as no signal breaks off a transfer with a plain file. `attempt` gets one part, and the
/// bytes that came before it.
fn transfer(
    Guest { wasi, memory, interrupt }: &mut Guest,
    fd: Fd,
    direction: Rights,
    iovecs: Span,
    attempt: impl Fn(BorrowedFd, &mut Memory, &[Range<usize>], u64) -> io::Result<usize>,
) -> Result<u32> {
    let (mut rest, mut done) = (memory.buffers(iovecs)?, 0);
    let descriptor = wasi.descriptors.get(fd)?;
    let host = descriptor.channel(direction)?;
    loop {
        let (part, size) = take_part(&mut rest);
        let moved = interrupt.retry(|| {
            loop {
                match attempt(host, memory, &part, done as u64) {
                    // The guest was told that streams block, but whoever shares one may have made it non-blocking.
                    Err(Errno::AGAIN) if matches!(descriptor, Descriptor::Stream(_)) => {
                        rustix::event::poll(&mut [PollFd::new(&host, readiness(direction))], None)?;
                    }
                    result => return Ok(result?),
                }
            }
        });
        let moved = match moved {
            // What was moved must be reported. The guest's next call meets the error.
            Err(Failure::Errno(_)) if done > 0 => 0,
            other => other?,
        };
        done += moved;
        if moved < size || rest.is_empty() || done + BYTES_AT_ONCE > MOST_BYTES {
            return Ok(done as u32);
        }
        interrupt.check()?;
    }
}

/// Takes the first [`BYTES_AT_ONCE`] bytes of some buffers, or all of them, and gives their number too.
fn take_part(buffers: &mut Vec<Range<usize>>) -> (Vec<Range<usize>>, usize) {
    let (mut part, mut size) = (mem::take(buffers), 0);
    part.retain_mut(|buffer| {
        let cut = buffer.end.min(buffer.start + BYTES_AT_ONCE - size);
        buffers.extend((cut < buffer.end).then_some(cut..buffer.end));
        buffer.end = cut;
        size += cut - buffer.start;
        cut > buffer.start
    });
    (part, size)
}
