//! Runs each algorithm on 100,000 and 1,000,000 nodes of each shape, on a 256 KB stack, and prints how many times
//! longer the larger takes and how many times more heap. An argument chooses one shape.
//!
//! Each run is a process of its own. In one process the allocator hands the smaller job the pages of its last run,
//! but maps new ones for the larger.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use peak_alloc::PeakAlloc;
use sheerleg_flow_bench::time;
use sheerleg_flow_bench::workloads::{SHAPES, Shape, WORKLOADS};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

fn main() -> Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    if let [shape, algorithm, count] = &args[..] {
        return run(shape, algorithm, count.parse()?);
    }
    println!("| Shape | Algorithm | ms for a million | Time ratio | Memory ratio |\n|---|---|--:|--:|--:|");
    for (shape, ..) in SHAPES.into_iter().filter(|(name, ..)| args.first().is_none_or(|chosen| chosen == name)) {
        for (algorithm, _) in WORKLOADS {
            let ((short, little), (long, much)) =
                (measure(shape, algorithm, "100000")?, measure(shape, algorithm, "1000000")?);
            println!("| {shape} | {algorithm} | {:.0} | {:.1} | {:.1} |", long * 1e3, long / short, much / little);
        }
    }
    Ok(())
}

/// The seconds of the quickest of three runs, and the most bytes in use.
fn measure(shape: &str, algorithm: &str, count: &str) -> Result<(f64, f64)> {
    (0..3).try_fold((f64::INFINITY, 0.0), |(best, _), _| {
        let output = Command::new(env::current_exe()?).args([shape, algorithm, count]).output()?;
        ensure!(output.status.success(), "{algorithm} on {shape}: {}", String::from_utf8_lossy(&output.stderr));
        let (seconds, bytes): (f64, f64) = serde_json::from_slice(&output.stdout)?;
        Ok((best.min(seconds), bytes))
    })
}

fn run(shape: &str, algorithm: &str, count: u32) -> Result<()> {
    let shape = Shape::new(SHAPES.into_iter().find(|(name, ..)| *name == shape).context("no such shape")?, count);
    let (_, prepare) = WORKLOADS.into_iter().find(|(name, _)| *name == algorithm).context("no such algorithm")?;
    let worker = std::thread::Builder::new().stack_size(256 << 10).spawn(move || {
        let job = prepare(&shape);
        HEAP.reset_peak_usage();
        let before = HEAP.current_usage();
        println!("[{}, {}]", time(job), HEAP.peak_usage() - before);
    })?;
    worker.join().map_err(|_| anyhow!("a check failed"))
}
