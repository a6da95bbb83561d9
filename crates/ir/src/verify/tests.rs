//! Each test breaks a sound function in one way.

use crate::{Block, Edge, Function, Module, Op, Type, Value};

const DIAMOND: &str = "sir 1
function f(x: i32, y: i64) -> i32 {
    branch x, left, right
left:
    a = mul x, x
    jump join(a)
right:
    b = clz x
    jump join(b)
join(c: i32):
    return c
}";

fn find(f: &Function, op: Op) -> Value {
    f.nodes.ids().find(|&value| f[value].op == op).unwrap()
}

#[track_caller]
fn assert_refused(complaint: &str, damage: impl FnOnce(&mut Function)) {
    let module: Module = DIAMOND.parse().unwrap();
    let mut function = module[module.find("f").unwrap()].body().unwrap().clone();
    function.verify().unwrap();
    damage(&mut function);
    let message = function.verify().unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn wrong_types_are_refused() {
    assert_refused("ill-typed `fmul`", |f| {
        let mul = find(f, Op::Mul);
        f.nodes[mul].op = Op::FMul;
    });
    assert_refused("ill-typed `return`", |f| f.signature.results[0] = Type::F32);
    assert_refused("signature", |f| f.signature.params[1] = Type::F32);
}

#[test]
fn a_use_outside_its_definitions_reach_is_refused() {
    assert_refused("does not dominate", |f| {
        let (ret, mul) = (find(f, Op::Return), find(f, Op::Mul));
        let index = f[ret].x().index();
        f.pool[index] = mul;
    });
    assert_refused("does not follow", |f| {
        let mul = find(f, Op::Mul);
        f.nodes[mul].args[0] = mul;
    });
}

#[test]
fn a_wrong_use_count_is_refused() {
    assert_refused("has 4 uses, not 3", |f| f.use_counts[Value::new(0)] = 3);
}

#[test]
fn broken_edges_are_refused() {
    assert_refused("no valid target", |f| f.edges[Edge::new(0)].to = Function::ENTRY);
    assert_refused("repeats an edge", |f| f.edges[Edge::new(0)].to = f.target(Edge::new(1)));
    assert_refused("missing from", |f| f.blocks[Block::new(3)].first_incoming = Edge::NONE);
    assert_refused("do not suit", |f| f.blocks[Function::ENTRY].edge_count = 1);
}

#[test]
fn a_broken_layout_is_refused() {
    assert_refused("only terminator", |f| {
        let ret = find(f, Op::Return);
        f.nodes[ret].op = Op::Nop;
    });
    assert_refused("wrong home", |f| {
        let mul = find(f, Op::Mul);
        f.homes[mul] = Function::ENTRY;
    });
    assert_refused("no entry", |f| *f = Function::default());
}
