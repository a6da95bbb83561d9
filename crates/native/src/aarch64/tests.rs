//! Checks the encodings against an independent disassembler.
