//! Linked code, and the way from an address back to its function.
//!
//! An image starts with a header of two words: the distance to the next image in the same mapping, and the address of
//! its tables. The registry gives a mapping's start, and the headers lead on from there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, ptr};

use sheerleg_native::{RuntimeWord, Speculation};

use crate::code_memory::{Buffer, CodeMemory, IMAGE_ALIGNMENT};
use crate::speculation::{Handler, any_frame};
use crate::{Error, Frame, FuncId, PositionPart, Positions, Target, debugging, os, registry};

pub(crate) const HEADER: usize = 16;

/// Executable code from a [`Linker`](crate::Linker). Clones share it, and it is freed with the last of them.
#[derive(Clone)]
pub struct Image(Arc<(CodeMemory, Arc<Tables>)>);

/// One function's bytes, where they run.
#[derive(Clone, Copy, Debug)]
pub struct MachineCode<'a> {
    /// The instructions, with the entry first.
    pub instructions: &'a [u8],
    /// The constants and jump tables that follow them.
    pub data: &'a [u8],
    /// Whether this is the stub of a host address, which is then its data.
    pub is_stub: bool,
}

impl Image {
    pub(crate) fn new(mut buffer: Buffer, tables: Tables) -> Result<Self, Error> {
        let tables = Arc::new(tables);
        tables.complete_words(buffer.bytes());
        let header = [buffer.len().next_multiple_of(IMAGE_ALIGNMENT), Arc::as_ptr(&tables).expose_provenance()];
        buffer.bytes()[..HEADER].copy_from_slice(header.map(|word| (word as u64).to_ne_bytes()).as_flattened());
        let image = Image(Arc::new((buffer.publish()?, tables)));
        image.tables().notes.announce(&image)?;
        Ok(image)
    }

    /// The processor that it is for.
    pub fn target(&self) -> Target {
        self.tables().target
    }

    /// Says why this host cannot run the image, if it cannot. Such an image can be read, but has no addresses.
    pub fn check_runnable(&self) -> Result<(), Error> {
        os::check_target(self.target())
    }

    /// A function's entry, which is valid while the image lives.
    pub fn address(&self, id: FuncId) -> Option<*const u8> {
        self.machine_code(id).filter(|_| self.0.0.is_executable()).map(|code| code.instructions.as_ptr())
    }

    /// A function's bytes.
    pub fn machine_code(&self, id: FuncId) -> Option<MachineCode<'_>> {
        let placed = self.tables().get(id)?;
        let bytes = &self.bytes()[placed.start as usize..][..placed.len as usize];
        let (instructions, data) = bytes.split_at(placed.data_start as usize);
        Some(MachineCode { instructions, data, is_stub: self.tables().stubs.contains(&id) })
    }

    /// Every function, in the order of their addresses.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FuncId> {
        self.tables().rows.iter().map(|row| row.placed.id)
    }

    /// A function's name, if it has one.
    pub fn name(&self, id: FuncId) -> Option<String> {
        self.tables().name(id)
    }

    /// The source position of each byte of a function, if it has any.
    pub fn positions(&self, id: FuncId) -> Option<&Positions> {
        self.tables().positions.get(&id).map(Arc::as_ref)
    }

    /// The function that holds an address, and the offset in it.
    pub fn function_at(&self, address: usize) -> Option<(FuncId, u32)> {
        let (index, offset) = self.tables().find(address.checked_sub(self.bytes().as_ptr().addr())?)?;
        Some((self.tables().rows[index].placed.id, offset))
    }

    /// Makes a function's `is_retired` true from now on, in every thread. Each of its activations then deoptimizes at
    /// its next [`guard_not_retired`](crate::Builder::guard_not_retired). The host stops new calls itself, as with a
    /// [`Slot`](crate::Slot).
    ///
    /// # Panics
    /// If the image has no such function.
    pub fn retire(&self, id: FuncId) {
        self.tables().row(id).expect("the image has the function").retired.store(true, Ordering::SeqCst);
    }

    /// Whether a function has been [retired](Image::retire).
    pub fn is_retired(&self, id: FuncId) -> bool {
        self.tables().row(id).is_some_and(|row| row.retired.load(Ordering::SeqCst))
    }

    /// Whether this thread will return into the image, among the frames that
    /// [`visit_references`](crate::visit_references) can see.
    pub fn is_on_stack(&self) -> bool {
        any_frame(|site, _| ptr::eq(site.tables, self.tables()))
    }

    /// The bytes of code, with constants, jump tables, stubs, padding, and the tables for traps and backtraces.
    pub fn size(&self) -> usize {
        let Tables { rows, row_of, unwind, .. } = self.tables();
        let speculation: usize = self.tables().speculation.values().map(|tables| tables.size()).sum();
        let positions: usize = self.tables().positions.values().map(|positions| positions.size()).sum();
        self.bytes().len() + size_of_val(&rows[..]) + row_of.size() + unwind.len() + speculation + positions
    }

    fn bytes(&self) -> &[u8] {
        self.0.0.bytes()
    }

    fn tables(&self) -> &Tables {
        &self.0.1
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Image").field("functions", &self.functions().len()).field("size", &self.size()).finish()
    }
}

