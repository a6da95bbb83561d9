//! The optimizer runs before either target writes. `sheerleg-opt` tests that loops stay reducible.

use crate::modules::code;

/// A loop that multiplies the two parameters on each trip.
fn repeating(also: &str) -> String {
    format!(
        "import host()
        function f(a: i32, b: i32) {{
            jump again(a)
        again(left: i32):
            {also}
            invariant = mul a, b
            varying = xor invariant, left
            memory_store 0, varying
            less = sub left, 1
            branch less, again(less), done
        done:
            return
        }}"
    )
}

#[track_caller]
fn precedes(text: &str, first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(|part| text.find(part).unwrap_or_else(|| panic!("no {part} in {text}")));
    first < second
}

#[test]
fn an_invariant_leaves_its_loop_unless_a_call_would_spill_it() {
    assert!(precedes(&code(&repeating("")), "i32.mul", "loop"));
    assert!(precedes(&code(&repeating("call host()")), "loop", "i32.mul"));
}

#[test]
#[cfg(feature = "wgsl")]
fn an_invariant_leaves_a_shaders_loop() {
    let module = crate::parse(&repeating(""));
    let shader = sheerleg_structured::wgsl::write(&module, module.find("f").unwrap(), &Default::default()).unwrap();
    assert!(precedes(&shader, " * p1", "loop {"));
}

#[test]
fn an_invariant_check_is_made_once() {
    let code = code(&repeating("trap_if b, user0"));
    assert!(code.matches("unreachable").count() == 1 && precedes(&code, "unreachable", "loop"), "{code}");
}

#[test]
fn a_value_joins_its_only_user() {
    let text = "function f(x: i32, c: i32) -> i32 {
        zeros = clz x
        branch c, wanted, unwanted
    wanted:
        return zeros
    unwanted:
        return c
    }";
    let code = code(text);
    assert!(!code.contains("local.set"), "{code}");
}

/// Two states that lead to each other, entered at `start`.
fn state_machine(start: &str) -> String {
    code(&format!(
        "function f(n: i32, any: i32) -> i32 {{
            jump next({start}, n)
        next(state: i32, left: i32):
            switch state, [even, odd], done
        even:
            less = sub left, 1
            branch less, next(1, less), stop
        stop:
            jump next(2, less)
        odd:
            half = shr_u left, 1
            jump next(0, half)
        done:
            return left
        }}"
    ))
}

#[test]
fn a_state_machine_loses_its_switch_but_gains_no_dispatcher() {
    let known = state_machine("0");
    assert!(!known.contains("br_table") && known.matches("loop").count() == 1, "{known}");
    // Threading every jump would give the loop two entries, and their dispatcher would test with `le_u`.
    let any = state_machine("any");
    assert!(any.matches("br_table").count() == 1 && !any.contains("le_u"), "{any}");
}
