//! Which stack code runs on, how much of it is left, and what becomes of its pages.

use std::cell::{Cell, OnceCell};
use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;

use sheerleg::{Compiler, HOST_RESERVE, Hosts, Program, STACK_SIZE, Trap, Typed};

use crate::{Compiled, in_own_process, parse};

/// `down(depth, flag)` recurses in frames with a slot of this size. At the bottom it sets the flag's word to 1, unless
/// that is null, and waits for it to become 2. It gives the address of its last slot.
fn descent(slot_bytes: usize) -> Typed<(u32, *const AtomicUsize), usize> {
    let text = format!(
        "function down(depth: i32, flag: i64) -> i64 {{
            slot = stack_slot {slot_bytes}\n branch depth, deeper, bottom
        deeper:\n less = sub depth, 1\n last = call down(less, flag)\n store slot, last\n return last
        bottom:\n waits = ne flag, 0\n branch waits, announce, done
        announce:\n atomic_store flag, i64 1\n jump wait
        wait:\n now: i64 = atomic_load flag\n is_over = eq now, 2\n branch is_over, done, wait
        done:\n return slot\n}}"
    );
    // SAFETY: it touches only its slots, and the atomic that it is given.
    unsafe { Compiled::new(&text).unchecked("down") }
}

fn deepest(down: &Typed<(u32, *const AtomicUsize), usize>) -> u32 {
    let (mut fits, mut fails) = (0, 1 << 20);
    while fails - fits > 1 {
        let middle = (fits + fails) / 2;
        *if down.call((middle, std::ptr::null())).is_ok() { &mut fits } else { &mut fails } = middle;
    }
    fits
}

fn own_stack() -> Range<usize> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the pointers are to locals.
    unsafe {
        let mut attributes = std::mem::zeroed();
        assert_eq!(libc::pthread_getattr_np(libc::pthread_self(), &mut attributes), 0);
        libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    start.addr()..start.addr() + size
}

/// How much of the thread's own stack is left, if the caller is on it.
#[inline(never)]
fn own_room() -> Option<usize> {
    let (here, own) = (std::ptr::from_ref(black_box(&Cell::new(0))).addr(), own_stack());
    own.contains(&here).then(|| here - own.start)
}

fn on_thread<R: Send>(stack_bytes: usize, body: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| thread::Builder::new().stack_size(stack_bytes).spawn_scoped(scope, body).unwrap().join())
        .unwrap()
}

#[test]
fn an_ordinary_signal_handler_has_room_at_any_depth() {
    static FLAG: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn hungry(_: libc::c_int) {
        black_box(&mut [0u8; 24 << 10]);
        FLAG.store(2, SeqCst);
    }
    let status = in_own_process(|| {
        // SAFETY: the handler only touches its frame and an atomic.
        let runner = unsafe {
            libc::signal(libc::SIGUSR1, hungry as *const () as usize);
            libc::pthread_self()
        };
        for slot_bytes in [8, 3_900, 5_000, 70_000] {
            let down = descent(slot_bytes);
            let depth = deepest(&down);
            FLAG.store(0, SeqCst);
            let sender = thread::spawn(move || {
                while FLAG.load(SeqCst) != 1 {
                    thread::yield_now();
                }
                // SAFETY: that thread waits for this one.
                unsafe { libc::pthread_kill(runner, libc::SIGUSR1) };
            });
            let [top, bottom] = [(0, std::ptr::null()), (depth, &raw const FLAG)].map(|args| down.call(args).unwrap());
            sender.join().unwrap();
            assert!(top - bottom + 2 * slot_bytes >= STACK_SIZE, "{depth} frames of {slot_bytes} bytes");
        }
    });
    assert!(status.success());
}

#[test]
fn overflow_is_a_trap_in_destructors_that_run_before_and_after_the_librarys() {
    struct Last(Typed<(u32, *const AtomicUsize), usize>, mpsc::Sender<Option<Trap>>);
    impl Last {
        fn overflow(&self) {
            self.1.send(self.0.call((u32::MAX, std::ptr::null())).unwrap_err().trap()).unwrap();
        }
    }
    impl Drop for Last {
        fn drop(&mut self) {
            self.overflow();
        }
    }
    thread_local! {
        static EARLY: OnceCell<Last> = const { OnceCell::new() };
        static LATE: OnceCell<Last> = const { OnceCell::new() };
    }
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        EARLY.with(|cell| cell.get_or_init(|| Last(descent(8), sender.clone())).overflow());
        LATE.with(|cell| cell.get_or_init(|| Last(descent(5_000), sender)).overflow());
    });
    assert_eq!(receiver.iter().collect::<Vec<_>>(), [Some(Trap::StackOverflow); 4]);
}

