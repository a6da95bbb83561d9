//! Takes a file as a program: `.wasm`, `.wat` or `.sir`.

use std::borrow::Cow;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use sheerleg::{Declaration, FuncId, Module, ParseError};
use sheerleg_wasm::{Budget, Options};

use super::{Input, Kind};
use crate::names::choices;

/// What `run` and `compile` take.
pub enum Source<'a> {
    /// A module in the binary format, not yet validated.
    Wasm(Cow<'a, [u8]>),
    Ir(Module),
}

impl Input {
    pub fn source(&self) -> Result<Source<'_>> {
        match self.one_of(Kind::PROGRAMS)? {
            (Kind::Wasm, _) => Ok(Source::Wasm(Cow::Borrowed(&self.bytes))),
            (Kind::Wat, text) => self.assemble(&text).map(|bytes| Source::Wasm(Cow::Owned(bytes))),
            (_, text) => text.parse().map(Source::Ir).map_err(|error: ParseError| anyhow!("{}:{error}", self.name)),
        }
    }

    /// The file's functions as IR, and the id of the one that is named, if one is.
    pub fn ir(&self, function: Option<&str>) -> Result<(Module, Option<FuncId>)> {
        let (module, wasm) = match self.source()? {
            Source::Ir(module) => (module, None),
            Source::Wasm(bytes) => {
                let translated = sheerleg_wasm::Module::translate_within(&bytes, self.budget_for(&bytes));
                (translated.context(self.name.clone())?, Some(bytes))
            }
        };
        // Only a compiled module knows its exports.
        let options = || Options { budget: self.budget, ..Options::default() };
        let exported = |name| sheerleg_wasm::Module::with_options(wasm.as_ref()?, options()).ok()?.find_function(name);
        let find = |name| find_in_ir(&module, name).or_else(|| exported(name)).ok_or_else(|| self.no_function(name));
        let id = function.map(find).transpose()?;
        Ok((module, id))
    }

    /// The file's functions as IR, and the one that is named or is the only one. It has a body.
    pub fn one_function(&self, function: Option<&str>) -> Result<(Module, FuncId)> {
        let (module, chosen) = self.ir(function)?;
        // The Wasm front end adds stubs of its own.
        let is_own = |declared: &Declaration| declared.body().is_some() && !declared.name().starts_with("sheerleg.");
        let defined: Vec<_> = module.iter().filter(|(_, declared)| is_own(declared)).collect();
        let id = match (chosen, &defined[..]) {
            (Some(id), _) | (None, &[(id, _)]) => id,
            (None, []) => bail!("{}: no function has a body", self.name),
            (None, _) => {
                let names = choices(defined.iter().map(|(_, declared)| declared.name()));
                bail!("{}: choose a function with --function{names}", self.name)
            }
        };
        ensure!(module[id].body().is_some(), "{}: `{}` is an import, with no body", self.name, module[id].name());
        Ok((module, id))
    }

    pub fn budget_for(&self, module: &[u8]) -> Budget {
        self.budget.unwrap_or(Budget::for_size(module.len()))
    }

    pub fn no_function(&self, name: &str) -> Error {
        anyhow!("{}: there is no function `{}`", self.name, name.escape_debug())
    }
}

/// The function with this name, or else with this index.
pub fn find_in_ir(module: &Module, name: &str) -> Option<FuncId> {
    module.find(name).or_else(|| name.parse().ok().filter(|&index| index < module.len()).map(FuncId::new))
}
