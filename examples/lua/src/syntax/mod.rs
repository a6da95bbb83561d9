//! From source to bytecode. Nothing here concerns the JIT.

mod expressions;
mod lexer;
mod parser;
mod statements;
mod tree;

use crate::bytecode::Program;
use crate::error::Error;

pub fn compile(source: &[u8]) -> Result<Program, Error> {
    statements::generate(&parser::parse(lexer::tokens(source)?)?)
}

/// Whether Lua's standard library has a global of this name that the subset lacks.
pub fn is_missing_library(name: &str) -> bool {
    "_ENV _G _VERSION arg assert collectgarbage coroutine debug dofile error getmetatable io ipairs load loadfile math \
     next os package pairs pcall rawequal rawget rawlen rawset require select setmetatable string table tonumber \
     tostring type utf8 warn xpcall"
        .split(' ')
        .any(|known| known == name)
}
