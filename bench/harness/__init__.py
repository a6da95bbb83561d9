"""Measures Sheerleg beside Wasmtime and V8. Start it with bench/run."""
