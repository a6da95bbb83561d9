//! Data objects: bytes that a module's functions share, at addresses that the linker chooses.

use std::collections::HashMap;

use sheerleg_flow::{IdMap, define_id};

use crate::{FuncId, Module, ModuleError, Node};

define_id! {
    /// A data object of a module.
    pub struct DataId;
}

/// What a data object starts out as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    /// Its bytes, but for those of the pointers.
    pub bytes: Vec<u8>,
    /// The offset of each eight-byte address in it, in order, with what that points to.
    pub pointers: Vec<(u32, Pointee)>,
    /// A power of two that its address is a multiple of.
    pub align: u32,
    /// Whether code may write to it.
    pub writable: bool,
}

/// What an address in a data object points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    /// A function's entry.
    Function(FuncId),
    /// A data object's first byte.
    Data(DataId),
}

impl Data {
    /// The most bytes that a module's data objects may have together.
    pub const MAX_BYTES: u32 = 1 << 30;
    /// The strictest alignment.
    pub const MAX_ALIGN: u32 = 4096;

    /// Read-only bytes, aligned to 16.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Data { bytes: bytes.into(), pointers: Vec::new(), align: 16, writable: false }
    }

    /// The same, but writable.
    pub fn writable(self) -> Self {
        Data { writable: true, ..self }
    }

    /// Adds an address at the end, with no padding before it.
    pub fn push_pointer(&mut self, pointee: Pointee) {
        self.pointers.push((u32::try_from(self.bytes.len()).unwrap_or(u32::MAX), pointee));
        self.bytes.extend([0; 8]);
    }

    /// Fills memory of this object's size, given where things are.
    pub fn initialize(&self, memory: &mut [u8], address_of: impl Fn(Pointee) -> u64) {
        memory.copy_from_slice(&self.bytes);
        for &(offset, pointee) in &self.pointers {
            memory[offset as usize..][..8].copy_from_slice(&address_of(pointee).to_le_bytes());
        }
    }
}

/// One data object of a [`Module`].
#[derive(Clone, Debug)]
pub struct DataDeclaration {
    name: String,
    contents: Option<Data>,
}

impl DataDeclaration {
    /// Its name, which no other data object of the module has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it starts out as, unless it is an import.
    pub fn contents(&self) -> Option<&Data> {
        self.contents.as_ref()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DataObjects {
    pub declared: IdMap<DataId, DataDeclaration>,
    by_name: HashMap<String, DataId>,
    bytes: usize,
}

/// Data objects.
impl Module {
    /// Adds a data object, which is an import until it is [defined](Module::define_data). Ids count up from zero.
    /// If the name is taken, the new object's gets a dot and its id at the end.
    pub fn declare_data(&mut self, name: impl Into<String>) -> DataId {
        let (id, mut name) = (self.data.declared.next_id(), name.into());
        while self.data.by_name.contains_key(&name) {
            name = format!("{name}.{}", id.index());
        }
        self.data.by_name.insert(name.clone(), id);
        self.data.declared.push(DataDeclaration { name, contents: None })
    }

    /// Gives a declared data object its contents, once. What they point to must be declared already.
    pub fn define_data(&mut self, id: DataId, contents: Data) -> Result<(), ModuleError> {
        let declared = self.data(id).ok_or_else(|| ModuleError(format!("data {} is not declared", id.index())))?;
        self.check_contents(declared, &contents)
            .map_err(|fault| ModuleError(format!("`{}` {fault}", declared.name)))?;
        for &(_, pointee) in &contents.pointers {
            if let Pointee::Function(function) = pointee {
                self.note_address(function);
            }
        }
        self.data.bytes += contents.bytes.len();
        self.data.declared[id].contents = Some(contents);
        Ok(())
    }

    /// The data object with this name.
    pub fn find_data(&self, name: &str) -> Option<DataId> {
        self.data.by_name.get(name).copied()
    }

    /// The data object with this id, if there is one.
    pub fn data(&self, id: DataId) -> Option<&DataDeclaration> {
        self.data.declared.get(id)
    }

    /// Every data object, in the order of its id.
    pub fn data_objects(&self) -> impl ExactSizeIterator<Item = (DataId, &DataDeclaration)> + Clone {
        self.data.declared.iter()
    }

    fn check_contents(&self, declared: &DataDeclaration, contents: &Data) -> Result<(), String> {
        if declared.contents.is_some() {
            return Err("is already defined".into());
        } else if self.data.bytes + contents.bytes.len() > Data::MAX_BYTES as usize {
            return Err(format!("makes the module's data exceed {} bytes", Data::MAX_BYTES));
        } else if !contents.align.is_power_of_two() || contents.align > Data::MAX_ALIGN {
            return Err(format!(
                "is aligned to {}, which is no power of two up to {}",
                contents.align,
                Data::MAX_ALIGN
            ));
        }
        let mut free = 0;
        for &(offset, pointee) in &contents.pointers {
            if (offset as usize) < free || offset as usize + 8 > contents.bytes.len() {
                return Err(format!("has a pointer at offset {offset} that is out of order, overlaps or does not fit"));
            }
            free = offset as usize + 8;
            let is_declared = match pointee {
                Pointee::Function(id) => self.get(id).is_some(),
                Pointee::Data(id) => self.data(id).is_some(),
            };
            if !is_declared {
                return Err(format!("points at offset {offset} to something that is not declared"));
            }
        }
        Ok(())
    }
}

impl Node {
    /// The object of a `data_address`.
    #[inline]
    pub fn data(&self) -> DataId {
        DataId::new(self.number() as usize)
    }
}
