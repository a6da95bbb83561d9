//! Sheerleg's instruction selection, register allocation and encoding.
