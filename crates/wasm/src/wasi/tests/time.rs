//! Clocks and polling.

use std::io::{Write, pipe};
use std::time::{SystemTime, UNIX_EPOCH};

use super::*;

const REALTIME: u64 = 0;
const MONOTONIC: u64 = 1;
const ABSOLUTE: u64 = 1;
const ON_READ: u64 = 1;
const ON_WRITE: u64 = 2;
const HUNG_UP: u64 = 1;

fn now(mut guest: &mut Guest, clock: u64) -> u64 {
    check! { guest.clock_time_get(clock, 0, OUT); }
    guest.u64(OUT)
}

fn timer(userdata: u64, clock: u64, timeout: u64, flags: u64) -> [u64; 6] {
    [userdata, 0, clock, timeout, 0, flags]
}

fn watch(userdata: u64, kind: u64, fd: u64) -> [u64; 6] {
    let padding = 0xdead_beef << 32;
    [userdata, padding | kind, padding | fd, 0, 0, 0]
}

/// The events, or the error number.
fn poll(mut guest: &mut Guest, subscriptions: &[[u64; 6]]) -> Result<Vec<[u64; 4]>, u16> {
    let count = subscriptions.len() as u64;
    match attempt!(guest.poll_oneoff(guest.place_words(subscriptions.as_flattened()), BUFFER, count, OUT)).unwrap() {
        0 => Ok((0..guest.u32(OUT)).map(|index| guest.words(BUFFER + 32 * index)).collect()),
        errno => Err(errno),
    }
}

#[test]
fn real_time_is_nanoseconds_since_1970() {
    let mut guest = Guest::new();
    let host = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    assert!((now(&mut guest, REALTIME) / 1_000_000_000).abs_diff(host) < 3600);
}

#[test]
fn four_clocks_run() {
    let mut guest = Guest::new();
    for clock in 0..4 {
        check! { guest.clock_res_get(clock, OUT); }
        assert!((1..=10_000_000).contains(&guest.u64(OUT)));
        let start = now(&mut guest, clock);
        assert!(start > 0 && (0..10_000_000).any(|_| now(&mut guest, clock) > start));
    }
    check! {
        guest.clock_res_get(4, OUT) => INVAL;
        guest.clock_time_get(4, 0, OUT) => INVAL;
    }
}

#[test]
fn the_earliest_timer_fires_and_not_early() {
    let mut guest = Guest::new();
    for (clock, flags) in [(REALTIME, 0), (MONOTONIC, 0), (REALTIME, ABSOLUTE), (MONOTONIC, ABSOLUTE)] {
        let deadline = now(&mut guest, clock) + 3_000_000;
        let soon = timer(7, clock, if flags == ABSOLUTE { deadline } else { 3_000_000 }, flags);
        assert_eq!(poll(&mut guest, &[timer(6, clock, u64::MAX, flags), soon]), Ok(vec![[7, 0, 0, 0]]));
        assert!(now(&mut guest, clock) >= deadline);
    }
    let past = [timer(1, MONOTONIC, 0, 0), timer(2, REALTIME, 1, ABSOLUTE)];
    assert_eq!(poll(&mut guest, &past), Ok(vec![[1, 0, 0, 0], [2, 0, 0, 0]]));
}

#[test]
fn a_pipe_is_ready_when_it_has_data_or_no_writer() {
    let (stdin, mut input) = pipe().unwrap();
    let mut guest = Guest::with(Wasi::builder().stdin(stdin));
    let readable = watch(1, ON_READ, 0);
    assert_eq!(poll(&mut guest, &[readable, timer(2, MONOTONIC, 1000, 0)]), Ok(vec![[2, 0, 0, 0]]));
    input.write_all(b"abc").unwrap();
    assert_eq!(poll(&mut guest, &[readable]), Ok(vec![[1, ON_READ << 16, 3, 0]]));
    check! { guest.fd_read(0, [(BUFFER, 3)], OUT); }
    drop(input);
    assert_eq!(poll(&mut guest, &[readable]), Ok(vec![[1, ON_READ << 16, 0, HUNG_UP]]));
}

#[test]
fn a_file_is_always_ready() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, READ | WRITE, 0);
    for (position, left, flags) in [(4, 6, 0), (10, 0, HUNG_UP)] {
        check! { guest.fd_seek(fd, position, 0, OUT); }
        let events = poll(&mut guest, &[watch(1, ON_READ, fd), watch(2, ON_WRITE, fd)]);
        assert_eq!(events, Ok(vec![[1, ON_READ << 16, left, flags], [2, ON_WRITE << 16, 1, 0]]));
    }
}

#[test]
fn a_stream_that_leads_nowhere_is_always_ready() {
    let events = poll(&mut Guest::new(), &[watch(1, ON_READ, 0), watch(2, ON_WRITE, 1)]);
    assert_eq!(events, Ok(vec![[1, ON_READ << 16, 0, HUNG_UP], [2, ON_WRITE << 16, 1, 0]]));
}

#[test]
fn each_direction_of_a_descriptor_is_ready_by_itself() {
    let mut guest = Guest::new();
    rustix::fs::mkfifoat(rustix::fs::CWD, guest.host("pipe"), rustix::fs::Mode::RWXU).unwrap();
    let fd = guest.open("pipe", 0, READ | WRITE, 0);
    let events = poll(&mut guest, &[watch(1, ON_READ, fd), watch(2, ON_WRITE, fd), watch(3, ON_WRITE, fd)]);
    assert_eq!(events, Ok(vec![[2, ON_WRITE << 16, 1, 0], [3, ON_WRITE << 16, 1, 0]]));
}

#[test]
fn a_bad_subscription_fails_the_call() {
    let mut guest = Guest::new();
    assert_eq!(poll(&mut guest, &[]), Err(INVAL));
    for (subscription, errno) in [
        (timer(0, 2, 0, 0), INVAL),
        (timer(0, 4, 0, 0), INVAL),
        (timer(0, MONOTONIC, 0, 2), INVAL),
        (watch(0, 3, 0), INVAL),
        (watch(0, ON_READ, CLOSED), BADF),
        (watch(0, ON_READ, ROOT), BADF),
        (watch(0, ON_READ, 1), BADF),
        (watch(0, ON_WRITE, 0), BADF),
    ] {
        assert_eq!(poll(&mut guest, &[timer(0, MONOTONIC, 0, 0), subscription]), Err(errno), "{subscription:?}");
    }
}