/// Where a function lies in its image.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub id: FuncId,
    pub start: u32,
    pub len: u32,
    pub data_start: u32,
}

struct Row {
    placed: Placed,
    unwind_start: u32,
    retired: AtomicBool,
}

/// The row of each id, in memory that grows with the number of rows and not with the ids.
#[derive(Default)]
struct RowIndex {
    /// By id, a row or [`Self::ABSENT`].
    dense: Vec<u32>,
    sparse: BTreeMap<FuncId, u32>,
}

impl RowIndex {
    const ABSENT: u32 = u32::MAX;
    /// An id is dense if it is below this many times the number of rows.
    const MOST_IDS_PER_ROW: usize = 16;

    fn insert(&mut self, id: FuncId, row: usize) {
        if id.index() < Self::MOST_IDS_PER_ROW * (row + 1) {
            self.dense.resize(self.dense.len().max(id.index() + 1), Self::ABSENT);
            self.dense[id.index()] = row as u32;
        } else {
            self.sparse.insert(id, row as u32);
        }
    }

    #[inline]
    fn get(&self, id: FuncId) -> Option<usize> {
        let dense = self.dense.get(id.index()).filter(|&&row| row != Self::ABSENT);
        dense.or_else(|| self.sparse.get(&id)).map(|&row| row as usize)
    }

    fn size(&self) -> usize {
        size_of_val(&self.dense[..]) + self.sparse.len() * size_of::<(FuncId, u32)>()
    }
}

type Names = dyn Fn(FuncId) -> Option<String> + Send + Sync;

#[derive(Default)]
pub(crate) struct Tables {
    pub target: Target,
    /// In the order of their addresses.
    rows: Vec<Row>,
    row_of: RowIndex,
    unwind: Vec<u8>,
    pub stubs: BTreeSet<FuncId>,
    pub names: Option<Box<Names>>,
    pub positions: BTreeMap<FuncId, Arc<Positions>>,
    pub notes: debugging::Notes,
    pub speculation: BTreeMap<FuncId, Arc<Speculation>>,
    pub handler: Option<Arc<Handler>>,
}

impl Tables {
    pub fn push(&mut self, placed: Placed, unwind: &[u8]) {
        self.row_of.insert(placed.id, self.rows.len());
        self.rows.push(Row { placed, unwind_start: self.unwind.len() as u32, retired: AtomicBool::new(false) });
        self.unwind.extend_from_slice(unwind);
    }

    pub fn get(&self, id: FuncId) -> Option<Placed> {
        Some(self.row(id)?.placed)
    }

    fn row(&self, id: FuncId) -> Option<&Row> {
        self.rows.get(self.row_of.get(id)?)
    }

    /// The rows must not move after this.
    fn complete_words(&self, image: &mut [u8]) {
        for (row, tables) in self.speculation.iter().filter_map(|(&id, tables)| Some((self.row(id)?, tables))) {
            for &(offset, word) in &tables.words {
                let address = match word {
                    RuntimeWord::Deoptimize => os::exit_entry(),
                    RuntimeWord::Retired => row.retired.as_ptr().expose_provenance(),
                };
                image[(row.placed.start + offset) as usize..][..8].copy_from_slice(&(address as u64).to_le_bytes());
            }
        }
    }

    pub fn name(&self, id: FuncId) -> Option<String> {
        self.names.as_ref().map_or_else(|| Some(Self::default_name(id)), |names| names(id))
    }

    pub fn default_name(id: FuncId) -> String {
        format!("function {}", id.index())
    }

