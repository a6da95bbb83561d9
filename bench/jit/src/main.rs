//! Times both compilers from the first builder call to callable code, and prints a table in Markdown.

mod on_cranelift;
mod on_sheerleg;
mod workload;

use std::time::Instant;

use workload::{Arguments, Workload};

const ROUNDS: usize = 15;
/// Each round compiles about this many branches, so that the costs of new pages are spread as in real use.
const BRANCHES_PER_ROUND: usize = 6000;

trait Jit: Default {
    type Function;

    fn compile(&mut self, workload: &Workload) -> Self::Function;
    fn call(&self, function: &Self::Function, arguments: Arguments) -> i64;
}

/// The mean microseconds for one function. Every function stays alive, and its result is checked afterwards.
fn time<J: Jit>(workload: &Workload) -> f64 {
    let (mut jit, count) = (J::default(), (BRANCHES_PER_ROUND / workload.choices.len()).max(1));
    let mut functions = Vec::with_capacity(count + 1);
    functions.push(jit.compile(workload));
    let started = Instant::now();
    functions.extend((0..count).map(|_| jit.compile(workload)));
    let elapsed = started.elapsed();

    let mut random = fastrand::Rng::with_seed(0);
    for function in &functions {
        let arguments = std::array::from_fn(|_| random.i64(..));
        assert_eq!(jit.call(function, arguments), workload.evaluate(arguments));
    }
    elapsed.as_secs_f64() * 1e6 / count as f64
}

fn median(mut times: [f64; ROUNDS]) -> f64 {
    times.sort_by(f64::total_cmp);
    times[ROUNDS / 2]
}

fn main() {
    let given = std::env::args().skip(1).map(|size| size.parse().ok().filter(|&size| size > 0));
    let given: Vec<usize> = given.collect::<Option<_>>().expect("each argument is a number of branches");
    println!("| Branches | Blocks filled | cranelift-jit, µs | Sheerleg, µs | Ratio |\n|---:|---|---:|---:|---:|");
    for branches in if given.is_empty() { vec![2, 30, 1000] } else { given } {
        for (in_order, order) in [(true, "in order"), (false, "shuffled")] {
            let workload = Workload::new(branches, in_order);
            let rounds = [(); ROUNDS]
                .map(|()| (time::<on_cranelift::Cranelift>(&workload), time::<on_sheerleg::Sheerleg>(&workload)));
            let (theirs, ours) = (median(rounds.map(|round| round.0)), median(rounds.map(|round| round.1)));
            println!("| {branches} | {order} | {theirs:.1} | {ours:.1} | {:.1} |", theirs / ours);
        }
    }
}
