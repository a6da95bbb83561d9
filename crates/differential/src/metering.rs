//! Makes a module's calls end by returning. Random functions mostly recurse or loop for ever, and a call that is cut
//! off by a trap shows none of its results.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, ExportKind, ExportSection, Function, GlobalSection, GlobalType, ValType,
};
use wasmparser::{ExportSectionReader, FunctionBody, GlobalSectionReader, Operator, Validator};

/// The exported global that counts down at each call and trip of a loop. At zero, functions return zeros there.
pub(crate) const STEPS_LEFT: &str = "steps left";
/// What it holds at the start of each call from the host.
pub(crate) const STEPS: i32 = 100;

/// The module must be valid, import nothing, and have globals and exports.
pub(crate) fn meter(bytes: &[u8]) -> Vec<u8> {
    let types = Validator::new().validate_all(bytes).unwrap();
    let types = types.as_ref();
    let results = |index| types[types.core_function_at(index)].unwrap_func().results().to_vec();
    let mut meter =
        Meter { counter: types.global_count(), results: (0..types.function_count()).map(results).collect() };
    let mut module = wasm_encoder::Module::new();
    meter.parse_core_module(&mut module, wasmparser::Parser::new(0), bytes).unwrap();
    module.finish()
}

struct Meter {
    counter: u32,
    /// Those of each function.
    results: Vec<Vec<wasmparser::ValType>>,
}

type Result = std::result::Result<(), reencode::Error>;

impl Reencode for Meter {
    type Error = Infallible;

    fn parse_global_section(&mut self, globals: &mut GlobalSection, section: GlobalSectionReader) -> Result {
        reencode::utils::parse_global_section(self, globals, section)?;
        let ty = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
        globals.global(ty, &ConstExpr::i32_const(STEPS));
        Ok(())
    }

    fn parse_export_section(&mut self, exports: &mut ExportSection, section: ExportSectionReader) -> Result {
        exports.export(STEPS_LEFT, ExportKind::Global, self.counter);
        reencode::utils::parse_export_section(self, exports, section)
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Result {
        let (mut function, index) = (self.new_function_with_parsed_locals(&body)?, code.len() as usize);
        self.take_step(&mut function, index)?;
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            function.instruction(&self.instruction(operator.clone())?);
            if matches!(operator, Operator::Loop { .. }) {
                self.take_step(&mut function, index)?;
            }
        }
        code.function(&function);
        Ok(())
    }
}

impl Meter {
    fn take_step(&mut self, function: &mut Function, index: usize) -> Result {
        let code = &mut function.instructions();
        code.global_get(self.counter).i32_eqz().if_(BlockType::Empty);
        for ty in self.results[index].clone() {
            match self.val_type(ty)? {
                ValType::I32 => code.i32_const(0),
                ValType::I64 => code.i64_const(0),
                ValType::F32 => code.f32_const(0.0.into()),
                ValType::F64 => code.f64_const(0.0.into()),
                ValType::V128 => code.v128_const(0),
                ValType::Ref(reference) => code.ref_null(reference.heap_type),
            };
        }
        code.return_().end().global_get(self.counter).i32_const(1).i32_sub().global_set(self.counter);
        Ok(())
    }
}
