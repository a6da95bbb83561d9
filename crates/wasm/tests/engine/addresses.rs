//! Every access lands where arithmetic says, or traps: at each width, in each form of address that a back end may
//! fold, at the largest offsets, and in memories from empty to 4 GiB.

use sheerleg_testing::for_each_seed;
use sheerleg_wasm::{Instance, Limits, Memory, Store, Trap};

use crate::{call, instantiate, module};

const ONES: &str = "(v128.const i64x2 -1 -1)";
const PAGES: [u32; 4] = [0, 1, 32769, 65536];
const EDGES: [u32; 10] = [0, 1, 4088, 65520, 65536, 1 << 24, 0x7fff_fff8, 1 << 31, 0xffff_fff0, u32::MAX];

/// An address from the `i64` parameters `$x` and `$y` and a constant `C`, and the same in Rust.
type Form = (&'static str, fn(u32, u32, u32) -> u32);

const FORMS: &[Form] = &[
    ("X", |x, _, _| x),
    ("C", |_, _, c| c),
    ("(i32.add X C)", |x, _, c| x.wrapping_add(c)),
    ("(i32.sub X C)", |x, _, c| x.wrapping_sub(c)),
    ("(i32.add X Y)", |x, y, _| x.wrapping_add(y)),
    ("(i32.shl X (i32.const 2))", |x, _, _| x << 2),
    ("(i32.shl (i32.shr_u X (i32.const 3)) (i32.const 3))", |x, _, _| x & !7),
    ("(i32.shl (i32.shr_s X (i32.const 1)) (i32.const 2))", |x, _, _| (x as i32 >> 1 << 2) as u32),
    ("(i32.shl (i32.and X (i32.const 0x7fffffff)) (i32.const 2))", |x, _, _| x << 2),
    ("(i32.add (i32.add X (i32.shl Y (i32.const 3))) C)", |x, y, c| x.wrapping_add(y << 3).wrapping_add(c)),
    ("(i32.wrap_i64 (i64.add (local.get $x) (local.get $y)))", |x, y, _| x.wrapping_add(y)),
    ("(i32.wrap_i64 (i64.extend_i32_s X))", |x, _, _| x),
    ("(i32.extend8_s X)", |x, _, _| x as i8 as u32),
    ("(i32.rem_s X (i32.const 0x7ffffff1))", |x, _, _| (x as i32 % 0x7fff_fff1) as u32),
    ("(select X C Y)", |x, y, c| if y == 0 { c } else { x }),
    ("(if (result i32) Y (then (call $same X)) (else X))", |x, _, _| x),
    ("(i32x4.extract_lane 0 (i64x2.splat (local.get $x)))", |x, _, _| x),
    ("(i32.reinterpret_f32 (f32.reinterpret_i32 X))", |x, _, _| x),
];

/// Code with `@` for the offset and address, how many bytes it touches, and whether it stores. It stores ones, or gives
/// 1 if it loads them.
fn accesses() -> Vec<(String, u64, bool)> {
    let mut all = Vec::new();
    for (ty, narrow, bytes) in [
        ("i32", "", 4),
        ("i64", "", 8),
        ("i32", "8", 1),
        ("i32", "16", 2),
        ("i64", "8", 1),
        ("i64", "16", 2),
        ("i64", "32", 4),
    ] {
        let load = format!("({ty}.load{narrow}{} @)", if narrow.is_empty() { "" } else { "_s" });
        all.push((format!("({ty}.eq {load} ({ty}.const -1))"), bytes, false));
        all.push((format!("({ty}.eqz ({ty}.add {load} ({ty}.const 1)))"), bytes, false));
        all.push((format!("({ty}.store{narrow} @ ({ty}.const -1))"), bytes, true));
        all.push((format!("({ty}.store{narrow} @ ({ty}.sub {load} ({ty}.const 1)))"), bytes, true));
    }
    for (ty, bytes, ones) in [("f32", 4, "-nan:0x7fffff"), ("f64", 8, "-nan:0xfffffffffffff")] {
        all.push((format!("({ty}.ne ({ty}.mul ({ty}.const 2) ({ty}.load @)) ({ty}.const 0))"), bytes, false));
        all.push((format!("({ty}.store @ ({ty}.const {ones}))"), bytes, true));
    }
    let extending = ["8x8_s", "16x4_u", "32x2_s", "64_zero"].map(|kind| (kind, 8));
    let splats = [("8_splat", 1), ("16_splat", 2), ("32_splat", 4), ("64_splat", 8), ("32_zero", 4), ("", 16)];
    for (kind, bytes) in extending.into_iter().chain(splats) {
        all.push((format!("(v128.any_true (v128.load{kind} @))"), bytes, false));
        all.push((
            format!("(v128.any_true (i8x16.min_u (i8x16.splat (i32.or Y (i32.const 1))) (v128.load{kind} @)))"),
            bytes,
            false,
        ));
    }
    for bytes in [1, 2, 4, 8] {
        let bits = 8 * bytes;
        all.push((format!("(v128.any_true (v128.load{bits}_lane # 1 & (v128.const i64x2 0 0)))"), bytes, false));
        all.push((format!("(v128.store{bits}_lane # 1 & {ONES})"), bytes, true));
    }
    all.push((format!("(v128.store @ {ONES})"), 16, true));
    all
}

#[test]
fn an_access_is_where_its_address_and_offset_say_or_traps() {
    let accesses = accesses();
    for_each_seed(4, |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let near = |rng: &mut fastrand::Rng| match rng.bool() {
            true => rng.choice(EDGES).unwrap(),
            false => rng.choice(EDGES).unwrap().wrapping_add_signed(rng.i32(-17..=17)),
        };
        let mut text = r#"(import "a" "b" (memory 0)) (func $same (param i32) (result i32) (local.get 0))"#.to_owned();
        let mut cases = Vec::new();
        for (index, (code, bytes, stores)) in accesses.iter().cycle().take(3 * accesses.len()).enumerate() {
            let (&(address, compute), constant) = (rng.choice(FORMS).unwrap(), near(&mut rng));
            let offset = if rng.u8(..3) == 0 { 0 } else { near(&mut rng) };
            let code = code.replace('@', "# &").replace('#', &format!("offset={offset}")).replace('&', address);
            let code = code.replace('X', "(i32.wrap_i64 (local.get $x))").replace('Y', "(i32.wrap_i64 (local.get $y))");
            let code =
                code.replace('C', &format!("(i32.const {constant})")) + if *stores { "(i32.const 1)" } else { "" };
            text += &format!(r#"(func (export "{index}") (param $x i64) (param $y i64) (result i32) {code})"#);
            cases.push((code, *bytes, *stores, move |x, y| u64::from(compute(x, y, constant)) + u64::from(offset)));
        }
        let (module, mut outcomes) = (module(&text), [0; 2]);
        for pages in PAGES {
            let (mut store, size) = (Store::new(()), u64::from(pages) << 16);
            let memory = Memory::new(&mut store, Limits::new(pages, None)).unwrap();
            let instance = Instance::new(&mut store, &module, &[memory.into()]).unwrap();
            for (index, (code, bytes, stores, start)) in cases.iter().enumerate() {
                for round in 0..8 {
                    // Half the rounds aim at the last bytes, which works where the address follows `$x`.
                    let y = near(&mut rng);
                    let last = size.wrapping_sub(bytes + start(0, y)) as u32;
                    let x = if round % 2 == 0 { near(&mut rng) } else { last.wrapping_add(round / 2 % 2) };
                    let (start, end) = (start(x, y), start(x, y) + bytes);
                    let inside = start.min(size) as usize..end.min(size) as usize;
                    memory.data_mut(&mut store).unwrap()[inside.clone()].fill(if *stores { 0 } else { 0xff });
                    let args = <(u64, u64)>::from([x, y].map(|low| u64::from(low) | rng.u64(..) << 32));
                    let found =
                        call::<i32>(&mut store, instance, &index.to_string(), args).map_err(|error| error.trap());
                    let case = || format!("seed {seed}, {pages} pages, {args:#x?}: {code}");
                    assert_eq!(
                        found,
                        if end <= size { Ok(1) } else { Err(Some(Trap::MemoryOutOfBounds)) },
                        "{}",
                        case()
                    );
                    let touched = &mut memory.data_mut(&mut store).unwrap()[inside];
                    let wanted = if *stores && end > size { 0 } else { 0xff };
                    assert!(touched.iter().all(|&byte| byte == wanted), "{}", case());
                    touched.fill(0);
                    outcomes[usize::from(end <= size)] += 1;
                }
            }
        }
        assert!(outcomes.iter().all(|&count| count > 500), "traps and successes: {outcomes:?}");
    });
}

#[test]
fn bulk_instructions_end_exactly_with_a_memory_of_any_size() {
    let sizes = [1, 3, 8, 31, 32, 33, 64, 65, 5000];
    let mut text = format!(r#"(import "a" "b" (memory 0)) (data $ones "{}")"#, "\\01".repeat(5000));
    for size in sizes.iter().map(|size| format!("(i32.const {size})")).chain(["(local.get 1)".into()]) {
        for (name, code) in [
            ("fill", "memory.fill (local.get 0) (i32.const 1)"),
            ("to", "memory.copy (local.get 0) (i32.const 0)"),
            ("from", "memory.copy (i32.const 8000) (local.get 0)"),
            ("init", "memory.init $ones (local.get 0) (i32.const 0)"),
        ] {
            text += &format!(r#"(func (export "{name}{size}") (param i32 i32) ({code} {size}))"#);
        }
    }
    let module = module(&text);
    for pages in &PAGES[1..] {
        let (mut store, end) = (Store::new(()), u64::from(*pages) << 16);
        let memory = Memory::new(&mut store, Limits::new(*pages, None)).unwrap();
        let instance = Instance::new(&mut store, &module, &[memory.into()]).unwrap();
        memory.write(&mut store, 0, &[1; 5000]).unwrap();
        for (name, size) in ["fill", "to", "from", "init"].into_iter().flat_map(|name| sizes.map(|size| (name, size))) {
            for (export, at) in [format!("{name}(i32.const {size})"), format!("{name}(local.get 1)")]
                .into_iter()
                .flat_map(|export| [end - size, end - size + 1, u32::MAX.into()].map(|at| (export.clone(), at)))
                .filter(|&(_, at)| at <= u32::MAX.into())
            {
                let outcome = call::<()>(&mut store, instance, &export, (at as u32, size as u32));
                let fits = at + size <= end;
                assert_eq!(outcome.err().map(|error| error.trap()), (!fits).then_some(Some(Trap::MemoryOutOfBounds)));
                let last = &mut memory.data_mut(&mut store).unwrap()[end as usize - 6000..];
                let written = last.iter().filter(|&&byte| byte == 1).count() as u64;
                assert_eq!(written, if fits && name != "from" { size } else { 0 }, "{export} at {at:#x} of {end:#x}");
                last.fill(0);
            }
            let outcome = call::<()>(&mut store, instance, &format!("{name}(local.get 1)"), (2, u32::MAX));
            assert_eq!(outcome.unwrap_err().trap(), Some(Trap::MemoryOutOfBounds));
        }
    }
}

#[test]
fn a_run_that_is_moved_in_parts_may_overlap_either_way() {
    let (mut store, instance) = instantiate(
        r#"(memory (export "m") 640)
           (func (export "copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
           (func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2)))"#,
    );
    let (memory, size) = (instance.memory(&store, "m").unwrap(), 35_000_001);
    let mut wanted = (0..251).collect::<Vec<u8>>().repeat(160_000);
    memory.write(&mut store, 0, &wanted).unwrap();
    for (to, from) in [(1000, 3), (7, 2000)] {
        call::<()>(&mut store, instance, "copy", (to as u32, from as u32, size as u32)).unwrap();
        wanted.copy_within(from..from + size, to);
        assert!(memory.data(&store).unwrap().starts_with(&wanted));
    }
    call::<()>(&mut store, instance, "fill", (5, 0x1ff, size as u32)).unwrap();
    wanted[5..][..size].copy_from_slice(&vec![0xff; size]);
    assert!(memory.data(&store).unwrap().starts_with(&wanted));
}

/// An `i32` is cut from an `i64` and takes some route to an instruction that indexes with it.
#[test]
fn upper_bits_never_reach_an_index() {
    let (pad_types, pad) = ("i64 ".repeat(12), "(local.get $x) ".repeat(12));
    let crowd: String = (0..40).map(|n| format!("(i64.rotl (local.get $x) (i64.const {n}))")).collect();
    let routes = [
        "X".to_owned(),
        "(call $same X)".into(),
        "(call $cut (local.get $x))".into(),
        format!("(call $on_stack {pad} X)"),
        "(call $tail (local.get $x))".into(),
        format!("(call $last_result (local.get $x)) (local.set $i) {} (local.get $i)", "(drop)".repeat(12)),
        format!(
            "(local.set $i X) {crowd} (drop (call $same X)) {} (global.set $wide) (local.get $i)",
            "(i64.add)".repeat(39)
        ),
        "(global.set $narrow X) (drop (call $same X)) (global.get $narrow)".into(),
        "(loop (local.set $i X) (br_if 0 (i64.eqz (call $next)))) (local.get $i)".into(),
        "(select X (i32.const 0) (i64.ne (call $next) (i64.const 0)))".into(),
        "(i32.or X (i32.const 0))".into(),
        "(i32.shl X (i32.const 32))".into(),
        "(i32.div_s X (i32.const 1))".into(),
        "(call $host X)".into(),
    ];
    let uses = [
        "(call_indirect (result i32) #)",
        "(return_call_indirect (result i32) #)",
        "(i32.sub (i32.const 7) (ref.is_null (table.get 0 #)))",
        "(table.set 0 # (ref.func $seven)) (i32.const 7)",
        "(table.copy # (i32.const 2) (i32.const 1)) (i32.const 7)",
        "(i32.load8_u offset=1 #)",
        "(memory.copy (i32.const 100) # (global.get $hundred)) (i32.load8_u (i32.const 101))",
        "(memory.fill (i32.const 300) (i32.const 7) #) (i32.load8_u (i32.const 301))",
        "(block (block (block (block (block (block (br_table 0 1 5 2 3 4 0 1 2 3 4 #)) (return (i32.const 0)))
           (return (i32.const 1))) (return (i32.const 2))) (return (i32.const 3))) (return (i32.const 4))) (i32.const 7)",
    ];
    let mut text = format!(
        r#"(import "a" "b" (func $host (param i32) (result i32)))
           (memory 1) (data (i32.const 3) "\07") (table 3 funcref) (elem (i32.const 2) $seven)
           (global $narrow (mut i32) (i32.const 0)) (global $wide (mut i64) (i64.const 0))
           (global $hundred (mut i32) (i32.const 90))
           (func $seven (result i32) (i32.const 7))
           (func $next (result i64) (drop (memory.grow (i32.const 0))) (i64.const 1))
           (func $same (param i32) (result i32) (local.get 0))
           (func $cut (param $x i64) (result i32) X)
           (func $on_stack (param {pad_types} i32) (result i32) (local.get 12))
           (func $tail (param $x i64) (result i32) (return_call $on_stack {pad} X))
           (func $last_result (param $x i64) (result {pad_types} i32) {pad} X)"#
    );
    let bodies: Vec<_> = routes
        .iter()
        .flat_map(|route| uses.map(|user| user.replace('#', &format!("(block (result i32) {route})"))))
        .collect();
    for (index, body) in bodies.iter().enumerate() {
        text += &format!(r#"(func (export "{index}") (param $x i64) (result i32) (local $i i32) {body})"#);
    }
    let mut store = Store::new(());
    let host = sheerleg_wasm::Func::wrap(&mut store, |_, x: i32| Ok(x)).unwrap();
    let module = module(&text.replace('X', "(i32.wrap_i64 (local.get $x))"));
    let instance = Instance::new(&mut store, &module, &[host.into()]).unwrap();
    for (index, body) in bodies.iter().enumerate() {
        for upper in [1u64, 0x7fff_ffff, 0xffff_ffff] {
            let found = call::<i32>(&mut store, instance, &index.to_string(), upper << 32 | 2);
            assert_eq!(found.ok(), Some(7), "{upper:#x}: {body}");
        }
    }
}

