//! Which calls are inlined.

use sheerleg::{FuncId, Op};
use sheerleg_wasm::{Module, Trap};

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

/// `run` sums what the table's function at an index gives for 1 to 3. `change` may replace the first with a negation.
fn dispatching(table: &str, index: &str, change: &str) -> String {
    format!(
        r#"(type $unary (func (param i32) (result i32))) {table} (table $other 4 funcref) (elem $spare func $negate)
        (func $double (type $unary) (i32.shl (local.get 0) (i32.const 1)))
        (func $divide (type $unary) (i32.div_u (i32.const 6) (local.get 0)))
        (func $negate (type $unary) (i32.sub (i32.const 0) (local.get 0)))
        (func $misfit)
        (func (export "run") (param $index i32) (result i32) (local $n i32) (local $sum i32)
          (loop
            (local.set $n (i32.add (local.get $n) (i32.const 1)))
            (local.set $sum (i32.add (local.get $sum) (call_indirect (type $unary) (local.get $n) {index})))
            (br_if 0 (i32.lt_u (local.get $n) (i32.const 3))))
          (local.get $sum))
        (func (export "change") {change})"#
    )
}

const TABLE: &str = "(table 4 funcref) (elem (i32.const 0) $double $divide $misfit)";

fn count_in_run(text: &str, op: Op) -> usize {
    let ir = Module::translate(&binary(text)).unwrap();
    ir[FuncId::new(4)].body().unwrap().nodes().iter().filter(|node| node.op == op).count()
}

fn outcome(text: &str, index: i32) -> Result<i32, Trap> {
    let (mut store, instance) = instantiate(text);
    call::<()>(&mut store, instance, "change", ()).unwrap();
    call(&mut store, instance, "run", index).map_err(|error| error.trap().unwrap())
}

#[test]
fn the_two_targets_in_a_fixed_table_are_inlined_and_the_traps_stay() {
    let expected = [Ok(12), Ok(11), Err(Trap::SignatureMismatch), Err(Trap::NullCall), Err(Trap::TableOutOfBounds)];
    let text = dispatching(TABLE, "(local.get $index)", "(table.set $other (i32.const 0) (ref.func $negate))");
    assert_eq!([Op::DivU, Op::CallIndirect].map(|op| count_in_run(&text, op)), [1, 1]);
    for (index, expected) in (0..).zip(expected) {
        let constant = dispatching(TABLE, &format!("(i32.const {index})"), "");
        assert_eq!([outcome(&text, index), outcome(&constant, -1)], [expected; 2]);
        assert_eq!(count_in_run(&constant, Op::CallIndirect), usize::from(expected.is_err()));
    }
}

#[test]
fn a_table_that_may_change_or_has_many_targets_is_called_through() {
    let changes = [
        "(table.set 0 (i32.const 0) (ref.func $negate))",
        "(table.fill 0 (i32.const 0) (ref.func $negate) (i32.const 1))",
        "(table.init 0 $spare (i32.const 0) (i32.const 0) (i32.const 1))",
        "(table.set $other (i32.const 0) (ref.func $negate))
         (table.copy 0 $other (i32.const 0) (i32.const 0) (i32.const 1))",
    ];
    for index in ["(local.get $index)", "(i32.const 0)"] {
        for change in changes {
            assert_eq!(outcome(&dispatching(TABLE, index, change), 0), Ok(-6), "{change}");
        }
        let overwritten = |element| format!("{TABLE} (elem (i32.const 0) funcref ({element}))");
        assert_eq!(outcome(&dispatching(&overwritten("ref.func $negate"), index, ""), 0), Ok(-6));
        assert_eq!(outcome(&dispatching(&overwritten("ref.null func"), index, ""), 0), Err(Trap::NullCall));
    }
    for more in [r#"(export "table" (table 0))"#, "(elem (i32.const 3) $negate)"] {
        assert_eq!(count_in_run(&dispatching(&format!("{TABLE} {more}"), "(local.get $index)", ""), Op::DivU), 0);
    }
}
