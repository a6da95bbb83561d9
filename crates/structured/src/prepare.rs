//! What happens to a function before either target writes it.

use sheerleg_ir::{Builder, Copier, Function, Op, Plan};
use sheerleg_opt::{Goal, Optimizer, Schedule};

use crate::{Error, Target, expand};

/// Keeps its buffers between functions.
pub(crate) struct Preparer {
    expanded: Option<Function>,
    optimizer: Optimizer,
}

impl Default for Preparer {
    fn default() -> Self {
        Preparer { expanded: None, optimizer: Optimizer::new(Goal::Structured) }
    }
}

impl Preparer {
    /// Gives the function or an improved copy of it, and where its nodes run.
    pub fn run<'a>(
        &'a mut self,
        function: &'a Function,
        target: Target,
    ) -> Result<(&'a Function, &'a Schedule), Error> {
        let mut is_native = false;
        for node in function.nodes() {
            // The error names the check, and not the frame state that comes before it.
            if node.op.is_speculative() && node.op != Op::FrameState {
                return Err(target.lacks_op(node.op));
            }
            is_native |= node.op.is_native();
        }
        self.expanded = is_native.then(|| expanded(function, target)).transpose()?;
        let optimized = self.optimizer.run(self.expanded.as_ref().unwrap_or(function), &mut ());
        optimized.map_err(|error| target.lacks(format!("this function ({error})")))
    }
}

fn expanded(function: &Function, target: Target) -> Result<Function, Error> {
    let (mut plan, mut copier) = (Plan::default(), Copier::default());
    plan.reset(function);
    copier.expansion = Some(expand::expansion(target));
    let mut builder = Builder::default();
    builder.keep_idioms(true);
    let copy = copier.copy(function, &plan, u64::MAX, &mut builder);
    copy.map_err(|error| target.lacks(format!("this function ({})", error.message())))
}
