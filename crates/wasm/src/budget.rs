//! What compiling a whole module may cost.

use sheerleg::Function;

use crate::{Error, Result};

/// What compiling a whole module may cost. Past any part of it the module is refused with [`Error::OverBudget`], on
/// any number of threads alike.
///
/// ```
/// use sheerleg_wasm::{Budget, Error, Module, Options};
///
/// let bytes = wat::parse_str("(module (func (export \"run\")))")?;
/// let budget = Budget { code: 10, ..Budget::for_size(bytes.len()) };
/// let refused = Module::with_options(&bytes, Options { budget: Some(budget), ..Options::default() });
/// assert!(matches!(refused, Err(Error::OverBudget(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The most steps of work, which stand for time. The same module always takes the same number.
    pub work: u64,
    /// The most bytes that compiling any one function may take, by an estimate that is several times the usual need.
    /// Functions that are large for their bytes are compiled one at a time.
    pub memory: usize,
    /// The most bytes of machine code.
    pub code: usize,
}

// Optimized builds of Go, Lua and zstd take under 1 step and 1.3 bytes of code for each of their bytes. SQLite with no
// inlining before ours takes the most that was measured: 2.7 steps and 2.3 bytes.
pub(crate) const WORK_PER_BYTE: u64 = 16;
const MEMORY_PER_BYTE: usize = 1024;
const CODE_PER_BYTE: usize = 16;

impl Budget {
    /// Leaves only the limits on each function.
    pub const UNLIMITED: Budget = Budget { work: u64::MAX, memory: usize::MAX, code: usize::MAX };

    /// The default for a module of so many bytes.
    pub fn for_size(bytes: usize) -> Budget {
        Budget {
            work: WORK_PER_BYTE.saturating_mul(bytes as u64).saturating_add(1 << 22),
            memory: MEMORY_PER_BYTE.saturating_mul(bytes).saturating_add(512 << 20),
            code: CODE_PER_BYTE.saturating_mul(bytes).saturating_add(16 << 20),
        }
    }

    pub(crate) fn out_of_work(&self) -> Error {
        Error::OverBudget(format!("{} steps of work", self.work))
    }

    pub(crate) fn out_of_memory(&self) -> Error {
        Error::OverBudget(format!("{} bytes of memory", self.memory))
    }

    /// The limits on compiling one function. They are the same for each, since they can change its code.
    pub(crate) fn limits(&self) -> sheerleg::Limits {
        sheerleg::Limits { cancel: None, work: self.work, memory: self.memory }
    }
}

/// The steps to charge for a function that is not compiled to machine code.
pub(crate) fn size(function: &Function) -> u64 {
    (function.nodes().len() + function.listed_operands()) as u64
}

/// What a module has spent. Functions are charged in the order of their indices.
pub(crate) struct Spending {
    budget: Budget,
    work: u64,
    code: usize,
}

impl Spending {
    pub fn new(budget: Budget) -> Self {
        Spending { budget, work: 0, code: 0 }
    }

    pub fn charge(&mut self, work: u64, code: usize) -> Result<()> {
        self.work += work;
        self.code += code;
        if self.work > self.budget.work {
            return Err(self.budget.out_of_work());
        } else if self.code > self.budget.code {
            return Err(Error::OverBudget(format!("{} bytes of code", self.budget.code)));
        }
        Ok(())
    }
}
