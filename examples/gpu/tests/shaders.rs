//! Shaders on a device, judged by the interpreter. Chrome's compiler must accept each one too. `SHEERLEG_SEEDS` picks
//! other random kernels.

mod chrome;

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;

use sheerleg::structured::wgsl::{self, Options};
use sheerleg::{Access, Builder, Datum, FuncId, Module, Narrow, Op, Signature, Trap, Type, Value};
use sheerleg_gpu_example::Gpu;
use sheerleg_testing::{Arithmetic, INVOCATION_BYTES, boundary_values, for_each_seed, interpret_kernel, random_kernel};

static GPU: LazyLock<AssertUnwindSafe<Gpu>> = LazyLock::new(|| {
    let gpu = Gpu::open().unwrap();
    println!("on {}", gpu.name);
    AssertUnwindSafe(gpu)
});

/// Writes a shader, and checks it with Chrome's compiler and against the limits that only other browsers enforce.
#[track_caller]
fn portable(module: &Module, kernel: FuncId, options: &Options) -> String {
    let shader = wgsl::write(module, kernel, options).unwrap_or_else(|error| panic!("{error}\n{module}"));
    chrome::validate(&shader).unwrap_or_else(|error| panic!("{error}\n{module}"));
    assert!(shader.split("\nfn ").all(|function| function.matches("    var ").count() <= 8192 / 4));
    let mut values_by_indent = HashMap::new();
    for line in shader.lines() {
        let (text, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        if text.starts_with("switch ") {
            values_by_indent.insert(indent + 4, 0);
        } else if text.starts_with("case ") || text.starts_with("default") {
            let values = values_by_indent.get_mut(&indent).unwrap();
            *values += text.split(',').count();
            assert!(*values <= 1023);
        }
    }
    shader
}

/// Compares memory and the trap, and gives the shader and the trap. Memory is cut into buffers at `starts`.
#[track_caller]
fn check(module: &Module, kernel: FuncId, memory: &[u8], starts: &[u32], invocations: u32) -> (String, Option<Trap>) {
    let width = if invocations.is_multiple_of(16) { 16 } else { 1 };
    let options = Options { buffer_starts: starts.to_vec(), workgroup_size: [width, 1, 1] };
    let shader = portable(module, kernel, &options);
    let ends = starts[1..].iter().map(|&end| end as usize).chain([memory.len()]);
    let buffers: Vec<_> = starts.iter().zip(ends).map(|(&start, end)| &memory[start as usize..end]).collect();
    let (found, trap) = GPU.run(&shader, &buffers, [invocations / width, 1, 1]).unwrap();
    let (wanted, traps) = interpret_kernel(module, kernel, memory, invocations);
    if let Some(word) = found.chunks(4).zip(wanted.chunks(4)).position(|(found, wanted)| found != wanted) {
        let [found, wanted] = [&found, &wanted].map(|bytes| &bytes[4 * word..][..4]);
        let before = &memory[(4 * word).saturating_sub(8)..4 * word];
        panic!("word {word}, after {before:x?}, is {found:x?}, not {wanted:x?}\n{module}\n{shader}");
    }
    assert_eq!(trap, traps.into_iter().flatten().max_by_key(|trap| trap.code()), "{module}");
    (shader, trap)
}

fn random_memory(seed: u64, bytes: usize) -> Vec<u8> {
    let mut memory = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut memory);
    memory
}

/// A kernel that gets the address of its invocation's `stride` bytes.
fn kernel(stride: u32, write: impl FnOnce(&mut Builder, Value)) -> (Module, FuncId) {
    let (signature, mut module) = (Signature::new(&[Type::I32], &[]), Module::new());
    let mut b = Builder::new(&signature);
    let base = b.mul(b.param(0), stride);
    write(&mut b, base);
    b.ret(&[]);
    let id = module.declare("kernel", signature);
    module.define(id, b.finish().unwrap()).unwrap();
    (module, id)
}

fn check_text(text: &str, invocations: u32) -> (String, Option<Trap>) {
    let module: Module = format!("sir 1\n{text}").parse().unwrap();
    check(&module, module.find("kernel").unwrap(), &random_memory(1, 4 * invocations as usize), &[0], invocations)
}

