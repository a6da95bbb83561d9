//! That the JIT does what it is there for, and settles.

use super::*;

fn figures(mode: &[&str], source: &str, output: &str) -> impl Fn(&str) -> u64 + use<> {
    let (outcome, figure) = run_with_stats(mode, file(source).path());
    assert_eq!(outcome, Outcome { output: output.into(), error: None });
    figure
}

#[test]
fn a_loop_is_replaced_while_it_runs() {
    let figure =
        figures(&[], "local s = 0 for i = 1, 300 do for j = 1, 300 do s = s + j end end print(s)", "13545000\n");
    assert!((1..5).contains(&figure("on-stack replacements")));
    assert!(figure("deoptimizations") < 5);
}

#[test]
fn a_new_type_in_an_inlined_call_deoptimizes_once() {
    let source = "function inner(x) return x + x end function outer(x) return inner(x[1]) + 1 end
        local s, t = 0, {1} for i = 1, 9000 do t[1] = i < 3000 and 1 or 0.5 s = s + outer(t) end print(s)";
    let figure = figures(&[], source, "20999.0\n");
    assert!(figure("inlined frames rebuilt") > 0);
    assert!(figure("deoptimizations") < 5);
}

#[test]
fn redefining_a_function_retires_the_frames_that_inlined_it() {
    // By the end `switch` runs compiled, under compiled callers, when it redefines `k`.
    let source = "function k() return 1 end function switch() function k() return 100 end end
        function down(n, last) if n == 0 then if last then switch() end return 0 end return down(n - 1, last) + k() end
        for i = 1, 300 do down(5, true) end function k() return 1 end
        local s = 0 for i = 1, 3000 do s = s + down(20, i == 3000) end print(s)";
    let figure = figures(&[], source, "61980\n");
    assert!(figure("invalidations") >= 2);
}

#[test]
fn endless_redefinition_compiles_ever_less_often() {
    let source = "local s = 0 for i = 1, 100000 do
        if i % 2 == 0 then function f() return 1 end else function f() return 2 end end s = s + f() end print(s)";
    assert!(figures(&[], source, "150000\n")("compilations") < 30);
}

/// Which sign that is depends on the processor.
#[test]
fn a_nan_keeps_its_sign_when_the_compiler_sees_its_operands() {
    let file = file(
        "for i = 1, 200 do local z, h = 0, 1e999 print(z / z, -(z / z), h - h, -(h * z) + 1, math.sqrt(z - 1), -(z / z) // 1) end",
    );
    let interpreted = run(MODES[0], file.path());
    MODES[1..].iter().for_each(|mode| assert_eq!(run(mode, file.path()), interpreted));
}

#[test]
fn stress_fails_each_guard_each_time() {
    // A trip meets the guards on an index and on an item's kind twice, and one at the back edge.
    let source = "local t, s = {{1}}, 0 for i = 1, 20000 do s = s + t[1][1 + i - i] end print(s)";
    let figure = figures(&["--stress"], source, "20000\n");
    let (forced, resumed) = (figure("forced guard failures"), figure("resumed in compiled code"));
    let interpreted_trips = 2 + forced - resumed;
    assert!(forced >= 5 * (20000 - interpreted_trips) && (100..8000).contains(&interpreted_trips));
}

#[test]
fn stress_moves_what_frames_refer_to_at_each_allocation() {
    let source =
        "function list(n) if n == 0 then return nil end local head = {n, 0} head[2] = list(n - 1) return head end
        local s = 0 for i = 1, 50 do s = s + list(20)[2][1] end print(s)";
    // With the ballast, the heap is too large to be moved whole each time.
    for ballast in ["", "local ballast = {} for i = 1, 9000 do ballast[i] = 0 end "] {
        let figure = figures(&["--stress"], &format!("{ballast}{source}"), "950\n");
        assert!(figure("collections") >= 50 * 20 && figure("tables moved") >= 50 * (0..20).sum::<u64>());
    }
}

#[test]
fn compiling_a_long_file_takes_linear_work() {
    let work = |loops: usize| {
        let step = "function f(x) return x + 1 end for i = 1, 110 do s = f(s) end\n";
        let steps: String = (0..loops).map(|index| step.replace("f(", &format!("f{index}("))).collect();
        figures(&[], &format!("local s = 0 {steps} print(s)"), &format!("{}\n", loops * 110))("instructions compiled")
    };
    assert!(work(120) < work(40) * 4);
}
