//! A switch on any keys: a balanced tree of comparisons, whose leaves are single keys, ranges and jump tables.

use super::{Builder, Label, Operand};
use crate::{BuildErrorKind, Type, Value};

/// Fewer ranges than this are compared one by one, which predicts better than an indirect jump.
const MIN_TABLE_RANGES: usize = 4;
/// A table may have this many entries for each range in it.
const MAX_ENTRIES_PER_RANGE: u64 = 8;
/// This many leaves are tried in turn, without a comparison to halve them.
const MAX_CHAIN: usize = 3;

/// Consecutive keys that go to one label.
#[derive(Clone, Copy)]
struct KeyRange {
    first: i64,
    last: i64,
    label: Label,
}

impl Builder {
    /// Goes to the label whose key equals an `i32` or `i64`, or else to the default. Keys may come in any order and
    /// lie anywhere: those close together share a jump table, and a binary search finds the table or key.
    ///
    /// Each key must differ from the others, and fit the value's type as signed or as unsigned.
    #[track_caller]
    pub fn switch_sparse(&mut self, value: impl Operand, cases: &[(i64, Label)], default: Label) {
        let value = value.to_value(self, None);
        self.enter();
        let ty = self.operand(self.accept(value));
        match key_ranges(ty, cases) {
            Ok(ranges) => self.search(value, &leaves(&ranges), default),
            Err(message) => {
                self.fail(BuildErrorKind::Type, message);
                self.jump(default);
            }
        }
    }

    #[track_caller]
    fn search(&mut self, value: Value, leaves: &[&[KeyRange]], default: Label) {
        if leaves.len() > MAX_CHAIN {
            let ((below, above), upper) = (leaves.split_at(leaves.len() / 2), self.label());
            let is_below = self.lt_s(value, above[0][0].first);
            self.jump_unless(is_below, upper);
            self.search(value, below, default);
            self.bind(upper);
            return self.search(value, above, default);
        }
        let Some((last, earlier)) = leaves.split_last() else { return self.jump(default) };
        for leaf in earlier {
            let next = self.label();
            self.try_leaf(value, leaf, next);
            self.bind(next);
        }
        self.try_leaf(value, last, default);
    }

    #[track_caller]
    fn try_leaf(&mut self, value: Value, leaf: &[KeyRange], miss: Label) {
        let (first, reach) = (leaf[0].first, reach(leaf));
        if reach == 0 {
            let is_equal = self.eq(value, first);
            return self.branch(is_equal, leaf[0].label, miss);
        }
        let mut index = self.sub(value, first);
        if let [only] = leaf {
            let is_within = self.le_u(index, reach);
            return self.branch(is_within, only.label, miss);
        }
        if self.type_of(value) == Some(Type::I64) {
            let is_within = self.le_u(index, reach);
            self.jump_unless(is_within, miss);
            index = self.wrap(index);
        }
        let mut table = vec![miss; reach as usize + 1];
        for range in leaf {
            table[range.first.abs_diff(first) as usize..=range.last.abs_diff(first) as usize].fill(range.label);
        }
        self.switch(index, &table, miss);
    }
}

/// The cases in signed order, with neighbours that share a label joined.
fn key_ranges(ty: Type, cases: &[(i64, Label)]) -> Result<Vec<KeyRange>, String> {
    if !ty.is_int() {
        return Err(format!("a switch takes an integer, not {ty}"));
    }
    let is_too_wide = |key: i64| ty == Type::I32 && i32::try_from(key).is_err() && u32::try_from(key).is_err();
    if let Some((key, _)) = cases.iter().find(|&&(key, _)| is_too_wide(key)) {
        return Err(format!("the key {key} does not fit the type {ty}"));
    }
    let mut cases: Vec<_> = cases.iter().map(|&(key, label)| (ty.signed(key as u64), label)).collect();
    cases.sort_unstable_by_key(|&(key, _)| key);
    if let Some(twins) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(format!("the switch has the key {} twice", twins[0].0));
    }
    let runs = cases.chunk_by(|left, right| (left.0 + 1, left.1) == *right);
    Ok(runs.map(|run| KeyRange { first: run[0].0, last: run[run.len() - 1].0, label: run[0].1 }).collect())
}

/// Groups ranges into tables and single ranges, in linear time: each group joins the one before while that is dense.
fn leaves(ranges: &[KeyRange]) -> Vec<&[KeyRange]> {
    let is_dense = |group: &[KeyRange]| reach(group) < MAX_ENTRIES_PER_RANGE * group.len() as u64;
    let mut groups: Vec<std::ops::Range<usize>> = Vec::new();
    for end in 1..=ranges.len() {
        let mut start = end - 1;
        while let Some(before) = groups.pop_if(|before| is_dense(&ranges[before.start..end])) {
            start = before.start;
        }
        groups.push(start..end);
    }
    let groups = groups.into_iter().map(|group| &ranges[group]);
    groups.flat_map(|group| group.chunks(if group.len() < MIN_TABLE_RANGES { 1 } else { group.len() })).collect()
}

/// The distance from the first key to the last.
fn reach(ranges: &[KeyRange]) -> u64 {
    ranges[ranges.len() - 1].last.abs_diff(ranges[0].first)
}
