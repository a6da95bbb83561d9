//! Divides a stack slot into fields, and reads and writes those as variables.
//!
//! A slot is cut wherever an access starts or ends. So an access covers whole fields, and one that copies a record a
//! word at a time is put together from them, or taken apart into them. The reducers then cancel the shifts.

use sheerleg_ir::{Builder, Datum, Narrow, Shape, Type, Value, Variable, VectorOp};

/// A slot with more fields than this is more likely an array than a record, and would only be spilled again.
const MAX_FIELDS: usize = 64;

#[derive(Clone, Copy)]
struct Field {
    start: u32,
    bytes: u32,
    /// If it is an integer that is wider than the field, the upper bits are zero.
    ty: Type,
    variable: Variable,
}

/// The fields of one slot, in order.
pub(super) struct Fields(Vec<Field>);

/// How much one access touches, and as what.
#[derive(Clone, Copy)]
pub(super) struct Width {
    pub ty: Type,
    pub narrow: Option<Narrow>,
}

impl Width {
    pub fn bytes(&self) -> u32 {
        self.narrow.map_or(self.ty.bits(), Narrow::bits) / 8
    }
}

impl Fields {
    /// The fields that suit these accesses, each with its offset in the slot.
    pub fn of(accesses: &[(u32, Width)]) -> Option<Fields> {
        let mut cuts: Vec<_> = accesses.iter().flat_map(|(start, access)| [*start, start + access.bytes()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        // Each vector that is cut at all is also cut into words. That may cut a further one, which is left alone.
        let is_cut =
            |cuts: &[u32], start: u32, bytes: u32| cuts[cuts.partition_point(|&cut| cut <= start)] < start + bytes;
        let vectors = accesses.iter().filter(|(_, access)| access.ty == Type::V128).map(|&(start, _)| start);
        let middles: Vec<_> =
            vectors.clone().filter(|&start| is_cut(&cuts, start, 16)).map(|start| start + 8).collect();
        cuts.extend(middles);
        cuts.sort_unstable();
        cuts.dedup();
        let lacks_middle = |start: u32| is_cut(&cuts, start, 16) && cuts.binary_search(&(start + 8)).is_err();
        if cuts.len() > 2 * MAX_FIELDS || vectors.clone().any(lacks_middle) {
            return None;
        }

        let mut fields = Vec::new();
        for (start, bytes) in cuts.windows(2).map(|pair| (pair[0], pair[1] - pair[0])) {
            let covering = accesses.iter().filter(|(from, access)| (*from..from + access.bytes()).contains(&start));
            let covering = covering.map(|(_, access)| access);
            let Some(any) = covering.clone().next() else { continue };
            // A reference has no bits to take apart.
            let is_opaque = |access: &Width| matches!(access.ty, Type::Ref | Type::FuncRef);
            if covering.clone().any(is_opaque) && (bytes != 8 || covering.clone().any(|access| access.ty != any.ty)) {
                return None;
            }
            let exact = covering.clone().find(|access| !access.ty.is_int() && access.bytes() == bytes);
            let ty = exact.map_or(if bytes > 4 { Type::I64 } else { Type::I32 }, |access| access.ty);
            fields.push(Field { start, bytes, ty, variable: Variable::NONE });
        }
        (fields.len() <= MAX_FIELDS).then_some(Fields(fields))
    }

    /// Declares the variables. A slot starts out holding anything, so zero will do.
    pub fn declare(&mut self, b: &mut Builder) {
        for field in &mut self.0 {
            let zero = b.constant(Datum::new(field.ty, 0));
            field.variable = b.variable_with(zero);
        }
    }

    /// The variables that an access covers.
    pub fn variables(&self, start: u32, access: &Width) -> impl Iterator<Item = Variable> {
        self.within(start, access.bytes()).iter().map(|field| field.variable)
    }

    pub fn load(&self, b: &mut Builder, start: u32, load: &Width) -> Value {
        let narrow = load.narrow;
        match *self.within(start, load.bytes()) {
            [field] if field.ty == load.ty && narrow.is_none() => b.get(field.variable),
            _ if load.ty == Type::V128 => {
                let [low, high] = [start, start + 8].map(|word| self.load_bits(b, word, 8));
                let low = b.vector(VectorOp::Splat.on(Shape::I64x2), &[low]);
                b.vector(VectorOp::Replace.on(Shape::I64x2).at(1), &[low, high])
            }
            _ => {
                let bits = self.load_bits(b, start, load.bytes());
                let value = b.reinterpreted(bits, load.ty);
                narrow.filter(|narrow| narrow.is_signed()).map_or(value, |narrow| b.narrowed(value, narrow))
            }
        }
    }

    pub fn store(&self, b: &mut Builder, start: u32, store: &Width, value: Value) {
        match *self.within(start, store.bytes()) {
            [field] if field.ty == store.ty && store.narrow.is_none() => b.set(field.variable, value),
            _ if store.ty == Type::V128 => {
                for lane in 0..2 {
                    let word = b.vector(VectorOp::Extract.on(Shape::I64x2).at(lane), &[value]);
                    self.store_bits(b, start + 8 * u32::from(lane), 8, word);
                }
            }
            _ => {
                let bits = b.reinterpreted(value, integer_for(store.bytes()));
                self.store_bits(b, start, store.bytes(), bits);
            }
        }
    }

    /// Up to eight bytes, as the narrowest integer that holds them.
    fn load_bits(&self, b: &mut Builder, start: u32, bytes: u32) -> Value {
        let mut bits = b.constant(Datum::new(integer_for(bytes), 0));
        for field in self.within(start, bytes) {
            let value = b.get(field.variable);
            let value = b.reinterpreted(value, integer_for(bytes));
            let placed = b.shl(value, 8 * (field.start - start));
            bits = b.or(bits, placed);
        }
        bits
    }

    fn store_bits(&self, b: &mut Builder, start: u32, bytes: u32, bits: Value) {
        for field in self.within(start, bytes) {
            let shifted = b.shr_u(bits, 8 * (field.start - start));
            let part = b.reinterpreted(shifted, integer_for(field.bytes));
            let mask = b.constant(Datum::new(integer_for(field.bytes), u64::MAX >> (64 - 8 * field.bytes)));
            let part = b.and(part, mask);
            let value = b.reinterpreted(part, field.ty);
            b.set(field.variable, value);
        }
    }

    fn within(&self, start: u32, bytes: u32) -> &[Field] {
        let rest = &self.0[self.0.partition_point(|field| field.start < start)..];
        &rest[..rest.partition_point(|field| field.start < start + bytes)]
    }
}

fn integer_for(bytes: u32) -> Type {
    if bytes > 4 { Type::I64 } else { Type::I32 }
}
