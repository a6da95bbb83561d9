//! Small functions that the optimizer takes apart: counted loops over memory, which call small callees.

use fastrand::Rng;

/// The module of a seed. Its callees come first, and each of its kernels is exported.
pub fn counted_module(seed: u64) -> Vec<u8> {
    let rng = &mut Rng::with_seed(seed);
    let data: String = (0..400).map(|_| format!("\\{:02x}", rng.u8(..))).collect();
    let mut text = format!(r#"(module (memory (export "m") 1) (data (i32.const 0) "{data}")"#);
    text += r#"(global $g (export "g") (mut i32) (i32.const 1)) (type $leaf (func (param i32 i32) (result i32)))"#;
    let callees = rng.usize(1..6);
    text += &format!("(table {callees} funcref)");
    (0..callees).for_each(|index| text += &callee(rng, index));
    (0..4).for_each(|index| text += &kernel(rng, index, callees));
    wat::parse_str(text + ")").unwrap()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// It may trap, touch memory, and call the earlier ones or itself.
fn callee(rng: &mut Rng, index: usize) -> String {
    let mut body = String::from("local.get 0");
    for _ in 0..rng.usize(1..4) {
        body += &match rng.u8(..9) {
            0..3 if index > 0 => format!(" local.get 1 {}", call(rng, index)),
            0 | 3 => " local.get 1 i32.const 31 i32.and i32.div_u".into(),
            4 => format!(" local.get 1 i32.const {} i32.and i32.load i32.add", pick(rng, &[255, 0x1_00ff])),
            5 => " local.get 1 i32.const 127 i32.and local.get 0 i32.store8".into(),
            6 => " local.get 1 i32.const 63 i32.and i32.const 9 i32.eq if unreachable end".into(),
            7 => format!(
                " local.get 1 i32.const 3 i32.and if (param i32) (result i32)
                  local.get 1 i32.const 3 i32.and i32.const 1 i32.sub call {index} i32.const 3 i32.mul end"
            ),
            _ => " global.get $g i32.add local.tee 0 global.set $g local.get 0 local.get 1 i32.lt_s".into(),
        };
    }
    format!("(func $callee{index} (type $leaf) {body}) (elem (i32.const {index}) func {index})")
}

fn call(rng: &mut Rng, callees: usize) -> String {
    let chosen = rng.usize(..callees);
    match rng.u8(..6) {
        0 => format!("i32.const {chosen} call_indirect (type $leaf)"),
        1 => format!("global.get $g local.get 1 i32.add i32.const {callees} i32.rem_u call_indirect (type $leaf)"),
        _ => format!("call {chosen}"),
    }
}

/// One loop, whose counter starts or ends near where it would wrap around.
fn kernel(rng: &mut Rng, index: usize, callees: usize) -> String {
    let (ty, stride) = (pick(rng, &["i32", "i32", "i64"]), pick(rng, &[1, 1, 1, -1, -1, 2, 4, -3, 8i64]));
    let least = if ty == "i32" { i32::MIN.into() } else { i64::MIN };
    let start = pick(rng, &[0, 0, least]).wrapping_sub(stride * pick(rng, &[0, 0, 8, 17, 32]));
    let constant = |number: i64| format!("{ty}.const {}", if ty == "i32" { i64::from(number as i32) } else { number });
    let (narrow, widen) = if ty == "i32" { ("", "") } else { ("i32.wrap_i64", "i64.extend_i32_u") };
    let mut first = constant(start);
    if rng.bool() {
        first += &format!(" local.get $b i32.const 1 i32.and {widen} {ty}.add");
    }
    let test = |rng: &mut Rng| {
        let tests =
            if stride > 0 { ["lt_s", "lt_u", "le_s", "le_u", "ne"] } else { ["gt_s", "gt_u", "ge_s", "ge_u", "ne"] };
        format!("{ty}.{}", pick(rng, &tests))
    };
    let distance = format!("local.get $i local.get $start {ty}.sub {narrow}");

    let mut body = String::new();
    for _ in 0..rng.usize(1..4) {
        let base = pick(rng, &[260, 260, 260, 8, 65_500]);
        let element = format!("{distance} i32.const {} i32.shl i32.const {base} i32.add", rng.u8(..3));
        let (load, store) =
            pick(rng, &[("load", "store"), ("load8_u", "store8"), ("load8_s", "store8"), ("load16_s", "store16")]);
        let combine = format!("local.get $sum i32.{} local.set $sum", pick(rng, &["add", "xor", "sub"]));
        body += &match rng.u8(..12) {
            0 | 1 => format!(" {element} i32.{load} {combine}"),
            2 => format!(" {element} local.get $sum local.get $i {narrow} i32.add i32.{store}"),
            3 => format!(" local.get $cell i32.{load} {combine}"),
            4 => format!(" local.get $cell local.get $cell i32.{load} i32.const 3 i32.add i32.{store}"),
            5 => format!(
                " local.get $i {narrow} i64.extend_i32_{} i64.const 29 i64.shr_s i32.wrap_i64 {combine}",
                pick(rng, &["s", "u"])
            ),
            6 => {
                let bound = constant(start.wrapping_add(stride * rng.i64(0..50)));
                format!(" local.get $i {bound} {} i32.eqz if unreachable end", test(rng))
            }
            7 => format!(" local.get $b i32.const 2 i32.and if {element} i32.{load} {combine} end"),
            8 => format!(
                " {element} i32.load8_u i32.const 99 i32.lt_u
                  if (result i32) local.get $sum i32.const 3 i32.mul else {distance} end {combine}"
            ),
            9 => " global.get $g local.get $sum i32.add global.set $g".into(),
            _ => format!(" local.get $sum {distance} local.get $b i32.add {} {combine}", call(rng, callees)),
        };
    }
    let step = format!("local.get $i {} {ty}.add local.set $i", constant(stride));
    let exit_test = test(rng);
    let stays = format!("local.get $i local.get $end {exit_test}");
    let trips = match rng.bool() {
        true => format!("block loop {stays} i32.eqz br_if 1 {body} {step} br 0 end end"),
        false => format!("loop {body} {step} {stays} br_if 0 end"),
    };
    // If the step after the bound would pass the test too, the loop might never end.
    let stride = constant(stride);
    let escape = format!("local.get $end {stride} {ty}.add local.get $end {exit_test} if unreachable end");
    format!(
        r#"(func $kernel{index} (export "kernel{index}") (param $a i32) (param $b i32) (result i32 {ty})
        (local $i {ty}) (local $start {ty}) (local $end {ty}) (local $sum i32) (local $cell i32)
        {first} local.tee $start local.tee $i
        local.get $a i32.const 31 i32.and i32.const 1 i32.add {widen} {stride} {ty}.mul {ty}.add local.set $end {}
        local.get $b i32.const 15 i32.and i32.const 260 i32.add local.set $cell
        {trips} local.get $sum local.get $i)"#,
        if exit_test.ends_with("ne") { "" } else { &escape }
    )
}
