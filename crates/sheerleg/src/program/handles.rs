//! Handles that call a program's functions.

use std::marker::PhantomData;
use std::{fmt, ptr};

use super::values::{MOST_VALUES, Values};
use super::{Program, adapters, compile, with_spare_compiler};
use crate::activation::enter_with;
use crate::os::{Registers, Returned};
use crate::{Convention, Datum, Error, FuncId, Function, Image, Interrupt, Linker, RunError, Signature, Type};

/// A function that takes and returns [`Datum`]s. It keeps its code alive, and any thread may call it.
#[derive(Clone)]
pub struct Dynamic {
    pub(super) program: Program,
    pub(super) id: FuncId,
    pub(super) entry: Entry,
}

/// A function that takes `P` and returns `R`. It keeps its code alive, and any thread may call it.
#[derive(Clone)]
pub struct Typed<P, R> {
    pub(super) function: Dynamic,
    types: PhantomData<fn(P) -> R>,
}

/// The way into a function.
#[derive(Clone)]
pub(super) struct Entry {
    address: usize,
    /// Whether the function is a C function that cannot trap.
    is_plain: bool,
    /// An adapter and its address, if the values do not all fit the registers of the C convention.
    adapter: Option<(Image, usize)>,
    interrupt: Option<Interrupt>,
}

impl Entry {
    pub fn new(address: *const u8, signature: &Signature, cannot_trap: bool) -> Result<Self, Error> {
        let address = address.expose_provenance();
        let is_c = signature.convention == Convention::C && signature.results.len() <= 1;
        let ints = signature.params.iter().filter(|ty| !ty.is_float()).count();
        let has_vector = signature.params.contains(&Type::V128) || signature.results.contains(&Type::V128);
        let fits = is_c && !has_vector && ints <= Registers::INTS && signature.params.len() - ints <= Registers::FLOATS;
        let adapter = if fits { None } else { Some(link_adapter(&adapters::from_words(signature, address)?)?) };
        Ok(Entry { address, is_plain: is_c && cannot_trap, adapter, interrupt: None })
    }

    /// Runs the function or an adapter to it.
    ///
    /// # Safety
    /// As for [`enter_with`].
    #[inline]
    pub unsafe fn enter(&self, code: usize, registers: Registers) -> Result<Returned, RunError> {
        // SAFETY: the caller's promise is the same.
        unsafe { enter_with(ptr::with_exposed_provenance(code), registers, self.interrupt.as_ref()) }
    }

    /// Calls the function on the arguments in `words`, and leaves its results there.
    ///
    /// # Safety
    /// The types must be the function's, `words` long enough for both lists, and the call sound.
    #[inline]
    unsafe fn call(&self, params: &[Type], results: &[Type], words: &mut [u64]) -> Result<(), RunError> {
        if let Some((_, adapter)) = self.adapter {
            let words = words.as_mut_ptr().expose_provenance() as u64;
            // SAFETY: the adapter takes the array's address, and lives in `self`.
            return unsafe { self.enter(adapter, Registers::of([words])) }.map(drop);
        }
        let mut registers = Registers::of([]);
        let (mut ints, mut floats) = (registers.ints.iter_mut(), registers.floats.iter_mut());
        for (ty, &word) in params.iter().zip(&*words) {
            if let Some(register) = if ty.is_float() { floats.next() } else { ints.next() } {
                register.write(word);
            }
        }
        // SAFETY: there is no adapter, so it is a C function whose values all travel in these registers.
        let returned = unsafe { self.enter(self.address, registers) }?;
        if let [ty] = results {
            words[0] = if ty.is_float() { returned.float } else { returned.int };
        }
        Ok(())
    }
}

pub(super) fn link_adapter(body: &Function) -> Result<(Image, usize), Error> {
    let (id, mut linker) = (FuncId::new(0), Linker::default());
    with_spare_compiler(body.nodes().len(), |compiler| {
        linker.define(id, compile(compiler, body, "an adapter", &mut ())?)
    })?;
    linker.set_names(|_| None);
    let image = linker.finish()?;
    let address = image.address(id).expect("the adapter was just defined").expose_provenance();
    Ok((image, address))
}

