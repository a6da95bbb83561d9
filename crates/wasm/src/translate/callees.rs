//! The IR of a module's small functions, for the inliner.
//!
//! Each is translated when a call first asks for it, with its own calls left as they are. So it is the same whichever
//! thread asks, and whenever.

use std::sync::{Mutex, OnceLock, PoisonError};

use sheerleg::{Callees, Candidate, FuncId, Function};

use super::fixed_tables::FixedTables;
use super::{Environment, Translator};
use crate::declarations::Declarations;
use crate::decode::Bodies;

/// A body is not translated to be weighed if it has more than this many bytes for each unit of weight, and a few more.
const BYTES_PER_WEIGHT: usize = 7;
const SPARE_BYTES: usize = 16;
/// Translating a body stops at this size, far past any that is inlined, since no budget pays for it.
const MAX_SIZE: usize = 2000;

/// What a module's calls may reach.
pub(crate) trait ModuleCallees: Callees {
    fn fixed_tables(&self) -> &FixedTables;
}

pub(crate) struct SmallFunctions<'m, E> {
    module: &'m Declarations,
    bodies: &'m Bodies<'m>,
    environment: E,
    known: Vec<OnceLock<Option<Box<Candidate<Function>>>>>,
    fixed_tables: OnceLock<FixedTables>,
    idle: Mutex<Vec<Translator<'m, E>>>,
}

impl<'m, E: Environment + Clone> SmallFunctions<'m, E> {
    pub fn new(module: &'m Declarations, bodies: &'m Bodies, environment: E) -> Self {
        let known = module.functions.iter().map(|_| OnceLock::new()).collect();
        SmallFunctions { module, bodies, environment, known, fixed_tables: OnceLock::new(), idle: Mutex::default() }
    }

    /// An invalid function is left to be reported in its own turn.
    fn translate(&self, function: u32) -> Option<Box<Candidate<Function>>> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut translator = spare.unwrap_or_else(|| Translator::new(self.module, self.environment.clone()));
        let body = translator.translate_small(self.bodies, function, MAX_SIZE)?;
        // A clone leaves the builder's large buffers behind.
        let candidate = Candidate::weigh(&body, Candidate::MOST).map(|candidate| Box::new(candidate.cloned()));
        translator.builder.recycle(body);
        idle().push(translator);
        candidate
    }
}

impl<E: Environment + Clone + Send + Sync> ModuleCallees for SmallFunctions<'_, E> {
    fn fixed_tables(&self) -> &FixedTables {
        self.fixed_tables.get_or_init(|| FixedTables::find(self.module, self.bodies))
    }
}

impl<E: Environment + Clone + Send + Sync> Callees for SmallFunctions<'_, E> {
    #[inline]
    fn candidate(&self, id: FuncId, most: u32) -> Option<Candidate<&Function>> {
        let function = id.index() as u32;
        let is_own = (self.module.imported_functions..self.known.len()).contains(&id.index());
        if !is_own || self.bodies.size(function) > BYTES_PER_WEIGHT * most as usize + SPARE_BYTES {
            return None;
        }
        Some(self.known[id.index()].get_or_init(|| self.translate(function)).as_deref()?.as_ref())
    }
}
