//! Finds the instruction that does a constant shuffle.

use sheerleg_ir::{Node, Value};

use super::Select;
use crate::aarch64::neon;
use crate::aarch64::rule::Rule;
use crate::aarch64::word::Word;
use crate::machine::Rules;

type Pattern = [u8; 16];

impl Select<'_> {
    pub(super) fn lower_shuffle(&mut self, node: &Node) -> Rule {
        let (x, y) = (node.x(), node.y());
        let pattern = self.function.vector_constant(node.z()).expect("a shuffle's pattern is constant").to_le_bytes();
        let source = |byte: u8| if byte < 16 { x } else { y };
        let only = Some(source(pattern[0])).filter(|&first| pattern.iter().all(|&byte| source(byte) == first));
        if let Some((only, word)) = only.and_then(|only| Some((only, of_one(pattern.map(|byte| byte % 16))?))) {
            return Rule::Compute(self.unary(word, only));
        }
        // With one source, it does not matter which operand a byte comes from.
        let orders: &[(Value, Value, u8, u8)] = match only {
            Some(only) => &[(only, only, 0, 15)],
            None => &[(x, y, 0, 31), (y, x, 16, 31)],
        };
        for &(first, second, flip, mask) in orders {
            if let Some(word) = of_two(pattern.map(|byte| (byte ^ flip) & mask), mask) {
                return Rule::Compute(self.binary(word, first, second));
            }
        }
        if pattern.iter().all(|&byte| byte < 16) {
            return Rule::Compute(self.binary(neon::TBL, x, node.z()));
        }
        [x, y, node.z()].into_iter().for_each(|operand| self.read(operand, Rules::REGISTER));
        Rule::Vector(node.shaped())
    }
}

/// Whether a pattern gives each lane of some size the lane that `source` names, in the bits of `mask`.
fn moves_lanes(pattern: Pattern, mask: u8, size: u32, source: impl Fn(u8) -> u8) -> bool {
    (0..16)
        .all(|byte: u8| pattern[usize::from(byte)] == (source(byte >> size) << size | byte & ((1 << size) - 1)) & mask)
}

fn of_one(pattern: Pattern) -> Option<Word> {
    (0..4).find_map(|size| {
        let first = pattern[0] >> size;
        if moves_lanes(pattern, 15, size, |_| first) {
            return Some(neon::DUP_LANE.lane(size, first));
        }
        let reversals = [(neon::REV16, 1), (neon::REV32, 2), (neon::REV64, 3)].into_iter();
        let fits = |span: u32| span > size && moves_lanes(pattern, 15, size, |lane| lane ^ ((1 << (span - size)) - 1));
        reversals.filter(|&(_, span)| fits(span)).map(|(word, _)| word.size(size)).next()
    })
}

fn of_two(pattern: Pattern, mask: u8) -> Option<Word> {
    if pattern[0] < 16 && moves_lanes(pattern, mask, 0, |byte| byte + pattern[0]) {
        return Some(neon::ext(pattern[0].into()));
    }
    (0..4).flat_map(|size| [(size, 0), (size, 1)]).find_map(|(size, second)| {
        let lanes = 16 >> size;
        let word = if moves_lanes(pattern, mask, size, |lane| 2 * lane + second) {
            neon::UZP1
        } else if moves_lanes(pattern, mask, size, |lane| lane % 2 * lanes + lane / 2 * 2 + second) {
            neon::TRN1
        } else if moves_lanes(pattern, mask, size, |lane| lane % 2 * lanes + lane / 2 + second * lanes / 2) {
            neon::ZIP1
        } else {
            return None;
        };
        Some(word.size(size).or(u32::from(second) * neon::SECOND))
    })
}
