use sheerleg_flow::RedundantPhis;

use crate::graphs::{Set, for_seeds};

/// Rewrites all inputs after each removal, until there is nothing to remove.
fn by_substitution(inputs: &[Vec<usize>]) -> Vec<usize> {
    let mut resolved: Vec<usize> = (0..inputs.len()).collect();
    while let Some((phi, value)) = (0..inputs.len()).filter(|&phi| resolved[phi] == phi).find_map(|phi| {
        let others: Set = inputs[phi].iter().map(|&input| resolved[input]).filter(|&input| input != phi).collect();
        others.first().filter(|_| others.len() == 1).map(|&value| (phi, value))
    }) {
        resolved.iter_mut().filter(|target| **target == phi).for_each(|target| *target = value);
    }
    resolved
}

#[test]
fn forwarding_matches_substitution() {
    let mut table = RedundantPhis::default();
    for_seeds(1500, |rng| {
        // As in real code, each phi has an input that is defined before it.
        let (plain, count) = (rng.usize(1..3), rng.usize(3..50));
        let stray = rng.u8(4..60);
        let mut inputs = vec![Vec::new(); plain];
        for phi in plain..count {
            let near = |rng: &mut fastrand::Rng| phi - 1 - rng.usize(..phi.min(3));
            let mut own = vec![near(rng)];
            for _ in 0..rng.usize(..4) {
                own.push(match rng.u8(..stray) {
                    0 => rng.usize(..count),
                    1..4 => phi,
                    _ => near(rng),
                });
            }
            rng.shuffle(&mut own);
            inputs.push(own);
        }
        let mut phis: Vec<usize> = (plain..count).rev().collect();
        if rng.bool() {
            rng.shuffle(&mut phis);
        }
        table.compute(count, phis.into_iter(), |phi| inputs[phi].iter().copied());
        let expected = by_substitution(&inputs);
        assert_eq!((0..count).map(|value| table.resolve(value)).collect::<Vec<_>>(), expected);
        assert_eq!(table.any(), !expected.into_iter().eq(0..count));
    });
}

#[test]
fn phis_of_nothing_but_each_other_keep_one() {
    let mut table = RedundantPhis::<usize>::default();
    table.compute(2, 0..2, |phi| [1 - phi].into_iter());
    assert_eq!(table.resolve(0), table.resolve(1));
}
