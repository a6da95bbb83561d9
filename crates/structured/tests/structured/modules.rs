//! The module around the bodies, the shape of the code, and what WebAssembly cannot express.

use sheerleg_ir::{Builder, Datum, Module, Signature, Type};
use sheerleg_structured::wasm::{self, BodyWriter, Options};
use sheerleg_testing::random_kernel;

use crate::engine::Running;
use crate::parse;

/// The locals and instructions of a module's last function, on one line.
pub fn code(functions: &str) -> String {
    let text = wasmprinter::print_bytes(wasm::write(&parse(functions), &Options::default()).unwrap()).unwrap();
    let lines = text.rsplit("\n  (func").next().unwrap().lines().skip(1).take_while(|line| *line != "  )");
    let lines = lines.map(|line| line.split(" ;;").next().unwrap().split(" (;").next().unwrap().trim());
    lines.collect::<Vec<_>>().join(", ")
}

fn refusal(functions: &str) -> String {
    wasm::write(&parse(functions), &Options::default()).unwrap_err().to_string()
}

#[test]
fn single_uses_stay_on_the_stack_and_locals_are_reused() {
    let text = "function f(p: i32) -> i32 {
        a: i32 = memory_load p
        b = mul a, a
        c = add b, 1
        d = mul c, c
        return d
    }";
    let square = "local.tee 0, local.get 0, i32.mul";
    assert_eq!(code(text), format!("local.get 0, i32.load, {square}, i32.const 1, i32.add, {square}"));
}

#[test]
fn a_counted_loop_needs_no_copies() {
    let text = "function f(n: i32) -> i32 {
        jump again(n, 0)
    again(left: i32, sum: i32):
        more = add sum, left
        less = sub left, 1
        branch less, again(less, more), done
    done:
        return more
    }";
    let body =
        "local.get 1, local.get 0, i32.add, local.set 1, local.get 0, i32.const -1, i32.add, local.tee 0, br_if 0";
    assert_eq!(code(text), format!("(local i32), loop, {body}, end, local.get 1"));
}

#[test]
fn a_load_stays_before_a_store() {
    let text = "function f(p: i32, q: i32) -> i32 {
        old: i32 = memory_load p
        memory_store q, i32 5
        return old
    }";
    assert_eq!(code(text), "local.get 0, i32.load, local.set 0, local.get 1, i32.const 5, i32.store, local.get 0");
}

#[test]
fn a_vector_load_takes_in_its_users() {
    let text = "function f(p: i32) -> v128 {
        word: i64 = memory_load p
        zero: v128 = const i32x4(0, 0, 0, 0)
        half = replace.i64x2 zero, word, lane 0
        wide = extend_low_u.i16x8 half
        return wide
    }";
    assert_eq!(code(text), "local.get 0, v128.load8x8_u");
    let mut running = Running::new(&parse(&text.replace("word: i64 = memory_load p", "word = extend_s p")), 1);
    assert_eq!(
        running.call("f", &[(-255).into()]),
        Ok(vec![Datum::from(0x00ff_00ff_00ff_00ff_00ff_00ff_00ff_0001u128)])
    );
}

#[test]
fn tail_calls_take_no_stack() {
    let text = "function even(n: i32) -> i32 fast {
        slot = stack_slot 64
        store slot, n
        branch n, more, done
    more:
        less = sub n, 1
        next = function_address odd
        tail_call_indirect next(less)
    done:
        return 1
    }
    function odd(n: i32) -> i32 fast {
        branch n, more, done
    more:
        less = sub n, 1
        tail_call even(less)
    done:
        return 0
    }";
    assert_eq!(Running::new(&parse(text), 1).call("even", &[10_001.into()]), Ok(vec![0.into()]));
}

