//! Measures how guards scale, how soon a cancellation takes effect, and memory over many compilations.

#[path = "../tests/speculation/shapes.rs"]
mod shapes;

use std::thread;
use std::time::{Duration, Instant};

use shapes::Spread;
use sheerleg::{Builder, Cancel, Compiler, FuncId, Linker, Type};

fn main() {
    // First, as memory that the others had freed could hide growth.
    compiling_and_freeing();
    guards();
    cancelling();
}

fn guards() {
    println!("Building and compiling guards over shared values, best of five with a new compiler");
    for spread in Spread::ALL {
        for (count, values) in [(5_000, 200), (20_000, 20), (20_000, 200), (80_000, 200)] {
            let run = |_| {
                let (start, mut compiler) = (Instant::now(), Compiler::default());
                let code = compiler.compile(&shapes::guards(count, values, spread), &mut ()).unwrap();
                (start.elapsed(), code.bytes.len() + code.speculation.as_ref().map_or(0, |tables| tables.size()))
            };
            let (time, bytes) = (0..5).map(run).min().unwrap();
            let (each, bytes) = (time / count, bytes / count as usize);
            println!("  {spread:?}, {count} over {values}: {time:.1?}, or {each:?} and {bytes} bytes for each");
        }
    }
}

fn cancelling() {
    const TRIES: u32 = 50;
    println!("Cancelling 20,000 blocks from another thread, at {TRIES} moments spread over the compilation");
    for ty in [Type::I64, Type::Ref] {
        let (function, start) = (shapes::blocks(20_000, ty), Instant::now());
        Compiler::default().compile(&function, &mut ()).unwrap();
        let whole = start.elapsed();
        let delay = |moment: u32| {
            let (cancel, mut compiler) = (Cancel::default(), Compiler::default());
            compiler.limits.cancel = Some(cancel.clone());
            thread::scope(|scope| {
                let compiling = scope.spawn(|| {
                    _ = compiler.compile(&function, &mut ());
                    Instant::now()
                });
                thread::sleep(whole * moment / TRIES);
                let asked = Instant::now();
                cancel.cancel();
                compiling.join().unwrap().saturating_duration_since(asked)
            })
        };
        let worst = (0..TRIES).map(delay).max().unwrap_or(Duration::ZERO);
        println!("  variables of type {ty}: at worst {worst:.1?}, of {whole:.1?} for it all");
    }
}

fn compiling_and_freeing() {
    println!("Compiling, linking and freeing one function");
    let (mut builder, mut compiler, start) = (Builder::default(), Compiler::default(), Instant::now());
    for round in 1..=1_000_000 {
        let (function, mut linker) = (shapes::small(&mut builder, round.into()), Linker::default());
        linker.define(FuncId::new(0), compiler.compile(&function, &mut ()).unwrap()).unwrap();
        drop(linker.finish().unwrap());
        builder.recycle(function);
        if [10_000, 100_000, 1_000_000].contains(&round) {
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let memory = status.lines().filter(|line| line.starts_with("VmRSS") || line.starts_with("VmSize"));
            let memory: Vec<_> = memory.flat_map(str::split_whitespace).collect();
            println!("  after {round} rounds of {:.1?}: {}", start.elapsed() / round, memory.join(" "));
        }
    }
}
