//! The offsets and names in backtraces.

use fastrand::Rng;
use sheerleg_wasm::{Error, Instance, Store, Val, demangle};
use wasmparser::{Parser, Payload};

use crate::{binary, call, instantiate};

const FUNCTIONS: usize = 4;
const ARGUMENTS: [i32; 8] = [0, 1, 2, 8, -1, 65_532, 1 << 20, i32::MIN];

/// Each gives an `i32`. `#` is another of them, `?` a later function and `!` marks what can trap or calls.
const EXPRESSIONS: &[&str] = &[
    "#, !i32.load",
    "#, !i32.load offset=4",
    "#, !i32.load8_s",
    "#, !i32.load16_u, i32.const 7, i32.eq",
    "#, !i64.load32_s, i64.const 33, i64.shr_u, i32.wrap_i64",
    "#, #, !i32.load, i32.add",
    "#, !i32.load, #, i32.xor",
    "#, !i32.load, #, !i32.load offset=8, i32.const 3, i32.mul, i32.add",
    "#, !f32.load, #, !f32.load offset=4, f32.mul, !i32.trunc_f32_s",
    "#, !v128.load, #, !v128.load32_splat, i32x4.add, i32x4.extract_lane 1",
    "#, v128.const i64x2 0 0, !v128.load16_lane 0, i32x4.extract_lane 0",
    "#, !v128.load8x8_u, i32x4.extract_lane 0",
    "#, #, !i32.div_s",
    "#, #, !i32.load, !i32.rem_u",
    "#, i64.extend_i32_s, #, i64.extend_i32_s, !i64.rem_s, i32.wrap_i64",
    "#, f32.reinterpret_i32, !i32.trunc_f32_u",
    "#, f64.convert_i32_s, !i64.trunc_f64_u, i32.wrap_i64",
    "#, #, !i32.store, #",
    "#, #, !i32.store8 offset=3, #",
    "local.get 0, #, !i32.store, local.get 0, local.get 1, !i32.store, #",
    "local.get 0, local.get 0, !i32.load, #, i32.add, !i32.store, #",
    "#, v128.const i64x2 0 0, !v128.store, #",
    "#, v128.const i64x2 0 0, !v128.store8_lane 0, #",
    "#, #, i32.const 12, !memory.copy, #",
    "#, #, i32.const 80, !memory.copy, #",
    "#, #, #, !memory.copy, #",
    "#, #, i32.const 40, !memory.fill, #",
    "#, #, #, !memory.fill, #",
    "#, i32.const 0, #, !memory.init 0, #",
    "#, !table.get $spare, ref.is_null",
    "#, ref.null func, !table.set $spare, #",
    "#, ref.null func, #, !table.fill $spare, #",
    "#, #, i32.const 1, !table.copy $spare $spare, #",
    "#, #, !call ?",
    "#, #, !call ?",
    "#, #, !call ?",
    "local.get 0, #, !call_indirect $leaves (param i32) (result i32)",
    "#, !i32.load, if, !unreachable, end, #",
    "#, i32.const 8, i32.eq, if, !unreachable, end, #",
    "#, if, local.get 0, i32.const 0, !i32.store, else, local.get 0, i32.const 1, !i32.store, end, #",
    "local.get 0, !i32.load, local.get 0, !i32.load16_u offset=1, i32.add, local.get 0, !i32.load offset=1, i32.add",
    "#, if, local.get 0, !i32.load offset=8, drop, else, local.get 0, !i32.load offset=4, drop, end, local.get 0, !i32.load",
    "block, #, br_if 0, local.get 1, !i64.load, drop, end, local.get 1, !i32.load",
    "i32.const 65532, !i32.load, #, if (result i32), i32.const 65533, !i32.load, else, #, end, i32.add",
    "local.get 1, i32.const 8, i32.shl, local.tee 1, !i32.load8_u, i32.const 8, i32.shl, local.get 1, !i32.load8_u offset=1, i32.or",
    "#, if (result i32), #, else, #, end",
];

fn expression(random: &mut Rng, function: usize, depth: u32, out: &mut Vec<String>) {
    let chosen = random.choice(EXPRESSIONS).unwrap();
    if depth == 0 || chosen.contains('?') && function + 1 == FUNCTIONS {
        return out.push(random.choice(["local.get 0", "local.get 1", "local.get 2", "i32.const 1"]).unwrap().into());
    }
    for part in chosen.split(", ") {
        match part {
            "#" => {
                let depth = random.u32(..depth);
                expression(random, function, depth, out);
            }
            _ => out.push(part.replace('?', &random.usize((function + 1).min(FUNCTIONS - 1)..FUNCTIONS).to_string())),
        }
    }
}

/// One instruction in each string. The last body is the only function that the table can call.
fn bodies(random: &mut Rng) -> Vec<Vec<String>> {
    let strings = |text: &str| text.split(", ").map(String::from).collect::<Vec<_>>();
    let body = |function| {
        let mut body = Vec::new();
        let depth = random.u32(1..4);
        expression(random, function, depth, &mut body);
        if random.bool() || function == 0 {
            body.insert(0, "loop".into());
            body.extend(strings(
                "local.set 1, local.get 2, i32.const 1, i32.add, local.tee 2, local.get 0, i32.const 3",
            ));
            body.extend(strings("i32.and, i32.lt_u, br_if 0, end, local.get 1"));
        }
        body
    };
    (0..FUNCTIONS).map(body).chain([strings("local.get 0, !i32.load")]).collect()
}

