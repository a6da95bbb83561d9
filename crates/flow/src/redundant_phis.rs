//! Removes each phi whose inputs are one value and itself, and those that become so in turn.
//!
//! A phi survives while it has two *witnesses*: inputs that differ from it and from each other. A few sweeps settle
//! nearly every function. For the rest, each phi watches itself and its witnesses, as a SAT solver watches literals.
//! When two values become one, only the shorter list of watchers is checked, which keeps the total near-linear.

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::mem;

use crate::id::NONE;
use crate::{Id, IdMap};

const SWEEPS: usize = 4;

/// A table that forwards each redundant phi to the value that it stands for.
///
/// ```
/// // 1 = phi(0, 2) and 2 = phi(1, 2) are both just 0.
/// let inputs: [&[u32]; 3] = [&[], &[0, 2], &[1, 2]];
/// let mut phis = sheerleg_flow::RedundantPhis::default();
/// phis.compute(3, 1..3, |phi| inputs[phi as usize].iter().copied());
/// assert_eq!((phis.resolve(1), phis.resolve(2)), (0, 0));
/// ```
#[derive(Clone, Debug)]
pub struct RedundantPhis<V> {
    forwarding: Forwarding,
    survivors: Vec<Survivor>,
    watchers: Watchers,
    value: PhantomData<fn(V) -> V>,
}

crate::default_fields!(RedundantPhis<V> { forwarding, survivors, watchers, value });

#[derive(Clone, Copy, Debug)]
struct Survivor {
    phi: u32,
    witnesses: [u32; 2],
}

impl<V: Id> RedundantPhis<V> {
    /// Replaces the table. Every value's index is below `value_count`. It is quickest with definitions first.
    pub fn compute<I: Iterator<Item = V>>(
        &mut self,
        value_count: usize,
        phis: impl Iterator<Item = V> + Clone,
        inputs: impl Fn(V) -> I,
    ) {
        let inputs = |phi: u32| inputs(V::new(phi as usize)).map(|input| input.index() as u32);
        let Self { forwarding, survivors, .. } = self;
        forwarding.reset(value_count);
        survivors.clear();
        for phi in phis {
            let phi = phi.index() as u32;
            survivors.extend(forwarding.examine(phi, inputs(phi)).map(|witnesses| Survivor { phi, witnesses }));
        }

        let (mut sweeps, mut seen) = (1, 0);
        while mem::replace(&mut seen, forwarding.removed.len()) != seen {
            if sweeps == SWEEPS {
                self.watchers.settle(forwarding, survivors, value_count, inputs);
                break;
            }
            sweeps += 1;
            survivors.retain_mut(|Survivor { phi, witnesses }| {
                let [a, b] = witnesses.map(|witness| forwarding.find(witness));
                (a != b && a != *phi && b != *phi)
                    || forwarding.examine(*phi, inputs(*phi)).map(|found| *witnesses = found).is_some()
            });
        }
        forwarding.flatten();
    }

    /// What replaces `value`: itself, unless it is a redundant phi.
    #[inline]
    pub fn resolve(&self, value: V) -> V {
        self.forwarding.targets.values().get(value.index()).map_or(value, |&target| V::new(target as usize))
    }

    /// Whether any phi is redundant.
    #[inline]
    pub fn any(&self) -> bool {
        !self.forwarding.removed.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
struct Forwarding {
    /// The identity, except at `removed`.
    targets: IdMap<u32, u32>,
    removed: Vec<u32>,
}

impl Forwarding {
    fn reset(&mut self, value_count: usize) {
        for phi in self.removed.drain(..) {
            self.targets[phi] = phi;
        }
        for value in self.targets.len()..value_count {
            self.targets.push(value as u32);
        }
    }

    #[inline]
    fn find(&mut self, mut value: u32) -> u32 {
        loop {
            let target = self.targets[value];
            if target == value {
                return value;
            }
            let further = self.targets[target];
            self.targets[value] = further;
            value = further;
        }
    }

    /// Finds two witnesses among `inputs`, or else removes the phi. A phi of nothing but itself stays.
    #[inline]
    fn examine(&mut self, phi: u32, inputs: impl Iterator<Item = u32>) -> Option<[u32; 2]> {
        let mut first = phi;
        for input in inputs {
            let input = self.find(input);
            if input != phi && input != first {
                if first != phi {
                    return Some([first, input]);
                }
                first = input;
            }
        }
        if first != phi {
            self.targets[phi] = first;
            self.removed.push(phi);
        }
        None
    }

    fn flatten(&mut self) {
        for index in (0..self.removed.len()).rev() {
            // A phi's target was removed later than it, if at all.
            let phi = self.removed[index];
            self.targets[phi] = self.targets[self.targets[phi]];
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Watchers {
    /// For each value, its first watch and the number of them.
    lists: IdMap<u32, (u32, u32)>,
    /// A survivor, and the next watch in the list.
    watches: IdMap<u32, (u32, u32)>,
    inputs: Vec<u32>,
    /// For each survivor, the part of `inputs` that it has not looked at. `None` once it is settled.
    unread: Vec<Option<core::ops::Range<u32>>>,
    pending: Vec<u32>,
}

impl Watchers {
    #[cold]
    fn settle<I: Iterator<Item = u32>>(
        &mut self,
        forwarding: &mut Forwarding,
        survivors: &mut [Survivor],
        value_count: usize,
        inputs: impl Fn(u32) -> I,
    ) {
        self.lists.reset(value_count, (NONE, 0));
        self.watches.clear();
        self.inputs.clear();
        self.unread.clear();
        for (index, survivor) in (0..).zip(survivors.iter_mut()) {
            let start = self.inputs.len() as u32;
            self.inputs.extend(inputs(survivor.phi));
            self.unread.push(Some(start..self.inputs.len() as u32));
            survivor.witnesses = [survivor.phi; 2];
            self.watch(survivor.phi, index);
            self.pending.push(index);
        }

        while let Some(index) = self.pending.pop() {
            let Some(unread) = &mut self.unread[index as usize] else { continue };
            let Survivor { phi, witnesses } = &mut survivors[index as usize];
            let old = witnesses.map(|witness| forwarding.find(witness));
            match forwarding.examine(*phi, old.into_iter().chain(unread.map(|input| self.inputs[input as usize]))) {
                Some(new) => {
                    *witnesses = new;
                    new.into_iter().filter(|new| !old.contains(new)).for_each(|new| self.watch(new, index));
                }
                None => {
                    self.unread[index as usize] = None;
                    self.join(*phi, forwarding.find(*phi));
                }
            }
        }
    }

    fn watch(&mut self, value: u32, survivor: u32) {
        let (first, count) = self.lists[value];
        self.lists[value] = (self.watches.push((survivor, first)), count + 1);
    }

    /// Moves the watchers of `phi` to `target`. Whoever cares watches both, so it is enough to wake either list.
    fn join(&mut self, phi: u32, target: u32) {
        if phi == target {
            return;
        }
        let (mut short, mut long) = (self.lists[phi], self.lists[target]);
        if short.1 > long.1 {
            mem::swap(&mut short, &mut long);
        }
        let mut watch = short.0;
        while let Some((survivor, next)) = self.watches.get_mut(watch) {
            self.pending.push(*survivor);
            (long.0, watch) = (watch, mem::replace(next, long.0));
        }
        self.lists[target] = (long.0, long.1 + short.1);
    }
}
