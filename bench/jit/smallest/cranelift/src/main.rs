//! Compiles and calls a function that doubles a number.

use cranelift_codegen::ir::{AbiParam, InstBuilder, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = JITModule::new(JITBuilder::new(default_libcall_names())?);
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature.params.push(AbiParam::new(types::I32));
    context.func.signature.returns.push(AbiParam::new(types::I32));

    let mut b = FunctionBuilder::new(&mut context.func, &mut scratch);
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    b.seal_block(entry);
    let x = b.block_params(entry)[0];
    let sum = b.ins().iadd(x, x);
    b.ins().return_(&[sum]);
    b.finalize(module.target_config());

    let id = module.declare_anonymous_function(&context.func.signature)?;
    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: the function has this signature, and its module is alive.
    let double: extern "C" fn(i32) -> i32 = unsafe { std::mem::transmute(module.get_finalized_function(id)) };
    assert_eq!(double(21), 42);
    Ok(())
}