/// In the judge's copy each function keeps the number of its current instruction in a global, until it returns.
fn text(bodies: &[Vec<String>], is_judge: bool) -> String {
    let mut text = format!(
        r#"(memory 1) (data "abc") (data (i32.const 0) "\08\00\00\00\ff\ff\ff\7f") (table $spare 2 funcref)
           (table $leaves 3 3 funcref) (elem (table $leaves) (i32.const 1) func {FUNCTIONS} 0) (export "run" (func 0))"#
    );
    for (function, body) in bodies.iter().enumerate() {
        let params = if function == FUNCTIONS { "i32" } else { "i32 i32" };
        text += &format!("\n(global (export \"{function}\") (mut i32) (i32.const -1))");
        text += &format!("(func (param {params}) (result i32) (local i32)\n");
        let note = |number: i32| format!("i32.const {number} global.set {function}\n");
        for (number, instruction) in (0..).zip(body) {
            if is_judge && instruction.starts_with('!') {
                text += &note(number);
            }
            text = text + instruction.trim_start_matches('!') + "\n";
        }
        text = text + &if is_judge { note(-1) } else { String::new() } + ")";
    }
    text
}

/// The offset of each instruction of each function.
fn offsets(bytes: &[u8]) -> Vec<Vec<u32>> {
    let bodies = Parser::new(0).parse_all(bytes).filter_map(|payload| match payload.unwrap() {
        Payload::CodeSectionEntry(body) => Some(body.get_operators_reader().unwrap()),
        _ => None,
    });
    bodies.map(|body| body.into_iter_with_offsets().map(|operator| operator.unwrap().1 as u32).collect()).collect()
}

/// The function and instruction of each frame that the judge's copy left unfinished. Clears them for the next call.
fn take_frames(store: &mut Store, judge: Instance) -> Vec<(usize, usize)> {
    let frame = |function: usize| {
        let global = judge.global(store, &function.to_string()).unwrap();
        let Val::I32(number) = global.get(store).unwrap() else { unreachable!() };
        global.set(store, Val::I32(-1)).unwrap();
        Some((function, number.try_into().ok()?))
    };
    (0..=FUNCTIONS).rev().filter_map(frame).collect()
}

#[test]
fn each_frame_has_the_offset_of_the_instruction_that_a_traced_copy_stops_at() {
    let (mut traps, mut inlined) = (0, 0);
    for seed in sheerleg_testing::seeds(150) {
        let bodies = bodies(&mut Rng::with_seed(seed));
        let plain = text(&bodies, false);
        let ((mut store, instance), offsets) = (instantiate(&plain), offsets(&binary(&plain)));
        let (mut judges_store, judge) = instantiate(&text(&bodies, true));
        for args in ARGUMENTS.into_iter().flat_map(|x| ARGUMENTS.map(|y| (x, y))) {
            let outcome = call::<i32>(&mut store, instance, "run", args);
            let verdict = call::<i32>(&mut judges_store, judge, "run", args).map_err(|error| error.trap());
            assert_eq!(outcome.as_ref().copied().map_err(Error::trap), verdict, "seed {seed}, {args:?}\n{plain}");
            let Err(Error::Run(error)) = outcome else { continue };
            let frames = &error.backtrace().frames;
            let found: Vec<_> = frames.iter().map(|frame| (frame.function.index(), frame.positions.clone())).collect();
            let expected = take_frames(&mut judges_store, judge).into_iter();
            let expected: Vec<_> = expected.map(|(at, number)| (at, vec![offsets[at][number]])).collect();
            assert_eq!(found, expected, "seed {seed}, {args:?}, offsets {offsets:?}\n{plain}");
            traps += 1;
            inlined += usize::from(frames.windows(2).any(|pair| pair[0].offset == pair[1].offset));
        }
    }
    assert!(inlined > 0 && inlined < traps, "{inlined} of {traps}");
}

#[test]
fn a_displayed_backtrace_has_offsets_and_demangled_names() {
    let text = r#"(func $_ZN4core9panicking5panic17h0123456789abcdefE unreachable) (func $_ZN5Shape4areaEi call 0)
                  (func $_RNvCs1234_7mycrate3run (export "run") call 1)"#;
    let ((mut store, instance), offsets) = (instantiate(text), offsets(&binary(text)));
    let shown = format!("{:#}", call::<()>(&mut store, instance, "run", ()).unwrap_err());
    let frames: Vec<_> = shown.lines().skip(2).collect();
    assert_eq!(frames.len(), 3, "{shown}");
    for (depth, name) in ["core::panicking::panic", "Shape::area(int)", "mycrate::run"].into_iter().enumerate() {
        let (start, end) = (format!("   {depth}: {name} + "), format!(" at byte {:#x}", offsets[depth][0]));
        assert!(frames[depth].starts_with(&start) && frames[depth].ends_with(&end), "{shown}");
    }
}

#[test]
fn a_name_that_is_not_mangled_or_would_grow_huge_stays_as_it_is() {
    // Each parameter is a template of the one before it, twice.
    let doubling = |levels: u32| {
        let digit = |level| char::from_digit(level, 36).unwrap().to_ascii_uppercase();
        (0..levels).fold("_Z1f1aIiE".to_owned(), |name, level| format!("{name}S_IS{0}_S{0}_E", digit(level)))
    };
    assert_eq!(demangle(&doubling(1)), "f(a<int>, a<a<int>, a<int> >)");
    for name in ["i", "f", "_start", "_Z", "_ZN3foo", &doubling(36)] {
        assert_eq!(demangle(name), name);
    }
}
