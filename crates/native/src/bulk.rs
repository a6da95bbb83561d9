//! Copies and fills of a constant size, as loads and stores through registers that no node has.

use sheerleg_ir::{Node, Type};

use crate::machine::Vreg;
use crate::registers::Reg;
use crate::select::{Lowering, Selector};

const MOST_PIECES: usize = Node::MAX_BULK_BYTES as usize / 16;

impl<R: Lowering> Selector<'_, R> {
    pub fn lower_bulk(&mut self, node: &Node) {
        let (is_copy, pieces) = (node.op.is_copy(), node.pieces().enumerate().rev());
        let mut values = [if is_copy { Vreg::NONE } else { self.fresh(Type::V128) }; MOST_PIECES];
        for (index, [_, store]) in pieces.clone() {
            if is_copy {
                values[index] = self.fresh(store.ty);
            }
            let rule = R::store_piece(self, &store, values[index], !is_copy || store.ty == Type::V128);
            self.emit(rule);
        }
        if !is_copy {
            self.def_fresh(values[0], Reg::NONE);
            let rule = R::repeat_byte(self, node.y());
            return self.emit(rule);
        }
        for (index, [load, _]) in pieces {
            self.def_fresh(values[index], Reg::NONE);
            let rule = R::load_piece(self, &load);
            self.emit(rule);
        }
    }
}
