//! Modules from wasm-smith, which uses every instruction and section.

use arbitrary::Unstructured;

use crate::metering::meter;

/// The module that some bytes stand for, if there is one.
pub fn smith_module(entropy: &[u8]) -> Option<Vec<u8>> {
    let (&choices, entropy) = entropy.split_first()?;
    let config = wasm_smith::Config {
        export_everything: true,
        disallow_traps: choices & 1 != 0,
        simd_enabled: choices & 2 == 0,
        allow_start_export: choices >> 5 == 7,
        max_imports: 0,
        min_types: 2,
        max_types: 8,
        min_funcs: 3,
        max_funcs: 8,
        min_globals: 1,
        max_globals: 8,
        max_instructions: 400,
        min_memories: 1,
        max_memories: 1,
        max_memory32_bytes: 3 << 16,
        max_tables: 2,
        max_table_elements: 20,
        max_data_segments: 2,
        max_element_segments: 2,
        max_elements: 10,
        acquire_release_atomics_enabled: false,
        compact_imports_enabled: false,
        custom_descriptors_enabled: false,
        custom_page_sizes_enabled: false,
        exceptions_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        multibyte_array_access_enabled: false,
        relaxed_simd_enabled: false,
        tail_call_enabled: true,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        ..wasm_smith::Config::default()
    };
    let module = wasm_smith::Module::new(config, &mut Unstructured::new(entropy)).ok()?.to_bytes();
    // Counting makes more calls end, but it keeps functions from being inlined and loops from being threaded.
    Some(if choices & 24 == 0 { module } else { meter(&module) })
}
