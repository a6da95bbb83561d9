//! Standard output through WASI, for a target whose `std` has none.

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn fd_write(fd: u32, buffers: *const [usize; 2], count: usize, written: *mut usize) -> u32;
}

/// Prints one short line.
pub fn print(line: String) {
    let line = line + "\n";
    // SAFETY: the one buffer and the count outlive the call.
    unsafe { fd_write(1, &[line.as_ptr() as usize, line.len()], 1, &mut 0) };
}
