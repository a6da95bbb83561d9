//! Host functions on the thread's own stack, and in coroutines.

use std::cell::{Cell, RefCell};
use std::hint::black_box;

use corosensei::{Coroutine, Yielder};
use sheerleg_wasm::{Instance, Linker, Store};

use crate::{call, module};

/// A guest with a byte in its memory. `read` calls the host so many times, and reads that byte after each.
fn guest(byte: u8, host: impl Fn() + Send + Sync + 'static) -> impl FnMut(u32) -> u32 {
    let module = module(&format!(
        r#"(import "host" "call" (func $host)) (memory 1) (data (i32.const 0) "\{byte:02x}")
           (func (export "read") (param $calls i32) (result i32) (local $sum i32)
             (loop (call $host)
               (local.set $sum (i32.add (local.get $sum) (i32.load8_u (i32.const 0))))
               (br_if 0 (local.tee $calls (i32.sub (local.get $calls) (i32.const 1)))))
             (local.get $sum))"#
    ));
    let (mut linker, mut store) = (Linker::new(), Store::new(()));
    linker.wrap("host", "call", move |_, ()| {
        host();
        Ok(())
    });
    let instance: Instance = linker.instantiate(&mut store, &module).unwrap();
    move |calls| call(&mut store, instance, "read", calls).unwrap()
}

#[inline(never)]
fn here() -> usize {
    std::ptr::from_ref(black_box(&Cell::new(0))).addr()
}

#[test]
fn a_host_function_runs_just_below_the_caller_of_the_guest() {
    let caller = here();
    let inner = move || assert!((caller - (64 << 10)..caller).contains(&here()));
    let outer = move || {
        inner();
        assert_eq!(guest(2, inner)(2), 4);
    };
    assert_eq!(guest(1, outer)(3), 3);
}

#[test]
fn a_guest_has_its_own_memory_after_its_host_has_run_others() {
    thread_local! {
        static YIELDER: Cell<*const Yielder<(), ()>> = const { Cell::new(std::ptr::null()) };
        static OTHER: RefCell<Option<Coroutine<(), (), u32>>> = const { RefCell::new(None) };
    }
    let resume = || OTHER.with_borrow_mut(|other| other.as_mut().unwrap().resume(()).as_return());
    OTHER.set(Some(Coroutine::new(|yielder, ()| {
        YIELDER.set(yielder);
        // SAFETY: only this coroutine calls the closure.
        guest(100, || unsafe { &*YIELDER.get() }.suspend(()))(7)
    })));
    assert_eq!(guest(1, move || assert_eq!(resume(), None))(3), 3);
    assert_eq!(guest(2, move || assert_eq!((resume(), guest(10, || ())(1)), (None, 10)))(2), 4);
    assert_eq!(guest(3, move || assert_eq!(resume(), None))(2), 6);
    assert_eq!(resume(), Some(700));
}

/// Wine keeps a thread's own data there.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_host_that_uses_the_gs_base_gets_it_back() {
    use std::arch::asm;
    let (mut read, own, found): (_, usize, usize);
    (read, own) = (guest(5, || ()), here() & !0xf_ffff);
    // SAFETY: making an instance has shown that the kernel allows this, and nothing else in the test uses the base.
    unsafe { asm!("wrgsbase {}", in(reg) own) };
    assert_eq!(read(2), 10);
    // SAFETY: as above.
    unsafe { asm!("rdgsbase {}", out(reg) found) };
    assert_eq!(found, own);
}
