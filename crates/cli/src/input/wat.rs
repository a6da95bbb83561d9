//! WebAssembly text, through the `wast` crate.

use std::collections::HashMap;

use anyhow::{Error, Result, anyhow};
use wast::core::{Func, FuncKind, Instruction, Module, ModuleField, ModuleKind};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};
use wast::token::Index;
use wast::{Wast, Wat};

use super::Input;

impl Input {
    pub(super) fn assemble(&self, text: &str) -> Result<Vec<u8>> {
        buffer(text).and_then(|buffer| encode(&mut parser::parse(&buffer)?)).map_err(|error| {
            let count = |buffer: ParseBuffer| parser::parse::<Wast>(&buffer).map(|script| script.directives.len());
            match buffer(text).and_then(count) {
                Ok(2..) => anyhow!("{}: this is a test script, for `sheerleg wast`, not one module", self.name),
                _ => self.wat_error(text, &error),
            }
        })
    }

    pub fn wat_error(&self, text: &str, error: &wast::Error) -> Error {
        let offset = error.span().offset();
        if text.get(offset..).is_some_and(|rest| rest.starts_with("component")) {
            return self.error_at(text, offset, "this is a WebAssembly component, not a module");
        }
        self.error_at(text, offset, &error.message())
    }
}

/// Readies text for parsing, with every character that the specification allows.
pub fn buffer(text: &str) -> Result<ParseBuffer<'_>, wast::Error> {
    let mut lexer = Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    ParseBuffer::new_with_lexer(lexer)
}

pub fn encode(wat: &mut Wat) -> Result<Vec<u8>, wast::Error> {
    if let Wat::Module(Module { kind: ModuleKind::Text(fields), .. }) = wat {
        for field in fields {
            if let ModuleField::Func(Func { kind: FuncKind::Inline { expression, .. }, .. }) = field {
                number_labels(&mut expression.instrs);
            }
        }
    }
    wat.encode()
}

/// `wast` searches the open blocks for each named label, which is quadratic in a deep nest. It reports those left here.
fn number_labels(instructions: &mut [Instruction]) {
    // The depth at which each name is bound, and for each open block its name and the binding that it hides.
    let (mut depths, mut open) = (HashMap::new(), Vec::new());
    for instruction in instructions {
        let number = |label: &mut Index| {
            if let Index::Id(id) = label
                && let Some(Some(depth)) = depths.get(&Some(id.name()))
            {
                *label = Index::Num((open.len() - 1 - depth) as u32, id.span());
            }
        };
        match instruction {
            Instruction::br(label) | Instruction::br_if(label) => number(label),
            Instruction::br_table(table) => table.labels.iter_mut().chain([&mut table.default]).for_each(number),
            Instruction::block(block) | Instruction::loop_(block) | Instruction::if_(block) => {
                let name = block.label.map(|id| id.name());
                open.push((name, depths.insert(name, Some(open.len())).flatten()));
            }
            Instruction::end(_) => depths.extend(open.pop()),
            // The blocks of exception handling, which the engine will refuse.
            Instruction::try_(_) | Instruction::try_table(_) => return,
            _ => {}
        }
    }
}
