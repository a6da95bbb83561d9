//! Validates a module's sections and gathers its [`Declarations`]. Bodies are only located.

use std::collections::HashMap;

use wasmparser::{
    DataKind, ElementItems, ElementKind, ExternalKind, FuncToValidate, FunctionBody, Parser, Payload, TypeRef,
    ValidPayload, Validator, ValidatorResources, WasmFeatures,
};

use crate::constant::{Constant, Step};
use crate::declarations::{Declarations, Import, Item, Mode, Segment};
use crate::{Error, FuncType, GlobalType, Limits, Result, TableType, ValType, push};

const FEATURES: WasmFeatures = WasmFeatures::WASM2.union(WasmFeatures::TAIL_CALL).union(WasmFeatures::EXTENDED_CONST);

/// The start of each of wasmparser's messages that refuses for a limit without giving it.
const UNSTATED_LIMITS: [(&str, u32); 5] = [
    ("too many locals", 50_000),
    ("function params size", 1000),
    ("function returns size", 1000),
    ("string size", 100_000),
    ("number of elements", 10_000_000),
];

/// The bodies of a module's own functions, not yet validated.
#[derive(Default)]
pub(crate) struct Bodies<'a> {
    bodies: Vec<(u32, FunctionBody<'a>)>,
    resources: Option<ValidatorResources>,
    first_index: u32,
}

impl<'a> Bodies<'a> {
    pub fn get(&self, function: u32) -> (FuncToValidate<&ValidatorResources>, &FunctionBody<'a>) {
        let (ty, body) = &self.bodies[(function - self.first_index) as usize];
        let resources = self.resources.as_ref().expect("they came with the first body");
        (FuncToValidate { resources, index: function, ty: *ty, features: FEATURES }, body)
    }

    pub fn size(&self, function: u32) -> usize {
        self.get(function).1.as_bytes().len()
    }
}

pub(crate) fn decode(bytes: &[u8]) -> Result<(Declarations, Bodies<'_>)> {
    if Parser::is_component(bytes) {
        return Err(Error::Unsupported { feature: "the component model".into(), offset: 0 });
    } else if !bytes.starts_with(b"\0asm") {
        return Err(Error::Invalid { message: "it does not start with the bytes `\\0asm`".into(), offset: 0 });
    }
    read_sections(bytes).map_err(refusal)
}

/// Tells a fault in the module from a feature that we lack.
#[cold]
pub(crate) fn refusal(error: wasmparser::Error) -> Error {
    let offset = error.offset() as usize;
    // This error does not carry its feature.
    let unmarked = error.message().starts_with("multiple memories").then_some(WasmFeatures::MULTI_MEMORY);
    match error.missing_wasm_feature().or(unmarked).and_then(|features| features.iter_names().next()) {
        Some((name, _)) => {
            let feature = match name {
                "GC" => name.into(),
                "RELAXED_SIMD" => "relaxed SIMD".into(),
                _ => name.to_lowercase().replace('_', " "),
            };
            Error::Unsupported { feature, offset }
        }
        None => {
            let limit = UNSTATED_LIMITS.iter().find(|(start, _)| error.message().starts_with(start));
            let note = limit.map_or(String::new(), |(_, most)| format!("; this engine allows {most}"));
            Error::Invalid { message: format!("{}{note}", error.message()), offset }
        }
    }
}

fn read_sections(bytes: &[u8]) -> wasmparser::Result<(Declarations, Bodies<'_>)> {
    let (mut module, mut bodies) = (Declarations::default(), Bodies::default());
    let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(FEATURES));
    parser.set_features(FEATURES);
    for payload in parser.parse_all(bytes) {
        let payload = payload?;
        match validator.payload(&payload)? {
            ValidPayload::Func(function, body) => {
                bodies.bodies.push((function.ty, body));
                bodies.resources.get_or_insert(function.resources);
            }
            _ => read_section(&mut module, payload)?,
        }
    }
    bodies.first_index = module.imported_functions as u32;
    Ok((module, bodies))
}