#[test]
fn references_keep_their_kind() {
    let text = "function f(c: i32, object: ref, callee: funcref) -> (ref, funcref, i32) {
        kept = select c, object, 0
        branch c, done(callee), done(0)
    done(chosen: funcref):
        is_set = ne chosen, 0
        return kept, chosen, is_set
    }";
    let nulls = [Datum::NULL, Datum::new(Type::FuncRef, 0)];
    let found = Running::new(&parse(text), 1).call("f", &[1.into(), nulls[0], nulls[1]]);
    assert_eq!(found, Ok(vec![nulls[0], nulls[1], 0.into()]));
}

#[test]
fn a_switch_may_be_wider_than_a_table() {
    let (signature, mut module) = (Signature::new(&[Type::I32], &[Type::I32]), Module::new());
    let mut b = Builder::new(&signature);
    let labels = [(); 8].map(|()| b.label());
    b.switch(b.param(0), &(0..140_000).map(|index| labels[index % 7]).collect::<Vec<_>>(), labels[7]);
    for (label, number) in labels.into_iter().zip(0..) {
        b.bind(label);
        let number = b.constant(number);
        b.ret(&[number]);
    }
    let id = module.declare("f", signature);
    module.define(id, b.finish().unwrap()).unwrap();
    let mut running = Running::new(&module, 1);
    for index in [0, 65_519, 65_520, 131_041, 139_999, 140_000, u32::MAX] {
        let wanted = if index < 140_000 { index % 7 } else { 7 };
        assert_eq!(running.call("f", &[index.into()]), Ok(vec![wanted.into()]), "{index}");
    }
}

#[test]
fn size_is_linear_in_the_blocks_of_any_graph() {
    let bytes_per_block =
        |blocks| wasm::write(&random_kernel(5, blocks).0, &Options::default()).unwrap().len() / blocks;
    let (small, large) = (bytes_per_block(400), bytes_per_block(4000));
    assert!(large < small * 5 / 4, "{small} then {large}");
}

#[test]
fn a_client_writes_its_own_intrinsics() {
    let module = parse(
        "function f(p: i32) -> i32 {
        first: i32 = memory_load p, class 1
        x: i32 = intrinsic 200(first) writes 2
        same: i32 = memory_load p, class 1
        y: i32 = intrinsic 201(x, same) writes 1
        fresh: i32 = memory_load p, class 1
        z: i32 = intrinsic 202(y, fresh) reads
        return z
    }",
    );
    let reread: Module = module.to_string().parse().unwrap();
    assert_eq!(reread.to_string(), module.to_string());
    let function = reread.iter().next().unwrap().1.body().unwrap();
    function.verify().unwrap();
    let (get, tee, load, end) = (0x20, 0x22, 0x28, 0x0b);
    let wanted = [1, 1, 0x7f, get, 0, load, 2, 0, tee, 1, 200, get, 1, 201, get, 0, load, 2, 0, 202, end];
    assert_eq!(BodyWriter::default().write(function, &|code, sink| sink.push(code as u8)).unwrap(), wanted);
}

#[test]
fn refusals_name_the_operation_the_target_and_the_function() {
    for (params, line, what) in [
        ("", "intrinsic 1() reads", "`intrinsic`"),
        ("c: i32", "s = frame_state 0, 0, (c)\n guard c, s, 1", "`guard`"),
        ("p: i64", "set_pinned memory_base, p", "`set_pinned memory_base`"),
        ("r: ref", "store r, i32 1", "a `store` in the object of a reference"),
        ("r: ref, s: ref", "c = eq r, s\n trap_if c, user0", "`eq` on ref"),
        ("", "t = frame_token\n memory_store 0, t", "`frame_token`"),
        ("x: f32", "y = fma x, x, x\n memory_store 0, y", "`fma`"),
    ] {
        let found = refusal(&format!("function f({params}) {{\n {line}\n return\n}}"));
        assert_eq!(found, format!("WebAssembly cannot express {what}, in `f`"));
    }
    assert_eq!(refusal("import data d"), "WebAssembly cannot express the imported data `d`");
    assert!(refusal("function memory() {\n return\n}").contains("a function named `memory`"));
}
