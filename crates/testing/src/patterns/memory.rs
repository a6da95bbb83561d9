//! Loads and stores that crowd into a few cells, or walk through an array.

use sheerleg_ir::Type::{F32, F64, I32, I64, V128};
use sheerleg_ir::{Access, AliasClass, Narrow, Op, Shape, Type, VectorOp};

use super::{ARRAY_BYTES, Focus, Writer};
use crate::program::{Expr, Place, Statement, Var};

/// The class of the first array, which callees may touch.
pub(super) const SHARED_CLASS: AliasClass = AliasClass(1);
/// The class of the sandboxed cells, which lie apart from all that is walked through.
const CELL_CLASS: AliasClass = AliasClass(5);
const CELLS_AT: i64 = 1900;
const OWN_SLOT_BYTES: u32 = 40;

/// Where accesses may start from.
#[derive(Clone)]
struct Object {
    is_raw: bool,
    base: Expr,
    class: AliasClass,
    is_walkable: bool,
}

#[derive(Default)]
pub(super) struct Objects {
    /// The few that this function uses.
    objects: Vec<Object>,
    /// The few accesses that it repeats, each with the index of its object.
    cells: Vec<(usize, Type, Access)>,
    /// Pointers into the first array, and into the one that never changes.
    pub shared: Var,
    constants: Var,
}

impl Writer {
    pub fn declare_objects(&mut self) {
        let middle = |slot| Expr::Slot(slot).with(Op::Add, I64, ARRAY_BYTES / 2);
        self.memory.shared = self.argument(I64, middle(0));
        self.memory.constants = self.argument(I64, middle(2));
        let shared = Expr::Get(self.memory.shared);
        let is_crowded = matches!(self.focus, Focus::Overlaps | Focus::Fields | Focus::Cells | Focus::Calls);
        for _ in 0..if is_crowded && !self.one_in(3) { 1 } else { self.between(1, 3) } {
            let kind = match self.focus {
                Focus::Fields => 10,
                Focus::Calls => 0,
                _ => self.between(0, 10),
            };
            let is_walkable = !is_crowded || self.one_in(4);
            let (is_raw, base, class, has_room) = match kind {
                0..3 => (true, shared.clone(), SHARED_CLASS, true),
                3 => {
                    let near = middle(0).binary(Op::Add, self.noise(I64, self.pick(&[1, 4, 8, 15])));
                    (true, Expr::Get(self.argument(I64, near)), SHARED_CLASS, true)
                }
                4 => (true, Expr::Get(self.argument(I64, middle(1))), AliasClass(2), true),
                5 => {
                    let start = self.pick(&[600, 600, 0, crate::MEMORY_BYTES as i64 - 40]);
                    let start = self.noise(I32, 12).with(Op::Add, I32, start);
                    (false, Expr::Get(self.argument(I32, start)), AliasClass(4), true)
                }
                6 => (false, Expr::int(I32, CELLS_AT), CELL_CLASS, false),
                7 => {
                    let start = self.noise(I32, 4).with(Op::Add, I32, CELLS_AT);
                    (false, Expr::Get(self.argument(I32, start)), CELL_CLASS, false)
                }
                // An address that is itself loaded.
                8 => (
                    true,
                    shared.clone().binary(Op::Add, self.constant_word(I64).with(Op::And, I64, 8)),
                    SHARED_CLASS,
                    true,
                ),
                _ => (true, self.own_slot(), self.pick(&[AliasClass::ANY, AliasClass(6)]), false),
            };
            self.memory.objects.push(Object { is_raw, base, class, is_walkable: is_walkable && has_room });
        }
        for _ in 0..self.between(1, if is_crowded { 2 } else { 3 }) {
            let (object, ty) = (self.between(0, self.memory.objects.len() as i64 - 1) as usize, self.stored_type());
            let access = Access { narrow: self.narrow(ty), ..Access::at(self.pick(&[0, 0, 8, 8, 4, 7])) };
            self.memory.cells.push((object, ty, access));
        }
    }

    fn own_slot(&mut self) -> Expr {
        let slot = Expr::Slot(self.routine.slots.len());
        self.routine.slots.push(OWN_SLOT_BYTES);
        let size = Expr::int(I64, OWN_SLOT_BYTES.into());
        self.push(match self.one_in(2) {
            true => {
                Statement::Bulk(Op::CopyBytes, [slot.clone(), Expr::Get(self.memory.constants), size], AliasClass::ANY)
            }
            false => Statement::Bulk(Op::FillBytes, [slot.clone(), Expr::int(I32, 0x1c5), size], AliasClass::ANY),
        });
        slot
    }

    pub fn show_own_slot(&mut self) {
        for slot in 0..self.routine.slots.len() {
            let to = Expr::Get(self.memory.shared).with(Op::Add, I64, 100 + 40 * slot as i64);
            self.push(Statement::Bulk(Op::CopyBytes, [to, Expr::Slot(slot), Expr::int(I64, 32)], AliasClass::ANY));
        }
    }

    pub fn touch_memory(&mut self) {
        let (ty, place) = self.place();
        match self.between(0, 15) {
            0..4 => {
                let (int, loaded) = as_integer(ty, Expr::Load(ty, place.into()));
                self.absorb(int, loaded);
            }
            4..9 => {
                let (int, old) = as_integer(ty, Expr::Load(ty, place.clone().into()));
                let new = old.with(Op::Mul, int, self.pick(&[1, 3])).binary(Op::Add, self.value(int, 0));
                self.push(Statement::Store(place, ty, from_integer(ty, new)));
            }
            9 | 10 if place.is_raw && (self.focus == Focus::Fields || self.one_in(3)) => {
                let (other, size) = (self.place().1, Expr::int(I64, self.between(1, 17)));
                let (op, what) = if other.is_raw {
                    (Op::CopyBytes, other.address.with(Op::Add, I64, other.access.offset.into()))
                } else {
                    (Op::FillBytes, self.value(I32, 0))
                };
                let class = if op == Op::FillBytes { place.access.class } else { AliasClass::ANY };
                self.push(Statement::Bulk(
                    op,
                    [place.address.with(Op::Add, I64, place.access.offset.into()), what, size],
                    class,
                ));
            }
            _ => self.store(ty, place),
        }
    }

