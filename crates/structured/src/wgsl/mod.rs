//! Compute shaders: builds naga's IR, and lets naga validate it and write WGSL.
//!
//! A kernel takes up to three `i32`, the global invocation id, and returns nothing. The memory of `memory_load` and
//! `memory_store` is a row of storage buffers. A trap ends its invocation and is noted in one more buffer.
//!
//! ```
//! use sheerleg_structured::wgsl::{self, Options};
//!
//! let module: sheerleg_ir::Module = "sir 1
//! function squares(x: i32) {
//!     address = mul x, 4
//!     square = mul x, x
//!     memory_store address, square
//!     return
//! }".parse()?;
//! let shader = wgsl::write(&module, module.find("squares").unwrap(), &Options::default())?;
//! assert!(shader.contains("@compute"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arithmetic;
mod code;
mod control;
mod function;
mod memory;
mod statements;
mod variables;

use std::collections::HashMap;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{BinaryOperator, Binding, BuiltIn, Expression, FunctionArgument, Scalar, TypeInner, VectorSize};
use sheerleg_flow::{DepthFirst, EdgeList};
use sheerleg_ir::{FuncId, Module, Op, Trap, Type};

use self::code::{Callee, Code, Globals, declare_type};
use self::function::{Context, check_types, translate};
use self::memory::Memory;
use crate::prepare::Preparer;
use crate::{Error, Target};

/// The name of the shader's entry point.
pub const ENTRY_POINT: &str = "main";

/// How a kernel meets its host.
#[derive(Clone, Debug)]
pub struct Options {
    /// The address at which each storage buffer starts: ascending multiples of 4, from 0. They are the bindings 0, 1
    /// and so on of group 0, and the trap buffer is the next. The default is one buffer.
    pub buffer_starts: Vec<u32>,
    /// The invocations in a workgroup. The default is 64 by 1 by 1.
    pub workgroup_size: [u32; 3],
}

impl Default for Options {
    fn default() -> Self {
        Options { buffer_starts: vec![0], workgroup_size: [64, 1, 1] }
    }
}

/// Reads the trap buffer's first word, which the host sets to zero. Of several traps it keeps the highest code.
pub fn trap(word: u32) -> Option<Trap> {
    Trap::from_code(word.checked_sub(1)?.try_into().ok()?)
}

/// Writes a kernel, with the functions that it calls, as a compute shader.
pub fn write(module: &Module, kernel: FuncId, options: &Options) -> Result<String, Error> {
    let refuse = |error: &dyn std::error::Error| {
        let causes = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
        Target::Wgsl.lacks(format!("this shader ({})", causes.collect::<Vec<_>>().join(": ")))
    };
    let shader = build(module, kernel, options)?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
    let info = validator.validate(&shader).map_err(|error| refuse(error.as_inner()))?;
    naga::back::wgsl::write_string(&shader, &info, naga::back::wgsl::WriterFlags::empty())
        .map_err(|error| refuse(&error))
}

fn build(module: &Module, kernel: FuncId, options: &Options) -> Result<naga::Module, Error> {
    let Some(declared) = module.get(kernel) else {
        return Err(Target::Wgsl.lacks(format!("function {}, which is not declared", kernel.index())));
    };
    let defined: Vec<_> =
        callees_first(module, kernel).into_iter().filter_map(|id| Some((id, module[id].body()?))).collect();
    let mut preparers: Vec<_> = defined.iter().map(|_| Preparer::default()).collect();
    let bodies = defined.iter().zip(&mut preparers).map(|(&(id, body), preparer)| {
        let prepared = preparer.run(body, Target::Wgsl).and_then(|prepared| check_types(body).map(|()| prepared));
        prepared.map_err(|error| error.within(module[id].name()))
    });
    let bodies = bodies.collect::<Result<Vec<_>, _>>()?;

    let mut shader = naga::Module::default();
    let globals = Globals::declare(&mut shader);
    // A copy may hide an address's alignment behind a phi, so this looks at the bodies as they will be written.
    let memory = Memory::declare(&mut shader, globals, &options.buffer_starts, bodies.iter().map(|body| body.0))?;
    let mut callees = HashMap::new();
    for (&(id, _), (body, schedule)) in defined.iter().zip(bodies) {
        let (context, name) = (Context { module, globals, memory: &memory, callees: &callees }, module[id].name());
        let callee = translate(&mut shader, &context, name, body, schedule).map_err(|error| error.within(name))?;
        callees.insert(id, callee);
    }

    let signature = declared.signature();
    let is_kernel = signature.results.is_empty() && [Type::I32; 3].starts_with(&signature.params);
    let Some(&callee) = callees.get(&kernel).filter(|_| is_kernel) else {
        let wanted = "a kernel has a body, takes up to three i32 and returns nothing";
        return Err(Target::Wgsl.lacks(format!("a kernel {signature} ({wanted})")).within(declared.name()));
    };
    let function = entry_point(&mut shader, globals, &memory, callee, signature.params.len());
    shader.entry_points.push(naga::EntryPoint {
        name: ENTRY_POINT.into(),
        stage: naga::ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: options.workgroup_size,
        workgroup_size_overrides: None,
        function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    });
    Ok(shader)
}

/// What a kernel reaches, with each function after those that it calls, unless they are recursive.
fn callees_first(module: &Module, kernel: FuncId) -> Vec<FuncId> {
    let mut calls = Vec::new();
    for (caller, declared) in module.iter() {
        let nodes = declared.body().into_iter().flat_map(|body| body.nodes());
        calls.extend(
            nodes.filter(|node| matches!(node.op, Op::Call | Op::TailCall)).map(|node| (caller, node.callee())),
        );
    }
    DepthFirst::of(&EdgeList::with_nodes(module.len(), &calls), &[kernel]).postorder().collect()
}

fn entry_point(
    shader: &mut naga::Module,
    globals: Globals,
    memory: &Memory,
    kernel: Callee,
    axes: usize,
) -> naga::Function {
    let ty = declare_type(shader, TypeInner::Vector { size: VectorSize::Tri, scalar: Scalar::U32 });
    let mut code = Code::new(globals, ENTRY_POINT, &[], None);
    let binding = Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId));
    code.function.arguments.push(FunctionArgument { name: Some("id".into()), ty, binding });
    memory.mention_buffers(&mut code);

    let base = code.add(Expression::FunctionArgument(0));
    let arguments = (0..axes as u32).map(|index| code.add(Expression::AccessIndex { base, index })).collect();
    code.call(Callee { may_trap: false, ..kernel }, arguments);
    let trap = code.load_global(globals.trap);
    let has_trapped = code.with(BinaryOperator::NotEqual, trap, 0);
    code.when(has_trapped, |code| memory.report_trap(code, trap));
    code.into_function()
}