#[test]
fn a_deep_call_gives_its_pages_back() {
    let is_resident = |address: usize| {
        let (page, mut state) = (std::ptr::without_provenance_mut(address & !0xffff), [0; 16]);
        // SAFETY: there is a byte for each page.
        assert_eq!(unsafe { libc::mincore(page, 1 << 16, state.as_mut_ptr()) }, 0);
        state.iter().any(|page| page & 1 != 0)
    };
    for slot_bytes in [8, 200] {
        let down = descent(slot_bytes);
        let [top, bottom] = [0, deepest(&down) / 2].map(|depth| down.call((depth, std::ptr::null())).unwrap());
        assert!(is_resident(top) && !is_resident(bottom) && !is_resident(top - (1 << 20)), "{slot_bytes} bytes");
    }
    let down = descent(100_000);
    let top = down.call((0, std::ptr::null())).unwrap();
    down.call((u32::MAX, std::ptr::null())).unwrap_err();
    assert!((16..120).all(|step| !is_resident(top - (step << 16))));
}

type Rooms = Arc<Mutex<Vec<Option<usize>>>>;

/// A function that calls a closure, which calls the function again with one less. Each notes its [`own_room`].
fn ping_pong() -> (Typed<u32, u32>, Rooms) {
    let (mut hosts, slot, rooms) = (Hosts::new(), Arc::new(OnceLock::<Typed<u32, u32>>::new()), Rooms::default());
    let (own_slot, own_rooms) = (slot.clone(), rooms.clone());
    hosts.add("host", move |n: u32| {
        own_rooms.lock().unwrap().push(own_room());
        black_box(&mut [0u8; 4 << 10]);
        if n == 0 { Ok(0) } else { own_slot.get().unwrap().call(n - 1) }
    });
    let text = "import host(i32) -> i32\nfunction f(n: i32) -> i32 {\n x = call host(n)\n y = add x, n\n return y\n}";
    (slot.get_or_init(|| Compiled::with_hosts(text, &hosts).unwrap().typed("f")).clone(), rooms)
}

#[test]
fn a_host_function_runs_on_the_threads_own_stack_until_that_runs_low() {
    let (function, rooms) = ping_pong();
    on_thread(1 << 20, || {
        assert_eq!(function.call(u32::MAX).unwrap_err().trap(), Some(Trap::StackOverflow));
        assert_eq!(function.call(10).unwrap(), 55);
    });
    let least = rooms.lock().unwrap().iter().min().unwrap().unwrap();
    assert!(least.abs_diff(HOST_RESERVE as usize) < 16 << 10, "{least} bytes");
}

#[test]
fn a_small_thread_has_the_whole_depth_through_the_host() {
    for stack_bytes in [32 << 10, 256 << 10] {
        let (function, rooms) = ping_pong();
        assert_eq!(on_thread(stack_bytes, || function.call(500).unwrap()), 125_250);
        assert_eq!(rooms.lock().unwrap().last(), Some(&None));
    }
}

#[test]
fn a_deoptimization_handler_runs_on_the_threads_own_stack() {
    let (mut hosts, was_there) = (Hosts::new(), Arc::new(AtomicBool::new(false)));
    let noted = was_there.clone();
    hosts.on_deoptimize(move |_| {
        noted.store(own_room().is_some(), SeqCst);
        Ok(Vec::new())
    });
    let text = "function f(x: i32) {\n s = frame_state 0, 0, ()\n guard x, s, 1\n return\n}";
    Compiled::with_hosts(text, &hosts).unwrap().typed::<i32, ()>("f").call(0).unwrap();
    assert!(was_there.load(SeqCst));
}

#[test]
fn a_plain_call_needs_no_margin_and_any_other_has_one() {
    extern "C" fn host(_: usize) {}
    let mut hosts = Hosts::new();
    hosts.add_address("host", host as *const u8);
    let module = parse(
        "import host(i64)
         function plain(x: i64) {\n call host(x)\n call host(x)\n return\n}
         function large(x: i64) {\n s = stack_slot 40000\n call host(s)\n return\n}
         function traps(x: i64) {\n call host(x)\n y = wrap x\n trap_if y, user0\n return\n}",
    );
    let [usual, without] = [false, true].map(|omit| {
        let mut compiler = Compiler::default();
        compiler.omit_stack_margin = omit;
        Program::with_compiler(&module, &hosts, &mut compiler, &mut ()).unwrap()
    });
    let has_margin = ["plain", "large", "traps"].map(|name| {
        let length = |of: &Program| of.image().machine_code(module.find(name).unwrap()).unwrap().instructions.len();
        length(&usual) > length(&without)
    });
    assert_eq!(has_margin, [false, true, true]);
}
