use std::collections::BTreeMap;

use sheerleg_flow::{DuplicateDestination, ParallelMoves, Transfer, sequence_copies};

use crate::graphs::for_seeds;
use crate::workloads::Place::{self, Constant, Register, Slot};

const SCRATCH: Place = Register(u32::MAX);

/// Each place holds eight bytes, and each byte says where it began. A copy spoils those beyond its width.
struct Machine {
    bytes: BTreeMap<Place, [Option<Place>; 8]>,
    can_swap: bool,
    temporary: Place,
    operations: usize,
    loading_constants: bool,
}

impl Machine {
    fn read(&self, place: Place) -> [Option<Place>; 8] {
        self.bytes.get(&place).copied().unwrap_or([Some(place); 8])
    }
}

impl sheerleg_flow::MoveTarget for Machine {
    type Location = Place;
    type Width = usize;

    fn can_swap(&self, _: Place, _: Place) -> bool {
        self.can_swap
    }

    fn temporary(&mut self, _: usize) -> Place {
        self.temporary
    }

    fn scratch(&mut self, _: usize) -> Place {
        SCRATCH
    }

    fn copy(&mut self, to: Place, from: Place, width: usize) {
        assert!(!matches!((to, from), (Slot(_), Slot(_))));
        assert!(matches!(from, Constant(_)) || !self.loading_constants);
        self.loading_constants = matches!(from, Constant(_));
        let mut bytes = self.read(from);
        bytes[width..].fill(None);
        self.bytes.insert(to, bytes);
        self.operations += 1;
    }

    fn swap(&mut self, a: Place, b: Place) {
        assert!(self.can_swap && matches!((a, b), (Register(_), Register(_))));
        self.bytes.extend([(a, self.read(b)), (b, self.read(a))]);
        self.operations += 1;
    }
}

/// One operation per copy and two between slots; one fewer per cycle of exchanges, one more per other cycle.
fn allowance(copies: &[(Place, Place, usize)], can_swap: bool) -> usize {
    let sources: BTreeMap<Place, Place> =
        copies.iter().filter(|(to, from, _)| to != from).map(|c| (c.0, c.1)).collect();
    let mut total = sources.iter().map(|pair| 1 + usize::from(matches!(pair, (Slot(_), Slot(_))))).sum::<usize>();
    for start in sources.keys() {
        let onward: Vec<_> =
            std::iter::successors(sources.get(start), |at| sources.get(at)).take(sources.len()).collect();
        if onward.iter().min() == Some(&start) {
            let exchanges = can_swap && onward.iter().all(|place| matches!(place, Register(_)));
            total = if exchanges { total - 1 } else { total + 1 };
        }
    }
    total
}

fn check(moves: &mut ParallelMoves<Place, usize>, copies: &[(Place, Place, usize)], can_swap: bool, temporary: Place) {
    let mut machine = Machine { bytes: BTreeMap::new(), can_swap, temporary, operations: 0, loading_constants: false };
    copies.iter().for_each(|&(to, from, width)| moves.push(to, from, width));
    assert_eq!((moves.resolve(&mut machine), moves.is_empty()), (Ok(()), true));
    for &(to, from, width) in copies {
        assert_eq!(machine.read(to)[..width], [Some(from); 8][..width], "{copies:?}");
    }
    let may_change =
        |place| place == SCRATCH || place == temporary || copies.iter().any(|c| c.0 == place && c.1 != place);
    assert!(machine.bytes.keys().copied().all(may_change), "{copies:?}");
    assert!(matches!(temporary, Slot(_)) || machine.operations <= allowance(copies, can_swap), "{copies:?}");
}

#[test]
fn every_small_set_of_copies_is_right_and_short() {
    let places = [Register(0), Register(1), Register(2), Slot(0), Slot(1), Constant(0)];
    let mut moves = ParallelMoves::default();
    // Each digit picks a destination's source, or none.
    for code in 0..7usize.pow(5) {
        let source = |to: usize| places.get(code / 7usize.pow(to as u32) % 7);
        let copies: Vec<_> = (0..5).filter_map(|to| Some((places[to], *source(to)?, 4 << (to % 2)))).collect();
        check(&mut moves, &copies, true, Register(9));
        check(&mut moves, &copies, false, Register(9));
    }
}

#[test]
fn large_sets_of_copies_are_right_and_short() {
    let mut moves = ParallelMoves::default();
    for_seeds(500, |rng| {
        let places: Vec<Place> = (0..rng.u32(1..16)).map(Register).chain((0..rng.u32(..24)).map(Slot)).collect();
        let mut sources = places.clone();
        rng.shuffle(&mut sources);
        for _ in 0..rng.usize(..4) {
            sources[rng.usize(..places.len())] =
                if rng.bool() { Constant(1) } else { places[rng.usize(..places.len())] };
        }
        let mut copies: Vec<_> =
            places.into_iter().zip(sources).map(|(to, from)| (to, from, 1 << rng.u8(..4))).collect();
        rng.shuffle(&mut copies);
        check(&mut moves, &copies, rng.bool(), if rng.bool() { Register(99) } else { Slot(99) });
    });
}

#[test]
fn a_second_copy_to_one_place_is_an_error_and_emits_nothing() {
    for count in [1, 40] {
        let mut moves = ParallelMoves::default();
        (0..count).for_each(|index| moves.push(Slot(index), Slot(0), 8));
        moves.push(Slot(0), Register(0), 8);
        let mut machine = Machine {
            bytes: BTreeMap::new(),
            can_swap: true,
            temporary: Slot(99),
            operations: 0,
            loading_constants: false,
        };
        assert_eq!(moves.resolve(&mut machine), Err(DuplicateDestination(Slot(0))));
        assert_eq!((machine.operations, moves.is_empty()), (0, true));
    }
}

#[test]
fn plain_lists_of_copies_are_sequenced() {
    for_seeds(200, |rng| {
        let count = rng.usize(..30);
        let copies: Vec<(usize, usize)> = (0..count).map(|to| (to, rng.usize(..count))).collect();
        let mut registers: Vec<usize> = (0..count).collect();
        for transfer in sequence_copies(&copies).unwrap() {
            match transfer {
                Transfer::Copy { to, from } => registers[to] = registers[from],
                Transfer::Swap(a, b) => registers.swap(a, b),
            }
        }
        assert!(copies.iter().all(|&(to, from)| registers[to] == from));
    });
    assert_eq!(sequence_copies::<u32>(&[(1, 2), (1, 3)]), Err(DuplicateDestination(1)));
}
