//! GDB's JIT interface: a list of ELF files in memory, and a function at which the debugger waits for changes to it.

use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use object::elf::{FileHeader64, SectionHeader64};
use object::write::StandardSection;
use object::{LittleEndian, SymbolKind, SymbolScope, pod};
use sheerleg_native::{FrameRow, Target};

use crate::elf::{UnwindTable, empty_file, failure, placed, symbol};
use crate::{Code, Error, FuncId, Image};

static WANTED: AtomicBool = AtomicBool::new(false);
static LIST_LOCK: Mutex<()> = Mutex::new(());

/// From now on, describes every new image to `gdb`, which then names its functions, unwinds through them and can
/// break at them. Each of these images gets pages of its own.
pub fn name_for_gdb() {
    super::WANTS_PRIVATE_PAGES.store(true, Ordering::Relaxed);
    WANTED.store(true, Ordering::Relaxed);
}

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

// The symbols are weak, so that a program can also hold another compiler that defines them.
std::arch::global_asm!(
    ".pushsection .text.__jit_debug_register_code, \"ax\"",
    ".weak __jit_debug_register_code",
    ".type __jit_debug_register_code, %function",
    ".balign 4",
    "__jit_debug_register_code: ret",
    ".size __jit_debug_register_code, . - __jit_debug_register_code",
    ".popsection",
    ".pushsection .data.__jit_debug_descriptor, \"aw\"",
    ".weak __jit_debug_descriptor",
    ".type __jit_debug_descriptor, %object",
    ".balign 8",
    "__jit_debug_descriptor: .long 1, 0, 0, 0, 0, 0",
    ".size __jit_debug_descriptor, 24",
    ".popsection",
);

unsafe extern "C" {
    safe fn __jit_debug_register_code();
    static mut __jit_debug_descriptor: Descriptor;
}

#[derive(Default)]
pub(super) struct Notes {
    frames: Option<(Target, HashMap<FuncId, Vec<FrameRow>>)>,
    listed: OnceLock<Listed>,
}

impl Notes {
    #[inline]
    pub fn add(&mut self, id: FuncId, code: &Code) {
        if WANTED.load(Ordering::Relaxed) {
            self.frames.get_or_insert_with(|| (code.target, HashMap::new())).1.insert(id, code.frame_rows());
        }
    }

    pub fn announce(&self, image: &Image) -> Result<(), Error> {
        if let Some((target, frames)) = &self.frames {
            _ = self.listed.set(Listed::new(describe(image, *target, frames)?));
        }
        Ok(())
    }
}

/// An object whose code section says where the image lies. The debugger reads the instructions from there.
fn describe(image: &Image, target: Target, frames: &HashMap<FuncId, Vec<FrameRow>>) -> Result<Vec<u8>, Error> {
    let (mut file, mut unwind) = (empty_file(target), UnwindTable::new(target, None));
    let text = file.section_id(StandardSection::Text);
    let (mut base, mut end) = (None, 0);
    for (id, code, name) in super::functions(image) {
        let (address, len) = (code.instructions.as_ptr().addr() as u64, code.instructions.len() as u64);
        let offset = address - *base.get_or_insert(address);
        file.add_symbol(placed(symbol(&name, SymbolKind::Text, SymbolScope::Dynamic), text, offset, len));
        if let Some(rows) = frames.get(&id).map(Vec::as_slice).or(code.is_stub.then_some(&[])) {
            unwind.add(address, len as u32, rows);
        }
        end = offset + len;
    }
    unwind.write(&mut file)?;
    let mut bytes = file.write().map_err(failure)?;

    // The writer cannot give a section an address. The code's header follows the null one.
    let malformed = |()| failure("its headers are out of place");
    let (header, _) = pod::from_bytes::<FileHeader64<LittleEndian>>(&bytes).map_err(malformed)?;
    let headers = header.e_shoff.get(LittleEndian) as usize;
    let (sections, _) =
        pod::slice_from_bytes_mut::<SectionHeader64<LittleEndian>>(&mut bytes[headers..], 2).map_err(malformed)?;
    sections[1].sh_type.set(LittleEndian, object::elf::SHT_NOBITS);
    sections[1].sh_addr.set(LittleEndian, base.unwrap_or(0));
    sections[1].sh_size.set(LittleEndian, end);
    Ok(bytes)
}

/// A file that is on the debugger's list until this is dropped.
struct Listed {
    entry: *mut Entry,
    _file: Vec<u8>,
}

// SAFETY: the entry is touched only under `LIST_LOCK`.
unsafe impl Send for Listed {}
// SAFETY: a shared reference gives no access at all.
unsafe impl Sync for Listed {}

impl Listed {
    fn new(file: Vec<u8>) -> Self {
        let _guard = LIST_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let list = &raw mut __jit_debug_descriptor;
        // SAFETY: the lock is held, and every entry on the list is alive.
        unsafe {
            let (next, size) = ((*list).first, file.len() as u64);
            let entry = Box::into_raw(Box::new(Entry { next, previous: ptr::null_mut(), file: file.as_ptr(), size }));
            if let Some(next) = next.as_mut() {
                next.previous = entry;
            }
            ((*list).first, (*list).relevant, (*list).action) = (entry, entry, REGISTER);
            __jit_debug_register_code();
            Listed { entry, _file: file }
        }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let _guard = LIST_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let list = &raw mut __jit_debug_descriptor;
        // SAFETY: the lock is held, and every entry on the list is alive. This one came from a box.
        unsafe {
            let Entry { next, previous, .. } = *self.entry;
            *previous.as_mut().map_or(&mut (*list).first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            ((*list).relevant, (*list).action) = (self.entry, UNREGISTER);
            __jit_debug_register_code();
            (*list).relevant = ptr::null_mut();
            drop(Box::from_raw(self.entry));
        }
    }
}
