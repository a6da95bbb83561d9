//! Closures that generated code calls, and that call it in turn.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{hint, io};

use sheerleg::{Hosts, RunError, Signature, Trap, Type, Typed};

use crate::{Compiled, frames};

const CALLS_HOST: &str = "
    import host(i32) -> i32
    function guest(x: i32) -> i32 {
        y = call host(x)
        z = div_u 100, y
        return z
    }";

fn guest(hosts: &Hosts) -> Typed<i32, i32> {
    Compiled::with_hosts(CALLS_HOST, hosts).unwrap().typed("guest")
}

/// A guest whose host function is given the guest, to call again.
fn reentrant(host: impl Fn(&Typed<i32, i32>, i32) -> Result<i32, RunError> + Send + Sync + 'static) -> Typed<i32, i32> {
    let (mut hosts, slot) = (Hosts::new(), Arc::new(OnceLock::new()));
    let shared = slot.clone();
    hosts.add("host", move |x: i32| host(shared.get().unwrap(), x));
    slot.get_or_init(|| guest(&hosts)).clone()
}

struct CountsDrops(Arc<AtomicUsize>);

impl Drop for CountsDrops {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_host_error_stops_the_guest() {
    let mut hosts = Hosts::new();
    hosts.add("host", |x: i32| if x < 0 { Err(io::Error::other("negative")) } else { Ok(x + 1) });
    let guest = guest(&hosts);
    let error = guest.call(-1).unwrap_err();
    assert_eq!(error.host_error::<io::Error>().unwrap().to_string(), "negative");
    assert_eq!((error.trap(), frames(&error)), (None, vec!["host", "guest"]));
    assert_eq!(guest.call(3).unwrap(), 25);
}

#[test]
fn a_trap_leaves_through_every_host_frame() {
    let drops = Arc::new(AtomicUsize::new(0));
    let counter = drops.clone();
    let guest = reentrant(move |guest, x| {
        let _frame = CountsDrops(counter.clone());
        if x == 0 { Ok(0) } else { guest.call(x - 1) }
    });
    let error = guest.call(2).unwrap_err();
    assert_eq!(error.trap(), Some(Trap::DivisionByZero));
    assert_eq!(frames(&error), ["guest", "host", "guest", "host", "guest"]);
    assert_eq!(drops.load(Relaxed), 3);
}

#[test]
fn a_panic_is_carried_past_generated_frames() {
    let drops = Arc::new(AtomicUsize::new(0));
    let counter = drops.clone();
    let guest = reentrant(move |guest, x| {
        let _frame = CountsDrops(counter.clone());
        match x {
            0 => panic::panic_any(1234u16),
            50 => Ok(x),
            _ => guest.call(x - 1),
        }
    });
    let payload = panic::catch_unwind(AssertUnwindSafe(|| guest.call(3))).unwrap_err();
    assert_eq!((payload.downcast_ref::<u16>(), drops.load(Relaxed)), (Some(&1234), 4));
    assert_eq!(guest.call(50).unwrap(), 2);
}

#[test]
fn endless_recursion_through_the_host_is_a_trap() {
    let guest = reentrant(|guest, x| {
        hint::black_box(&mut [0u8; 40 << 10]);
        guest.call(x)
    });
    assert_eq!(guest.call(0).unwrap_err().trap(), Some(Trap::StackOverflow));
}

#[test]
fn a_closure_lives_as_long_as_a_handle() {
    let (mut hosts, drops) = (Hosts::new(), Arc::new(AtomicUsize::new(0)));
    let owned = CountsDrops(drops.clone());
    hosts.add("host", move |x: i32| x + hint::black_box(&owned).0.load(Relaxed) as i32);
    let guest = guest(&hosts);
    drop(hosts);
    assert_eq!(guest.call(4).unwrap(), 25);
    drop(guest);
    assert_eq!(drops.load(Relaxed), 1);
}

#[test]
fn a_missing_or_mistyped_import_is_named() {
    let mut hosts = Hosts::new();
    let message = |hosts: &Hosts| Compiled::with_hosts(CALLS_HOST, hosts).err().unwrap().to_string();
    assert!(message(&hosts).starts_with("missing import `host`"));
    hosts.add("host", |x: i64| x);
    assert_eq!(message(&hosts), "`host` is imported as (i32) -> (i32), but the host's is (i64) -> (i64)");
    hosts.add_dynamic("host", Signature::new(&[Type::I32], &[Type::I32]), |_| Ok(vec![]));
    assert_eq!(guest(&hosts).call(1).unwrap_err().to_string(), "`host` is (i32) -> (i32), but returned []");
}