impl Dynamic {
    /// Calls the function. Arguments of the wrong types are an error.
    pub fn call(&self, args: &[Datum]) -> Result<Vec<Datum>, RunError> {
        let signature = self.signature();
        if !args.iter().map(|arg| arg.ty()).eq(signature.params.iter().copied()) {
            let params: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
            return Err(self.mismatch(&params, &signature.results).into());
        }
        let mut words: Vec<_> = adapters::pack(args).collect();
        words.resize(adapters::word_count(signature), 0);
        // SAFETY: the types were just checked. Obtaining the handle showed, or promised, that calls are sound.
        unsafe { self.entry.call(&signature.params, &signature.results, &mut words) }?;
        Ok(adapters::unpack(&signature.results, &words))
    }

    /// The same function, with calls that an interrupt can stop at any instruction.
    #[must_use]
    pub fn with_interrupt(mut self, interrupt: &Interrupt) -> Self {
        (self.entry.interrupt, self.entry.is_plain) = (Some(interrupt.clone()), false);
        self
    }

    /// What the function takes and returns.
    pub fn signature(&self) -> &Signature {
        &self.program.0.functions[self.id.index()].signature
    }

    /// The same function, with Rust types that must match its signature.
    pub fn typed<P: Values, R: Values>(self) -> Result<Typed<P, R>, Error> {
        if self.signature().params != P::TYPES || self.signature().results != R::TYPES {
            return Err(self.mismatch(P::TYPES, R::TYPES));
        }
        Ok(Typed { function: self, types: PhantomData })
    }

    fn mismatch(&self, params: &[Type], results: &[Type]) -> Error {
        let (name, found) = (self.program.name(self.id), Signature::new(params, results));
        Error::Link(format!("`{name}` is {}, not {found}", self.signature()))
    }
}

impl<P: Values, R: Values> Typed<P, R> {
    /// Calls the function.
    #[inline]
    pub fn call(&self, args: P) -> Result<R, RunError> {
        let entry = &self.function.entry;
        let mut words = [0; MOST_VALUES];
        if entry.is_plain {
            let code = ptr::with_exposed_provenance(entry.address);
            // SAFETY: `typed` checked the types, and a plain function is a C function with at most one result.
            // Obtaining the handle showed, or promised, that calls are sound.
            unsafe {
                match R::TYPES.first() {
                    None => args.call(code),
                    Some(Type::I32) => words[0] = args.call::<u32>(code).into(),
                    Some(Type::I64 | Type::Ref | Type::FuncRef) => words[0] = args.call(code),
                    Some(Type::F32) => words[0] = args.call::<f32>(code).to_bits().into(),
                    Some(Type::F64) => words[0] = args.call::<f64>(code).to_bits(),
                    Some(Type::V128) => unreachable!("no word is a vector"),
                }
            }
        } else {
            args.write(&mut words);
            // SAFETY: as above, and no tuple is longer than `words`.
            unsafe { entry.call(P::TYPES, R::TYPES, &mut words) }?;
        }
        Ok(R::read(&words))
    }

    /// The same function, with calls that an interrupt can stop at any instruction.
    #[must_use]
    pub fn with_interrupt(self, interrupt: &Interrupt) -> Self {
        Typed { function: self.function.with_interrupt(interrupt), ..self }
    }

    /// Whether a call is a plain C call: it heeds no interrupt, the function has the C convention and at most one
    /// result, and nothing that it reaches can trap, recurse, call a closure or need much stack.
    pub fn is_plain(&self) -> bool {
        self.function.entry.is_plain
    }
}

impl fmt::Debug for Dynamic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.program.name(self.id), self.signature())
    }
}

impl<P, R> fmt::Debug for Typed<P, R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.function.fmt(f)
    }
}
