//! Checks the encodings against an independent disassembler.

use std::collections::HashSet;

use sheerleg_ir::{Narrow, Shape, Type};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Opcode, Operand};

use super::abi::{SP, ZERO};
use super::reach::Stream;
use super::word::*;
use super::{immediates, neon};
use crate::Code;
use crate::registers::Reg;

const R: [Reg; 4] = [Reg(1), Reg(2), Reg(3), Reg(4)];

fn decode_at(code: &[u8]) -> Instruction {
    InstDecoder::default().decode(&mut U8Reader::new(code)).unwrap_or_else(|error| panic!("{error}: {:x?}", &code[..4]))
}

fn decode(word: Word) -> Instruction {
    decode_at(&word.bytes())
}

#[track_caller]
fn check(cases: impl IntoIterator<Item = (Word, &'static str)>) {
    let found = cases.into_iter().map(|(word, wanted)| (decode(word).to_string(), wanted));
    let wrong: Vec<_> = found.filter(|(found, wanted)| found != wanted).collect();
    assert!(wrong.is_empty(), "found and wanted: {wrong:#?}");
}

fn two((word, text): (Word, &str)) -> (Word, &str) {
    (word.d(R[0]).n(R[1]), text)
}

fn three((word, text): (Word, &str)) -> (Word, &str) {
    (word.d(R[0]).n(R[1]).m(R[2]), text)
}

#[test]
fn integer_instructions() {
    check(
        [
            (ADD, "add w1, w2, w3"),
            (ADDS.wide(true), "adds x1, x2, x3"),
            (SUB.wide(true).shifted(Shift::Signed, 63), "sub x1, x2, x3, asr #63"),
            (SUBS.shifted(Shift::Right, 5), "subs w1, w2, w3, lsr #5"),
            (ADD.wide(true).extended(Extend::Sxtw, 2), "add x1, x2, w3, sxtw #2"),
            (ADD.extended(Extend::Uxtb, 0), "add w1, w2, w3, uxtb"),
            (SUB.extended(Extend::Sxth, 4), "sub w1, w2, w3, sxth #4"),
            (CMP, "cmp w2, w3"),
            (TST.wide(true), "tst x2, x3"),
            (AND.inverted(), "bic w1, w2, w3"),
            (ORR.shifted(Shift::Left, 7), "orr w1, w2, w3, lsl #7"),
            (EOR.shifted(Shift::Rotate, 9), "eor w1, w2, w3, ror #9"),
            (UDIV, "udiv w1, w2, w3"),
            (SDIV.wide(true), "sdiv x1, x2, x3"),
            (MUL, "mul w1, w2, w3"),
            (MADD.a(R[3]), "madd w1, w2, w3, w4"),
            (MSUB.wide(true).a(R[3]), "msub x1, x2, x3, x4"),
            (SMULL, "smull x1, w2, w3"),
            (SMULH, "smulh x1, x2, x3"),
            (UMULH, "umulh x1, x2, x3"),
            (CSEL.when(Cond::HI), "csel w1, w2, w3, hi"),
            (CSINC.when(Cond::LE), "csinc w1, w2, w3, le"),
            (CSINV.when(Cond::MI.negated()), "csinv w1, w2, w3, pl"),
            (shift_by_register(Shift::Left), "lsl w1, w2, w3"),
            (shift_by_register(Shift::Right), "lsr w1, w2, w3"),
            (shift_by_register(Shift::Signed), "asr w1, w2, w3"),
            (shift_by_register(Shift::Rotate), "ror w1, w2, w3"),
            (shift_by(Shift::Rotate, true, 40), "extr x1, x2, x3, #0x28"),
        ]
        .map(three),
    );
    check(
        [
            (RBIT, "rbit w1, w2"),
            (CLZ.wide(true), "clz x1, x2"),
            (shift_by(Shift::Left, false, 3), "lsl w1, w2, #0x3"),
            (shift_by(Shift::Right, true, 33), "lsr x1, x2, #0x21"),
            (shift_by(Shift::Signed, false, 31), "asr w1, w2, #0x1f"),
            (SBFM.bit_field(true, 0, 31), "sxtw x1, w2"),
            (UBFM.bit_field(false, 4, 11), "ubfx w1, w2, #0x4, #0x8"),
            (ADD.immediate(4095).unwrap(), "add w1, w2, #0xfff"),
            (ADD.wide(true).immediate(-0xfff000).unwrap(), "sub x1, x2, #0xfff, lsl #12"),
            (CMP.immediate(-1).unwrap(), "cmn w2, #0x1"),
        ]
        .map(two),
    );
    check([
        (MOV.d(R[0]).m(R[1]), "mov w1, w2"),
        (NEG.wide(true).d(R[0]).m(R[1]), "neg x1, x2"),
        (CCMP_ONE.n(R[0]).when(Cond::EQ), "ccmp w1, #0x1, #0x0, eq"),
        (BR.n(R[0]), "br x1"),
        (BLR.n(R[0]), "blr x1"),
        (RET, "ret"),
        (NOP, "nop"),
    ]);
    assert!([4096 + 1, 1 << 24, i64::MIN].iter().all(|&value| ADD.immediate(value).is_none()));
}

#[test]
fn float_instructions() {
    check(
        [
            (FADD, "fadd s1, s2, s3"),
            (FSUB.double(true), "fsub d1, d2, d3"),
            (FMUL, "fmul s1, s2, s3"),
            (FDIV, "fdiv s1, s2, s3"),
            (FMIN, "fmin s1, s2, s3"),
            (FMAX, "fmax s1, s2, s3"),
            (FCSEL.when(Cond::LS), "fcsel s1, s2, s3, ls"),
        ]
        .map(three),
    );
    check(
        [
            (FABS, "fabs s1, s2"),
            (FNEG, "fneg s1, s2"),
            (FSQRT.double(true), "fsqrt d1, d2"),
            (FCVT_TO_DOUBLE, "fcvt d1, s2"),
            (FCVT_TO_SINGLE.double(true), "fcvt s1, d2"),
            (FRINTN, "frintn s1, s2"),
            (FRINTP, "frintp s1, s2"),
            (FRINTM, "frintm s1, s2"),
            (FRINTZ, "frintz s1, s2"),
            (SCVTF.wide(true), "scvtf s1, x2"),
            (UCVTF.double(true), "ucvtf d1, w2"),
            (FCVTZS.double(true), "fcvtzs w1, d2"),
            (FCVTZU.wide(true), "fcvtzu x1, s2"),
            (FMOV_TO_INT, "fmov w1, s2"),
            (FMOV_FROM_INT.wide(true).double(true), "fmov d1, x2"),
        ]
        .map(two),
    );
    check([(FCMP.n(R[0]).m(R[1]), "fcmp s1, s2"), (FCMP_ZERO.double(true).n(R[0]), "fcmp d1, #0.0")]);
}

#[test]
fn loads_and_stores() {
    let load = |ty, narrow| Transfer::load_as(ty, narrow);
    check(
        [
            (load(Type::I32, Some(Narrow::U8)).at(4095).unwrap(), "ldrb w1, [x2, #0xfff]"),
            (load(Type::I32, Some(Narrow::S8)).at(-256).unwrap(), "ldursb w1, [x2, #-0x100]"),
            (load(Type::I64, Some(Narrow::S16)).at(2).unwrap(), "ldrsh x1, [x2, #0x2]"),
            (load(Type::I64, Some(Narrow::S32)).at(255).unwrap(), "ldursw x1, [x2, #0xff]"),
            (load(Type::I64, Some(Narrow::U32)).at(0).unwrap(), "ldr w1, [x2]"),
            (load(Type::F64, None).at(32760).unwrap(), "ldr d1, [x2, #0x7ff8]"),
            (load(Type::V128, None).at(8).unwrap(), "ldur q1, [x2, #0x8]"),
            (Transfer::store(true, 128).at(32).unwrap(), "str q1, [x2, #0x20]"),
            (Transfer::store(false, 16).at(1).unwrap(), "sturh w1, [x2, #0x1]"),
            (load(Type::F32, None).indexed(Extend::Uxtw, false).m(R[2]), "ldr s1, [x2, w3, uxtw]"),
            (Transfer::store(false, 64).indexed(Extend::Uxtx, true).m(R[2]), "str x1, [x2, x3, lsl #3]"),
        ]
        .map(two),
    );
    check([
        (pair(false, Type::I64, Indexing::Before, -96).d(ZERO).a(R[1]).n(SP), "stp xzr, x2, [sp, #-0x60]!"),
        (pair(true, Type::F64, Indexing::After, 16).d(R[0]).a(R[1]).n(SP), "ldp d1, d2, [sp], #0x10"),
        (pair(true, Type::I64, Indexing::Never, 504).d(R[0]).a(R[1]).n(SP), "ldp x1, x2, [sp, #0x1f8]"),
    ]);
    assert!([-257, 257, 32768].iter().all(|&offset| load(Type::I64, None).at(offset).is_none()));
}

#[test]
fn vector_instructions() {
    use Shape::*;
    check(
        [
            (neon::AND, "and v1.16b, v2.16b, v3.16b"),
            (neon::BIC, "bic v1.16b, v2.16b, v3.16b"),
            (neon::ORR, "orr v1.16b, v2.16b, v3.16b"),
            (neon::EOR, "eor v1.16b, v2.16b, v3.16b"),
            (neon::BSL, "bsl v1.16b, v2.16b, v3.16b"),
            (neon::BIT, "bit v1.16b, v2.16b, v3.16b"),
            (neon::BIF, "bif v1.16b, v2.16b, v3.16b"),
            (neon::SQADD.on(I16x8).unsigned(true), "uqadd v1.8h, v2.8h, v3.8h"),
            (neon::SQSUB, "sqsub v1.16b, v2.16b, v3.16b"),
            (neon::URHADD, "urhadd v1.16b, v2.16b, v3.16b"),
            (neon::CMGT.on(I32x4).unsigned(true), "cmhi v1.4s, v2.4s, v3.4s"),
            (neon::CMGE.on(I64x2), "cmge v1.2d, v2.2d, v3.2d"),
            (neon::CMEQ, "cmeq v1.16b, v2.16b, v3.16b"),
            (neon::SSHL, "sshl v1.16b, v2.16b, v3.16b"),
            (neon::SMAX, "smax v1.16b, v2.16b, v3.16b"),
            (neon::SMIN, "smin v1.16b, v2.16b, v3.16b"),
            (neon::ADD, "add v1.16b, v2.16b, v3.16b"),
            (neon::SUB, "sub v1.16b, v2.16b, v3.16b"),
            (neon::MUL, "mul v1.16b, v2.16b, v3.16b"),
            (neon::UMAXP, "umaxp v1.16b, v2.16b, v3.16b"),
            (neon::ADDP, "addp v1.16b, v2.16b, v3.16b"),
            (neon::SQRDMULH.on(I16x8), "sqrdmulh v1.8h, v2.8h, v3.8h"),
            (neon::FADD.on(F32x4), "fadd v1.4s, v2.4s, v3.4s"),
            (neon::FSUB.on(F64x2), "fsub v1.2d, v2.2d, v3.2d"),
            (neon::FMUL, "fmul v1.4s, v2.4s, v3.4s"),
            (neon::FDIV, "fdiv v1.4s, v2.4s, v3.4s"),
            (neon::FMIN, "fmin v1.4s, v2.4s, v3.4s"),
            (neon::FMAX, "fmax v1.4s, v2.4s, v3.4s"),
            (neon::FCMEQ, "fcmeq v1.4s, v2.4s, v3.4s"),
            (neon::FCMGE, "fcmge v1.4s, v2.4s, v3.4s"),
            (neon::FCMGT, "fcmgt v1.4s, v2.4s, v3.4s"),
            (neon::SMULL.size(1), "smull2 v1.4s, v2.8h, v3.8h"),
            (neon::UMLAL.size(2).half(), "umlal v1.2d, v2.2s, v3.2s"),
            (neon::UZP1, "uzp1 v1.16b, v2.16b, v3.16b"),
            (neon::TRN1.size(2), "trn1 v1.4s, v2.4s, v3.4s"),
            (neon::ZIP1.or(neon::SECOND), "zip2 v1.16b, v2.16b, v3.16b"),
            (neon::ext(11), "ext v1.16b, v2.16b, v3.16b, #0xb"),
            (neon::TBL, "tbl v1.16b, {v2.16b}, v3.16b"),
            (neon::TBL_OF_TWO, "tbl v1.16b, {v2.16b, v3.16b}, v3.16b"),
        ]
        .map(three),
    );
    check(
        [
            (neon::REV64.size(2), "rev64 v1.4s, v2.4s"),
            (neon::REV32, "rev32 v1.16b, v2.16b"),
            (neon::REV16, "rev16 v1.16b, v2.16b"),
            (neon::SADDLP.size(1), "saddlp v1.4s, v2.8h"),
            (neon::CNT.half(), "cnt v1.8b, v2.8b"),
            (neon::NOT, "mvn v1.16b, v2.16b"),
            (neon::CMEQ_ZERO, "cmeq v1.16b, v2.16b, #0x0"),
            (neon::CMLT_ZERO, "cmlt v1.16b, v2.16b, #0x0"),
            (neon::ABS, "abs v1.16b, v2.16b"),
            (neon::NEG, "neg v1.16b, v2.16b"),
            (neon::FABS, "fabs v1.4s, v2.4s"),
            (neon::FNEG, "fneg v1.4s, v2.4s"),
            (neon::FSQRT, "fsqrt v1.4s, v2.4s"),
            (neon::FRINTN, "frintn v1.4s, v2.4s"),
            (neon::FRINTP, "frintp v1.4s, v2.4s"),
            (neon::FRINTM, "frintm v1.4s, v2.4s"),
            (neon::FRINTZ, "frintz v1.4s, v2.4s"),
            (neon::FCVTZS.on(F64x2), "fcvtzs v1.2d, v2.2d"),
            (neon::SCVTF.unsigned(true), "ucvtf v1.4s, v2.4s"),
            (neon::XTN.size(2).half(), "xtn v1.2s, v2.2d"),
            (neon::SQXTUN, "sqxtun2 v1.16b, v2.8h"),
            (neon::SQXTN.half(), "sqxtn v1.8b, v2.8h"),
            (neon::SHLL.size(2).half(), "shll v1.2d, v2.2s, #0x20"),
            (neon::FCVTN.half(), "fcvtn v1.2s, v2.2d"),
            (neon::FCVTL.half(), "fcvtl v1.2d, v2.2s"),
            (neon::UMINV.size(2), "uminv s1, v2.4s"),
            (neon::ADDV.size(1), "addv h1, v2.8h"),
            (neon::DUP_LANE.lane(1, 7), "mov v1.8h, v2.h[7]"),
            (neon::DUP_INT.lane(3, 0), "dup v1.2d, x2"),
            (neon::DUP_TO_SCALAR.lane(2, 3), "mov s1, v2.s[3]"),
            (neon::INS_LANE.lane(3, 1), "mov v1.d[1], v2.d[0]"),
            (neon::INS_INT.lane(0, 15), "mov v1.b[15], w2"),
            (neon::SMOV.lane(1, 2), "smov w1, v2.h[2]"),
            (neon::UMOV.lane(0, 9), "umov w1, v2.b[9]"),
            (neon::shl(2, 31), "shl v1.4s, v2.4s, #0x1f"),
            (neon::sli(3, 63), "sli v1.2d, v2.2d, #0x3f"),
            (neon::sshr(0, 1).unsigned(true), "ushr v1.16b, v2.16b, #0x1"),
            (neon::sxtl(1), "sshll2 v1.4s, v2.8h, #0x0"),
        ]
        .map(two),
    );
}

/// Every rotated run of ones, repeated.
fn all_masks() -> HashSet<u64> {
    let runs = [2, 4, 8, 16, 32, 64].into_iter().flat_map(|period| (1..period).map(move |ones| (period, ones)));
    let repeated = runs.map(|(period, ones)| (0..64).filter(|bit| bit % period < ones).map(|bit| 1u64 << bit).sum());
    repeated.flat_map(|bits: u64| (0..64).map(move |count| bits.rotate_left(count))).collect()
}

fn constant_of(operand: Operand) -> u64 {
    match operand {
        Operand::Imm64(bits) => bits,
        Operand::Immediate(bits) => bits.into(),
        Operand::ImmShift(bits, count) => u64::from(bits) << count,
        _ => panic!("{operand:?} is no constant"),
    }
}

#[test]
fn exactly_the_masks_are_logical_immediates() {
    let masks = all_masks();
    assert_eq!(masks.len(), 5334);
    for &mask in &masks {
        assert_eq!(constant_of(decode(EOR.wide(true).mask(mask).unwrap()).operands[2]), mask);
        if mask >> 32 == mask & 0xffff_ffff {
            assert_eq!(constant_of(decode(AND.mask(mask >> 32).unwrap()).operands[2]), mask >> 32);
        }
        for near in (0..64).map(|bit| mask ^ 1 << bit) {
            assert_eq!(immediates::bitmask(near).is_some(), masks.contains(&near), "{near:#x}");
        }
    }
}

#[test]
fn integers_are_built_from_their_parts() {
    let parts = [0, 1, 0x5555, 0x8000, 0xfffe, 0xffff];
    for index in 0..6usize.pow(4) {
        let bits = (0..4).map(|place| parts[index / 6usize.pow(place) % 6] << (16 * place)).sum();
        let mut register = 0xdead_beef_dead_beef;
        immediates::integer(bits, |word| {
            let Instruction { opcode, operands } = decode(word);
            register = match (opcode, operands[1]) {
                (Opcode::MOVZ, part) => constant_of(part),
                (Opcode::MOVN, part) => !constant_of(part),
                (Opcode::MOVK, part @ Operand::ImmShift(_, count)) => register & !(0xffff << count) | constant_of(part),
                (Opcode::ORR, _) => constant_of(operands[2]),
                other => panic!("{other:?}"),
            } & if word.0 >> 31 == 1 { u64::MAX } else { 0xffff_ffff };
        });
        assert_eq!(register, bits);
    }
    assert_eq!(
        [0, u64::MAX, 0xffff_fff0, 0x0f0f_0f0f, 0x1234_0000_5678].map(immediates::integer_cost),
        [1, 1, 1, 1, 2]
    );
}

#[test]
fn exactly_the_short_floats_are_immediates() {
    for byte in 0..=u8::MAX {
        let operand = decode(FMOV_IMMEDIATE.double(true).or(u32::from(byte) << 13)).operands[1];
        let Operand::ImmediateDouble(value) = operand else { panic!("{operand:?}") };
        assert_eq!(immediates::float_byte(value.to_bits(), true), Some(byte));
        assert_eq!(immediates::float_byte((value as f32).to_bits().into(), false), Some(byte));
    }
    for (double, dropped) in [(false, 14), (true, 46)] {
        assert_eq!((0..1 << 18).filter_map(|top| immediates::float_byte(top << dropped, double)).count(), 256);
    }
}

#[test]
fn vectors_of_one_byte_are_immediates() {
    let vector = |shape: Shape, lane: u64| immediates::vector(shape.splat(lane)).unwrap().d(R[0]);
    check([
        (vector(Shape::I64x2, 0xff00_0000_00ff_ff00), "movi v1.2d, #0xff00000000ffff00"),
        (vector(Shape::I8x16, 0xa7), "movi v1.16b, #0xa7"),
        (vector(Shape::I16x8, 0x8100), "movi v1.8h, #0x81, lsl #8"),
        (vector(Shape::I32x4, 0x7fff_ffff), "mvni v1.4s, #0x80, lsl #24"),
        (vector(Shape::F32x4, 1.5f32.to_bits().into()), "fmov v1.4s, #1.5"),
        (vector(Shape::F64x2, (-0.25f64).to_bits()), "fmov v1.2d, #-0.25"),
    ]);
    assert_eq!((immediates::vector(1), immediates::vector(Shape::I32x4.splat(0x101))), (None, None));
}

/// Where the code at an offset jumps or refers to, if any condition holds, and the bytes that this takes.
fn follow(code: &[u8], start: usize, short: Word) -> (usize, usize) {
    let distance = |instruction: Instruction| {
        instruction
            .operands
            .iter()
            .find_map(|&operand| if let Operand::PCOffset(by) = operand { Some(by) } else { None })
    };
    let first = decode_at(&code[start..]);
    let to = start.wrapping_add_signed(distance(first).unwrap() as isize);
    if first.opcode == Opcode::ADR && decode_at(&code[start + 4..]).opcode == Opcode::MOVZ {
        let high = constant_of(decode_at(&code[start + 4..]).operands[1]) as i32;
        assert!(decode_at(&code[start + 8..]).to_string().contains("sxtw"));
        return (to.wrapping_add_signed(high as isize), if short == B { 16 } else { 12 });
    }
    if first.opcode == decode(short).opcode {
        return (to, 4);
    }
    assert_eq!(first.opcode, decode(short.negated()).opcode);
    let (target, size) = follow(code, start + 4, B);
    assert_eq!(to, start + 4 + size);
    (target, size + 4)
}

/// Instructions that are never decoded.
fn skip(stream: &mut Stream, bytes: usize) {
    stream.bytes.extend_from_slice(&vec![0; bytes]);
}

#[test]
fn branches_grow_to_reach() {
    const K: usize = 1 << 10;
    let forms = [tbz(37).d(R[0]), CBZ.d(R[0]), Cond::LT.into(), B];
    let (mut stream, mut code) = (Stream::default(), Code::default());
    for (span, sizes) in [
        (31 * K, [4, 4, 4, 4]),
        (32 * K, [8, 4, 4, 4]),
        (K * K - K, [8, 4, 4, 4]),
        (K * K, [8, 8, 8, 4]),
        (127 * K * K, [8, 8, 8, 4]),
        (128 * K * K, [20, 20, 20, 16]),
    ] {
        stream.reset(0);
        let (top, bottom) = (stream.label(), stream.label());
        stream.bind(top);
        forms.iter().for_each(|&form| stream.jump_if(form, bottom));
        skip(&mut stream, span);
        stream.bind(bottom);
        forms.iter().for_each(|&form| stream.jump_if(form, top));
        skip(&mut stream, 4);
        stream.finish(&mut code).unwrap();
        let bottom = sizes.iter().sum::<usize>() + span;
        for (mut at, target) in [(0, bottom), (bottom, 0)] {
            for (form, size) in forms.into_iter().zip(sizes) {
                assert_eq!(follow(&code.bytes, at, form), (target, size), "{} over {span}", decode(form));
                at += size;
            }
        }
    }
}

#[test]
fn references_to_data_grow_to_reach() {
    let (mut stream, mut code) = (Stream::default(), Code::default());
    for form in [ADR, LDR_LITERAL_X, load_literal(Type::F32), load_literal(Type::V128)].map(|form| form.d(R[0])) {
        for (span, size) in [((1 << 20) - 64, 4), (1 << 20, 12)] {
            stream.reset(0);
            let offset = stream.pool(0x1234u64, 16);
            stream.reach_data(form, offset);
            skip(&mut stream, span);
            stream.finish(&mut code).unwrap();
            assert_eq!(follow(&code.bytes, 0, form), (code.bytes.len() - 16, size));
            let (last, short) = (decode_at(&code.bytes[size - 4..]), decode(form));
            assert_eq!(last.operands[0].to_string(), short.operands[0].to_string());
            assert!(last.opcode == short.opcode || short.opcode == Opcode::ADR);
        }
    }
}
