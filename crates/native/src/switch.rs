//! Which comparisons stand in for a switch with few cases.

use sheerleg_ir::Op;

/// A switch that needs more comparisons than this uses a table.
pub(crate) const MAX_COMPARISONS: usize = 4;

/// In order, each test of the index against a number, which is `eq` or `lt_u`, and the case to take if it holds. An
/// index that passes none takes the default, which is the last of `cases`.
pub(crate) fn comparisons(cases: &[u32]) -> impl Iterator<Item = (Op, u32, u32)> {
    let (default, mut end) = (cases[cases.len() - 1], 0);
    // Where the latest indices end that take the default and that no test has sent there.
    let mut passed_over = None;
    let tests = cases.chunk_by(u32::eq).flat_map(move |run| {
        end += run.len() as u32;
        match *run {
            [case, ..] if case == default => {
                passed_over = Some(end);
                [None, None]
            }
            [case] => [None, Some((Op::Eq, end - 1, case))],
            _ => [passed_over.take().map(|bound| (Op::LtU, bound, default)), Some((Op::LtU, end, run[0]))],
        }
    });
    tests.flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparisons_choose_as_every_short_table_does() {
        for (length, code) in (1..8).flat_map(|length| (0..3u32.pow(length)).map(move |code| (length, code))) {
            let cases: Vec<_> = (0..length).map(|place| code / 3u32.pow(place) % 3).collect();
            let default = cases[cases.len() - 1];
            for index in 0..length + 2 {
                let passed = comparisons(&cases).find(|&(op, n, _)| if op == Op::Eq { index == n } else { index < n });
                let wanted = cases.get(index as usize).copied().unwrap_or(default);
                assert_eq!(passed.map_or(default, |(.., case)| case), wanted, "{index} in {cases:?}");
            }
        }
    }
}