#[test]
fn no_table_index_or_count_wraps() {
    let uses = [
        "(call_indirect $t (local.get 0))",
        "(return_call_indirect $t (local.get 0))",
        "(drop (table.get $t (local.get 0)))",
        "(table.set $t (local.get 0) (ref.null func))",
        "(table.fill $t (local.get 0) (ref.null func) (i32.const 1))",
        "(table.fill $t (i32.const 1) (ref.null func) (local.get 0))",
        "(table.copy $t $t (local.get 0) (i32.const 0) (i32.const 1))",
        "(table.copy $t $u (i32.const 0) (local.get 0) (i32.const 1))",
        "(table.copy $u $t (i32.const 1) (i32.const 1) (local.get 0))",
        "(table.init $t $e (local.get 0) (i32.const 0) (i32.const 1))",
        "(table.init $t $e (i32.const 0) (local.get 0) (i32.const 1))",
    ];
    let function = |(index, code)| format!(r#"(func (export "{index}") (param i32) {code})"#);
    let functions: String = uses.iter().enumerate().map(function).collect();
    for limits in ["2", "2 2"] {
        let tables = format!("(table $t {limits} funcref) (table $u {limits} funcref) (elem $e func 0 0)");
        let (mut store, instance) = instantiate(&(tables + &functions));
        for (index, code) in uses.iter().enumerate() {
            for outside in [2, 1 << 28, 1 << 31, u32::MAX - 1, u32::MAX] {
                let error = call::<()>(&mut store, instance, &index.to_string(), outside).unwrap_err();
                assert_eq!(error.trap(), Some(Trap::TableOutOfBounds), "{outside}: {code}");
            }
        }
    }
}
