//! Inlining, for every front end.
//!
//! A callee is copied as it was built, and the calls in it are judged as they are met, inside their caller's loops
//! or not. So a wrapper costs nothing by itself, what becomes of a function
//! depends on no order of compilation, and threads need share nothing but the callees.

mod indirect;
mod weight;

pub use indirect::LikelyTarget;
use sheerleg_ir::{Builder, Copying, FuncId, Function, Module, Op, Rewrite, Signature, Value};
pub use weight::Candidate;

/// A callee of at most this [weight](Candidate) takes no more code than its call, and is inlined even where cold.
const TINY: u32 = 4;

/// How much may be inlined outside loops, and in them.
#[derive(Clone, Copy)]
struct Allowance {
    /// The most weight of one callee.
    callee: u32,
    /// The weight that a function may gain, and so much more for every ten of its own nodes.
    growth: usize,
    growth_per_ten_nodes: usize,
}

/// For code that its client has found hot.
const GENEROUS: [Allowance; 2] = [
    Allowance { callee: 25, growth: 100, growth_per_ten_nodes: 10 },
    Allowance { callee: 80, growth: 400, growth_per_ten_nodes: 20 },
];
/// For a whole program. On five unoptimized C and C++ programs, inlining only what is tiny made them run 1.26 times as
/// fast as none, and callees of 12 anywhere and 30 in loops 1.45 times, but took a quarter longer to compile.
const THRIFTY: [Allowance; 2] = [
    Allowance { callee: TINY, growth: 0, growth_per_ten_nodes: 0 },
    Allowance { callee: 20, growth: 30, growth_per_ten_nodes: 0 },
];

/// In a whole program, the loop of a larger function than this is most often an interpreter's, or stands for `goto`. It
/// says little of how hot a call in it is.
const MAX_LOOPING_CALLER: usize = 150;

/// The most weight of a function that is inlined into itself, and how many levels deep that may go.
const RECURSIVE: u32 = 24;
const RECURSION_DEPTH: usize = 2;
/// How many inlined calls may lie within each other. Each takes some of the compiler's own stack.
const MAX_DEPTH: usize = 12;
/// A function may have this many nodes copied into it, and this many more for each of its own, whatever they weigh.
const BUDGET: usize = 500;
const BUDGET_PER_NODE: usize = 6;

/// Where the bodies of callees come from.
pub trait Callees: Sync {
    /// A function that may be inlined. One that is likely to weigh more than `most` need not be looked at.
    fn candidate(&self, id: FuncId, most: u32) -> Option<Candidate<&Function>>;

    /// A function's signature, if a call of its constant address may become direct.
    fn signature(&self, _id: FuncId) -> Option<&Signature> {
        None
    }

    /// The functions with a signature whose addresses are taken.
    fn addressed(&self, _signature: &Signature) -> &[FuncId] {
        &[]
    }
}

impl Callees for Module {
    fn candidate(&self, id: FuncId, most: u32) -> Option<Candidate<&Function>> {
        Candidate::weigh(self.get(id)?.body()?, most)
    }

    fn signature(&self, id: FuncId) -> Option<&Signature> {
        Some(self.get(id)?.signature())
    }

    fn addressed(&self, signature: &Signature) -> &[FuncId] {
        self.addressed_functions(signature)
    }
}

/// A function of a module, which may have the others inlined.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// The module.
    pub module: &'a Module,
    /// The function's id there.
    pub id: FuncId,
}

/// How often a call is likely to run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// How many loops are around it.
    pub loop_depth: u32,
    /// Whether it is known to run seldom.
    pub is_cold: bool,
}

/// Inlines calls into one function while that is built.
pub struct Inliner<'a> {
    callees: &'a dyn Callees,
    /// The function being built, and then each callee that is being copied into it.
    callers: [FuncId; MAX_DEPTH + 1],
    depth: usize,
    /// Where the innermost of those was called.
    site: Site,
    budget: usize,
    /// What is left, outside loops and in them.
    allowances: [Allowance; 2],
    inlined: u64,
}

