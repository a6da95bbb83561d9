//! WebAssembly to WebAssembly: each body passes through the IR and the optimizer, and the rest of the module stays as it is.

mod intrinsics;

use std::num::NonZero;

use sheerleg::structured::wasm::BodyWriter;
use sheerleg::{Function, Signature};
use wasm_encoder::{Encode, IndirectNameMap, NameMap, NameSection, RawSection, SectionId};
use wasmparser::{BinaryReader, Name, NameSectionReader, Parser, Payload, Subsection, Subsections};

use self::intrinsics::Intrinsics;
use crate::batches::{self, Batch, Queue};
use crate::budget::{self, Spending};
use crate::declarations::Declarations;
use crate::decode::{Bodies, decode, refusal};
use crate::translate::{Environment, Translator};
use crate::{Budget, Error, Result, ValType};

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
    rewrite_within(bytes, threads, Budget::for_size(bytes.len()))
}

/// Like [`rewrite_on_threads`], with another budget than the default.
pub fn rewrite_within(bytes: &[u8], threads: Option<NonZero<usize>>, budget: Budget) -> Result<Vec<u8>> {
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
                let data = &code(&module, &bodies, threads, budget)?;
                output.section(&RawSection { id: SectionId::Code.into(), data });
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
fn code(module: &Declarations, bodies: &Bodies, threads: Option<NonZero<usize>>, budget: Budget) -> Result<Vec<u8>> {
    let own = |batch: &Batch| batch.functions.start.max(module.imported_functions) as u32..batch.functions.end as u32;
    let work = |queue: &Queue<Vec<(Vec<u8>, u64)>>| {
        let mut worker = Worker::new(module, budget);
        while let Some(batch) = queue.take() {
            let mut allowance = batch.allowance();
            let rewrite = |function| {
                let built = worker.translator.translate_small(bodies, function, allowance as usize)?;
                worker.write(function, built).ok().inspect(|(_, work)| allowance = allowance.saturating_sub(*work))
            };
            queue.finish(batch, own(batch).map_while(rewrite).collect());
        }
    };
    let (batches, mut section) = (batches::split(module, bodies), Vec::new());
    let (mut worker, mut spending) = (Worker::new(module, budget), Spending::new(budget));
    (module.functions.len() - module.imported_functions).encode(&mut section);
    batches::share(&batches, batches::thread_count(&batches, threads), work, |batch, written| {
        let rest = own(batch).skip(written.len()).map(|function| {
            let built = worker.translator.translate(bodies, function)?;
            worker.write(function, built.map_err(|error| Error::Compile { function, message: error.message().into() })?)
        });
        written.into_iter().map(Ok).chain(rest).try_for_each(|written| {
            let (body, work) = written?;
            section.extend_from_slice(&body);
            spending.charge(work, body.len())
        })
    })?;
    Ok(section)
}

struct Worker<'m> {
    translator: Translator<'m, Intrinsics<'m>>,
    writer: BodyWriter,
}

impl<'m> Worker<'m> {
    fn new(module: &'m Declarations, budget: Budget) -> Self {
        let translator = Translator::new(module, Intrinsics::new(module)).with_budget(budget);
        Worker { translator, writer: BodyWriter::default() }
    }

    /// Encodes the function that was last translated. Gives its body and all the work that it took.
    fn write(&mut self, function: u32, built: Function) -> Result<(Vec<u8>, u64)> {
        let (mut body, work) = (Vec::new(), self.translator.work() + budget::size(&built));
        let written = self.writer.write(&built, &|code, sink| self.translator.environment.write(code, sink));
        written.map_err(|error| Error::Compile { function, message: error.to_string() })?.encode(&mut body);
        self.translator.builder.recycle(built);
        Ok((body, work))
    }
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
