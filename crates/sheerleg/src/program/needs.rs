//! What it takes to call a function, counting all that it calls in turn.

use crate::stacks::STACK_GUARD;
use crate::{Code, Effect, FuncId, Function, Module, Node, Op, registry};

/// The most stack that a plain call may use. It runs on the caller's stack, like a modest Rust function.
const MOST_PLAIN_STACK: usize = 32 << 10;
const UNBOUNDED: usize = usize::MAX;

#[derive(Clone, Copy)]
pub(super) struct Needs {
    /// The worst reason why a plain handle will not do, and the function that has it.
    pub hazard: Option<(FuncId, Hazard)>,
    /// A bound on the stack that it uses, or `UNBOUNDED` if it may recurse or trap.
    plain_stack: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Hazard {
    /// A guarded memory, which a sandboxed handle makes safe.
    Memory,
    Operation(Op),
    HostAddress,
}

impl Needs {
    /// The needs of a function's own code, but for its frame.
    pub fn of(id: FuncId, body: &Function) -> Self {
        let mut needs = Needs { hazard: None, plain_stack: 0 };
        for node in body.nodes() {
            needs.note(hazard(node).map(|hazard| (id, hazard)));
            let is_indirect = matches!(node.op, Op::CallIndirect | Op::TailCallIndirect);
            if is_indirect
                || node.op.effect() == Effect::Traps
                || matches!(node.op, Op::Trap | Op::MemoryStore | Op::MemoryCopy | Op::MemoryFill)
            {
                needs.plain_stack = UNBOUNDED;
            }
        }
        needs
    }

    /// Adds a function's frame, and the most that its arguments and results can take above that, as after a tail call.
    pub fn with_frame(self, body: &Function, code: &Code) -> Self {
        let signature = body.signature();
        let bytes = code.frame_bytes as usize + 16 * (signature.params.len() + signature.results.len());
        Needs { plain_stack: self.plain_stack.saturating_add(bytes), ..self }
    }

    /// A closure may fail or panic, which its adapter turns into a trap.
    pub fn of_closure() -> Self {
        Needs { hazard: None, plain_stack: UNBOUNDED }
    }

    /// The address may be that of another image's function, which could trap.
    pub fn of_address(id: FuncId, address: usize) -> Self {
        let plain_stack = if registry::mapping_start(address).is_some() { UNBOUNDED } else { 0 };
        Needs { hazard: Some((id, Hazard::HostAddress)), plain_stack }
    }

    /// Takes on a hazard that is worse than the one it has, and tells whether it did.
    fn note(&mut self, hazard: Option<(FuncId, Hazard)>) -> bool {
        let severity = |hazard: Option<(FuncId, Hazard)>| hazard.map(|(_, kind)| !matches!(kind, Hazard::Memory));
        let is_worse = severity(hazard) > severity(self.hazard);
        if is_worse {
            self.hazard = hazard;
        }
        is_worse
    }

    /// Whether it can be called as a C function, with nothing to catch.
    pub fn is_plain(self) -> bool {
        self.plain_stack <= MOST_PLAIN_STACK
    }
}

/// An operation is a hazard unless it is listed as harmless, so a new one starts out refused.
#[inline]
fn hazard(node: &Node) -> Option<Hazard> {
    use Op::*;
    match node.op {
        op if matches!(op.effect(), Effect::Constant | Effect::Pure) || op.is_arithmetic() || op.is_speculative() => {
            None
        }
        Param | Result | Nop | Jump | Branch | Switch | Return | Call | TailCall | Trap | TrapIf | Fence => None,
        // These only give numbers. Using one as an address takes a hazard.
        DataAddress | FrameToken => None,
        // A longer probe could step over the guard.
        ProbeStack if node.number() <= STACK_GUARD / 2 => None,
        MemoryLoad | MemoryStore | MemoryCopy | MemoryFill => Some(Hazard::Memory),
        op => Some(Hazard::Operation(op)),
    }
}

/// Turns each function's own needs into those of everything that it can reach, in O(calls log calls).
pub(super) fn spread_to_callers(module: &Module, needs: &mut [Needs]) {
    let mut calls = Vec::new();
    for (caller, declared) in module.iter() {
        let nodes = declared.body().map_or(&[][..], Function::nodes);
        let callees =
            nodes.iter().filter(|node| matches!(node.op, Op::Call | Op::TailCall)).map(|call| call.callee().index());
        calls.extend(callees.map(|callee| (callee, caller.index())));
    }
    if calls.is_empty() {
        return;
    }
    calls.sort_unstable();
    let callers = |callee: usize| {
        let rest = &calls[calls.partition_point(|call| call.0 < callee)..];
        rest.iter().take_while(move |call| call.0 == callee).map(|call| call.1)
    };

    let mut work: Vec<usize> = (0..needs.len()).filter(|&function| needs[function].hazard.is_some()).collect();
    while let Some(callee) = work.pop() {
        for caller in callers(callee) {
            let hazard = needs[callee].hazard;
            if needs[caller].note(hazard) {
                work.push(caller);
            }
        }
    }

    // Callees first. Whatever still waits at the end can reach a cycle.
    let (mut waiting, mut deepest) = (vec![0usize; needs.len()], vec![0; needs.len()]);
    calls.iter().for_each(|&(_, caller)| waiting[caller] += 1);
    work.extend((0..needs.len()).filter(|&function| waiting[function] == 0));
    while let Some(callee) = work.pop() {
        needs[callee].plain_stack = needs[callee].plain_stack.saturating_add(deepest[callee]);
        for caller in callers(callee) {
            deepest[caller] = deepest[caller].max(needs[callee].plain_stack);
            waiting[caller] -= 1;
            if waiting[caller] == 0 {
                work.push(caller);
            }
        }
    }
    for (needs, _) in needs.iter_mut().zip(waiting).filter(|&(_, waiting)| waiting > 0) {
        needs.plain_stack = UNBOUNDED;
    }
}
