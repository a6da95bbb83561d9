//! Switches for finding the pass, and then the one rewrite, that makes wrong code.

use std::fmt;

use crate::passes::PASSES;

/// Which rewrites the optimizer may make. By default it makes all, and verifies only in a build with assertions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassControls {
    /// A bit for each row of the table.
    off: u32,
    /// How many rewrites the passes may still make, over all functions. Halve it until the fault appears.
    pub rewrites: u64,
    /// Whether each pass's result is checked by [`Function::verify`](sheerleg_ir::Function::verify).
    pub verify: bool,
    /// Whether the functions make up a whole program, rather than the parts that the client has found hot. The same
    /// passes run, but each copy of a function must promise more.
    pub is_whole_program: bool,
}

impl Default for PassControls {
    fn default() -> Self {
        PassControls { off: 0, rewrites: u64::MAX, verify: cfg!(debug_assertions), is_whole_program: false }
    }
}

impl PassControls {
    /// The name of each pass, in the order in which they run.
    pub fn names() -> impl Iterator<Item = &'static str> {
        PASSES.iter().map(|pass| pass.name)
    }

    /// Keeps a pass from running.
    pub fn switch_off(&mut self, name: &str) -> Result<(), UnknownPass> {
        self.off |= 1 << Self::names().position(|known| known == name).ok_or_else(|| UnknownPass(name.into()))?;
        Ok(())
    }

    /// Whether a pass may run.
    pub fn is_on(&self, name: &str) -> bool {
        self.off == 0 || Self::names().position(|known| known == name).is_none_or(|row| self.off >> row & 1 == 0)
    }

    /// Pays for one rewrite, if any is left.
    pub(crate) fn allow_rewrite(&mut self) -> bool {
        self.rewrites.checked_sub(1).map(|left| self.rewrites = left).is_some()
    }
}

/// A name that no pass has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownPass(String);

impl fmt::Display for UnknownPass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = PassControls::names().collect::<Vec<_>>().join(", ");
        write!(f, "there is no pass `{}`; the passes are {names}", self.0.escape_debug())
    }
}

impl std::error::Error for UnknownPass {}
