//! The stream of a function's code, in which jumps and padding have no size until the end.
//!
//! Every jump starts long and all padding at its most. Each round shortens the jumps that then reach, which can only
//! bring others closer, so stopping after any round is safe.

use sheerleg_ir::{DataId, FuncId};

use crate::code::{Code, CompileError, Relocation, Unwind, push_unwind_row};
use crate::target::{FUNCTION_ALIGNMENT, Target};

const ROUNDS: usize = 2;
const MAX_BYTES: usize = 1 << 30;

/// A target's instructions whose size depends on how far they reach. Distances count from an instruction's start.
pub(crate) trait Encoding {
    /// Such an instruction, less its distance.
    type Form: Copy;
    const TARGET: Target;
    const JUMP: Self::Form;
    /// The size that no form can go below.
    const SHORTEST: u8;

    fn longest(form: Self::Form) -> u8;
    /// The size that is enough at this distance, which counts the present `size`, and at any nearer one.
    fn fit(form: Self::Form, size: u8, distance: i32) -> u8;
    fn write(out: &mut Vec<u8>, form: Self::Form, size: u8, distance: i32);
    /// Adds instructions that do nothing.
    fn pad(out: &mut Vec<u8>, size: usize);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(pub u32);

/// A place in the stream: so many bytes and so many gaps in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Mark {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling<F> {
    Jump(F, Label),
    /// An instruction that refers to this offset in the data.
    Data(F, u32),
    Alignment,
}

#[derive(Clone, Copy)]
struct Gap<F> {
    at: u32,
    filling: Filling<F>,
    size: u8,
}

/// What a four-byte field refers to.
#[derive(Clone, Copy)]
pub(crate) enum Reference {
    /// The field is the distance from its own end.
    Data(u32),
    Function(FuncId),
    /// The cell that holds a data object's address.
    Cell(DataId),
}

pub(crate) struct Stream<E: Encoding> {
    pub bytes: Vec<u8>,
    gaps: Vec<Gap<E::Form>>,
    /// The total size of the gaps before each.
    growth: Vec<u32>,
    labels: Vec<Mark>,
    references: Vec<(Mark, Reference)>,
    unwind: Vec<(Mark, Unwind, u32)>,
    depth: u32,
    data: Data,
}

/// What follows the instructions.
#[derive(Default)]
struct Data {
    bytes: Vec<u8>,
    /// Each entry of a jump table: its offset in the data, its table's, and where it leads.
    entries: Vec<(u32, u32, Label)>,
    /// Constants, with their sizes and offsets.
    pooled: Vec<(u128, u8, u32)>,
}

impl<E: Encoding> Default for Stream<E> {
    fn default() -> Self {
        let (bytes, gaps, growth, labels, references, unwind, data) = Default::default();
        Stream { bytes, gaps, growth, labels, references, unwind, depth: 0, data }
    }
}

