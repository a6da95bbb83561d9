//! Sheerleg's intermediate representation: builder, text form, verifier and interpreter.
