//! State machines, spelled with a dispatching loop as Go spells `goto`.

use sheerleg::{FuncId, Op};
use sheerleg_wasm::Module;

use crate::binary;

#[test]
fn constant_jumps_do_not_go_back_to_the_table() {
    let states = (0..6).map(|state| {
        let next = (state + 3) % 6;
        format!(
            "end local.get 1 i32.const 1 i32.sub local.tee 1 i32.eqz br_if $done i32.const {next} local.set 0 br $next"
        )
    });
    let body = states.collect::<Vec<_>>().join(" ");
    let blocks = "block ".repeat(6);
    let text = format!(
        "(module (func (param i32 i32) block $done loop $next {blocks} local.get 0 br_table 0 1 2 3 4 5 {body} end end))"
    );
    // This is the IR before any pass, so only the translator's shortcut can have led the jumps past the table.
    let ir = Module::translate(&binary(&text)).unwrap();
    let function = ir[FuncId::new(0)].body().unwrap();
    let table = function.blocks().find(|&block| function[function.terminator(block)].op == Op::Switch).unwrap();
    assert!(function.incoming(table).all(|edge| function.source(edge) < table), "{function}");
}
