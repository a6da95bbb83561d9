//! The workload through `cranelift-jit`, with its module and both contexts reused.

use std::mem::{self, ManuallyDrop};

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, types::I64};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::Jit;
use crate::workload::{Arguments, Choice, Part, VARIABLES, Workload};

pub struct Cranelift {
    module: ManuallyDrop<JITModule>,
    context: Context,
    scratch: FunctionBuilderContext,
}

impl Default for Cranelift {
    fn default() -> Self {
        let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
        let module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names()).unwrap());
        Cranelift { context: module.make_context(), module: ManuallyDrop::new(module), scratch: Default::default() }
    }
}

impl Drop for Cranelift {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and its functions are called only through `self`.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}

impl Jit for Cranelift {
    type Function = *const u8;

    fn compile(&mut self, workload: &Workload) -> Self::Function {
        self.module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.extend([AbiParam::new(I64); VARIABLES]);
        signature.returns.push(AbiParam::new(I64));
        let mut b = FunctionBuilder::new(&mut self.context.func, &mut self.scratch);
        build(&mut b, workload);
        b.finalize(self.module.target_config());

        let id = self.module.declare_anonymous_function(&self.context.func.signature).unwrap();
        self.module.define_function(id, &mut self.context).unwrap();
        self.module.finalize_definitions().unwrap();
        self.module.get_finalized_function(id)
    }

    fn call(&self, &function: &Self::Function, [a, b, c, d]: Arguments) -> i64 {
        // SAFETY: `compile` gave it this signature, and the module is alive.
        unsafe { mem::transmute::<*const u8, extern "C" fn(i64, i64, i64, i64) -> i64>(function)(a, b, c, d) }
    }
}

/// In order, each block is sealed as it is opened, which is Cranelift's fastest way.
fn build(b: &mut FunctionBuilder, workload: &Workload) {
    let blocks: Vec<_> = workload.parts.iter().map(|_| b.create_block()).collect();
    let block = |part: Part| blocks[part.index()];
    let v: [_; VARIABLES] = std::array::from_fn(|_| b.declare_var(I64));
    b.append_block_params_for_function_params(blocks[0]);
    for &part in &workload.parts {
        b.switch_to_block(block(part));
        if workload.in_order {
            b.seal_block(block(part));
        }
        if part.index() == 0 {
            (0..VARIABLES).for_each(|index| b.def_var(v[index], b.block_params(blocks[0])[index]));
        }
        let (Part::Test(at) | Part::Then(at) | Part::Else(at)) = part;
        let Some(&Choice { left, right, other, factor, mask }) = workload.choices.get(at) else {
            let sum = v.map(|variable| b.use_var(variable)).into_iter().reduce(|x, y| b.ins().iadd(x, y));
            b.ins().return_(sum.as_slice());
            continue;
        };
        let (variable, value) = match part {
            Part::Test(_) => {
                let (x, y) = (b.use_var(v[left]), b.use_var(v[right]));
                let is_less = b.ins().icmp(IntCC::SignedLessThan, x, y);
                b.ins().brif(is_less, block(Part::Then(at)), &[], block(Part::Else(at)), &[]);
                continue;
            }
            Part::Then(_) => {
                let (x, y, factor) = (b.use_var(v[left]), b.use_var(v[other]), b.ins().iconst(I64, factor));
                let product = b.ins().imul(x, factor);
                (v[left], b.ins().iadd(product, y))
            }
            Part::Else(_) => {
                let (x, y, mask) = (b.use_var(v[other]), b.use_var(v[right]), b.ins().iconst(I64, mask));
                let masked = b.ins().bxor(x, mask);
                (v[other], b.ins().isub(masked, y))
            }
        };
        b.def_var(variable, value);
        b.ins().jump(block(Part::Test(at + 1)), &[]);
    }
    if !workload.in_order {
        b.seal_all_blocks();
    }
}
