//! What a linker and a signal handler need to know about x86-64 code.

use sheerleg_ir::Trap;

/// The byte for gaps between functions: `int3`.
pub const PADDING: u8 = 0xcc;

/// The first byte of every access relative to the memory base.
pub(super) const GS_PREFIX: u8 = 0x65;

/// Completes the relocation whose field is at `field` in `image`, so that it refers to offset `target`.
/// The two must lie within 2 GiB.
#[inline]
pub fn relocate(image: &mut [u8], field: usize, target: usize) {
    let distance = target.wrapping_sub(field + 4) as u32;
    image[field..field + 4].copy_from_slice(&distance.to_le_bytes());
}

/// A stub that jumps to any address and changes no register.
pub fn far_jump(address: u64) -> [u8; 14] {
    let mut stub = [0xff, 0x25, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    stub[6..].copy_from_slice(&address.to_le_bytes());
    stub
}

/// `ud1 eax, [rax + code]`, which raises an invalid opcode before it reads anything.
pub(super) fn trap_instruction(trap: Trap) -> [u8; 4] {
    let [low, high] = trap.code().to_le_bytes();
    [0x0f, 0xb9, 0x40 | high, low]
}

/// The trap that a fault means, given the generated code from the faulting instruction on. Any other fault is a
/// stack overflow or a bad raw address.
pub fn trap_at(code: &[u8]) -> Option<Trap> {
    match *code {
        [GS_PREFIX, ..] => Some(Trap::MemoryOutOfBounds),
        [0x0f, 0xb9, high, low, ..] => Trap::from_code(u16::from_le_bytes([low, high & 1])),
        _ => None,
    }
}