    /// The row that covers an offset in the image, and the offset in its function.
    fn find(&self, offset: usize) -> Option<(usize, u32)> {
        let index = self.rows.partition_point(|row| row.placed.start as usize <= offset).checked_sub(1)?;
        let placed = self.rows[index].placed;
        let within = offset - placed.start as usize;
        (within < placed.len as usize).then_some((index, within as u32))
    }
}

/// An address in generated code. Only [`Site::frame`] is unfit for a signal handler.
pub(crate) struct Site<'a> {
    address: usize,
    tables: &'a Tables,
    row: usize,
    offset: u32,
}

impl Site<'_> {
    /// # Safety
    /// If the address is in an image, that image must outlive the result.
    pub unsafe fn at(address: usize) -> Option<Self> {
        let mut start = registry::mapping_start(address)?;
        let tables = loop {
            // SAFETY: `start` is a header in the mapping that holds `address`. Headers outlast their images, and
            // past the last one the mapping is zero.
            let [span, tables] = unsafe { *ptr::with_exposed_provenance::<[u64; 2]>(start) }.map(|word| word as usize);
            match span {
                0 => return None,
                _ if address < start + span => break tables,
                _ => start += span,
            }
        };
        // SAFETY: the image holds `address`, so the caller keeps it and its tables alive.
        let tables = unsafe { &*ptr::with_exposed_provenance::<Tables>(tables) };
        let (row, offset) = tables.find(address - start)?;
        Some(Site { address, tables, row, offset })
    }

    /// The function's bytes from here on.
    pub fn code(&self) -> &[u8] {
        let len = self.tables.rows[self.row].placed.len - self.offset;
        // SAFETY: these bytes belong to the function, whose image outlives `self`.
        unsafe { std::slice::from_raw_parts(ptr::with_exposed_provenance(self.address), len as usize) }
    }

    /// The distance from the stack pointer up to the return address.
    pub fn depth(&self) -> usize {
        sheerleg_native::depth_at(self.unwind(), self.offset) as usize
    }

    /// The bytes of arguments that the function will pop.
    pub fn popped(&self) -> usize {
        sheerleg_native::popped_at(self.unwind(), self.offset) as usize
    }

    fn unwind(&self) -> &[u8] {
        let Tables { rows, unwind, .. } = self.tables;
        let end = rows.get(self.row + 1).map_or(unwind.len(), |next| next.unwind_start as usize);
        &unwind[rows[self.row].unwind_start as usize..end]
    }

    /// The return address and stack pointer of this frame's caller.
    ///
    /// # Safety
    /// The frame must be waiting or stopped here, with this stack pointer.
    pub unsafe fn caller(&self, sp: usize) -> (usize, usize) {
        let base = sp + self.depth();
        let popped = size_of::<usize>() + self.popped();
        // SAFETY: a frame's base holds its return address.
        (unsafe { ptr::with_exposed_provenance::<usize>(base).read_unaligned() }, base + popped)
    }

    pub fn function(&self) -> FuncId {
        self.tables.rows[self.row].placed.id
    }

    /// For the last byte of a call, the offset to which it returns.
    pub fn return_offset(&self) -> u32 {
        self.offset + 1
    }

    pub fn speculation(&self) -> Option<&Speculation> {
        self.tables.speculation.get(&self.function()).map(Arc::as_ref)
    }

    pub fn handler(&self) -> Option<&Handler> {
        self.tables.handler.as_deref()
    }

    /// The address of another function of the same image.
    pub fn address_of(&self, id: FuncId) -> usize {
        let image = self.address - (self.tables.rows[self.row].placed.start + self.offset) as usize;
        image + self.tables.get(id).expect("the linker checked").start as usize
    }

    /// The frame of each function that was inlined here, innermost first, and then that of the function itself.
    pub fn frames(&self, was_interrupted: bool) -> Vec<Frame> {
        let own = self.function();
        let table = self.tables.positions.get(&own).filter(|table| !(was_interrupted && table.is_sparse()));
        let parts = table.into_iter().flat_map(|table| table.parts(self.offset));
        let (mut frames, mut positions) = (Vec::new(), Vec::new());
        for part in parts.chain([PositionPart::InlinedFrom(own)]) {
            match part {
                PositionPart::At(position) => positions.push(position),
                PositionPart::InlinedFrom(function) => {
                    let (name, positions) = (self.tables.name(function), std::mem::take(&mut positions));
                    frames.extend(name.map(|name| Frame { function, name, offset: self.offset, positions }));
                }
            }
        }
        frames
    }
}