#[test]
fn random_kernels() {
    for_each_seed(100, |seed| {
        let (module, id) = random_kernel(seed, [2, 4, 7, 12, 20][seed as usize % 5]);
        let starts: &[u32] = if seed % 4 == 0 { &[0, 100, 1024] } else { &[0] };
        check(&module, id, &random_memory(seed, 32 * INVOCATION_BYTES), starts, 32);
    });
}

/// Float operands are those for which WGSL promises the same: finite, normal, and with results that are too.
#[test]
fn arithmetic_at_boundary_values() {
    let is_narrow = |ty| matches!(ty, Type::I32 | Type::F32);
    for &Arithmetic { op, from, to } in Arithmetic::all().iter().filter(|a| is_narrow(a.from) && is_narrow(a.to)) {
        let values = match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => [0.25f32, -2.0, 1.0, 64.0].map(Datum::from).to_vec(),
            Op::FSqrt => [0.25f32, 1.0, 64.0].map(Datum::from).to_vec(),
            _ if from == Type::I32 || to == Type::I32 && !op.is_test() => boundary_values(from).to_vec(),
            _ => {
                boundary_values(from).iter().copied().filter(|x| f32::from_bits(x.bits() as u32).is_normal()).collect()
            }
        };
        let pairs = values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y, x, x]));
        let memory: Vec<_> = pairs.flatten().flat_map(|word| (word.bits() as u32).to_le_bytes()).collect();
        let (module, id) = kernel(16, |b, base| {
            let (x, y) = (b.memory_load(from, base, 0), b.memory_load(from, base, 4));
            let result = if op.arity() == Some(2) { b.binary(op, x, y) } else { b.convert(op, to, x) };
            b.memory_store(base, result, 8);
        });
        check(&module, id, &memory, &[0], memory.len() as u32 / 16);
    }
}

/// WGSL refuses some constant operands, such as a long shift or a zero divisor.
#[test]
fn constant_operands() {
    let (values, ops) =
        (boundary_values(Type::I32), [Op::Shl, Op::ShrS, Op::ShrU, Op::Rotl, Op::Rotr, Op::DivS, Op::RemS, Op::RemU]);
    let constants = [1, 31, 32, 33, 7, -7, i32::MIN, -1, 0];
    for (op, is_left) in ops.into_iter().flat_map(|op| [(op, false), (op, true)]) {
        let (module, id) = kernel(64, |b, base| {
            let x = b.memory_load(Type::I32, base, 0);
            for (constant, offset) in constants.into_iter().zip((4..).step_by(4)) {
                let constant = b.constant(constant);
                let result = if is_left { b.binary(op, constant, x) } else { b.binary(op, x, constant) };
                b.memory_store(base, result, offset);
            }
        });
        let memory: Vec<_> = values.iter().flat_map(|x| (x.bits() as u32).to_le_bytes().repeat(16)).collect();
        check(&module, id, &memory, &[0], values.len() as u32);
    }
    let floats = boundary_values(Type::F32);
    let (module, id) = kernel(0, |b, base| {
        for (&float, offset) in floats.iter().zip((0..).step_by(4)) {
            let float = b.constant(float);
            b.memory_store(base, float, offset);
        }
    });
    check(&module, id, &vec![1; 4 * floats.len()], &[0], 1);
}

#[test]
fn neighbours_write_bytes_of_one_word_and_the_last_run_off_the_end() {
    for (stride, narrow) in [(1, Some(Narrow::U8)), (3, Some(Narrow::S16)), (5, None)] {
        let (module, id) = kernel(stride, |b, base| {
            let access = Access { narrow, ..Access::at(1) };
            let old = b.memory_load(Type::I32, base, access);
            let new = b.mul(old, -77);
            b.memory_store(base, new, access);
        });
        let (_, trap) = check(&module, id, &random_memory(2, 60 * stride as usize), &[0, 32], 64);
        assert_eq!(trap, Some(Trap::MemoryOutOfBounds));
    }
}

