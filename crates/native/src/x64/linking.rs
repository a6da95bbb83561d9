//! What a linker and a signal handler need to know about x86-64 code.

use sheerleg_ir::Trap;

/// `int3`
pub(crate) const PADDING: u8 = 0xcc;

/// The first byte of every access relative to the memory base.
pub(super) const GS_PREFIX: u8 = 0x65;

#[inline]
pub(crate) fn relocate(code: &mut [u8], distance: i32) -> bool {
    code.first_chunk_mut().map(|field| *field = (distance - 4).to_le_bytes()).is_some()
}

pub(crate) fn far_jump(address: u64) -> [u8; 14] {
    let mut stub = [0xff, 0x25, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    stub[6..].copy_from_slice(&address.to_le_bytes());
    stub
}

/// `ud1 eax, [rax + code]`, which raises an invalid opcode before it reads anything.
pub(super) fn trap_instruction(trap: Trap) -> [u8; 4] {
    let [low, high] = trap.code().to_le_bytes();
    [0x0f, 0xb9, 0x40 | high, low]
}

pub(crate) fn trap_at(code: &[u8]) -> Option<Trap> {
    match *code {
        [GS_PREFIX, ..] => Some(Trap::MemoryOutOfBounds),
        [0x0f, 0xb9, high, low, ..] => Trap::from_code(u16::from_le_bytes([low, high & 1])),
        _ => None,
    }
}
