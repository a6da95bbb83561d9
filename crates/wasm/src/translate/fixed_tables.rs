//! The functions in those tables that never change after instantiation.
//!
//! Such a table is the module's own and not exported, its segments are constants that fit, and no instruction writes
//! to it.

use std::collections::BTreeMap;

use sheerleg::{FuncId, LikelyTarget};
use wasmparser::{BinaryReader, Operator};

use super::survey;
use crate::declarations::{Declarations, Item, Mode};
use crate::decode::Bodies;

const TABLE_SET: u8 = 0x26;
const PREFIX: u8 = 0xfc;
/// The numbers that follow the prefix.
const TABLE_INIT: u32 = 12;
const TABLE_COPY: u32 = 14;
const TABLE_GROW: u32 = 15;
const TABLE_FILL: u32 = 17;

#[derive(Default)]
pub(crate) struct FixedTables {
    /// By table and index.
    functions: BTreeMap<(u32, u32), u32>,
    /// By table and type.
    targets: BTreeMap<(u32, u32), Vec<LikelyTarget>>,
}

impl FixedTables {
    pub fn find(module: &Declarations, bodies: &Bodies) -> Self {
        let Some((mut functions, mut is_fixed)) = initial_functions(module) else { return Self::default() };
        for function in module.imported_functions as u32..module.functions.len() as u32 {
            let body = bodies.get(function).1;
            if may_write_tables(body.as_bytes(), module.tables.len()) {
                for table in survey::operators(body).filter_map(|operator| written_table(&operator)) {
                    // The body has not been validated yet.
                    is_fixed.get_mut(table as usize).into_iter().for_each(|is_fixed| *is_fixed = false);
                }
            }
        }
        functions.retain(|&(table, _), _| is_fixed[table as usize]);
        let mut targets = BTreeMap::<_, Vec<_>>::new();
        for (&(table, index), &function) in &functions {
            let target = LikelyTarget { function: FuncId::new(function as usize), index: Some(index) };
            targets.entry((table, module.functions[function as usize])).or_default().push(target);
        }
        FixedTables { functions, targets }
    }

    /// The function that is always at an index.
    pub fn function_at(&self, table: u32, index: u32) -> Option<u32> {
        self.functions.get(&(table, index)).copied()
    }

    /// Every function of a type in a table, or none if the table may change.
    pub fn targets(&self, table: u32, ty: u32) -> &[LikelyTarget] {
        self.targets.get(&(table, ty)).map_or(&[], Vec::as_slice)
    }
}

/// The function at each table and index, and for each table whether only the module's code could change that.
#[allow(clippy::type_complexity, reason = "it is taken apart at once")]
fn initial_functions(module: &Declarations) -> Option<(BTreeMap<(u32, u32), u32>, Vec<bool>)> {
    // Through an imported table, a function can outlive an instantiation that failed with other tables half filled.
    if module.imported_tables() > 0 {
        return None;
    }
    let (mut functions, mut is_fixed) = (BTreeMap::new(), vec![true; module.tables.len()]);
    for (_, item) in &module.exports {
        if let Item::Table(table) = *item {
            is_fixed[table as usize] = false;
        }
    }
    for segment in &module.elements {
        let Mode::Active { target: table, ref offset } = segment.mode else { continue };
        let (size, is_fixed) = (module.tables[table as usize].limits.minimum, &mut is_fixed[table as usize]);
        let start = offset.literal().map(|start| start as u32);
        let start = start.filter(|&start| *is_fixed && start as usize + segment.contents.len() <= size as usize);
        *is_fixed = start.is_some();
        for (index, element) in start.into_iter().flat_map(|start| start..size).zip(&segment.contents) {
            *is_fixed &= element.function().is_some() || element.literal().is_some();
            match element.function() {
                Some(function) => functions.insert((table, index), function),
                None => functions.remove(&(table, index)),
            };
        }
    }
    (!functions.is_empty()).then_some((functions, is_fixed))
}

/// Looks for the bytes of such instructions, which is far quicker than decoding and rules out nearly every body.
fn may_write_tables(body: &[u8], tables: usize) -> bool {
    memchr::memchr2_iter(TABLE_SET, PREFIX, body).any(|at| {
        let mut reader = BinaryReader::new(&body[at + 1..], 0);
        let mut number = || reader.read_var_u32().ok();
        let table = match (body[at], number()) {
            (TABLE_SET, table) => table,
            (_, Some(TABLE_INIT)) => number().and_then(|_segment| number()),
            (_, Some(TABLE_COPY | TABLE_GROW | TABLE_FILL)) => number(),
            _ => None,
        };
        table.is_some_and(|table| (table as usize) < tables)
    })
}

fn written_table(operator: &Operator) -> Option<u32> {
    match *operator {
        Operator::TableSet { table }
        | Operator::TableGrow { table }
        | Operator::TableFill { table }
        | Operator::TableInit { table, .. }
        | Operator::TableCopy { dst_table: table, .. } => Some(table),
        _ => None,
    }
}
