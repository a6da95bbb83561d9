//! The same function gives the same code, whatever its compiler did before and whichever thread runs that.

use std::thread;

use sheerleg::{Code, Compiler, Function, Target};
use sheerleg_testing::{Settings, random_module, seeds};

#[test]
fn a_reused_compiler_gives_the_code_of_a_fresh_one() {
    let settings = |seed| Settings { guards: seed % 3 == 0, references: seed % 4 == 0, ..Settings::varied(seed) };
    let modules: Vec<_> = seeds(30).map(|seed| random_module(seed, &settings(seed)).0).collect();
    let bodies = modules.iter().flat_map(|module| module.iter().filter_map(|(_, declared)| declared.body()));
    let compile = |compiler: &mut Compiler, target, body: &Function| -> Code {
        compiler.target = target;
        compiler.compile(body, &mut ()).unwrap().clone()
    };
    let fresh = |(body, target)| (body, target, compile(&mut Compiler::default(), target, body));
    let cases: Vec<_> = bodies.flat_map(|body| Target::ALL.map(|target| (body, target))).map(fresh).collect();
    thread::scope(|scope| {
        for order in 0..3 {
            let mut cases: Vec<_> = cases.iter().collect();
            scope.spawn(move || {
                fastrand::Rng::with_seed(order).shuffle(&mut cases);
                let mut compiler = Compiler::default();
                for (body, target, code) in cases {
                    assert!(compile(&mut compiler, *target, body) == *code, "{target}, order {order}:\n{body}");
                }
            });
        }
    });
}
