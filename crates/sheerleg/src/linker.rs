//! Joins compiled functions into an image.

use std::collections::BTreeMap;
use std::sync::Arc;

use sheerleg_native::FUNCTION_ALIGNMENT;

use crate::code_memory::Buffer;
use crate::image::{HEADER, Placed, Tables};
use crate::speculation::host_adapter;
use crate::veneers::Waiting;
use crate::{Code, Compiler, DataId, Datum, Deoptimization, Error, FuncId, HostError, Image, Signature, Target};

/// Joins compiled functions and host addresses into one [`Image`].
///
/// Functions are laid out in the order in which they are defined, and each is copied straight to its final pages.
/// Ids may come in any order, with any gaps. The linker does not compare signatures.
pub struct Linker {
    buffer: Buffer,
    tables: Tables,
    waiting: Waiting,
    /// The address of each data object, and the fields that refer to the cells that will hold them.
    data: BTreeMap<DataId, usize>,
    data_references: Vec<(u32, DataId)>,
}

/// A linker for this host.
impl Default for Linker {
    fn default() -> Self {
        Linker::new(Target::default())
    }
}

impl Linker {
    /// The most bytes that an image may have.
    pub const MAX_SIZE: usize = 1 << 30;

    /// A linker for any target. If this host cannot run that, the image [says so](Image::check_runnable).
    pub fn new(target: Target) -> Self {
        let mut tables = Tables::default();
        tables.target = target;
        Linker {
            buffer: Buffer::new(target),
            tables,
            waiting: Waiting::default(),
            data: BTreeMap::new(),
            data_references: Vec::new(),
        }
    }

    /// Adds a compiled function.
    pub fn define(&mut self, id: FuncId, code: &Code) -> Result<(), Error> {
        if code.target != self.tables.target {
            let (name, own) = (self.name(id), self.tables.target);
            return Err(Error::Link(format!("`{name}` was compiled for {}, not {own}", code.target)));
        }
        let fits = |offset: u32, bytes: usize| offset as usize + bytes <= code.bytes.len();
        let words = code.speculation.iter().flat_map(|tables| &tables.words);
        if !fits(code.data_start, 0)
            || !words.clone().all(|word| fits(word.0, 8))
            || !code.data_references.iter().all(|reference| fits(reference.0, 4))
            || !code.relocations.iter().all(|relocation| fits(relocation.offset, 4))
        {
            return Err(Error::Link(format!("the tables of `{}` point outside its code", self.name(id))));
        }
        let start = self.place(id, &code.bytes, code.data_start, &code.unwind, code.relocations.len())?;
        self.tables.speculation.extend(code.speculation.clone().map(|tables| (id, tables)));
        self.tables.positions.extend(code.positions.clone().map(|positions| (id, positions)));
        self.tables.notes.add(id, code);
        self.data_references.extend(code.data_references.iter().map(|&(offset, data)| (start + offset, data)));
        for relocation in &code.relocations {
            self.waiting.add(self.buffer.bytes(), &self.tables, (start + relocation.offset, relocation.target));
        }
        Ok(())
    }

    /// Makes `id` stand for the code at any address, such as an `extern "C"` function or a function of another image.
    pub fn define_address(&mut self, id: FuncId, address: *const u8) -> Result<(), Error> {
        let stub = self.tables.target.far_jump(address.expose_provenance() as u64);
        self.place(id, &stub, (stub.len() - size_of::<u64>()) as u32, &[], 0)?;
        self.tables.stubs.insert(id);
        Ok(())
    }

    /// Makes `id` stand for an `extern "C"` function from which [`visit_references`](crate::visit_references) and
    /// [`Image::is_on_stack`] see its callers' frames. `signature` is how generated code calls it, in any convention.
    /// Each call first shows that the host has [`HOST_RESERVE`](crate::HOST_RESERVE) bytes of stack.
    pub fn define_host(&mut self, id: FuncId, address: *const u8, signature: &Signature) -> Result<(), Error> {
        let (adapter, mut compiler) = (host_adapter(signature, address.expose_provenance())?, Compiler::default());
        compiler.target = self.tables.target;
        let code =
            compiler.compile(&adapter, &mut ()).map_err(|error| Error::Compile { function: self.name(id), error })?;
        self.define(id, code)
    }

