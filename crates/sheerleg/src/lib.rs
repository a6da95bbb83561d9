//! An optimizing JIT compiler back end that compiles at a baseline compiler's speed.
