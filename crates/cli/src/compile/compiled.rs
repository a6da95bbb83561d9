//! A program of either kind, in executable memory.

use std::ptr;

use anyhow::Result;
use sheerleg::{Compiler, FuncId, Hosts, Image, Observer, Program, Timings};

use crate::input::find_in_ir;

#[allow(clippy::large_enum_variant, reason = "the command makes only one")]
pub enum Compiled {
    Wasm(sheerleg_wasm::Module),
    Ir { module: sheerleg::Module, program: Program, timings: Timings },
}

impl Compiled {
    pub fn of_ir(module: sheerleg::Module, mut compiler: Compiler, is_timed: bool) -> Result<Compiled> {
        // Nothing runs, so any address will do for an import.
        let mut hosts = Hosts::new();
        let functions = module.iter().map(|(_, declared)| declared.name());
        let names = functions.chain(module.data_objects().map(|(_, declared)| declared.name()));
        names.for_each(|name| hosts.add_address(name, ptr::null()));
        let mut timings = Timings::default();
        let observer: &mut dyn Observer = if is_timed { &mut timings } else { &mut () };
        let program = Program::with_compiler(&module, &hosts, &mut compiler, observer)?;
        timings.lap("link");
        Ok(Compiled::Ir { module, program, timings })
    }

    pub fn image(&self) -> &Image {
        match self {
            Compiled::Wasm(module) => module.image(),
            Compiled::Ir { program, .. } => program.image(),
        }
    }

    pub fn function_count(&self) -> usize {
        match self {
            Compiled::Wasm(module) => module.functions().len(),
            Compiled::Ir { module, .. } => module.iter().filter_map(|(_, declared)| declared.body()).count(),
        }
    }

    pub fn listing<'a>(&'a self, functions: &'a [FuncId]) -> impl std::fmt::Display {
        let name = |id| sheerleg_wasm::demangle(&self.name(id)).into_owned();
        crate::disassemble::listing(self.image(), functions, name, matches!(self, Compiled::Wasm(_)))
    }

    pub fn name(&self, id: FuncId) -> String {
        match self {
            Compiled::Wasm(module) => module.function_name(id),
            Compiled::Ir { module, .. } => module[id].name().to_owned(),
        }
    }

    pub fn find(&self, name: &str) -> Option<FuncId> {
        match self {
            Compiled::Wasm(module) => module.find_function(name),
            Compiled::Ir { module, .. } => find_in_ir(module, name),
        }
    }

    pub fn timings(&self) -> Option<&Timings> {
        match self {
            Compiled::Wasm(module) => module.timings(),
            Compiled::Ir { timings, .. } => Some(timings),
        }
    }
}
