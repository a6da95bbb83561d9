//! State machines, spelled with a dispatching loop as Go spells `goto`.

use crate::module;

#[test]
fn constant_jumps_leave_no_table_to_dispatch_through() {
    let states = (0..6).map(|state| {
        let next = (state + 3) % 6;
        format!(
            "end local.get 1 i32.const 1 i32.sub local.tee 1 i32.eqz br_if $done i32.const {next} local.set 0 br $next"
        )
    });
    let body = states.collect::<Vec<_>>().join(" ");
    let size = |start: &str| {
        let blocks = "block ".repeat(6);
        let text = format!(
            "(module (func (param i32 i32) {start} block $done loop $next {blocks} local.get 0 br_table 0 1 2 3 4 5 {body} end end))"
        );
        let module = module(&text);
        module.image().size()
    };
    // From a known state only two of the six are reached, and the table goes with the rest.
    assert!(2 * size("i32.const 0 local.set 0") < size(""));
}
