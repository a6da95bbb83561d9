//! Stack slots in linear memory.

use sheerleg_ir::Trap;
use sheerleg_structured::wasm::{self, Options};

use crate::engine::Running;
use crate::parse;

/// 65 frames of `sum` fit in a page. An index that is always zero keeps its slot in memory.
const FRAMES: &str = "function sum(n: i32) -> i32 {
    start = stack_slot 1000
    sign = shr_u n, 31
    index = extend_u sign
    slot = add start, index
    store slot, n, offset 996
    branch n, deeper, done(0)
deeper:
    less = sub n, 1
    rest = call sum(less)
    jump done(rest)
done(below: i32):
    own: i32 = load slot, offset 996
    total = add own, below
    return total
}
function peek(address: i32) -> i32 {
    word: i32 = memory_load address
    return word
}";

#[test]
fn it_nests_overflows_and_is_whole_again_after_a_trap() {
    let mut running = Running::new(&parse(FRAMES), 1);
    for _ in 0..2 {
        assert_eq!(running.call("sum", &[64.into()]), Ok(vec![2080.into()]));
        assert_eq!(running.call("sum", &[65.into()]), Err(Trap::Unreachable));
    }
    assert!(running.memory().iter().all(|&byte| byte == 0));
}

#[test]
fn it_is_out_of_bounds_for_memory_loads() {
    let mut running = Running::new(&parse(FRAMES), 1);
    assert_eq!(running.call("peek", &[65532.into()]), Ok(vec![0.into()]));
    assert_eq!(running.call("peek", &[65533.into()]), Err(Trap::MemoryOutOfBounds));
}

#[test]
fn a_host_may_call_back_and_catch_a_trap() {
    let outer = "import host()
    function outer(x: i32) -> i32 {
        start = stack_slot 1000
        sign = shr_u x, 31
        index = extend_u sign
        slot = add start, index
        store slot, x, offset 996
        call host()
        total = call sum(63)
        kept: i32 = load slot, offset 996
        both = add kept, total
        return both
    }";
    let options = Options { stack_pages: 1, ..Options::default() };
    let (bytes, engine) =
        (wasm::write(&parse(&format!("{FRAMES}\n{outer}")), &options).unwrap(), wasmi::Engine::default());
    let mut store = wasmi::Store::new(&engine, ());
    let host = wasmi::Func::wrap(&mut store, |mut caller: wasmi::Caller<()>| {
        let sum = caller.get_export("sum").unwrap().into_func().unwrap().typed::<i32, i32>(&caller).unwrap();
        assert_eq!([63, 64].map(|depth| sum.call(&mut caller, depth).ok()), [Some(2016), None]);
    });
    let instance =
        wasmi::Instance::new(&mut store, &wasmi::Module::new(&engine, bytes).unwrap(), &[host.into()]).unwrap();
    let outer = instance.get_typed_func::<i32, i32>(&store, "outer").unwrap();
    assert_eq!([7, 8].map(|x| outer.call(&mut store, x).unwrap()), [2023, 2024]);
}
