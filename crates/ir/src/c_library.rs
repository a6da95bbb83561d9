//! Calls of the C library's functions on bytes, as the IR's own operations.

use sheerleg_flow::IdMap;

use crate::{
    AliasClass, BuildError, Builder, CallEffect, Copier, Copying, FuncId, Function, Module, Node, Op, Plan, Rewrite,
    Signature, Type, Value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Compare,
    Copy,
    Fill,
}

/// Each function's name, the type of its second parameter and of its result, and what it does.
const FUNCTIONS: [(&str, Type, Type, Known); 4] = [
    ("memcmp", Type::I64, Type::I32, Known::Compare),
    ("memcpy", Type::I64, Type::I64, Known::Copy),
    ("memmove", Type::I64, Type::I64, Known::Copy),
    ("memset", Type::I32, Type::I64, Known::Fill),
];

impl Module {
    /// Takes the imports `memcmp`, `memcpy`, `memmove` and `memset` for the C library's, if they have its signatures.
    /// Gives a copy of the module that does their work in place where the size is a small constant, and that knows
    /// that `memcmp` writes nothing. Gives none if no such function is imported.
    ///
    /// The host must supply functions that do what C says. A `memcmp` done in place gives -1, 0 or 1.
    pub fn with_c_library(&self) -> Option<Module> {
        let imports = FUNCTIONS.into_iter().filter_map(|(name, second, result, known)| {
            let (id, params) = (self.find(name)?, [Type::I64, second, Type::I64]);
            let fits = [&[result][..], &[]]
                .into_iter()
                .any(|results| *self[id].signature() == Signature::new(&params, results));
            (fits && self[id].body().is_none()).then_some((id, known))
        });
        let mut calls = Calls { imports: imports.collect(), needs_order: IdMap::default() };
        let mut module = (!calls.imports.is_empty()).then(|| self.clone())?;
        for body in module.bodies_mut() {
            // A function that a copy would take past the builder's limits keeps its calls.
            if body.nodes().iter().any(|node| calls.callee(node).is_some())
                && let Ok(copy) = calls.replace_in(body)
            {
                *body = copy;
            }
        }
        Some(module)
    }
}

struct Calls {
    imports: Vec<(FuncId, Known)>,
    /// Whether more is asked of a value than whether it is zero.
    needs_order: IdMap<Value, bool>,
}

impl Calls {
    fn callee(&self, node: &Node) -> Option<Known> {
        self.imports.iter().find(|import| node.op == Op::Call && import.0 == node.callee()).map(|import| import.1)
    }

    fn replace_in(&mut self, f: &Function) -> Result<Function, BuildError> {
        self.needs_order.reset(f.nodes().len(), false);
        for block in f.blocks() {
            let is_zero_test = |node: &Node| match node.op {
                Op::Eq | Op::Ne => f[node.y()].constant().is_some_and(|constant| constant.bits() == 0),
                op => matches!(op, Op::Branch | Op::TrapIf),
            };
            let operands = f.body(block).filter(|&user| !is_zero_test(&f[user])).flat_map(|user| f.operands(user));
            let passed = f.outgoing(block).flat_map(|edge| f.arguments(edge)).map(|(_, value)| value);
            operands.copied().chain(passed).for_each(|value| self.needs_order[value] = true);
        }
        let mut plan = Plan::default();
        plan.reset(f);
        Copier::default().rewrite(f, &plan, Some(self), u64::MAX, &mut Builder::default())
    }
}

impl Rewrite for Calls {
    fn node(&mut self, copy: &mut Copying, call: Value) -> bool {
        let f = copy.source();
        let (Some(known), &[x, y, size]) = (self.callee(&f[call]), f.operands(call)) else { return false };
        let is_short = f[size].constant().is_some_and(|size| size.bits() <= Node::MAX_BULK_BYTES.into());
        if !is_short && known != Known::Compare {
            return false;
        }
        let (args @ [x, y, size], result) = ([x, y, size].map(|operand| copy.value(operand)), f.results(call).next());
        let (b, class) = (copy.builder(), AliasClass::ANY);
        let value = match known {
            Known::Compare if !is_short => {
                let results = b.call_with(f[call].callee(), &f.call_signature(call), &args, CallEffect::Reads);
                results.first().copied().unwrap_or(x)
            }
            Known::Compare if result.is_some_and(|result| self.needs_order[result]) => {
                b.compare_bytes(x, y, size, class)
            }
            Known::Compare => {
                let are_equal = b.equal_bytes(x, y, size, class);
                b.xor(are_equal, 1)
            }
            Known::Copy | Known::Fill => {
                b.bulk(if known == Known::Copy { Op::CopyBytes } else { Op::FillBytes }, [x, y], size, class);
                x
            }
        };
        result.into_iter().for_each(|result| copy.define(result, value));
        true
    }
}
