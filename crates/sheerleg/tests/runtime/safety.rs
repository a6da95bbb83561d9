//! Which handles are safe to obtain, and which calls are plain.

use sheerleg::{Error, GuardedMemory, Hosts, Trap};

use crate::{Compiled, DIVIDE};

#[test]
fn each_hazard_needs_an_unchecked_handle_through_any_caller() {
    for (line, op) in [
        ("x: i32 = load p\n trap_if x, user0", "load"),
        ("store p, p", "store"),
        ("call_indirect p()", "call_indirect"),
        ("x = get_pinned context\n y = wrap x\n trap_if y, user0", "get_pinned"),
        ("set_pinned memory_base, p", "set_pinned"),
        ("probe_stack 1000000", "probe_stack"),
    ] {
        let compiled = Compiled::new(&format!(
            "function outer(p: i64) {{\n call middle(p)\n return\n}}
             function middle(p: i64) {{\n memory_store 0, p\n call outer(p)\n call inner(p)\n return\n}}
             function inner(p: i64) {{\n {line}\n return\n}}
             function bystander(p: i64) -> i64 {{\n a = function_address inner\n return a\n}}"
        ));
        let error = compiled.program.typed::<i64, ()>(compiled.id("outer")).unwrap_err();
        assert_eq!(error.to_string(), format!("`outer` needs an unchecked handle, because `inner` uses `{op}`"));
        assert!(matches!(compiled.program.dynamic(compiled.id("inner")), Err(Error::Unsafe(_))));
        assert!(matches!(compiled.program.sandboxed::<i64, ()>(compiled.id("outer")), Err(Error::Unsafe(_))));
        let address = compiled.typed::<i64, *const u8>("bystander").call(0).unwrap();
        assert_eq!(Some(address), compiled.program.image().address(compiled.id("inner")));
    }
}

#[test]
fn a_host_address_needs_an_unchecked_handle() {
    extern "C" fn scale(x: i64, by: f64) -> f64 {
        x as f64 * by
    }
    let mut hosts = Hosts::new();
    hosts.add_address("scale", scale as *const u8);
    let text = "import scale(i64, f64) -> f64\n function f(x: i64) -> f64 {\n y = call scale(x, 1.5)\n return y\n}";
    let compiled = Compiled::with_hosts(text, &hosts).unwrap();
    let error = compiled.program.dynamic(compiled.id("f")).unwrap_err();
    assert_eq!(error.to_string(), "`f` needs an unchecked handle, because `scale` is a host address");
    // SAFETY: `scale` has the import's signature.
    let function = unsafe { compiled.unchecked::<i64, f64>("f") };
    assert!(function.is_plain());
    assert_eq!(function.call(4).unwrap(), 6.0);
}

#[test]
fn only_code_that_cannot_trap_is_plain() {
    let mut hosts = Hosts::new();
    hosts.add("closure", |x: i32| x);
    let caller = |name: &str, call: &str| format!("function {name}(x: i32) -> i32 {{\n y = {call}\n return y\n}}\n");
    let text = [
        "import closure(i32) -> i32\n",
        DIVIDE,
        &caller("leaf", "add x, 1"),
        &caller("calls_leaf", "call leaf(x)"),
        &caller("calls_divide", "call divide(1, x)"),
        &caller("calls_closure", "call closure(x)"),
        &caller("recursive", "call recursive(x)"),
        &caller("calls_recursive", "call recursive(x)"),
        "function large(x: i32) -> i32 {\n s = stack_slot 1000000\n y = wrap s\n return y\n}\n",
        &caller("calls_large", "call large(x)"),
    ];
    let compiled = Compiled::with_hosts(&text.concat(), &hosts).unwrap();
    let is_plain = |name| compiled.typed::<i32, i32>(name).is_plain();
    assert!(is_plain("leaf") && is_plain("calls_leaf"));
    for name in ["calls_divide", "calls_closure", "recursive", "calls_recursive", "large", "calls_large"] {
        assert!(!is_plain(name), "{name}");
    }
}

