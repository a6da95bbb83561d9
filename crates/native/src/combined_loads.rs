//! Reads with one load a number that a front end puts together from its bytes, in either order.

use sheerleg_ir::{Narrow, Op, Overlap, Value};

use crate::machine::Rules;
use crate::registers::Reg;
use crate::select::{Lowering, Selector};

/// The load of each byte of a number, from the least significant on.
type Bytes = [Value; 8];

impl<R: Lowering> Selector<'_, R> {
    /// Selects an `or` if it only joins 2, 4 or 8 neighbouring bytes, and tells whether it did.
    #[inline]
    pub fn combines_loads(&mut self, or: Value) -> bool {
        let node = &self.function[or];
        let is_moved_byte = |term: Value| {
            let term = &self.function[term];
            term.op == Op::Or
                || term.op == Op::Shl && matches!(self.function[term.x()].op, Op::Load | Op::MemoryLoad | Op::ExtendU)
        };
        (is_moved_byte(node.x()) || is_moved_byte(node.y())) && self.combine_loads(or).is_some()
    }

    fn combine_loads(&mut self, or: Value) -> Option<()> {
        let (f, mut bytes) = (self.function, [Value::NONE; 8]);
        self.find_bytes(or, 0, &mut bytes)?;
        let count = bytes.iter().filter(|&&load| load != Value::NONE).count();
        let loads = Some(&bytes[..count]).filter(|loads| count.is_power_of_two() && !loads.contains(&Value::NONE))?;
        let (whole, is_swapped) = [false, true].into_iter().find_map(|is_swapped| {
            let place = |index: usize| if is_swapped { count - 1 - index } else { index };
            let whole = f[loads[place(0)]].widened(count as u32);
            // In the memory, an address that differs by a constant may have wrapped around.
            let is_part = |(index, &load): (usize, &Value)| {
                (whole.op == Op::Load || f[load].x() == whole.x())
                    && f[load].op == whole.op
                    && f.overlap(&f.footprint(&whole), &f.footprint(&f[load])) == Overlap::Inside(place(index) as u32)
            };
            loads.iter().enumerate().all(is_part).then_some((whole, is_swapped))
        })?;
        let first = loads.iter().copied().min().filter(|&first| self.faults_in_turn(first, loads))?;
        self.def(or);
        if is_swapped {
            let loaded = self.fresh(whole.ty);
            self.read_fresh(loaded, Rules::TIED);
            self.emit(R::swap_bytes(count as u32));
            self.def_fresh(loaded, Reg::NONE);
        }
        // The load that is absorbed first gives the instruction its source position.
        self.absorb_load(first);
        loads.iter().filter(|&&load| load != first).for_each(|&load| self.absorb_load(load));
        let rule = R::load_piece(self, &whole);
        self.emit(rule);
        Some(())
    }

    /// Fails unless each term of an `or` is a byte with a place of its own.
    fn find_bytes(&self, or: Value, depth: usize, bytes: &mut Bytes) -> Option<()> {
        let f = self.function;
        for term in [f[or].x(), f[or].y()] {
            let (node, is_own) = (&f[term], self.can_absorb(term));
            let (byte, shift) = match node.op {
                Op::Or if is_own && depth < bytes.len() => {
                    self.find_bytes(term, depth + 1, bytes)?;
                    continue;
                }
                Op::Shl if is_own => (node.x(), f[node.y()].constant()?.bits() % u64::from(node.ty.bits())),
                _ => (term, 0),
            };
            let load = if f[byte].op == Op::ExtendU && self.can_absorb(byte) { f[byte].x() } else { byte };
            let place = &mut bytes[shift as usize / 8];
            let fits = self.can_delay_load(load) && f[load].access().narrow == Some(Narrow::U8) && shift % 8 == 0;
            (fits && std::mem::replace(place, load) == Value::NONE).then_some(())?;
        }
        Some(())
    }
}
