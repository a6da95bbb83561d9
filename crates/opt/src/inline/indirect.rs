//! Indirect calls whose targets are known, or are likely to be one of a few.
//!
//! A likely target is tested for and inlined. The call itself stays for every other case, with its traps, so a wrong
//! guess costs only the test.

use sheerleg_ir::{Builder, Copying, FuncId, Function, Op, Trap, Value};

use super::{Inliner, Site};

/// A function that an indirect call may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LikelyTarget {
    /// The function.
    pub function: FuncId,
    /// The `i32` by which the call picks it, if that is not by its address.
    pub index: Option<u32>,
}

impl LikelyTarget {
    /// Where a call may reach more than this many, none of them is likely.
    pub const MOST: usize = 2;
}

/// The call stays, so unlike other inlining this always adds code. That pays only in a loop.
fn is_worth_tests(targets: usize, site: Site) -> bool {
    targets <= LikelyTarget::MOST && site.loop_depth > 0
}

impl Inliner<'_> {
    /// Inlines those of an indirect call's targets that are worth it, each behind a test of `selector`, and gives the
    /// results. `call` builds the call for all other cases. With `None`, nothing was built.
    pub fn inline_likely<'b>(
        &mut self,
        b: &'b mut Builder,
        (selector, targets): (Value, &[LikelyTarget]),
        args: &[Value],
        site: Site,
        call: impl FnOnce(&mut Builder) -> &[Value],
    ) -> Option<&'b [Value]> {
        let (mut done, mut left) = (None, targets.len());
        for target in targets.iter().filter(|_| is_worth_tests(targets.len(), site)) {
            let Some(candidate) = self.choose(target.function, site) else { continue };
            let done = *done.get_or_insert_with(|| b.label_with(&candidate.body().signature().results));
            let (hit, miss) = (b.label(), b.label());
            left -= 1;
            if left == 0 {
                b.mark_cold(miss);
            }
            let wanted = match target.index {
                Some(index) => b.constant(index),
                None => b.function_address(target.function),
            };
            let is_hit = b.eq(selector, wanted);
            b.branch(is_hit, hit, miss);
            b.bind(hit);
            match self.inline(b, target.function, args, site).map(<[Value]>::to_vec) {
                Some(results) => b.jump(done.with(&results)),
                // The test has folded, and nothing leads here.
                None => b.trap(Trap::Unreachable),
            }
            b.bind(miss);
        }
        let done = done?;
        let results = call(b).to_vec();
        b.jump(done.with(&results));
        Some(b.bind(done))
    }

    /// Whether a copy would change a `call_indirect`.
    pub(crate) fn improves_indirect(&self, f: &Function, call: Value, site: Site) -> bool {
        let signature = f.call_signature(call);
        let targets = self.callees.addressed(&signature);
        let address = f.operands(call).last().map(|&address| &f[address]);
        match address.filter(|address| address.op == Op::FunctionAddress) {
            Some(address) => self.callees.signature(address.callee()) == Some(&signature),
            None if !is_worth_tests(targets.len(), site) => false,
            None => targets.iter().any(|&target| self.choose(target, site).is_some()),
        }
    }

    /// Builds what stands for a `call_indirect` and gives its results, unless that would be the same call.
    pub(super) fn rewrite_indirect(
        &mut self,
        copy: &mut Copying,
        call: Value,
        operands: &[Value],
        site: Site,
    ) -> Option<Vec<Value>> {
        let (signature, effect) = (copy.source().call_signature(call), copy.source()[call].call_effect());
        let (b, (&address, args)) = (copy.builder(), operands.split_last()?);
        if let Some(callee) = b.function_at(address) {
            self.callees.signature(callee).filter(|&declared| *declared == signature)?;
            let inlined = self.inline(b, callee, args, site).map(<[Value]>::to_vec);
            return Some(inlined.unwrap_or_else(|| b.call_with(callee, &signature, args, effect).to_vec()));
        }
        let functions = self.callees.addressed(&signature).iter().take(LikelyTarget::MOST + 1);
        let targets: Vec<_> = functions.map(|&function| LikelyTarget { function, index: None }).collect();
        self.inline_likely(b, (address, &targets), args, site, |b| {
            b.call_indirect_with(address, &signature, args, effect)
        })
        .map(<[Value]>::to_vec)
    }
}
