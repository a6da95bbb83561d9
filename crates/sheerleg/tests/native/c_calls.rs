//! Calls between generated code in memory and the host's C functions.

use std::ffi::{CStr, c_char, c_int, c_void};

use sheerleg::CType::{Array, F32, F64, I8, I32, I64, Struct, U16};
use sheerleg::{Builder, CFunction, Compiler, Data, FuncId, Hosts, Linker, Module, Signature, Target, Type};

use crate::{call, compile, parse};

unsafe extern "C" {
    fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    fn qsort(base: *mut c_void, count: usize, size: usize, compare: *const u8);
}

#[test]
fn calls_a_variadic_function_of_the_c_library() {
    let rest = [vec![I8, U16, F32], vec![F64; 9], vec![I32; 4]].concat();
    let c = CFunction::variadic(Target::default(), &[I64, I64, I64], &rest, Some(&I32)).unwrap();
    let (mut module, mut hosts) = (Module::new(), Hosts::new());
    let callee = module.declare("snprintf", c.signature().clone());
    hosts.add_address("snprintf", snprintf as *const u8);
    let format = module.declare_data("format");
    module.define_data(format, Data::new(format!("%d %d{}{}\0", " %g".repeat(10), " %d".repeat(4)))).unwrap();

    let signature = Signature::new(&[Type::I64], &[Type::I32]);
    let mut b = Builder::new(&signature);
    let mut args = vec![b.param(0), b.constant(100u64), b.data_address(format), b.constant(0x1fe), b.constant(-1)];
    args.push(b.constant(0.5f32));
    args.extend((1..10).map(|n| b.constant(f64::from(n))));
    args.extend((1..5).map(|n| b.constant(-n)));
    let length = c.call(&mut b, callee, &args).unwrap().unwrap();
    b.ret(&[length]);
    let main = module.declare("main", signature);
    module.define(main, b.finish().unwrap()).unwrap();

    let mut buffer = [0u8; 100];
    let length = call(&compile(&module, &hosts), &module, "main", &[(buffer.as_mut_ptr() as u64).into()]);
    let expected = "-2 65535 0.5 1 2 3 4 5 6 7 8 9 -1 -2 -3 -4";
    assert_eq!(CStr::from_bytes_until_nul(&buffer).unwrap().to_str(), Ok(expected));
    assert_eq!(length, [(expected.len() as u32).into()]);
}

#[test]
fn a_host_that_may_collect_can_be_variadic() {
    let c = CFunction::variadic(Target::default(), &[I64, I64, I64], &[F64], Some(&I32)).unwrap();
    let (host, main, mut buffer) = (FuncId::new(0), FuncId::new(1), [0u8; 8]);
    let mut b = Builder::new(&Signature::default());
    let [to, size, format] = [buffer.as_mut_ptr() as u64, 8, c"%g".as_ptr() as u64].map(|word| b.constant(word));
    let number = b.constant(2.5);
    c.call(&mut b, host, &[to, size, format, number]).unwrap();
    b.ret(&[]);
    let mut linker = Linker::default();
    linker.define_host(host, snprintf as *const u8, c.signature()).unwrap();
    linker.define(main, Compiler::default().compile(&b.finish().unwrap(), &mut ()).unwrap()).unwrap();
    let image = linker.finish().unwrap();
    // SAFETY: the function takes nothing, and `snprintf` gets a buffer of the size that it is told.
    unsafe { sheerleg::enter(image.address(main).unwrap(), []) }.unwrap();
    assert_eq!(CStr::from_bytes_until_nul(&buffer).unwrap(), c"2.5");
}

#[test]
fn structs_cross_by_value_in_both_directions() {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Small(f32, f32, i8);
    #[derive(Debug, PartialEq)]
    #[repr(C)]
    struct Large([f64; 4], i64);
    extern "C" fn combine(Large([a, b, c, d], n): Large, Small(x, y, k): Small) -> Large {
        Large([d, c, b + f64::from(x), a + f64::from(y)], n * i64::from(k))
    }

    let (small, large) = (Struct(vec![F32, F32, I8]), Struct(vec![Array(Box::new(F64), 4), I64]));
    assert_eq!((small.size(), small.offsets(), large.size()), (12, vec![0, 4, 8], 40));
    let inner = CFunction::new(Target::default(), &[large.clone(), small.clone()], Some(&large)).unwrap();
    let outer = CFunction::new(Target::default(), &[small, large.clone()], Some(&large)).unwrap();
    let mut b = Builder::new(outer.signature());
    let (params, address) = (outer.params(&mut b), b.constant(combine as *const u8 as u64));
    let result = inner.call_indirect(&mut b, address, &[params[1], params[0]]).unwrap();
    outer.ret(&mut b, result).unwrap();
    let mut module = Module::new();
    let id = module.declare("flipped", outer.signature().clone());
    module.define(id, b.finish().unwrap()).unwrap();

    let program = compile(&module, &Hosts::new());
    // SAFETY: the function has this prototype, cannot trap, and lives as long as `program`.
    let flipped: extern "C" fn(Small, Large) -> Large =
        unsafe { std::mem::transmute(program.image().address(id).unwrap()) };
    assert_eq!(flipped(Small(0.5, 0.25, -3), Large([1.0, 2.0, 3.0, 4.0], 7)), Large([4.0, 3.0, 2.5, 1.25], -21));
}

#[test]
fn the_c_library_calls_back_through_a_function_pointer() {
    let module = parse(
        "import qsort(i64, i64, i64, i64)
        function descending(p: i64, q: i64) -> i32 {
            x: i32 = load p
            y: i32 = load q
            order = sub y, x
            return order
        }
        function sort(p: i64, count: i64) {
            compare = function_address descending
            call qsort(p, count, 4, compare)
            return
        }",
    );
    let (mut hosts, mut numbers) = (Hosts::new(), [3, 9, -4, 7]);
    hosts.add_address("qsort", qsort as *const u8);
    call(&compile(&module, &hosts), &module, "sort", &[(numbers.as_mut_ptr() as u64).into(), 4u64.into()]);
    assert_eq!(numbers, [9, 7, 3, -4]);
}

#[test]
fn mistakes_are_named() {
    let refusal = |ty| CFunction::new(Target::default(), &[ty], None).unwrap_err().to_string();
    assert!(refusal(Array(Box::new(I8), 3)).contains("array by its address"));
    assert!(refusal(Struct(vec![I8, Struct(Vec::new())])).contains("empty"));
    let huge = (0..3).fold(I64, |element, _| Array(Box::new(element), u32::MAX));
    assert!(refusal(Struct(vec![I8, huge, I64])).contains("exceed 65536 bytes"));

    let c = CFunction::new(Target::default(), &[F32], Some(&I8)).unwrap();
    let mut b = Builder::new(c.signature());
    let one = b.constant(1);
    assert!(c.call_indirect(&mut b, one, &[one]).unwrap_err().to_string().contains("must be (f32), not (i32)"));
    assert!(c.ret(&mut b, None).unwrap_err().to_string().contains("must be (i32), not ()"));
}
