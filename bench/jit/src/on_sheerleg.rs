//! The workload through `Program`, the safe API that the tutorial teaches.

use sheerleg::{Builder, Hosts, Module, Order, Program, Signature, Type, Typed};

use crate::Jit;
use crate::workload::{Arguments, Choice, Part, VARIABLES, Workload};

#[derive(Default)]
pub struct Sheerleg(Builder);

impl Jit for Sheerleg {
    type Function = Typed<(i64, i64, i64, i64), i64>;

    fn compile(&mut self, workload: &Workload) -> Self::Function {
        let b = &mut self.0;
        let order = if workload.in_order { Order::Promised } else { Order::Any };
        b.start(&Signature::new(&[Type::I64; VARIABLES], &[Type::I64]), order);
        let v: [_; VARIABLES] = std::array::from_fn(|index| b.variable_with(b.param(index)));
        let labels: Vec<_> = workload.parts.iter().map(|_| b.label()).collect();
        let label = |part: Part| labels[part.index()];
        for &part in &workload.parts {
            if part.index() > 0 {
                b.bind(label(part));
            }
            let (Part::Test(at) | Part::Then(at) | Part::Else(at)) = part;
            let Some(&Choice { left, right, other, factor, mask }) = workload.choices.get(at) else {
                let sum = v[1..].iter().fold(b.get(v[0]), |sum, &variable| b.add(sum, variable));
                b.ret(&[sum]);
                continue;
            };
            let (variable, value) = match part {
                Part::Test(_) => {
                    let is_less = b.lt_s(v[left], v[right]);
                    b.branch(is_less, label(Part::Then(at)), label(Part::Else(at)));
                    continue;
                }
                Part::Then(_) => {
                    let product = b.mul(v[left], factor);
                    (v[left], b.add(product, v[other]))
                }
                Part::Else(_) => {
                    let masked = b.xor(v[other], mask);
                    (v[other], b.sub(masked, v[right]))
                }
            };
            b.set(variable, value);
            b.jump(label(Part::Test(at + 1)));
        }
        let mut module = Module::new();
        let id = module.add("f", b.finish().unwrap()).unwrap();
        Program::new(&module, &Hosts::new()).unwrap().typed(id).unwrap()
    }

    fn call(&self, function: &Self::Function, arguments: Arguments) -> i64 {
        function.call(arguments.into()).unwrap()
    }
}
