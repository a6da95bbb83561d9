//! What the code of a hot loop holds.

use crate::cfg::answer;

#[test]
fn a_vector_constant_that_needs_a_register_is_loaded_before_its_loop() {
    let text = "(module (memory 1) (func (param $at i32)
        (loop
          (v128.store (local.get $at) (i32x4.sub (v128.const i32x4 1 2 3 4) (v128.load (local.get $at))))
          (if (i32.load (local.get $at)) (then (i32.store (local.get $at) (local.get $at))))
          (br_if 0 (local.tee $at (i32.sub (local.get $at) (i32.const 16)))))))";
    let listing = answer("compile --skip fast-loops --target x86_64 --emit asm --function 0", text);
    let rows = listing.lines().filter_map(|line| line.trim().split_once(":  "));
    let rows: Vec<_> = rows.map(|(offset, text)| (u32::from_str_radix(offset, 16).unwrap(), text)).collect();
    let jumps = rows.iter().filter(|row| row.1.starts_with('j'));
    let header = jumps.map(|row| u32::from_str_radix(row.1.rsplit('.').next().unwrap(), 16).unwrap()).min().unwrap();
    let loads: Vec<_> = rows.iter().filter(|row| row.1.contains("[.")).collect();
    assert!(matches!(loads[..], [load] if load.0 < header), "{listing}");
}
