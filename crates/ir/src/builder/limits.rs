//! How large a function may grow, and how much its phis may cost.
//!
//! The size is checked wherever one call can add more than it was given, and at the end.

use super::Builder;
use crate::{BuildErrorKind, Signature};

/// The steps that phis may take, whatever the client allows. They take about a second.
const MAX_PHI_STEPS: u64 = 1 << 28;

impl Builder {
    /// The most that a function may have of nodes, listed operands, edges' arguments and cases together.
    pub const MAX_SIZE: usize = 1 << 23;
    /// The most parameters that a function may have, and the most results.
    pub const MAX_PARAMS: usize = 1 << 16;
    /// The most bytes of stack slots that a function may have.
    pub const MAX_STACK_BYTES: u32 = 1 << 28;

    /// Makes the function fail with [`BuildErrorKind::TooManyPhis`] rather than spend more than this many steps on
    /// phis. Their number can be quadratic, as when thousands of variables differ among thousands of edges; a client
    /// that takes such input can then build again with its variables in a stack slot. No function gets more than
    /// 2<sup>28</sup>.
    pub fn limit_phis(&mut self, steps: u64) {
        self.phi_budget = steps;
    }

    /// The steps that this function has spent on phis, or the last one if it is finished.
    #[inline]
    pub fn phi_steps(&self) -> u64 {
        self.variables.work() + self.other_phi_steps
    }

    /// Holds this and later functions to less than [`MAX_SIZE`](Builder::MAX_SIZE).
    pub fn limit_size(&mut self, size: usize) {
        self.forgone_size = Self::MAX_SIZE.saturating_sub(size);
    }

    /// Pays for steps that the table of variables does not count.
    pub(crate) fn spend_on_phis(&mut self, steps: usize) {
        self.other_phi_steps += steps as u64;
    }

    /// Checks the limits, after phis were made or before `inputs` more phi inputs might be.
    #[inline]
    pub(super) fn can_afford(&mut self, inputs: usize) -> bool {
        let spent = self.phi_steps();
        if spent + (self.out.function.pool.len() + inputs) as u64 > self.phi_budget || spent > MAX_PHI_STEPS {
            self.refuse_phis();
        }
        self.has_room(0)
    }

    /// Checks that the function may grow by so much, and that nothing has failed.
    #[inline]
    pub(crate) fn has_room(&mut self, more: usize) -> bool {
        if self.out.function.nodes.len() + self.out.function.listed_operands() + more + self.forgone_size
            > Self::MAX_SIZE
        {
            self.refuse_size();
        }
        self.error.is_none()
    }

    #[inline]
    pub(super) fn check_signature(&mut self, signature: &Signature) {
        if signature.params.len().max(signature.results.len()) > Self::MAX_PARAMS {
            self.fail(
                BuildErrorKind::Limit,
                format!("the function exceeds {} parameters or results", Self::MAX_PARAMS),
            );
        }
    }

    #[cold]
    pub(super) fn refuse_phis(&mut self) {
        let message = "the function's phis exceed their budget: too many variables differ on too many edges";
        self.fail(BuildErrorKind::TooManyPhis, message.into());
    }

    #[cold]
    fn refuse_size(&mut self) {
        let most = Self::MAX_SIZE - self.forgone_size;
        self.fail(BuildErrorKind::Limit, format!("the function exceeds {most} nodes and arguments"));
    }
}
