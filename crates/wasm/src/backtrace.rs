//! A guest's backtrace as people read it: with demangled names, and offsets in the module's bytes.

use std::borrow::Cow;
use std::fmt::{self, Write};

use sheerleg::Frame;

/// A name that is or would become longer stays as it is. A short one can stand for text of exponential length.
const MAX_NAME_BYTES: usize = 4096;

pub(crate) fn write_frame(f: &mut fmt::Formatter, frame: &Frame) -> fmt::Result {
    write!(f, "{} + {:#x}", demangle(&frame.name).escape_debug(), frame.offset)?;
    frame.positions.iter().try_for_each(|offset| write!(f, " at byte {offset:#x}"))
}

/// A function's name as its source has it, if Rust or C++ has mangled it. Any other name stays as it is.
pub fn demangle(name: &str) -> Cow<'_, str> {
    let mut text = Bounded(String::new());
    let written = if name.len() > MAX_NAME_BYTES || !name.starts_with('_') {
        None
    } else if let Ok(rust) = rustc_demangle::try_demangle(name) {
        write!(text, "{rust:#}").ok()
    } else {
        // Without its prefix, a name would be read as a type.
        let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
        symbol.and_then(|symbol| symbol.structured_demangle(&mut text, &Default::default()).ok())
    };
    written.map_or(name.into(), |()| text.0.into())
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES { Err(fmt::Error) } else { self.0.write_str(text) }
    }
}
