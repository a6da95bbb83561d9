//! A host that gives a WebAssembly plugin imports of its own: a table of counts, with a quota, and a log.
//!
//!     cargo run --example plugin

#![forbid(unsafe_code)]

use std::collections::HashMap;
use std::fmt;

use sheerleg_wasm::{Caller, HostError, Linker, Memory, Module, Result, Store, TypedFunc};

/// Has the host count each word of a text, and logs those that are new.
const PLUGIN: &str = r#"(module
  (import "host" "count" (func $count (param i32 i32) (result i64)))
  (import "host" "log" (func $log (param i32 i32)))
  (memory (export "memory") 1)
  (func (export "buffer") (result i32) (i32.const 16))
  (func $word (param $start i32) (param $size i32)
    (br_if 0 (i32.eqz (local.get $size)))
    (if (i64.eq (call $count (local.get $start) (local.get $size)) (i64.const 1))
      (then (call $log (local.get $start) (local.get $size)))))
  (func (export "read") (param $at i32) (param $end i32)
    (local $start i32)
    (local.set $start (local.get $at))
    (loop $next
      (if (i32.lt_u (local.get $at) (local.get $end))
        (then
          (if (i32.le_u (i32.load8_u (local.get $at)) (i32.const 32))
            (then
              (call $word (local.get $start) (i32.sub (local.get $at) (local.get $start)))
              (local.set $start (i32.add (local.get $at) (i32.const 1)))))
          (local.set $at (i32.add (local.get $at) (i32.const 1)))
          (br $next))))
    (call $word (local.get $start) (i32.sub (local.get $end) (local.get $start)))))"#;

const MOST_WORDS: usize = 4;

/// What the host's functions share.
#[derive(Default)]
struct Host {
    counts: HashMap<String, u64>,
    log: Vec<String>,
}

#[derive(Debug)]
struct OverQuota(String);

impl fmt::Display for OverQuota {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "there is no room for `{}`", self.0)
    }
}

impl std::error::Error for OverQuota {}

fn imports() -> Linker<Host> {
    let mut linker = Linker::<Host>::new();
    linker.wrap("host", "count", |mut caller, range| {
        let word = text(&caller, range)?;
        let counts = &mut caller.data_mut().counts;
        if counts.len() == MOST_WORDS && !counts.contains_key(&word) {
            return Err(OverQuota(word).into());
        }
        Ok(*counts.entry(word).and_modify(|count| *count += 1).or_insert(1))
    });
    linker.wrap("host", "log", |mut caller, range| {
        let line = text(&caller, range)?;
        caller.data_mut().log.push(line);
        Ok(())
    });
    linker
}

/// The text that the guest points to. A range outside its memory stops the guest.
fn text(caller: &Caller<Host>, (start, size): (u32, u32)) -> Result<String, HostError> {
    Ok(str::from_utf8(caller.memory("memory")?.read(caller, start, size)?)?.to_owned())
}

struct Plugin {
    store: Store<Host>,
    memory: Memory,
    buffer: u32,
    read: TypedFunc<(u32, u32), ()>,
}

impl Plugin {
    fn load(bytes: &[u8]) -> Result<Plugin> {
        let mut store = Store::new(Host::default());
        let instance = imports().instantiate(&mut store, &Module::new(bytes)?)?;
        let buffer = instance.typed_func(&store, "buffer")?.call(&mut store, ())?;
        let (memory, read) = (instance.memory(&store, "memory")?, instance.typed_func(&store, "read")?);
        Ok(Plugin { store, memory, buffer, read })
    }

    fn read(&mut self, text: &str) -> Result<()> {
        self.memory.write(&mut self.store, self.buffer, text.as_bytes())?;
        self.read.call(&mut self.store, (self.buffer, self.buffer.wrapping_add(text.len() as u32)))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut plugin = Plugin::load(&wat::parse_str(PLUGIN)?)?;
    for line in ["to be or not to be", "that is the question", "not to be"] {
        match plugin.read(line) {
            // The store can be used again after an error, which `{:#}` prints with the guest's backtrace.
            Err(error) if error.host_error::<OverQuota>().is_some() => println!("{error:#}"),
            other => other?,
        }
    }
    let Host { counts, log } = plugin.store.into_data();
    log.iter().for_each(|word| println!("{word}: {}", counts.get(word).unwrap_or(&0)));
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn load(source: &str) -> Result<Plugin> {
        Plugin::load(&wat::parse_str(source).unwrap())
    }

    #[test]
    fn text_goes_in_and_comes_out() {
        let mut plugin = load(PLUGIN).unwrap();
        ["", " süß  b\tsüß", "b a\n"].into_iter().for_each(|text| plugin.read(text).unwrap());
        let Host { counts, log } = plugin.store.into_data();
        assert_eq!(log, ["süß", "b", "a"]);
        assert_eq!(["süß", "b", "a"].map(|word| counts[word]), [2, 2, 1]);
    }

    #[test]
    fn errors_reach_the_host_and_the_plugin_goes_on() {
        let mut plugin = load(PLUGIN).unwrap();
        assert_eq!(plugin.read("a b c d e").unwrap_err().host_error::<OverQuota>().unwrap().0, "e");
        assert_eq!(plugin.read(&"a".repeat(1 << 16)).unwrap_err().to_string(), "out of bounds memory access");
        plugin.read("a").unwrap();
        assert_eq!(plugin.store.data().counts["a"], 2);
    }

    #[test]
    fn an_export_of_the_wrong_type_is_named() {
        let error = load(r#"(func (export "buffer"))"#).err().unwrap();
        assert_eq!(error.to_string(), "the export `buffer` has the type () -> (), not () -> (i32)");
    }
}
