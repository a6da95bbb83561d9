//! Which calls are inlined.

use sheerleg::{FuncId, Op};
use sheerleg_wasm::Module;

use crate::{binary, call, instantiate};

const TEXT: &str = r#"(memory 1) (global $calls (mut i32) (i32.const 0))
    (func $larger (param i32 i32) (result i32)
      (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
      (if (i32.gt_s (local.get 0) (local.get 1)) (then (return (local.get 0))))
      (local.get 1))
    (func $read (param i32) (result i32) (i32.load (local.get 0)))
    (func (export "run") (param $n i32) (result i32) (local $sum i32)
      (loop
        (local.set $sum (i32.add (local.get $sum) (call $larger (local.get $n) (i32.const 3))))
        (local.set $sum (i32.add (local.get $sum) (call $read (local.get $n))))
        (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
      (i32.add (local.get $sum) (global.get $calls)))"#;

#[test]
fn callees_in_a_loop_are_inlined_and_keep_their_frames() {
    let ir = Module::translate(&binary(TEXT)).unwrap();
    let nodes = ir[FuncId::new(2)].body().unwrap().nodes();
    assert!(nodes.iter().all(|node| node.op != Op::Call));

    let (mut store, instance) = instantiate(TEXT);
    assert_eq!(call::<i32>(&mut store, instance, "run", 5).unwrap(), (5 + 4 + 3 + 3 + 3) + 5);
    let error = call::<i32>(&mut store, instance, "run", 1 << 20).unwrap_err();
    let text = format!("{error:#}");
    assert!(text.contains("0: read") && text.contains("1: run"), "{text}");
}
