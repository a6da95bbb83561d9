//! The stream of a function's code, in which jumps and padding have no size until the end.
//!
//! Every jump starts long and all padding at its most. Each round shortens the jumps that then reach, which can only
//! bring others closer, so stopping after any round is safe.

use sheerleg_ir::FuncId;

use super::linking::{FUNCTION_ALIGNMENT, PADDING};
use super::rule::Cond;
use crate::code::{Code, CompileError, Relocation, push_unwind_row};

const ROUNDS: usize = 2;
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(pub u32);

/// A place in the stream: so many bytes and so many gaps in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Mark {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling {
    Jump(Option<Cond>, Label),
    Alignment,
}

#[derive(Clone, Copy)]
struct Gap {
    at: u32,
    filling: Filling,
    size: u8,
}

/// What a four-byte field, relative to its own end, refers to.
#[derive(Clone, Copy)]
pub(super) enum Reference {
    Data(u32),
    Function(FuncId),
}

#[derive(Default)]
pub(super) struct Stream {
    pub bytes: Vec<u8>,
    gaps: Vec<Gap>,
    /// The total size of the gaps before each.
    growth: Vec<u32>,
    labels: Vec<Mark>,
    references: Vec<(Mark, Reference)>,
    depths: Vec<(Mark, u32)>,
    data: Vec<u8>,
    /// Each entry of a jump table: its offset in the data, its table's, and where it leads.
    entries: Vec<(u32, u32, Label)>,
    /// Constants, with their offsets.
    pooled: Vec<(u64, u8, u32)>,
}

impl Stream {
    /// Starts with this many labels, numbered from zero.
    pub fn reset(&mut self, labels: usize) {
        self.bytes.clear();
        self.gaps.clear();
        self.labels.clear();
        self.labels.resize(labels, Mark::default());
        self.references.clear();
        self.depths.clear();
        self.data.clear();
        self.entries.clear();
        self.pooled.clear();
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(Mark::default());
        Label(self.labels.len() as u32 - 1)
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.mark();
    }

