//! The source positions of machine code, packed into rows that mostly take one or two bytes.
//!
//! A row starts a run of code, and says how far the offset and the position have moved since the row before. Its first
//! byte has half for each. What does not fit there follows as a number of variable length.

use sheerleg_ir::{InlinedCall, PositionId, PositionPart};

use crate::code::{push_number, take_number};

/// In the low half: the offset's step follows.
const LONG_STEP: u32 = 15;
/// In the high half: the position's step follows, and for the second a new [context](PositionId::split) before that.
const LONG_MOVE: u32 = 14;
const NEW_CONTEXT: u32 = 15;
/// The step that a half of zero stands for. A load or store has three bytes or more, in WebAssembly and in x86-64.
const LEAST_STEP: u32 = 3;
/// A lookup reads at most this many rows.
const ROWS_PER_CHUNK: usize = 256;

/// The source position of each byte of a function's machine code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions {
    rows: Box<[u8]>,
    /// The cursor after each whole chunk of rows, and where the next row lies.
    chunks: Box<[(Cursor, u32)]>,
    calls: Box<[InlinedCall]>,
    is_sparse: bool,
}

/// What the rows so far add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Cursor {
    offset: u32,
    context: u32,
    /// The latest position in the function itself, and the latest in an inlined one. The two tend to be far apart.
    positions: [u32; 2],
}

impl Positions {
    /// Each run lasts from its offset to that of the next. `rows` is only a buffer.
    pub(crate) fn pack<R>(
        runs: &[R],
        read: impl Fn(&R) -> (u32, Option<PositionId>),
        calls: &[InlinedCall],
        is_sparse: bool,
        rows: &mut Vec<u8>,
    ) -> Self {
        let (mut cursor, mut chunks) = (Cursor::default(), Vec::new());
        rows.clear();
        for chunk in runs.chunks(ROWS_PER_CHUNK) {
            if !rows.is_empty() {
                chunks.push((cursor, rows.len() as u32));
            }
            for run in chunk {
                cursor.write(read(run), rows);
            }
        }
        Positions { rows: rows[..].into(), chunks: chunks.into(), calls: calls.into(), is_sparse }
    }

    /// Whether nothing has a position.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether it holds only for instructions that can trap or that call, as
    /// [`Compiler::sparse_positions`](crate::Compiler::sparse_positions) asks.
    pub fn is_sparse(&self) -> bool {
        self.is_sparse
    }

    /// The position at an offset, if it has one, and then that of each inlined call around it, innermost first.
    pub fn at(&self, offset: u32) -> impl Iterator<Item = u32> {
        self.parts(offset).filter_map(PositionPart::position)
    }

    /// What [`at`](Self::at) gives, and between those the functions that the optimizer inlined.
    pub fn parts(&self, offset: u32) -> impl Iterator<Item = PositionPart> {
        InlinedCall::parts(&self.calls, self.location(offset))
    }

    /// The location at an offset.
    pub fn location(&self, offset: u32) -> Option<PositionId> {
        let passed = &self.chunks[..self.chunks.partition_point(|chunk| chunk.0.offset <= offset)];
        let (first, start) = passed.last().copied().unwrap_or_default();
        let found = first.onward(&self.rows[start as usize..]).take_while(|cursor| cursor.offset <= offset).last()?;
        PositionId::join(found.context, found.positions[Cursor::kind(found.context)])
    }

    /// The offset at which each run of code with one location starts, in order.
    pub fn starts(&self) -> impl Iterator<Item = u32> {
        Cursor::default().onward(&self.rows).skip(1).map(|cursor| cursor.offset)
    }

    /// The bytes that the tables take.
    pub fn size(&self) -> usize {
        self.rows.len() + size_of_val(&*self.chunks) + size_of_val(&*self.calls)
    }
}

impl Cursor {
    #[inline]
    fn kind(context: u32) -> usize {
        usize::from(context > 1)
    }

    #[inline(always)]
    fn write(&mut self, (offset, location): (u32, Option<PositionId>), rows: &mut Vec<u8>) {
        let (context, position) = PositionId::split(location);
        let latest = &mut self.positions[Self::kind(context)];
        let moved = if context & 1 == 1 { position.wrapping_sub(std::mem::replace(latest, position)) } else { 0 };
        let step = offset - self.offset;
        let low = step.wrapping_sub(LEAST_STEP).min(LONG_STEP);
        let high = if context == self.context { moved.wrapping_sub(LEAST_STEP).min(LONG_MOVE) } else { NEW_CONTEXT };
        rows.push((high << 4 | low) as u8);
        if low == LONG_STEP {
            push_number(rows, step);
        }
        if high >= LONG_MOVE {
            if high == NEW_CONTEXT {
                push_number(rows, context);
            }
            // The sign goes to the lowest bit, so that a short step back is a small number too.
            push_number(rows, moved << 1 ^ (moved.cast_signed() >> 31).cast_unsigned());
        }
        (self.offset, self.context) = (offset, context);
    }

    /// This cursor, and the one after each row.
    fn onward(self, mut rows: &[u8]) -> impl Iterator<Item = Cursor> {
        std::iter::successors(Some(self), move |cursor| cursor.read(&mut rows))
    }

    fn read(self, rows: &mut &[u8]) -> Option<Cursor> {
        let first = u32::from(*rows.split_off_first()?);
        let (high, low) = (first >> 4, first & 15);
        let step = if low == LONG_STEP { take_number(rows)? } else { low + LEAST_STEP };
        let context = if high == NEW_CONTEXT { take_number(rows)? } else { self.context };
        let moved = match high {
            LONG_MOVE.. => take_number(rows).map(|number| number >> 1 ^ (number & 1).wrapping_neg())?,
            _ => high + LEAST_STEP,
        };
        let mut positions = self.positions;
        positions[Self::kind(context)] = positions[Self::kind(context)].wrapping_add(moved);
        Some(Cursor { offset: self.offset + step, context, positions })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_reads_as_in_the_list_of_runs() {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut runs, mut at, mut position) = (Vec::new(), Cursor::default(), 0u32);
            for _ in 0..random.usize(..3 * ROWS_PER_CHUNK) {
                let [short, long, any] = [random.u32(..20), random.u32(..300), random.u32(..)];
                at.offset += random.choice([short, short, short, long]).unwrap();
                at.context = random.choice([at.context, at.context, 1, long]).unwrap();
                let moved = random.choice([short * 7 % 20, long.wrapping_neg(), any]).unwrap();
                position = position.wrapping_add(moved);
                runs.push((at.offset, PositionId::join(at.context, position)));
            }
            let packed = Positions::pack(&runs, |&run| run, &[], false, &mut Vec::new());
            assert!(packed.starts().eq(runs.iter().map(|run| run.0)), "seed {seed}");
            for offset in runs.iter().flat_map(|run| [run.0.wrapping_sub(1), run.0]) {
                let expected = runs.iter().rfind(|run| run.0 <= offset).and_then(|run| run.1);
                assert_eq!(packed.location(offset), expected, "seed {seed}, offset {offset}");
            }
        }
    }
}
