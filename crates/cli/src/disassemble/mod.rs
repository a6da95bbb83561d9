//! Machine code as text. Addresses are offsets in their function, so a listing never depends on where the code was
//! mapped.

mod aarch64;
mod x64;

use std::fmt::{self, Display};
use std::rc::Rc;

use sheerleg::{FuncId, Image, PositionPart, Target, Trap};

/// The listing of some of an image's functions. The source positions of WebAssembly are offsets in its bytes.
pub fn listing<'a>(
    image: &'a Image,
    functions: &'a [FuncId],
    name: impl Fn(FuncId) -> String,
    is_wasm: bool,
) -> impl Display {
    let mut names = vec![String::new(); image.functions().map(|id| id.index() + 1).max().unwrap_or(0)];
    image.functions().for_each(|id| names[id.index()] = name(id).escape_debug().to_string());
    let names = Rc::<[String]>::from(names);
    fmt::from_fn(move |f| {
        functions.iter().enumerate().try_for_each(|(index, &id)| {
            f.write_str(if index == 0 { "" } else { "\n" })?;
            let starts = image.positions(id).into_iter().flat_map(|positions| positions.starts()).collect();
            write_function(f, Symbols { image: image.clone(), names: names.clone(), within: id, starts, is_wasm })
        })
    })
}

fn write_function(f: &mut fmt::Formatter, symbols: Symbols) -> fmt::Result {
    let image = symbols.image.clone();
    let Some(code) = image.machine_code(symbols.within) else { return Ok(()) };
    writeln!(f, "{}:", symbols.names[symbols.within.index()])?;
    match image.target() {
        Target::X86_64 => x64::write_instructions(f, code.instructions, symbols)?,
        Target::Aarch64 => aarch64::write_instructions(f, code.instructions, &symbols)?,
    }
    if code.is_stub {
        return writeln!(f, "{:6x}:  dq <host address>", code.instructions.len());
    }
    for (row, offset) in code.data.chunks(16).zip((code.instructions.len()..).step_by(16)) {
        let bytes: Vec<_> = row.iter().map(|byte| format!("{byte:#04x}")).collect();
        writeln!(f, "{offset:6x}:  db {}", bytes.join(", "))?;
    }
    Ok(())
}

fn write_line(f: &mut fmt::Formatter, symbols: &Symbols, offset: usize, text: &str, trap: Option<Trap>) -> fmt::Result {
    write!(f, "{offset:6x}:  {text}")?;
    trap.iter().try_for_each(|trap| write!(f, "  ; {}", trap.name()))?;
    // A source position is shown where its code starts.
    if let (Some(positions), Ok(offset)) = (symbols.image.positions(symbols.within), u32::try_from(offset))
        && symbols.starts.binary_search(&offset).is_ok()
    {
        let mut lead = "  ;";
        for part in positions.parts(offset) {
            match part {
                PositionPart::At(position) if symbols.is_wasm => write!(f, "{lead} at byte {position:#x}")?,
                PositionPart::At(position) => write!(f, "{lead} at {position}")?,
                PositionPart::InlinedFrom(callee) => {
                    let lead = if lead == "  ;" { lead } else { "" };
                    write!(f, "{lead} in {}", symbols.names.get(callee.index()).map_or("?", String::as_str))?;
                }
            }
            lead = ", inlined";
        }
    }
    writeln!(f)
}

/// Names the targets of one function's jumps, calls and references to data.
#[derive(Clone)]
struct Symbols {
    image: Image,
    names: Rc<[String]>,
    within: FuncId,
    /// The offsets at which its source position changes.
    starts: Rc<[u32]>,
    is_wasm: bool,
}

impl Symbols {
    fn name(&self, address: usize) -> Option<String> {
        Some(match self.image.function_at(address)? {
            (id, 0) => self.names[id.index()].clone(),
            (id, offset) if id == self.within => format!(".{offset:x}"),
            (id, offset) => format!("{}+{offset:#x}", self.names[id.index()]),
        })
    }
}
