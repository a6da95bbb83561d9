//! A module as a relocatable object.

use std::mem::replace;

use object::write::{Object, StandardSection, SymbolId};
use object::{SectionKind, SymbolKind, SymbolScope, elf};
use sheerleg_native::{FUNCTION_ALIGNMENT, Target};

use super::{UnwindTable, empty_file, failure, placed, references, symbol};
use crate::{Compiler, Convention, Data, Error, Module, Observer, Pointee};

/// Compiles a module into a relocatable ELF object, which a C toolchain can link into a program or a shared library.
///
/// Every function and data object becomes a symbol of its own name, and imports are left to the linker. A name that
/// starts with a dot stays local to the object. A trap raises `SIGILL`. Guards need the runtime, and are refused.
/// As C reserves their names, `memcmp` and its kin are [taken for the C library's](Module::with_c_library).
///
/// ```
/// let module = "sir 1
/// function square(x: i32) -> i32 {
///     y = mul x, x
///     return y
/// }".parse()?;
/// let bytes = sheerleg::to_object(&module, &mut sheerleg::Compiler::default(), &mut ())?;
/// assert!(bytes.starts_with(b"\x7fELF"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn to_object(module: &Module, compiler: &mut Compiler, observer: &mut dyn Observer) -> Result<Vec<u8>, Error> {
    let improved = module.with_c_library();
    let module = improved.as_ref().unwrap_or(module);
    let mut writer = Writer::new(module, compiler.target)?;
    let settings = |compiler: &mut Compiler, [exact_unwind, landing_pads, omit_stack_margin]: [bool; 3]| {
        [
            replace(&mut compiler.exact_unwind, exact_unwind),
            replace(&mut compiler.landing_pads, landing_pads),
            replace(&mut compiler.omit_stack_margin, omit_stack_margin),
        ]
    };
    let callers_settings = settings(compiler, [true; 3]);
    let outcome = writer.add_functions(module, compiler, observer);
    settings(compiler, callers_settings);
    outcome?;
    for (id, declared) in module.data_objects() {
        declared.contents().map(|contents| writer.add_data(writer.data[id.index()], contents)).transpose()?;
    }
    // Without this, the linker makes the stack executable.
    writer.file.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    if !writer.has_far_jumps {
        writer.declare_branch_protection();
    }
    writer.file.write().map_err(failure)
}

struct Writer {
    file: Object<'static>,
    target: Target,
    functions: Vec<SymbolId>,
    data: Vec<SymbolId>,
    /// Whether a function is so long that it may jump through a register, to a place with no landing pad.
    has_far_jumps: bool,
}

impl Writer {
    fn new(module: &Module, target: Target) -> Result<Self, Error> {
        let mut file = empty_file(target);
        let mut declare = |name: &str, kind, is_defined: bool, scope| {
            if name.is_empty() || name.contains('\0') {
                return Err(Error::Link(format!("{name:?} cannot be a symbol, since it is empty or holds a NUL")));
            } else if module.find(name).is_some() && module.find_data(name).is_some() {
                return Err(Error::Link(format!("{name:?} names both a function and a data object")));
            }
            let scope = if is_defined && name.starts_with('.') { SymbolScope::Compilation } else { scope };
            Ok(file.add_symbol(symbol(name, kind, scope)))
        };
        let functions = module.iter().map(|(_, declared)| {
            // The dynamic linker keeps only the registers that C passes arguments in, so the rest must not reach it.
            let is_c = matches!(declared.signature().convention, Convention::C | Convention::Hidden);
            let scope = if is_c { SymbolScope::Dynamic } else { SymbolScope::Linkage };
            declare(declared.name(), SymbolKind::Text, declared.body().is_some(), scope)
        });
        let functions = functions.collect::<Result<_, _>>()?;
        let data = module.data_objects().map(|(_, declared)| {
            declare(declared.name(), SymbolKind::Data, declared.contents().is_some(), SymbolScope::Dynamic)
        });
        let data = data.collect::<Result<_, _>>()?;
        Ok(Writer { file, target, functions, data, has_far_jumps: false })
    }

