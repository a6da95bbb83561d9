//! A host on which code can be compiled but not run. Neither a mapping nor a stack can exist here.

use std::env::consts::{ARCH, OS};
use std::ops::Range;

use super::{HostBody, Landing, Protection, Registers, Returned};
use crate::Error;

pub(crate) fn check_host() -> Result<(), Error> {
    refuse()
}

pub(crate) fn publish_code(_: &[u8]) -> Result<(), Error> {
    refuse()
}

pub(crate) fn page_size() -> usize {
    super::PAGE
}

pub(crate) fn fork_count() -> Option<usize> {
    None
}

pub(crate) fn between_forks<T>(_: impl FnOnce() -> T) -> Option<T> {
    None
}

pub(crate) fn fence_other_threads() -> Result<(), Error> {
    Ok(())
}

fn refuse<T>() -> Result<T, Error> {
    Err(Error::UnsupportedHost(format!(
        "generated code runs only on Linux, on x86-64 or AArch64, and this is {ARCH} {OS}"
    )))
}

#[derive(Debug)]
pub(crate) enum Mapping {}

impl Mapping {
    pub fn new(_: usize, _: Protection) -> Result<Self, Error> {
        refuse()
    }

    pub fn aligned(_: usize, _: usize) -> Result<Self, Error> {
        refuse()
    }

    pub fn two_views(_: usize) -> Result<(Self, Self), Error> {
        refuse()
    }

    pub fn start(&self) -> *mut u8 {
        match *self {}
    }

    pub fn len(&self) -> usize {
        match *self {}
    }

    pub fn resize(&mut self, _: usize) -> Result<(), Error> {
        match *self {}
    }

    pub fn protect(&self, _: Range<usize>, _: Protection) -> Result<(), Error> {
        match *self {}
    }

    pub fn discard(&self, _: Range<usize>) {
        match *self {}
    }

    pub fn refuse_huge_pages(&self) {
        match *self {}
    }
}

pub(crate) struct SignalStack;

pub(crate) fn receive_faults() -> Result<SignalStack, Error> {
    refuse()
}

pub(crate) fn own_stack() -> Option<Range<usize>> {
    None
}

pub(crate) fn stack_pointer() -> usize {
    0
}

pub(crate) unsafe fn memory_base() -> usize {
    0
}

pub(crate) unsafe fn restore_memory_base(_: usize) {}

/// The mode is left as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatMode;

impl FloatMode {
    pub const DEFAULT: Self = FloatMode;

    pub fn save(_: &std::cell::Cell<Self>) {}

    pub fn is_default(self) -> bool {
        true
    }

    pub fn set(&self) {}
}

#[derive(Debug, Default)]
pub(crate) struct Thread {}

impl Thread {
    pub fn is_known(&self) -> bool {
        true
    }

    pub fn become_current(&self) {}
}

#[derive(Debug)]
pub(crate) enum Timer {}

impl Timer {
    pub fn start(_: &Thread) -> Result<Self, Error> {
        refuse()
    }
}

pub(crate) unsafe fn call(_: *const u8, _: Registers, _: Option<usize>, _: *mut Landing, _: *mut usize) -> Returned {
    unreachable!("a call needs a stack")
}

pub(crate) unsafe extern "C" fn gate(_: usize, _: usize, _: usize, _: usize, _: HostBody) -> u32 {
    unreachable!("a call needs a stack")
}

pub(crate) const CONTEXT_REGISTER: usize = 0;

pub(crate) fn exit_entry() -> usize {
    0
}

pub(crate) fn link_entry() -> usize {
    0
}

pub(crate) fn append_to_own_file(_: &str) -> std::io::Result<std::fs::File> {
    Err(std::io::ErrorKind::Unsupported.into())
}

pub(crate) fn is_open_elsewhere(_: &std::fs::File) -> bool {
    false
}
