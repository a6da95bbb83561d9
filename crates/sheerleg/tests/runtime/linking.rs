//! The linker, as a front end uses it.

use sheerleg::{Code, Compiler, Error, FuncId, Hosts, Linker, Program, Target, Trap, enter};

use crate::{DIVIDE, frames, parse};

fn compile_last(text: &str) -> Code {
    let module = parse(text);
    let body = module.iter().next_back().unwrap().1.body().unwrap();
    Compiler::default().compile(body, &mut ()).unwrap().clone()
}

/// It calls function 0.
fn caller() -> Code {
    compile_last(
        "import g(i32, i32) -> i32\n function f(x: i32) -> i32 {\n y = call g(60, x)\n z = add y, 1\n return z\n}",
    )
}

#[test]
fn a_call_and_its_backtrace_cross_images() {
    let (zero, one) = (FuncId::new(0), FuncId::new(1));
    let mut linker = Linker::default();
    linker.define(zero, &compile_last(DIVIDE)).unwrap();
    let first = linker.finish().unwrap();

    let mut linker = Linker::default();
    linker.define(one, &caller()).unwrap();
    linker.define_address(zero, first.address(zero).unwrap()).unwrap();
    linker.set_names(|id| Some(format!("second {}", id.index())));
    let second = linker.finish().unwrap();
    // SAFETY: it is a C function of one integer, and both images are alive.
    let call = |x| unsafe { enter(second.address(one).unwrap(), [x]) };
    assert_eq!(call(5).unwrap() as u32, 13);
    let error = call(0).unwrap_err();
    assert_eq!((error.trap(), frames(&error)), (Some(Trap::DivisionByZero), vec!["function 0", "second 1"]));
}

#[test]
fn a_large_image_links_in_both_directions_and_counts_every_byte() {
    let (caller, callee) = (caller(), compile_last(DIVIDE));
    let (mut linker, count) = (Linker::default(), 100_000);
    for index in (0..count).map(|step| (step + count / 2) % count) {
        linker.define(FuncId::new(index), if index == 0 { &callee } else { &caller }).unwrap();
    }
    let image = linker.finish().unwrap();
    assert!(image.size() > count * (caller.bytes.len() + caller.unwind.len()));
    for id in [1, count / 2, count - 1].map(FuncId::new) {
        let address = image.address(id).unwrap();
        assert_eq!(image.function_at(address.addr() + 3), Some((id, 3)));
        // SAFETY: it is a C function of one integer.
        let (quotient, error) = unsafe { (enter(address, [6]).unwrap(), enter(address, [0]).unwrap_err()) };
        assert_eq!((quotient as u32, error.backtrace().frames[1].function), (11, id));
    }
    let bytes = image.machine_code(FuncId::new(0)).unwrap();
    assert_eq!([bytes.instructions, bytes.data].concat(), callee.bytes);
}

#[test]
fn a_missing_or_repeated_function_is_an_error() {
    let (mut linker, id) = (Linker::default(), FuncId::new(1));
    linker.define(id, &caller()).unwrap();
    assert_eq!(linker.define(id, &caller()).unwrap_err().to_string(), "`function 1` is defined twice");
    assert!(linker.define(FuncId::NONE, &caller()).is_err());
    assert!(linker.define(FuncId::new(2), &Code { bytes: vec![], ..caller() }).is_err());
    assert_eq!(linker.finish().unwrap_err().to_string(), "`function 0` is used but never defined");
    assert_eq!(Linker::default().finish().unwrap().functions().len(), 0);
}

#[test]
fn code_for_another_processor_can_be_read_but_not_run() {
    let other = Target::ALL.into_iter().find(|&target| target != Target::default()).unwrap();
    let (module, id) = (parse(DIVIDE), FuncId::new(0));
    let mut compiler = Compiler::default();
    compiler.target = other;
    let program = Program::with_compiler(&module, &Hosts::new(), &mut compiler, &mut ()).unwrap();
    let image = program.image();
    assert!(image.target() == other && image.address(id).is_none() && image.machine_code(id).is_some());
    assert!(matches!(program.dynamic(id), Err(Error::UnsupportedHost(_))));

    let error = Linker::default().define(id, compiler.compile(module[id].body().unwrap(), &mut ()).unwrap());
    assert_eq!(
        error.unwrap_err().to_string(),
        format!("`function 0` was compiled for {other}, not {}", Target::default())
    );
}

#[test]
fn a_program_for_another_processor_may_have_data_that_points_to_code() {
    let module = crate::parse("data table = [function f]\nfunction f() {\n return\n}");
    let mut compiler = sheerleg::Compiler::default();
    compiler.target = sheerleg::Target::ALL.into_iter().find(|&target| target != compiler.target).unwrap();
    let program = sheerleg::Program::with_compiler(&module, &sheerleg::Hosts::new(), &mut compiler, &mut ()).unwrap();
    assert_eq!(program.data_address(module.find_data("table").unwrap()), None);
}

#[test]
fn an_image_is_no_larger_for_high_ids() {
    let (caller, callee) = (caller(), compile_last(DIVIDE));
    let size = |index: usize| {
        let (mut linker, id) = (Linker::default(), FuncId::new(index));
        linker.define(id, &caller).unwrap();
        linker.define(FuncId::new(0), &callee).unwrap();
        let image = linker.finish().unwrap();
        // SAFETY: it is a C function of one integer.
        assert_eq!(unsafe { enter(image.address(id).unwrap(), [6]) }.unwrap() as u32, 11);
        assert_eq!(image.address(FuncId::new(index + 1)), None);
        image.size()
    };
    assert!([10, 100, 10_000, 10_000_000].into_iter().all(|index| size(index) < size(1) + 64));
}