    pub fn store(&mut self, ty: Type, place: Place) {
        let value = self.value(if ty.bits() == 32 { I32 } else { I64 }, self.one_in(4).into());
        self.push(Statement::Store(place, ty, from_integer(ty, value)));
    }

    pub fn load(&self, wanted: Type) -> Expr {
        if self.one_in(8) {
            return self.constant_word(wanted);
        }
        let (ty, place) = self.place();
        match as_integer(ty, Expr::Load(ty, place.into())) {
            (int, loaded) if int == wanted => loaded,
            (I32, loaded) => loaded.unary(Op::ExtendS, I64),
            (_, loaded) => loaded.unary(Op::Wrap, I32),
        }
    }

    fn constant_word(&self, ty: Type) -> Expr {
        let access = Access { is_immutable: !self.one_in(3), ..Access::at(self.pick(&[0, 4])).class(AliasClass(3)) };
        Expr::Load(ty, Place { is_raw: true, address: Expr::Get(self.memory.constants), access }.into())
    }

    /// One of the cells, something that overlaps it, or an element of its object.
    pub fn place(&self) -> (Type, Place) {
        let (object, mut ty, mut access) = self.pick(&self.memory.cells);
        let Object { is_raw, base: mut address, class, is_walkable } = self.memory.objects[object].clone();
        let width = if is_raw { I64 } else { I32 };
        match self.between(0, if matches!(self.focus, Focus::Overlaps | Focus::Fields) { 5 } else { 9 }) {
            0 => (ty, access.narrow) = (self.stored_type(), None),
            1 | 2 if ty.is_int() => {
                let with_other_sign = |narrow: Narrow| Narrow::ALL[narrow as usize ^ 1];
                access.narrow = access.narrow.map(with_other_sign).filter(|_| !self.one_in(4)).or(self.narrow(ty));
            }
            3 => access.offset += self.pick(&[1, 2, 3, 4, 7, 8, (access.bits(ty) / 8 - 1).min(8)]),
            _ => {}
        }
        if ty.is_int() && access.narrow.is_none() && self.one_in(12) {
            (access.narrow, access.offset) = (self.narrow(ty), access.offset + self.pick(&[0, 1, 2, 4]));
        }
        match self.loops.iter().rfind(|_| is_walkable && self.one_in(2)).filter(|it| it.stride.unsigned_abs() <= 8) {
            Some(counter) => {
                let scale = self.pick(&[1, 2, 4, 8, 8, 6, -4]) / if counter.stride.abs() > 1 { 2 } else { 1 };
                let index = Expr::Get(counter.variable).with(Op::Sub, counter.ty, counter.start);
                let index = match (counter.ty, width) {
                    (I32, I64) => {
                        index.unary(if counter.stride > 0 && self.one_in(2) { Op::ExtendU } else { Op::ExtendS }, I64)
                    }
                    (I64, I32) => index.unary(Op::Wrap, I32),
                    _ => index,
                };
                address = address.binary(Op::Add, index.with(Op::Mul, width, scale));
            }
            None if self.one_in(if self.focus == Focus::Overlaps { 4 } else { 20 }) => {
                let index = self.subject(width).with(Op::And, width, 1).with(Op::Mul, width, self.pick(&[1, 4, 3]));
                address = address.binary(Op::Add, index);
            }
            None => {}
        }
        if self.one_in(4) {
            let moved = self.pick(&[access.offset.into(), -4, -8]);
            (address, access.offset) = (address.with(Op::Add, width, moved), (i64::from(access.offset) - moved) as u32);
        }
        access.class =
            if self.one_in(if self.focus == Focus::Cells { 24 } else { 8 }) { AliasClass::ANY } else { class };
        (ty, Place { is_raw, address, access })
    }

    fn stored_type(&self) -> Type {
        self.pick(&[I32, I32, I32, I32, I64, I64, I64, I64, F32, F64, V128])
    }

    fn narrow(&self, ty: Type) -> Option<Narrow> {
        Some(self.pick(&Narrow::ALL)).filter(|narrow| ty.is_int() && narrow.bits() < ty.bits() && self.one_in(2))
    }
}

fn as_integer(ty: Type, value: Expr) -> (Type, Expr) {
    let lane = |lane| Expr::Vector(VectorOp::Extract.on(Shape::I64x2).at(lane), vec![value.clone()]);
    match ty {
        F32 => (I32, value.unary(Op::Bitcast, I32)),
        F64 => (I64, value.unary(Op::Bitcast, I64)),
        V128 => (I64, lane(0).binary(Op::Sub, lane(1))),
        _ => (ty, value),
    }
}

fn from_integer(ty: Type, value: Expr) -> Expr {
    match ty {
        F32 | F64 => value.unary(Op::Bitcast, ty),
        V128 => {
            let low = Expr::Vector(VectorOp::Splat.on(Shape::I64x2), vec![value.clone()]);
            Expr::Vector(VectorOp::Replace.on(Shape::I64x2).at(1), vec![low, value.with(Op::Mul, I64, 3)])
        }
        _ => value,
    }
}
