//! Makes one image of a translated function, the adapter through which the interpreter enters it, and the helpers.

use std::error::Error;
use std::mem::offset_of;

use sheerleg::{BuildError, Builder, Convention, FuncId, Function, Image, Linker, Pinned, Signature, Type};

use super::{Jit, Mode, helpers, stress};
use crate::bytecode::{Entry, EntryId};
use crate::heap;
use crate::interpreter::Machine;
use crate::value::Value;

/// Stack that compiled frames leave for the helpers and the handler.
const STACK_RESERVE: usize = 1 << 20;

/// The two words of a value. Only the first can be a reference.
pub const VALUE: [Type; 2] = [Type::Ref, Type::I64];

pub fn body() -> FuncId {
    FuncId::new(0)
}

fn adapter() -> FuncId {
    FuncId::new(1)
}

/// Under stress, what callers call instead of the body.
fn resumer() -> FuncId {
    FuncId::new(2)
}

/// The helper is linked twice, as a call that may collect must leave a mark for the stack walk.
pub fn perform(may_collect: bool) -> (FuncId, Signature) {
    (FuncId::new(3 + usize::from(may_collect)), Signature::new(&[Type::I64; 3], &[Type::I32]))
}

/// It runs once for each chunk, so its callers should not pay for saving registers.
pub fn allocate() -> (FuncId, Signature) {
    (FuncId::new(5), Signature::new(&[Type::I64; 2], &[Type::I64]).with_convention(Convention::PreserveAll))
}

pub fn current_tag() -> (FuncId, Signature) {
    (FuncId::new(6), Signature::new(&[Type::Ref], &[Type::Ref]))
}

/// A Lua function returns its first result and their count. Any others are in the exchange.
pub fn lua_signature(params: u8) -> Signature {
    Signature::new(&VALUE.repeat(params.into()), &[Type::Ref, Type::I64, Type::I64]).with_convention(Convention::Fast)
}

pub fn body_address(image: &Image) -> *const u8 {
    image.address(resumer()).or(image.address(body())).expect("`link` defines it")
}

pub fn adapter_address(image: &Image) -> *const u8 {
    image.address(adapter()).expect("`link` defines it")
}

impl Jit {
    pub(super) fn link(&mut self, function: &Function, entry: Entry, id: EntryId) -> Result<Image, Box<dyn Error>> {
        let (Jit { builder, compiler, mode, .. }, mut linker, mut callee) = (self, Linker::default(), body());
        linker.define(body(), compiler.compile(function, &mut ())?)?;
        if *mode == Mode::Stress {
            callee = resumer();
            linker
                .define(callee, compiler.compile(&stress::build_resumer(function.signature(), builder)?, &mut ())?)?;
            linker.define_address(current_tag().0, heap::current_tag as _)?;
        }
        let way_in = build_adapter(callee, function.signature(), entry, builder)?;
        linker.define(adapter(), compiler.compile(&way_in, &mut ())?)?;
        linker.define_address(perform(false).0, helpers::perform as _)?;
        for ((id, signature), address) in [(perform(true), helpers::perform as _), (allocate(), helpers::allocate as _)]
        {
            linker.define_host(id, address, &signature)?;
        }
        linker.on_deoptimize(move |exit| {
            // SAFETY: the adapter pinned the machine's address, and `tier_up` leaves it alone until the code returns.
            let machine = unsafe { &mut *std::ptr::with_exposed_provenance_mut::<Machine>(exit.context as usize) };
            Ok(machine.deoptimize(id, exit))
        });
        Ok(linker.finish()?)
    }
}

/// Takes the machine and the frame's registers, and leaves the results in the exchange.
fn build_adapter(callee: FuncId, signature: &Signature, entry: Entry, b: &mut Builder) -> Result<Function, BuildError> {
    b.start(&Signature::new(&[Type::I64; 2], &[]), sheerleg::Order::Promised);
    let (machine, registers) = (b.param(0), b.param(1));
    let here = b.stack_slot(8);
    let floor = b.sub(here, sheerleg::STACK_SIZE - STACK_RESERVE);
    b.store(machine, floor, offset_of!(Machine, jit.stack_floor) as u32);

    let args = match entry {
        Entry::Loop { .. } => vec![registers],
        Entry::Function { .. } => {
            (0..).zip(&signature.params).map(|(word, &ty)| b.load(ty, registers, word * 8)).collect()
        }
    };
    let outer = b.get_pinned(Pinned::Context);
    b.set_pinned(Pinned::Context, machine);
    let results = b.call(callee, signature, &args).to_vec();
    b.set_pinned(Pinned::Context, outer);

    let first = offset_of!(Machine, jit.exchange);
    let places = [first, first + offset_of!(Value, bits), offset_of!(Machine, jit.result_count)];
    results.into_iter().zip(places).for_each(|(result, place)| b.store(machine, result, place as u32));
    b.ret(&[]);
    b.finish()
}
