//! A host that gives a WebAssembly plugin its own imports, and passes text through the plugin's memory.
//!
//!     cargo run --example plugin

use std::collections::HashMap;
use std::error::Error;

use sheerleg_wasm::{Caller, HostError, Linker, Module, Store};

/// Cuts each line to the host's `width` setting, puts it in upper case, and hands it back.
const PLUGIN: &str = r#"(module
  (import "host" "setting" (func $setting (param i32 i32) (result i32)))
  (import "host" "emit" (func $emit (param i32 i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "width")
  (func (export "buffer") (result i32) (i32.const 16))
  (func (export "shout") (param $start i32) (param $size i32)
    (local $width i32) (local $at i32) (local $byte i32)
    (local.set $width (call $setting (i32.const 0) (i32.const 5)))
    (if (i32.gt_u (local.get $size) (local.get $width)) (then (local.set $size (local.get $width))))
    (local.set $at (i32.add (local.get $start) (local.get $size)))
    (block $done
      (loop $next
        (br_if $done (i32.eq (local.get $at) (local.get $start)))
        (local.set $at (i32.sub (local.get $at) (i32.const 1)))
        (local.set $byte (i32.load8_u (local.get $at)))
        (br_if $next (i32.gt_u (i32.sub (local.get $byte) (i32.const 97)) (i32.const 25)))
        (i32.store8 (local.get $at) (i32.sub (local.get $byte) (i32.const 32)))
        (br $next)))
    (call $emit (local.get $start) (local.get $size))))"#;

/// What the host's functions share.
struct Host {
    settings: HashMap<&'static str, u32>,
    lines: Vec<String>,
}

/// The text that the guest points to. A range outside its memory stops the guest.
fn text(caller: &Caller<Host>, (start, size): (u32, u32)) -> Result<String, HostError> {
    Ok(String::from_utf8_lossy(caller.memory("memory")?.read(caller, start, size)?).into_owned())
}

fn shout(lines: &[&str], settings: &[(&'static str, u32)]) -> Result<Vec<String>, Box<dyn Error>> {
    let mut linker = Linker::<Host>::new();
    linker.wrap("host", "setting", |caller, range| {
        let name = text(&caller, range)?;
        Ok(*caller.data().settings.get(&*name).ok_or(format!("there is no setting `{name}`"))?)
    });
    linker.wrap("host", "emit", |mut caller, range| {
        let line = text(&caller, range)?;
        caller.data_mut().lines.push(line);
        Ok(())
    });

    let module = Module::new(&wat::parse_str(PLUGIN)?)?;
    let mut store = Store::new(Host { settings: settings.iter().copied().collect(), lines: Vec::new() });
    let plugin = linker.instantiate(&mut store, &module)?;
    let memory = plugin.memory(&store, "memory")?;
    let buffer = plugin.typed_func::<(), u32>(&store, "buffer")?.call(&mut store, ())?;
    let shout = plugin.typed_func::<(u32, u32), ()>(&store, "shout")?;
    for line in lines {
        memory.write(&mut store, buffer, line.as_bytes())?;
        shout.call(&mut store, (buffer, line.len().try_into()?))?;
    }
    Ok(store.into_data().lines)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", shout(&["hello, plugin", "this line is too long to fit"], &[("width", 21)])?.join("\n"));
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn text_goes_in_and_comes_out() {
        assert_eq!(shout(&["a-z{", "", "longer"], &[("width", 4)]).unwrap(), ["A-Z{", "", "LONG"]);
    }

    #[test]
    fn errors_reach_the_host() {
        assert_eq!(shout(&["a"], &[]).unwrap_err().to_string(), "there is no setting `width`");
        assert_eq!(shout(&[&"a".repeat(1 << 16)], &[]).unwrap_err().to_string(), "out of bounds memory access");
    }
}
