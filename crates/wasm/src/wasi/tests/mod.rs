//! Makes each call through the table, as an engine does. Numbers are spelled out from the specification rather
//! than taken from the code under test.

mod directories;
mod faults;
mod files;
mod host;
mod links;
mod process;
mod sandbox;
mod streams;
mod table;
mod time;

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::calls::{CALLS, Stop};
use super::{Builder, Wasi};

const AGAIN: u16 = 6;
const BADF: u16 = 8;
const EXIST: u16 = 20;
const FBIG: u16 = 22;
const ILSEQ: u16 = 25;
const INVAL: u16 = 28;
const ISDIR: u16 = 31;
const LOOP: u16 = 32;
const NAMETOOLONG: u16 = 37;
const NOENT: u16 = 44;
const NOTDIR: u16 = 54;
const NOTEMPTY: u16 = 55;
const NOTSOCK: u16 = 57;
const NOTSUP: u16 = 58;
const PERM: u16 = 63;
const PIPE: u16 = 64;
const SPIPE: u16 = 70;

// Rights.
const READ: u64 = 1 << 1;
const WRITE: u64 = 1 << 6;
// Ways to open.
const CREATE: u64 = 1;
const DIRECTORY: u64 = 2;
const EXCLUSIVE: u64 = 4;
const TRUNCATE: u64 = 8;
const FOLLOW: u64 = 1;
// Descriptor flags.
const APPEND: u64 = 1;
const NONBLOCK: u64 = 4;
const SYNC: u64 = 16;
// File types.
const IS_DIRECTORY: u64 = 3;
const IS_FILE: u64 = 4;
const IS_LINK: u64 = 7;

/// The preopened folder.
const ROOT: u64 = 3;
const CLOSED: u64 = 99;

// The layout of guest memory. Text and arrays are placed from `HEAP` upward.
const OUT: u64 = 0;
const BUFFER: u64 = 0x100;
const HEAP: usize = 0x8000;
const END: u64 = 0x10000;

/// A guest whose one folder, known to it as `/data`, holds `file` (ten digits), `dir/inner`, an `empty` directory,
/// a `link` to the file and a `dangling` link.
struct Guest {
    wasi: Wasi,
    memory: Vec<u8>,
    heap: usize,
    /// The parent of the guest's folder.
    outside: TempDir,
}

/// A number is one argument. Text and arrays are placed in memory, and passed as address and length.
trait Arg {
    fn pass(&self, guest: &mut Guest) -> Vec<u64>;
}

impl Arg for u64 {
    fn pass(&self, _: &mut Guest) -> Vec<u64> {
        vec![*self]
    }
}

impl Arg for i32 {
    fn pass(&self, _: &mut Guest) -> Vec<u64> {
        vec![*self as u64]
    }
}

impl Arg for &str {
    fn pass(&self, guest: &mut Guest) -> Vec<u64> {
        vec![guest.place(self.as_bytes()), self.len() as u64]
    }
}

/// An array of `iovec`.
impl<const N: usize> Arg for [(u64, u64); N] {
    fn pass(&self, guest: &mut Guest) -> Vec<u64> {
        vec![guest.place_words(&self.map(|(address, size)| address | size << 32)), N as u64]
    }
}

/// An array of `ciovec`.
impl<const N: usize> Arg for [&str; N] {
    fn pass(&self, guest: &mut Guest) -> Vec<u64> {
        self.map(|text| (guest.place(text.as_bytes()), text.len() as u64)).pass(guest)
    }
}

/// Makes a call that may stop the guest.
macro_rules! attempt {
    ($guest:ident.$name:ident($($arg:expr),*)) => {{
        let args: &[Vec<u64>] = &[$(Arg::pass(&$arg, &mut $guest)),*];
        $guest.run(stringify!($name), &args.concat())
    }};
}

/// Checks each call's error number, which is 0 unless one follows `=>`.
macro_rules! check {
    ($($guest:ident.$name:ident($($arg:expr),*) $(=> $errno:expr)?;)*) => {$(
        assert_eq!(attempt!($guest.$name($($arg),*)), Ok(0 $(| $errno)?), "{}", stringify!($name($($arg),*)));
    )*};
}
use {attempt, check};

impl Guest {
    fn new() -> Self {
        Self::with(Wasi::builder())
    }

    fn with(builder: Builder) -> Self {
        let outside = TempDir::new().unwrap();
        let root = outside.path().join("root");
        fs::create_dir_all(root.join("dir")).unwrap();
        fs::create_dir(root.join("empty")).unwrap();
        fs::write(root.join("file"), "0123456789").unwrap();
        fs::write(root.join("dir/inner"), "inner").unwrap();
        std::os::unix::fs::symlink("file", root.join("link")).unwrap();
        std::os::unix::fs::symlink("nowhere", root.join("dangling")).unwrap();
        Self { wasi: builder.dir(root, "/data").build().unwrap(), memory: vec![0; END as usize], heap: HEAP, outside }
    }

    fn run(&mut self, name: &str, args: &[u64]) -> Result<u16, Stop> {
        let call = CALLS.iter().find(|call| call.name == name).unwrap();
        assert_eq!(args.len(), call.params.len(), "{name}");
        self.heap = HEAP;
        (call.run)(&mut self.wasi, &mut self.memory, args, &|| false)
    }

    fn place(&mut self, bytes: &[u8]) -> u64 {
        let address = self.heap;
        self.memory[address..][..bytes.len()].copy_from_slice(bytes);
        self.heap += bytes.len().next_multiple_of(8);
        address as u64
    }

    fn place_words(&mut self, words: &[u64]) -> u64 {
        self.place(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    fn u32(&self, address: u64) -> u64 {
        self.u64(address) & 0xffff_ffff
    }

    fn u64(&self, address: u64) -> u64 {
        u64::from_le_bytes(*self.memory[address as usize..].first_chunk().unwrap())
    }

    fn words<const N: usize>(&self, address: u64) -> [u64; N] {
        std::array::from_fn(|index| self.u64(address + 8 * index as u64))
    }

    fn text(&self, address: u64, size: u64) -> &str {
        str::from_utf8(&self.memory[address as usize..][..size as usize]).unwrap()
    }

    /// What the last call put in `BUFFER`, having stored its length at `OUT`.
    fn received(&self) -> &str {
        self.text(BUFFER, self.u32(OUT))
    }

    fn host(&self, path: &str) -> PathBuf {
        self.outside.path().join("root").join(path)
    }

    fn contents(&self, path: &str) -> String {
        fs::read_to_string(self.host(path)).unwrap()
    }

    #[track_caller]
    fn open(&mut self, path: &str, how: u64, rights: u64, flags: u64) -> u64 {
        let mut guest = self;
        check! { guest.path_open(ROOT, FOLLOW, path, how, rights, 0, flags, OUT); }
        guest.u32(OUT)
    }
}
