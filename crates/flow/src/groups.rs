//! A stable counting sort: many short lists in two flat arrays.

use alloc::vec::Vec;

#[derive(Clone, Debug)]
pub(crate) struct Groups<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

crate::default_fields!(Groups<T> { starts, items });

impl<T: Copy> Groups<T> {
    /// Sorts `(group, item)` pairs into `count` groups, keeping their order within each.
    pub fn fill(&mut self, count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) {
        self.starts.clear();
        self.starts.resize(count + 2, 0);
        self.items.clear();
        pairs.clone().for_each(|(group, item)| {
            self.starts[group + 2] += 1;
            self.items.push(item);
        });
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        // Each group's cursor ends where the next group starts.
        pairs.for_each(|(group, item)| {
            let cursor = &mut self.starts[group + 1];
            self.items[*cursor as usize] = item;
            *cursor += 1;
        });
        self.starts.pop();
    }

    /// The number of groups.
    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    /// The items of a group; none if there is no such group.
    #[inline]
    pub fn get(&self, group: usize) -> &[T] {
        match self.starts.get(group..) {
            Some(&[start, end, ..]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
