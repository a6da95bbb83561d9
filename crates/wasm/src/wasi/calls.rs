//! The table of calls, which is all that an engine needs to link WASI.
//!
//! A row is derived from a Rust function as the specification derives it from a `witx` signature: a [`Span`] is
//! two parameters, and each value returned adds a pointer through which it is stored.

use std::convert::Infallible;
use std::sync::LazyLock;

use super::abi::{FdFlags, LookupFlags, OpenFlags, Rights, TimeFlags};
use super::error::{Failure, Fault, Result, guest_errno};
use super::memory::{Memory, Span, Word};
use super::{Guest, Interrupt, Wasi, clock, descriptor, directory, file, path, poll, process, socket, stat, transfer};
use crate::ValType;

pub use super::error::Stop;

/// The module from which guests import the calls.
pub const MODULE: &str = "wasi_snapshot_preview1";

/// Makes a call, given the guest's memory and one word per parameter. The upper half of an `i32` is ignored. Returns
/// the error number, which is 0 for success.
pub type Run =
    fn(&mut Wasi, memory: &mut [u8], args: &[u64], is_interrupted: &dyn Fn() -> bool) -> std::result::Result<u16, Stop>;

pub struct Call {
    pub name: &'static str,
    pub params: Vec<ValType>,
    /// Whether the import has an `i32` result. Otherwise it has none.
    pub returns_errno: bool,
    pub run: Run,
}

macro_rules! table {
    ($($module:ident: $($name:ident)*;)*) => {
        vec![$($(row(stringify!($name), $module::$name, |wasi, memory, args, is_interrupted| {
            let mut guest = Guest { wasi, memory: Memory(memory), interrupt: Interrupt(is_interrupted) };
            match $module::$name.handle(&mut guest, Args(args.iter())) {
                Ok(()) => Ok(0),
                Err(Failure::Errno(errno)) => Ok(guest_errno(errno)),
                Err(Failure::Stop(stop)) => Err(stop),
            }
        }),)*)*]
    };
}

pub static CALLS: LazyLock<Vec<Call>> = LazyLock::new(|| {
    table! {
        clock: clock_res_get clock_time_get;
        descriptor: fd_close fd_renumber;
        directory: fd_prestat_get fd_prestat_dir_name fd_readdir;
        file: fd_advise fd_allocate fd_datasync fd_sync fd_seek fd_tell fd_filestat_set_size fd_fdstat_set_flags;
        path: path_open path_create_directory path_remove_directory path_unlink_file path_rename path_link
            path_symlink path_readlink;
        poll: poll_oneoff;
        process: args_get args_sizes_get environ_get environ_sizes_get proc_exit proc_raise sched_yield random_get;
        socket: sock_accept sock_recv sock_send sock_shutdown;
        stat: fd_fdstat_get fd_fdstat_set_rights fd_filestat_get fd_filestat_set_times path_filestat_get
            path_filestat_set_times;
        transfer: fd_read fd_pread fd_write fd_pwrite;
    }
});

fn row<Params, H: Handler<Params>>(name: &'static str, _: H, run: Run) -> Call {
    Call { name, params: H::params(), returns_errno: H::Output::RETURNS_ERRNO, run }
}

struct Args<'a>(std::slice::Iter<'a, u64>);

impl Args<'_> {
    fn word(&mut self) -> u64 {
        *self.0.next().expect("the engine passes one argument per parameter")
    }
}

/// A function that implements a call.
trait Handler<Params> {
    type Output: Output;
    fn params() -> Vec<ValType>;
    fn handle(self, guest: &mut Guest, args: Args) -> Result<()>;
}

macro_rules! handlers {
    ($(($($param:ident)*))*) => {$(
        impl<H: Fn(&mut Guest, $($param),*) -> Result<O>, O: Output, $($param: Param),*> Handler<($($param,)*)> for H {
            type Output = O;
            fn params() -> Vec<ValType> {
                [$($param::TYPES,)* O::POINTERS].concat()
            }
            fn handle(self, guest: &mut Guest, mut args: Args) -> Result<()> {
                self(guest, $($param::decode(&mut args)?),*)?.deliver(&mut guest.memory, &mut args)
            }
        }
    )*};
}
handlers!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G));

trait Param: Sized {
    const TYPES: &[ValType];
    fn decode(args: &mut Args) -> Result<Self>;
}

macro_rules! params {
    ($($param:ty: [$($wasm:ident),*] |$args:ident| $decode:expr;)*) => {$(
        impl Param for $param {
            const TYPES: &[ValType] = &[$(ValType::$wasm),*];
            fn decode($args: &mut Args) -> Result<Self> {
                Ok($decode)
            }
        }
    )*};
}
params! {
    u32: [I32] |args| args.word() as u32;
    u64: [I64] |args| args.word();
    i64: [I64] |args| args.word() as i64;
    Span: [I32, I32] |args| Span { address: u32::decode(args)?, count: u32::decode(args)? };
    Rights: [I64] |args| flags("set of rights", args.word())?;
    FdFlags: [I32] |args| flags("fdflags", u32::decode(args)?)?;
    OpenFlags: [I32] |args| flags("oflags", u32::decode(args)?)?;
    TimeFlags: [I32] |args| flags("fstflags", u32::decode(args)?)?;
    LookupFlags: [I32] |args| flags("lookupflags", u32::decode(args)?)?;
}

fn flags<F: bitflags::Flags<Bits: Into<u64>>>(kind: &'static str, bits: F::Bits) -> Result<F> {
    Ok(F::from_bits(bits).ok_or(Fault::Undefined { kind, value: bits.into() })?)
}

/// What a call yields when it succeeds.
trait Output {
    const POINTERS: &[ValType] = &[];
    const RETURNS_ERRNO: bool = true;
    fn deliver(self, memory: &mut Memory, pointers: &mut Args) -> Result<()>;
}

impl Output for Infallible {
    const RETURNS_ERRNO: bool = false;
    fn deliver(self, _: &mut Memory, _: &mut Args) -> Result<()> {
        match self {}
    }
}

impl Output for () {
    fn deliver(self, _: &mut Memory, _: &mut Args) -> Result<()> {
        Ok(())
    }
}

impl<T: Word> Output for T {
    const POINTERS: &[ValType] = &[ValType::I32];
    fn deliver(self, memory: &mut Memory, pointers: &mut Args) -> Result<()> {
        memory.store(u32::decode(pointers)?, &[self])
    }
}

impl<A: Word, B: Word> Output for (A, B) {
    const POINTERS: &[ValType] = &[ValType::I32; 2];
    fn deliver(self, memory: &mut Memory, pointers: &mut Args) -> Result<()> {
        self.0.deliver(memory, pointers)?;
        self.1.deliver(memory, pointers)
    }
}
