//! Optimizes whole modules.

use sheerleg_ir::Module;
use sheerleg_opt::{Limits, Member, Meter, Optimizer, Timings};

/// The module with each body optimized and verified, and what the passes counted in all but its function `entry`.
pub fn optimize(module: &Module, optimizer: &mut Optimizer) -> (Module, Timings) {
    let (mut optimized, mut events, limits) = (Module::new(), Timings::default(), Limits::default());
    optimizer.controls().verify = true;
    module.iter().for_each(|(_, declared)| _ = optimized.declare(declared.name(), declared.signature().clone()));
    for (id, body) in module.iter().filter_map(|(id, declared)| Some((id, declared.body()?))) {
        let observer = if module[id].name() == "entry" { &mut Timings::default() } else { &mut events };
        let result = optimizer.run_within(body, Some(Member { module, id }), &mut Meter::new(&limits), observer);
        optimized.define(id, result.unwrap_or_else(|error| panic!("{error}\n{module}")).0.clone()).unwrap();
    }
    (optimized, events)
}
