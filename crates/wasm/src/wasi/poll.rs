//! Waiting for clocks and descriptors.

use std::collections::HashMap;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs;
use rustix::time::ClockId;

use super::abi::Rights;
use super::descriptor::Fd;
use super::error::{Errno, Result};
use super::memory::Span;
use super::{Guest, Wasi, clock};

/// Each takes memory of the host's.
const MOST_SUBSCRIPTIONS: u32 = 1 << 16;

const CLOCK: u8 = 0;
const READ: u8 = 1;
const WRITE: u8 = 2;

struct Subscription {
    userdata: u64,
    kind: u8,
    awaits: Awaited,
}

enum Awaited {
    /// Measured from the start of the call.
    Delay(Duration),
    /// An index into the polled descriptors.
    Descriptor(usize),
    /// A stream that leads nowhere, and is always ready.
    Nothing,
}

/// Each of the host's descriptors once, since Linux polls no more than the process may have open.
#[derive(Default)]
struct Watched<'a> {
    descriptors: Vec<(BorrowedFd<'a>, PollFlags)>,
    indices: HashMap<RawFd, usize>,
}

impl<'a> Watched<'a> {
    fn add(&mut self, host: BorrowedFd<'a>, direction: Rights) -> usize {
        let index = *self.indices.entry(host.as_raw_fd()).or_insert_with(|| {
            self.descriptors.push((host, PollFlags::empty()));
            self.descriptors.len() - 1
        });
        self.descriptors[index].1 |= readiness(direction);
        index
    }
}

/// Waits until at least one subscription is ready, and reports all that are.
pub fn poll_oneoff(guest: &mut Guest, subscriptions: u32, events: u32, count: u32) -> Result<u32> {
    if !(1..=MOST_SUBSCRIPTIONS).contains(&count) {
        return Err(Errno::INVAL.into());
    }
    let mut watched = Watched::default();
    let subscriptions: Vec<_> = (guest.memory.load(Span { address: subscriptions, count })?)
        .map(|record| subscribe(guest.wasi, record, &mut watched))
        .collect::<Result<_>>()?;
    let mut polled: Vec<_> = watched.descriptors.iter().map(|(host, events)| PollFd::new(host, *events)).collect();
    let delays = subscriptions.iter().filter_map(|subscription| match subscription.awaits {
        Awaited::Delay(delay) => Some(delay),
        Awaited::Descriptor(_) => None,
        Awaited::Nothing => Some(Duration::ZERO),
    });
    let (start, shortest) = (Instant::now(), delays.min());

    let mut ready = Vec::new();
    while ready.is_empty() {
        let timeout = shortest.map(|delay| Timespec::try_from(delay.saturating_sub(start.elapsed()))).transpose()?;
        match rustix::event::poll(&mut polled, timeout.as_ref()) {
            Err(Errno::INTR) => guest.interrupt.check()?,
            result => _ = result?,
        }
        let elapsed = start.elapsed();
        for &Subscription { userdata, kind, ref awaits } in &subscriptions {
            let (available, hung_up) = match *awaits {
                Awaited::Delay(delay) if delay <= elapsed => (0, false),
                Awaited::Descriptor(index) if is_ready(&polled[index], kind) => state(&polled[index], kind)?,
                Awaited::Nothing => (u64::from(kind == WRITE), kind == READ),
                _ => continue,
            };
            // An `event`, whose error number is always success.
            ready.push([userdata, u64::from(kind) << 16, available, hung_up.into()]);
        }
    }
    guest.memory.store(events, &ready)?;
    Ok(ready.len().try_into()?)
}

fn subscribe<'a>(wasi: &'a Wasi, record: [u64; 6], watched: &mut Watched<'a>) -> Result<Subscription> {
    // Narrow fields are followed by padding, which may hold anything.
    let [userdata, kind, subject, timeout, _precision, flags] = record;
    let kind = kind as u8;
    let mut watch = |direction| -> Result<Awaited> {
        let host = wasi.descriptors.get(subject as Fd)?.channel(direction)?;
        Ok(host.map_or(Awaited::Nothing, |host| Awaited::Descriptor(watched.add(host, direction))))
    };
    let awaits = match kind {
        CLOCK => Awaited::Delay(delay(wasi, clock::host_clock(subject as u32)?, timeout, flags as u16)?),
        READ => watch(Rights::FD_READ)?,
        WRITE => watch(Rights::FD_WRITE)?,
        _ => return Err(Errno::INVAL.into()),
    };
    Ok(Subscription { userdata, kind, awaits })
}

fn delay(wasi: &Wasi, clock: ClockId, timeout: u64, flags: u16) -> Result<Duration> {
    const RELATIVE: u16 = 0;
    const ABSOLUTE: u16 = 1;
    match (clock, flags) {
        (ClockId::Realtime | ClockId::Monotonic, RELATIVE) => Ok(timeout),
        (ClockId::Realtime | ClockId::Monotonic, ABSOLUTE) => Ok(timeout.saturating_sub(clock::now(wasi, clock))),
        // A guest that waits uses no processor time.
        _ => Err(Errno::INVAL.into()),
    }
    .map(Duration::from_nanos)
}

pub fn readiness(direction: Rights) -> PollFlags {
    if direction == Rights::FD_READ { PollFlags::IN } else { PollFlags::OUT }
}

/// Whether anything has happened but the event that only the other direction waits for.
fn is_ready(polled: &PollFd, kind: u8) -> bool {
    !(polled.revents() - if kind == READ { PollFlags::OUT } else { PollFlags::IN }).is_empty()
}

/// How many bytes a ready descriptor can move, and whether it has reached its end.
fn state(polled: &PollFd, kind: u8) -> Result<(u64, bool)> {
    let hung_up = polled.revents().intersects(PollFlags::HUP | PollFlags::ERR);
    if kind == WRITE {
        return Ok((u64::from(!hung_up), hung_up));
    }
    let stat = fs::fstat(polled)?;
    if fs::FileType::from_raw_mode(stat.st_mode).is_file() {
        let left = stat.st_size.cast_unsigned().saturating_sub(fs::tell(polled)?);
        return Ok((left, left == 0));
    }
    // Some devices cannot count.
    Ok((rustix::io::ioctl_fionread(polled).unwrap_or(1), hung_up))
}
