//! How a load or store is described.

use crate::Type;

/// Accesses in two different classes never overlap, by the client's promise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AliasClass(pub u8);

impl AliasClass {
    /// The default, which may overlap with every class.
    pub const ANY: AliasClass = AliasClass(0);

    /// Whether accesses in the two classes are sure to be apart.
    #[inline]
    pub fn excludes(self, other: AliasClass) -> bool {
        self != other && self != Self::ANY && other != Self::ANY
    }
}

/// An integer access to fewer bytes than its type has. Stores ignore the sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Narrow {
    U8,
    S8,
    U16,
    S16,
    U32,
    S32,
}

impl Narrow {
    /// Every narrow width.
    pub const ALL: [Narrow; 6] = [Narrow::U8, Narrow::S8, Narrow::U16, Narrow::S16, Narrow::U32, Narrow::S32];

    /// The width in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        8 << (self as u32 / 2)
    }

    /// Whether a load extends the sign.
    #[inline]
    pub const fn is_signed(self) -> bool {
        self as u32 % 2 == 1
    }
}

/// Everything about a load or store but its address and type. A `u32` converts to an access at that offset.
/// No access needs alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// Added to the address, without wrapping at 32 bits.
    pub offset: u32,
    /// The width, if less than the type's.
    pub narrow: Option<Narrow>,
    /// What it may overlap.
    pub class: AliasClass,
    /// Whether a load's bytes are promised never to change once they have been read this way.
    pub is_immutable: bool,
}

impl Access {
    /// A full-width access at an offset.
    #[inline]
    pub const fn at(offset: u32) -> Self {
        Access { offset, narrow: None, class: AliasClass::ANY, is_immutable: false }
    }

    /// The same access, narrowed.
    #[inline]
    pub const fn narrow(self, narrow: Narrow) -> Self {
        Access { narrow: Some(narrow), ..self }
    }

    /// The same access, in a class.
    #[inline]
    pub const fn class(self, class: AliasClass) -> Self {
        Access { class, ..self }
    }

    /// The same load, with a promise that its bytes never change again. It is then reused across stores and calls.
    #[inline]
    pub const fn immutable(self) -> Self {
        Access { is_immutable: true, ..self }
    }

    /// How many bits it touches for a value of this type.
    #[inline]
    pub fn bits(self, ty: Type) -> u32 {
        self.narrow.map_or(ty.bits(), Narrow::bits)
    }

    #[inline]
    pub(crate) fn pack(self) -> u16 {
        u16::from(self.class.0) << 8
            | u16::from(self.is_immutable) << 7
            | self.narrow.map_or(0x7f, |narrow| narrow as u16)
    }

    #[inline]
    pub(crate) fn unpack(packed: u16, offset: u32) -> Self {
        let narrow = Narrow::ALL.get(usize::from(packed & 0x7f)).copied();
        Access { offset, narrow, class: AliasClass((packed >> 8) as u8), is_immutable: packed & 0x80 != 0 }
    }
}

impl From<u32> for Access {
    #[inline]
    fn from(offset: u32) -> Self {
        Access::at(offset)
    }
}
