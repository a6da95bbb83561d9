//! Shaders as text: naga accepts them, and what WGSL cannot express is named.

use sheerleg_structured::wgsl::{self, Options};
use sheerleg_testing::{for_each_seed, random_kernel};

use crate::parse;

fn write(functions: &str, options: &Options) -> Result<String, String> {
    let module = parse(functions);
    wgsl::write(&module, module.iter().next().unwrap().0, options).map_err(|error| error.to_string())
}

#[test]
fn any_graph_is_valid_and_within_the_limit_on_braces() {
    for_each_seed(40, |seed| {
        let (module, kernel) = random_kernel(seed, [3, 10, 30, 300][seed as usize % 4]);
        let shader = wgsl::write(&module, kernel, &Options::default()).unwrap();
        assert!(shader.lines().all(|line| line.len() - line.trim_start().len() < 4 * 127));
    });
}

/// A test's thread has the default stack, and naga's frames are at their largest in a debug build.
#[test]
fn no_nest_overflows_a_threads_stack() {
    for depth in [32, 33, 45, 62] {
        let down = (0..depth)
            .map(|n| format!("c{n} = gt_u x, {n}\n branch c{n}, in{n}, out{n}\nin{n}:\n memory_store 0, c{n}\n"));
        let up = (0..depth).rev().map(|n| format!("jump out{n}\nout{n}:\n memory_store {}, x\n", 4 * n));
        let text = format!("function k(x: i32) {{\n{}return\n}}", down.chain(up).collect::<String>());
        assert_eq!(write(&text, &Options::default()).unwrap().contains("loop {"), depth > 32);
    }
}

#[test]
fn only_partial_words_need_atomics() {
    let is_atomic = |store: &str| {
        let text = format!("function k(x: i32) {{\n a = mul x, 12\n memory_store {store}\n return\n}}");
        write(&text, &Options::default()).unwrap().contains("array<atomic<u32>>")
    };
    assert_eq!(["a, x, offset 8", "a, x, offset 2", "a, x, u8", "x, x"].map(is_atomic), [false, true, true, true]);
}

/// Peeling the loop makes the address a phi of its two copies.
#[test]
fn a_store_may_lose_its_known_alignment_to_the_optimizer() {
    let text = "function k(x: i32, y: i32) {
        jump again(x)
    again(left: i32):
        trap_if y, user0
        address = shl left, 2
        next: i32 = memory_load address
        branch next, again(next), done
    done:
        memory_store address, x
        return
    }";
    assert!(write(text, &Options::default()).unwrap().contains("array<atomic<u32>>"));
}

#[test]
fn any_name_stays_a_name() {
    let shader = write(
        "function \"main() {} é\"() {\n call loop()\n return\n}\nfunction loop() {\n return\n}",
        &Options::default(),
    );
    assert_eq!(shader.unwrap().matches("fn main(").count(), 1);
}

#[test]
fn refusals_name_the_operation_the_target_and_the_function() {
    for (line, what) in [
        ("w: i64 = memory_load x\n memory_store 0, w", "`memory_load` on i64"),
        ("w: f64 = convert_s x\n memory_store 0, w", "`convert_s` on f64"),
        ("v = splat.i32x4 x\n memory_store 0, v", "`splat.i32x4` on v128"),
        ("p = stack_slot 4\n store p, x", "`store` on i64"),
        ("s = frame_state 0, 0, (x, i64 1)\n guard x, s, 1", "`guard`"),
        ("call k(x)", "recursion (a `call` of `k`)"),
        ("call host()", "a `call` of the import `host`"),
        ("intrinsic 1() reads", "`intrinsic`"),
        ("f: f32 = bitcast x\n y = fma f, f, f\n memory_store 0, y", "`fma`"),
        ("fence", "`fence`"),
    ] {
        let text = format!("function k(x: i32) {{\n {line}\n return\n}}\nimport host()");
        assert_eq!(write(&text, &Options::default()), Err(format!("WGSL cannot express {what}, in `k`")));
    }
    let mutual = "function k() {\n call a()\n return\n}\nfunction a() {\n call k()\n return\n}";
    assert_eq!(
        write(mutual, &Options::default()).unwrap_err(),
        "WGSL cannot express recursion (a `call` of `k`), in `a`"
    );
    let returns = write("function k(x: i32) -> i32 {\n return x\n}", &Options::default()).unwrap_err();
    assert!(returns.contains("a kernel (i32) -> (i32)"), "{returns}");
}

#[test]
fn variables_and_results_past_the_limits_are_refused() {
    let live_at_once = |count: usize| {
        let loads = (0..count).map(|index| format!("w{index}: i32 = memory_load 0, offset {}\n", 4 * index));
        let stores = (0..count).map(|index| format!("memory_store 0, w{index}, offset {}\n", 4 * (count - index)));
        let (loads, stores) = (loads.collect::<String>(), stores.collect::<String>());
        let middle = "branch x, clear, copy\nclear:\n memory_store x, x\n jump copy\ncopy:";
        write(&format!("function k(x: i32) {{\n{loads}{middle}\n{stores}return\n}}"), &Options::default())
    };
    assert_eq!(live_at_once(2045).unwrap().matches("var x").count(), 2045);
    assert!(live_at_once(2046).unwrap_err().contains("more than 2045 values that pass between blocks at once"));

    let (types, values) = (["i32"; 1024].join(", "), ["x"; 1024].join(", "));
    let text = format!("function k(x: i32) -> ({types}) {{\n return {values}\n}}");
    assert!(write(&text, &Options::default()).unwrap_err().contains("more than 1023 results"));
}

#[test]
fn bad_options_are_refused() {
    let refusal = |options| write("function k() {\n return\n}", &options).unwrap_err();
    for buffer_starts in [vec![], vec![4], vec![0, 6], vec![0, 8, 8]] {
        assert!(refusal(Options { buffer_starts, ..Options::default() }).contains("buffers that start at"));
    }
    assert!(refusal(Options { workgroup_size: [0, 1, 1], ..Options::default() }).contains("Workgroup size"));
}

#[test]
fn a_copy_or_fill_of_a_constant_size_moves_words() {
    let text =
        "function k(x: i32) {\n a = mul x, 64\n b = add a, 32\n memory_copy a, b, 24\n memory_fill b, x, 8\n return\n}";
    assert!(!write(text, &Options::default()).unwrap().contains("array<atomic"));
    assert!(write(&text.replace("24", "x"), &Options::default()).is_err());
}
