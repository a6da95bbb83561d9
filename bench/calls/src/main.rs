//! Times a call into WebAssembly, and one from there to a typed host function, beside Wasmtime.

use std::error::Error;
use std::time::Instant;

const GUEST: &str = r#"(module
  (import "host" "add" (func $add (param i32 i32) (result i32)))
  (memory 1)
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "count") (param $calls i32) (result i32) (local $sum i32)
    (loop
      (local.set $sum (call $add (local.get $sum) (i32.const 1)))
      (br_if 0 (local.tee $calls (i32.sub (local.get $calls) (i32.const 1)))))
    (local.get $sum)))"#;

const CALLS: u32 = 20_000;
const ROUNDS: usize = 300;

#[derive(Clone, Copy)]
enum Route {
    In,
    /// Into two stores in turn, each with its own memory.
    InTurn,
    Out,
}

/// Makes [`CALLS`] calls, each of which adds one, and gives the sum.
type Engine = Box<dyn FnMut(Route) -> u32>;

/// The two engines' typed functions are called alike, but share no trait.
macro_rules! engine {
    ($guests:ident) => {
        Box::new(move |route| {
            let mut add = |guest: usize, sum| {
                let (store, add, _) = &mut $guests[guest];
                add.call(store, (sum, 1)).unwrap()
            };
            match route {
                Route::In => (0..CALLS).fold(0, |sum, _| add(0, sum)),
                Route::InTurn => (0..CALLS as usize).fold(0, |sum, call| add(call % 2, sum)),
                Route::Out => {
                    let (store, _, count) = &mut $guests[0];
                    count.call(store, CALLS).unwrap()
                }
            }
        })
    };
}

fn on_sheerleg(guest: &[u8], can_be_stopped: bool) -> Result<Engine, Box<dyn Error>> {
    use sheerleg_wasm::{Interrupt, Linker, Module, Store};
    let (module, mut linker, mut guests) = (Module::new(guest)?, Linker::new(), Vec::new());
    linker.wrap("host", "add", |_, (x, y): (u32, u32)| Ok(x + y));
    for _ in 0..2 {
        let mut store = Store::new(());
        if can_be_stopped {
            store.set_interrupt(&Interrupt::new());
        }
        let instance = linker.instantiate(&mut store, &module)?;
        let add = instance.typed_func::<(u32, u32), u32>(&store, "add")?;
        let count = instance.typed_func::<u32, u32>(&store, "count")?;
        guests.push((store, add, count));
    }
    Ok(engine!(guests))
}

fn on_wasmtime(guest: &[u8], can_be_stopped: bool) -> Result<Engine, Box<dyn Error>> {
    use wasmtime::{Config, Linker, Module, Store};
    let engine = wasmtime::Engine::new(Config::new().epoch_interruption(can_be_stopped))?;
    let (module, mut linker, mut guests) = (Module::new(&engine, guest)?, Linker::new(&engine), Vec::new());
    linker.func_wrap("host", "add", |x: u32, y: u32| x + y)?;
    for _ in 0..2 {
        let mut store = Store::new(&engine, ());
        store.set_epoch_deadline(1);
        let instance = linker.instantiate(&mut store, &module)?;
        let add = instance.get_typed_func::<(u32, u32), u32>(&mut store, "add")?;
        let count = instance.get_typed_func::<u32, u32>(&mut store, "count")?;
        guests.push((store, add, count));
    }
    Ok(engine!(guests))
}

fn main() -> Result<(), Box<dyn Error>> {
    let guest = wat::parse_str(GUEST)?;
    println!("| Nanoseconds for a call | Can be stopped | Sheerleg | Wasmtime |\n|---|---|---|---|");
    for (route, name) in [(Route::In, "In"), (Route::InTurn, "In, to two stores in turn"), (Route::Out, "Out")] {
        for (can_be_stopped, answer) in [(false, "no"), (true, "yes")] {
            let mut engines = [on_sheerleg(&guest, can_be_stopped)?, on_wasmtime(&guest, can_be_stopped)?];
            let mut best = [f64::INFINITY; 2];
            for _ in 0..ROUNDS {
                for (engine, best) in engines.iter_mut().zip(&mut best) {
                    let start = Instant::now();
                    assert_eq!(engine(route), CALLS);
                    *best = best.min(start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS));
                }
            }
            println!("| {name} | {answer} | {:.1} | {:.1} |", best[0], best[1]);
        }
    }
    Ok(())
}
