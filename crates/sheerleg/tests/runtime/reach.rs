//! Code that is too large for AArch64's branches, calls and references to data.

use sheerleg::{Code, Compiler, FuncId, Linker, Trap, enter};

use crate::{Compiled, DIVIDE, frames, parse};

const MODULUS: i64 = 0x1234_5678_9abc_def1;

/// A loop that skips some filling unless `flags` has bit 2 set. Its far ends have a constant, a table and a call.
fn across(steps: usize) -> String {
    let filling: String = (0..steps).map(|step| format!("s{} = rem_s s{step}, {MODULUS}\n", step + 1)).collect();
    format!(
        "{DIVIDE} function f(flags: i32, rounds: i32) -> i64 {{
            jump head(rounds, i64 0)
        head(left: i32, sum: i64):
            switch left, [done, even, odd, even, odd, even], odd
        even:
            jump body(sum)
        odd:
            real: f64 = convert_s left
            scaled = fmul real, 1000.001
            whole: i64 = trunc_s scaled
            more = add sum, whole
            jump body(more)
        body(s0: i64):
            one = call divide(left, left)
            less = sub left, one
            bit = and flags, 4
            branch bit, fill, next(s0)
        fill:
            {filling} filled = add s{steps}, 1
            jump next(filled)
        next(total: i64):
            jump head(less, total)
        done:
            return sum
        }}"
    )
}

#[test]
fn a_function_works_at_any_size() {
    // Each step takes over 40 bytes on either processor.
    let sizes = [(1_000, 32 << 10), (26_000, 1 << 20), (400_000, 16 << 20)];
    for (steps, least) in sizes.into_iter().take(if cfg!(target_arch = "aarch64") { 3 } else { 1 }) {
        let compiled = Compiled::new(&across(steps));
        assert!(compiled.program.image().size() > least);
        let function = compiled.typed::<(i32, i32), i64>("f");
        assert_eq!(function.call((3, 7)).unwrap(), 7000 + 6000 + 4000 + 2000);
        if least <= 1 << 20 {
            assert_eq!(function.call((4, 7)).unwrap(), 19_007);
        }
    }
}

#[test]
fn calls_and_addresses_reach_across_an_image_of_any_size() {
    let module = parse(&format!(
        "{DIVIDE} function f(x: i32) -> i32 {{
            direct = call divide(60, x)
            address = function_address divide
            indirect: i32 = call_indirect address(direct, x)
            return indirect
        }}"
    ));
    let compile = |index| Compiler::default().compile(module[FuncId::new(index)].body().unwrap(), &mut ()).cloned();
    let (callee, caller) = (compile(0).unwrap(), compile(1).unwrap());
    let filler = Code { bytes: vec![0; 65 << 20], ..Code::default() };
    let mut linker = Linker::default();
    let order = [(1, &caller), (3, &filler), (4, &filler), (0, &callee), (5, &filler), (6, &filler), (2, &caller)];
    order.into_iter().for_each(|(index, code)| linker.define(FuncId::new(index), code).unwrap());
    let image = linker.finish().unwrap();
    for index in [1, 2] {
        // SAFETY: it is a C function of one integer.
        let call = |x| unsafe { enter(image.address(FuncId::new(index)).unwrap(), [x]) };
        assert_eq!(call(2).unwrap() as u32, 15);
        let (error, caller) = (call(0).unwrap_err(), format!("function {index}"));
        assert_eq!((error.trap(), frames(&error)), (Some(Trap::DivisionByZero), vec!["function 0", &caller]));
    }
}
