//! Instances and their exports.

use super::context::Context;

use super::store::{Handle, Objects};
use crate::constant::Constant;
use crate::declarations::Item;
use crate::{Error, ExternType, Func, Global, Memory, Module, Result, StoreView, Table};

/// A handle to an instance of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance(pub(crate) Handle);

/// Something to import or export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extern {
    /// A function.
    Func(Func),
    /// A table.
    Table(Table),
    /// A memory.
    Memory(Memory),
    /// A global.
    Global(Global),
}

/// Tables, memory and globals are indices into the store's.
pub(super) struct InstanceData {
    pub module: Module,
    pub context: Context,
    pub first_key: u32,
    pub tables: Vec<u32>,
    pub memory: Option<u32>,
    pub globals: Vec<u32>,
    pub dropped_elements: Vec<bool>,
    pub dropped_data: Vec<bool>,
}

impl Instance {
    /// The export with this name.
    pub fn export<T>(self, store: &StoreView<T>, name: &str) -> Result<Extern> {
        let instance = &store.objects.instances[store.objects.index(self.0)?];
        match instance.module.source.export(name) {
            Some(item) => Ok(instance.resolve(item, &store.objects)),
            None => Err(Error::Usage(format!("the module exports nothing named `{}`", name.escape_debug()))),
        }
    }

    /// Every export with its name, in the module's order.
    pub fn exports<T>(self, store: &StoreView<T>) -> Result<impl ExactSizeIterator<Item = (&str, Extern)>> {
        let instance = &store.objects.instances[store.objects.index(self.0)?];
        let exports = instance.module.source.declarations.exports.iter();
        Ok(exports.map(|(name, item)| (&**name, instance.resolve(*item, &store.objects))))
    }
}

macro_rules! kinds {
    ($($kind:ident $method:ident $noun:literal,)*) => {$(
        impl From<$kind> for Extern {
            fn from(handle: $kind) -> Extern {
                Extern::$kind(handle)
            }
        }

        impl Extern {
            #[doc = concat!("The ", $noun, ", if it is one.")]
            pub fn $method(self) -> Option<$kind> {
                if let Extern::$kind(handle) = self { Some(handle) } else { None }
            }
        }

        impl Instance {
            #[doc = concat!("The ", $noun, " that is exported with this name.")]
            pub fn $method<T>(self, store: &StoreView<T>, name: &str) -> Result<$kind> {
                let mistake = || Error::Usage(format!("the export `{}` is not a {}", name.escape_debug(), $noun));
                self.export(store, name)?.$method().ok_or_else(mistake)
            }
        }
    )*};
}

kinds! {
    Func func "function",
    Table table "table",
    Memory memory "memory",
    Global global "global",
}

impl Extern {
    /// Its type, in which the minimum of a table or memory is its present size.
    pub fn ty<T>(self, store: &StoreView<T>) -> Result<ExternType> {
        Ok(match self {
            Extern::Func(func) => ExternType::Func(func.ty(store)?.clone()),
            Extern::Table(table) => ExternType::Table(table.ty(store)?),
            Extern::Memory(memory) => ExternType::Memory(memory.limits(store)?),
            Extern::Global(global) => ExternType::Global(global.ty(store)?),
        })
    }
}

impl InstanceData {
    fn resolve(&self, item: Item, objects: &Objects) -> Extern {
        match item {
            Item::Func(index) => Func(objects.handle(self.reference(index) as u32)).into(),
            Item::Table(index) => Table(objects.handle(self.tables[index as usize])).into(),
            Item::Memory => Memory(objects.handle(self.memory_index() as u32)).into(),
            Item::Global(index) => Global(objects.handle(self.globals[index as usize])).into(),
        }
    }

    pub fn memory_index(&self) -> usize {
        self.memory.expect("validation found the memory") as usize
    }

    pub fn table_index(&self, table: u32) -> usize {
        self.tables[table as usize] as usize
    }

    pub fn reference(&self, function: u32) -> u64 {
        let source = &self.module.source;
        match (function as usize) < source.declarations.imported_functions {
            true => self.context.get(source.layout.import(function)),
            false => self.context.get(source.layout.reference_shift()).wrapping_add(function.into()),
        }
    }

    /// A constant reads only immutable globals, whose values the context holds.
    pub fn evaluate(&self, constant: &Constant) -> u128 {
        let (layout, globals) = (&self.module.source.layout, &self.module.source.declarations.globals);
        let global = |index| self.context.get_value(layout.global(index), globals[index as usize].0.content);
        constant.evaluate(|index| self.reference(index), global)
    }
}
