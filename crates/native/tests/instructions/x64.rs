//! Compiling for x86-64, from any host.

use iced_x86::{Decoder, DecoderOptions};
use sheerleg_native::{Compiler, Target};

pub fn mnemonics(body: &str) -> String {
    let (module, mut compiler) = (crate::module_with(body), Compiler::default());
    (compiler.target, compiler.check_allocation) = (Target::X86_64, true);
    let code = compiler.compile(module[module.find("f").unwrap()].body().unwrap(), &mut ()).unwrap();
    let decoder = Decoder::new(64, &code.bytes[..code.data_start as usize], DecoderOptions::NONE);
    crate::join(decoder.into_iter().map(|instruction| format!("{:?}", instruction.mnemonic()).to_lowercase()))
}

#[test]
fn in_a_loop_arithmetic_reads_memory_only_through_an_index() {
    let update = |index: &str| format!("t = add x, {index}; l: i32 = load t; s = xor l, a; store t, s");
    let endless = |index: &str| {
        mnemonics(&format!("jump top(y); top(i: i64):; {}; fence; n = rotl i, 1; jump top(n)", update(index)))
    };
    assert_eq!(mnemonics(&format!("{}; return a", update("8"))), "xor mov");
    assert!(endless("8").contains("mov xor mov"), "{}", endless("8"));
    assert!(!endless("i").contains("mov xor mov"), "{}", endless("i"));
}

#[test]
fn a_loops_values_keep_clear_of_the_registers_that_it_multiplies_in() {
    let body = "i64 => jump top(x, y); top(t: i64, i: i64):; l: i64 = load i; h = mul_high_u l, x2; u = xor t, h; \
                n = rotl i, 8; fence; c = gt_s u, n; branch c, top(u, n), end; end:; return n";
    let listing = mnemonics(body);
    assert!(listing.contains("nop mov mov mul xor rorx or cmp jg"), "{listing}");
}
