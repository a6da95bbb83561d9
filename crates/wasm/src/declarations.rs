//! All that a module says outside its function bodies.

use std::collections::HashMap;
use std::ops::Range;

use sheerleg::Signature;

use crate::constant::Constant;
use crate::{ExternType, FuncType, GlobalType, Limits, TableType, ValType};

/// In each index space, the imports come first.
#[derive(Default)]
pub(crate) struct Declarations {
    /// The distinct types. Everywhere but in a function's bytes, a type is an index into these.
    pub types: Vec<FuncType>,
    /// The same types in the IR's terms.
    pub signatures: Vec<Signature>,
    /// The most parameters and results that one type has together.
    pub widest_type: usize,
    /// The distinct type for each index of the type section.
    pub type_indices: Vec<u32>,
    pub imports: Vec<Import>,
    pub exports: Vec<(Box<str>, Item)>,
    /// Each function's type.
    pub functions: Vec<u32>,
    pub imported_functions: usize,
    pub tables: Vec<TableType>,
    pub memory: Option<Limits>,
    /// Each global's type and, unless it is imported, its first value.
    pub globals: Vec<(GlobalType, Option<Constant>)>,
    pub start: Option<u32>,
    pub elements: Vec<Segment<Vec<Constant>>>,
    /// Ranges of `data_bytes`.
    pub data: Vec<Segment<Range<usize>>>,
    pub data_bytes: Vec<u8>,
    /// The name section, which is read only when a name is wanted.
    pub name_section: Box<[u8]>,
}

pub(crate) struct Import {
    pub module: Box<str>,
    pub name: Box<str>,
    pub item: Item,
}

/// An index, with its index space.
#[derive(Clone, Copy)]
pub(crate) enum Item {
    Func(u32),
    Table(u32),
    Memory,
    Global(u32),
}

pub(crate) struct Segment<T> {
    pub mode: Mode,
    pub contents: T,
}

pub(crate) enum Mode {
    /// Copied into a table or the memory at instantiation.
    Active {
        target: u32,
        offset: Constant,
    },
    Passive,
    /// Only makes functions eligible for `ref.func`.
    Declared,
}

impl Declarations {
    #[inline]
    pub fn signature_of(&self, function: u32) -> &Signature {
        &self.signatures[self.functions[function as usize] as usize]
    }

    #[inline]
    pub fn distinct_type(&self, type_index: u32) -> u32 {
        self.type_indices[type_index as usize]
    }

    pub fn type_of(&self, item: Item) -> ExternType {
        match item {
            Item::Func(index) => ExternType::Func(self.types[self.functions[index as usize] as usize].clone()),
            Item::Table(index) => ExternType::Table(self.tables[index as usize]),
            Item::Memory => ExternType::Memory(self.memory.expect("validation found the memory")),
            Item::Global(index) => ExternType::Global(self.globals[index as usize].0),
        }
    }

    pub fn imported_tables(&self) -> usize {
        self.imports.iter().filter(|import| matches!(import.item, Item::Table(_))).count()
    }

    pub fn exported_functions(&self) -> impl Iterator<Item = (u32, &str)> {
        self.exports.iter().filter_map(|(name, item)| match *item {
            Item::Func(index) => Some((index, &**name)),
            _ => None,
        })
    }

    /// Every function to which the module can make a reference, with repeats.
    pub fn referenced_functions(&self) -> impl Iterator<Item = u32> {
        let elements = self.elements.iter().flat_map(|segment| &segment.contents);
        let constants = elements.chain(self.globals.iter().filter_map(|(_, initial)| initial.as_ref()));
        constants.filter_map(Constant::function).chain(self.exported_functions().map(|(index, _)| index))
    }

    /// Whether a `funcref` might pass between an instance and the rest of its store.
    pub fn exchanges_functions(&self) -> bool {
        let mut shared =
            self.imports.iter().map(|import| import.item).chain(self.exports.iter().map(|export| export.1));
        self.types.iter().any(|ty| ty.params.contains(&ValType::FuncRef) || ty.results.contains(&ValType::FuncRef))
            || shared.any(|item| match item {
                Item::Table(index) => self.tables[index as usize].element == ValType::FuncRef,
                Item::Global(index) => self.globals[index as usize].0.content == ValType::FuncRef,
                Item::Func(_) | Item::Memory => false,
            })
    }

    /// Names from the name section or, failing that, from exports and imports.
    pub fn function_names(&self) -> HashMap<u32, Box<str>> {
        let mut names = HashMap::new();
        for import in &self.imports {
            if let Item::Func(index) = import.item {
                names.insert(index, format!("{}.{}", import.module, import.name).into());
            }
        }
        for (index, name) in self.exported_functions() {
            names.entry(index).or_insert_with(|| name.into());
        }
        // The specification lets no fault in a custom section spoil the module.
        let sections = wasmparser::NameSectionReader::new(wasmparser::BinaryReader::new(&self.name_section, 0));
        for section in sections.map_while(Result::ok) {
            if let wasmparser::Name::Function(map) = section {
                names.extend(map.into_iter().map_while(Result::ok).map(|naming| (naming.index, naming.name.into())));
            }
        }
        names
    }
}
