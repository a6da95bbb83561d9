//! Runs the host's handler when a guard fails.

use std::ptr;

use sheerleg_native::Location;

use super::frames::with_frames;
use crate::image::Site;
use crate::os::{CONTEXT_REGISTER, SavedRegisters};
use crate::{Datum, Deoptimization, HostError, Type, catch_host};

pub(crate) type Handler = dyn Fn(&Deoptimization) -> Result<Vec<Datum>, HostError> + Send + Sync;

/// Rebuilds an exit's frames, runs the handler, and puts its results in place. Gives 1 if it failed, else 0.
///
/// # Safety
/// `pc` must be where an exit's call of the runtime returns to, `sp` the stack pointer at that call, and `exit` and
/// `registers` as that exit left them.
pub(crate) unsafe extern "C" fn deoptimize(registers: &mut SavedRegisters, exit: u32, pc: usize, sp: usize) -> u32 {
    catch_host(|| {
        // SAFETY: code that is waiting for a call to return is alive.
        let site = unsafe { Site::at(pc - 1) }.expect("only generated code exits");
        let tables = site.speculation().expect("a function with exits has tables");
        let base = sp + site.depth();
        let at = |offset: i32| ptr::with_exposed_provenance_mut::<u8>(base.wrapping_add_signed(offset as isize));
        let (reason, frames) = tables.frames(exit, |ty, location| match location {
            Location::Constant(constant) => constant,
            Location::FrameAddress(offset) => (at(offset).addr() as u64).into(),
            Location::Function(id) => (site.address_of(id) as u64).into(),
            Location::Register(number) => {
                Datum::from_wide_bits(ty, u128::from_le_bytes(registers[usize::from(number)]))
            }
            // SAFETY: the tables name a slot of the waiting frame, which holds a value of this type.
            Location::Frame(offset) => unsafe { read(ty, at(offset)) },
        });
        let context = u128::from_le_bytes(registers[CONTEXT_REGISTER]) as u64;
        let exit = Deoptimization { function: site.function(), reason, context, frames };
        let Some(handler) = site.handler() else { return Err(exit.into()) };
        // SAFETY: the frame is waiting for this function.
        let results = unsafe { with_frames(pc, sp, || handler(&exit)) }?;

        let (wanted, found) = (tables.results.iter().map(|result| result.0), results.iter().map(|result| result.ty()));
        if !wanted.clone().eq(found.clone()) {
            let (wanted, found) = (names(wanted), names(found));
            return Err(format!("the deoptimization handler must return ({wanted}), not ({found})").into());
        }
        for (result, &(ty, location)) in results.iter().zip(&tables.results) {
            let bytes = result.wide_bits().to_le_bytes();
            match location {
                Location::Register(number) => registers[usize::from(number)] = bytes,
                // SAFETY: the caller of the waiting frame has made room there for a result of this type.
                Location::Frame(offset) => unsafe { at(offset).copy_from(bytes.as_ptr(), size(ty)) },
                _ => unreachable!("a result is in a register or on the stack"),
            }
        }
        Ok(())
    })
}

/// # Safety
/// A value of this type must be at the address.
unsafe fn read(ty: Type, address: *const u8) -> Datum {
    // SAFETY: the caller's promise.
    let bits = unsafe {
        match size(ty) {
            4 => address.cast::<u32>().read_unaligned().into(),
            8 => address.cast::<u64>().read_unaligned().into(),
            _ => address.cast::<u128>().read_unaligned(),
        }
    };
    Datum::from_wide_bits(ty, bits)
}

fn size(ty: Type) -> usize {
    ty.bits() as usize / 8
}

fn names(types: impl Iterator<Item = Type>) -> String {
    types.map(Type::name).collect::<Vec<_>>().join(", ")
}