impl<E: Encoding> Stream<E> {
    /// Starts with this many labels, numbered from zero.
    pub fn reset(&mut self, labels: usize) {
        self.bytes.clear();
        self.gaps.clear();
        self.labels.clear();
        self.labels.resize(labels, Mark::default());
        self.references.clear();
        self.unwind.clear();
        self.depth = 0;
        self.data.bytes.clear();
        self.data.entries.clear();
        self.data.pooled.clear();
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
    fn leave_gap(&mut self, filling: Filling<E::Form>, size: u8) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, filling, size });
    }

    #[inline]
    pub fn jump(&mut self, to: Label) {
        self.jump_if(E::JUMP, to);
    }

    #[inline]
    pub fn jump_if(&mut self, condition: impl Into<E::Form>, to: Label) {
        let form = condition.into();
        self.leave_gap(Filling::Jump(form, to), E::longest(form));
    }

    /// Jumps on a condition to a new label, which the caller binds.
    pub fn skip_if(&mut self, condition: impl Into<E::Form>) -> Label {
        let label = self.label();
        self.jump_if(condition, label);
        label
    }

    /// Adds an instruction of limited reach that refers to an offset in the data.
    pub fn reach_data(&mut self, form: E::Form, offset: u32) {
        self.leave_gap(Filling::Data(form, offset), E::longest(form));
    }

    pub fn align(&mut self) {
        self.leave_gap(Filling::Alignment, FUNCTION_ALIGNMENT as u8 - 1);
    }

    /// Adds a field that is completed later.
    #[inline]
    pub fn refer(&mut self, reference: Reference) {
        self.refer_with(reference, 0);
    }

    /// Adds a field that starts with some of its bits.
    #[inline]
    pub fn refer_with(&mut self, reference: Reference, bits: u32) {
        self.references.push((self.mark(), reference));
        self.bytes.extend_from_slice(&bits.to_le_bytes());
    }

    /// Notes the distance from the stack pointer to the return address, from here on.
    #[inline]
    pub fn set_depth(&mut self, depth: u32) {
        if std::mem::replace(&mut self.depth, depth) != depth {
            self.unwind.push((self.mark(), Unwind::Depth, depth));
        }
    }

    /// Notes that the call just added returns with so many bytes popped. The row starts in the call's last byte,
    /// where a return address leads but no fault does.
    pub fn note_popped_call(&mut self, bytes: u32) {
        self.depth -= bytes;
        self.unwind.push((Mark { bytes: self.mark().bytes - 1, ..self.mark() }, Unwind::Depth, self.depth));
    }

    /// Notes the bytes of arguments that the function pops, from here on.
    pub fn set_popped(&mut self, bytes: u32) {
        self.unwind.push((self.mark(), Unwind::Popped, bytes));
    }

    /// The offset in the data of a constant, zero-extended to `size` bytes and aligned to that.
    pub fn pool(&mut self, bits: impl Into<u128>, size: u8) -> u32 {
        const SEARCHED: usize = 32;
        let (bits, data) = (bits.into(), &mut self.data);
        let known = data.pooled.iter().rev().take(SEARCHED).find(|known| (known.0, known.1) == (bits, size));
        known.map(|known| known.2).unwrap_or_else(|| {
            data.bytes.resize(data.bytes.len().next_multiple_of(size.into()), 0);
            let offset = data.bytes.len() as u32;
            data.bytes.extend_from_slice(&bits.to_le_bytes()[..usize::from(size)]);
            data.pooled.push((bits, size, offset));
            offset
        })
    }

    /// The offset in the data of eight aligned bytes of their own.
    pub fn reserve_word(&mut self) -> u32 {
        let offset = self.data.bytes.len().next_multiple_of(8);
        self.data.bytes.resize(offset + 8, 0);
        // No constant of this size has these bits.
        self.data.pooled.push((u128::MAX, 8, offset as u32));
        offset as u32
    }

    /// Where an offset in the data lies in the finished code.
    pub fn data_offset(&self, code: &Code, datum: u32) -> u32 {
        (code.bytes.len() - self.data.bytes.len()) as u32 + datum
    }

    /// The offset in the data of a table of four-byte distances from that table.
    pub fn table(&mut self, targets: impl Iterator<Item = Label>) -> u32 {
        let table = self.data.bytes.len() as u32;
        for target in targets {
            self.data.entries.push((self.data.bytes.len() as u32, table, target));
            self.data.bytes.extend_from_slice(&[0; 4]);
        }
        table
    }

    /// Where a mark lies in the code, once that is [finished](Self::finish).
    #[inline]
    pub fn offset(&self, mark: Mark) -> u32 {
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

    /// A gap's instruction and the offset that it refers to, if the data starts at `data`.
    #[inline]
    fn destination(&self, filling: Filling<E::Form>, data: u32) -> Option<(E::Form, u32)> {
        match filling {
            Filling::Jump(form, to) => Some((form, self.offset(self.labels[to.0 as usize]))),
            Filling::Data(form, offset) => Some((form, data + offset)),
            Filling::Alignment => None,
        }
    }

    /// Tells whether another round might gain more.
    fn shorten(&mut self) -> bool {
        let data = self.offset(self.mark()) + FUNCTION_ALIGNMENT as u32;
        let (mut changed, mut some_are_long) = (false, false);
        for index in 0..self.gaps.len() {
            let Gap { at, filling, size } = self.gaps[index];
            if size > E::SHORTEST
                && let Some((form, target)) = self.destination(filling, data)
            {
                let fitted = E::fit(form, size, target.wrapping_sub(at + self.growth[index]) as i32);
                self.gaps[index].size = fitted;
                changed |= fitted != size;
                some_are_long |= fitted > E::SHORTEST;
            }
        }
        changed && some_are_long
    }

    pub fn finish(&mut self, code: &mut Code) -> Result<(), CompileError> {
        const LONGEST_GAP: usize = 20;
        if self.bytes.len() + self.data.bytes.len() + LONGEST_GAP * self.gaps.len() > MAX_BYTES {
            return Err(CompileError::Limit(format!("the function's code exceeds {MAX_BYTES} bytes")));
        }
        for _ in 0..ROUNDS {
            self.measure(false);
            if !self.shorten() {
                break;
            }
        }
        self.measure(true);
        code.target = E::TARGET;
        code.data_start = self.offset(self.mark());
        let alignment = self.data.pooled.iter().map(|&(_, size, _)| u32::from(size)).fold(4, u32::max);
        let data = code.data_start.next_multiple_of(if self.data.bytes.is_empty() { 1 } else { alignment });

        let out = &mut code.bytes;
        out.clear();
        let mut copied = 0;
        for gap in &self.gaps {
            out.extend_from_slice(&self.bytes[copied..gap.at as usize]);
            copied = gap.at as usize;
            match self.destination(gap.filling, data) {
                Some((form, target)) => E::write(out, form, gap.size, target.wrapping_sub(out.len() as u32) as i32),
                None => E::pad(out, gap.size.into()),
            }
        }
        out.extend_from_slice(&self.bytes[copied..]);
        out.resize(data as usize, E::TARGET.padding());
        out.extend_from_slice(&self.data.bytes);
        self.complete_references(code, data);
        Ok(())
    }

    fn complete_references(&self, code: &mut Code, data: u32) {
        let mut write = |at: u32, value: u32| code.bytes[at as usize..][..4].copy_from_slice(&value.to_le_bytes());
        for &(entry, table, target) in &self.data.entries {
            write(data + entry, self.offset(self.labels[target.0 as usize]).wrapping_sub(data + table));
        }
        code.relocations.clear();
        code.data_references.clear();
        for &(mark, reference) in &self.references {
            let offset = self.offset(mark);
            match reference {
                Reference::Data(datum) => write(offset, data.wrapping_add(datum) - offset - 4),
                Reference::Function(target) => code.relocations.push(Relocation { offset, target }),
                Reference::Cell(data) => code.data_references.push((offset, data)),
            }
        }
        code.unwind.clear();
        let mut previous = 0;
        for &(mark, which, bytes) in &self.unwind {
            let offset = self.offset(mark);
            push_unwind_row(&mut code.unwind, offset - std::mem::replace(&mut previous, offset), which, bytes);
        }
    }
}
