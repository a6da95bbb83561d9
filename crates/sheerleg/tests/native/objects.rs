//! Object files, linked by gcc.

use sheerleg::{Compiler, Module, Target};

use crate::parse;
use crate::toolchain::{Workshop, compiler};

#[test]
#[ignore = "needs gcc for both processors, and qemu"]
fn objects_link_into_programs_and_libraries() {
    let module = parse(
        r#"import puts(i64) -> i32
        import data offset
        data .greeting = ["hello", 0]
        data calls writable = [zeros 8]
        data table = [data .greeting, function puts, function .scale]
        data "odd name\"" writable = [f64 0.25]
        function .scale(x: f64) -> f64 {
            y = fmul x, 1.5
            return y
        }
        function pick(i: i32) -> i32 fast {
            switch i, [a, b, c, a, c, b, a], c
        a:
            return 10
        b:
            return 20
        c:
            return 30
        }
        function relay(i: i32) -> i32 fast {
            tail_call pick(i)
        }
        function work(i: i32) -> f64 {
            t = data_address table
            greeting: i64 = load t
            call puts(greeting)
            count = data_address calls
            atomic_add count, i64 1
            picked = call relay(i)
            o = data_address offset
            extra: i32 = load o
            sum = add picked, extra
            x: f64 = convert_s sum
            f: i64 = load t, offset 16
            y: f64 = call_indirect f(x)
            q = data_address "odd name\""
            quarter: f64 = load q
            z = fadd y, quarter
            return z
        }
        function address_of_puts() -> i64 {
            p = function_address puts
            return p
        }"#,
    );
    let main = r#"#include <stdio.h>
        int offset = 2;
        extern long calls;
        extern void *const table[];
        double work(int);
        void *address_of_puts(void);
        int main(void) {
            double first = work(1), second = work(6);
            printf("%g %g %ld %d %d\n", first, second, calls, address_of_puts() == puts, table[1] == puts);
        }"#;
    for target in Target::ALL {
        let workshop = Workshop::new(target, &module, main);
        workshop.cc("-shared -o libmodule.so module.o");
        let library = "libmodule.so -Wl,-rpath,$ORIGIN";
        for (flags, code) in [
            ("-fPIE -pie", "module.o"),
            ("-fno-pie -no-pie", "module.o"),
            ("-static", "module.o"),
            ("-fPIE -pie", library),
        ] {
            workshop.cc(&format!("{flags} main.c {code}"));
            assert_eq!(workshop.run(), "hello\nhello\n33.25 18.25 2 1 1\n", "{target:?} {flags} {code}");
        }
    }
}

/// The program has no C library, whose own objects may lack the protection. qemu enforces BTI.
#[test]
#[ignore = "needs gcc for both processors, and qemu"]
fn a_program_keeps_its_branch_protection() {
    let module = parse(
        "function twice(x: i32) -> i32 fast {\n y = add x, x\n return y\n}
        function jump_to(f: i64, x: i32) -> i32 fast {\n tail_call_indirect f(x)\n}
        function pick(i: i32) -> i32 {
            switch i, [a, b, c, d, a, c, b, a, d, b], d
        a:\n return 1
        b:\n f = function_address twice\n x = call jump_to(f, i)\n return x
        c:\n y = mul i, i\n jump e(y)
        d:\n jump e(7)
        e(z: i32):\n return z\n}",
    );
    let main = r#"int pick(int), (*volatile pointer)(int) = pick;
        void _start(void) {
            long status = 1 + 2 + 4 + 7 + 1 + 25 + 12 + 1 + 7 + 18 + 7;
            for (int i = 0; i < 11; i++) status -= pointer(i);
        #ifdef __x86_64__
            asm volatile("syscall" :: "a"(231), "D"(status));
        #else
            asm volatile("mov x0, %0; mov x8, 94; svc 0" :: "r"(status) : "x0", "x8");
        #endif
        }"#;
    for (target, flags, pad) in [
        (Target::X86_64, "-fcf-protection -Wl,-z,cet-report=error", [0xf3, 0x0f, 0x1e, 0xfa]),
        (Target::Aarch64, "-mbranch-protection=standard -Wl,-z,force-bti", [0x5f, 0x24, 0x03, 0xd5]),
    ] {
        let object = sheerleg::to_object(&module, &mut compiler(target), &mut ()).unwrap();
        assert_eq!(object.windows(4).filter(|&bytes| bytes == pad).count(), module.len(), "{target:?}");
        let workshop = Workshop::new(target, &module, main);
        workshop.cc(&format!("{flags} -nostdlib -static main.c module.o"));
        assert_eq!(workshop.run(), "", "{target:?}");
    }
}

