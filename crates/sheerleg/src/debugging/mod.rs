//! Names for generated functions in a profiler or debugger. Those tools see a whole process, so these switches do too.

#[cfg(all(feature = "gdb", target_os = "linux"))]
mod gdb;
mod perf;

use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(all(feature = "gdb", target_os = "linux"))]
pub use gdb::name_for_gdb;
pub use perf::name_for_perf;

use crate::{Code, Error, FuncId, Image};

static WANTS_PRIVATE_PAGES: AtomicBool = AtomicBool::new(false);

/// `perf` takes shared pages for a file and looks for symbols in that, and `gdb` cannot put a breakpoint in them.
pub(crate) fn wants_private_pages() -> bool {
    WANTS_PRIVATE_PAGES.load(Ordering::Relaxed)
}

/// What a linker gathers for the tools that were asked for, and an image then keeps.
#[derive(Default)]
pub(crate) struct Notes {
    #[cfg(all(feature = "gdb", target_os = "linux"))]
    gdb: gdb::Notes,
}

#[cfg_attr(not(all(feature = "gdb", target_os = "linux")), allow(unused_variables))]
impl Notes {
    #[inline]
    pub fn add(&mut self, id: FuncId, code: &Code) {
        #[cfg(all(feature = "gdb", target_os = "linux"))]
        self.gdb.add(id, code);
    }

    #[inline]
    pub fn announce(&self, image: &Image) -> Result<(), Error> {
        #[cfg(all(feature = "gdb", target_os = "linux"))]
        self.gdb.announce(image)?;
        perf::announce(image)
    }
}

/// Each function's id, instructions and name. Control characters are escaped, so a name cannot forge a line of a
/// file or reach a terminal.
fn functions(image: &Image) -> impl Iterator<Item = (FuncId, crate::MachineCode<'_>, String)> {
    image.functions().filter_map(|id| {
        let name = image.name(id).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("function {}", id.index()));
        let shown = name.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() });
        Some((id, image.machine_code(id)?, shown.collect()))
    })
}
