//! What processors have and WebAssembly lacks, against the interpreter.

use sheerleg_ir::{Datum, Interpreter, Trap, Type};
use sheerleg_testing::boundary_values;

use crate::engine::Running;
use crate::parse;

/// Calls `f` with each pair of boundary values, and with random ones.
#[track_caller]
fn compare(ty: Type, functions: &str) {
    let (module, mut rng) = (parse(functions), fastrand::Rng::with_seed(0));
    let (mut running, values) = (Running::new(&module, 1), boundary_values(ty));
    let random = (0..100).map(|_| [(); 2].map(|()| Datum::new(ty, rng.u64(..))));
    for args in values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])).chain(random) {
        let wanted = Interpreter::new(&module).call(module.find("f").unwrap(), &args).unwrap();
        assert_eq!(running.call("f", &args), Ok(wanted), "{args:?}\n{module}");
    }
}

#[test]
fn byte_swaps_and_high_products() {
    for ty in [Type::I32, Type::I64] {
        for operation in ["bswap x", "mul_high_s x, y", "mul_high_u x, y", "mul_high_s x, -7"] {
            compare(ty, &format!("function f(x: {ty}, y: {ty}) -> {ty} {{\n z = {operation}\n return z\n}}"));
        }
    }
}

#[test]
fn atomics() {
    let updates = ["add", "sub", "and", "or", "xor", "swap"].map(|name| format!("old = atomic_{name} p, y"));
    for (ty, width) in [(Type::I32, ""), (Type::I32, ", s8"), (Type::I64, ", u16"), (Type::I64, ", s32")] {
        let others = [
            "old = atomic_compare_swap p, y, 77".into(),
            format!("atomic_store p, y{width}\n old: {ty} = atomic_load p"),
        ];
        let accesses = updates.iter().chain(&others).map(|access| {
            let lines = format!("p = stack_slot 8\n store p, x\n {access}{width}\n fence\n new: {ty} = load p");
            format!("function f(x: {ty}, y: {ty}) -> ({ty}, {ty}) {{\n {lines}\n return old, new\n}}")
        });
        accesses.for_each(|text| compare(ty, &text));
    }
}

#[test]
fn data_objects_point_to_each_other_and_are_out_of_the_memorys_bounds() {
    let text = "data odd = [1]
    data count writable align 64 = [i32 40]
    data links = [data count, function next]
    function next(x: i32) -> i32 {
        slot = stack_slot 65536
        store slot, x, offset 64
        y = add x, 1
        return y
    }
    function f() -> (i32, i64) {
        links = data_address links
        count: i64 = load links
        next: i64 = load links, offset 8
        old: i32 = load count
        new: i32 = call_indirect next(old)
        store count, new
        misalignment = and count, 63
        return new, misalignment
    }
    function peek(address: i32) -> i32 {
        byte: i32 = memory_load address, u8
        return byte
    }";
    let mut running = Running::new(&parse(text), 1);
    for count in [41, 42] {
        assert_eq!(running.call("f", &[]), Ok(vec![count.into(), 0i64.into()]));
    }
    assert_eq!(running.call("peek", &[65_535.into()]), Ok(vec![0.into()]));
    assert_eq!(running.call("peek", &[65_536.into()]), Err(Trap::MemoryOutOfBounds));
}
