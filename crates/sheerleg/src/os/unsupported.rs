//! A host on which code can be compiled but not run. Neither a mapping nor a stack can exist here.

use std::env::consts::{ARCH, OS};
use std::ops::Range;

use super::{Landing, Protection, Registers};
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
}

pub(crate) enum Stack {}

impl Stack {
    pub fn new() -> Result<Self, Error> {
        refuse()
    }

    pub fn range(&self) -> Range<usize> {
        match *self {}
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Thread;

impl Thread {
    pub fn current() -> Self {
        Thread
    }
}

#[derive(Debug)]
pub(crate) enum Timer {}

impl Timer {
    pub fn start(_: Thread) -> Result<Self, Error> {
        refuse()
    }
}

pub(crate) unsafe fn call(_: *const u8, _: &mut Registers, _: Option<usize>, _: *mut Landing) {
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
