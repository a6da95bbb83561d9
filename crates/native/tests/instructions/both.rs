//! Idioms, and the few instructions that each becomes.

use crate::{aarch64, x64};

/// Each row has a body and its instructions on x86-64 and on AArch64, less the copies between registers.
#[track_caller]
fn check(rows: &[(&str, &str, &str)]) {
    let without_copies = |listing: String| {
        listing.split(' ').filter(|name| !["mov", "vmovaps", "xchg"].contains(name)).collect::<Vec<_>>().join(" ")
    };
    let faults = rows.iter().filter_map(|&(body, on_x64, on_aarch64)| {
        let found = [x64::mnemonics(body), aarch64::mnemonics(body)].map(without_copies);
        (found != [on_x64, on_aarch64]).then(|| format!("{body} gives {found:?}"))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn overflow_comes_from_the_flags() {
    let trapping = |body: &str| format!("i64 => {body}; trap_if c, user1; return r");
    let (add, sub) = (("add jo ret ud1", "adds b.vs ret udf"), ("sub jo ret ud1", "subs b.vs ret udf"));
    let mul = ("imul jo ret ud1", "smulh mul cmp b.ne ret udf");
    for (body, (on_x64, on_aarch64)) in [
        ("r = add x, y; c = add_overflows_s y, x", add),
        ("r = add x, 1; c = add_overflows_s x, 1", add),
        ("r = add x, y; s = lt_s r, x; t = lt_s y, 0; c = xor s, t", add),
        ("r = add x, y; s = xor r, x; t = xor y, r; u = and s, t; c = lt_s u, 0", add),
        ("r = sub x, y; c = sub_overflows_s x, y", sub),
        ("r = sub x, y; s = gt_s y, 0; t = lt_s r, x; c = ne s, t", sub),
        ("r = sub x, y; s = xor x, y; t = xor x, r; u = and s, t; c = lt_s u, 0", sub),
        ("r = mul x, y; c = mul_overflows_s x, y", mul),
        ("r = mul x, y; h = mul_high_s x, y; s = shr_s r, 63; c = ne h, s", mul),
        ("r = mul x, y; h = mul_high_u x, y; c = ne h, 0", ("mul jo ret ud1", "umulh mul cmp b.ne ret udf")),
        ("r = add x, y; c = lt_u r, y", ("add jb ret ud1", "adds b.hs ret udf")),
        ("r = sub x, y; c = lt_u x, y", ("sub jb ret ud1", "subs b.lo ret udf")),
    ] {
        check(&[(&trapping(body), on_x64, on_aarch64)]);
    }
}

#[test]
fn wide_arithmetic_chains_its_carry() {
    let sum = "i64, i64 => l = add x, y; c = lt_u l, x; e = extend_u c; t = add x2, y2; h = add t, e";
    let checked = "m = xor h, x2; n = xor h, y2; o = and m, n; f = lt_s o, 0; trap_if f, user1";
    let difference = "i64, i64 => l = sub x, y; c = lt_u x, y; e = extend_u c; t = sub x2, y2; h = sub t, e";
    check(&[
        (&format!("{sum}; return l, h"), "add adc", "adds adcs"),
        (&format!("{sum}; {checked}; return l, h"), "add adc jo ret ud1", "adds adcs b.vs ret udf"),
        (&format!("{difference}; return l, h"), "sub sbb", "subs sbcs"),
        ("c = lt_u x, y; r = add a, c; return r", "cmp adc", "cmp cset add"),
        (
            "i64 => l = mul x, y; m = add l, x2; h = mul_high_u y, x; r = xor m, h; return r",
            "mul add xor",
            "madd umulh eor",
        ),
    ]);
}

#[test]
fn spelled_operations_become_one() {
    check(&[
        ("m = shr_s a, 31; t = xor a, m; r = sub t, m; return r", "neg cmovs", "cmp cneg"),
        ("c = lt_s a, 0; n = sub 0, a; r = select c, n, a; return r", "neg cmovs", "cmp cneg"),
        ("c = gt_u a, b; r = select c, b, a; return r", "cmp cmovae", "cmp csel"),
        (
            "m = and a, 0xff00ff; s = rotr m, 8; t = rotr a, 24; n = and t, 0xff00ff; r = or s, n; return r",
            "bswap",
            "rev",
        ),
        ("l: i32 = load x; r = bswap l; return r", "movbe", "ldr rev"),
        (
            "l: i32 = load x, u16; s = shl l, 8; t = shr_u l, 8; o = or s, t; r = and o, 0xffff; return r",
            "movzx rol",
            "ldrh rev lsr",
        ),
    ]);
}

#[test]
fn floats_are_chosen_and_converted_without_branches() {
    check(&[
        ("f64 => c = flt p, p2; r = select c, p, p2; return r", "vminsd", "fcmp fcsel"),
        ("f64 => c = flt p, p2; r = select c, p2, p; return r", "vmaxsd", "fcmp fcsel"),
        ("f64 => c = fge p, 1; r = select c, p2, p; return r", "vcmpsd vblendvpd", "fmov fcmp fcsel"),
        ("f64 => r = select a, p, p2; return r", "xor test setne vmovd vpsllq vblendvpd", "cmp fcsel"),
        ("f64 => r: f64 = convert_u x; return r", "vmovq vpunpckldq vsubpd vpunpckhqdq vaddsd", "ucvtf"),
    ]);
}

#[test]
fn narrow_lanes_take_one_multiplication() {
    let body = "v128 => v: v128 = load x; h = shr_u.i64x2 v, 32; l = and.i64x2 v, i64x2(0xffffffff, 0xffffffff); \
                r = mul.i64x2 h, l; return r";
    check(&[(body, "vmovups vpshufd vpmuludq", "ldr uzp2 uzp1 umull")]);
}

#[test]
fn short_runs_take_a_few_moves() {
    check(&[
        (
            "copy_bytes x, y, 40; return a",
            "vmovups vmovups vmovups vmovups vmovups vmovups",
            "ldur ldr ldr stur str str",
        ),
        ("fill_bytes x, 0, 32; return a", "vxorps vmovups vmovups", "dup str str"),
        (
            "r = equal_bytes x, y, 16; return r",
            "vmovups vpxor xor vptest sete",
            "ldr ldr eor umaxp fmov cmp cset cmp cset",
        ),
        ("c = compare_bytes x, y, 8; r = ne c, 0; return r", "xor cmp setne", "ldr ldr cmp cset"),
        ("o: ref = load x; r: i32 = load o, offset -1, s8; return r", "movsx", "ldr ldursb"),
    ]);
}

#[test]
fn constants_and_bits_take_the_short_way() {
    check(&[
        ("r = div_s a, 16; return r", "sar shr add sar", "asr add asr"),
        ("r = div_s a, 3; return r", "movsxd imul sar shr add", "movk sxtw mul asr add"),
        (
            "c = lt_s x, y; d = eq a, 5; e = and c, d; r = select e, b, 7; return r",
            "cmp cmovge cmp cmove",
            "cmp cset cmp cset tst csel",
        ),
        ("r = mul a, 31; return r", "shl sub", "mul"),
        ("l = add a, -1; r = and a, l; return r", "blsr", "sub and"),
        ("m = shl 1, b; t = and a, m; trap_if t, user1; return a", "bt jb ret ud1", "lsl tst b.ne ret udf"),
        ("i = add y, 2; s = shl i, 2; t = add x, s; r: i32 = load t, s16; return r", "movsx", "add lsl ldrsh"),
        (
            "c = lt_s x, y; m = select c, a, b; n = select c, b, 7; r = xor m, n; return r",
            "cmp cmovge cmovl xor",
            "cmp csel cmp csel eor",
        ),
        (
            "switch a, [o, o, s, o, t], o; o:; return 0; s:; return 1; t:; return b",
            "cmp je cmp jne ret ret xor",
            "cmp b.eq cmp b.ne ret ret",
        ),
    ]);
}

#[test]
fn neighbours_share_an_instruction() {
    let bytes = "l: i32 = load x, u8; t = add x, 1; h: i32 = load t, u8";
    check(&[
        (&format!("{bytes}; s = shl h, 8; r = or l, s; return r"), "movzx", "ldrh"),
        (&format!("{bytes}; s = shl l, 8; r = or s, h; return r"), "movzx movzx rol", "ldrh rev16"),
        (
            &format!("{bytes}; store y, a; s = shl h, 8; r = or l, s; return r"),
            "movzx movzx shl or",
            "ldrb ldrb str orr",
        ),
        (
            "m = rem_u a, b; d = div_u a, b; r = xor m, d; return r",
            "test je xor div imul sub xor ret ud1",
            "cbz udiv msub eor ret udf",
        ),
        ("d = div_u a, 10; m = rem_u a, 10; r = xor m, d; return r", "imul shr imul sub xor", "movk mul lsr msub eor"),
        ("n = sub 32, b; l = shl a, b; h = shr_u a, n; r = or l, h; return r", "rol", "neg ror"),
    ]);
}
