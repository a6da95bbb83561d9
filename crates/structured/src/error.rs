//! What a target cannot do.

use std::fmt;

use sheerleg_ir::Op;

/// A language that this crate writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// WebAssembly.
    Wasm,
    /// WebGPU's shading language.
    Wgsl,
}

/// Something that a target cannot express.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The target.
    pub target: Target,
    /// What it cannot express, such as `` `add` on i64 ``.
    pub what: String,
    /// The name of the function that holds it, where that is known.
    pub function: Option<String>,
}

impl Target {
    #[cold]
    pub(crate) fn lacks(self, what: impl Into<String>) -> Error {
        Error { target: self, what: what.into(), function: None }
    }

    #[cold]
    pub(crate) fn lacks_op(self, op: Op) -> Error {
        self.lacks(format!("`{}`", op.name()))
    }
}

impl Error {
    pub(crate) fn within(self, function: &str) -> Error {
        Error { function: Some(function.into()), ..self }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Target::Wasm => "WebAssembly",
            Target::Wgsl => "WGSL",
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} cannot express {}", self.target, self.what)?;
        self.function.iter().try_for_each(|name| write!(f, ", in `{}`", name.escape_debug()))
    }
}

impl std::error::Error for Error {}
