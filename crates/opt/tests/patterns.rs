//! Programs made of what the optimizer rewrites, against the evaluator that uses no IR.

mod common;

use std::collections::BTreeMap;
use std::sync::Mutex;

use sheerleg_ir::Order;
use sheerleg_opt::{Goal, Optimizer, PassControls};
use sheerleg_testing::{Input, Program, for_each_seed, interpret, seeds};

const INPUTS: u64 = 2;

/// How many programs had a run that could be judged, and in how many of their kernels each pass rewrote something.
type Tally = BTreeMap<&'static str, u64>;

fn check(seed: u64, optimizer: &mut Optimizer, tally: &Mutex<Tally>) {
    let program = Program::patterned(seed);
    let inputs = (0..INPUTS).map(|index| Input::random(seed * INPUTS + index));
    let runs: Vec<_> = inputs.filter_map(|input| Some((program.try_evaluate(&input)?, input))).collect();
    let built = program.build(if seed % 2 == 1 { Order::Promised } else { Order::Any });
    let (module, entry) = built.unwrap_or_else(|error| panic!("seed {seed}: {error}"));

    let (optimized, events) = common::optimize(&module, optimizer);
    for (right, input) in &runs {
        if let Some(difference) = interpret(&optimized, entry, input).difference(right) {
            let as_built = interpret(&module, entry, input).difference(right);
            panic!("seed {seed}: {difference}; as built: {as_built:?}; {:?}\n{module}\n{optimized}", events.counts());
        }
    }
    if !runs.is_empty() {
        let names = events.counts().iter().map(|&(name, _)| name).chain(["judged"]);
        names.for_each(|name| *tally.lock().unwrap().entry(name).or_default() += 1);
    }
}

#[test]
fn every_pass_fires_and_keeps_the_meaning() {
    const COUNT: u64 = 4000;
    let tally = Mutex::default();
    for_each_seed(COUNT, |seed| check(seed, &mut Optimizer::default(), &tally));
    let (tally, tried) = (tally.into_inner().unwrap(), seeds(COUNT).count() as u64);
    println!("{tally:?}");
    if tried >= COUNT {
        assert!(tally["judged"] > tried * 2 / 3, "{tally:?}");
        for pass in PassControls::names() {
            assert!(tally.get(pass).is_some_and(|&times| times > tried / 200), "`{pass}` seldom fires: {tally:?}");
        }
    }
}

/// A pass then meets what an earlier one would have taken away.
#[test]
fn any_choice_of_passes_keeps_the_meaning() {
    for_each_seed(400, |seed| {
        let mut optimizer = Optimizer::new(if seed % 5 == 0 { Goal::Structured } else { Goal::Machine });
        let mut random = fastrand::Rng::with_seed(seed);
        optimizer.controls().is_whole_program = random.u8(..4) == 0;
        PassControls::names().filter(|_| random.bool()).for_each(|pass| optimizer.controls().switch_off(pass).unwrap());
        check(seed + (1 << 48), &mut optimizer, &Mutex::default());
    });
}
