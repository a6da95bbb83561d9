//! Entries for on-stack replacement: further functions made from one record.

use super::{Builder, Label, Order};
use crate::{BuildError, BuildErrorKind, Copier, Function, Signature};

impl Builder {
    /// Makes the function that starts at a label instead of at the entry, as on-stack replacement needs. It takes the
    /// label's parameters and gives the same results. The builder keeps its record, for other labels and for
    /// [`finish`](Builder::finish).
    ///
    /// The label's code usually sets each live variable and jumps to the header of a loop, which may be an inner one.
    /// Reading a variable or value that this entry has not supplied is an error. It needs [`Order::Any`].
    #[track_caller]
    pub fn finish_at(&mut self, entry: Label) -> Result<Function, BuildError> {
        self.enter();
        if !self.recording {
            self.fail(BuildErrorKind::Order, "another entry needs a function that began with `Order::Any`".into());
        }
        self.check_closed();
        self.check_labels_bound();
        let start = self.recorded_block(self.accept(entry));
        if start.is_none() {
            self.fail(BuildErrorKind::Control, "the entry's label has not been bound".into());
        }
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        let (record, start) = (&self.out.function, start.expect("a missing block is an error"));
        let params = record.params(start).map(|param| record[param].ty).collect();
        let mut builder = Builder::default();
        builder.start(&Signature { params, ..record.signature.clone() }, Order::Promised);
        builder.phi_budget = self.phi_budget;
        builder.cancel.clone_from(&self.cancel);
        builder.redeclare(&self.declared);
        Copier::default().replay_from(start, record, &self.places, &mut builder);
        builder.finish().map_err(|error| BuildError { message: format!("from this entry, {}", error.message), ..error })
    }
}
