//! Any text is refused, or gives sound IR that prints back, compiles for every target and runs as interpreted.

#![no_main]

use sheerleg::structured::wasm;
use sheerleg::{CompileError, Compiler, Datum, Function, Hosts, Interpreter, Module, Op, Program, Stop, Target, Type};
use sheerleg_testing::boundary_values;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(module) = text.parse::<Module>() else { return };
    module.to_string().parse::<Module>().unwrap();
    let mut compiler = Compiler::default();
    compiler.check_allocation = true;
    for body in bodies(&module) {
        body.verify().unwrap();
        for target in Target::ALL {
            compiler.target = target;
            if let Err(error @ CompileError::Internal(_)) = compiler.compile(body, &mut ()) {
                panic!("{error}");
            }
        }
    }
    if let Ok(bytes) = wasm::write(&module, &wasm::Options::default()) {
        wasmparser::validate(&bytes).unwrap();
    }
    if bodies(&module).all(is_deterministic) {
        run(&module);
    }
});

fn bodies(module: &Module) -> impl Iterator<Item = &Function> {
    module.iter().filter_map(|(_, declared)| declared.body())
}

/// Whether it can see neither an address nor the bits of a NaN.
fn is_deterministic(body: &Function) -> bool {
    body.stack_bytes() == 0
        && body.nodes().iter().all(|node| {
            !matches!(node.op, Op::FunctionAddress | Op::DataAddress | Op::FrameToken)
                && !matches!(node.op, Op::Bitcast | Op::FCopysign)
                && !matches!(node.ty, Type::V128 | Type::Ref | Type::FuncRef)
        })
}

fn run(module: &Module) {
    let Ok(program) = Program::new(module, &Hosts::new()) else { return };
    let mut random = fastrand::Rng::with_seed(0);
    for (id, declared) in module.iter().cycle().take(6) {
        let Ok(function) = program.dynamic(id) else { continue };
        let argument = |&ty: &Type| *random.choice(boundary_values(ty)).unwrap();
        let args: Vec<_> = declared.signature().params.iter().map(argument).collect();
        let mut interpreter = Interpreter::new(module);
        interpreter.fuel = 2000;
        let canonical = |results: Vec<Datum>| results.into_iter().map(sheerleg_testing::canonical).collect::<Vec<_>>();
        let wanted = match interpreter.call(id, &args) {
            Ok(results) => Ok(canonical(results)),
            Err(Stop::Trap(trap)) => Err(Some(trap)),
            Err(_) => continue,
        };
        assert_eq!(function.call(&args).map(canonical).map_err(|error| error.trap()), wanted, "{args:?}");
    }
}
