//! The four clocks.

use rustix::time::{ClockId, clock_getres, clock_gettime};

use super::abi::timestamp;
use super::error::{Errno, Result};
use super::{Guest, Wasi};

pub fn clock_res_get(_: &mut Guest, id: u32) -> Result<u64> {
    let step = clock_getres(host_clock(id)?);
    Ok(timestamp(step.tv_sec, step.tv_nsec))
}

pub fn clock_time_get(guest: &mut Guest, id: u32, _precision: u64) -> Result<u64> {
    Ok(now(guest.wasi, host_clock(id)?))
}

pub fn host_clock(id: u32) -> Result<ClockId> {
    const CLOCKS: [ClockId; 4] =
        [ClockId::Realtime, ClockId::Monotonic, ClockId::ProcessCPUTime, ClockId::ThreadCPUTime];
    Ok(*CLOCKS.get(id as usize).ok_or(Errno::INVAL)?)
}

pub fn now(wasi: &Wasi, clock: ClockId) -> u64 {
    if clock == ClockId::Monotonic {
        // Go's runtime aborts if this clock reads zero.
        return (wasi.started.elapsed().as_nanos() as u64).max(1);
    }
    let time = clock_gettime(clock);
    timestamp(time.tv_sec, time.tv_nsec)
}
