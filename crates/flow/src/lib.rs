//! Dominators, loops, SSA, code motion, structural analysis and parallel moves for any graph.
