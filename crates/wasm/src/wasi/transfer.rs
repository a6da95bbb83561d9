//! Reading and writing, straight between guest memory and the host's descriptor. All but the longest transfers are
//! one system call.

use std::io::{IoSlice, IoSliceMut};
use std::mem;
use std::ops::Range;
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, Timespec};
use rustix::io::{self, preadv, pwritev, readv, writev};

use super::Guest;
use super::abi::Rights;
use super::descriptor::{Descriptor, Fd};
use super::error::{Errno, Failure, Result};
use super::memory::Span;
use super::poll::readiness;
use super::signals::without_signals;
use crate::layout::BYTES_AT_ONCE;

/// What Linux moves in one call at most, roughly. A guest may take the count for signed.
const MOST_BYTES: usize = i32::MAX as usize;
/// What a pipe that `poll` calls ready takes without waiting: Linux's `PIPE_BUF`.
const READY_BYTES: usize = 4096;

pub fn fd_read(guest: &mut Guest, fd: Fd, iovecs: Span) -> Result<u32> {
    transfer(guest, fd, Rights::FD_READ, iovecs, None)
}

pub fn fd_write(guest: &mut Guest, fd: Fd, iovecs: Span) -> Result<u32> {
    transfer(guest, fd, Rights::FD_WRITE, iovecs, None)
}

pub fn fd_pread(guest: &mut Guest, fd: Fd, iovecs: Span, position: u64) -> Result<u32> {
    transfer(guest, fd, Rights::FD_READ, iovecs, Some(position))
}

pub fn fd_pwrite(guest: &mut Guest, fd: Fd, iovecs: Span, position: u64) -> Result<u32> {
    transfer(guest, fd, Rights::FD_WRITE, iovecs, Some(position))
}

/// Moves the buffers in parts, as no signal breaks off a transfer with a plain file.
fn transfer(
    Guest { wasi, memory, interrupt }: &mut Guest,
    fd: Fd,
    direction: Rights,
    iovecs: Span,
    position: Option<u64>,
) -> Result<u32> {
    let (mut rest, mut done, is_write) = (memory.buffers(iovecs)?, 0, direction == Rights::FD_WRITE);
    let descriptor = wasi.descriptors.get(fd)?;
    let host = descriptor.channel(direction)?;
    let start = position.map(|position| descriptor.locate(position)).transpose()?.map(|(_, start)| start);
    let Some(host) = host else {
        return Ok(if is_write { rest.iter().map(Range::len).sum::<usize>().min(MOST_BYTES) as u32 } else { 0 });
    };
    // A stream waits or not as the guest chose, whichever way its sharers have set the host's descriptor.
    let (must_wait, must_not_wait) = match descriptor {
        Descriptor::Stream(stream) => (!stream.refuses_to_wait(), stream.refuses_to_wait()),
        _ => (false, false),
    };
    let poll = |timeout| rustix::event::poll(&mut [PollFd::new(&host, readiness(direction))], timeout);
    let no_time = Timespec::default();
    loop {
        let (part, size) = take_part(&mut rest, if is_write && must_not_wait { READY_BYTES } else { BYTES_AT_ONCE });
        let position = start.map(|start| start.saturating_add(done as u64));
        let moved = interrupt.retry(|| {
            if must_not_wait && size > 0 && poll(Some(&no_time))? == 0 {
                return Err(Errno::AGAIN.into());
            }
            loop {
                let result = if is_write {
                    without_signals(|| write(host, &memory.gather(&part), position), |&result| result == Ok(size))
                } else {
                    read(host, &mut memory.scatter(&part), position)
                };
                match result {
                    Err(Errno::AGAIN) if must_wait => _ = poll(None)?,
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

fn read(host: BorrowedFd, buffers: &mut [IoSliceMut], position: Option<u64>) -> io::Result<usize> {
    match position {
        Some(position) => preadv(host, buffers, position),
        None => readv(host, buffers),
    }
}

fn write(host: BorrowedFd, buffers: &[IoSlice], position: Option<u64>) -> io::Result<usize> {
    match position {
        Some(position) => pwritev(host, buffers, position),
        None => writev(host, buffers),
    }
}

/// Takes the first `most` bytes of some buffers, or all of them, and gives their number too.
fn take_part(buffers: &mut Vec<Range<usize>>, most: usize) -> (Vec<Range<usize>>, usize) {
    let (mut part, mut size) = (mem::take(buffers), 0);
    part.retain_mut(|buffer| {
        let cut = buffer.end.min(buffer.start + most - size);
        buffers.extend((cut < buffer.end).then_some(cut..buffer.end));
        buffer.end = cut;
        size += cut - buffer.start;
        cut > buffer.start
    });
    (part, size)
}
