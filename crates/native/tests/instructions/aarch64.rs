//! Compiling for AArch64, from any host.

use sheerleg_ir::Module;
use sheerleg_native::{Compiler, Target};
use sheerleg_testing::{Settings, for_each_seed, random_module};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

/// Each function's instructions, as an independent disassembler reads them.
fn disassemble(module: &Module) -> Vec<String> {
    let mut compiler = Compiler::default();
    (compiler.target, compiler.check_allocation) = (Target::Aarch64, true);
    let text = |word: &[u8]| InstDecoder::default().decode(&mut U8Reader::new(word)).unwrap().to_string();
    let listing = |body| {
        let code = compiler.compile(body, &mut ()).unwrap();
        code.bytes[..code.data_start as usize].chunks(4).map(text).collect::<Vec<_>>()
    };
    module.iter().filter_map(|(_, declared)| declared.body()).flat_map(listing).collect()
}

pub fn mnemonics(body: &str) -> String {
    let listing = disassemble(&crate::module_with(body));
    crate::join(listing.iter().map(|line| line.split(' ').next().unwrap().into()))
}

#[test]
fn random_programs_pass_the_checker_and_decode() {
    for_each_seed(60, |seed| {
        let [guards, references, data] = [3, 5, 7].map(|every| seed % every == 0);
        let settings = Settings { guards, references, data, ..Settings::varied(seed) };
        assert!(!disassemble(&random_module(seed, &settings).0).is_empty());
    });
}

#[test]
fn operations_fuse() {
    for (body, wanted) in [
        ("m = mul a, b; r = add m, a; return r", "madd"),
        ("s = shl b, 3; r = xor a, s; return r", "eor"),
        ("s = shr_u a, 4; r = and s, 255; return r", "ubfx"),
        ("n = xor b, -1; r = and a, n; return r", "bic"),
        ("r = add a, -4096; return r", "sub"),
        ("c = lt_u x, y; r = select c, a, 0; return r", "cmp csel"),
        ("c = flt p, 0; return c", "fcmp cset"),
        ("e = extend_s a; s = shl e, 2; q = add x, s; r: i32 = load q; return r", "ldr"),
        ("c = eq x, 0; trap_if c, user1; return a", "cbz ret udf"),
        ("c = and b, 64; trap_if c, user1; return a", "tbnz ret udf"),
        ("r = div_u a, 10; return r", "mov movk mul lsr mov"),
        ("call g(); return a", "mov ldrb stp mov bl mov ldp"),
    ] {
        assert_eq!(mnemonics(body), wanted, "{body}");
    }
}

#[test]
fn accesses_through_one_address_share_its_sum_with_the_base() {
    let body = "u: i32 = memory_load b, offset 4; v: i32 = memory_load b, offset 8; r = add u, v; return r";
    assert_eq!(mnemonics(body), "add ldr ldr add");
    assert_eq!(mnemonics("r: i32 = memory_load b; return r"), "ldr");
}

/// An emulator checks a store's pages before it writes, so only the instructions can show this.
#[test]
fn a_store_that_may_straddle_the_end_of_memory_follows_a_load() {
    for (body, wanted) in [
        ("memory_store b, x", "ldr str"),
        ("memory_store b, a; memory_store b, x", "ldr str ldr str"),
        ("memory_store b, x; memory_store b, a, offset 4", "ldr str add str"),
        ("memory_store b, a; memory_store b, a, offset 1", "ldr str add ldur stur"),
        ("q = and b, -4; memory_store q, a", "and str"),
        ("q = and b, -4; memory_store q, x", "and ldr str"),
        ("memory_store 8, x; memory_store 20, x", "str ldur stur"),
        ("branch a, one, both; one:; memory_store b, x; jump both; both:; memory_store b, y", "cbz ldr str ldr str"),
        ("memory_store b, x; branch a, one, both; one:; memory_store b, y; jump both; both:", "ldr str cbz str"),
    ] {
        assert_eq!(mnemonics(&format!("{body}; return a")), wanted, "{body}");
    }
}
