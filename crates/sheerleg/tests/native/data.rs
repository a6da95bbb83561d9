//! Data objects.

use sheerleg::{Data, FuncId, Hosts, Interpreter, Module, Pointee, Program, Stop};

use crate::{call, compile, parse};

const COUNTER: &str = r#"
data count writable align 64 = [i64 40]
data table = ["a\"é", 0, f32 0.5, zeros 7, function step, data count]
function step(x: i64) -> i64 {
    y = add x, 1
    return y
}
function next() -> i64 {
    t = data_address table
    f: i64 = load t, offset 16
    p: i64 = load t, offset 24
    old: i64 = load p
    new: i64 = call_indirect f(old)
    c = data_address count
    store c, new
    return new
}
"#;

#[test]
fn data_lasts_between_calls_and_points_to_code_and_data() {
    let module = parse(COUNTER).to_string().parse::<Module>().unwrap();
    let (program, mut interpreter) = (compile(&module, &Hosts::new()), Interpreter::new(&module));
    for expected in [41u64, 42] {
        assert_eq!(call(&program, &module, "next", &[]), [expected.into()]);
        assert_eq!(interpreter.call(module.find("next").unwrap(), &[]).unwrap(), [expected.into()]);
    }
    let [count, table] = ["count", "table"].map(|name| program.data_address(module.find_data(name).unwrap()).unwrap());
    assert_eq!(count.addr() % 64, 0);
    // SAFETY: the objects have these sizes, and no code is running.
    let found = unsafe { (*count.cast::<u64>(), *table.cast::<[u8; 10]>()) };
    assert_eq!(found, (42, *b"a\"\xc3\xa9\0\0\0\0\x3f\0"));
}

#[test]
fn the_host_supplies_imported_data() {
    static ANSWER: u32 = 42;
    let module =
        parse("import data answer\nfunction get() -> i32 {\np = data_address answer\nx: i32 = load p\nreturn x\n}");
    let mut hosts = Hosts::new();
    assert!(Program::new(&module, &hosts).unwrap_err().to_string().contains("missing import `answer`"));
    hosts.add_address("answer", (&raw const ANSWER).cast());
    assert_eq!(call(&compile(&module, &hosts), &module, "get", &[]), [42.into()]);
}

#[test]
fn the_interpreter_guards_read_only_data() {
    let module = parse("data d = [i32 1]\nfunction f() {\np = data_address d\nstore p, i32 2\nreturn\n}");
    let outcome = Interpreter::new(&module).call(FuncId::new(0), &[]);
    assert!(matches!(outcome, Err(Stop::Invalid(message)) if message.contains("read-only")));
}

#[test]
fn mistakes_are_named() {
    for (text, cause) in [
        ("data d = [256]", "a number from 0 to 255"),
        ("data d = [1", "has no `]`"),
        ("data d align 3 = []", "no power of two"),
        ("data d = [zeros 9999999999]", "a number from 0 to"),
        ("data d = [data e]", "no data object `e`"),
        ("data d = []\nimport data d", "already a data object"),
        ("data d mutable = []", "`writable`"),
    ] {
        let message = format!("sir 1\n{text}").parse::<Module>().unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
    let mut module = Module::new();
    let id = module.declare_data("d");
    let outside = Data { pointers: vec![(1, Pointee::Data(id))], ..Data::new([0; 8]) };
    assert!(module.define_data(id, outside).unwrap_err().to_string().contains("does not fit"));
}