#[test]
fn an_offset_does_not_wrap() {
    let text = "function kernel(id: i32) {\n a = sub -4, id\n memory_store a, i32 7, offset 8\n return\n}";
    assert_eq!(check_text(text, 4).1, Some(Trap::MemoryOutOfBounds));
}

#[test]
fn a_loop_test_reads_the_old_value_and_phis_exchange() {
    let text = "function kernel(id: i32) {
        jump again(id, 1, 2)
    again(n: i32, a: i32, b: i32):
        less = sub n, 1
        branch n, again(less, b, a), done
    done:
        address = shl id, 2
        both = mul a, 10
        sum = add both, less
        memory_store address, sum
        return
    }";
    check_text(text, 16);
}

/// The optimizer threads these states, and hoists the product.
#[test]
fn optimized_loops() {
    for start in ["0", "first"] {
        let text = format!(
            "function kernel(id: i32) {{
                address = shl id, 2
                first = and id, 1
                jump next({start}, id)
            next(state: i32, left: i32):
                switch state, [even, odd], last
            last:
                jump again(id, left)
            even:
                raised = add left, 3
                jump next(1, raised)
            odd:
                quarter = shr_u left, 2
                goes_on = gt_u quarter, 1
                branch goes_on, next(0, quarter), stop
            stop:
                jump next(2, quarter)
            again(count: i32, sum: i32):
                square = mul id, id
                more = add sum, square
                fewer = sub count, 1
                branch count, again(fewer, more), done
            done:
                memory_store address, more
                return
            }}"
        );
        check_text(&text, 32);
    }
}

/// Each loop of a nest may go on, restart any loop around it, or leave them all.
#[test]
fn exits_from_several_constructs_at_once() {
    for depth in [3, 70] {
        let (module, id) = kernel(4, |b, base| {
            let (seed, fuel) = (b.memory_load(Type::I32, base, 0), b.constant(40));
            let (state, fuel) = (b.variable_with(seed), b.variable_with(fuel));
            let [heads, tails] = [(); 2].map(|()| (0..depth).map(|_| b.label()).collect::<Vec<_>>());
            let step = |b: &mut Builder, salt: usize| {
                let (old, factor) = (b.get(state), b.constant(2 * salt as u32 + 77_777));
                let new = b.mul(old, factor);
                let new = b.rotl(new, factor);
                b.set(state, new);
                new
            };
            for (index, &head) in heads.iter().enumerate() {
                b.jump(head);
                b.bind(head);
                step(b, index);
            }
            for index in (0..depth).rev() {
                let (new, left, one, three) = (step(b, depth + index), b.get(fuel), b.constant(1), b.constant(3));
                let (less, choice, has_fuel) = (b.sub(left, one), b.and(new, three), b.gt_s(left, one));
                b.set(fuel, less);
                let choice = b.select(has_fuel, choice, three);
                b.switch(choice, &[heads[index], heads[index / 2], tails[index / 3]], tails[index]);
                b.bind(tails[index]);
            }
            let last = b.get(state);
            b.memory_store(base, last, 0);
        });
        let (shader, _) = check(&module, id, &random_memory(3, 256), &[0], 64);
        assert_eq!(shader.matches("loop {").count(), if depth == 3 { 3 } else { 1 });
    }
}

