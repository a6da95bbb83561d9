//! WASI preview 1: what a guest may see of the host.
//!
//! A guest gets nothing that its [`Builder`] does not name: no arguments, no environment, no folders, an empty
//! standard input and discarded output.
//!
//! ```
//! use sheerleg_wasm::wasi::Wasi;
//!
//! let wasi = Wasi::builder()
//!     .args(["sort.wasm", "/data/words.txt"])
//!     .env("LANG", "C")
//!     .dir(std::env::temp_dir(), "/data")
//!     .inherit_stdio()
//!     .build()?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! The engine sees only the table in `calls`. Each call is a function of the same name.

#![deny(unsafe_code)]

mod abi;
mod builder;
pub(crate) mod calls;
mod clock;
mod descriptor;
mod directory;
mod error;
mod file;
mod memory;
mod path;
mod poll;
mod process;
mod signals;
mod socket;
mod stat;
mod stream;
#[cfg(test)]
mod tests;
mod transfer;

use std::ffi::CString;
use std::time::Instant;

pub use builder::Builder;
use error::{Errno, Failure, Result, Stop};

/// One guest's arguments, environment and open descriptors.
#[derive(Debug)]
pub struct Wasi {
    args: Vec<CString>,
    /// Each is `NAME=value`.
    environment: Vec<CString>,
    descriptors: descriptor::Table,
    /// Zero on the guest's monotonic clock.
    started: Instant,
}

impl Wasi {
    /// Starts to describe a guest that can see nothing.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

/// What each call works on.
struct Guest<'a> {
    wasi: &'a mut Wasi,
    memory: memory::Memory<'a>,
    interrupt: Interrupt<'a>,
}

/// Tells whether the host wants the guest to stop. While it does, signals break off any system call that waits.
#[derive(Clone, Copy)]
struct Interrupt<'a>(&'a dyn Fn() -> bool);

impl Interrupt<'_> {
    fn check(self) -> Result<()> {
        if self.0() { Err(Failure::Stop(Stop::Interrupted)) } else { Ok(()) }
    }

    /// Makes a system call again after each signal that is not the interrupt's.
    fn retry<T>(self, mut call: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            match call() {
                Err(Failure::Errno(Errno::INTR)) => self.check()?,
                result => return result,
            }
        }
    }
}
