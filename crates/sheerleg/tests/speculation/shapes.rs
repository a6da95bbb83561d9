//! Large functions, for the tests of scale and for their benchmark. Each takes and gives one `i64`.

use sheerleg::{Builder, FuncId, Function, Order, Signature, Type, Value};

/// Where the guards of [`guards`] lie.
#[derive(Clone, Copy, Debug)]
pub enum Spread {
    OneBlock,
    /// One in each arm of a chain of diamonds.
    Diamonds,
    /// In one block, each with a small state of its own, whose parent is the shared one.
    Inlined,
}

impl Spread {
    pub const ALL: [Spread; 3] = [Spread::OneBlock, Spread::Diamonds, Spread::Inlined];
}

pub fn signature() -> Signature {
    Signature::new(&[Type::I64], &[Type::I64])
}

fn start() -> (Builder, Value) {
    let mut b = Builder::default();
    b.start(&signature(), Order::Promised);
    let x = b.param(0);
    (b, x)
}

/// Guard `i` fails if the argument is `i`. They share a state whose value `j` is the argument plus `j`.
pub fn guards(count: u32, values: u32, spread: Spread) -> Function {
    let (mut b, x) = start();
    let offsets: Vec<_> = (0..values).map(|index| b.constant(u64::from(index))).collect();
    let values: Vec<_> = offsets.iter().map(|&offset| b.add(x, offset)).collect();
    let shared = b.frame_state(0, 0, &values, None);
    let guard = |b: &mut Builder, index: u32| {
        let failing = b.constant(u64::from(index));
        let state = if let Spread::Inlined = spread { b.frame_state(1, index, &[x], Some(shared)) } else { shared };
        let passes = b.ne(x, failing);
        b.guard(passes, state, index as u16);
    };
    for index in (0..count).step_by(2) {
        let Spread::Diamonds = spread else {
            guard(&mut b, index);
            guard(&mut b, index + 1);
            continue;
        };
        let ([even, odd, join], bound) = ([(); 3].map(|()| b.label()), b.constant(u64::from(index)));
        let is_even = b.le_u(x, bound);
        b.branch(is_even, even, odd);
        for (arm, index) in [(even, index), (odd, index + 1)] {
            b.bind(arm);
            guard(&mut b, index);
            b.jump(join);
        }
        b.bind(join);
    }
    b.ret(&[x]);
    b.finish().unwrap()
}

/// About this many blocks: a loop of diamonds that compute on 24 variables of type `ty`, and call function 0.
pub fn blocks(count: usize, ty: Type) -> Function {
    let (mut b, x) = start();
    let first = if ty == Type::Ref { b.reference_at(x) } else { x };
    let variables: Vec<_> = (0..24).map(|_| b.variable_with(first)).collect();
    let read = |b: &mut Builder, index: usize| match b.get(variables[index % variables.len()]) {
        value if ty == Type::Ref => b.address_of(value),
        value => value,
    };
    let (header, done) = (b.label(), b.label());
    b.jump(header);
    b.bind_loop(header, &variables);
    for index in 0..count / 3 {
        let ([left, right, join], [p, q]) =
            ([(); 3].map(|()| b.label()), [1, 7].map(|step| read(&mut b, index + step)));
        let less = b.lt_s(p, q);
        b.branch(less, left, right);
        for arm in [left, right] {
            b.bind(arm);
            let (old, product) = (read(&mut b, index), b.mul(p, q));
            let sum = b.add(old, product);
            let mixed = if arm == left { b.xor(sum, q) } else { b.call(FuncId::new(0), &signature(), &[sum])[0] };
            let new = if ty == Type::Ref { b.reference_at(mixed) } else { mixed };
            b.set(variables[index % variables.len()], new);
            b.jump(join);
        }
        b.bind(join);
    }
    let last = read(&mut b, 0);
    let again = b.lt_s(last, x);
    b.branch(again, header, done);
    b.bind(done);
    b.ret(&[last]);
    b.finish().unwrap()
}

/// Adds a constant, with a guard against overflow.
pub fn small(b: &mut Builder, addend: u64) -> Function {
    b.start(&signature(), Order::Promised);
    let (state, addend) = (b.frame_state(0, 0, &[b.param(0)], None), b.constant(addend));
    let sum = b.checked_add(b.param(0), addend, state, 0);
    b.ret(&[sum]);
    b.finish().unwrap()
}