fn read_section(module: &mut Declarations, payload: Payload) -> wasmparser::Result<()> {
    match payload {
        Payload::TypeSection(section) => {
            let mut distinct = HashMap::new();
            for ty in section.into_iter_err_on_gc_types() {
                let index = *distinct.entry(func_type(&ty?)).or_insert_with_key(|ty| {
                    module.signatures.push(ty.lower());
                    module.widest_type = module.widest_type.max(ty.params.len() + ty.results.len());
                    push(&mut module.types, ty.clone())
                });
                module.type_indices.push(index);
            }
        }
        Payload::ImportSection(section) => {
            for import in section.into_imports() {
                let import = import?;
                let item = declare(module, import.ty, None);
                module.imports.push(Import { module: import.module.into(), name: import.name.into(), item });
            }
            module.imported_functions = module.functions.len();
        }
        Payload::FunctionSection(section) => {
            for ty in section {
                declare(module, TypeRef::Func(ty?), None);
            }
        }
        Payload::TableSection(section) => {
            for table in section {
                declare(module, TypeRef::Table(table?.ty), None);
            }
        }
        Payload::MemorySection(section) => {
            for ty in section {
                declare(module, TypeRef::Memory(ty?), None);
            }
        }
        Payload::GlobalSection(section) => {
            for global in section {
                let global = global?;
                declare(module, TypeRef::Global(global.ty), Some(Constant::read(&global.init_expr)?));
            }
        }
        Payload::ExportSection(section) => {
            for export in section {
                let export = export?;
                let item = match export.kind {
                    ExternalKind::Func => Item::Func(export.index),
                    ExternalKind::Table => Item::Table(export.index),
                    ExternalKind::Memory => Item::Memory,
                    ExternalKind::Global => Item::Global(export.index),
                    other => unreachable!("validation allows no export of a {other:?}"),
                };
                module.exports.push((export.name.into(), item));
            }
        }
        Payload::StartSection { func, .. } => module.start = Some(func),
        Payload::ElementSection(section) => {
            for segment in section {
                module.elements.push(element_segment(segment?)?);
            }
        }
        Payload::DataSection(section) => {
            module.data_bytes.reserve_exact((section.range().end - section.range().start) as usize);
            for segment in section {
                let segment = segment?;
                let mode = match segment.kind {
                    DataKind::Active { offset_expr, .. } => {
                        Mode::Active { target: 0, offset: Constant::read(&offset_expr)? }
                    }
                    DataKind::Passive => Mode::Passive,
                };
                let start = module.data_bytes.len();
                module.data_bytes.extend_from_slice(segment.data);
                module.data.push(Segment { mode, contents: start..module.data_bytes.len() });
            }
        }
        Payload::CustomSection(section) if section.name() == "name" => module.name_section = section.data().into(),
        _ => {}
    }
    Ok(())
}

fn declare(module: &mut Declarations, ty: TypeRef, initial: Option<Constant>) -> Item {
    // Validation has held sizes to 32 bits.
    let limits = |minimum: u64, maximum: Option<u64>| Limits::new(minimum as u32, maximum.map(|size| size as u32));
    match ty {
        TypeRef::Func(ty) => {
            let ty = module.distinct_type(ty);
            Item::Func(push(&mut module.functions, ty))
        }
        TypeRef::Table(ty) => {
            let ty = TableType { element: val_type(ty.element_type.into()), limits: limits(ty.initial, ty.maximum) };
            Item::Table(push(&mut module.tables, ty))
        }
        TypeRef::Memory(ty) => {
            module.memory = Some(limits(ty.initial, ty.maximum));
            Item::Memory
        }
        TypeRef::Global(ty) => {
            let ty = GlobalType { content: val_type(ty.content_type), mutable: ty.mutable };
            Item::Global(push(&mut module.globals, (ty, initial)))
        }
        other => unreachable!("validation allows no {other:?}"),
    }
}

fn element_segment(segment: wasmparser::Element) -> wasmparser::Result<Segment<Vec<Constant>>> {
    let mode = match segment.kind {
        ElementKind::Active { table_index, offset_expr } => {
            Mode::Active { target: table_index.unwrap_or(0), offset: Constant::read(&offset_expr)? }
        }
        ElementKind::Passive => Mode::Passive,
        ElementKind::Declared => Mode::Declared,
    };
    let contents: wasmparser::Result<_> = match segment.items {
        ElementItems::Functions(items) => items.into_iter().map(|i| Ok(Constant::Single(Step::Function(i?)))).collect(),
        ElementItems::Expressions(_, items) => items.into_iter().map(|item| Constant::read(&item?)).collect(),
    };
    Ok(Segment { mode, contents: contents? })
}

fn func_type(ty: &wasmparser::FuncType) -> FuncType {
    let convert = |types: &[wasmparser::ValType]| types.iter().copied().map(val_type).collect();
    FuncType { params: convert(ty.params()), results: convert(ty.results()) }
}

/// Converts a type that has been validated.
#[inline]
pub(crate) fn val_type(ty: wasmparser::ValType) -> ValType {
    match ty {
        wasmparser::ValType::I32 => ValType::I32,
        wasmparser::ValType::I64 => ValType::I64,
        wasmparser::ValType::F32 => ValType::F32,
        wasmparser::ValType::F64 => ValType::F64,
        wasmparser::ValType::Ref(reference) if reference.is_func_ref() => ValType::FuncRef,
        wasmparser::ValType::Ref(_) => ValType::ExternRef,
        wasmparser::ValType::V128 => ValType::V128,
    }
}
