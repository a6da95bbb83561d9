//! Traps come back as values, on any thread.

use std::cell::RefCell;
use std::sync::mpsc;
use std::thread;

use sheerleg::{Backtrace, GuardedMemory, Hosts, STACK_SIZE, Trap, Typed};

use crate::{Compiled, DIVIDE, frames};

const RECURSE: &str = "function recurse(x: i32) -> i32 {\n y = call recurse(x)\n z = add y, x\n return z\n}\n";

const MEMORY: &str = "
    function peek(base: i64, at: i32) -> i32 {
        old = get_pinned memory_base
        set_pinned memory_base, base
        x: i32 = memory_load at
        set_pinned memory_base, old
        return x
    }
    function poke_far(base: i64, at: i32) {
        old = get_pinned memory_base
        set_pinned memory_base, base
        memory_store at, i64 1, offset 4294967295
        set_pinned memory_base, old
        return
    }\n";

#[test]
fn a_trap_has_its_reason_and_its_callers() {
    let compiled = Compiled::new(&format!(
        "{DIVIDE}
        function middle(x: i32, y: i32) -> i32 fast {{
            q = call divide(x, y)
            r = add q, y
            return r
        }}
        function outer(x: i32, y: i32) -> (i32, i32) {{
            trap_if x, user200
            q = call middle(-2147483648, y)
            return q, x
        }}"
    ));
    let outer = compiled.typed::<(i32, i32), (i32, i32)>("outer");
    for (args, trap, names) in [
        ((0, 0), Trap::DivisionByZero, &["divide", "middle", "outer"][..]),
        ((0, -1), Trap::IntegerOverflow, &["divide", "middle", "outer"]),
        ((1, 1), Trap::User(200), &["outer"]),
    ] {
        let error = outer.call(args).unwrap_err();
        assert_eq!((error.trap(), &frames(&error)[..]), (Some(trap), names));
        assert!(format!("{error:#}").starts_with(&format!("{trap}\nbacktrace:\n   0: {} + 0x", names[0])));
    }
    assert_eq!(outer.call((0, 2)).unwrap(), (-1073741822, 0));
}

#[test]
fn runaway_recursion_is_a_trap_even_on_a_tiny_thread() {
    let recurse = Compiled::new(RECURSE).typed::<i32, i32>("recurse");
    let tiny = thread::Builder::new().stack_size(32 << 10);
    let errors = tiny.spawn(move || [0, 1].map(|x| recurse.call(x).unwrap_err())).unwrap().join().unwrap();
    for error in errors {
        assert_eq!(error.trap(), Some(Trap::StackOverflow));
        assert_eq!(frames(&error), ["recurse"; Backtrace::MAX_FRAMES]);
        assert!(error.backtrace().truncated);
    }
}

/// Each frame reports where its slot lies, and none may lie beyond the guard's first page.
#[test]
fn no_frame_can_step_over_the_guard() {
    for bytes in [3_500, 4_080, 4_096, 5_000, 130_000, 262_144, 300_000, 380_000, 3_000_000, 200_000_000] {
        let text = format!(
            "function f() {{\n s = stack_slot {bytes}\n top: i64 = memory_load 0\n is_first = eq top, 0
             first = select is_first, s, top\n memory_store 0, first\n memory_store 8, s\n call f()\n return\n}}"
        );
        let (compiled, mut memory) = (Compiled::new(&text), GuardedMemory::with_size(65536).unwrap());
        let error = compiled.program.sandboxed::<(), ()>(compiled.id("f")).unwrap().call(&mut memory, ()).unwrap_err();
        assert_eq!((error.trap(), frames(&error)[0]), (Some(Trap::StackOverflow), "f"), "{bytes} bytes");
        let [first, last] = [0, 1].map(|word| usize::from_le_bytes(memory.bytes().as_chunks().0[word]));
        assert!(first == 0 && bytes > STACK_SIZE || first + bytes - last < STACK_SIZE + 4096, "{bytes} bytes");
    }
}

#[test]
fn a_thread_that_rust_did_not_start_takes_traps() {
    extern "C" fn body(function: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: the test passes a handle, and joins this thread before it drops that.
        let error = unsafe { &*function.cast::<Typed<i32, i32>>() }.call(0).unwrap_err();
        std::ptr::without_provenance_mut(usize::from(error.trap() == Some(Trap::StackOverflow)))
    }
    let mut recurse = Compiled::new(RECURSE).typed::<i32, i32>("recurse");
    let (mut thread, mut result) = (0, std::ptr::null_mut());
    // SAFETY: the pointers are valid until the thread is joined.
    unsafe {
        assert_eq!(libc::pthread_create(&mut thread, std::ptr::null(), body, (&raw mut recurse).cast()), 0);
        assert_eq!(libc::pthread_join(thread, &mut result), 0);
    }
    assert_eq!(result.addr(), 1);
}

