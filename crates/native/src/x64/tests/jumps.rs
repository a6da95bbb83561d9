//! Relaxed jumps, padding and the linker's fields.

use fastrand::Rng;
use iced_x86::{ConditionCode, Mnemonic};

use super::{Stream, decode};
use crate::stream::{Label, Reference};
use crate::x64::linking::{far_jump, relocate};
use crate::x64::rule::Cond;
use crate::{Code, FUNCTION_ALIGNMENT};

const INT3: u8 = 0xcc;

/// Each label stands before a `mov eax, N` with its own number.
#[test]
fn jumps_reach_their_labels_with_their_conditions() {
    let (mut short, mut long) = (0, 0);
    for seed in 0..200 {
        let (mut rng, mut out, mut code) = (Rng::with_seed(seed), Stream::default(), Code::default());
        let (count, mut jumps, mut aligned) = (rng.u32(1..20), Vec::new(), Vec::new());
        out.reset(count as usize);
        for label in 0..count {
            if rng.u8(..4) == 0 {
                out.align();
                aligned.push(label);
            }
            out.bind(Label(label));
            out.mov_immediate(super::Reg(0), label.into());
            for _ in 0..rng.usize(..4) {
                let most = rng.usize(1..70);
                out.bytes.extend(std::iter::repeat_n(INT3, rng.usize(..most)));
                let (cond, to) = (rng.bool().then(|| Cond(rng.u8(..16))), rng.u32(..count));
                out.jump_if(cond, Label(to));
                jumps.push((cond, to));
            }
        }
        out.finish(&mut code).unwrap();
        let real = || decode(&code).filter(|found| !matches!(found.mnemonic(), Mnemonic::Int3 | Mnemonic::Nop));
        let starts: Vec<_> = real().filter(|found| found.mnemonic() == Mnemonic::Mov).map(|mov| mov.ip()).collect();
        assert!(aligned.iter().all(|&label| starts[label as usize].is_multiple_of(FUNCTION_ALIGNMENT as u64)));
        let found: Vec<_> = real().filter(|found| found.mnemonic() != Mnemonic::Mov).collect();
        assert_eq!((found.len(), starts.len()), (jumps.len(), count as usize), "seed {seed}");
        for (jump, (cond, to)) in found.iter().zip(jumps) {
            let wanted = ConditionCode::values().nth(cond.map_or(0, |cond| usize::from(cond.0) + 1)).unwrap();
            assert_eq!(
                (jump.condition_code(), jump.near_branch_target()),
                (wanted, starts[to as usize]),
                "seed {seed}"
            );
            *(if jump.len() == 2 { &mut short } else { &mut long }) += 1;
        }
    }
    assert!(short > 200 && long > 200, "{short} short, {long} long");
}

#[test]
fn a_jump_is_short_exactly_where_it_can_be() {
    for (between, is_forward) in super::pairs(120..135, [false, true].into_iter()) {
        let (mut out, mut code) = (Stream::default(), Code::default());
        out.reset(1);
        if is_forward {
            out.jump(Label(0))
        } else {
            out.bind(Label(0))
        }
        out.bytes.resize(between, INT3);
        if is_forward {
            out.bind(Label(0))
        } else {
            out.jump(Label(0))
        }
        out.finish(&mut code).unwrap();
        let jump = decode(&code).find(|found| found.mnemonic() == Mnemonic::Jmp).unwrap();
        assert_eq!(jump.near_branch_target(), if is_forward { code.data_start.into() } else { 0 });
        assert_eq!(jump.len() == 2, between <= if is_forward { 127 } else { 126 }, "{between} bytes");
    }
}

#[test]
fn linked_calls_and_stubs_reach_their_targets() {
    let (mut out, mut code) = (Stream::default(), Code::default());
    out.reset(0);
    out.byte(0xe8);
    out.refer(Reference::Function(sheerleg_ir::FuncId::new(0)));
    out.bytes.extend_from_slice(&far_jump(0x1122_3344_5566_7788));
    out.finish(&mut code).unwrap();
    let field = code.relocations[0].offset as usize;
    assert!(relocate(&mut code.bytes[field..], 0x12345 - field as i32));
    let [call, stub, ..] = decode(&code).collect::<Vec<_>>()[..] else { panic!("an instruction is missing") };
    assert_eq!((call.mnemonic(), call.near_branch_target(), stub.mnemonic()), (Mnemonic::Call, 0x12345, Mnemonic::Jmp));
    assert_eq!(code.bytes[stub.ip_rel_memory_address() as usize..], 0x1122_3344_5566_7788u64.to_le_bytes());
}
