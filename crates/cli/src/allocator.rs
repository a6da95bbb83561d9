//! Makes a full heap an error like any other, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::process;

#[global_allocator]
static ALLOCATOR: ExitWhenFull = ExitWhenFull;

struct ExitWhenFull;

// SAFETY: each method passes its caller's promises on to the system's allocator, and none unwinds.
unsafe impl GlobalAlloc for ExitWhenFull {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        granted(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { give_up() } else { block }
}

/// Allocates nothing. The lock stays held, so only one thread reports.
#[cold]
fn give_up() -> ! {
    let mut stderr = io::stderr().lock();
    _ = stderr.write_all(b"error: out of memory\n");
    process::exit(1)
}
