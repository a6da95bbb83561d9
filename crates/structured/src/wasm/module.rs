//! A whole module from a module of IR.

use std::collections::HashMap;

use sheerleg_flow::IdMap;
use sheerleg_ir::{Convention, DataId, FuncId, Module, Signature};
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, EntityType, ExportKind, ExportSection, FunctionSection,
    GlobalSection, GlobalType, ImportSection, MemorySection, MemoryType, NameMap, NameSection, RefType, TableSection,
    TableType, TypeSection, ValType,
};

use super::arithmetic::val_type;
use super::operations::Surroundings;
use super::{BodyWriter, data, gates};
use crate::{Error, Target};

pub(super) const CONTEXT: u32 = 0;
pub(super) const STACK_POINTER: u32 = 1;
pub(super) const STACK_TOP: u32 = 2;
const OWN_EXPORTS: [(&str, ExportKind, u32); 3] = [
    ("memory", ExportKind::Memory, 0),
    ("__context", ExportKind::Global, CONTEXT),
    ("__stack_top", ExportKind::Global, STACK_TOP),
];
const PAGE_BYTES: u32 = 1 << 16;
/// The limit of the JavaScript interface on a function's parameters, and on its results.
const MAX_VALUES: usize = 1000;

/// How to lay out a module.
#[derive(Clone, Debug)]
pub struct Options {
    /// The pages of 64 KiB that the program may use, from address 0. The default is 16.
    pub memory_pages: u16,
    /// The pages of the shadow stack, which comes last if any function has a stack slot. The default is 16.
    pub stack_pages: u16,
    /// The first part of each import's name. The default is `env`.
    pub import_module: String,
}

impl Default for Options {
    fn default() -> Self {
        Options { memory_pages: 16, stack_pages: 16, import_module: "env".into() }
    }
}

/// What bodies need to know of the module, and what they add to it.
#[derive(Default)]
pub(super) struct Layout {
    /// What a call of each function goes to.
    pub indices: IdMap<FuncId, u32>,
    pub data: IdMap<DataId, u64>,
    /// Where the program's own pages end, if data objects or the shadow stack follow.
    pub program_end: Option<u32>,
    pub stack_start: Option<u32>,
    types: TypeSection,
    type_indices: HashMap<Signature, u32>,
    /// The functions whose addresses are taken. An address is one more than a place here, so that zero is null.
    elements: Vec<u32>,
    addresses: HashMap<FuncId, u32>,
    calls_indirectly: bool,
}

impl Layout {
    pub fn address(&mut self, function: FuncId) -> u32 {
        *self.addresses.entry(function).or_insert_with(|| {
            self.elements.push(self.indices[function]);
            self.elements.len() as u32
        })
    }

    pub fn indirect_type(&mut self, signature: Signature) -> u32 {
        self.calls_indirectly = true;
        self.type_index(signature)
    }

    fn type_index(&mut self, signature: Signature) -> u32 {
        *self.type_indices.entry(signature.with_convention(Convention::C)).or_insert_with_key(|signature| {
            let [params, results] =
                [&signature.params, &signature.results].map(|types| types.iter().copied().map(val_type));
            self.types.ty().function(params, results);
            self.types.len() - 1
        })
    }
}

