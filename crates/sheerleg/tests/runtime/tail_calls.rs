//! Tail calls take no stack, whatever their arguments, and leave a stack that can be walked.

use sheerleg::{Datum, Interpreter, Module, Trap};

use crate::{Compiled, frames};

const TYPES: [&str; 4] = ["i64", "v128", "f64", "i32"];
/// With more trips than this, even the least frame for each would overflow the stack.
const TRIPS: i32 = 600_000;

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!(", {item}")).collect()
}

/// Functions with these numbers of arguments, each of which calls the next until `left` runs out, and then does
/// `last`. Each passes on its arguments in reverse, and makes up the rest. `main` starts them, and returns their last.
fn ring(counts: &[usize], last: &str) -> String {
    let constant = |index: usize| if index % 4 == 1 { format!("i64x2({index}, 7)") } else { index.to_string() };
    let results = "(i64, v128, f64, i32, i64, v128)";
    let mut text = String::new();
    for (place, &count) in counts.iter().enumerate() {
        let (next, passed) = ((place + 1) % counts.len(), counts[(place + 1) % counts.len()]);
        let params = list((0..count).map(|index| format!("p{index}: {}", TYPES[index % 4])));
        let mirrored = |index: usize| (count / 4).checked_sub(index / 4 + 1).map(|group| 4 * group + index % 4);
        let arg = |index| {
            mirrored(index).map_or(format!("{} {}", TYPES[index % 4], constant(index)), |from| format!("p{from}"))
        };
        let call = match place % 2 {
            0 => format!("tail_call f{next}"),
            _ => format!("address = function_address f{next}\n tail_call_indirect address"),
        };
        text += &format!(
            "function f{place}(left: i32{params}) -> {results} fast {{
                 branch left, more, done
             more:
                 less = sub left, 1
                 {call}(less{})
             done:
                 {last}
                 return {}
             }}\n",
            list((0..passed).map(arg)),
            &list((0..6).map(arg))[2..],
        );
    }
    let args = list((0..counts[0]).map(constant));
    text + &format!(
        "function middle(left: i32{}) -> {results} fast {{
             a, b, c, d, e, f = call f0(left{args})
             return a, b, c, d, e, f
         }}
         function main(left: i32) -> {results} {{
             a, b, c, d, e, f = call middle(left{})
             return a, b, c, d, e, f
         }}\n",
        list((0..11).map(|index| format!("unused{index}: i64"))),
        ", 0".repeat(11),
    )
}

fn run(compiled: &Compiled, trips: i32) -> Result<Vec<Datum>, sheerleg::RunError> {
    // SAFETY: the only indirect calls go to functions of their own signatures.
    unsafe { compiled.program.dynamic_unchecked(compiled.id("main")) }.unwrap().call(&[trips.into()])
}

fn interpret(module: &Module, trips: i32) -> Vec<Datum> {
    Interpreter::new(module).call(module.find("main").unwrap(), &[trips.into()]).unwrap()
}

const RINGS: [&[usize]; 5] = [&[0], &[4, 40], &[60, 8, 24, 0], &[20, 21, 22, 23], &[44]];

#[test]
fn arguments_and_results_arrive() {
    // The largest pops more than one `ret` can, and needs a probe for its arguments alone.
    for counts in RINGS.into_iter().chain([&[8, 6000, 12][..]]) {
        let compiled = Compiled::new(&ring(counts, ""));
        for trips in 0..9 {
            assert_eq!(run(&compiled, trips).unwrap(), interpret(&compiled.module, trips), "{counts:?}, {trips} trips");
        }
    }
}

#[test]
fn a_long_chain_takes_no_stack() {
    for counts in RINGS {
        let compiled = Compiled::new(&ring(counts, ""));
        // The arguments repeat after two turns of the ring.
        assert_eq!(run(&compiled, 2 * TRIPS + 1).unwrap(), interpret(&compiled.module, 25), "{counts:?}");
    }
}

#[test]
fn a_backtrace_skips_the_functions_that_were_replaced() {
    for counts in RINGS {
        let compiled = Compiled::new(&ring(counts, "trap_if 1, user1"));
        for trips in 0..5 {
            let (error, last) = (run(&compiled, trips).unwrap_err(), format!("f{}", trips as usize % counts.len()));
            assert_eq!(frames(&error), [&last, "middle", "main"], "{counts:?}");
        }
    }
}

/// Frames of different sizes make the overflow strike at the call, at the growth of the arguments and in between.
#[test]
fn an_overflow_anywhere_in_a_call_has_a_true_backtrace() {
    for padding in (0..256).step_by(16) {
        let (few, many) = (", 0".repeat(10), ", 0".repeat(30));
        let params = |count: usize| list((0..count).map(|index| format!("p{index}: i64")));
        let compiled = Compiled::new(&format!(
            "function grow(x: i32{}) fast {{\n tail_call deepen(x{many})\n}}
             function deepen(x: i32{}) fast {{\n call grow(x{few})\n return\n}}
             function main(x: i32) {{\n stack_slot {padding}\n call grow(x{few})\n return\n}}\n",
            params(10),
            params(30),
        ));
        let error = run(&compiled, 0).unwrap_err();
        assert_eq!(error.trap(), Some(Trap::StackOverflow));
        assert!(error.backtrace().truncated && frames(&error)[1..].iter().all(|&name| name == "deepen"), "{error:#}");
    }
}

#[test]
fn a_tail_call_passes_on_the_frame_token() {
    let compiled = Compiled::new(&format!(
        "function token({}) -> (i64, i64) fast {{\n own = frame_token\n return first, own\n}}
         function tail() -> (i64, i64) fast {{\n own = frame_token\n tail_call token(own{many})\n}}
         function plain() -> (i64, i64) fast {{\n own = frame_token\n a, b = call token(own{many})\n return a, b\n}}\n",
        format_args!("first: i64{}", list((0..12).map(|index| format!("p{index}: i64")))),
        many = ", 0".repeat(12),
    ));
    for (name, are_equal) in [("tail", true), ("plain", false)] {
        let compiled_tokens = compiled.program.dynamic(compiled.id(name)).unwrap().call(&[]).unwrap();
        for tokens in [compiled_tokens, Interpreter::new(&compiled.module).call(compiled.id(name), &[]).unwrap()] {
            assert_eq!(tokens[0] == tokens[1], are_equal, "{name}");
        }
    }
}

#[test]
fn only_fast_functions_with_the_same_results_may_make_one() {
    for (caller, callee) in [("", " fast"), (" fast", ""), (" fast", " -> i32 fast")] {
        let text = format!("sir 1\nimport g(){callee}\nfunction f(){caller} {{\n tail_call g()\n}}");
        let error = text.parse::<Module>().unwrap_err().to_string();
        assert!(error.contains("both must be `fast`, with the same results"), "{error}");
    }
}
