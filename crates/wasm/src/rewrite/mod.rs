//! WebAssembly to WebAssembly: each body passes through the IR and the optimizer, and the rest of the module stays as it is.

mod intrinsics;

use std::num::NonZero;

use sheerleg::Signature;
use sheerleg::structured::wasm::BodyWriter;
use wasm_encoder::{Encode, IndirectNameMap, NameMap, NameSection, RawSection, SectionId};
use wasmparser::{BinaryReader, Name, NameSectionReader, Parser, Payload, Subsection, Subsections};

use self::intrinsics::Intrinsics;
use crate::batches::{self, Queue};
use crate::declarations::Declarations;
use crate::decode::{Bodies, decode, refusal};
use crate::translate::{Environment, Translator};
use crate::{Error, Result, ValType};

/// How the names of custom sections start that point into the code, and so would be wrong afterward.
const OUTDATED_SECTIONS: [&str; 4] = [".debug_", "external_debug_info", "sourceMappingURL", "metadata.code."];

/// Validates a module in the binary format, and gives one with the same behaviour whose bodies have been optimized.
///
/// Indices, imports, exports, data and custom sections stay. What describes the old bodies goes: debugging
/// information, source maps, branch hints, and the names of labels and of locals other than parameters.
///
/// ```
/// let before = wat::parse_str("(module (func (result i32) (i32.add (i32.const 2) (i32.const 3))))")?;
/// assert_eq!(sheerleg_wasm::rewrite(&before)?, wat::parse_str("(module (func (result i32) (i32.const 5)))")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn rewrite(bytes: &[u8]) -> Result<Vec<u8>> {
    rewrite_on_threads(bytes, None)
}

/// Like [`rewrite`], on at most this many threads rather than one for each processor. The result is the same.
pub fn rewrite_on_threads(bytes: &[u8], threads: Option<NonZero<usize>>) -> Result<Vec<u8>> {
    let _folding_mode = sheerleg::DefaultFloatMode::enter();
    let (mut module, bodies) = decode(bytes)?;
    let lower = |types: &[ValType]| types.iter().map(|&ty| Intrinsics::lower(ty)).collect();
    for (signature, ty) in module.signatures.iter_mut().zip(&module.types) {
        *signature = Signature { params: lower(&ty.params), results: lower(&ty.results), ..*signature };
    }

    let mut output = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(refusal)? {
            Payload::CodeSectionStart { .. } => {
                output.section(&RawSection { id: SectionId::Code.into(), data: &code(&module, &bodies, threads)? });
            }
            Payload::CustomSection(section) if section.name() == "linking" => {
                let feature = "rewriting an object file that is not yet linked".into();
                return Err(Error::Unsupported { feature, offset: section.range().start as usize });
            }
            Payload::CustomSection(section)
                if OUTDATED_SECTIONS.iter().any(|start| section.name().starts_with(start)) => {}
            Payload::CustomSection(section) if section.name() == "name" => {
                _ = output.section(&names(&module, section.data()))
            }
            payload => {
                if let Some((id, range)) = payload.as_section() {
                    output.section(&RawSection { id, data: &bytes[range.start as usize..range.end as usize] });
                }
            }
        }
    }
    Ok(output.finish())
}

/// The contents of the code section.
fn code(module: &Declarations, bodies: &Bodies, threads: Option<NonZero<usize>>) -> Result<Vec<u8>> {
    let work = |queue: &Queue<Vec<u8>>| {
        let (mut translator, mut writer) = (Translator::new(module, Intrinsics::new(module)), BodyWriter::default());
        let mut append = |mut code: Vec<u8>, function: u32| {
            let refuse = |message: String| Error::Compile { function, message };
            let built = translator.translate(bodies, function)?.map_err(|error| refuse(error.message().into()))?;
            let body = writer.write(&built, &|code, sink| translator.environment.write(code, sink));
            body.map_err(|error| refuse(error.to_string()))?.encode(&mut code);
            translator.builder.recycle(built);
            Ok(code)
        };
        while let Some(batch) = queue.take() {
            let mut own = batch.functions.start.max(module.imported_functions) as u32..batch.functions.end as u32;
            queue.finish(batch, own.try_fold(Vec::new(), &mut append));
        }
    };
    let (batches, mut section) = (batches::split(module, bodies), Vec::new());
    (module.functions.len() - module.imported_functions).encode(&mut section);
    batches::share(&batches, batches::thread_count(&batches, threads), work, |_, code| {
        section.extend(code);
        Ok(())
    })?;
    Ok(section)
}

/// A subsection of names, unread.
struct RawNames<'a>(u8, &'a [u8]);

impl<'a> Subsection<'a> for RawNames<'a> {
    fn from_reader(id: u8, mut reader: BinaryReader<'a>) -> wasmparser::Result<Self> {
        Ok(RawNames(id, reader.read_bytes(reader.bytes_remaining())?))
    }
}

/// The specification lets no fault in a custom section spoil the module, so this keeps what comes before one.
fn names(module: &Declarations, data: &[u8]) -> NameSection {
    let (mut section, reader) = (NameSection::new(), BinaryReader::new(data, 0));
    let raw = Subsections::<RawNames>::new(reader.clone()).map_while(Result::ok);
    for (RawNames(id, bytes), read) in raw.zip(NameSectionReader::new(reader).map_while(Result::ok)) {
        match read {
            Name::Label(_) => {}
            Name::Local(functions) => {
                let mut kept = IndirectNameMap::new();
                for function in functions.into_iter().map_while(Result::ok) {
                    let Some(&ty) = module.functions.get(function.index as usize) else { break };
                    let (mut params, count) = (NameMap::new(), module.types[ty as usize].params.len());
                    let locals = function.names.map_while(Result::ok);
                    locals
                        .filter(|local| (local.index as usize) < count)
                        .for_each(|local| params.append(local.index, local.name));
                    kept.append(function.index, &params);
                }
                section.locals(&kept);
            }
            _ => section.raw(id, bytes),
        }
    }
    section
}