/// Writes a module that exports each function under its name, and imports those without a body.
///
/// An address is an offset in the exported `memory`. The exported globals `__context` and `__stack_top` hold the
/// pinned context and the top of the shadow stack.
pub fn write(module: &Module, options: &Options) -> Result<Vec<u8>, Error> {
    let has_stack = module.iter().filter_map(|(_, declared)| declared.body()).any(|body| body.stack_bytes() > 0);
    let program_end = u32::from(options.memory_pages) * PAGE_BYTES;
    let (data, data_end) = data::place(module, program_end.into())?;
    let stack_pages = if has_stack { options.stack_pages } else { 0 };
    let pages = u16::try_from(data_end.div_ceil(PAGE_BYTES.into()) + u64::from(stack_pages));
    let pages = u32::from(pages.map_err(|_| Target::Wasm.lacks("a memory of 4 GiB or more, with its data and stack"))?);
    let mut layout = Layout {
        data,
        program_end: (pages > options.memory_pages.into()).then_some(program_end),
        stack_start: has_stack.then_some((pages - u32::from(stack_pages)) * PAGE_BYTES),
        ..Layout::default()
    };

    let mut order: Vec<_> = module.iter().collect();
    order.sort_by_key(|(_, declared)| declared.body().is_some());
    layout.indices.reset(module.len(), 0);
    // With a shadow stack, a gate for each function follows them all.
    let first_gate = if has_stack { module.len() as u32 } else { 0 };
    for (&(id, declared), index) in order.iter().zip(0..) {
        layout.indices[id] = if declared.body().is_some() { index } else { first_gate + index };
    }

    let (mut imports, mut functions, mut code) = (ImportSection::new(), FunctionSection::new(), CodeSection::new());
    let (mut exports, mut names, mut writer) = (ExportSection::new(), NameMap::new(), BodyWriter::default());
    for (&(_, declared), index) in order.iter().zip(0..) {
        let (name, signature) = (declared.name(), declared.signature());
        if signature.params.len().max(signature.results.len()) > MAX_VALUES {
            return Err(Target::Wasm.lacks(format!("more than {MAX_VALUES} parameters or results")).within(name));
        }
        let ty = layout.type_index(signature.clone());
        names.append(index, name);
        let Some(body) = declared.body() else {
            imports.import(&options.import_module, name, EntityType::Function(ty));
            continue;
        };
        if OWN_EXPORTS.iter().any(|export| export.0 == name) {
            return Err(Target::Wasm.lacks(format!("a function named `{name}` beside the module's own export")));
        }
        functions.function(ty);
        exports.export(name, ExportKind::Func, first_gate + index);
        code.raw(writer.write_in(body, Surroundings::Own(&mut layout)).map_err(|error| error.within(name))?);
    }
    for (&(_, declared), index) in order.iter().zip(0..first_gate) {
        let gate = if declared.body().is_some() { gates::to_export } else { gates::to_import };
        functions.function(layout.type_index(declared.signature().clone()));
        code.function(&gate(index, declared.signature().params.len() as u32));
    }
    OWN_EXPORTS.iter().for_each(|&(name, kind, index)| _ = exports.export(name, kind, index));

    let (mut output, data) = (wasm_encoder::Module::new(), data::section(module, &mut layout));
    output.section(&layout.types).section(&imports).section(&functions);
    if layout.calls_indirectly {
        output.section(&table(layout.elements.len() as u64 + 1));
    }
    output.section(&memory(pages.into())).section(&globals(pages * PAGE_BYTES)).section(&exports);
    if layout.calls_indirectly {
        let elements = Elements::Functions(layout.elements.into());
        output.section(ElementSection::new().active(None, &ConstExpr::i32_const(1), elements));
    }
    let mut name_section = NameSection::new();
    name_section.functions(&names);
    output.section(&code);
    data.inspect(|data| _ = output.section(data));
    output.section(&name_section);
    Ok(output.finish())
}

fn table(size: u64) -> TableSection {
    let (mut tables, element_type) = (TableSection::new(), RefType::FUNCREF);
    tables.table(TableType { element_type, minimum: size, maximum: Some(size), table64: false, shared: false });
    tables
}

fn memory(pages: u64) -> MemorySection {
    let mut memories = MemorySection::new();
    memories.memory(MemoryType {
        minimum: pages,
        maximum: Some(pages),
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    memories
}

fn globals(stack_top: u32) -> GlobalSection {
    let (mut globals, mutable) =
        (GlobalSection::new(), |val_type| GlobalType { val_type, mutable: true, shared: false });
    globals.global(mutable(ValType::I64), &ConstExpr::i64_const(0));
    for _ in [STACK_POINTER, STACK_TOP] {
        globals.global(mutable(ValType::I32), &ConstExpr::i32_const(stack_top as i32));
    }
    globals
}