#[test]
fn a_long_chain_of_calls_is_not_plain() {
    let link =
        |n| format!("function link{n}(x: i32) -> i32 {{\n y = call link{}(x)\n z = add y, 1\n return z\n}}\n", n + 1);
    let compiled =
        Compiled::new(&((0..3000).map(link).collect::<String>() + "function link3000(x: i32) -> i32 {\n return x\n}"));
    let (first, near_end) = (compiled.typed::<i32, i32>("link0"), compiled.typed::<i32, i32>("link2998"));
    assert_eq!((first.is_plain(), near_end.is_plain()), (false, true));
    assert_eq!((first.call(0).unwrap(), near_end.call(0).unwrap()), (3000, 2));
}

#[test]
fn a_large_function_with_a_small_frame_is_plain() {
    let steps: String = (0..3000).map(|n| format!("t{n} = mul x{n}, x{n}\n x{} = xor t{n}, {n}\n", n + 1)).collect();
    let compiled = Compiled::new(&format!("function f(x0: i32) -> i32 {{\n{steps} return x3000\n}}"));
    let function = compiled.typed::<i32, i32>("f");
    assert!(function.is_plain());
    assert_eq!(function.call(3).unwrap(), (0..3000).fold(3i32, |x, n| x.wrapping_mul(x) ^ n));
}

const SWAP: &str = "function swap(at: i32, new: i64) -> i64 {
    old: i64 = memory_load at\n memory_store at, new\n return old\n}\n";

#[test]
fn a_sandboxed_call_reaches_its_memory_and_no_further() {
    let compiled = Compiled::new(SWAP);
    let error = compiled.program.dynamic(compiled.id("swap")).unwrap_err();
    assert_eq!(error.to_string(), "`swap` needs a sandboxed handle, because `swap` uses a memory");
    assert!(compiled.program.sandboxed::<u32, u64>(compiled.id("swap")).is_err());

    let swap = compiled.program.sandboxed::<(u32, u64), u64>(compiled.id("swap")).unwrap();
    let mut memory = GuardedMemory::with_size(4096).unwrap();
    memory.bytes_mut()[4088] = 7;
    for outside in [4089, 4096, u32::MAX] {
        assert_eq!(swap.call(&mut memory, (outside, 1)).unwrap_err().trap(), Some(Trap::MemoryOutOfBounds));
    }
    assert_eq!(swap.call(&mut memory, (4088, 0x0201)).unwrap(), 7);
    assert_eq!(memory.bytes()[4088..], [1, 2, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn a_sandboxed_call_keeps_its_memory_across_nested_ones() {
    let inner = Compiled::new(SWAP);
    let swap = inner.program.sandboxed::<(u32, u64), u64>(inner.id("swap")).unwrap();
    let mut hosts = Hosts::new();
    hosts.add("nest", move |at: u32| _ = swap.call(&mut GuardedMemory::with_size(4096).unwrap(), (at, 9)));
    let text = "import nest(i32)\n function f(at: i32) -> i32 {\n call nest(at)\n x: i32 = memory_load 0\n return x\n}";
    let outer = Compiled::with_hosts(text, &hosts).unwrap();
    let function = outer.program.sandboxed::<u32, u32>(outer.id("f")).unwrap();
    let mut memory = GuardedMemory::with_size(4096).unwrap();
    memory.bytes_mut()[0] = 5;
    assert_eq!([0, 4096].map(|at| function.call(&mut memory, at).unwrap()), [5, 5]);
}

#[test]
fn a_trap_in_another_programs_function_is_caught() {
    let (first, mut hosts) = (Compiled::new(DIVIDE), Hosts::new());
    hosts.add_address("divide", first.program.image().address(first.id("divide")).unwrap());
    let text = "import divide(i32, i32) -> i32\n function f(x: i32) -> i32 {\n y = call divide(100, x)\n return y\n}";
    // SAFETY: the import has that function's signature, and its program outlives the calls.
    let function = unsafe { Compiled::with_hosts(text, &hosts).unwrap().unchecked::<i32, i32>("f") };
    assert_eq!(function.call(5).unwrap(), 20);
    assert_eq!(function.call(0).unwrap_err().trap(), Some(Trap::DivisionByZero));
}