#[test]
fn code_compiles_and_traps_while_its_thread_ends() {
    struct Last(mpsc::Sender<Option<Trap>>);
    impl Drop for Last {
        fn drop(&mut self) {
            self.0
                .send(Compiled::new(DIVIDE).typed::<(i32, i32), i32>("divide").call((1, 0)).unwrap_err().trap())
                .unwrap();
        }
    }
    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        // Destructors run in reverse, so the library's come first.
        LAST.set(Some(Last(sender)));
        assert_eq!(Compiled::new(DIVIDE).typed::<(i32, i32), i32>("divide").call((6, 3)).unwrap(), 2);
    });
    assert_eq!(receiver.recv().unwrap(), Some(Trap::DivisionByZero));
}

#[test]
fn threads_compile_trap_and_free_at_once() {
    let shared = Compiled::new(DIVIDE).typed::<(i32, i32), i32>("divide");
    thread::scope(|scope| {
        for thread in 0..6 {
            let shared = &shared;
            scope.spawn(move || {
                for round in 0..200 {
                    let name = format!("divide_{thread}_{round}");
                    let own = Compiled::new(&DIVIDE.replace("divide", &name)).typed::<(i32, i32), i32>(&name);
                    assert_eq!(frames(&own.call((round, 0)).unwrap_err()), [&name]);
                    assert_eq!(frames(&shared.call((round, 0)).unwrap_err()), ["divide"]);
                    assert_eq!(own.call((round * 3, 3)).unwrap(), round);
                }
            });
        }
    });
}

#[test]
fn a_guarded_memory_traps_past_its_size() {
    let (compiled, memory) = (Compiled::new(MEMORY), GuardedMemory::reserve().unwrap());
    // SAFETY: both get the base of a guarded memory, and restore the register.
    let (peek, poke_far) = unsafe {
        (compiled.unchecked::<(*mut u8, u32), i32>("peek"), compiled.unchecked::<(*mut u8, u32), ()>("poke_far"))
    };
    let peek = |at| peek.call((memory.base(), at)).map_err(|error| error.trap().unwrap());
    assert_eq!(peek(0), Err(Trap::MemoryOutOfBounds));
    memory.grow_to(65536).unwrap();
    // SAFETY: the byte was just made accessible.
    unsafe { memory.base().add(65532).write(7) };
    assert_eq!((peek(0), peek(65532), peek(65533)), (Ok(0), Ok(7), Err(Trap::MemoryOutOfBounds)));

    memory.grow_to(1 << 32).unwrap();
    memory.grow_to(0).unwrap();
    assert_eq!((memory.size(), peek(65532), peek(u32::MAX - 3)), (1 << 32, Ok(7), Ok(0)));
    assert_eq!(poke_far.call((memory.base(), u32::MAX)).unwrap_err().trap(), Some(Trap::MemoryOutOfBounds));
    assert!(memory.grow_to((1 << 32) + 4096).is_err() && memory.grow_to(1).is_err());
}

#[test]
fn a_caught_trap_leaves_the_outer_call_its_registers() {
    let values = 0..12;
    let compute: String = values.clone().map(|n| format!("v{n} = mul x, {}\n", 2 * n + 3)).collect();
    let sum: String = values.map(|n| format!("s{} = xor s{n}, v{n}\n", n + 1)).collect();
    let text = format!(
        "import host(i64) -> i64
        function f(x: i64) -> (i64, i64, i64) {{
            old_context = get_pinned context
            old_base = get_pinned memory_base
            set_pinned context, x
            set_pinned memory_base, x
            {compute}
            call host(v11)
            s0 = call host(x)
            {sum}
            context = get_pinned context
            base = get_pinned memory_base
            set_pinned context, old_context
            set_pinned memory_base, old_base
            return s12, context, base
        }}"
    );
    let mut failing = Hosts::new();
    failing.add("host", |_: i64| Err::<i64, _>(Trap::User(1)));
    // SAFETY: `f` never uses the pinned registers as addresses, and restores them.
    let handle = |hosts| unsafe { Compiled::with_hosts(&text, hosts).unwrap().unchecked::<i64, (i64, i64, i64)>("f") };
    let inner = handle(&failing);
    let mut catching = Hosts::new();
    catching.add("host", move |x: i64| i64::from(inner.call(x + 1000).unwrap_err().trap() != Some(Trap::User(1))));
    let expected = (0..12).fold(0, |sum, n| sum ^ (77 * (2 * n + 3)));
    assert_eq!(handle(&catching).call(77).unwrap(), (expected, 77, 77));
}