    #[inline]
    pub fn jump(&mut self, to: Label) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, filling: Filling::Jump(None, to), size: 5 });
    }

    #[inline]
    pub fn jump_if(&mut self, cond: Cond, to: Label) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, filling: Filling::Jump(Some(cond), to), size: 6 });
    }

    /// Jumps on a condition to a new label, which the caller binds.
    pub fn skip_if(&mut self, cond: Cond) -> Label {
        let label = self.label();
        self.jump_if(cond, label);
        label
    }

    pub fn align(&mut self) {
        self.gaps.push(Gap {
            at: self.bytes.len() as u32,
            filling: Filling::Alignment,
            size: FUNCTION_ALIGNMENT as u8 - 1,
        });
    }

    /// Adds the field that ends an instruction.
    #[inline]
    pub fn refer(&mut self, reference: Reference) {
        self.references.push((self.mark(), reference));
        self.dword(0);
    }

    /// Notes the distance from the stack pointer to the return address, from here on.
    #[inline]
    pub fn set_depth(&mut self, depth: u32) {
        if self.depths.last().map_or(0, |&(_, last)| last) != depth {
            self.depths.push((self.mark(), depth));
        }
    }

    /// The offset in the data of a constant, zero-extended to `size` bytes.
    pub fn pool(&mut self, bits: u64, size: u8) -> u32 {
        const SEARCHED: usize = 32;
        let known = self.pooled.iter().rev().take(SEARCHED).find(|known| (known.0, known.1) == (bits, size));
        known.map(|known| known.2).unwrap_or_else(|| {
            self.data.resize(self.data.len().next_multiple_of(usize::from(size.min(8))), 0);
            let offset = self.data.len() as u32;
            self.data.extend_from_slice(&u128::from(bits).to_le_bytes()[..usize::from(size)]);
            self.pooled.push((bits, size, offset));
            offset
        })
    }

    /// The offset in the data of a table of four-byte distances from that table.
    pub fn table(&mut self, targets: impl Iterator<Item = Label>) -> u32 {
        let table = self.data.len() as u32;
        for target in targets {
            self.entries.push((self.data.len() as u32, table, target));
            self.data.extend_from_slice(&[0; 4]);
        }
        table
    }

    #[inline]
    fn offset(&self, mark: Mark) -> u32 {
        mark.bytes + self.growth[mark.gaps as usize]
    }

    fn measure(&mut self, exact_padding: bool) {
        self.growth.clear();
        let mut total = 0;
        for gap in &mut self.gaps {
            self.growth.push(total);
            if exact_padding && matches!(gap.filling, Filling::Alignment) {
                gap.size = ((gap.at + total).wrapping_neg() % FUNCTION_ALIGNMENT as u32) as u8;
            }
            total += u32::from(gap.size);
        }
        self.growth.push(total);
    }

    fn shorten(&mut self) -> bool {
        let mut changed = false;
        for index in 0..self.gaps.len() {
            if let Gap { at, filling: Filling::Jump(_, to), size: size @ 3.. } = self.gaps[index] {
                let (start, target) = (at + self.growth[index], self.offset(self.labels[to.0 as usize]));
                if if target > start { target - start - u32::from(size) < 128 } else { start + 2 - target <= 128 } {
                    self.gaps[index].size = 2;
                    changed = true;
                }
            }
        }
        changed
    }

    pub fn finish(&mut self, code: &mut Code) -> Result<(), CompileError> {
        if self.bytes.len() + self.data.len() + FUNCTION_ALIGNMENT * self.gaps.len() > MAX_BYTES {
            return Err(CompileError::Limit(format!("the function's code exceeds {MAX_BYTES} bytes")));
        }
        for _ in 0..ROUNDS {
            self.measure(false);
            if !self.shorten() {
                break;
            }
        }
        self.measure(true);

        let out = &mut code.bytes;
        out.clear();
        let mut copied = 0;
        for gap in &self.gaps {
            out.extend_from_slice(&self.bytes[copied..gap.at as usize]);
            copied = gap.at as usize;
            match gap.filling {
                Filling::Alignment => pad(out, gap.size.into()),
                Filling::Jump(cond, to) => {
                    let distance =
                        self.offset(self.labels[to.0 as usize]).wrapping_sub(out.len() as u32 + u32::from(gap.size));
                    let [a, b, c, d] = distance.to_le_bytes();
                    match (cond, gap.size) {
                        (_, 2) => out.extend_from_slice(&[cond.map_or(0xeb, |cond| 0x70 | cond.0), a]),
                        (Some(cond), _) => out.extend_from_slice(&[0x0f, 0x80 | cond.0, a, b, c, d]),
                        (None, _) => out.extend_from_slice(&[0xe9, a, b, c, d]),
                    }
                }
            }
        }
        out.extend_from_slice(&self.bytes[copied..]);
        code.data_start = out.len() as u32;
        if !self.data.is_empty() {
            out.resize(out.len().next_multiple_of(8), PADDING);
        }
        let data = out.len() as u32;
        out.extend_from_slice(&self.data);
        self.complete_references(code, data);
        Ok(())
    }

    fn complete_references(&self, code: &mut Code, data: u32) {
        let mut write = |at: u32, value: u32| code.bytes[at as usize..][..4].copy_from_slice(&value.to_le_bytes());
        for &(entry, table, target) in &self.entries {
            write(data + entry, self.offset(self.labels[target.0 as usize]).wrapping_sub(data + table));
        }
        code.relocations.clear();
        for &(mark, reference) in &self.references {
            let offset = self.offset(mark);
            match reference {
                Reference::Data(datum) => write(offset, data + datum - offset - 4),
                Reference::Function(target) => code.relocations.push(Relocation { offset, target }),
            }
        }
        code.unwind.clear();
        let mut previous = 0;
        for &(mark, depth) in &self.depths {
            let offset = self.offset(mark);
            push_unwind_row(&mut code.unwind, offset - std::mem::replace(&mut previous, offset), depth);
        }
    }
}

/// Pads with the multi-byte no-ops that Intel's manual recommends.
fn pad(out: &mut Vec<u8>, mut size: usize) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while size > 0 {
        let nop = NOPS[size.min(NOPS.len()) - 1];
        out.extend_from_slice(nop);
        size -= nop.len();
    }
}
