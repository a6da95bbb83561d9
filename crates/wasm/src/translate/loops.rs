//! Finds the locals that each loop assigns, which its header must know before its body is read.
//!
//! One scan of an outermost loop serves all the loops within it. A loop's list is made from its own writes and its
//! children's lists, so the cost is the bytes scanned plus the phis that the headers will have. The bytes have not
//! been validated yet: nonsense gives a useless list, and validation then refuses the function.

use std::ops::Range;

use sheerleg::Variable;

#[derive(Default)]
pub(super) struct LoopScan {
    /// The loops of the latest scan that have not been asked for, from `next` on, in order of their offsets.
    loops: Vec<Loop>,
    next: usize,
    lists: Vec<Variable>,
    open: Vec<Open>,
    /// The writes within the open loops.
    writes: Vec<Variable>,
    /// For each local, the last list that it was put in.
    listed_in: Vec<u64>,
    list_count: u64,
    local_count: usize,
    /// How many entries the function's lists have had, and may have.
    listed: usize,
    budget: usize,
    jumps: Vec<Jump>,
}

/// A branch just after a local is set to a constant.
pub(super) struct Jump {
    pub offset: u64,
    pub local: u32,
    pub constant: u32,
}

struct Loop {
    offset: u64,
    list: Range<usize>,
    jumps: Range<usize>,
}

struct Open {
    index: usize,
    first_write: usize,
    /// How many constructs enclose it within the scan.
    depth: usize,
}

impl LoopScan {
    pub fn start(&mut self, local_count: usize, budget: usize) {
        self.loops.clear();
        self.next = 0;
        self.local_count = local_count;
        (self.listed, self.budget) = (0, budget);
    }

    /// Whether the lists outgrew their budget, so that loops now go without one.
    pub fn gave_up(&self) -> bool {
        self.listed > self.budget
    }

    pub fn listed(&self) -> usize {
        self.listed
    }

    /// Those in the loop that was last asked for, in order.
    pub fn jumps(&self) -> &[Jump] {
        &self.jumps[self.loops[self.next].jumps.clone()]
    }

    /// The locals assigned in the loop that `code` starts with. Offsets must rise from call to call.
    pub fn assigned(&mut self, offset: u64, code: &[u8]) -> Option<&[Variable]> {
        while self.loops.get(self.next).is_some_and(|found| found.offset != offset) {
            self.next += 1;
        }
        if self.next == self.loops.len() {
            self.loops.clear();
            self.lists.clear();
            self.jumps.clear();
            self.writes.clear();
            self.next = 0;
            if self.listed_in.len() < self.local_count {
                self.listed_in.resize(self.local_count, 0);
            }
            self.scan(offset, code);
            while !self.open.is_empty() {
                self.close();
            }
        }
        (!self.gave_up()).then(|| &self.lists[self.loops[self.next].list.clone()])
    }

    fn scan(&mut self, offset: u64, code: &[u8]) -> Option<()> {
        let mut reader = Reader { code, at: 0 };
        let mut depth = 0;
        loop {
            let opcode = reader.byte()?;
            match opcode {
                I32_CONST => {
                    let (constant, mut ahead) = (reader.number()?, Reader { code, at: reader.at });
                    if ahead.byte()? == LOCAL_SET
                        && let (local, BR) = (ahead.number()?, ahead.byte()?)
                    {
                        self.jumps.push(Jump { offset: offset + ahead.at as u64, local, constant });
                    }
                }
                LOCAL_SET | LOCAL_TEE => self.writes.push(Variable::new(reader.number()? as usize)),
                BLOCK | LOOP | IF => {
                    if opcode == LOOP {
                        self.open.push(Open { index: self.loops.len(), first_write: self.writes.len(), depth });
                        let jumps = self.jumps.len()..self.jumps.len();
                        self.loops.push(Loop { offset: offset + reader.at as u64 - 1, list: 0..0, jumps });
                    }
                    depth += 1;
                    reader.skip_numbers(1)?;
                }
                END => {
                    depth -= 1;
                    if self.open.last()?.depth == depth {
                        self.close();
                    }
                    if depth == 0 {
                        return Some(());
                    }
                }
                _ => reader.skip_immediates(opcode)?,
            }
        }
    }

    /// Makes the innermost open loop's list, which stands for its writes from now on.
    fn close(&mut self) {
        let Some(Open { index, first_write, .. }) = self.open.pop() else { return };
        self.loops[index].jumps.end = self.jumps.len();
        if self.gave_up() {
            return;
        }
        self.list_count += 1;
        let start = self.lists.len();
        for local in self.writes.drain(first_write..) {
            if let Some(list) = self.listed_in[..self.local_count].get_mut(local.index())
                && std::mem::replace(list, self.list_count) != self.list_count
            {
                self.lists.push(local);
            }
        }
        self.writes.extend_from_slice(&self.lists[start..]);
        self.loops[index].list = start..self.lists.len();
        self.listed += self.lists.len() - start;
    }
}

const BLOCK: u8 = 0x02;
const LOOP: u8 = 0x03;
const IF: u8 = 0x04;
const END: u8 = 0x0b;
const BR: u8 = 0x0c;
const I32_CONST: u8 = 0x41;
const LOCAL_SET: u8 = 0x21;
const LOCAL_TEE: u8 = 0x22;

struct Reader<'a> {
    code: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    /// Follows the binary format of WebAssembly 2.0, section 5.4. A type reads as a one-byte number.
    #[inline]
    fn skip_immediates(&mut self, opcode: u8) -> Option<()> {
        let numbers = match opcode {
            // Branches, calls, locals, globals, table.get and set, memory.size and grow, integers, references.
            0x0c | 0x0d | 0x10 | 0x12 | 0x20..=0x26 | 0x3f..=0x42 | 0xd0 | 0xd2 => 1,
            // Indirect calls, loads and stores.
            0x11 | 0x13 | 0x28..=0x3e => 2,
            // br_table and typed select.
            0x0e => self.number()?.checked_add(1)?,
            0x1c => self.number()?,
            // Floats.
            0x43 | 0x44 => {
                self.at += if opcode == 0x43 { 4 } else { 8 };
                0
            }
            0xfc => match self.number()? {
                0..=7 => 0,
                8 | 10 | 12 | 14 => 2,
                _ => 1,
            },
            0xfd => match self.number()? {
                // Loads and stores, then those with a lane.
                0..=11 | 92 | 93 => 2,
                84..=91 => 3,
                // Constants and shuffles.
                12 | 13 => {
                    self.at += 16;
                    0
                }
                21..=34 => 1,
                _ => 0,
            },
            _ => 0,
        };
        self.skip_numbers(numbers)
    }

    #[inline]
    fn byte(&mut self) -> Option<u8> {
        self.at += 1;
        self.code.get(self.at - 1).copied()
    }

    #[inline]
    fn number(&mut self) -> Option<u32> {
        let mut number = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.byte()?;
            number |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    #[inline]
    fn skip_numbers(&mut self, count: u32) -> Option<()> {
        for _ in 0..count {
            while self.byte()? >= 0x80 {}
        }
        Some(())
    }
}
