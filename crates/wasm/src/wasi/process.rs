//! Arguments, environment, randomness and the end of the program.

use std::convert::Infallible;
use std::ffi::CString;

use super::Guest;
use super::error::{Errno, Failure, Result, Stop};
use super::memory::{Memory, Span};
use crate::layout::BYTES_AT_ONCE;

pub fn args_sizes_get(guest: &mut Guest) -> Result<(u32, u32)> {
    count_and_size(&guest.wasi.args)
}

pub fn args_get(guest: &mut Guest, pointers: u32, buffer: u32) -> Result<()> {
    store_strings(&mut guest.memory, &guest.wasi.args, pointers, buffer)
}

pub fn environ_sizes_get(guest: &mut Guest) -> Result<(u32, u32)> {
    count_and_size(&guest.wasi.environment)
}

pub fn environ_get(guest: &mut Guest, pointers: u32, buffer: u32) -> Result<()> {
    store_strings(&mut guest.memory, &guest.wasi.environment, pointers, buffer)
}

fn count_and_size(strings: &[CString]) -> Result<(u32, u32)> {
    let size: usize = strings.iter().map(|string| string.count_bytes() + 1).sum();
    Ok((strings.len().try_into()?, size.try_into()?))
}

fn store_strings(memory: &mut Memory, strings: &[CString], pointers: u32, buffer: u32) -> Result<()> {
    // With nothing to store, a guest may pass the dangling pointers of empty allocations.
    if strings.is_empty() {
        return Ok(());
    }
    let (mut addresses, mut bytes) = (Vec::new(), Vec::new());
    for string in strings {
        // An address can wrap only if the bytes do not fit, which faults first.
        addresses.push(buffer.wrapping_add(bytes.len() as u32));
        bytes.extend(string.as_bytes_with_nul());
    }
    memory.store::<u8>(buffer, &bytes)?;
    memory.store(pointers, &addresses)
}

pub fn random_get(guest: &mut Guest, buffer: Span) -> Result<()> {
    // Random bytes come many times more slowly than copies.
    guest.memory.bytes_mut(buffer)?.chunks_mut(BYTES_AT_ONCE / 16).try_for_each(|part| {
        guest.interrupt.check()?;
        Ok(getrandom::fill(part).map_err(|_| Errno::IO)?)
    })
}

pub fn sched_yield(_: &mut Guest) -> Result<()> {
    std::thread::yield_now();
    Ok(())
}

pub fn proc_exit(_: &mut Guest, status: u32) -> Result<Infallible> {
    Err(Failure::Stop(Stop::Exit(status)))
}

/// A guest has no handlers, and must not signal its host.
pub fn proc_raise(_: &mut Guest, _signal: u32) -> Result<()> {
    Err(Errno::NOTSUP.into())
}