#[test]
fn what_an_object_cannot_hold_is_named() {
    for (text, cause) in [
        ("import \"a\\u{0}b\"()", "holds a NUL"),
        ("import x()\nimport data x", "both a function and a data object"),
        ("function f(x: i32) {\ns = frame_state 0, 0, ()\nguard x, s, 1\nreturn\n}", "`f` speculates"),
    ] {
        let message = sheerleg::to_object(&parse(text), &mut Compiler::default(), &mut ()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

/// Functions with every kind of frame. Each is `name(n: i64) -> i64`, and `all` calls them with 0 and 1.
fn frames() -> Module {
    let list = |count: usize, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let lines = |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(|i| line(i) + "\n").collect::<String>();
    // So many integers and floats live across a call.
    let busy = |count: usize| {
        let before =
            lines(count, &|i| format!("a{i} = call leaf(n)\n x{i}: f64 = convert_s a{i}\n f{i} = call half(x{i})"));
        let sum = |i| format!("t{i}: i64 = trunc_sat_s f{i}\n u{i} = add t{i}, a{i}\n s{} = add s{i}, u{i}", i + 1);
        format!("{before} s0 = call leaf(n)\n{} r = add s{count}, n\n", lines(count, &sum))
    };
    let function = |name: &str, convention: &str, body: &str| {
        format!("function {name}(n: i64) -> i64 {convention} {{\n{body}\n}}\n")
    };
    let wide = |name: &str, count: usize, body: &str| {
        format!("function {name}(n: i64, {}) -> i64 fast {{\n{body}\n}}\n", list(count, &|i| format!("p{i}: i64")))
    };
    let args = |count: usize| list(count + 1, &|_| "n".into());
    let slot = |bytes: u32| format!("p = stack_slot {bytes}\n store p, n\n{} return r", busy(2));
    let mut text = "function half(x: f64) -> f64 {\ny = fmul x, 0.5\nreturn y\n}\n".to_owned();
    text +=
        &wide("widest", 20, "r = add p19, n\n z = eq n, 0\n branch z, a, b\n a:\n return r\n b:\n tail_call narrow(r)");
    text += &wide("wider", 11, &format!("{} tail_call widest({})", busy(3), args(20)));
    let cases = [
        ("leaf", "", "r = add n, 1\n return r".to_owned()),
        ("one", "", busy(0) + "return r"),
        ("few", "", busy(1) + "return r"),
        ("many", "", busy(12) + "return r"),
        ("early", "", format!("z = lt_u n, 1\n branch z, out, on\n out:\n return n\n on:\n{} return r", busy(3))),
        ("page", "", slot(5000)),
        ("pages", "", slot(70_000)),
        ("narrow", "fast", busy(2) + "return r"),
        ("popped", "", format!("r = call wider({})\n q = add r, n\n return q", args(11))),
        (
            "grows",
            "fast",
            format!("z = eq n, 0\n branch z, a, b\n a:\n{} return r\n b:\n tail_call wider({})", busy(2), args(11)),
        ),
        ("keeps", "preserve_all", busy(1) + "return r"),
    ];
    text.extend(cases.iter().map(|(name, convention, body)| function(name, convention, body)));
    let calls: String = cases.iter().map(|(name, ..)| format!("call {name}(0)\n call {name}(n)\n")).collect();
    parse(&(text + &function("all", "", &(calls + "return n"))))
}

#[test]
#[ignore = "needs gcc for both processors, and qemu"]
fn unwind_tables_are_true_at_every_instruction() {
    let module = frames();
    for target in Target::ALL {
        let (mut compiler, mut main) = (compiler(target), "#define FUNCTIONS(X)".to_owned());
        (compiler.landing_pads, compiler.omit_stack_margin) = (true, true);
        for (_, declared) in module.iter() {
            let size = compiler.compile(declared.body().unwrap(), &mut ()).unwrap().data_start;
            main += &format!(" X({}, {size})", declared.name());
        }
        let workshop = Workshop::new(target, &module, &format!("{main}\n{}", include_str!("step.c")));
        workshop.cc("-O1 -fomit-frame-pointer -fasynchronous-unwind-tables main.c module.o");
        assert_eq!(workshop.run(), format!("{} functions ran\n", module.len()), "{target:?}");
    }
}
