//! Typed indices, and flat maps keyed by them.

use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
use core::ops::{Index, IndexMut};

/// The absent index in this crate's own arrays.
pub(crate) const NONE: u32 = u32::MAX;

/// A dense index below `u32::MAX`.
pub trait Id: Copy + Eq {
    /// The id with this index.
    fn new(index: usize) -> Self;
    /// The index of this id.
    fn index(self) -> usize;
}

impl Id for u32 {
    #[inline]
    fn new(index: usize) -> Self {
        index as u32
    }

    #[inline]
    fn index(self) -> usize {
        self as usize
    }
}

impl Id for usize {
    #[inline]
    fn new(index: usize) -> Self {
        index
    }

    #[inline]
    fn index(self) -> usize {
        self
    }
}

/// Defines `u32` newtypes that implement [`Id`]. Their default is `NONE`.
///
/// ```
/// sheerleg_flow::define_id! {
///     /// A basic block.
///     pub struct Block;
/// }
/// let mut names = sheerleg_flow::IdMap::<Block, &str>::default();
/// let entry = names.push("entry");
/// assert_eq!((entry, names[entry]), (Block::new(0), "entry"));
/// ```
#[macro_export]
macro_rules! define_id {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident;)+) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        $visibility struct $name(u32);

        impl $name {
            /// The id of nothing.
            pub const NONE: Self = Self(u32::MAX);

            /// The id with this index.
            #[inline]
            pub const fn new(index: usize) -> Self {
                debug_assert!(index <= u32::MAX as usize);
                Self(index as u32)
            }

            /// The index of this id.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(self) -> usize {
                Self::index(self)
            }
        }

        impl ::core::default::Default for $name {
            #[inline]
            fn default() -> Self {
                Self::NONE
            }
        }

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                match self.0 {
                    u32::MAX => ::core::write!(f, "{}::NONE", ::core::stringify!($name)),
                    index => ::core::write!(f, "{}({})", ::core::stringify!($name), index),
                }
            }
        }
    )+};
}

/// A vector indexed by `K`.
pub struct IdMap<K, V> {
    values: Vec<V>,
    key: PhantomData<fn(K) -> K>,
}

crate::default_fields!(IdMap<K, V> { values, key });

impl<K: Id, V> IdMap<K, V> {
    /// Appends a value and returns its id.
    #[inline]
    pub fn push(&mut self, value: V) -> K {
        let id = self.next_id();
        self.values.push(value);
        id
    }

    /// The id that the next [`push`](Self::push) will return.
    #[inline]
    pub fn next_id(&self) -> K {
        K::new(self.values.len())
    }

    /// The value of `id`, if the map reaches that far.
    #[inline]
    pub fn get(&self, id: K) -> Option<&V> {
        self.values.get(id.index())
    }

    /// The value of `id`, if the map reaches that far.
    #[inline]
    pub fn get_mut(&mut self, id: K) -> Option<&mut V> {
        self.values.get_mut(id.index())
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no values.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Removes every value and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.values.clear();
    }

    /// Replaces the contents with `len` copies of `value`.
    #[inline]
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.values.clear();
        self.values.resize(len, value);
    }

    /// Replaces the contents with these values.
    #[inline]
    pub fn assign(&mut self, values: impl Iterator<Item = V>) {
        self.values.clear();
        self.values.extend(values);
    }

    /// Sets the length, filling new places with `value`.
    #[inline]
    pub fn resize(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.values.resize(len, value);
    }

    /// Makes room for `additional` more values.
    #[inline]
    pub fn reserve(&mut self, additional: usize) {
        self.values.reserve(additional);
    }

    /// Keeps the first `len` values.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.values.truncate(len);
    }

    /// Every id, in order. The map is not borrowed.
    #[inline]
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + Clone + use<K, V> {
        (0..self.values.len()).map(K::new)
    }

    /// Every id with its value, in order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + ExactSizeIterator + Clone {
        self.values.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }

    /// The values, in order.
    #[inline]
    pub fn values(&self) -> &[V] {
        &self.values
    }

    /// The values, in order.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.values
    }
}

impl<K: Id, V> Index<K> for IdMap<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: K) -> &V {
        &self.values[id.index()]
    }
}

impl<K: Id, V> IndexMut<K> for IdMap<K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.values[id.index()]
    }
}

impl<K, V: Clone> Clone for IdMap<K, V> {
    fn clone(&self) -> Self {
        Self { values: self.values.clone(), key: PhantomData }
    }

    fn clone_from(&mut self, source: &Self) {
        self.values.clone_from(&source.values);
    }
}

impl<K, V: PartialEq> PartialEq for IdMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl<K, V: Eq> Eq for IdMap<K, V> {}

impl<K, V: fmt::Debug> fmt::Debug for IdMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.values.iter().enumerate()).finish()
    }
}

impl<K, V> FromIterator<V> for IdMap<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Self { values: values.into_iter().collect(), key: PhantomData }
    }
}