    /// Says what happens when a guard of this image fails. The handler's results become those of the function, and its
    /// error or panic comes out of [`enter`](crate::enter). With no handler, the [`Deoptimization`] is that error.
    ///
    /// The handler may run generated code through `enter`. It returns into the image, so it must not free that.
    pub fn on_deoptimize(
        &mut self,
        handler: impl Fn(&Deoptimization) -> Result<Vec<Datum>, HostError> + Send + Sync + 'static,
    ) {
        self.tables.handler = Some(Arc::new(handler));
    }

    /// Says where a data object lies. The caller owns that memory.
    pub fn define_data(&mut self, id: DataId, address: *const u8) -> Result<(), Error> {
        match self.data.insert(id, address.expose_provenance()) {
            None => Ok(()),
            Some(_) => Err(Error::Link(format!("data {} is defined twice", id.index()))),
        }
    }

    /// Says how to name functions, which is asked only when a name is needed. A function without a name, such as an
    /// adapter, is left out of backtraces. By default they are called `function 0` and so on.
    pub fn set_names(&mut self, names: impl Fn(FuncId) -> Option<String> + Send + Sync + 'static) {
        self.tables.names = Some(Box::new(names));
    }

    /// Completes every call and makes the code executable.
    pub fn finish(mut self) -> Result<Image, Error> {
        self.reserve_header()?;
        if let Some(id) = self.waiting.finish(&mut self.buffer, &self.tables)? {
            return Err(Error::Link(format!("`{}` is used but never defined", self.name(id))));
        }
        let mut in_states = self.tables.speculation.values().flat_map(|tables| tables.functions());
        if let Some(id) = in_states.find(|&id| self.tables.get(id).is_none()) {
            return Err(Error::Link(format!("`{}` is in a frame state but never defined", self.name(id))));
        }
        drop(in_states);
        self.place_cells()?;
        Image::new(self.buffer, self.tables)
    }

    fn place_cells(&mut self) -> Result<(), Error> {
        let mut cells = BTreeMap::new();
        for &(field, id) in &self.data_references {
            let missing = || Error::Link(format!("data {} is used but never defined", id.index()));
            let (address, end) = (*self.data.get(&id).ok_or_else(missing)? as u64, self.buffer.len());
            let cell = *cells.entry(id).or_insert(end);
            if cell == end {
                self.buffer.extend(size_of::<u64>())?.copy_from_slice(&address.to_le_bytes());
            }
            if !self.tables.target.relocate(self.buffer.bytes(), field as usize, cell) {
                return Err(Error::Link(format!("data {} is out of reach", id.index())));
            }
        }
        Ok(())
    }

    fn place(
        &mut self,
        id: FuncId,
        bytes: &[u8],
        data_start: u32,
        unwind: &[u8],
        relocations: usize,
    ) -> Result<u32, Error> {
        self.reserve_header()?;
        let padded = bytes.len().next_multiple_of(FUNCTION_ALIGNMENT);
        self.waiting.make_way(&mut self.buffer, &self.tables, padded, relocations)?;
        let start = self.buffer.len();
        if start + padded > Self::MAX_SIZE || id.index() >= Self::MAX_SIZE / FUNCTION_ALIGNMENT {
            return Err(Error::Link(format!("function {} does not fit in 1 GiB of code", id.index())));
        }
        if self.tables.get(id).is_some() {
            return Err(Error::Link(format!("`{}` is defined twice", self.name(id))));
        }
        let (body, gap) = self.buffer.extend(padded)?.split_at_mut(bytes.len());
        body.copy_from_slice(bytes);
        gap.fill(self.tables.target.padding());
        self.tables.push(Placed { id, start: start as u32, len: bytes.len() as u32, data_start }, unwind);
        Ok(start as u32)
    }

    fn reserve_header(&mut self) -> Result<(), Error> {
        self.buffer.extend(HEADER.saturating_sub(self.buffer.len())).map(drop)
    }

    fn name(&self, id: FuncId) -> String {
        self.tables.name(id).unwrap_or_else(|| Tables::default_name(id))
    }
}
