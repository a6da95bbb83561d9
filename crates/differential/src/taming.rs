//! Makes any module one on which two engines must agree: its NaNs get fixed bits, and it cannot grow far.

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{CodeSection, Function, InstructionSink, MemoryType, TableType, ValType};
use wasmparser::types::EntityType;
use wasmparser::{FunctionBody, Operator, Validator};

const MOST_PAGES: u64 = 4;
const MOST_ELEMENTS: u64 = 1000;
const SCRATCH: [ValType; 3] = [ValType::F32, ValType::F64, ValType::V128];

/// The tamed module, unless this one is invalid, imports anything but functions, or starts too large.
pub(crate) fn tame(bytes: &[u8]) -> Option<Vec<u8>> {
    let types = Validator::new().validate_all(bytes).ok()?;
    let types = types.as_ref();
    let imports: Vec<_> = types.core_imports()?.collect();
    if imports.iter().any(|import| !matches!(import.2, EntityType::Func(_))) {
        return None;
    }
    let count_params = |index| types[types.core_function_at(index)].unwrap_func().params().len() as u32;
    let mut tamer = Tamer { params: (imports.len() as u32..types.function_count()).map(count_params).collect() };
    let mut module = wasm_encoder::Module::new();
    tamer.parse_core_module(&mut module, wasmparser::Parser::new(0), bytes).ok()?;
    Some(module.finish())
}

struct Tamer {
    /// How many parameters each function with a body has.
    params: Vec<u32>,
}

struct TooLarge;

type Result<T> = std::result::Result<T, reencode::Error<TooLarge>>;

fn capped(minimum: u64, maximum: Option<u64>, cap: u64) -> Result<Option<u64>> {
    if minimum > cap { Err(reencode::Error::UserError(TooLarge)) } else { Ok(Some(maximum.unwrap_or(cap).min(cap))) }
}

impl Reencode for Tamer {
    type Error = TooLarge;

    fn memory_type(&mut self, ty: wasmparser::MemoryType) -> Result<MemoryType> {
        let maximum = capped(ty.initial, ty.maximum, MOST_PAGES)?;
        Ok(MemoryType { maximum, ..reencode::utils::memory_type(self, ty) })
    }

    fn table_type(&mut self, ty: wasmparser::TableType) -> Result<TableType> {
        let maximum = capped(ty.initial, ty.maximum, MOST_ELEMENTS)?;
        Ok(TableType { maximum, ..reencode::utils::table_type(self, ty)? })
    }

    fn parse_custom_section(&mut self, _: &mut wasm_encoder::Module, _: wasmparser::CustomSectionReader) -> Result<()> {
        Ok(())
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Result<()> {
        let mut locals = Vec::new();
        for group in body.get_locals_reader()? {
            let (count, ty) = group?;
            locals.push((count, self.val_type(ty)?));
        }
        let scratch = self.params[code.len() as usize] + locals.iter().map(|group| group.0).sum::<u32>();
        locals.extend(SCRATCH.map(|ty| (1, ty)));
        let mut function = Function::new(locals);
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            function.instruction(&self.instruction(operator.clone())?);
            replace_nan(&operator, scratch, &mut function.instructions());
        }
        code.function(&function);
        Ok(())
    }
}

/// Follows an operator whose NaN may have any bits.
fn replace_nan(operator: &Operator, scratch: u32, code: &mut InstructionSink) {
    use Operator::*;
    let [single, double, vector] = [scratch, scratch + 1, scratch + 2];
    match operator {
        F32Add | F32Sub | F32Mul | F32Div | F32Min | F32Max | F32Sqrt | F32Ceil | F32Floor | F32Trunc | F32Nearest
        | F32DemoteF64 => {
            code.local_tee(single).f32_const(f32::NAN.into()).local_get(single).local_get(single).f32_eq().select()
        }
        F64Add | F64Sub | F64Mul | F64Div | F64Min | F64Max | F64Sqrt | F64Ceil | F64Floor | F64Trunc | F64Nearest
        | F64PromoteF32 => {
            code.local_tee(double).f64_const(f64::NAN.into()).local_get(double).local_get(double).f64_eq().select()
        }
        F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Min | F32x4Max | F32x4Sqrt | F32x4Ceil | F32x4Floor
        | F32x4Trunc | F32x4Nearest | F32x4DemoteF64x2Zero => {
            code.local_tee(vector).local_get(vector).local_get(vector).f32x4_eq().v128_and()
        }
        F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Min | F64x2Max | F64x2Sqrt | F64x2Ceil | F64x2Floor
        | F64x2Trunc | F64x2Nearest | F64x2PromoteLowF32x4 => {
            code.local_tee(vector).local_get(vector).local_get(vector).f64x2_eq().v128_and()
        }
        _ => code,
    };
}