fn portable_text(text: &str) -> String {
    let module: Module = format!("sir 1\n{text}").parse().unwrap();
    portable(&module, module.find("kernel").unwrap(), &Options::default())
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn chrome_refuses_what_wgpu_accepts() {
    let error = chrome::validate("@compute @workgroup_size(1) fn main() { loop { continue; } }").unwrap_err();
    assert!(error.contains("loop does not exit"), "{error}");
}

#[test]
fn chrome_reads_each_float_literal_as_it_was_meant() {
    let rounded_twice = 7.038531e-26;
    let floats = [f32::MAX, f32::MIN, f32::MAX.next_down(), f32::MIN_POSITIVE, rounded_twice, -rounded_twice, 0.1];
    let mut literals = 0;
    for float in floats {
        let (shader, _) =
            check_text(&format!("function kernel(id: i32) {{\n memory_store 0, f32 {float:e}\n return\n}}"), 1);
        if shader.contains(&format!("{float}f")) {
            let assertion = format!("const_assert bitcast<u32>({float}f) == {}u;", float.to_bits());
            chrome::validate(&(shader + &assertion)).unwrap();
            literals += 1;
        }
    }
    assert_eq!(literals, 3);
}

#[test]
fn loops_without_an_exit() {
    for body in [
        "jump a\na:\n jump a",
        "branch id, a, b\na:\n jump a\nb:\n return",
        "branch id, a, b\na:\n branch id, a, b\nb:\n branch id, b, a",
        "jump a(id)\na(x: i32):\n y = mul x, x\n switch y, [a(y), b], c\nb:\n jump a(7)\nc:\n jump c",
        "jump a(id)\na(x: i32):\n jump b(x)\nb(y: i32):\n z = shr_u y, 1\n branch z, b(z), a(y)",
    ] {
        portable_text(&format!("function kernel(id: i32) {{\n{body}\n}}"));
    }
}

/// Any graph at all, with few blocks that return.
#[test]
fn random_graphs_that_may_never_end() {
    for_each_seed(200, |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let count = rng.usize(1..10);
        let blocks = (0..count).map(|index| {
            let [a, b, c] = [(); 3].map(|()| rng.usize(..count));
            let end = match rng.u8(..12) {
                0 => "return".to_owned(),
                1..4 => format!("jump b{a}"),
                4..9 => format!("branch y{index}, b{a}, b{b}"),
                _ => format!("switch y{index}, [b{a}, b{b}], b{c}"),
            };
            format!("b{index}:\n x{index} = get v\n y{index} = mul x{index}, x{index}\n set v, y{index}\n {end}\n")
        });
        let blocks: String = blocks.collect();
        portable_text(&format!("function kernel(id: i32) {{\n variable v: i32 = id\n jump b0\n{blocks}}}"));
    });
}

/// The innermost block has what nests the deepest: a trap, and a switch that stands for a condition.
#[test]
fn nests_on_either_side_of_the_limit() {
    let mut were_flat = Vec::new();
    for depth in (28..35).chain([62]) {
        let down = lines(depth, |n| {
            format!("c{n} = gt_u id, {n}\n branch c{n}, in{n}, out{n}\nin{n}:\n memory_store a, c{n}")
        });
        let up = lines(depth, |index| {
            let n = depth - 1 - index;
            format!("jump out{n}\nout{n}:\n v{n}: i32 = memory_load a\n w{n} = add v{n}, 3\n memory_store a, w{n}")
        });
        let middle = "switch id, [one, other, one], other\none:\n memory_store a, id\n jump other\nother:";
        let text = format!("function kernel(id: i32) {{\n a = shl id, 2\n{down}{middle}\n{up}return\n}}");
        were_flat.push(check_text(&text, 80).0.contains("loop {"));
    }
    assert!(were_flat.contains(&false) && were_flat.contains(&true));
}

/// With few targets, and with more than one switch can hold.
#[test]
fn long_switches() {
    for (values, targets) in [(1022, 3), (1023, 3), (2500, 5), (1100, 1050)] {
        let table = lines(values, |index| format!("t{},", index % targets));
        let cases = lines(targets, |n| {
            format!("t{n}:\n r{n} = rotl id, {}\n w{n} = add r{n}, {n}\n jump done(w{n})", 1 + n % 31)
        });
        let end = "other:\n jump done(-1)\ndone(x: i32):\n a = shl id, 2\n memory_store a, x\n return";
        let text = format!("function kernel(id: i32) {{\n switch id, [{table}], other\n{cases}{end}\n}}");
        check_text(&text, (values as u32 + 1).next_multiple_of(16));
    }
}

/// It has more values than a function may have variables, and more blocks than a switch may have cases.
#[test]
fn a_large_flat_function() {
    let (module, id) = random_kernel(1, 1200);
    assert!(portable(&module, id, &Options::default()).contains("var choice"));
}
