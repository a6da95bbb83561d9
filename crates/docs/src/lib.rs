//! Runs the Rust samples of the README and the manual as tests. The command's tests run their other samples.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
