//! Holds each algorithm to a plain reference on seeded random input.

mod code_motion;
mod dominators;
mod dynamic_dominators;
mod graphs;
mod large;
mod loops;
mod parallel_moves;
mod redundant_phis;
mod regions;
mod structured;
mod variables;
mod workloads;
