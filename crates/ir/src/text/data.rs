//! Data objects as text, in both directions.

use std::fmt::{self, Formatter};

use super::lexer::{Cursor, Kind, Parsed};
use super::print::quoted;
use crate::{Data, DataDeclaration, DataId, Module, Pointee, Type};

/// Shorter runs of zeros or of printable bytes are written as numbers.
const SHORTEST_RUN: usize = 4;

impl Cursor<'_> {
    pub(super) fn data_name(&mut self, module: &Module) -> Parsed<DataId> {
        let name = self.name("a data object")?;
        let missing = || self.error(name.token, format!("there is no data object {}", name.token));
        module.find_data(&name.text).map_or_else(missing, Ok)
    }

    /// Moves past the options and contents of a data object. It adds up the runs of zeros, which take no room in the
    /// text, so as to refuse too many before any is made.
    pub(super) fn skip_data(&mut self, zeros: &mut u64) -> Parsed<()> {
        while !self.at_line_end() && self.next.text != "[" {
            self.advance();
        }
        let bracket = self.next;
        self.expect("[")?;
        while !self.eat("]") {
            let token = self.advance();
            if token.kind == Kind::End {
                return self.error(bracket, "this `[` has no `]`");
            } else if token.text == "zeros" && self.next.kind == Kind::Number {
                *zeros += self.count(Data::MAX_BYTES.into())?;
                if *zeros > Data::MAX_BYTES.into() {
                    return self.error(token, format!("the module's data exceeds {} bytes", Data::MAX_BYTES));
                }
            }
        }
        Ok(())
    }

    /// Reads the options and contents of a data object.
    pub(super) fn data(&mut self, module: &Module) -> Parsed<Data> {
        let mut data = Data::new([]);
        while !self.eat("=") {
            if self.eat("align") {
                data.align = self.count(Data::MAX_ALIGN.into())? as u32;
            } else if self.eat("writable") {
                data.writable = true;
            } else {
                return self.expected("`writable`, `align` or `=`");
            }
        }
        self.expect("[")?;
        let mut is_first = true;
        while self.has_item(std::mem::take(&mut is_first), "]")? {
            self.item(&mut data, module)?;
        }
        Ok(data)
    }

    fn item(&mut self, data: &mut Data, module: &Module) -> Parsed<()> {
        if self.eat("zeros") {
            let count = self.count(Data::MAX_BYTES.into())?;
            data.bytes.resize(data.bytes.len() + count as usize, 0);
        } else if self.eat("function") {
            data.push_pointer(Pointee::Function(self.function_name(module)?));
        } else if self.eat("data") {
            data.push_pointer(Pointee::Data(self.data_name(module)?));
        } else if self.next.kind == Kind::Quoted {
            data.bytes.extend(self.name("a string")?.text.bytes());
        } else if self.next.kind == Kind::Number {
            data.bytes.push(self.count(u8::MAX.into())? as u8);
        } else {
            let is_allowed = |text: &str| super::lexer::type_named(text).filter(|&ty| ty != Type::Ref);
            let ty = self.require("a byte, a string, a typed number, `zeros`, `function` or `data`", is_allowed)?;
            data.bytes.extend(&self.literal(ty)?.wide_bits().to_le_bytes()[..ty.bits() as usize / 8]);
        }
        Ok(())
    }
}

pub(super) fn write(f: &mut Formatter, module: &Module, declared: &DataDeclaration) -> fmt::Result {
    let name = quoted(declared.name());
    let Some(data) = declared.contents() else { return writeln!(f, "import data {name}") };
    let (mut items, mut written) = (Vec::new(), 0);
    for &(offset, pointee) in &data.pointers {
        list_bytes(&data.bytes[written..offset as usize], &mut items);
        items.push(match pointee {
            Pointee::Function(id) => format!("function {}", quoted(module[id].name())),
            Pointee::Data(id) => format!("data {}", quoted(module.data.declared[id].name())),
        });
        written = offset as usize + 8;
    }
    list_bytes(&data.bytes[written..], &mut items);
    let writable = if data.writable { " writable" } else { "" };
    writeln!(f, "data {name}{writable} align {} = [{}]", data.align, items.join(", "))
}

fn list_bytes(bytes: &[u8], items: &mut Vec<String>) {
    let kind = |byte: u8| (byte == 0, (b' '..=b'~').contains(&byte) && !b"\"\\".contains(&byte));
    for run in bytes.chunk_by(|&a, &b| kind(a) == kind(b)) {
        match kind(run[0]) {
            (true, _) if run.len() >= SHORTEST_RUN => items.push(format!("zeros {}", run.len())),
            (_, true) if run.len() >= SHORTEST_RUN => items.push(format!("\"{}\"", String::from_utf8_lossy(run))),
            _ => items.extend(run.iter().map(u8::to_string)),
        }
    }
}