impl<'a> Inliner<'a> {
    /// Prepares for a function that has about so many nodes of its own, and may be part of a
    /// [whole program](crate::PassControls::is_whole_program).
    pub fn new(callees: &'a dyn Callees, function: FuncId, nodes: usize, is_whole_program: bool) -> Self {
        let (budget, mut allowances) =
            (BUDGET + BUDGET_PER_NODE * nodes, if is_whole_program { THRIFTY } else { GENEROUS });
        if is_whole_program && nodes > MAX_LOOPING_CALLER {
            allowances[1] = allowances[0];
        }
        allowances.iter_mut().for_each(|allowance| allowance.growth += allowance.growth_per_ten_nodes * nodes / 10);
        Inliner { callees, callers: [function; _], depth: 0, site: Site::default(), budget, allowances, inlined: 0 }
    }

    /// How many calls it has inlined.
    pub fn count(&self) -> u64 {
        self.inlined
    }

    /// Copies a callee into the open block and gives its results, if that is better than a call. Backtraces still show
    /// the callee's frame.
    pub fn inline<'b>(
        &mut self,
        b: &'b mut Builder,
        callee: FuncId,
        args: &[Value],
        site: Site,
    ) -> Option<&'b [Value]> {
        let candidate = self.choose(callee, site).filter(|_| b.is_reachable())?;
        let (body, growth) = (*candidate.body(), &mut self.allowances[usize::from(site.loop_depth > 0)].growth);
        *growth = growth.saturating_sub(candidate.weight().saturating_sub(TINY) as usize);
        self.budget -= body.nodes().len();
        self.inlined += 1;
        self.depth += 1;
        self.callers[self.depth] = callee;
        let outer = std::mem::replace(&mut self.site, site);
        let results = b.inline_call(callee, body, args, self);
        (self.site, self.depth) = (outer, self.depth - 1);
        Some(results)
    }

    #[inline]
    pub(crate) fn choose(&self, callee: FuncId, site: Site) -> Option<Candidate<&'a Function>> {
        let (callers, allowance) = (&self.callers[..=self.depth], self.allowances[usize::from(site.loop_depth > 0)]);
        let most = match callers.iter().filter(|&&caller| caller == callee).count() {
            _ if self.depth == MAX_DEPTH => return None,
            0 if site.is_cold => TINY,
            0 => allowance.callee.min(TINY.saturating_add(allowance.growth as u32)),
            1..=RECURSION_DEPTH if callee == callers[0] && !site.is_cold => RECURSIVE,
            _ => return None,
        };
        let fits = |candidate: &Candidate<&Function>| {
            candidate.weight() <= most && candidate.body().nodes().len() <= self.budget
        };
        self.callees.candidate(callee, most).filter(fits)
    }
}

impl Rewrite for Inliner<'_> {
    fn inlines(&self) -> bool {
        true
    }

    fn node(&mut self, copy: &mut Copying, call: Value) -> bool {
        let source = copy.source();
        if !matches!(source[call].op, Op::Call | Op::CallIndirect) {
            return false;
        }
        let is_cold = source.home(call).is_some_and(|block| source.is_cold(block) || source.ends_in_a_trap(block));
        let site = Site { loop_depth: self.site.loop_depth + copy.loop_depth(), is_cold: self.site.is_cold || is_cold };
        if source[call].op == Op::Call && self.choose(source[call].callee(), site).is_none() {
            return false;
        }
        let args: Vec<_> = source.operands(call).iter().map(|&arg| copy.value(arg)).collect();
        let results = match source[call].op {
            Op::Call => self.inline(copy.builder(), source[call].callee(), &args, site).map(<[Value]>::to_vec),
            _ => self.rewrite_indirect(copy, call, &args, site),
        };
        let Some(results) = results else { return false };
        source.results(call).zip(results).for_each(|(result, value)| copy.define(result, value));
        true
    }
}