    fn add_functions(
        &mut self,
        module: &Module,
        compiler: &mut Compiler,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let (file, target) = (&mut self.file, self.target);
        let text = file.section_id(StandardSection::Text);
        let mut unwind = UnwindTable::new(target, Some(text));
        for (id, declared) in module.iter().filter(|(_, declared)| declared.body().is_some()) {
            let name = declared.name();
            let code = compiler
                .compile_member(module, id, observer)
                .map_err(|error| Error::Compile { function: name.into(), error })?;
            if code.speculation.as_ref().is_some_and(|tables| !tables.words.is_empty()) {
                return Err(Error::Link(format!("`{name}` speculates, which needs the runtime that an object lacks")));
            }
            self.has_far_jumps |= target.short_calls().is_some_and(|calls| code.bytes.len() >= calls.reach);
            let start = file.append_section_data(text, &code.bytes, FUNCTION_ALIGNMENT as u64);
            let gap = vec![target.padding(); code.bytes.len().wrapping_neg() % FUNCTION_ALIGNMENT];
            file.append_section_data(text, &gap, 1);
            file.set_symbol_data(self.functions[id.index()], text, start, code.data_start.into());
            unwind.add(start, code.data_start, &code.frame_rows());

            let functions = code.relocations.iter().map(|to| (to.offset, self.functions[to.target.index()], false));
            let data = code.data_references.iter().map(|&(offset, id)| (offset, self.data[id.index()], true));
            for (offset, symbol, is_data) in functions.chain(data) {
                references::link(file, target, (text, start + u64::from(offset)), symbol, is_data)?;
            }
            // Arm's mapping symbols tell instructions from constants.
            for (name, offset) in [("$x", 0), ("$d", code.data_start)] {
                if target != Target::X86_64 && (offset as usize) < code.bytes.len() {
                    let mapping = symbol(name, SymbolKind::Label, SymbolScope::Compilation);
                    file.add_symbol(placed(mapping, text, start + u64::from(offset), 0));
                }
            }
        }
        unwind.write(file)
    }

    /// A linker keeps a protection for the program only if every object has it. Indirect branches have landing pads,
    /// and each return goes where its call came from, as a shadow stack demands.
    fn declare_branch_protection(&mut self) {
        const GUARDED_CONTROL_STACK: u32 = 1 << 2;
        let (property, features) = match self.target {
            Target::X86_64 => (
                elf::GNU_PROPERTY_X86_FEATURE_1_AND,
                elf::GNU_PROPERTY_X86_FEATURE_1_IBT | elf::GNU_PROPERTY_X86_FEATURE_1_SHSTK,
            ),
            Target::Aarch64 => (
                elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
                elf::GNU_PROPERTY_AARCH64_FEATURE_1_BTI | GUARDED_CONTROL_STACK,
            ),
        };
        self.file.add_elf_gnu_property_u32(property, features);
    }

    fn add_data(&mut self, symbol: SymbolId, contents: &Data) -> Result<(), Error> {
        let Data { bytes, pointers, align, writable } = contents;
        if *writable && pointers.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            let section = self.file.section_id(StandardSection::UninitializedData);
            self.file.add_symbol_bss(symbol, section, bytes.len() as u64, (*align).into());
            return Ok(());
        }
        let section = self.file.section_id(match (writable, pointers.is_empty()) {
            (true, _) => StandardSection::Data,
            (false, true) => StandardSection::ReadOnlyData,
            (false, false) => StandardSection::ReadOnlyDataWithRel,
        });
        let start = self.file.add_symbol_data(symbol, section, bytes, (*align).into());
        pointers.iter().try_for_each(|&(offset, pointee)| {
            let symbol = match pointee {
                Pointee::Function(id) => self.functions[id.index()],
                Pointee::Data(id) => self.data[id.index()],
            };
            references::point(&mut self.file, self.target, (section, start + u64::from(offset)), symbol)
        })
    }
}
